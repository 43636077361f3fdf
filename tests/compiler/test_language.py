"""OpenCL C, feature by feature, against PoCL. Each case is the body of a kernel."""

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import assert_agrees_with_pocl, assert_computes, checked_kernel, noise
from tests.compiler.pocl import run_on_pocl

SIZES = (40, 20)

# `in` and `out` hold 64 longs for each work-item; `i` is its id and `x`, `y` its first inputs.
CASES = {
    "32-bit arithmetic": """
        int a = x, b = y | 1; uint c = x, d = b;
        out[0] = a / (b >> 9 | 2); out[1] = a % (b >> 20 | 2);
        out[2] = c / d; out[3] = c % (d >> 7 | 1);
        out[4] = c * d; out[5] = a >> b; out[6] = c << d; out[7] = (a < b) + 2 * (c < d);
        out[8] = abs(a); out[9] = clamp(a, -5000, 1 << 29);
        out[10] = min(c, d); out[11] = a / 7;""",
    "64-bit arithmetic": """
        ulong u = x, v = (ulong)y >> (i + 10) | 1; long w = y >> i | 2;
        out[0] = u + v; out[1] = u * v; out[2] = u << i;
        out[3] = x >> i; out[4] = u / v; out[5] = u % v;
        out[6] = x / w; out[7] = x % w; out[8] = (x < y) + 2 * (u < v); out[9] = u * 0x1234567890;
        out[10] = (long)(int)x * (int)y; out[11] = (ulong)(uint)x * (uint)y; out[12] = -u;""",
    "conversions": """
        float f = (int)x / 64; double d = x >> 14;
        out[0] = as_int((float)x); out[1] = as_int((float)(ulong)x); out[2] = as_long((double)x);
        out[3] = (int)f; out[4] = (ulong)fabs(f); out[5] = (long)d; out[6] = as_int((float)d);
        out[7] = (char)((char)x * 0.5f);
        out[8] = (uchar)((uchar)x * 0.75); out[9] = as_long((double)f);
        out[10] = as_int((float)(x < y));
        out[11] = (short)((short)x * 0.5); out[12] = (bool)(x & 4);""",
    "float comparisons with NaN": """
        float a = x & 3 ? x & 7 : NAN, b = y & 3 ? y & 7 : NAN;
        out[0] = a < b; out[1] = !(a < b); out[2] = a != b; out[3] = a < b || a > b;
        out[4] = a == a && b == b; out[5] = !(a <= b) * 5; out[6] = !(a < b || a > b);
        out[7] = fabs(as_float((int)x & 0xff800001)) == INFINITY;""",
    "intrinsics from plain code": """
        uint a = x, b = y, n = i & 31; ulong u = x;
        out[0] = a << 5 | b >> 27; out[1] = a << n | a >> (-n & 31); out[2] = __builtin_bswap32(a);
        out[3] = a + b < a ? ~0u : a + b; out[4] = a > b ? a - b : 0; out[5] = a < b ? a : b;
        out[6] = __builtin_bswap64(u); out[7] = __builtin_bswap16(a); out[8] = (x > y) - (x < y);
        out[9] = __builtin_bitreverse64(u); out[10] = __builtin_ctzl(u << i | 1UL << 63);
        out[11] = __builtin_bitreverse8(a); out[12] = (u << i) | (u >> (-i & 63));
        long product;
        out[13] = __builtin_mul_overflow(x >> i, y >> 30, &product); out[14] = product;
        short sum = clamp((short)x + (short)y, -32768, 32767); out[15] = sum;""",
    "vectors and swizzles": """
        char16 c = as_char16((long2)(x, y)); short8 s = as_short8(c); int3 t = as_int4(c).wyx;
        c.even = c.odd ^ c.hi; s.s71 = s.lo.xw >> (short)2; t.zx ^= t.xy & 255;
        *(global char16 *)out = c; *(global short8 *)(out + 2) = s;
        vstore3(t, 0, (global int *)(out + 4));
        out[6] = c[i & 15]; s[i & 7] = 9; *(global short8 *)(out + 8) = s > (short8)(5);
        *(global long16 *)(out + 16) = convert_long16(c) << 40;""",
    "structs and unions": """
        struct { char c; long l; short s[3]; } a = {x, y, {1, x, y}}, b[2] = {a, a};
        union { long l; int n[2]; uchar bytes[8]; } u = {x};
        b[i & 1].s[i % 3] = 77; u.bytes[i & 7] = i; a = b[y & 1];
        out[0] = a.c + a.s[0] + a.s[1] * 3 + a.s[2] * 5;
        out[1] = a.l; out[2] = u.l ^ u.n[i & 1];""",
    "unaligned access": """
        typedef struct __attribute__((packed, may_alias)) { char c; long l; short s; float f; } P;
        global P *from = (global P *)((global char *)in + i % 7);
        global P *to = (global P *)((global char *)out + 1);
        to->l = from->s; to->s = from->l >> 40; to[1] = from[2];""",
    "memcpy, memmove and memset": """
        uchar bytes[200]; __builtin_memset(bytes, x, 200); __builtin_memcpy(bytes + 3, in, i * 3);
        __builtin_memmove(bytes + i % 5, bytes + 2, 70 + i); __builtin_memset(bytes + 150, 0, i);
        __builtin_memcpy(out, bytes, 199); __builtin_memcpy(out + 30, in + 1, 7);""",
    "constant tables": """
        out[0] = SQUARES[x & 3]; out[1] = WORDS[i % 3][i & 1]; out[2] = PAIRS[i & 1].wide;
        out[3] = *INSIDE[i & 1]; out[4] = as_int(POINTS[y & 1].z);""",
    "switch": """
        switch (x & 15) {
        case 0: case 9: out[0] = 1; break;
        case 1: out[1] = 2;
        case 2: out[2] = y; break;
        case 7: return;
        default: for (int k = 0; k < (y & 3); k++) out[3 + k] = k;
        }
        out[9] = 9;""",
    "helper functions": """
        out[0] = plain_inline(x) + never_inlined(y, out + 1) + by_value((Pair){x, y});""",
    "a loop that LLVM closes into i33 and i65 arithmetic": """
        uint sum = 0; for (uint k = 0; k < (x & 0x3fff); k++) sum += k;
        ulong squares = 0; for (ulong k = 0; k < (y & 0xfff); k++) squares += k * k;
        out[0] = sum; out[1] = squares;""",
    "128-bit integers": """
        unsigned _BitInt(128) u = (unsigned _BitInt(128))(ulong)x << 64 | (ulong)y;
        unsigned _BitInt(128) p = u * (u >> 70);
        _BitInt(128) s = u; p += u << (i * 3); p -= s >> (i * 3);
        out[0] = p; out[1] = p >> 64; out[2] = (p < u) + 2 * (s < (_BitInt(128))p);""",
    "a rotate of a constant by a per-lane count": """
        out[0] = rotate(0x80000001u, (uint)x);
        out[1] = rotate(1L, y); out[2] = rotate((uchar)129, (uchar)x);
        out[3] = rotate((short)-2, (short)y);""",
    "carry chains across vector components": """
        uint4 v = as_uint4((long2)(x, y));
        for (int k = 0; k < i % 5; k++) {
            v.w = v.w << 3 | v.z >> 29;
            v.z = v.z << 3 | v.y >> 29; v.y = v.y << 3 | v.x >> 29; v.x <<= 3;
        }
        *(global uint4 *)out = v;""",
    "negative and offset indexes": """
        global const long *end = in + 60; int back = -(i % 50); char small = back;
        out[0] = end[back]; out[1] = end[small - 3]; out[2] = (in - 5000)[5000 + i];
        out[3] = *(end - (uint)i); out[4] = (in + 0x100000000L)[i - 0x100000000L];""",
    "signed saturating subtract": """
        long a = i & 1 ? x : i & 2 ? LONG_MIN : 0, b = i & 4 ? y : i & 8 ? LONG_MIN : LONG_MAX;
        out[0] = sub_sat(a, b); out[1] = sub_sat((int)(a >> 32), (int)(b >> 32));
        out[2] = sub_sat((short)(a >> 48), (short)(b >> 48));
        out[3] = sub_sat((char)(a >> 56), (char)(b >> 56));""",
}

