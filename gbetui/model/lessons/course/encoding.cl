// A small constant and a large one.
kernel void offset(global int *near, global int *far)
{
    size_t i = get_global_id(0);
    near[i] += 100;
    far[i] += 100000;
}
