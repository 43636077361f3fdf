"""Whole launches, and samples of `python -m benchmarks.timing`."""

from functools import cache
from itertools import pairwise
from statistics import median

import numpy as np
import pytest

import gbetui
from backend.isa.targets import GEN9, XE_LP
from backend.timing.results import Bound, State
from benchmarks.timing import pairs, peaks, sampling, schedules
from benchmarks.workloads import source_path
from tests.tools import require_tool

SOURCE = """
kernel void copy(global float *x, int n) { x[get_global_id(0)] += n; }
kernel void iterate(global float *x, int n)
{
    float8 v = x[get_global_id(0)] + (float8)(0, 1, 2, 3, 4, 5, 6, 7);
    for (int k = 0; k < n; k++)
        v = v * v - 0.5f;
    x[get_global_id(0)] = dot(v.lo, v.hi);
}
kernel void chase(global int *x, int n)
{
    int at = 0;
    for (int k = 0; k < n; k++)
        at = x[at];
    x[get_global_id(0)] = at;
}
kernel void serial(global float *x, int n)
{
    local float shared;
    if (get_local_id(0) == 0) {
        float v = x[0];
        for (int k = 0; k < n; k++)
            v = v * v - 0.5f;
        shared = v;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = shared;
}
"""


@cache
def program(target="gen9"):
    return gbetui.compile(SOURCE, target=target)


def profile(name, items, n, target="gen9", **options):
    x = np.zeros(items, np.int32 if name == "chase" else np.float32)
    return program(target)[name].run(items, min(items, 256), x, n, profile=True, **options).profile


@pytest.mark.parametrize("target", ["gen9", "xe2"])
@pytest.mark.parametrize(
    ("name", "items", "bound", "line"),
    [
        ("copy", 1 << 17, Bound.MEMORY, 2),
        ("iterate", 1 << 14, Bound.ARITHMETIC, 7),
        ("chase", 16, Bound.LATENCY, 14),
    ],
)
def test_the_bound_and_the_costliest_line(target, name, items, bound, line):
    found = profile(name, items, 500, target)
    estimate = found.estimate
    assert estimate.bound is bound
    assert estimate.by_instruction.sum() == estimate.cycles and estimate.by_instruction.min() >= 0
    costliest = max(found.lines, key=lambda each: found.lines[each].estimated_cycles)
    assert costliest.line in (line, line - 1)  # a loop's body, or its count
    assert max(estimate.utilization.values()) <= 1


@pytest.mark.parametrize("target", ["gen9", "xe-hpg"])
def test_main_memory_is_charged_to_the_buffers_that_come_from_it(target):
    source = """kernel void k(global const int *keys, global const int *table, global int *out) {
        int key = keys[get_global_id(0)];
        key = table[key & 63];
        out[get_global_id(0)] = key;
    }"""
    keys = np.arange(1 << 17, dtype=np.int32)
    kernel = gbetui.compile(source, target=target)["k"]
    found = kernel.run(len(keys), 256, keys, keys[:64].copy(), keys * 0, profile=True).profile
    cycles = {line.line: costs.estimated_cycles for line, costs in found.lines.items() if line}
    assert min(cycles[2], cycles[4]) > 0.4 * found.estimate.cycles


def test_a_chain_of_loads_takes_the_sum_of_their_latencies():
    """The trace has only the first 32 of them."""
    each = profile("chase", 16, 100_000).estimate.cycles / 100_000
    assert GEN9.latencies.cache < each < 1.25 * GEN9.latencies.cache


@pytest.mark.parametrize(("name", "items"), [("iterate", 16), ("iterate", 4096), ("serial", 4096)])
def test_long_loops_cost_what_a_whole_replay_finds(name, items):
    arguments = [np.zeros(items, np.float32), 1000]
    ratio = sampling.sampled_over_whole(program()[name], (items, min(items, 256)), arguments)
    assert ratio == pytest.approx(1, abs=0.2)


def test_the_timeline_is_in_order_and_shows_a_load_being_hidden():
    timeline = profile("copy", 1 << 14, 1).estimate.timeline
    assert len(timeline.rows) == 7
    for row in timeline.rows:
        assert all(one.end <= other.start for one, other in pairwise(row))
    wait = next(each for each in timeline.rows[0] if each.state is State.MEMORY)
    others = (each for row in timeline.rows[1:] for each in row if each.state is State.ISSUING)
    assert any(wait.start <= each.start < wait.end for each in others)


def test_selected_code_has_an_estimate_before_its_scoreboard():
    selected = profile("chase", 16, 100, "xe2", stage="select").estimate.cycles
    assert selected == pytest.approx(profile("chase", 16, 100, "xe2").estimate.cycles, rel=0.2)


@pytest.mark.parametrize(("text", "cycles"), [("nop", 2), ("mov (16) r2.0<1>:d 1:d", 4)])
def test_bare_code(tmp_path, text, cycles):
    path = tmp_path / "bare.asm"
    path.write_text(text + "\n")
    (kernel,) = gbetui.load(path).kernels.values()
    assert kernel.run(profile=True).profile.estimate.cycles == cycles


@pytest.mark.parametrize("target", ["gen9", "xe-hpg"])
def test_known_pairs_are_ranked_rightly(target):
    kernels = gbetui.load(pairs.SOURCE, target=target)
    ratios = {pair: pairs.slower_over_faster(kernels, pair, 128) for pair in pairs.PAIRS}
    assert min(ratios.values()) > 1.01, ratios


@pytest.mark.parametrize("scalar", peaks.PUBLISHED)
def test_peak_rates_are_clpeaks(scalar):
    require_tool("ocloc")
    published = median(peaks.PUBLISHED[scalar])
    assert peaks.estimated_rate(scalar, 1, "ocloc") == pytest.approx(published, rel=peaks.TOLERANCE)


@pytest.mark.parametrize("target", [GEN9, XE_LP], ids=lambda target: target.name)
def test_blocks_take_as_long_as_in_oclocs_schedule(target):
    require_tool("ocloc")
    sources = map(source_path, ["softmax", "sgemm_tiled", "ray_spheres", "histogram"])
    blocks = schedules.varied(
        each for path in sources for each in schedules.blocks_of(path, target)
    )
    errors = schedules.errors(blocks, target).values()
    assert len(errors) >= 20
    assert sum(abs(error) <= schedules.TOLERANCE for error in errors) >= 0.9 * len(errors)
