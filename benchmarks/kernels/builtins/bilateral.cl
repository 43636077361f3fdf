// A blur that keeps edges: a weight falls with distance and with difference in value.
kernel void bilateral(global const float *in, global float *out, int W, int H, int radius, float ss,
                      float sr)
{
    const int2 p = (int2)(get_global_id(0), get_global_id(1));
    float centre = in[mad24(p.y, W, p.x)], sum = 0, norm = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            int2 q = clamp(p + (int2)(dx, dy), (int2)0, (int2)(W - 1, H - 1));
            float v = in[mad24(q.y, W, q.x)];
            float w =
                exp(-(dx * dx + dy * dy) / (2 * ss * ss) - pow(v - centre, 2.0f) / (2 * sr * sr));
            sum += w * v;
            norm += w;
        }
    out[mad24(p.y, W, p.x)] = sum / norm;
}
