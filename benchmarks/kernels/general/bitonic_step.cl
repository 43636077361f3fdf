// One pass of a bitonic sort: each work-item orders one pair.
kernel void bitonic_step(global uint *keys, uint stage, uint pass)
{
    uint id = get_global_id(0);
    uint gap = 1u << (stage - pass);
    uint left = (id & (gap - 1)) + (id >> (stage - pass)) * 2 * gap, right = left + gap;
    uint a = keys[left], b = keys[right];
    bool ascending = ((id >> stage) & 1) == 0;
    if ((a > b) == ascending) {
        keys[left] = b;
        keys[right] = a;
    }
}
