// Claims a slot for each value above a threshold, and finds the extremes of those values.
kernel void compact_stream(global const int *in, global int *kept, global int *total,
                           global int *extremes, int threshold)
{
    local int count, base;
    int v = in[get_global_id(0)], slot = -1;
    if (get_local_id(0) == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (v > threshold)
        slot = atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        base = atomic_add(total, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slot >= 0) {
        kept[base + slot] = 1;
        atomic_max(&extremes[0], v);
        atomic_min(&extremes[1], v);
    }
}
