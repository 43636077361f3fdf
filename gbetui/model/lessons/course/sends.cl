// Three accesses to memory, each of another shape.
kernel void weigh(global const float4 *points, global const uchar *weights, global float4 *out)
{
    size_t i = get_global_id(0);
    float weight = weights[i];
    out[i] = points[i] * weight;
}
