// Five ways to read the words in r4.
mov (8) r10.0<1>:w r4.0<8;8,1>:w
mov (8) r11.0<1>:w r4.3<0;1,0>:w
mov (8) r12.0<1>:w r4.1<16;8,2>:w
mov (8) r13.0<1>:w r4.0<8;2,1>:w
mov (8) r14.0<1>:w r4.0<1;2,0>:w

(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud
(W) send (8) null r127 0x27 0x02000010 {EOT}
