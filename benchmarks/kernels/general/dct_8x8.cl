// The cosine transform of 8x8 blocks, as two matrix products through local memory.
kernel void dct_8x8(global float *out, global const short *in, constant float *basis, int width)
{
    local float block[8][8], rows[8][8];
    int x = get_local_id(0), y = get_local_id(1);
    int index = get_global_id(1) * width + get_global_id(0);
    block[y][x] = in[index];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int k = 0; k < 8; k++)
        sum += block[y][k] * basis[x * 8 + k];
    rows[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0.0f;
    for (int k = 0; k < 8; k++)
        sum += basis[y * 8 + k] * rows[k][x];
    out[index] = sum;
}
