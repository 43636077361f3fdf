// Code that pushes Intel's compiler to the edges of the rules: every conversion, and arithmetic in
// every type, on values that vary by work-item and on values that do not.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define TO_DOUBLE(slot, x) TO(double, slot, x)
#else
#define TO_DOUBLE(slot, x)
#endif

#define STORE(T, slot, value) ((global T*)(out + 1024 * (slot)))[i] = (value);
#define TO(T, slot, x) STORE(T, slot, convert_##T(x))
#define TO_INTEGER(T, slot, x) TO(T, slot, x) STORE(T, slot + 1, convert_##T##_sat(x))
#define CONVERT(x, n)                                                                    \
    TO_INTEGER(char, n, x) TO_INTEGER(ushort, n + 2, x) TO_INTEGER(int, n + 4, x)        \
    TO_INTEGER(ulong, n + 6, x) TO(half, n + 8, x) TO(float, n + 9, x) TO_DOUBLE(n + 10, x)
#define INTEGER(T, x, y, n)                                                              \
    STORE(T, n, x * y + 3) STORE(T, n + 1, x / y) STORE(T, n + 2, mul_hi(x, y))          \
    STORE(T, n + 3, add_sat(x, y)) STORE(T, n + 4, clz(x) + popcount(y))                 \
    STORE(T, n + 5, rotate(x, y)) STORE(T, n + 6, x < y ? abs(x) : ~y)                   \
    STORE(T, n + 7, rhadd(x, y))
#define FLOAT(T, x, y, n)                                                                \
    STORE(T, n, fma(x, y, (T)2)) STORE(T, n + 1, x / y) STORE(T, n + 2, sqrt(x))         \
    STORE(T, n + 3, floor(x)) STORE(T, n + 4, clamp(x - y, (T)0, (T)1))                  \
    STORE(T, n + 5, x < y ? fabs(x) : -y) STORE(float, n + 6, (float)x * f + (float)y)   \
    STORE(half, n + 7, (float)x * f) STORE(float, n + 8, native_exp2((float)x))
#define KERNEL(T, ARITHMETIC)                                                            \
    kernel void on_##T(global char* out, global const T* in, T a, T b, float f) {        \
        int i = get_global_id(0);                                                        \
        T x = in[i], y = in[i + 64];                                                     \
        CONVERT(x, 0) CONVERT(a, 16)                                                     \
        ARITHMETIC(T, x, y, 32) ARITHMETIC(T, a, b, 48) ARITHMETIC(T, b, y, 64)          \
    }

KERNEL(char, INTEGER)
KERNEL(ushort, INTEGER)
KERNEL(int, INTEGER)
KERNEL(long, INTEGER)
KERNEL(half, FLOAT)
KERNEL(float, FLOAT)
#ifdef cl_khr_fp64
KERNEL(double, FLOAT)
#endif
