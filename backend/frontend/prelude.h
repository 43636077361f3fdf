// What OpenCL C 1.2 predefines, apart from its functions: clang declares those on demand.

#undef __IMAGE_SUPPORT__
#define __IMAGE_SUPPORT__ 1

// clang declares the builtins that take global, local or private pointers only if this is set.
#define __opencl_c_named_address_space_builtins 1

#define __OPENCL_VERSION__ 300  // of the device, as Intel's driver has it
#define __kernel_exec(size, type) \
    __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))
#define kernel_exec __kernel_exec
#ifdef __OPENCL_CPP_VERSION__
#define NULL nullptr
#else
#define NULL ((void *)0)
#endif

// Types

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

#define __VECTORS(type)                                      \
    typedef type type##2 __attribute__((ext_vector_type(2))); \
    typedef type type##3 __attribute__((ext_vector_type(3))); \
    typedef type type##4 __attribute__((ext_vector_type(4))); \
    typedef type type##8 __attribute__((ext_vector_type(8))); \
    typedef type type##16 __attribute__((ext_vector_type(16)));

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__VECTORS(char) __VECTORS(uchar) __VECTORS(short) __VECTORS(ushort)
__VECTORS(int) __VECTORS(uint) __VECTORS(long) __VECTORS(ulong)
__VECTORS(half) __VECTORS(float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__VECTORS(double)
#endif
#undef __VECTORS

// Reinterpreting. A macro cannot define macros, so these are spelled out.

#define as_char(x) __builtin_astype((x), char)
#define as_char2(x) __builtin_astype((x), char2)
#define as_char3(x) __builtin_astype((x), char3)
#define as_char4(x) __builtin_astype((x), char4)
#define as_char8(x) __builtin_astype((x), char8)
#define as_char16(x) __builtin_astype((x), char16)
#define as_uchar(x) __builtin_astype((x), uchar)
#define as_uchar2(x) __builtin_astype((x), uchar2)
#define as_uchar3(x) __builtin_astype((x), uchar3)
#define as_uchar4(x) __builtin_astype((x), uchar4)
#define as_uchar8(x) __builtin_astype((x), uchar8)
#define as_uchar16(x) __builtin_astype((x), uchar16)
#define as_short(x) __builtin_astype((x), short)
#define as_short2(x) __builtin_astype((x), short2)
#define as_short3(x) __builtin_astype((x), short3)
#define as_short4(x) __builtin_astype((x), short4)
#define as_short8(x) __builtin_astype((x), short8)
#define as_short16(x) __builtin_astype((x), short16)
#define as_ushort(x) __builtin_astype((x), ushort)
#define as_ushort2(x) __builtin_astype((x), ushort2)
#define as_ushort3(x) __builtin_astype((x), ushort3)
#define as_ushort4(x) __builtin_astype((x), ushort4)
#define as_ushort8(x) __builtin_astype((x), ushort8)
#define as_ushort16(x) __builtin_astype((x), ushort16)
#define as_int(x) __builtin_astype((x), int)
#define as_int2(x) __builtin_astype((x), int2)
#define as_int3(x) __builtin_astype((x), int3)
#define as_int4(x) __builtin_astype((x), int4)
#define as_int8(x) __builtin_astype((x), int8)
#define as_int16(x) __builtin_astype((x), int16)
#define as_uint(x) __builtin_astype((x), uint)
#define as_uint2(x) __builtin_astype((x), uint2)
#define as_uint3(x) __builtin_astype((x), uint3)
#define as_uint4(x) __builtin_astype((x), uint4)
#define as_uint8(x) __builtin_astype((x), uint8)
#define as_uint16(x) __builtin_astype((x), uint16)
#define as_long(x) __builtin_astype((x), long)
#define as_long2(x) __builtin_astype((x), long2)
#define as_long3(x) __builtin_astype((x), long3)
#define as_long4(x) __builtin_astype((x), long4)
#define as_long8(x) __builtin_astype((x), long8)
#define as_long16(x) __builtin_astype((x), long16)
#define as_ulong(x) __builtin_astype((x), ulong)
#define as_ulong2(x) __builtin_astype((x), ulong2)
#define as_ulong3(x) __builtin_astype((x), ulong3)
#define as_ulong4(x) __builtin_astype((x), ulong4)
#define as_ulong8(x) __builtin_astype((x), ulong8)
#define as_ulong16(x) __builtin_astype((x), ulong16)
#define as_half(x) __builtin_astype((x), half)
#define as_half2(x) __builtin_astype((x), half2)
#define as_half3(x) __builtin_astype((x), half3)
#define as_half4(x) __builtin_astype((x), half4)
#define as_half8(x) __builtin_astype((x), half8)
#define as_half16(x) __builtin_astype((x), half16)
#define as_float(x) __builtin_astype((x), float)
#define as_float2(x) __builtin_astype((x), float2)
#define as_float3(x) __builtin_astype((x), float3)
#define as_float4(x) __builtin_astype((x), float4)
#define as_float8(x) __builtin_astype((x), float8)
#define as_float16(x) __builtin_astype((x), float16)
#define as_double(x) __builtin_astype((x), double)
#define as_double2(x) __builtin_astype((x), double2)
#define as_double3(x) __builtin_astype((x), double3)
#define as_double4(x) __builtin_astype((x), double4)
#define as_double8(x) __builtin_astype((x), double8)
#define as_double16(x) __builtin_astype((x), double16)
#define as_size_t(x) __builtin_astype((x), size_t)
#define as_ptrdiff_t(x) __builtin_astype((x), ptrdiff_t)
#define as_intptr_t(x) __builtin_astype((x), intptr_t)
#define as_uintptr_t(x) __builtin_astype((x), uintptr_t)

// Integer limits

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-SHRT_MAX - 1)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffff
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffUL

