// A seven-point Jacobi sweep over the inside of a box.
#define AT(i, j, k) ((i) + nx * ((j) + ny * (k)))

kernel void stencil_3d(global float *out, global const float *in, int nx, int ny, int nz,
                       float centre, float side)
{
    int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    if (i < 1 || j < 1 || k < 1 || i >= nx - 1 || j >= ny - 1 || k >= nz - 1)
        return;
    float around = in[AT(i - 1, j, k)] + in[AT(i + 1, j, k)] + in[AT(i, j - 1, k)]
                 + in[AT(i, j + 1, k)] + in[AT(i, j, k - 1)] + in[AT(i, j, k + 1)];
    out[AT(i, j, k)] = side * around + centre * in[AT(i, j, k)];
}
