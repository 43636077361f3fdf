// Scales an image, blending the four nearest pixels.
kernel void resize_bilinear(global float *out, global const float *in, int in_width, int in_height,
                            float scale_x, float scale_y)
{
    int x = get_global_id(0), y = get_global_id(1);
    float u = fmax((x + 0.5f) * scale_x - 0.5f, 0.0f), v = fmax((y + 0.5f) * scale_y - 0.5f, 0.0f);
    int x0 = (int)floor(u), y0 = (int)floor(v);
    int x1 = min(x0 + 1, in_width - 1), y1 = min(y0 + 1, in_height - 1);
    float fx = u - x0, fy = v - y0;
    float top = (1.0f - fx) * in[y0 * in_width + x0] + fx * in[y0 * in_width + x1];
    float bottom = (1.0f - fx) * in[y1 * in_width + x0] + fx * in[y1 * in_width + x1];
    out[y * get_global_size(0) + x] = (1.0f - fy) * top + fy * bottom;
}
