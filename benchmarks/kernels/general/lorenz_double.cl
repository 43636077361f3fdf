// Steps of the Lorenz system by the midpoint method, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

double3 slope(double3 p)
{
    return (double3)(10.0 * (p.y - p.x), p.x * (28.0 - p.z) - p.y, p.x * p.y - 8.0 / 3.0 * p.z);
}

kernel void lorenz_double(global double *points, double dt, int steps)
{
    double3 p = vload3(get_global_id(0), points);
    for (int i = 0; i < steps; i++)
        p += dt * slope(p + 0.5 * dt * slope(p));
    vstore3(p, get_global_id(0), points);
}
