// A grid-stride loop, then a tree in local memory: one partial sum a group.
kernel void dot_product(global float *partial, global const float *x, global const float *y,
                        local float *sums, uint count)
{
    uint lid = get_local_id(0);
    float sum = 0.0f;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        sum += x[i] * y[i];
    sums[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
        if (lid < stride)
            sums[lid] += sums[lid + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        partial[get_group_id(0)] = sums[0];
}