DEFINITIONS = """
typedef struct { char tag; long wide; } Pair;
constant int SQUARES[] = {0, 1, 4, 9};
constant char *constant WORDS[] = {"one", "two", "six"};
constant Pair PAIRS[] = {{1, -2}, {3, 1L << 40}};
constant int *constant INSIDE[] = {SQUARES + 3, &SQUARES[1]};
constant float3 POINTS[] = {(float3)(1, 2, 3), (float3)(4, 5, 6)};
inline long plain_inline(long v) { return v >> 3; }
__attribute__((noinline)) long never_inlined(long v, global long *to) {
    *to = v;
    return v & 1 ? 5 : 7;
}
__attribute__((noinline)) long by_value(Pair p) { p.wide >>= 9; return p.wide + p.tag; }
"""


def kernel_with(body):
    return f"""{DEFINITIONS}
    kernel void k(global const long *in, global long *out) {{
        int i = get_global_id(0);
        in += 64 * i, out += 64 * i;
        long x = in[0], y = in[1];
        {body}
    }}"""


def buffers():
    return noise(64 * SIZES[0], np.int64), np.zeros(64 * SIZES[0], np.int64)


@pytest.mark.parametrize("name", CASES)
def test_feature_agrees_with_pocl(name):
    assert_agrees_with_pocl(kernel_with(CASES[name]), SIZES, *buffers())


