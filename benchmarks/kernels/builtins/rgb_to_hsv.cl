// Converts pixels of bytes to hue, saturation and value.
kernel void rgb_to_hsv(global const uchar4 *in, global float *out, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float r = in[i].x / 255.0f, g = in[i].y / 255.0f, b = in[i].z / 255.0f;
    float hi = fmax(r, fmax(g, b)), lo = fmin(r, fmin(g, b)), d = hi - lo, h;
    if (d == 0)
        h = 0;
    else if (hi == r)
        h = fmod((g - b) / d + 6.0f, 6.0f);
    else if (hi == g)
        h = (b - r) / d + 2;
    else
        h = (r - g) / d + 4;
    vstore3((float3)(h * 60, hi > 0 ? d / hi : 0, hi), i, out);
}
