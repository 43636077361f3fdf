// Odd work-items write to one buffer, and even ones to the other.
kernel void deal(global int *even, global int *odd)
{
    size_t i = get_global_id(0);
    global int *place = i & 1 ? odd + i : even + i / 2;
    *place = 7;
}
