"""Ways in which Beignet's back end once miscompiled, and ours must not."""

import re

import numpy as np
import pytest

import gbetui
from backend.isa.operands import Source
from tests.compiler.helpers import (
    assert_agrees_with_pocl,
    assert_computes,
    build_of,
    instructions,
    mnemonics,
    noise,
)

SIZES = (42, 21)  # each group ends in a partly filled thread


def agrees(body, dtype=np.int32, **settings):
    """The kernel gets three buffers, `n` = 3, and its id `i`."""
    type = {np.int8: "char", np.int16: "short", np.int32: "int", np.int64: "long"}[dtype]
    source = f"""typedef {type} T;
    kernel void k(global T *a, global T *b, global T *out, int n) {{
        int i = get_global_id(0);
        {body}
    }}"""
    buffers = [noise(4096, dtype, seed) for seed in range(3)]
    return assert_agrees_with_pocl(source, SIZES, *buffers, np.int32(3), **settings)


def sends(kernel):
    return [each for each in instructions(kernel) if each.descriptors]


def loops_over_buffers(kernel):
    return sum(isinstance(each.descriptors.main, Source) for each in sends(kernel))


def a64_messages(kernel):
    fixed = (each.descriptors for each in sends(kernel) if isinstance(each.descriptors.main, int))
    return sum(each.meaning.kind.is_a64 for each in fixed)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_a_uniform_load_runs_at_width_one(dtype):
    assert sends(agrees("out[i] = a[n];", dtype))[0].exec_size == 1


@pytest.mark.parametrize("choice", ["b + i : a + 2 * i", "a + 2 * i : b + i"])
def test_a_select_keeps_an_origin_for_each_input(choice):
    kernel = agrees(f"*(i & 1 ? {choice}) = 7;")
    assert loops_over_buffers(kernel) == 1
    assert list(build_of(kernel).access_notes.values()) == ["a or b"]


@pytest.mark.parametrize(("first", "later"), ["ab", "ba"])
def test_a_phi_keeps_an_origin_for_each_input(first, later):
    body = f"""global T *p = {first} + i;
    for (int k = 0; k < n; k++) {{ *p ^= 1; p = {later} + i * n + k; }}"""
    assert loops_over_buffers(agrees(body))


