// The 80 rounds of SHA-1, on one block of 64 bytes a work-item.
#define ROL(x, n) rotate((uint)(x), (uint)(n))

kernel void sha1_block(global const uint *msg, global uint *digest)
{
    size_t g = get_global_id(0);
    uint w[16];
    for (int i = 0; i < 16; i++)
        w[i] = as_uint(as_uchar4(msg[g * 16 + i]).wzyx);
    uint a = 0x67452301, b = 0xEFCDAB89, c = 0x98BADCFE, d = 0x10325476, e = 0xC3D2E1F0;
#pragma unroll
    for (int t = 0; t < 80; t++) {
        if (t >= 16)
            w[t & 15] = ROL(w[(t - 3) & 15] ^ w[(t - 8) & 15] ^ w[(t - 14) & 15] ^ w[t & 15], 1);
        uint f, k;
        if (t < 20) {
            f = bitselect(d, c, b);
            k = 0x5A827999;
        } else if (t < 40) {
            f = b ^ c ^ d;
            k = 0x6ED9EBA1;
        } else if (t < 60) {
            f = (b & c) | (b & d) | (c & d);
            k = 0x8F1BBCDC;
        } else {
            f = b ^ c ^ d;
            k = 0xCA62C1D6;
        }
        uint tmp = ROL(a, 5) + f + e + k + w[t & 15];
        e = d;
        d = c;
        c = ROL(b, 30);
        b = a;
        a = tmp;
    }
    digest[g * 5] = a;
    digest[g * 5 + 1] = b;
    digest[g * 5 + 2] = c;
    digest[g * 5 + 3] = d;
    digest[g * 5 + 4] = e;
}
