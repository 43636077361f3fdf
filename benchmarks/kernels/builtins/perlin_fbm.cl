// Fractal noise: a sum of octaves of smoothly interpolated hashes.
float hash(int2 p)
{
    uint h = p.x * 374761393u + p.y * 668265263u;
    h = (h ^ (h >> 13)) * 1274126177u;
    return (h ^ (h >> 16)) * (1.0f / 4294967296.0f);
}

float noise(float2 p)
{
    float2 whole, f = fract(p, &whole);
    int2 i = convert_int2(whole);
    float2 u = smoothstep(0.0f, 1.0f, f);
    return mix(mix(hash(i), hash(i + (int2)(1, 0)), u.x),
               mix(hash(i + (int2)(0, 1)), hash(i + 1), u.x), u.y);
}

kernel void perlin_fbm(global float *out, float scale, int octaves)
{
    float2 p = (float2)(get_global_id(0), get_global_id(1)) * scale;
    float v = 0, amp = 0.5f;
    while (octaves--) {
        v += amp * noise(p);
        p *= 2;
        amp *= 0.5f;
    }
    out[get_global_id(0) + get_global_id(1) * get_global_size(0)] = v;
}
