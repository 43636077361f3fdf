// The pull of every source on each body. A body's mass is its fourth component.
kernel void nbody(global float4 *velocities, global const float4 *bodies,
                  global const float4 *sources, int source_count, float softening, float dt)
{
    int i = get_global_id(0);
    float3 position = bodies[i].xyz, acceleration = 0.0f;
    for (int j = 0; j < source_count; j++) {
        float4 other = sources[j];
        float3 r = other.xyz - position;
        float inverse = rsqrt(r.x * r.x + r.y * r.y + r.z * r.z + softening);
        acceleration += r * (other.w * inverse * inverse * inverse);
    }
    velocities[i] += (float4)(acceleration * dt, 0.0f);
}
