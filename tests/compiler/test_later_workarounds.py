"""The workarounds from Gen11 on, and our code on fused EUs."""

from dataclasses import replace

import numpy as np
import pytest

from backend.abi.launch import make_launch
from backend.ir.passes.uniforms import find_uniforms
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of, label_positions
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.targets import XE2, XE_HPG, XE_LP, XE_LPG
from backend.pipeline import CompileOptions, Substitutes, compile_source
from backend.ra.workarounds import separate_multiplies
from backend.sim.layout import Fusion
from backend.sim.run import simulate
from benchmarks.fusion import without_guards
from tests.compiler.helpers import build_of, checked_kernel, copied, instructions

each_fused_target = pytest.mark.parametrize("target", ["xe-lp", "xe-hpg", "xe-lpg"])

UNIFORM_STORE = """
kernel void k(global int *out, int n) {
    if (get_global_id(0) >= 1000) out[n] = 7;
}"""
UNIFORM_POINTER = """
kernel void k(global int *out, int n) {
    int i = get_global_id(0);
    if (i >= 1000) out[i] = *(global int *)(ulong)n;
}"""
UNIFORM_MERGE = """
kernel void k(global int *out, int n) {
    int chosen = n;
    if (get_group_id(0) > 50) chosen = out[n] * out[n + 1];
    out[get_global_id(0)] = chosen;
}"""
UNIFORM_LOOP = """
kernel void k(global int *out, int n) {
    int x = get_group_id(0) + 2;
    while (x < n) x = x * x + 1;
    out[get_global_id(0)] = x;
}"""
BARRIER_IN_A_LOOP = """
kernel void k(global int *out, int n) {
    local int shared[32];
    int i = get_local_id(0), sum = 0;
    for (int round = 0; round < n; round++) {
        shared[i] = round + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += shared[31 - i] + shared[round];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}"""
NOTHING_VARIES = """
kernel void k(global int *out, int n) {
    int x = n, chosen = n;
    if (n > 50) chosen = out[n] * out[n + 1];
    while (x < 1000) x = x * x + 1;
    out[0] = chosen;
    out[1] = x;
}"""
SOURCES = {
    "nothing varies": NOTHING_VARIES,
    "store": UNIFORM_STORE,
    "pointer": UNIFORM_POINTER,
    "merge": UNIFORM_MERGE,
    "loop": UNIFORM_LOOP,
    "barrier": BARRIER_IN_A_LOOP,
}
ARGUMENTS = (np.zeros(64, np.int32), np.int32(9))


def code_of(source, **settings):
    return build_of(checked_kernel(source, **settings)).allocated


def outcome(executable, fusion, arguments=ARGUMENTS):
    values = copied(arguments)
    launch = make_launch(executable.interface, 64, 32, values, target=executable.target)
    findings = simulate(executable, launch, fusion=fusion).findings
    return [each.rule for each in findings], values[0].tolist()


def survives_fusion(executable, *arguments):
    plain = outcome(executable, Fusion.NONE, *arguments)
    assert not plain[0]
    return outcome(executable, Fusion.EVERYWHERE, *arguments) == plain


@each_fused_target
@pytest.mark.parametrize("name", SOURCES)
def test_our_code_is_right_on_fused_eus(target, name):
    for simd in (8, 16, 32):
        assert survives_fusion(code_of(SOURCES[name], target=target, simd=simd))


@each_fused_target
@pytest.mark.parametrize("name", ["store", "pointer"])
def test_the_mode_catches_a_message_without_its_guard(target, name):
    executable = code_of(SOURCES[name], target=target)
    assert not survives_fusion(without_guards(executable))


@pytest.mark.parametrize("name", ["merge", "loop"])
def test_the_mode_catches_a_uniform_value_that_a_dragged_thread_changes(name):
    def ignoring_fusion(function):
        jumping = replace(function, target=replace(XE_LP, has_fused_eus=False))
        return replace(find_uniforms(jumping), target=XE_LP)

    options = CompileOptions(XE_LP, substitutes=Substitutes({"find_uniforms": ignoring_fusion}))
    build = compile_source(SOURCES[name], "k.cl", options).kernels["k"]
    assert not survives_fusion(build.allocated)


@each_fused_target
def test_spills_under_a_branch_survive_fusion(target):
    count = 80
    values = "".join(f"int v{n} = out[(i + {n}) & 63] * {n + 3};" for n in range(count))
    changes = "".join(f"v{n} += v{(n + 1) % count} ^ round;" for n in range(count))
    total = " ^ ".join(f"v{n}" for n in range(count))
    source = f"""kernel void k(global int *result, global const int *out) {{
        int i = get_global_id(0);
        {values}
        for (int round = 0; round < i / 16; round++) {{ {changes} }}
        result[i] = {total};
    }}"""
    kernel = checked_kernel(source, target=target, simd=16)
    assert build_of(kernel).spill_slots
    arguments = (np.zeros(64, np.int32), np.arange(64, dtype=np.int32))
    assert survives_fusion(build_of(kernel).allocated, arguments)


