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
