// Short code that leads both compilers to their rarer forms: each operation in each type, on values
// that vary by work-item (x, y) and on values that do not (a, b).
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define double float
#endif

#define PUT(T, value) ((volatile global T*)out)[i] = (value);
#define TO_INTEGER(T, x) PUT(T, x) PUT(T, convert_##T##_sat(x))
#define CONVERT(x)                                                                        \
    TO_INTEGER(char, x) TO_INTEGER(ushort, x) TO_INTEGER(int, x) TO_INTEGER(long, x)      \
    PUT(half, x) PUT(float, x) PUT(double, x)
#define COMMON(T, x, y)                                                                   \
    PUT(T, x + y) PUT(T, x - y) PUT(T, x * y) PUT(T, -x) PUT(T, x * (T)3) PUT(T, x + (T)5) \
    PUT(T, min(x, y)) PUT(T, max(x, (T)9)) PUT(T, x < y ? x : (T)7) PUT(int, x == y)      \
    PUT(int, x > (T)3)
#define INTEGER(T, x, y)                                                                  \
    PUT(T, x & y) PUT(T, x | y) PUT(T, x ^ y) PUT(T, ~x) PUT(T, x & ~y) PUT(T, x | ~y)    \
    PUT(T, x & 6) PUT(T, x | 6) PUT(T, x ^ 6) PUT(T, x << 3) PUT(T, x >> 3)               \
    PUT(T, ((T##2)(x) << (T##2)(y)).s0) PUT(T, ((T##2)(x) >> (T##2)(y)).s0)               \
    PUT(T, abs(x)) PUT(T, add_sat(x, y)) PUT(T, clz(x)) PUT(T, popcount(x))               \
    MIXED(int, x, n) MIXED(int, x, (int)y) MIXED(long, x, wide)
#define MIXED(T, x, y)                                                                    \
    PUT(T, (T)x + y) PUT(T, (T)x * y) PUT(T, (T)x & y) PUT(T, (T)x | y) PUT(T, (T)x ^ y)  \
    PUT(T, (T)x << y) PUT(T, y >> x) PUT(T, max((T)x, y)) PUT(int, (T)x < y)
#define FLOAT(T, x, y)                                                                    \
    PUT(T, fma(x, y, b)) PUT(T, fma(-x, fabs(y), (T)2)) PUT(T, fabs(x)) PUT(T, -fabs(x))  \
    PUT(T, fabs(x) + y) PUT(T, fabs(x) * y) PUT(T, -x * y) PUT(T, -fabs(x) * y)           \
    PUT(T, x < y ? fabs(x) : -y) PUT(int, fabs(x) < -y) PUT(T, fmin(x, y))                \
    PUT(T, clamp(x, (T)0, (T)1)) PUT(T, clamp(x + y, (T)0, (T)1))                         \
    PUT(T, clamp(x * y, (T)0, (T)1))
#define KERNEL(T, OPERATIONS)                                                             \
    kernel void on_##T(global char* out, global T* in, T a, T b, int n, long wide) {      \
        int i = get_global_id(0);                                                         \
        T x = in[i], y = in[i + 64];                                                      \
        CONVERT(x) COMMON(T, x, y) OPERATIONS(T, x, y)                                    \
        CONVERT(a) COMMON(T, a, b) OPERATIONS(T, a, b)                                    \
    }

KERNEL(char, INTEGER)
KERNEL(uchar, INTEGER)
KERNEL(short, INTEGER)
KERNEL(uint, INTEGER)
KERNEL(long, INTEGER)
KERNEL(half, FLOAT)
KERNEL(float, FLOAT)
#ifdef cl_khr_fp64
KERNEL(double, FLOAT)
#endif

#define MATH(x, y)                                                                        \
    PUT(float, native_exp2(x)) PUT(float, native_log2(x)) PUT(float, native_sin(x))       \
    PUT(float, native_cos(x)) PUT(float, native_sqrt(y)) PUT(float, native_rsqrt(x))      \
    PUT(float, native_recip(x)) PUT(float, native_divide(x, y)) PUT(float, floor(x))      \
    PUT(float, native_powr(x, y)) PUT(float, ceil(x)) PUT(float, trunc(x))                \
    PUT(float, rint(x)) PUT(int, as_int(x) / as_int(y)) PUT(uint, as_uint(x) % as_uint(y))

kernel void math(global char* out, global float* in, global double* wide, float a, float b, double d) {
    int i = get_global_id(0);
    float x = in[i], y = in[i + 64];
    MATH(x, y) MATH(a, b)
    PUT(double, sqrt(wide[i]) / d) PUT(double, sqrt(d) / a)
}

#define ATOMICS(T, atomic, p)                                                             \
    PUT(T, atomic##_add(p, i)) PUT(T, atomic##_sub(p, i)) PUT(T, atomic##_xchg(p, i))     \
    PUT(T, atomic##_inc(p)) PUT(T, atomic##_dec(p)) PUT(T, atomic##_cmpxchg(p, i, 1))     \
    PUT(T, atomic##_and(p, i)) PUT(T, atomic##_or(p, i)) PUT(T, atomic##_xor(p, i))       \
    PUT(T, atomic##_min(p, i)) PUT(T, atomic##_max(p, i))                                 \
    atomic##_add(p, i); atomic##_sub(p, i); atomic##_xchg(p, i); atomic##_inc(p);         \
    atomic##_dec(p); atomic##_cmpxchg(p, i, 1); atomic##_and(p, i); atomic##_or(p, i);    \
    atomic##_xor(p, i); atomic##_min(p, i); atomic##_max(p, i);

kernel void atomics(global char* out, global int* s, global uint* u, global long* wide,
                    global ulong* table) {
    int i = get_global_id(0);
    local int shared[64];
    ATOMICS(int, atomic, s + i) ATOMICS(uint, atomic, u + i) ATOMICS(int, atomic, shared + i)
    ATOMICS(long, atom, wide + i) ATOMICS(ulong, atom, table + i)
    global int* loaded = (global int*)table[0] + i;
    ATOMICS(int, atomic, loaded) ATOMICS(uint, atomic, (global uint*)loaded)
}

#define COPY(T, p, at) ((global T*)p)[at] = ((global T*)p)[at + n];
#define COPIES(p, at)                                                                     \
    COPY(char, p, at) COPY(short, p, at) COPY(int, p, at) COPY(long, p, at)               \
    COPY(int2, p, at) COPY(int4, p, at) vstore3(vload3(at + n, (global int*)p), at, (global int*)p);

kernel void surfaces(global char* out, int n) {
    COPIES(out, get_global_id(0)) COPIES(out, n)
}

kernel void addresses(global ulong* table, int n) {
    COPIES(table[0], get_global_id(0)) COPIES(table[1], n)
}

kernel void mixed_pointers(global int* p, global int* q, int n) {
    int i = get_global_id(0);
    (p[i] > n ? p : q)[i] += 1;
}

#define ACROSS(T, x)                                                                      \
    PUT(T, sub_group_reduce_add(x)) PUT(T, sub_group_reduce_min(x))                       \
    PUT(T, sub_group_scan_inclusive_max(x)) PUT(T, sub_group_scan_exclusive_add(x))       \
    PUT(T, sub_group_broadcast(x, n))

kernel void sub_groups(global char* out, global int* s, global long* l, global float* f,
                       global double* d, global half* h, uint n) {
    int i = get_global_id(0);
    ACROSS(int, s[i]) ACROSS(long, l[i]) ACROSS(float, f[i]) ACROSS(double, d[i]) ACROSS(half, h[i])
    PUT(int, intel_sub_group_shuffle(s[i], i * 3)) PUT(int, get_sub_group_local_id())
}

constant int table[4] = {2, 3, 5, 7};

__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void payload(global char* out, local int* tile, constant int* fixed, int idle) {
    int i = get_global_id(0);
    tile[get_local_id(0)] = table[i & 3] + fixed[i] + get_work_dim() + get_num_groups(1);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    printf("%d\n", tile[1] + (int)get_global_size(2));
}
