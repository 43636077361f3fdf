// One row a group: the mean and the variance come from a tree in local memory.
#define GROUP 64

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void layer_norm(global float *out, global const float *in, global const float *gamma,
                global const float *beta, int features, float epsilon)
{
    local float2 moments[GROUP];
    int lid = get_local_id(0);
    in += get_group_id(0) * features;
    out += get_group_id(0) * features;
    float2 own = 0.0f;
    for (int i = lid; i < features; i += GROUP)
        own += (float2)(in[i], in[i] * in[i]);
    moments[lid] = own;
    for (int stride = GROUP / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < stride)
            moments[lid] += moments[lid + stride];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float mean = moments[0].x / features;
    float scale = rsqrt(moments[0].y / features - mean * mean + epsilon);
    for (int i = lid; i < features; i += GROUP)
        out[i] = (in[i] - mean) * scale * gamma[i] + beta[i];
}
