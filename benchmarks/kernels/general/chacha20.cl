// Encrypts one block of 64 bytes a work-item.
#define MIX(a, b, d, bits) x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], bits);
#define QUARTER(a, b, c, d) MIX(a, b, d, 16u) MIX(c, d, b, 12u) MIX(a, b, d, 8u) MIX(c, d, b, 7u)

kernel void chacha20(global uint *data, constant uint *state)
{
    uint block = get_global_id(0);
    uint x[16];
    for (int i = 0; i < 16; i++)
        x[i] = state[i];
    x[12] += block;
    for (int round = 0; round < 20; round += 2) {
        QUARTER(0, 4, 8, 12) QUARTER(1, 5, 9, 13) QUARTER(2, 6, 10, 14) QUARTER(3, 7, 11, 15)
        QUARTER(0, 5, 10, 15) QUARTER(1, 6, 11, 12) QUARTER(2, 7, 8, 13) QUARTER(3, 4, 9, 14)
    }
    x[12] += block;
    for (int i = 0; i < 16; i++)
        data[16 * block + i] ^= x[i] + state[i];
}
