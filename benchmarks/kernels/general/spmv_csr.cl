// A sparse matrix in compressed rows times a vector.
kernel void spmv_csr(global float *restrict y, global const int *restrict row_starts,
                     global const int *restrict columns, global const float *restrict values,
                     global const float *restrict x, int rows)
{
    int row = get_global_id(0);
    if (row < rows) {
        float sum = 0.0f;
        int end = row_starts[row + 1];
        for (int j = row_starts[row]; j < end; j++)
            sum += values[j] * x[columns[j]];
        y[row] = sum;
    }
}
