// A 3x3 filter that repeats the pixels at the edges.
kernel void convolve_3x3(global float *out, global const float *in, constant float *weights,
                         int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            int column = clamp(x + dx, 0, width - 1), row = clamp(y + dy, 0, height - 1);
            sum += weights[(dy + 1) * 3 + dx + 1] * in[row * width + column];
        }
    }
    out[y * width + x] = sum;
}
