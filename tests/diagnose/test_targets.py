"""Bisect, the replayed faults, the debugger's variables and the bounds checks on every target."""

from dataclasses import replace

import numpy as np
import pytest

import gbetui
from backend import pipeline
from backend.diagnose.verdict import VerdictKind
from backend.ir.opcodes import Opcode
from backend.isa import opcodes as gen
from backend.isa.instruction import Instruction
from backend.isa.targets import GEN9, XE2, XE_HPG, XE_LP
from backend.select.patterns import arithmetic, memory
from backend.variables.names import register_parts
from tests.compiler.helpers import build_of
from tests.compiler.traced_kernels import compare
from tests.diagnose.random_kernels import verdict_on
from tests.diagnose.test_blame import BRANCHY, altering, blame, changing, kernel, place, swapping
from tests.sim import test_bounds
from tests.target_options import ALL_TARGETS


def on(*targets):
    return pytest.mark.parametrize("target", targets, ids=lambda target: target.name)


OTHERS = [each for each in ALL_TARGETS if each is not GEN9]


@on(XE_LP, XE2)
def test_no_pass_is_blamed_for_a_random_kernel(target):
    assert verdict_on(ALL_TARGETS.index(target), target=target).kind is VerdictKind.SAME


@on(*OTHERS)
def test_no_lowering_is_blamed_for_its_rounding(target):
    body = "out[i] = native_powr(a[i] * 0.37f, 1.7f) + a[i] / b[i] + (long)b[i] / (i + n) % n;"
    assert blame(body, "float", target=target).kind is VerdictKind.SAME


@pytest.mark.parametrize(
    ("name", "type", "value", "wrong", "what"),
    [
        ("split_longs", "long", "a[i] - b[i]", Opcode.LT, "its result is 0 instead of -1"),
        ("divide_by_reciprocal", "int", "b[i] / n", Opcode.GE, "its result is 334 instead of 333"),
    ],
)
def test_a_wrong_lowering_is_cited_by_what_it_replaced(name, type, value, wrong, what):
    opposite = Opcode.GE if wrong is Opcode.LT else Opcode.LT
    faulty = changing(name, swapping(wrong, opposite))
    verdict = blame(f"{type} x = {value};\nout[i] = x;", type, target=XE_HPG, passes=faulty)
    assert place(verdict) == (name, 3, (0,), 0)
    assert verdict.evidence.what == what
    assert verdict.evidence.before.text.startswith(("SUB.int64", "DIV.int32"))


@on(*OTHERS)
def test_a_wrong_pattern_is_cited_beside_its_gbe_instruction(target):
    faulty = altering(arithmetic.binary, swapping(gen.Opcode.OR, gen.Opcode.XOR))
    verdict = blame(BRANCHY, target=target, patterns=faulty)
    assert place(verdict) == ("select_instructions", 5, (37,), 5)
    assert verdict.evidence.before.text.startswith("OR.int32")


@on(GEN9, XE_HPG, XE2)
def test_wrong_data_is_found_in_the_upper_lanes_of_simd32(target):
    faulty = altering(arithmetic.binary, swapping(gen.Opcode.OR, gen.Opcode.XOR))
    verdict = blame("out[i] = a[i] | 16;", target=target, simd=32, patterns=faulty)
    assert place(verdict) == ("select_instructions", 3, (16,), 16)


@on(*OTHERS)
def test_a_store_that_ignores_the_mask_is_seen(target):
    def unmasked(i):
        return replace(i, no_mask=True) if i.message and i.message.kind.writes else i

    verdict = blame(BRANCHY, target=target, patterns=altering(memory.send, unmasked))
    assert place(verdict) == ("select_instructions", 5, (32,), 0)


@on(XE_LP, XE2)
def test_a_missing_wait_is_laid_at_the_scoreboard_pass(target):
    def forgetful(executable):
        annotated = pipeline.add_waits(executable)
        code = tuple(
            replace(i, annotation=None) if is_xor(i) else i for i in annotated.executable.code
        )
        return annotated._replace(executable=replace(annotated.executable, code=code))

    def is_xor(i):
        return isinstance(i, Instruction) and i.opcode is gen.Opcode.XOR

    verdict = blame("out[i] = a[i] ^ 3;", target=target, passes={"add_waits": forgetful})
    assert place(verdict)[:2] == ("add_waits", 3)
    assert "hazard checker objects" in verdict.details[0]


