// Solves one 5x5 system a work-item by Cholesky factorisation.
#define N 5

kernel void cholesky_small(global const float *A, global float *b)
{
    size_t g = get_global_id(0);
    float L[N][N], y[N];
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++) {
            float s = A[g * N * N + i * N + j] + (i == j ? 8 : 0);
            for (int k = 0; k < j; k++)
                s -= L[i][k] * L[j][k];
            L[i][j] = i == j ? sqrt(s) : s / L[j][j];
        }
    for (int i = 0; i < N; i++) {
        float s = b[g * N + i];
        for (int k = 0; k < i; k++)
            s -= L[i][k] * y[k];
        y[i] = s / L[i][i];
    }
    for (int i = N - 1; i >= 0; i--) {
        float s = y[i];
        for (int k = i + 1; k < N; k++)
            s -= L[k][i] * y[k];
        y[i] = s / L[i][i];
        b[g * N + i] = y[i];
    }
}
