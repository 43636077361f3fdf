// One of these additions breaks a rule.
add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d
add (8) r3.0<1>:w r6.0<8;8,1>:w r7.0<8;8,1>:w
add (8) r8.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d
mov (8) r9.0<4>:b r4.0<8;8,1>:d

(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud
(W) send (8) null r127 0x27 0x02000010 {EOT}
