// A dense layer on signed bytes, rescaled in 64-bit fixed point.
kernel void int8_dense(global const char16 *a, global const char16 *w, global const int *bias,
                       global char *out, int K, int mult, int shift)
{
    const int col = get_global_id(0), row = get_global_id(1);
    int acc = bias[col];
    for (int k = 0; k < K; ++k) {
        short16 p = convert_short16(a[row * K + k]) * convert_short16(w[col * K + k]);
        int8 s = convert_int8(p.lo) + convert_int8(p.hi);
        int4 t = s.lo + s.hi;
        acc += t.x + t.y + t.z + t.w;
    }
    long scaled = ((long)acc * mult + (1L << (shift - 1))) >> shift;
    out[row * get_global_size(0) + col] = convert_char_sat(scaled);
}
