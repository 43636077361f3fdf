// Stereo disparity: the shift at which a 4x4 block has the least absolute difference.
kernel void block_match(global const uchar *left, global const uchar *right,
                        global ushort *disparity, int pitch)
{
    int x = get_global_id(0), y = get_global_id(1);
    uint best = UINT_MAX;
    ushort arg = 0;
    for (ushort d = 0; d < 8; d++) {
        uint sad = 0;
        for (int j = 0; j < 4; j++) {
            uchar4 a = vload4(0, left + (y + j) * pitch + x),
                   b = vload4(0, right + (y + j) * pitch + x + d);
            uint4 e = convert_uint4(abs_diff(a, b));
            sad += e.s0 + e.s1 + e.s2 + e.s3;
        }
        if (sad < best) {
            best = sad;
            arg = d;
        }
    }
    disparity[y * get_global_size(0) + x] = arg;
}
