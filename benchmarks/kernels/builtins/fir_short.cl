// A fixed-point FIR filter on 16-bit stereo samples, through local memory.
#define TAPS 16

kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void fir_short(global const short2 *in, constant short *taps, global short2 *out)
{
    local short2 tile[64 + TAPS];
    int l = get_local_id(0), g = get_global_id(0);
    tile[l] = in[g];
    if (l < TAPS)
        tile[64 + l] = in[g + 64];
    barrier(CLK_LOCAL_MEM_FENCE);
    int2 acc = 1 << 14;
    for (int t = 0; t < TAPS; t++)
        acc += convert_int2(tile[l + t]) * taps[t];
    out[g] = convert_short2_sat(acc >> 15);
}
