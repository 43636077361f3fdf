// Rounds of an integer hash, all in registers.
kernel void xorshift_hash(global uint *values, int rounds)
{
    uint h = values[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        h ^= h << 13;
        h ^= h >> 17;
        h ^= h << 5;
        h = h * 0x9E3779B1u + round;
    }
    values[get_global_id(0)] = h;
}
