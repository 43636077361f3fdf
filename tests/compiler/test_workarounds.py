"""Code that gives right values in a simulator, and wrong ones or a hang on Gen9."""

import numpy as np
import pytest

import gbetui
from backend.isa.errata import exposed_elses, missing_workarounds, unread_flags
from backend.isa.instruction import label_positions
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from backend.isa.types import Type
from gbetui.model.reasons import Reasons, fact_text
from tests.compiler.helpers import (
    WIDTHS,
    assert_agrees_with_pocl,
    assert_computes,
    build_of,
    checked_kernel,
    instructions,
    noise,
)
from tests.device.drivers import install_only
from tests.encode.ocloc import intel_executable
from tests.inputs import saved

BREAK_BEFORE_ELSE = """
kernel void k(global int *out, global const int *a, int n) {
    int i = get_global_id(0);
    for (int r = 0; r < n; r++) {
        if (a[i] > r) {
            out[i] += 1;
            if (a[i + 16] > r) break;
        } else {
            out[i + 16] += 2;
        }
        out[i + 32] += r;
    }
}"""
MASK = "kernel void k(global int *a) { int i = get_global_id(0); a[i] = -(a[i] < 3); }"
END = "(W) send (8) null r127 0x27 0x02000010 {EOT}"


def why(kernel, instruction):
    return "\n".join(map(fact_text, Reasons(build_of(kernel)).of(instruction.origin)))


def made_by(kernel, rule):
    return [each for each in instructions(kernel) if each.origin.rule == rule]


@pytest.mark.parametrize(
    ("expression", "copies"),
    [("a * x + y", 1), ("fma(x, -fabs(a), 0.25)", 2), ("fma(a, a, x)", 1), ("fma(x, y, x)", 0)],
)
def test_a_mad_on_doubles_reads_a_copy_of_each_scalar(expression, copies):
    source = f"""kernel void k(global double *p, double a) {{
        int i = get_global_id(0);
        double x = p[i], y = p[i + 16];
        p[i] = {expression};
    }}"""
    kernel = assert_agrees_with_pocl(source, (16, 16), noise(32, np.float64), np.float64(1.5))
    mads = [each for each in instructions(kernel) if each.opcode is Opcode.MAD]
    assert len(mads) == 2
    assert not any(source.region.is_scalar for mad in mads for source in mad.sources)
    moves = made_by(kernel, "broadcast_double")
    assert len(moves) == copies
    assert all("cannot give one double to all" in why(kernel, move) for move in moves)


def test_the_legal_form_of_a_scalar_double_copies_it_for_each_channel():
    code = parse_assembly("mad (8) r2.0<1>:df r8.0<2;1>:df -r4.3<0;0>:df r6.0<1>:df", "k.asm", GEN9)
    (finding,) = check_code(code, GEN9)
    assert (finding.rule, finding.operand) == ("ternary-64bit-scalar", "src1")
    assert finding.suggestion.splitlines() == [
        "(W) mov (8) r126.0<1>:df r4.3<0;1,0>:df",
        "mad (8) r2.0<1>:df r8.0<2;1>:df -r126.0<2;1>:df r6.0<1>:df  // overwrites r126, r127",
    ]


@pytest.mark.parametrize("first", [np.full(32, 9), np.zeros(32), np.arange(32) % 5])
def test_else_lands_on_a_nop_before_its_endif(first):
    arguments = np.zeros(48, np.int32), first.astype(np.int32), np.int32(4)
    kernel = assert_agrees_with_pocl(BREAK_BEFORE_ELSE, (16, 16), *arguments)
    code = instructions(kernel)
    positions = label_positions(build_of(kernel).allocated.code)
    (jump,) = (each for each in code if each.opcode is Opcode.ELSE)
    landing = positions[jump.jip]
    assert jump.branch_control and positions[jump.uip] == landing + 1
    assert [each.opcode for each in code[landing : landing + 2]] == [Opcode.NOP, Opcode.ENDIF]
    for each in (jump, code[landing]):
        assert "land_before_endif" in why(kernel, each) and "skip its endif" in why(kernel, each)


@pytest.mark.parametrize("simd", WIDTHS)
def test_a_flag_that_nothing_reads_is_read_before_the_end(simd):
    kernel = checked_kernel(MASK, simd=simd)
    read = instructions(kernel)[-2]
    assert format_instruction(read) == "(W) mov (1) null<1>:ud f0.0<0;1,0>:ud"
    assert "read_flags_before_end" in why(kernel, read)
    guarded = "kernel void k(global int *a) { if (a[get_global_id(0)] < 3) a[20] = 1; }"
    assert not made_by(checked_kernel(guarded, simd=simd), "read_flags_before_end")


