// A matrix times a vector, one row a work-item.
kernel void gemv(global float *y, global const float *matrix, global const float *x,
                 int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    global const float *line = matrix + row * columns;
    float sum = 0.0f;
    for (int j = 0; j < columns; j++)
        sum += line[j] * x[j];
    y[row] = sum;
}
