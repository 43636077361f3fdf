// Too many live values: at SIMD16 they do not fit, so the compiler falls back to SIMD8.
//
// 64 floats stay live around the loop. At SIMD16 each takes two of the 128 registers. Ask for
// SIMD16 all the same, and some are spilled to scratch memory instead.
kernel void pressure(global float *out)
{
    size_t i = get_global_id(0);
    float16 a = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (float)i;
    float16 b = a + 16.0f, c = a + 32.0f, d = a + 48.0f;
    for (int round = 0; round < i % 4; round++) {
        a += d;
        b -= a;
        c += b;
        d -= c;
    }
    float16 sum = a + b + c + d;
    float8 eight = sum.lo + sum.hi;
    float4 four = eight.lo + eight.hi;
    out[i] = four.x + four.y + four.z + four.w;
}
