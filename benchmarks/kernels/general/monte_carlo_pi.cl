// Counts the random points that fall inside the unit circle.
float next_uniform(uint *state)
{
    *state = *state * 1664525u + 1013904223u;
    return (*state >> 8) * (1.0f / 16777216.0f);
}

kernel void monte_carlo_pi(global uint *hits, global uint *seeds, int samples)
{
    int id = get_global_id(0);
    uint state = seeds[id], inside = 0;
    for (int i = 0; i < samples; i++) {
        float x = next_uniform(&state), y = next_uniform(&state);
        if (x * x + y * y <= 1.0f)
            inside++;
    }
    seeds[id] = state;
    hits[id] = inside;
}
