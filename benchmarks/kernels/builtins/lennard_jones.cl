// The Lennard-Jones force on each atom from a list of its neighbours, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void lennard_jones(global double4 *force, global const double4 *pos, global const int *neigh,
                          int count, double cutsq, int n)
{
    uint i = get_global_id(0);
    double4 p = pos[i], f = 0.0;
    for (int j = 0; j < count; j++) {
        double4 d = p - pos[neigh[j * n + i]];
        double r2 = d.x * d.x + d.y * d.y + d.z * d.z + 0.01;
        if (r2 < cutsq) {
            double inv = 1.0 / r2, r6 = inv * inv * inv;
            f.xyz += d.xyz * (inv * r6 * (1.5 * r6 - 2.0));
        }
    }
    force[i] = f;
}
