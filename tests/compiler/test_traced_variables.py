"""Shown variables against a model of the kernel. Each seed once showed a stale value."""

import numpy as np
import pytest

import gbetui
from tests.compiler.traced_kernels import compare

SEEDS = {
    3: "private memory at an endif",
    18: "a rewritten phi",
    38: "a constant that lost its unused high bit",
    46: "a subtraction folded into a phi",
    44: "an unrolled round without records",
    59: "a phi's copy, and a dead store",
    113: "dead stores of an initialiser",
}


@pytest.mark.parametrize("seed", SEEDS, ids=SEEDS.values())
def test_what_is_shown_is_a_state_of_the_source_on_that_line(seed):
    counts, wrong = compare(seed)
    assert wrong == [] and counts["shown"] > counts["in scope"] / 3


@pytest.mark.parametrize("seed", [1004, 1007, 1104, 1147])
def test_a_value_of_which_only_some_bits_are_used_is_right_or_hidden(seed):
    counts, wrong = compare(seed, masks=True)
    assert wrong == [] and counts["shown"] > counts["in scope"] / 3


def test_spilled_variables_show_their_values():
    counts, wrong = compare(21, spills=True)
    assert wrong == [] and counts["spilled"] > 50


def test_a_line_stops_inside_its_loops_where_their_counters_have_values():
    source = """kernel void k(global int *o, int n) {
        int i = get_global_id(0);
        for (int k = 2; k <= n; k *= 2)
            for (int j = k / 2; j > 0; j /= 2) {
                o[i] += o[i ^ j];
                barrier(CLK_GLOBAL_MEM_FENCE);
            }
    }"""
    session = gbetui.compile(source)["k"].debug(8, 8, np.zeros(8, np.int32), 8)
    seen = []
    while session.run_to(line=5).reason == "step":
        values = {each.name: each.values for each in session.variables()}
        seen.append((values["k"][0], values["j"][0]))
    assert seen == [(2, 1), (4, 2), (4, 1), (8, 4), (8, 2), (8, 1)]


def test_ids_and_arguments_outlast_their_registers():
    source = """kernel void k(global int *o, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        o[y * 32 + x] = o[y * 32 + x] * n + 1;
    }"""
    session = gbetui.compile(source)["k"].debug((32, 4), (16, 1), np.zeros(128, np.int32), 7)
    session.resume()
    session.who_wrote("o[83]")
    shown = {each.name: each.values for each in session.variables()}
    assert [shown[name][session.channel] for name in "xyn"] == [19, 2, 7]
