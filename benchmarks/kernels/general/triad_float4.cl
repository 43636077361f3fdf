// STREAM's triad, four elements a work-item.
kernel void triad_float4(global float4 *a, global const float4 *b, global const float4 *c,
                         float scalar, uint count)
{
    uint i = get_global_id(0);
    if (i < count)
        a[i] = b[i] + scalar * c[i];
}
