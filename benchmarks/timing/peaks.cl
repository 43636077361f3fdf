// As in clpeak, each result feeds the next multiply-add, and memory plays almost no part.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define TWICE(step) step step

kernel void peak(global SCALAR *out, int seed, int rounds)
{
    VECTOR a = (VECTOR)((SCALAR)seed) + LANES;
    VECTOR b = (VECTOR)((SCALAR)get_local_id(0));
    for (int round = 0; round < rounds; round++) {
        TWICE(TWICE(TWICE(TWICE(TWICE(a = MAD(b, a, b); b = MAD(a, b, a);)))))
    }
    out[get_global_id(0)] = SUM(b);
}
