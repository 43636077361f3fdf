"""Each fault, Beignet's or planted here, is laid at the right pass, instruction and lane."""

from dataclasses import replace

import numpy as np
import pytest

from backend import pipeline
from backend.diagnose import bisect as bisecting
from backend.diagnose.verdict import State, VerdictKind
from backend.ir.opcodes import Opcode
from backend.ir.values import Constant
from backend.isa import opcodes as gen
from backend.isa.instruction import Condition, Instruction
from backend.isa.targets import GEN9
from backend.ra import allocation
from backend.select.patterns import arithmetic, conditions, memory
from tests.diagnose.helpers import bisect_build, bisected, built

HEAD = "kernel void k(global {0} *a, global {0} *b, global {0} *out, int n) {{\n"
HEAD += "int i = get_global_id(0);\n"


def kernel(body, type="int"):
    """The body starts at line 3."""
    return HEAD.format(type) + body + "\n}"


def blame(body, type="int", size=64, **settings):
    a = np.arange(512, dtype={"int": "i4", "long": "i8", "double": "f8", "float": "f4"}[type])
    return bisected(kernel(body, type), (size, 32), a, a + 1000, a * 0, np.int32(3), **settings)


def place(verdict):
    evidence = verdict.evidence
    line = evidence.instruction.origin.location.line
    return verdict.blamed, line, evidence.work_item, evidence.lane


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize(
    ("body", "line", "item", "what"),
    [
        ("*(i & 1 ? b + i : a + 2 * i) = 7;", 3, 0, "b[0] instead of a[0]"),
        ("*(i & 1 ? a + i : b + 2 * i) = 7;", 3, 0, "a[0] instead of b[0]"),
        ("global int *p = i < 41 ? b : a;\nout[i] = p[i];", 4, None, " instead of "),
        (
            "global int *p = a + i;\nfor (int k = 0; k < n; k++) {\n*p += 1; p = b + i * n + k; }",
            *(5, 0, " instead of "),
        ),
    ],
)
def test_pointer_origin_is_laid_at_assign_surfaces(body, line, item, what, simd):
    assert blame(body, simd=simd).kind is VerdictKind.SAME
    verdict = blame(body, fault="pointer-origin", simd=simd)
    assert place(verdict)[:2] == ("assign_surfaces", line)
    assert item is None or place(verdict)[2:] == ((item,), item % simd)
    assert "its address is" in verdict.evidence.what and what in verdict.evidence.what


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize(
    ("body", "type"),
    [
        ("out[i] = (i & 1 ? a : b)[i] + 1;", "long"),
        ("out[i] = 2 * (i % 3 ? a : b)[i + n];", "double"),
        (
            "long t = 0; for (int k = 0; k < n; k++) t += (i + k & 2 ? a : b)[i]; out[i] = t;",
            "long",
        ),
    ],
)
def test_pointer_temp_is_laid_at_the_send_and_at_what_destroyed_its_address(body, type, simd):
    verdict = blame(body, type, fault="pointer-temp", simd=simd)
    assert place(verdict)[:2] == ("select_instructions", 3)
    evidence = verdict.evidence
    assert "send" in evidence.instruction.text and evidence.what.startswith("its address is")
    assert evidence.before.text.startswith("LOAD") and ":uw" in evidence.writer.text


def test_a_missing_fusion_is_no_difference():
    body = "out[i] = a[i] * 0.1f - b[i] * 0.001f;"
    assert blame(body, "float", fault="no-mad-sub").kind is VerdictKind.SAME


def changing(name, change, occurrence=1):
    """The real pass, and then `change` on each instruction; it gives None to drop one."""
    real, calls = getattr(pipeline, name), []

    def faulty(function, **options):
        calls.append(function := real(function, **options))
        if len(calls) != occurrence:
            return function
        return function.with_bodies(
            filter(None, map(change, b.instructions)) for b in function.blocks
        )

    return {name: faulty}


def swapping(old, new):
    return lambda i: replace(i, opcode=new) if i.opcode is old else i


BRANCHY = "int x = a[i];\nif (x > 36)\nb[i] = x | 4;\nout[i] = x ^ 3;"


ON_GBE = [each for each in pipeline.PASSES if each.level is pipeline.Level.GBE]
PASSES = [each.name for each in ON_GBE if each.applies_to(GEN9)]


@pytest.mark.parametrize("index", range(1, len(PASSES) + 1), ids=PASSES)
def test_a_wrong_opcode_is_found_in_every_pass(index):
    name = PASSES[index - 1]
    occurrence = PASSES[:index].count(name)
    verdict = blame(BRANCHY, passes=changing(name, swapping(Opcode.OR, Opcode.XOR), occurrence))
    assert place(verdict) == (name, 5, (37,), 5)
    assert verdict.evidence.what == "its result is 33 instead of 37"
    assert verdict.details == ("b[37] is 33 instead of 37, and 14 more differ",)
    states = [state for _, state in verdict.passes]
    assert states.index(State.DIFFERS) == index and set(states[index + 1 :]) == {State.NOT_RUN}


