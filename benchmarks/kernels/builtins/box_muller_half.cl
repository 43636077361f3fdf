// Pairs of normal deviates from a PCG generator, stored in half precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

uint pcg(ulong *s)
{
    ulong old = *s;
    *s = old * 6364136223846793005UL + 1442695040888963407UL;
    uint x = ((old >> 18) ^ old) >> 27, r = old >> 59;
    return (x >> r) | (x << (-r & 31));
}

kernel void box_muller_half(global ulong *state, global half *out, float sigma)
{
    size_t i = get_global_id(0);
    ulong s = state[i];
    float u = (pcg(&s) + 1.0) / 4294967296.0, v = pcg(&s) / 4294967296.0f;
    float c, r = sigma * sqrt(-2 * log(u)), sn = sincos(2 * M_PI_F * v, &c);
    vstore_half2((float2)(r * c, r * sn), i, out);
    state[i] = s;
}