@pytest.mark.parametrize("name", ["structs and unions", "helper functions", "switch"])
def test_without_optimisation(name):
    source = kernel_with(CASES[name]).replace("inline long", "static long")
    assert_agrees_with_pocl(source, SIZES, *buffers(), options="-cl-opt-disable")


@pytest.mark.parametrize("bits", [3, 9, 24, 33, 63, 65, 100, 128])
@pytest.mark.parametrize("signed", [False, True])
def test_integers_of_any_width(bits, signed):
    source = kernel_with(f"""
        typedef {"signed" if signed else "unsigned"} _BitInt({bits}) T;
        typedef unsigned _BitInt({bits}) U;
        T a = (_BitInt(128))x << 64 | (ulong)y, b = (_BitInt(128))in[2] << i | 2;
        b &= ~(T)1;
        T results[] = {{(U)a + (U)b, (U)a * (U)b, a / b, a % b, a >> i % {bits}, a < b}};
        for (int k = 0; k < 6; k++)
            out[2 * k] = results[k], out[2 * k + 1] = (_BitInt(128))results[k] >> 64;
    """)

    def wrapped(number):
        number %= 1 << bits
        return number - (1 << bits) if signed and number >> bits - 1 else number

    inputs, out = buffers()
    wanted = out.copy().view(np.uint64).reshape(-1, 64)
    for i, (x, y, z) in enumerate(inputs.reshape(-1, 64)[:, :3].tolist()):
        a, b = wrapped(x << 64 | y % (1 << 64)), wrapped((z << i | 2) & ~1)
        quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
        results = map(wrapped, (a + b, a * b, quotient, a - quotient * b, a >> i % bits, a < b))
        wanted[i, :12] = [
            result >> shift & (1 << 64) - 1 for result in results for shift in (0, 64)
        ]
    assert_computes(source, SIZES, [inputs, out], [None, wanted.ravel().view(np.int64)])