// Floating-point limits

#define MAXFLOAT FLT_MAX
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VAL __builtin_huge_val()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX
#define FP_FAST_FMAF 1
#ifdef cl_khr_fp64
#define FP_FAST_FMA 1
#endif
#define FP_FAST_FMA_HALF 1

#define HALF_RADIX 2
#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_10_EXP 4
#define HALF_MAX_EXP 16
#define HALF_MIN_10_EXP (-4)
#define HALF_MIN_EXP (-13)
#define HALF_MAX 0x1.ffcp15h
#define HALF_MIN 0x1p-14h
#define HALF_EPSILON 0x1p-10h

#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f

#define DBL_RADIX 2
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP 308
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MIN_EXP (-1021)
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52

// Mathematical constants

#define M_E 2.71828182845904523536
#define M_E_F 2.71828182845904523536f
#define M_E_H 2.71828182845904523536h
#define M_LOG2E 1.44269504088896340736
#define M_LOG2E_F 1.44269504088896340736f
#define M_LOG2E_H 1.44269504088896340736h
#define M_LOG10E 0.434294481903251827651
#define M_LOG10E_F 0.434294481903251827651f
#define M_LOG10E_H 0.434294481903251827651h
#define M_LN2 0.693147180559945309417
#define M_LN2_F 0.693147180559945309417f
#define M_LN2_H 0.693147180559945309417h
#define M_LN10 2.30258509299404568402
#define M_LN10_F 2.30258509299404568402f
#define M_LN10_H 2.30258509299404568402h
#define M_PI 3.14159265358979323846
#define M_PI_F 3.14159265358979323846f
#define M_PI_H 3.14159265358979323846h
#define M_PI_2 1.57079632679489661923
#define M_PI_2_F 1.57079632679489661923f
#define M_PI_2_H 1.57079632679489661923h
#define M_PI_4 0.785398163397448309616
#define M_PI_4_F 0.785398163397448309616f
#define M_PI_4_H 0.785398163397448309616h
#define M_1_PI 0.318309886183790671538
#define M_1_PI_F 0.318309886183790671538f
#define M_1_PI_H 0.318309886183790671538h
#define M_2_PI 0.636619772367581343076
#define M_2_PI_F 0.636619772367581343076f
#define M_2_PI_H 0.636619772367581343076h
#define M_2_SQRTPI 1.1283791670955125739
#define M_2_SQRTPI_F 1.1283791670955125739f
#define M_2_SQRTPI_H 1.1283791670955125739h
#define M_SQRT2 1.4142135623730950488
#define M_SQRT2_F 1.4142135623730950488f
#define M_SQRT2_H 1.4142135623730950488h
#define M_SQRT1_2 0.707106781186547524401
#define M_SQRT1_2_F 0.707106781186547524401f
#define M_SQRT1_2_H 0.707106781186547524401h

// Fences

typedef uint cl_mem_fence_flags;
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CLK_IMAGE_MEM_FENCE 4

