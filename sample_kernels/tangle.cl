// Control flow that does not nest: a loop with two entrances needs goto and join.
//
// The thread still runs its blocks from top to bottom. A goto parks lanes at a label, and the
// join there wakes them when the thread arrives.
kernel void tangle(global int *out)
{
    int i = get_global_id(0);
    int x = i, total = 0;
    if (i & 1)
        goto halve;
    do {
        total += x;
        x -= 3;
    halve:
        total ^= x;
        x /= 2;
    } while (x > 0);
    out[i] = total;
}
