// One step of the heat equation, with insulated edges.
kernel void heat_2d(global float *next, global const float *now, int width, int height, float rate)
{
    int x = get_global_id(0), y = get_global_id(1);
    int here = y * width + x;
    int west = x > 0 ? here - 1 : here;
    int east = x < width - 1 ? here + 1 : here;
    int north = y > 0 ? here - width : here;
    int south = y < height - 1 ? here + width : here;
    float around = now[west] + now[east] + now[north] + now[south];
    next[here] = now[here] + rate * (around - 4.0f * now[here]);
}
