// Casts a ray a pixel from the origin, and shades the nearest sphere. A radius is in `w`.
kernel void ray_spheres(global float *image, constant float4 *spheres, int sphere_count,
                        float4 light)
{
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float3 ray = normalize((float3)((float)x / width - 0.5f, (float)y / height - 0.5f, 1.0f));
    float nearest = INFINITY;
    int hit = -1;
    for (int i = 0; i < sphere_count; i++) {
        float4 sphere = spheres[i];
        float along = dot(sphere.xyz, ray);
        float discriminant = along * along - dot(sphere.xyz, sphere.xyz) + sphere.w * sphere.w;
        if (discriminant < 0.0f)
            continue;
        float t = along - sqrt(discriminant);
        if (t > 0.0f && t < nearest) {
            nearest = t;
            hit = i;
        }
    }
    float shade = 0.0f;
    if (hit >= 0) {
        float3 normal = (nearest * ray - spheres[hit].xyz) / spheres[hit].w;
        shade = 0.1f + 0.9f * clamp(dot(normal, light.xyz), 0.0f, 1.0f);
    }
    image[y * width + x] = shade;
}
