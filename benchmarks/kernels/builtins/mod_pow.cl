// A power modulo `m` by repeated squaring, with 64-bit remainders.
kernel void mod_pow(global const uint *base, global ulong *out, ulong e, ulong m)
{
    size_t i = get_global_id(0);
    ulong r = 1, b = base[i] % m;
    while (e) {
        if (e & 1)
            r = r * b % m;
        b = b * b % m;
        e >>= 1;
    }
    out[i] = r;
}
