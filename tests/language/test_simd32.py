"""The checks and the debugger reach the upper lanes of a thread of 32."""

import numpy as np

import gbetui
from tests.language.agreeing import on_each_target

FAULTY = """__attribute__((intel_reqd_sub_group_size(32)))
kernel void k(global int *out) {
    local int tile[64];
    int i = get_global_id(0), unset;
    tile[i] = i;
    if (i != 27) unset = 1;
    out[i] = unset;
    if (i == 29) out[i] = tile[i + 8];
    if (i == 63) out[i + 1] = 0;
}"""
LOOP = """kernel void k(global int *out) {
    int i = get_global_id(0), total = 0;
    for (int n = i; n > 20; n /= 2)
        total += n;
    out[i] = total;
}"""


@on_each_target
def test_findings_name_the_work_items(target):
    kernel = gbetui.compile(FAULTY, target=target)["k"]
    findings = kernel.run(64, 64, np.zeros(64, np.int32), check=True).findings
    found = {each.rule: each.work_item for each in findings}
    assert kernel.simd == 32
    assert found == {"uninitialized": (27,), "data-race": (37,), "out-of-bounds": (63,)}


@on_each_target
def test_the_debugger_stops_in_a_lane_and_finds_its_write(target):
    out = np.zeros(32, np.int32)
    session = gbetui.compile(LOOP, target=target, simd=32)["k"].debug(32, 32, out)
    point = session.break_at(line=4, condition="n == 30")
    assert session.resume().reason == "breakpoint"
    assert session.work_item == (30,)
    n = next(each for each in session.variables() if each.name == "n")
    assert n.values.tolist() == [None] * 21 + [*range(21, 32)]
    session.remove(point)
    session.resume()
    session.who_wrote("out[31]")
    assert (session.work_item, session.line) == ((31,), 5)
