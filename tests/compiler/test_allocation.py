"""Widths, spills and flags; and that the independent checker catches a bad allocation."""

from dataclasses import replace

import numpy as np
import pytest

from backend.base.errors import InternalError
from backend.ra import allocation, intervals
from backend.ra.checker import check_allocation
from tests.compiler.helpers import (
    assert_agrees_with_pocl,
    build_of,
    checked_kernel,
    instructions,
    noise,
)
from tests.inputs import sample


def live_across_a_loop(count):
    names = [f"v{n}" for n in range(count)]
    loads = "".join(f"uint {name} = data[i + {n}];" for n, name in enumerate(names))
    mixes = "".join(f"{name} += {names[n - 1]} >> 1;" for n, name in enumerate(names))
    return f"""kernel void k(global const uint *data, global uint *out) {{
        int i = get_global_id(0); {loads}
        for (int k = 0; k < i % 3; k++) {{ {mixes} }}
        out[i] = {" ^ ".join(names)};
    }}"""


def rules(kernel):
    return {each.origin.rule for each in instructions(kernel)}


@pytest.mark.parametrize(
    ("count", "simd", "spills", "notes"),
    [(50, 16, False, 0), (100, 8, False, 1), (150, 8, True, 2)],
)
def test_simd16_falls_back_to_simd8_and_only_then_spills(count, simd, spills, notes):
    kernel = checked_kernel(live_across_a_loop(count))
    assert (kernel.simd, "spill" in rules(kernel), len(build_of(kernel).notes)) == (
        simd,
        spills,
        notes,
    )


def test_an_explicit_width_spills_and_stays_right():
    args = noise(200, np.uint32), np.zeros(42, np.uint32)
    kernel = assert_agrees_with_pocl(live_across_a_loop(150), (42, 21), *args)
    assert kernel.simd == 16 and "spilled" in build_of(kernel).notes[0]


def test_more_than_four_flags_at_once():
    source = """kernel void k(global int8 *data) {
        int i = get_global_id(0); int8 x = data[2 * i], y = data[2 * i + 1];
        data[2 * i] = x < y ? x >> 1 : y >> 2;
    }"""
    data = noise(320, np.int32)
    kernel = assert_agrees_with_pocl(source, (20, 20), data, without=["compare_late"])
    assert "save_flag" in rules(kernel)


def test_a_vector_is_loaded_and_stored_without_copies():
    kernel = checked_kernel("kernel void k(global float4 *v) { v[get_global_id(0)] *= 3; }")
    assert [each.origin.rule for each in instructions(kernel) if each.opcode.name == "MOV"] == [
        "end_thread"
    ]


def test_phis_share_a_register_with_their_inputs():
    kernel = checked_kernel(live_across_a_loop(20))
    assert sum(each.opcode.name == "MOV" for each in instructions(kernel)) <= 4


def test_the_checker_catches_intervals_that_ignore_loops(monkeypatch):
    monkeypatch.setattr(intervals, "innermost_loops", lambda code: [None] * len(code))
    with pytest.raises(InternalError, match="a source was lost"):
        checked_kernel(sample("mandelbrot.cl").read_text())


def test_the_checker_catches_a_register_reused_under_a_parked_lane(monkeypatch):
    """`last` is dead at the top of the loop for the running lanes, but not for those that left."""

    def from_first_mention(code):
        with monkeypatch.context() as patch:
            patch.setattr(intervals, "innermost_loops", lambda code: [None] * len(code))
            firsts = {each.register: each.first for each in intervals.find_intervals(code)}
        shortened = (replace(i, first=firsts[i.register]) for i in intervals.find_intervals(code))
        return sorted(shortened, key=lambda interval: interval.first)

    source = """kernel void k(global volatile int *a) {
        int i = get_global_id(0), last;
        do { a[i] = a[i + 1] * a[i + 2]; last = a[i + 3]; } while (last & 1);
        a[0] = last;
    }"""
    checked_kernel(source)
    monkeypatch.setattr(allocation, "find_intervals", from_first_mention)
    with pytest.raises(InternalError, match="a source was lost"):
        checked_kernel(source)


def test_the_checker_catches_a_spill_that_forgets_the_other_lanes():
    source = """kernel void k(global uint16 *data) {
        int i = get_global_id(0); uint16 a = data[i], b = data[i + 1], c = data[i + 2], d, e;
        if (i & 1) d = data[i + 3] * 3, e = data[i + 5] * 7;
        else { d = a >> 1, e = b >> 2; data[0] = 0; }
        data[i] = a; data[i + 1] = b; data[i + 2] = c; data[i + 3] = d; data[i + 4] = e;
    }"""
    kernel = checked_kernel(source, simd=16)
    build = build_of(kernel)
    fills = {id(each) for each in instructions(kernel) if "fetched first" in each.origin.reason}
    code = tuple(item for item in build.allocated.code if id(item) not in fills)
    with pytest.raises(InternalError, match="a source was lost"):
        check_allocation(build.selected, replace(build.allocated, code=code))


def test_the_padding_beside_a_stored_short_is_no_lost_value():
    """A later load into the same register writes whole dwords, which misled the checker."""
    checked_kernel("""kernel void k(global int *in, global short *out, global short *other) {
        int i = get_global_id(0);
        short value = in[i];
        out[i] = value;
        if (in[i + 1]) value = other[i];
        in[i] = value * 0.5f;
    }""")


def test_the_other_lanes_of_a_uniform_store_are_no_lost_value():
    """One way here fills the whole register with a reply, and the other only its first dword."""
    checked_kernel("""kernel void k(global volatile int *in, global int *out, int n) {
        out[0] = n ? in[0] : 7;
    }""")
