// 64-bit arithmetic: a xorshift-multiply hash, and what it costs on Gen.
//
// An operand may span two registers at most, so at SIMD16 each 64-bit instruction is split into
// (8|M0) and (8|M8). mul reads no 64-bit source: one product takes three 32-bit multiplies.
kernel void hash(global const uint *keys, global ulong *hashes)
{
    size_t i = get_global_id(0);
    ulong h = keys[i] + 0x9e3779b97f4a7c15UL;
    h ^= h >> 29;
    h *= 0xd6e8feb86659fd93UL;
    hashes[i] = h ^ h >> 32;
}