def test_a_read_through_a_surface_needs_no_guard():
    source = """kernel void k(global int *out, int n) {
        if (get_global_id(0) >= 1000) out[get_global_id(0)] = out[n + 5000];
    }"""
    kernel = checked_kernel(source, target="xe-lp")
    assert not any(each.predicate for each in instructions(kernel) if each.descriptors)
    assert survives_fusion(build_of(kernel).allocated)


def rules_of(kernel):
    return [each.origin.rule for each in instructions(kernel)]


def test_only_a_branch_that_may_part_lanes_gets_a_csel():
    kernel = checked_kernel(UNIFORM_STORE, target="xe-lp")
    opcodes = [each.opcode for each in instructions(kernel)]
    assert opcodes[opcodes.index(Opcode.IF) - 1] is Opcode.CSEL
    assert "flush_operand_cache" not in rules_of(checked_kernel(UNIFORM_LOOP, target="xe-lp"))
    assert "flush_operand_cache" not in rules_of(checked_kernel(UNIFORM_STORE, target="xe-hpg"))


def test_a_break_still_names_its_while():
    source = """kernel void k(global int *out, int n) {
        int i = get_global_id(0), x = i;
        do { if (x % 7 == 3) break; x += out[x & 63] + 1; } while (x < i + n);
        out[i] = x;
    }"""
    executable = code_of(source, target="xe-lp")
    code = instructions_of(executable.code)
    (leaving,) = (each for each in code if each.opcode is Opcode.BREAK)
    closing = label_positions(executable.code)[leaving.uip]
    assert [each.opcode for each in code[closing - 1 : closing + 1]] == [Opcode.CSEL, Opcode.WHILE]


def test_the_accumulator_is_cleared_if_it_was_used():
    used = instructions(checked_kernel(UNIFORM_LOOP, target="xe-lp"))
    assert format_instruction(used[-3]).startswith("(W) mov (16) acc0.0<1>:f 0.0:f")
    unused = checked_kernel("kernel void k(global int *out) { *out = 1; }", target="xe-lp")
    assert "clear_accumulator_before_end" not in rules_of(unused)


@pytest.mark.parametrize(
    ("target", "is_padded"), [(XE_LP, True), (XE_HPG, True), (XE_LPG, False), (XE2, False)]
)
def test_a_nop_follows_the_end_of_the_thread(target, is_padded):
    code = instructions(checked_kernel(UNIFORM_STORE, target=target.name))
    assert (code[-1].opcode is Opcode.NOP) == is_padded
    assert code[-1 - is_padded].ends_thread


SCALAR_MUL = "mul (16) r2.0<1>:w r3.0<1;1,0>:w r4.0<0;1,0>:w"
FLAT_MUL = "mul (16) r5.0<1>:w r3.0<1;1,0>:w r4.0<1;1,0>:w"
FLAT_MACL = "macl (16) r5.0<1>:d r3.0<1;1,0>:d r4.0<1;1,0>:d"


@pytest.mark.parametrize(
    ("lines", "is_parted"),
    [
        ((SCALAR_MUL, FLAT_MUL), True),
        ((SCALAR_MUL, "add (16) r9.0<1>:f r9.0<1;1,0>:f 1.0:f", FLAT_MUL), True),
        ((SCALAR_MUL, "add (16) r9.0<1>:d r9.0<1;1,0>:d 1:w", FLAT_MUL), False),
        ((FLAT_MUL, SCALAR_MUL), False),
        ((FLAT_MUL, FLAT_MUL), False),
        ((SCALAR_MUL, FLAT_MACL), False),
        (("add (16) r9.0<1>:d r9.0<1;1,0>:d r4.0<1;1,0>:d", FLAT_MACL), True),
        (("add (16) r9.0<1>:d r4.0<1;1,0>:d r9.0<1;1,0>:d", FLAT_MACL), False),
    ],
)
def test_multiplications_that_could_share_a_stale_operand_are_parted(lines, is_parted):
    code = parse_assembly("\n".join(lines), "k.asm", XE2)
    parted = instructions_of(separate_multiplies(Executable(code, target=XE2)).code)
    assert len(parted) == len(lines) + is_parted
    assert (parted[-2].origin.rule == "separate_multiplies") == is_parted