// From 2.0 on, clang cannot declare the barriers and fences without these.
#if __OPENCL_C_VERSION__ >= 200
typedef enum memory_scope {
    memory_scope_work_item = __OPENCL_MEMORY_SCOPE_WORK_ITEM,
    memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP,
    memory_scope_device = __OPENCL_MEMORY_SCOPE_DEVICE,
    memory_scope_all_svm_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
    memory_scope_all_devices = memory_scope_all_svm_devices,
    memory_scope_sub_group = __OPENCL_MEMORY_SCOPE_SUB_GROUP,
} memory_scope;
typedef enum memory_order {
    memory_order_relaxed = __ATOMIC_RELAXED,
    memory_order_acquire = __ATOMIC_ACQUIRE,
    memory_order_release = __ATOMIC_RELEASE,
    memory_order_acq_rel = __ATOMIC_ACQ_REL,
    memory_order_seq_cst = __ATOMIC_SEQ_CST,
} memory_order;
#define ATOMIC_VAR_INIT(x) (x)
#define ATOMIC_FLAG_INIT 0
#endif

// Intel's compiler has this function of 2.0 in the earlier versions too.
#ifdef __declare_ctz
#define __CTZ(type) __attribute__((overloadable, const)) type ctz(type __x);
#define __CTZS(type) \
    __CTZ(type) __CTZ(type##2) __CTZ(type##3) __CTZ(type##4) __CTZ(type##8) __CTZ(type##16)
__CTZS(char) __CTZS(uchar) __CTZS(short) __CTZS(ushort)
__CTZS(int) __CTZS(uint) __CTZS(long) __CTZS(ulong)
#undef __CTZ
#undef __CTZS
#endif

// Sub-groups. clang declares Khronos's functions if this is set, but not Intel's.

#define __opencl_subgroup_builtins 1

#define __BUILTIN __attribute__((overloadable, convergent))
#define __SHUFFLES(type)                                                                 \
    __BUILTIN type intel_sub_group_shuffle(type __data, uint __lane);                    \
    __BUILTIN type intel_sub_group_shuffle_xor(type __data, uint __mask);                \
    __BUILTIN type intel_sub_group_shuffle_down(type __current, type __next, uint __by); \
    __BUILTIN type intel_sub_group_shuffle_up(type __previous, type __current, uint __by);
#define __VECTOR_SHUFFLES(type)                                   \
    __SHUFFLES(type) __SHUFFLES(type##2) __SHUFFLES(type##3) \
    __SHUFFLES(type##4) __SHUFFLES(type##8) __SHUFFLES(type##16)
#define __BLOCK(space, name, type, width)                                                 \
    __BUILTIN type##width intel_sub_group_block_read##name##width(const space type *__p); \
    __BUILTIN void intel_sub_group_block_write##name##width(space type *__p, type##width __data);
#define __BLOCKS(space, name, type)                            \
    __BLOCK(space, name, type, ) __BLOCK(space, name, type, 2) \
    __BLOCK(space, name, type, 4) __BLOCK(space, name, type, 8)

__VECTOR_SHUFFLES(int) __VECTOR_SHUFFLES(uint) __VECTOR_SHUFFLES(float)
__SHUFFLES(long) __SHUFFLES(ulong) __SHUFFLES(half)
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif

#ifdef __declare_narrow_sub_groups
#define __BROADCAST(type) __BUILTIN type intel_sub_group_broadcast(type __data, uint __lane);
#define __COLLECTIVES(type, operation)                                      \
    __BUILTIN type intel_sub_group_reduce_##operation(type __data);         \
    __BUILTIN type intel_sub_group_scan_inclusive_##operation(type __data); \
    __BUILTIN type intel_sub_group_scan_exclusive_##operation(type __data);
#define __NARROW(type)                                                                 \
    __VECTOR_SHUFFLES(type) __BROADCAST(type) __BROADCAST(type##2) __BROADCAST(type##3) \
    __BROADCAST(type##4) __BROADCAST(type##8) __BROADCAST(type##16)                    \
    __COLLECTIVES(type, add) __COLLECTIVES(type, min) __COLLECTIVES(type, max)
__NARROW(char) __NARROW(uchar) __NARROW(short) __NARROW(ushort)
#define __TYPED_BLOCKS(space)                                                               \
    __BLOCKS(space, _uc, uchar) __BLOCK(space, _uc, uchar, 16) __BLOCKS(space, _us, ushort) \
    __BLOCK(space, _us, ushort, 16) __BLOCKS(space, _ui, uint) __BLOCKS(space, _ul, ulong)
__TYPED_BLOCKS(global) __TYPED_BLOCKS(local)
#undef __TYPED_BLOCKS
#undef __BROADCAST
#undef __COLLECTIVES
#undef __NARROW
#endif

__BLOCKS(global, , uint) __BLOCKS(local, , uint)

#ifdef __declare_image_blocks
#define __IMAGE_BLOCK(type, name)                                                      \
    __BUILTIN type intel_sub_group_block_read##name(read_only image2d_t, int2);        \
    __BUILTIN void intel_sub_group_block_write##name(write_only image2d_t, int2, type); \
    __BOTH_WAYS(type, name)
#ifdef __opencl_c_read_write_images
#define __BOTH_WAYS(type, name)                                                  \
    __BUILTIN type intel_sub_group_block_read##name(read_write image2d_t, int2); \
    __BUILTIN void intel_sub_group_block_write##name(read_write image2d_t, int2, type);
#else
#define __BOTH_WAYS(type, name)
#endif
#define __IMAGE_BLOCKS(type, name)                                                         \
    __IMAGE_BLOCK(type, name) __IMAGE_BLOCK(type##2, name##2)    \
    __IMAGE_BLOCK(type##4, name##4) __IMAGE_BLOCK(type##8, name##8)
__IMAGE_BLOCKS(uint, ) __IMAGE_BLOCKS(uint, _ui) __IMAGE_BLOCKS(ushort, _us)
__IMAGE_BLOCKS(uchar, _uc) __IMAGE_BLOCKS(ulong, _ul)
__IMAGE_BLOCK(uchar16, _uc16) __IMAGE_BLOCK(ushort16, _us16)
#undef __IMAGE_BLOCK
#undef __IMAGE_BLOCKS
#undef __BOTH_WAYS
#endif

#undef __BUILTIN
#undef __SHUFFLES
#undef __VECTOR_SHUFFLES
#undef __BLOCK
#undef __BLOCKS

// Images

#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 0x10
#define CLK_FILTER_LINEAR 0x20

enum {
    CLK_R = 0x10b0, CLK_A, CLK_RG, CLK_RA, CLK_RGB, CLK_RGBA, CLK_BGRA, CLK_ARGB, CLK_INTENSITY,
    CLK_LUMINANCE, CLK_Rx, CLK_RGx, CLK_RGBx, CLK_DEPTH, CLK_DEPTH_STENCIL, CLK_sRGB, CLK_sRGBx,
    CLK_sRGBA, CLK_sBGRA, CLK_ABGR,
    CLK_SNORM_INT8 = 0x10d0, CLK_SNORM_INT16, CLK_UNORM_INT8, CLK_UNORM_INT16, CLK_UNORM_SHORT_565,
    CLK_UNORM_SHORT_555, CLK_UNORM_INT_101010, CLK_SIGNED_INT8, CLK_SIGNED_INT16, CLK_SIGNED_INT32,
    CLK_UNSIGNED_INT8, CLK_UNSIGNED_INT16, CLK_UNSIGNED_INT32, CLK_HALF_FLOAT, CLK_FLOAT,
    CLK_UNORM_INT24, CLK_UNORM_INT_101010_2,
};

// Device enqueue, as far as it takes to refuse it by name

#if __OPENCL_C_VERSION__ >= 200
typedef struct {
    uint dimensions;
    size_t offset[3], global_size[3], local_size[3];
} ndrange_t;
#define CLK_ENQUEUE_FLAGS_NO_WAIT 0
#define CLK_ENQUEUE_FLAGS_WAIT_KERNEL 1
#define CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP 2
#endif

#if __OPENCL_C_VERSION__ >= 120
// Merged calls would choose their format at run time, but %p and backslashes need its text.
#ifdef __OPENCL_CPP_VERSION__
extern "C"
#endif
int printf(constant const char *format, ...) __attribute__((format(printf, 1, 2), nomerge));
#endif

#if defined(__OPENCL_CPP_VERSION__) && __OPENCL_C_VERSION__ >= 300
template <typename __T> struct __remove_address_space { using type = __T; };
#define __REMOVE(space) \
    template <typename __T> struct __remove_address_space<space __T> { using type = __T; };
__REMOVE(__generic) __REMOVE(__global) __REMOVE(__local) __REMOVE(__private) __REMOVE(__constant)
#undef __REMOVE
#endif

#ifdef __OPENCL_CPP_VERSION__
#undef __OPENCL_C_VERSION__
#endif
