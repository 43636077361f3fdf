// The 64-bit Morton key of each voxel that is dense enough.
ulong spread(ulong v)
{
    v &= 0x1fffff;
    v = (v | v << 32) & 0x1f00000000ffffUL;
    v = (v | v << 16) & 0x1f0000ff0000ffUL;
    v = (v | v << 8) & 0x100f00f00f00f00fUL;
    v = (v | v << 4) & 0x10c30c30c30c30c3UL;
    return (v | v << 2) & 0x1249249249249249UL;
}

kernel void morton_voxels(global const ushort *density, global ulong *keys, global uchar *level,
                          ushort iso)
{
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    size_t i = x + get_global_size(0) * (y + get_global_size(1) * z);
    ulong key = spread(x) | spread(y) << 1 | spread(z) << 2;
    keys[i] = density[i] > iso ? key : ~0UL;
    level[i] = (63 - clz(key | 1)) / 3 + popcount(key);
}
