// Pairs of kernels that do the same work, of which the first is known to be the slower.
#define TILE 16

kernel void multiply_naive(global const float *a, global const float *b, global float *c, int n)
{
    int column = get_global_id(0);
    int row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

kernel void multiply_tiled(global const float *a, global const float *b, global float *c, int n)
{
    local float a_tile[TILE][TILE];
    local float b_tile[TILE][TILE];
    int x = get_local_id(0);
    int y = get_local_id(1);
    int column = get_global_id(0);
    int row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void copy_strided(global const float *a, global const float *b, global float *c, int n)
{
    int i = get_global_id(0) * n + get_global_id(1);
    c[i] = a[i];
}

kernel void copy_coalesced(global const float *a, global const float *b, global float *c, int n)
{
    int i = get_global_id(1) * n + get_global_id(0);
    c[i] = a[i];
}

#define TRANSPOSE(name, padding)                                                            \
    kernel void name(global const float *a, global const float *b, global float *c, int n) \
    {                                                                                       \
        local float tile[TILE][TILE + padding];                                             \
        int x = get_local_id(0);                                                            \
        int y = get_local_id(1);                                                            \
        int left = get_group_id(0) * TILE;                                                  \
        int top = get_group_id(1) * TILE;                                                   \
        tile[y][x] = a[(top + y) * n + left + x];                                           \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        c[(left + y) * n + top + x] = tile[x][y];                                           \
    }

TRANSPOSE(transpose_unpadded, 0)
TRANSPOSE(transpose_padded, 1)

// Both advance 144 values for each work-item: all at once, or 16 at a time.
#define MIX(name, live)                                                                     \
    __attribute__((intel_reqd_sub_group_size(16)))                                          \
    kernel void name(global const float *a, global const float *b, global float *c, int n) \
    {                                                                                       \
        int i = get_global_id(1) * n + get_global_id(0);                                    \
        float sum = 0;                                                                      \
        _Pragma("nounroll") for (int first = 0; first < 144; first += live) {               \
            float v[live];                                                                  \
            _Pragma("unroll") for (int k = 0; k < live; k++) v[k] = a[i] + (first + k);     \
            _Pragma("nounroll") for (int round = 0; round < n / 32; round++) {              \
                _Pragma("unroll") for (int k = 0; k < live; k++) v[k] = v[k] * v[k] - 0.5f; \
            }                                                                               \
            _Pragma("unroll") for (int k = 0; k < live; k++) sum += v[k];                   \
        }                                                                                   \
        c[i] = sum;                                                                         \
    }

MIX(mix_spilling, 144)
MIX(mix_in_registers, 16)

// Half of the work-items take each loop: alternate lanes, or pairs of rows.
#define BRANCH(name, condition)                                                             \
    kernel void name(global const float *a, global const float *b, global float *c, int n) \
    {                                                                                       \
        int i = get_global_id(1) * n + get_global_id(0);                                    \
        float x = a[i];                                                                     \
        if (condition)                                                                      \
            for (int k = 0; k < n / 4; k++) x = x * x - 0.5f;                               \
        else                                                                                \
            for (int k = 0; k < n / 4; k++) x = fmax(x * 0.5f, x - 1);                      \
        c[i] = x;                                                                           \
    }

BRANCH(branch_divergent, get_local_id(0) & 1)
BRANCH(branch_uniform, get_local_id(1) & 2)
