// Each work-item loads 64 bits from one of two buffers.
kernel void merge(global const long *even, global const long *odd, global long *out)
{
    size_t i = get_global_id(0);
    out[i] = (i & 1 ? odd : even)[i];
}
