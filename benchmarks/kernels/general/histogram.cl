// Each group counts bytes in local memory, then adds its counts to the global ones.
#define BINS 256

kernel void histogram(global uint *counts, global const uchar *data, int length)
{
    local uint bins[BINS];
    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < length; i += get_global_size(0))
        atomic_inc(&bins[data[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&counts[bin], bins[bin]);
}