def test_two_pointers_swap_in_a_loop():
    assert loops_over_buffers(
        agrees("""global T *p = a + i, *q = b + i;
        for (int k = 0; k < i % 5; k++) { *q ^= *p >> 1; global T *t = p; p = q; q = t; }""")
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_mixed_accesses_of_every_size(dtype):
    kernel = agrees("(i & 2 ? out : b)[i + 64] = (i & 1 ? a : i & 4 ? b : out)[i];", dtype)
    assert (loops_over_buffers(kernel), a64_messages(kernel)) == (2, 0)


def test_mixed_atomics():
    assert loops_over_buffers(agrees("out[i] = atomic_add((i & 1 ? a : b) + i, n);")) == 1
    kernel = agrees("out[i] = atom_add((i & 1 ? a : b) + i, (long)n);", np.int64)
    assert a64_messages(kernel) and not loops_over_buffers(kernel)


def test_a_pointer_that_escapes_uses_a64():
    kernel = agrees("global T *volatile hidden = i & 1 ? a : b;\nout[i] = hidden[i];")
    assert any("cannot be traced" in note for note in build_of(kernel).access_notes.values())


def test_a64_can_be_forced():
    kernel = agrees("out[i] = (i & 1 ? a : b)[i];", addressing="a64")
    assert (loops_over_buffers(kernel), a64_messages(kernel)) == (0, 2)


def test_mad_for_multiply_and_subtract():
    source = """kernel void k(global float4 *in, global float *o) {
        int i = get_global_id(0); float4 v = in[i];
        float p = v.x * v.y, q = v.z * v.w; o[2 * i] = p - v.z; o[2 * i + 1] = v.x - q;
    }"""
    args = noise(168, np.float32), np.zeros(84, np.float32)
    kernel = assert_agrees_with_pocl(source, SIZES, *args, options="-cl-mad-enable")
    assert mnemonics(kernel).count("mad") == 2
    assert not re.search(r"\b(mul|add|mov) .*:f\b", kernel.listing("asm"))


def test_uniform_inside_a_loop_is_not_uniform_after_it():
    kernel = agrees(
        "int k = 0, seen; do seen = a[k++]; while ((seen & 63) != i && k < 99); out[i] = seen ^ k;"
    )
    assert sends(kernel)[0].exec_size == 1


def test_a_value_read_after_a_loop_keeps_its_register_throughout():
    agrees("""int k = 0, last;
    do { b[i] ^= a[i + k] >> 3 ^ a[i + k + 1] >> 5; last = a[i * 2 + k]; } while (++k < i % 7);
    out[i] = last;""")


def test_phis_that_rotate_or_start_unset_keep_their_values():
    agrees("""int x = a[i], y = b[i], z = i, before, unset;
    for (int k = 0; k <= i % 6; k++) {
        before = x; x = y; y = z; z = before ^ k;
        if (k == 2) unset = y;
    }
    out[i] = before ^ x >> 1 ^ y >> 2 ^ z >> 3 ^ (i % 6 >= 2 ? unset : 0);""")


def test_width_one_no_mask_and_scalar_regions_go_together():
    kernel = agrees("if (i % 8) { for (int k = 0; k < n; k++) out[i * n + k] = a[k] >> n ^ k; }")
    scalars = [each for each in instructions(kernel) if each.exec_size == 1]
    assert len(scalars) > 6 and all(each.no_mask for each in scalars)
    sources = (s for each in scalars for s in each.sources if isinstance(s, Source))
    assert all(source.region.is_scalar for source in sources)


def test_dead_lanes_leave_no_stale_flag_bits():
    agrees("int k = i; while (k < 50) { if (a[k] & 1) break; k += 3; } if (n > 2) out[i] = k;")


def test_bools_in_flags_and_in_registers():
    agrees("""bool all = a[0] < 0, mine = a[i] < 0, other = b[i] < 0;
    for (int k = 0; k < i % 4; k++) {
        bool t = mine ? other : all; other = mine ^ all; mine = t; all = !all;
    }
    out[i] = -mine ^ other << 1 ^ (all ? 4 : 8);""")


def test_a_comparison_under_a_condition():
    agrees("if (a[i] < 0) out[i] = b[i] < n ? i : b[i + 1] > 0;")


MANY_VALUES = """
    long16 wide = vload16(0, (global long *)a + i); char16 small = convert_char16(wide);
    uint16 more = vload16(1, (global uint *)b + i), most = more * 3;
    for (int k = 0; k < i % 4; k++) {
        if (i >> k & 1) wide.lo ^= wide.hi >> 3; else small.s3a = as_char2((short)more.s5);
        most += more; more ^= as_uint16(convert_int16(small)); wide.s7 = as_long(most.s01);
    }
    vstore16(as_int16(wide.lo ^ wide.hi) ^ convert_int16(small) ^ as_int16(more + most), i, out);"""


def test_spills_of_partial_writes_under_partial_masks():
    kernel = agrees(MANY_VALUES)
    assert kernel.simd == 16 and build_of(kernel).allocated.interface.scratch_memory


def test_payload_and_constants_outlive_a_loop():
    agrees("""for (int k = 0; k < n; k++) {
        vstore4((int4)(0, n, get_local_id(0), get_group_id(0)), 4 * i + k, out);
        b[i] ^= a[i + k] / 1000 ^ a[k] % 1000;
    }""")


def test_a_split_instruction_does_not_overwrite_its_scalar_source():
    kernel = agrees("out[i] = a[n] + (long)i ^ b[n] >> i;", np.int64)
    assert any(each.channel_offset == 8 for each in instructions(kernel))


def test_every_temporary_is_a_named_operand():
    kernel = agrees("out[i] = mul_hi(a[i], b[i]) ^ a[i] / (b[i] >> 20 | 2);", np.int64)
    assert not re.search(r"\bacc\d|AccWrEn|\br\d+\b", kernel.listing("select"))


def test_a_negation_is_not_folded_into_logic():
    agrees("""uint x = a[i], y = b[i];
    out[i] = (-x & y) ^ (-y | n) ^ as_uint(-as_float(x & 0xbfffffff));""")


def test_immediates_take_their_users_type():
    agrees(
        """uchar u = a[i]; char s = a[i]; ulong w = b[i];
        out[i] = (u > 200) + 2 * (s < -100) + 4 * (w > 0xffffffff80000000)
               + 8 * (w >> 32 < 0x90000000) + (w & 0xffffff00) + (w | 0xffffffffffffff00)
               + (w ^ 0x123456789) + (long)s * 0x80000000;""",
        np.int64,
    )


@pytest.mark.parametrize("condition", ["n", "i & 1"])
def test_a_branch_over_more_than_64_kib(condition):
    source = f"""kernel void k(global uint *out, int n) {{
        uint i = get_global_id(0), x = i;
        if ({condition}) {{ {"x = x * 0x10dcd + 0x12345; out[i] = x ^= x >> 7;" * 1400} }}
    }}"""
    x = np.arange(8, dtype=np.uint32)
    for _ in range(1400):
        x = x * 0x10DCD + 0x12345
        x ^= x >> 7
    kernel = gbetui.compile(source)["k"]
    assert len(kernel.code) > 1 << 16
    for n in (0, 1):
        out = np.zeros(8, np.uint32)
        kernel.run(8, 8, out, n)
        np.testing.assert_array_equal(out, x * (n if condition == "n" else np.arange(8) & 1))


def test_barriers_under_conditions_in_nested_loops():
    source = """kernel void k(global int *out, global const int *rounds) {
        local int ring[21];
        int lid = get_local_id(0), value = get_global_id(0);
        // The same for the whole group, though the compiler cannot know that.
        int count = rounds[get_global_id(0) / 21];
        for (int outer = 0; outer < count; outer++)
            for (int inner = 0; inner < 3; inner++) {
                if (lid & 1) value += inner; else value ^= outer;
                if ((outer + inner) & 1) {
                    ring[lid] = value;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if (lid < 15) value += ring[lid + 6];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
            }
        out[get_global_id(0)] = value;
    }"""
    rounds, wanted = np.int32([2, 5]), np.arange(42, dtype=np.int32).reshape(2, 21)
    for group, count in zip(wanted, rounds, strict=True):
        for outer, inner in np.ndindex(count, 3):
            group[1::2] += inner
            group[::2] ^= outer
            if (outer + inner) & 1:
                group[:15] += group[6:].copy()
    assert_computes(source, SIZES, [np.zeros(42, np.int32), rounds], [wanted.ravel(), None])
