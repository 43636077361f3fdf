"""The list of passes, and a file test for each pass on GBE IR.

A file in passes/ is GBE IR that ends with a comment such as `// After find_uniforms, merge_loads:`.
Those passes run in that order, and the comments below hold their output. The last one is under
test. `pytest --update-expected` rewrites the output. The comment may end with ` on xe-lp:`.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from backend.ir.parser import parse_functions
from backend.ir.printer import format_function
from backend.ir.verifier import verify
from backend.isa.instruction import instructions_of
from backend.isa.targets import GEN9, find_target
from backend.pipeline import PASSES, CompileOptions, Level, compile_source
from backend.ra.checker import check_allocation
from tests.compiler.test_allocation import live_across_a_loop

FILES = sorted(Path(__file__).with_name("passes").glob("*.gbe"))
ON_GBE = {each.name: each.transform for each in PASSES if each.level is Level.GBE}
HEADING = re.compile(r"^// After (.+?)(?: on (?P<target>\S+))?:\n", re.MULTILINE)


def listing(function):
    """Of the declarations, only that of the uniform registers says more than the instructions."""
    texts = (line.text for line in format_function(function))
    return "".join(f"// {text}\n" for text in texts if text[0] != "." or ".uniform " in text)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_pass_gives_the_output_in_its_file(path, pytestconfig):
    text = path.read_text("utf-8")
    heading = HEADING.search(text)
    (function,) = parse_functions(text, path.name, find_target(heading["target"] or "gen9"))
    for name in heading[1].split(", "):
        before = listing(function)
        function = ON_GBE[name](function)
        verify(function)
    assert listing(function) != before, f"{name} did nothing"
    updated = text[: heading.end()] + listing(function)
    if pytestconfig.getoption("--update-expected"):
        path.write_text(updated, "utf-8")
    assert updated == path.read_text("utf-8")


def test_every_pass_on_gbe_ir_has_a_file():
    tested = {HEADING.search(path.read_text("utf-8"))[1].split(", ")[-1] for path in FILES}
    assert tested == ON_GBE.keys()


@pytest.mark.parametrize("row", PASSES, ids=lambda row: row.name)
def test_a_pass_says_what_it_does_what_it_needs_and_what_holds_after_it(row):
    summary, contract, *_ = row.transform.__doc__.split("\n\n")
    assert "\n" not in summary and row.summary
    assert re.match(r"\s*Needs .+Afterwards", contract, re.DOTALL)


def built(source, target, **options):
    (build,) = compile_source(source, "k.cl", CompileOptions(target, **options)).kernels.values()
    assert build.error is None
    assert build.allocated.target is target
    check_allocation(build.selected, build.allocated)
    return build


def rules_of(build):
    return {each.origin.rule for each in instructions_of(build.allocated.code)}


@pytest.mark.parametrize(
    ("need", "rule"),
    [("needs_flag_reads", "read_flags_before_end"), ("needs_math_pause", "pause_after_math")],
)
def test_a_workaround_runs_only_for_a_target_that_needs_it(need, rule):
    source = """kernel void k(global float *x, global int *y) {
        int i = get_global_id(0);
        x[i] = native_divide(x[i], x[i + 1]) + 1;
        y[i] += y[i + 1] < i;
    }"""
    assert rule in rules_of(built(source, GEN9))
    assert rule not in rules_of(built(source, replace(GEN9, **{need: False})))


def test_the_allocator_has_as_many_registers_as_the_target():
    source = live_across_a_loop(40)
    assert built(source, GEN9).simd == 16
    small = built(source, replace(GEN9, grf_count=32))
    assert small.simd == 8 and "spill" in rules_of(small) and "the file has 32" in small.notes[0]
    assert max(each.address + each.size for each in small.placements) == 32 * GEN9.grf_bytes


def test_the_allocator_has_as_many_flags_as_the_target():
    source = """kernel void k(global int4 *v) {
        int i = get_global_id(0); int4 x = v[2 * i], y = v[2 * i + 1];
        v[2 * i] = x < y ? x >> 1 : y >> 2;
    }"""
    two_flags = replace(GEN9, flag_subregisters=2)
    assert "save_flag" not in rules_of(built(source, GEN9, without=["compare_late"]))
    assert "save_flag" in rules_of(built(source, two_flags, without=["compare_late"]))
    assert "save_flag" not in rules_of(built(source, two_flags))
