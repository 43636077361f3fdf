// Hillis and Steele's inclusive scan of each group's elements.
kernel void prefix_sum(global int *out, global int *totals, global const int *in, local int *work)
{
    int gid = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);
    work[lid] = in[gid];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int offset = 1; offset < size; offset *= 2) {
        int earlier = lid >= offset ? work[lid - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        work[lid] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[gid] = work[lid];
    if (lid == size - 1)
        totals[get_group_id(0)] = work[lid];
}
