"""The rules against Intel's own compiler, whose code the hardware is known to run."""

import random
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

from backend.encode.binaries import read_binary
from backend.encode.decoder import decode
from backend.isa.instruction import Label, Option, instructions_of
from backend.isa.opcodes import TOKEN_SET_FUNCTIONS, Opcode, SyncFunction
from backend.isa.printer import format_code
from backend.isa.rules import check_code
from backend.isa.targets import GEN7_5, GEN9, TARGETS
from tests.encode import iga
from tests.encode.ocloc import ZEBIN, compiled, intel_executable
from tests.rules.removals import trials
from tests.rules.vectors import parse

MIXTURES = Path(__file__).with_name("mixtures.cl").read_text()
COMPILED = [target for target in TARGETS.values() if target is not GEN7_5]  # ocloc has no Haswell
each_xe = pytest.mark.parametrize(
    "target", [target for target in COMPILED if target.has_scoreboard], ids=lambda t: t.name
)


@cache
def mixtures(target):
    return read_binary(compiled(MIXTURES, *ZEBIN, target=target), "mixtures")


@pytest.mark.parametrize("target", COMPILED, ids=lambda target: target.name)
def test_ocloc_keeps_the_rules(target):
    codes = [kernel.executable.code for kernel in mixtures(target)]
    assert sum(map(len, codes)) > 1500
    assert [(each.rule, each.message) for code in codes for each in check_code(code, target)] == []


def _only_waits(item):
    return getattr(item, "subfunction", None) in (SyncFunction.NOP, *TOKEN_SET_FUNCTIONS)


def _bare(item):
    if isinstance(item, Label):
        return item
    return replace(item, annotation=None, options=item.options - {Option.COMPACTED})


@each_xe
def test_the_annotations_that_iga_writes_leave_no_hazard(target):
    if target.doubles_take_tokens:
        pytest.skip("iga64 annotates it as it does xe-hpg, whose doubles would run in order")
    for kernel in mixtures(target)[::4]:
        code = [_bare(item) for item in kernel.executable.code if not _only_waits(item)]
        bare = "\n".join(line.text for line in format_code(code)) + "\n"
        assert check_code(parse(bare, target), target)
        annotated = iga.assemble(bare, "-Xauto-deps", target=target)
        assert check_code(decode(annotated, target=target), target) == []


@each_xe
def test_removing_a_wait_that_a_delayed_run_needs_gives_a_finding(target):
    chance = random.Random(target.name)
    smallest = min(mixtures(target), key=lambda kernel: len(kernel.code))
    outcomes = islice(trials(smallest, chance), 8)
    needed = [(is_found, place) for is_needed, is_found, place in outcomes if is_needed]
    assert len(needed) >= 3
    assert [place for is_found, place in needed if not is_found] == []


@pytest.mark.parametrize("type", ["half", "float", "double", "long"])
def test_oclocs_write_to_a_varying_component_keeps_the_rules(type):
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {type}4 *o, global const int *a) {{
        int i = get_global_id(0);
        o[i][a[i] & 3] = 7;
    }}"""
    code = instructions_of(intel_executable(source, "k").code)
    assert any(each.opcode is Opcode.SMOV for each in code)
    assert not check_code(code, GEN9)
