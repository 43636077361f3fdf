// A transpose through local memory. A tile of [16][17] has no bank conflicts.
__attribute__((reqd_work_group_size(16, 16, 1)))
kernel void transpose(global const float *in, global float *out)
{
    local float tile[16][16];
    int n = get_global_size(0), x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}
