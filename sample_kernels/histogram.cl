// A histogram: atomics, first in local memory and then in a buffer.
//
// An atomic is one message for all lanes, and lanes that hit the same bin are served in turn.
// Nobody reads the old values, so the messages ask for no reply.
#define BINS 16

kernel void histogram(global const uint *values, global uint *bins)
{
    local uint counts[BINS];
    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    atomic_inc(&counts[values[get_global_id(0)] % BINS]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], counts[bin]);
}