@pytest.mark.parametrize(
    ("lines", "unread"),
    [
        (["cmp (8) (lt)f1.1 r2.0<1>:d r3.0<8;8,1>:d 0:d"], [1]),
        (["(W) mov (1) f0.1<1>:uw 0:uw", "(W) mov (1) f1.0<1>:uw 0:uw"], [0, 1]),
        (["(f0.0) cmp (8) (lt)f0.0 null<1>:d r3.0<8;8,1>:d 0:d"], [0]),
        (["sel (8) (lt)f0.0 r2.0<1>:d r3.0<8;8,1>:d 0:d"], []),
        (["(W) mov (1) f0.0<1>:uw 0:uw", "L:", "(f0.0) mov (8) r2.0<1>:d 0:d"], []),
        (["(W) mov (1) f0.0<1>:uw 0:uw", "(W&f1.0) jmpi L", "(W&f0.0) jmpi L", "L:"], [0]),
    ],
)
def test_which_flags_count_as_unread(lines, unread):
    assert unread_flags(parse_assembly("\n".join([*lines, END]), "k.asm", GEN9)) == unread


@pytest.mark.parametrize(
    ("arm", "exposed"),
    [("(f0.0) break (8) ELSE OUTER", [2]), ("(f0.0) break (8) W W\nW: while (8) TOP", [])],
)
def test_only_a_break_that_leaves_the_arm_exposes_an_else(arm, exposed):
    text = f"""START: (f0.0) if (8) ARM END
        TOP: {arm}
        ELSE: else (8) END END
        ARM: nop
        END: endif (8) OUTER
        OUTER: while (8) START"""
    assert exposed_elses(parse_assembly(text, "k.asm", GEN9)) == exposed


@pytest.mark.parametrize("source", [MASK, BREAK_BEFORE_ELSE])
def test_neither_compiler_leaves_out_a_workaround(source):
    assert not [*missing_workarounds(build_of(checked_kernel(source)).allocated.code, GEN9)]
    assert not [*missing_workarounds(intel_executable(source, "k").code, GEN9)]


@pytest.mark.parametrize(
    ("source", "scalars", "old", "new", "risk"),
    [
        (MASK, 0, "(W) mov (1) null<1>:ud f0.0<0;1,0>:ud", "", "write to f0 unread"),
        (BREAK_BEFORE_ELSE, 1, "else.b (16) LANDING", "else (16) ENDIF", "can skip its endif"),
    ],
    ids=["flag", "else"],
)
def test_stored_code_without_a_workaround_is_sent_only_by_force(
    monkeypatch, tmp_path, source, scalars, old, new, risk
):
    install_only(monkeypatch, tmp_path, "intel")
    listing = checked_kernel(source, simd=16).listing("asm")
    kernel = gbetui.load(saved(tmp_path, "k.asm", listing.replace(old, new)))["k"]
    arguments = [np.zeros(48, np.int32) for _ in range(1 + scalars)] + [4] * scalars
    with pytest.raises(gbetui.Error, match="not sent") as raised:
        kernel.run(16, 16, *arguments, on="gpu")
    assert risk in raised.value.detail
    assert kernel.run(16, 16, *arguments, on="gpu", force=True).ending == "submitted, not executed"


@pytest.mark.parametrize(("type", "dtype"), [("long", np.int64), ("double", np.float64)])
def test_a_scan_of_qwords_has_no_stride_of_four(type, dtype):
    source = f"""kernel void k(global {type} *p) {{
        int i = get_global_id(0);
        p[i] = sub_group_scan_inclusive_add(p[i]);
    }}"""
    values = noise(8, dtype)
    kernel = assert_computes(source, (8, 8), [values], [np.cumsum(values)])
    wide = [each for each in instructions(kernel) if each.dst and each.dst.type.size == 8]
    assert {each.dst.stride for each in wide} == {1, 2}
    assert any("with stride 4" in why(kernel, each) for each in wide)


@pytest.mark.parametrize("statement", ["a[i] *= b[i]", "a[i] = b[0] * b[1]", "v[i] *= v[i].yzwx"])
def test_a_product_of_bytes_is_written_as_words(statement):
    source = f"""kernel void k(global char *a, global const char *b, global char4 *v) {{
        int i = get_global_id(0);
        {statement};
    }}"""
    arrays = [noise(64, np.int8, seed) for seed in range(3)]
    kernel = assert_agrees_with_pocl(source, (16, 16), *arrays)
    products = [each for each in instructions(kernel) if each.opcode is Opcode.MUL]
    assert {each.dst.type for each in products} == {Type.D, Type.W}
    assert "never lets an integer mul" in why(kernel, made_by(kernel, "widen_byte_product")[0])


def test_the_debugger_follows_a_thread_with_no_lane_through_the_landing():
    kernel = checked_kernel(BREAK_BEFORE_ELSE, simd=16)
    session = kernel.debug(16, 16, np.zeros(48, np.int32), np.full(32, 9, np.int32), 3)
    opcodes = [each.opcode for each in instructions(kernel)]
    session.run_to([opcodes.index(Opcode.BREAK)])
    session.step()
    visited = []
    for _ in range(4):
        visited.append((opcodes[session.position], session.thread.mask))
        session.variables()
        session.step()
    assert visited[:3] == [(Opcode.ELSE, 0), (Opcode.NOP, 0), (Opcode.ENDIF, 0)]
    assert visited[3][0] is Opcode.WHILE
    assert session.resume().reason == "finished" and not session.findings
