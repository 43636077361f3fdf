"""Advice comes only where the counts support it."""

import re

import numpy as np
import pytest

from tests.profile.building import program

SOURCE = """\
kernel void shifted(global int *a, global int *o, int n) {
    o[get_global_id(0)] = a[get_global_id(0) + n];
}
kernel void strided(global int *a, global int *o, int n) {
    o[get_global_id(0) * n] = a[get_global_id(0)];
}
kernel void tile(global int *a, global int *o, int n) {
    local int t[64 * 17];
    t[get_local_id(0) * n] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = t[get_local_id(0)];
}
kernel void wide_tile(global int4 *a, global int4 *o, int n) {
    local int4 t[64];
    t[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = t[get_local_id(0) ^ n];
}
kernel void branch(global int *a, global int *o, int n) {
    int i = get_global_id(0), x = a[i];
    if (i / n % 4 == 0)
        for (int k = 0; k < a[0] + 99; k++) x = (x * x) ^ (x >> 3);
    o[i] = x;
}
kernel void histogram(global int *a, global int *o, int n) {
    atomic_inc(o + get_global_id(0) / n);
}
kernel void local_histogram(global int *a, global int *o, int n) {
    local int t[64];
    o[get_global_id(0)] = atomic_xchg(t + get_local_id(0) / n, n);
}
"""


@pytest.mark.parametrize(
    ("name", "n", "group", "expected"),
    [
        ("shifted", 1, 64, None),  # it straddles lines, which is no fault of the pattern
        ("strided", 1, 64, None),
        (
            "strided",
            4,
            64,
            "line 5 touches 4 cache lines where 1 would do, in each write to o; "
            "the worst has its lanes 16 bytes apart",
        ),
        ("tile", 17, 64, None),
        ("tile", 16, 64, "line 9 has 15 bank conflicts where none would do, in each write to"),
        ("wide_tile", 1, 64, None),  # 64 dwords need four passes, however they lie
        ("branch", 16, 64, None),  # whole threads take one path
        ("branch", 1, 64, "line 22 runs with 7.% of its lanes idle: the work-items of a thread"),
        ("branch", 1, 28, "line 22 .* idle: the work-items of a thread take different paths"),
        ("histogram", 1, 64, None),
        ("histogram", 16, 64, "line 26 has 16 lanes on 1 address, in the average atomic on o"),
        ("local_histogram", 4, 64, "line 30 has 16 lanes on 4 addresses, .* on local memory"),
        ("shifted", 0, 4, "line 2 .* idle: a work-group of 4 work-items leaves 12 of a thread's"),
    ],
)
def test_advice_names_a_cause_and_a_line(name, n, group, expected):
    arrays = np.zeros((2, 2048), "i4")
    advice = program(SOURCE, simd=16)[name].run(448, group, *arrays, n, profile=True).profile.advice
    assert len(advice) == bool(expected)
    if expected:
        assert re.match(expected, advice[0].message)
        assert advice[0].message.startswith(f"line {advice[0].location.line} ")


def test_the_reason_says_if_a_launch_is_too_small_to_hide_latency():
    kernel = program(SOURCE, simd=16)["shifted"]
    arrays = np.zeros((2, 8192), "i4")
    small, large = (kernel.run(n, 64, *arrays, 0, profile=True).profile for n in (384, 8192))
    assert "gives a subslice only 8 of its 56 threads" in small.estimate.reason
    assert "gives a subslice" not in large.estimate.reason


def test_spills_of_ocloc_in_a_divergent_loop_are_no_private_memory():
    """Intel's compiler can scatter such spills, and does not by default."""
    source = """#define EACH _Pragma("unroll") for (int k = 0; k < 130; k++)
    kernel void k(global float *x) {
        int i = get_global_id(0);
        float a[130];
        EACH a[k] = x[32 * k + i];
        for (int round = 0; round < x[i]; round++) EACH a[k] = a[(k + 1) % 130] * a[(k + 7) % 130];
        EACH x[32 * k + i] = a[k];
    }"""
    x = np.arange(32 * 130, dtype="f4") % 3
    totals = program(source, "xe2", "ocloc")["k"].run(32, 32, x, profile=True).profile.totals
    assert totals.spills and not totals.private_messages
