// Converts a video frame from NV12 to RGB, in fixed point.
kernel void nv12_to_rgb(global const uchar *yp, global const uchar *uv, global uchar *rgb, int w,
                        int h)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h)
        return;
    int c = yp[y * w + x] - 16;
    int d = uv[(y / 2) * w + (x & ~1)] - 128, e = uv[(y / 2) * w + (x | 1)] - 128;
    global uchar *o = rgb + 3 * (y * w + x);
    o[0] = clamp((298 * c + 409 * e + 128) >> 8, 0, 255);
    o[1] = clamp((298 * c - 100 * d - 208 * e + 128) >> 8, 0, 255);
    o[2] = clamp((298 * c + 516 * d + 128) >> 8, 0, 255);
}
