// C = alpha A B + beta C, straight from the definition.
kernel void sgemm_naive(global float *c, global const float *a, global const float *b,
                        int columns, int depth, float alpha, float beta)
{
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * columns + column];
    c[row * columns + column] = alpha * sum + beta * c[row * columns + column];
}