@on(*OTHERS)
def test_scalar_dst_breaks_its_rule(target):
    source = "kernel void k(global int *o, global char *t, int n) { o[get_global_id(0)] = t[n]; }"
    faulty = gbetui.compile(source, fault="scalar-dst", target=target.name)["k"]
    assert {each.rule for each in faulty.findings} == {"dst-hstride-zero"}


@on(*OTHERS)
def test_pointer_origin_is_laid_at_assign_surfaces(target):
    verdict = blame("*(i & 1 ? b + i : a + 2 * i) = 7;", target=target, fault="pointer-origin")
    assert place(verdict) == ("assign_surfaces", 3, (0,), 0)
    assert verdict.evidence.what == "its address is b[0] instead of a[0]"


@on(*OTHERS)
def test_pointer_temp_is_replayed_where_there_is_a_loop_over_buffers(target):
    body = "out[i] = (i & 1 ? a : b)[i] + 1;"
    verdict = blame(body, "long", target=target, fault="pointer-temp")
    warning = gbetui.compile(
        kernel(body, "long"), fault="pointer-temp", target=target.name
    ).warnings
    if target.has_load_store_cache:
        assert verdict.kind is VerdictKind.SAME
        assert f"has no meaning on {target.name}" in warning
    else:
        assert place(verdict)[:2] == ("select_instructions", 3)
        assert verdict.evidence.what.startswith("its address is")
        assert ":uw" in verdict.evidence.writer.text and "replaying" in warning


@on(*OTHERS)
def test_no_mad_sub_costs_the_mad(target):
    source = kernel("out[i] = a[i] * a[i] - b[i];", "float")
    right, replayed = (
        gbetui.compile(source, fault=fault, target=target.name)["k"].listing("asm")
        for fault in (None, "no-mad-sub")
    )

    def float_mads(listing):
        return sum("mad" in line and ":f" in line for line in listing.splitlines())

    assert (float_mads(right), float_mads(replayed)) == (1, 0)


@on(XE_HPG, XE2)
@pytest.mark.parametrize("group", [(4, 2), (5, 3)], ids=["ids by hardware", "ids by prologue"])
def test_what_the_prologue_loads_is_right_before_and_after_it(target, group):
    source = """kernel void k(global int *o, long4 unused, long far, int n) {
        size_t x = get_local_id(0);
        for (int k = 0; k < n; k++)
            o[x * far + k] += o[k] * n;
    }"""
    built = gbetui.compile(source, target=target.name)["k"]
    given = np.ones(64, np.int32), np.zeros(4, np.int64), 1 << 32, 3
    finding = built.run(group, group, *given).findings[0]
    assert finding.message.startswith(f"read of o[{1 << 32}]")
    session = built.debug(group, group, *given)
    seen = set()
    while session.position is not None:
        shown = (each for each in session.variables() if each.name in ("far", "n"))
        seen |= {(each.name, int(each.values[0])) for each in shown if each.values is not None}
        session.step()
    assert seen == {("far", 1 << 32), ("n", 3)}


@on(XE_LP, XE2)
def test_a_long_shows_its_value(target):
    counts, wrong = compare(4, longs=True, target=target.name)
    assert wrong == [] and counts["shown"] > counts["in scope"] / 3


def test_a_long_in_a_loop_is_read_from_its_halves_which_have_its_name():
    source = """kernel void k(global long *o, int n) {
        long sum = o[get_global_id(0)];
        for (int k = 0; k < n; k++)
            sum = sum * 3 - 1;
        o[get_global_id(0)] = sum;
    }"""
    built = gbetui.compile(source, target="xe-lp")["k"]
    names = {name for parts in register_parts(build_of(built)).values() for name in parts.values()}
    assert {"sum.lo", "sum.hi"} <= names
    session = built.debug(8, 8, np.full(8, -(1 << 33) // 3), 4)
    seen = []
    while session.run_to(line=4).reason == "step":
        seen += [each.values[0] for each in session.variables() if each.name == "sum"]
    assert seen == [-2863311531, -8589934594, -25769803783, -77309411350]


@on(*OTHERS)
def test_an_index_is_checked_whole(target):
    """Each target gets another sixth of Gen9's cases, and those whose index is a long."""
    turn = OTHERS.index(target)
    for number, (body, value, message) in enumerate(test_bounds.FAULTS):
        if number % len(OTHERS) == turn or "[j]" in body or "size_t" in body:
            checked = test_bounds.kernel_of(body, target=target.name)
            assert checked.run(32, 16, *test_bounds.arguments()).findings == []
            finding = checked.run(32, 16, *test_bounds.arguments(value)).findings[0]
            assert finding.message.startswith(message), body
