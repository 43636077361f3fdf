// Probes for benchmarks/forms.py: a sub-group's blocks, in each size and each kind of memory.
#define MOVE(space, T, suffix, p)                                                          \
    intel_sub_group_block_write##suffix((space T*)p + to,                                  \
                                        intel_sub_group_block_read##suffix((space T*)p + from));
#define SIZES(space, T, suffix, p)                                                         \
    MOVE(space, T, suffix, p) MOVE(space, T, suffix##2, p) MOVE(space, T, suffix##4, p)    \
    MOVE(space, T, suffix##8, p)
#define BLOCKS(space, p)                                                                   \
    SIZES(space, uchar, _uc, p) SIZES(space, ushort, _us, p) SIZES(space, uint, , p)       \
    SIZES(space, ulong, _ul, p)

kernel void surface(global uint* p, int from, int to) { BLOCKS(global, p) }

kernel void address(global ulong* table, int from, int to) {
    ulong p = table[0];
    BLOCKS(global, p)
}

#ifdef cl_intel_subgroup_local_block_io
kernel void tile(local uint* p, int from, int to) { SIZES(local, ushort, _us, p) SIZES(local, uint, , p) }
#endif
