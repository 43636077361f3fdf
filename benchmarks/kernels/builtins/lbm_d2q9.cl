// One step of a lattice Boltzmann fluid, on a grid that wraps around.
constant int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float wt[9] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                        1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

kernel void lbm_d2q9(global const float *src, global float *dst, int nx, int ny, float omega)
{
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], rho = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        int xs = (x - cx[k] + nx) % nx, ys = (y - cy[k] + ny) % ny;
        f[k] = src[k * nx * ny + ys * nx + xs];
        rho += f[k];
        ux += cx[k] * f[k];
        uy += cy[k] * f[k];
    }
    ux /= rho;
    uy /= rho;
    for (int k = 0; k < 9; k++) {
        float cu = 3 * (cx[k] * ux + cy[k] * uy);
        float eq = wt[k] * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        dst[k * nx * ny + y * nx + x] = f[k] + omega * (eq - f[k]);
    }
}
