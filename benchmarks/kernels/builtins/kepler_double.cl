// Solves Kepler's equation by Newton's method, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void kepler_double(global const double *M, global const double *ecc, global double *r)
{
    int i = get_global_id(0);
    double e = ecc[i], E = M[i];
    for (int it = 0; it < 20; ++it) {
        double d = (E - e * sin(E) - M[i]) / (1.0 - e * cos(E));
        E -= d;
        if (fabs(d) < 1e-12)
            break;
    }
    r[i] = sqrt(1.0 - e * cos(E));
}
