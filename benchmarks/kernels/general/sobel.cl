// The strength of the edges in a grey image.
kernel void sobel(global uchar *out, global const uchar *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1)
        return;
    global const uchar *p = in + y * width + x;
    int gx = p[-width + 1] + 2 * p[1] + p[width + 1] - p[-width - 1] - 2 * p[-1] - p[width - 1];
    int gy = p[width - 1] + 2 * p[width] + p[width + 1]
           - p[-width - 1] - 2 * p[-width] - p[-width + 1];
    out[y * width + x] = min(abs(gx) + abs(gy), 255u);
}
