// Moves particles under gravity and drag, and bounces them off the floor.
typedef struct {
    float4 pos, vel;
    float mass;
    int alive;
    uint age;
    float drag;
} Particle;

kernel void particle_step(global Particle *ps, float4 gravity, float dt)
{
    Particle p = ps[get_global_id(0)];
    if (!p.alive)
        return;
    float speed = length(p.vel.xyz);
    p.vel += (gravity - p.drag * speed * p.vel / p.mass) * dt;
    p.pos += p.vel * dt;
    if (p.pos.y < 0.0f) {
        p.pos.y = -p.pos.y;
        p.vel.y *= -0.8f;
    }
    if (++p.age > 100)
        p.alive = 0;
    ps[get_global_id(0)] = p;
}
