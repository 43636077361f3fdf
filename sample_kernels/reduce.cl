// A tree sum in local memory: barriers, and a uniform loop around a divergent branch.
//
// Local memory is binding table index 254. All lanes agree on `size`, so its loop is a jmpi
// and moves no mask. Only the `if` inside parks lanes, and they are awake again at the barrier.
kernel void reduce(global const int *values, global int *group_sums, local int *partial)
{
    uint lid = get_local_id(0);
    partial[lid] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint size = get_local_size(0); size > 1;) {
        uint half_size = (size + 1) / 2;
        if (lid + half_size < size)
            partial[lid] += partial[lid + half_size];
        barrier(CLK_LOCAL_MEM_FENCE);
        size = half_size;
    }
    if (lid == 0)
        group_sums[get_group_id(0)] = partial[0];
}
