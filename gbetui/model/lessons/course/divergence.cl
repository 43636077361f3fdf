// Work-items disagree at the `if`, and about how often to loop.
kernel void diverge(global int *marks, global uint *steps)
{
    uint i = get_global_id(0);
    if (i % 4 == 0)
        marks[i] = 1;
    uint count = 0;
    for (uint n = i + 1; n != 1; n = n & 1 ? 3 * n + 1 : n / 2)
        count++;
    steps[i] = count;
}
