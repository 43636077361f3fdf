// One product with a sum, and two with a difference.
kernel void fuse(global const float4 *in, global float *sum, global float *less, global float *from)
{
    size_t i = get_global_id(0);
    float4 v = in[i];
    sum[i] = v.x * v.y + v.w;
    less[i] = v.y * v.z - v.w;
    from[i] = v.w - v.x * v.z;
}
