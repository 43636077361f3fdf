// A matrix product in tiles, with two barriers a tile.
#define TILE 16

kernel void sgemm_tiled(global float *c, global const float *a, global const float *b,
                        int columns, int depth)
{
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < depth; start += TILE) {
        left[y][x] = a[row * depth + start + x];
        right[y][x] = b[(start + y) * columns + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * columns + column] = sum;
}
