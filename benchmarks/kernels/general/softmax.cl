// One row a work-item, shifted by its maximum so that nothing overflows.
kernel void softmax(global float *out, global const float *in, int classes)
{
    int start = get_global_id(0) * classes;
    float highest = -INFINITY;
    for (int i = 0; i < classes; i++)
        highest = fmax(highest, in[start + i]);
    float total = 0.0f;
    for (int i = 0; i < classes; i++) {
        float weight = exp(in[start + i] - highest);
        out[start + i] = weight;
        total += weight;
    }
    for (int i = 0; i < classes; i++)
        out[start + i] /= total;
}
