// One load, two buffers: a pointer whose buffer differs from lane to lane.
//
// A message names a single binding table index. So each lane carries its own, and a small loop
// puts one index after another into a0 and sends for the lanes that have it.
// Compare with --addressing a64, where an address is all that a lane needs.
kernel void interleave(global const int *even, global const int *odd, global int *out)
{
    size_t i = get_global_id(0);
    global const int *source = i & 1 ? odd : even;
    out[i] = source[i / 2];
}
