"""Kernels in OpenCL C for the tools to make SPIR-V of. Each is `k(out, in)`, on 32 work-items."""

LANGUAGE = """\
typedef struct __attribute__((packed)) { char tag; int value; short rest[3]; } Packed;
typedef struct { float4 scale; uchar shift; } Settings;
constant int primes[] = {2, 3, 5, 7};
constant char *constant words[] = {"even", "odd"};

int apply(Settings s, int x) { s.shift += 1; return (int)(s.scale.y * x) >> s.shift; }

kernel __attribute__((reqd_work_group_size(16, 1, 1))) void k(global int *out, global int *in)
{
    local int tile[16];
    size_t i = get_global_id(0), lane = get_local_id(0);
    int x = in[i], counts[5] = {0}, total = 0;
    tile[lane] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int n = 0; n < (x & 7); n++) counts[n % 5] += primes[n & 3];
    switch ((long)x % 5) {
    case 0: case 3: total = tile[15 - lane]; break;
    case -1: total = counts[x & 3];
    case 0x100000000: total += words[i & 1][1]; break;
    default: total = ((global Packed *)in)[i / 4].value;
    }
    Settings s = {(float4)(1, 2.5f, 3, 4), 1};
    int8 v = (int8)(x, -x, vload3(1, in), (int3)(4, 5, 6));
    total += apply(s, x) + v.s7530.z + v[x & 7] + any(v.lo > 100) + all(v.s01 != 0);
    out[i] = total + get_num_groups(0) + get_local_size(i & 1) + get_work_dim();
    if (i == 3) printf("%d %s %.1f\\n", x, "text", x * 0.5f);
}
"""

BUILTINS = """\
kernel void k(global int *out, global int *in)
{
    size_t i = get_global_id(0);
    int x = in[i], exponent;
    uint u = x;
    float f = x * 0.37f, whole;
    float4 v = (float4)(f, 1, -2, 0.5f);
    int total = abs(x) + max(x, 3) + max(u, 3u) + mul_hi(x, 1 << 30) + mul_hi(u, 1u << 30);
    total += add_sat((char)x, (char)100) + sub_sat((uchar)x, (uchar)100) + hadd(x, 9) + clz(u);
    total += upsample((char)x, (uchar)7) + rotate(u, 5u) + popcount(x) + clamp(x, -50, 50);
    total += 100 * (frexp(f, &exponent) + fract(f, &whole)) + exponent + whole + ilogb(f + 999);
    total += ldexp(v, 2).x + pown(f, 2) + fmax(v, 0.75f).x + mix(v, 2 * v, 0.5f).x + dot(v, v);
    total += length(v) + cross(v, v.wzyx).y + step(0.0f, v).x + fmod(f, 3.0f) + isnan(v).x;
    total += signbit(v).x + isless(f, 0.0f) + select(v, -v, (int4)(x)).y + bitselect(x, 5, 12);
    out[i] = total + shuffle(v, (uint2)(u, 1)).x;
}
"""

CONVERSIONS = """\
kernel void k(global int *out, global int *in)
{
    size_t i = get_global_id(0);
    int x = in[i];
    float f = x * 1.25f;
    int total = convert_uchar_sat(x) + convert_char_sat((uint)x) + convert_short_sat(x * 999UL);
    total += convert_int_rtp(f) + 3 * convert_int_rtn(f) + convert_uchar2_sat_rte((float2)(f)).y;
    total += as_int(convert_float_rtz(x * 0x1234567)) ^ as_int(convert_float_rtp(x * 0x1234567u));
    ushort halves[4];
    vstore_half_rtn(f / 7, 0, (half *)halves);
    vstore_half2((float2)(f, 1), 1, (half *)halves);
    out[i] = total + halves[0] + vload_half2(1, (half *)halves).x;
}
"""

COPIES = """\
kernel void k(global int *out, global int *in)
{
    local int tile[16];
    local int count;
    size_t lane = get_local_id(0), start = 16 * get_group_id(0);
    if (lane == 0) count = 0;
    event_t event = async_work_group_copy(tile, in + start, 16, 0);
    wait_group_events(1, &event);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&count, tile[lane]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(out + start + lane, tile[15 - lane] + count);
    atomic_min((global uint *)out + start + lane, 150u);
    atomic_inc(out + start + lane);
    atomic_cmpxchg(out + start + lane, 151, -1);
}
"""

GENERIC = """\
global int bias = 5;
int read(const int *from) { return *from + (to_local(from) != NULL) + 2 * !!to_global(from); }
kernel void k(global int *out, global int *in)
{
    local int tile[16];
    size_t i = get_global_linear_id();
    int own = in[i] * 2;
    tile[get_local_linear_id()] = own + 1;
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_device);
    int *choices[] = {&own, tile + 3, in + i};
    out[i] = read(choices[i % 3]) + bias;
}
"""

ORDERED_ATOMICS = """\
kernel void k(global atomic_int *out, global int *in)
{
    size_t i = get_global_id(0);
    global atomic_int *own = out + i;
    atomic_store_explicit(own, in[i], memory_order_release, memory_scope_device);
    atomic_fetch_max_explicit(own, -7, memory_order_acq_rel, memory_scope_work_group);
    int expected = -7;
    if (!atomic_compare_exchange_strong(own, &expected, 1000)) atomic_fetch_add(own, expected);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
    atomic_exchange(own, atomic_load_explicit(own, memory_order_acquire) ^ 3);
}
"""

GROUPS = """\
kernel __attribute__((intel_reqd_sub_group_size(8))) void k(global int *out, global int *in)
{
    size_t i = get_global_id(0);
    int x = in[i];
    uint lane = get_sub_group_local_id();
    int total = work_group_reduce_min(x) + work_group_scan_exclusive_add(x);
    total += work_group_any(x > 150) + get_sub_group_id();
    total += work_group_reduce_max((uint)x) + work_group_broadcast(x, 3) + sub_group_all(x > -150);
    total += sub_group_scan_inclusive_max(x * 0.5f) + sub_group_broadcast(x, 2);
    total += intel_sub_group_shuffle_down(x, -x, 3) + intel_sub_group_shuffle_xor(x, 1);
    total += intel_sub_group_block_read2((global uint *)in).y + get_sub_group_size();
    out[i] = total + intel_sub_group_shuffle_up(x, 2 * x, 1) + intel_sub_group_shuffle(x, 7 - lane);
}
"""

NON_UNIFORM = """\
kernel __attribute__((intel_reqd_sub_group_size(8))) void k(global int *out, global int *in)
{
    size_t i = get_global_id(0);
    int x = in[i];
    int total = sub_group_shuffle(x, 5) + sub_group_shuffle_xor(x, 2);
    total += sub_group_clustered_reduce_max(x, 4) + get_sub_group_lt_mask().x;
    if (x & 1) {
        uint4 ballot = sub_group_ballot(x > 0);
        total += sub_group_elect() + sub_group_broadcast_first(x) + ballot.x;
        total += sub_group_ballot_bit_count(ballot) + 3 * sub_group_ballot_exclusive_scan(ballot);
        total += sub_group_non_uniform_scan_inclusive_xor(x) + sub_group_non_uniform_all_equal(x);
        total += sub_group_non_uniform_reduce_logical_or(x > 99) + sub_group_inverse_ballot(ballot);
        total += sub_group_non_uniform_reduce_min((uint)x) + sub_group_non_uniform_any(x < 0);
    }
    out[i] = total;
}
"""