def test_a_dropped_store_is_cited_from_the_pass_before():
    def drop(i):
        return None if i.opcode is Opcode.STORE and i.origin.location.line == 5 else i

    verdict = blame(BRANCHY, passes=changing("simplify", drop))
    assert place(verdict) == ("simplify", 5, (37,), 5)
    assert verdict.evidence.instruction.pass_index == 1
    assert verdict.evidence.what == "its write to b[37] no longer happens"


@pytest.mark.parametrize("name", ["flatten_branches", "hoist_invariants"])
def test_what_rightly_left_its_block_is_not_cited(name):
    body = "int t = 0; for (int k = 0; k < a[i] % 3; k++) t += b[k] * (k & 1 ? i * n : 7);\n"
    faulty = changing(name, swapping(Opcode.OR, Opcode.XOR))
    verdict = blame(body + "out[i] = t | 5;", options="-cl-opt-disable", passes=faulty)
    assert place(verdict)[:2] == (name, 4)


def test_a_merged_store_is_held_to_the_writes_that_it_replaced():
    def exchange(i):
        is_store = i.opcode is Opcode.STORE
        return replace(i, sources=(i.address, *i.data[::-1])) if is_store else i

    body = "int x = a[i], y = b[i];\nout[2 * i] = x; out[2 * i + 1] = y;"
    verdict = blame(body, passes=changing("merge_stores", exchange))
    assert place(verdict) == ("merge_stores", 4, (0,), 0)
    assert verdict.evidence.what == "it writes 1000 to out[0] instead of 0"


def test_exchanged_branch_targets_lead_a_lane_where_it_should_not_be():
    def exchange(i):
        return replace(i, labels=i.labels[::-1]) if i.opcode is Opcode.BRA else i

    verdict = blame(BRANCHY, size=32, passes=changing("order_blocks", exchange))
    assert place(verdict) == ("order_blocks", 5, (0,), 0)
    assert "should not" in verdict.evidence.what


def test_a_wrong_lowering_is_cited_by_the_instruction_that_it_replaced():
    faulty = changing("lower_operations", swapping(Opcode.MAX, Opcode.MIN))
    verdict = blame("out[i] = sub_sat((uint)a[i], (uint)n);", passes=faulty)
    assert place(verdict)[:2] == ("lower_operations", 3)


def test_a_pass_that_makes_a_loop_endless_is_blamed():
    def never_counts(i):
        is_step = i.opcode is Opcode.ADD and i.sources[1] == Constant(7, i.type.family)
        return replace(i, sources=(i.sources[0], Constant(0, i.type.family))) if is_step else i

    body = "int k = 0;\nwhile (a[k] < 20)\nk += 7;\nout[i] = k;"
    verdict = blame(body, options="-cl-opt-disable", passes=changing("leave_ssa", never_counts))
    assert place(verdict) == ("leave_ssa", 5, (0,), 0)
    assert "still running" in verdict.details[0]


def test_a_value_that_outlives_a_divergent_loop_is_not_uniform():
    def all_that_the_verifier_allows(function):
        varying = {r for r, input in function.inputs.items() if input.kind == "local_id"}
        for i in [*function.instructions()] * 3:
            varying.update(i.dsts if varying.intersection(i.sources) else ())
        registers = function.definitions().keys() | function.inputs.keys()
        return replace(function, uniforms=frozenset(registers - varying))

    body = "int k = 0;\nwhile (a[k] < i) k++;\nout[i] = k;"
    verdict = blame(body, passes={"find_uniforms": all_that_the_verifier_allows})
    assert place(verdict) == ("find_uniforms", 5, (0,), 0)
    assert verdict.evidence.what == "its data is 15 instead of 0"


def test_a_lost_copy_is_laid_at_leave_ssa():
    def drop_copies(i):
        is_copy = i.origin.rule == "phi_copy" and not isinstance(i.sources[0], Constant)
        return (
            replace(i, sources=i.dsts) if is_copy and i.origin.parents[1].location.line == 4 else i
        )

    body = "int x = a[i], y = b[i];\nfor (int k = 0; k < n; k++) { int t = x; x = y; y = t + x; }"
    verdict = blame(body + "\nout[i] = x * y;", passes=changing("leave_ssa", drop_copies))
    assert place(verdict)[:2] == ("leave_ssa", 4)


def altering(pattern, change):
    def faulty(s, node):
        reason = pattern(s, node)
        s.code[:] = [change(each) if isinstance(each, Instruction) else each for each in s.code]
        return reason

    return {pattern.__name__: faulty}


def test_a_wrong_pattern_is_cited_beside_its_gbe_instruction():
    faulty = altering(arithmetic.binary, swapping(gen.Opcode.OR, gen.Opcode.XOR))
    verdict = blame(BRANCHY, patterns=faulty)
    assert place(verdict) == ("select_instructions", 5, (37,), 5)
    assert verdict.evidence.instruction.text.startswith("xor")
    assert verdict.evidence.before.text.startswith("OR.int32")