def test_half_agrees_with_numpy():
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #pragma OPENCL FP_CONTRACT OFF
    kernel void k(global const half *x, global const double *d, half scale, global half8 *out) {
        size_t i = get_global_id(0);
        half a = x[i], b = x[i + 1];
        out[i] = (half8)(a + b, a * scale - b, a < b ? -a : fabs(b), (half)d[i],
                         (half)(long)(a * 8), fma(a, scale, b), fma(scale, scale, scale),
                         (half)((double)a * 3));
    }"""
    x, scale = noise(41, np.float16), np.float16(1.3)
    a, b = x[:-1], x[1:]
    # Just off a tie between two halves: rounding to float first would land on the tie.
    d = 1 + (2 * np.arange(40) + 1) * 2.0**-11 + np.resize([2.0**-40, -(2.0**-40)], 40)
    s = np.float64(scale)
    columns = [a + b, a * scale - b, np.where(a < b, -a, abs(b)), d, np.int64(a * 8)]
    columns += [np.float64(a) * s + b, np.full(40, s * s + s), np.float64(a) * 3]
    wanted = np.stack([np.float16(column) for column in columns], axis=1)
    assert_computes(source, SIZES, [x, d, scale, np.zeros_like(wanted)], [None] * 3 + [wanted])


@pytest.mark.parametrize(
    ("sizes", "offset"),
    [((21, 7), (5,)), (((6, 10), (3, 5)), (1, 2)), (((4, 6, 6), (2, 3, 3)), (9, 0, 4))],
)
def test_every_work_item_function(sizes, offset):
    names = [
        "global_id",
        "local_id",
        "group_id",
        "global_size",
        "local_size",
        "num_groups",
        "global_offset",
    ]
    source = f"""kernel void k(global ulong *out, uint last) {{
        size_t at = 0;
        for (int d = 2; d >= 0; d--)
            at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
        out += 32 * at;
        *out++ = get_work_dim();
        for (uint d = 0; d <= last; d++) {{ {"".join(f"*out++ = get_{n}(d);" for n in names)} }}
    }}"""
    assert_agrees_with_pocl(
        source, sizes, np.zeros(32 * 144, np.uint64), np.uint32(2), offset=offset
    )


def test_a_dimension_past_the_third():
    source = """kernel void k(global int *out, uint d) {
        out[0] = get_global_id(d); out[1] = get_local_size(d); out[2] = get_num_groups(7);
    }"""
    assert_computes(source, (4, 2), [np.int32([9, 9, 9]), 3], [np.int32([0, 1, 1]), None])


def test_scalar_vector_and_struct_arguments():
    source = """
    typedef struct { char c; long l; short s[3]; float3 v; } Padded;
    typedef struct __attribute__((packed)) { char c; int n; short s; long l; } Packed;
    kernel void k(global long *out, char c, Padded a, ushort s, Packed p, char3 t, Padded b,
                  double d, long2 v, global int *unused) {
        int i = get_global_id(0);
        b.s[i % 3] += i;
        out[i] = c + a.c * 3 + a.l + a.s[2] * 5 + as_int(a.v.z) + s + p.c + p.n + p.s
               + (p.l >> 2) + t.z + b.s[1] + (b.l >> 2) + (long)d + v.y;
    }"""
    a, p, t, b, v = (noise(size, np.uint8, size).tobytes() for size in (48, 15, 4, 48, 16))
    args = [np.int8(-5), a, np.uint16(60000), p, t, b, np.float64(1e9), v, None]
    # PoCL lets a group's work-items share a struct argument that they write, so it writes a copy.
    wanted = np.zeros(40, np.int64)
    run_on_pocl(
        source.replace("b.s[i % 3] +=", "Padded own = b;\n#define b own\nb.s[i % 3] +="),
        "k",
        *SIZES,
        wanted,
        *args,
    )
    assert_computes(source, SIZES, [np.zeros(40, np.int64), *args], [wanted, *args])


def test_static_local_memory_beside_local_arguments():
    source = """kernel void k(global long *out, local char *bytes, local long4 *wide) {
        local short fixed[21];
        int lid = get_local_id(0), other = 19 - lid;
        fixed[lid] = lid * 100; bytes[lid] = -lid; wide[lid] = (long4)(get_global_id(0)) << 33;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)] = fixed[other] + bytes[other] + wide[other].w + (bytes == 0);
    }"""
    locals_ = gbetui.Local(21), gbetui.Local(640)
    assert_agrees_with_pocl(source, SIZES, np.zeros(40, np.int64), *locals_)


@pytest.mark.parametrize("type", ["int", "uint", "long", "ulong"])
@pytest.mark.parametrize("addressing", ["auto", "a64"])
def test_atomics(type, addressing):
    updates = "".join(
        f"atom_{name}(@ + {n}, x);"
        for n, name in enumerate(["add", "sub", "min", "max", "and", "or", "xor"])
    )
    updates += "atom_inc(@ + 7); atom_dec(@ + 8);"
    updates += (
        "own = @ + 9 + lid; sum ^= atom_xchg(own, x); sum ^= atom_cmpxchg(own, x ^ lid & 1, 5);"
    )
    source = f"""kernel void k(global {type} *in, global {type} *g, global {type} *out) {{
        local {type} l[32];
        int lid = get_local_id(0);
        {type} x = in[lid], sum = 0;
        for (int k = lid; k < 32; k += 20) l[k] = in[k + 20];
        barrier(CLK_LOCAL_MEM_FENCE);
        {{ global {type} *own; {updates.replace("@", "g")} }}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        {{ local {type} *own; {updates.replace("@", "l")} }}
        barrier(CLK_LOCAL_MEM_FENCE);
        out[lid] = sum; out[20 + lid] = l[lid];
    }}"""
    dtype = np.dtype(type.replace("long", "int64") if "long" in type else f"{type}32")
    args = noise(64, dtype), noise(32, dtype, 1), np.zeros(40, dtype)
    assert_agrees_with_pocl(source, (20, 20), *args, addressing=addressing)


@pytest.mark.parametrize("simd", [8, 16])
def test_printf(simd):
    source = r"""kernel void k(global int *status) {
        int i = get_global_id(0);
        status[i] = printf("%d %s %.2f %ld %c \\ %v2hlf %v3hhd 100%%\n",
                           i, i ? "odd" : "even", i + 0.5f, -1L << 40, 'a' + i,
                           (float2)(1, 2), (char3)(-1, 2, i));
    }"""
    status = np.ones(2, np.int32)
    assert checked_kernel(source, simd=simd).run(2, 2, status).output.splitlines() == [
        r"0 even 0.50 -1099511627776 a \ 1.000000,2.000000 -1,2,0 100%",
        r"1 odd 1.50 -1099511627776 b \ 1.000000,2.000000 -1,2,1 100%",
    ]
    assert not status.any()


def test_denormals_are_kept_unless_the_option_says_otherwise():
    source = "kernel void k(global float *x) { x[0] *= x[1]; }"
    values = np.float32([1e-38, 0.01])
    assert_computes(source, (1, 1), [values], [np.float32([values[0] * values[1], 0.01])])
    assert_computes(source, (1, 1), [values], [np.float32([0, 0.01])], "-cl-denorms-are-zero")


def test_half_denormals_are_never_flushed():
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *x) { *x += *x; }"""
    assert_computes(source, (1, 1), [np.uint16([64])], [np.uint16([128])], "-cl-denorms-are-zero")


@pytest.mark.parametrize("simd", [8, 16])
def test_a_required_sub_group_size_sets_the_width(simd):
    source = f"__attribute__((intel_reqd_sub_group_size({simd}))) kernel void k() {{}}"
    assert checked_kernel(source).simd == simd
    with pytest.raises(gbetui.Error, match=f"requires SIMD{simd}"):
        checked_kernel(source, simd=24 - simd)


def test_a_required_group_size_binds_the_launch():
    kernel = checked_kernel("__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k() {}")
    assert kernel.run(8, 4).instructions
    with pytest.raises(gbetui.Error, match="requires the local size 4,1,1"):
        kernel.run(8, 2)


@pytest.mark.parametrize("standard", ["CL2.0", "CL3.0"])
def test_the_barriers_of_later_versions(standard):
    source = """kernel void k() {
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    }"""
    assert checked_kernel(source, f"-cl-std={standard}").listing("gbe").count("SYNC.barrier") == 1


def test_abs_of_the_lowest_long():
    source = "kernel void k(global ulong *x) { x[0] += abs(LONG_MIN); x[1] = abs((long)x[1]); }"
    assert_computes(source, (1, 1), [np.uint64([5, 2**63])], [np.uint64([2**63 + 5, 2**63])])
