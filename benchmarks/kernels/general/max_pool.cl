// 2x2 max pooling of an image with interleaved channels, from a flat index.
#define CHANNELS 3

kernel void max_pool(global float *out, global const float *in, int out_width, int count)
{
    int index = get_global_id(0);
    if (index >= count)
        return;
    int channel = index % CHANNELS, pixel = index / CHANNELS;
    int x = pixel % out_width, y = pixel / out_width;
    float highest = -FLT_MAX;
    for (int dy = 0; dy < 2; dy++)
        for (int dx = 0; dx < 2; dx++) {
            int source = (2 * y + dy) * 2 * out_width + 2 * x + dx;
            highest = fmax(highest, in[source * CHANNELS + channel]);
        }
    out[index] = highest;
}
