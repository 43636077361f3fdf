// Every work-item loads the same byte.
kernel void fill(global int *out, global const char *table, int which)
{
    out[get_global_id(0)] = table[which];
}