def test_a_wrong_comparison_is_seen_in_its_flag():
    def inclusive(i):
        return replace(i, condition=Condition.GE) if i.condition is Condition.GT else i

    verdict = blame(BRANCHY.replace("| 4", "+ 1"), patterns=altering(conditions.compare, inclusive))
    assert place(verdict) == ("select_instructions", 4, (36,), 4)
    assert verdict.evidence.what == "its result is true instead of false"


def test_a_chain_of_comparisons_in_a_loop_is_not_cited_for_a_later_fault():
    body = "int t = 0, w = b[9]; for (int k = -n; k < n; k++) "
    body += "if (i + k >= 0 && i + k < w) t += a[k + i];\n"
    faulty = altering(arithmetic.binary, swapping(gen.Opcode.XOR, gen.Opcode.OR))
    assert place(blame(body + "out[i] = t ^ 7;", patterns=faulty))[:2] == ("select_instructions", 4)


def test_a_store_that_ignores_the_mask_is_seen():
    faulty = altering(memory.send, lambda i: replace(i, no_mask=i.opcode is gen.Opcode.SENDS))
    verdict = blame(BRANCHY, patterns=faulty)
    assert place(verdict) == ("select_instructions", 5, (32,), 0)


def test_a_wrong_split_is_laid_at_legalize_regions():
    def same_sources(*arguments):
        legal = pipeline.legalize_regions(*arguments)
        code = list(legal.code)
        for position, item in enumerate(code):
            if isinstance(item, Instruction) and item.channel_offset:
                code[position] = replace(item, sources=code[position - 1].sources)
        return replace(legal, code=tuple(code))

    verdict = blame("out[i] = b[i] / n;", simd=16, passes={"legalize_regions": same_sources})
    assert place(verdict) == ("legalize_regions", 3, (8,), 8)


def with_short_intervals(monkeypatch):
    real = allocation.find_intervals

    def shortened(code):
        intervals = real(code)
        free = [each for each in intervals if each.register.fixed_address is None]
        longest = max(free, key=lambda each: (each.last - each.first) * each.register.size)
        longest.last = longest.first
        return intervals

    monkeypatch.setattr(allocation, "find_intervals", shortened)


def test_a_shared_register_is_laid_at_the_allocator_and_the_intruder_named(monkeypatch):
    with_short_intervals(monkeypatch)
    verdict = blame("int x = a[i];\nout[i] = x * b[i] + (x >> 2);")
    assert verdict.blamed == "allocate_registers" and "checker objects" in verdict.details[1]
    assert verdict.evidence.writer and verdict.evidence.lane is not None


def test_the_allocation_checker_objects_even_where_the_launch_hides_the_fault(monkeypatch):
    with_short_intervals(monkeypatch)
    verdict = blame("if (n > 9) { int x = a[i];\nout[i] = x * b[i] + (x >> 2); }")
    assert verdict.blamed == "allocate_registers" and "still right" in verdict.details[1]


def test_wrong_bits_are_laid_at_the_encoder(monkeypatch):
    real, change = bisecting.through_bytes, swapping(gen.Opcode.XOR, gen.Opcode.OR)

    def misread(executable):
        code = (change(i) if isinstance(i, Instruction) else i for i in real(executable).code)
        return replace(executable, code=tuple(code))

    monkeypatch.setattr(bisecting, "through_bytes", misread)
    assert place(blame(BRANCHY)) == ("encode", 6, (1,), 1)


def test_a_wrong_value_in_local_memory_is_traced_to_the_lane_that_made_it():
    body = "local int t[32];\nt[i & 31] = a[i] | 32;\nbarrier(1);\nout[i] = t[31 - (i & 31)];"
    faulty = changing("simplify", swapping(Opcode.OR, Opcode.XOR))
    assert place(blame(body, passes=faulty)) == ("simplify", 4, (32,), 0)


def test_a_difference_in_printf_alone_counts():
    faulty = changing("simplify", swapping(Opcode.XOR, Opcode.OR))
    verdict = blame('if (i == 33)\nprintf("%d;", a[i] ^ 1);', passes=faulty)
    assert place(verdict) == ("simplify", 4, (33,), 1) and verdict.details == ("it prints '33;'",)


def test_a_work_item_of_two_dimensions_is_named_by_both():
    source = "kernel void k(global int *p) { int y = get_global_id(1);\n"
    source += "p[y * 8 + get_global_id(0)] = y | 4; }"
    build = built(source, passes=changing("simplify", swapping(Opcode.OR, Opcode.XOR)))
    buffer = np.zeros(64, np.int32)
    assert place(bisect_build(build, ((8, 8), (4, 2)), buffer)) == ("simplify", 2, (0, 4), 0)
    assert not buffer.any()
