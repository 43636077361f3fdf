// Spreads each charge over four grid points, adding floats by compare-and-exchange.
void add_float(volatile global float *p, float v)
{
    union {
        uint u;
        float f;
    } old, next;

    do {
        old.f = *p;
        next.f = old.f + v;
    } while (atomic_cmpxchg((volatile global uint *)p, old.u, next.u) != old.u);
}

kernel void deposit_charge(global const float2 *pos, global float *grid, int w)
{
    float2 p = pos[get_global_id(0)], cell = floor(p), t = p - cell;
    int at = (int)cell.y * w + (int)cell.x;
    add_float(grid + at, (1 - t.x) * (1 - t.y));
    add_float(grid + at + 1, t.x * (1 - t.y));
    add_float(grid + at + w, (1 - t.x) * t.y);
    add_float(grid + at + w + 1, t.x * t.y);
}
