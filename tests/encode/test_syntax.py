"""What the assembler takes, and what it says of the rest."""

import pytest

from backend.base.errors import Error
from backend.isa.instruction import instructions_of
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_code, format_instruction, format_operand, operand_spans
from backend.isa.targets import GEN9
from tests.encode.vectors import GROUPS, program


def reprinted(text):
    return "\n".join(line.text for line in format_code(parse_assembly(text, "k.asm", GEN9)))


@pytest.mark.parametrize("group", GROUPS)
def test_printing_loses_nothing(group):
    text = program(GROUPS[group])
    assert parse_assembly(reprinted(text), "", GEN9) == parse_assembly(text, "", GEN9)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("mov (8|M0) r1:d r2:d", "mov (8) r1.0<1>:d r2.0<1;1,0>:d"),
        ("mov(8)r1:d r2.3:d // why", "mov (8) r1.0<1>:d r2.3<0;1,0>:d"),
        ("/* a\nb */ mov (1) r1:d /* c */ (1 << 4) - 2 * 3:d", "mov (1) r1.0<1>:d 10:d"),
        ("mov (1) r1:w 0xFFFF:w", "mov (1) r1.0<1>:w -1:w"),
        ("mov (1) r1:f 0x3FC00000:f", "mov (1) r1.0<1>:f 1.5:f"),
        ("mov (1) r1:f 0x1.8p1:f", "mov (1) r1.0<1>:f 3.0:f"),
        ("mov (1) r1:f 0.1:f", "mov (1) r1.0<1>:f 0.1:f"),
        ("mov (1) r1:f nan:f", "mov (1) r1.0<1>:f qnan(0x0):f"),
        ("cmp (1) (nz)f1 null:d r2:d 0:d", "cmp (1) (ne)f1.0 null<1>:d r2.0<0;1,0>:d 0:d"),
        ("mov (8) r[a0.2 - 8]:d 0:d {NoCompact}", "mov (8) r[a0.2,-8]<1>:d 0:d"),
        ("mad (8) r1:f r2:f r3.1:f r4:f", "mad (8) r1.0<1>:f r2.0<2;1>:f r3.1<0;0>:f r4.0<1>:f"),
        ("send (8) null r127 0x7 0x10 {EOT}", "send (8) null r127 0x27 0x00000010 {EOT}"),
        ("send (8) null r127 0x27 0x10", "send (8) null r127 0x27 0x00000010 {EOT}"),
        ("send (8) r1 r2 0xC r[a0.0]", "send (8) r1 r2 0xC r[a0.0]"),
        ("again: nop; jmpi again", "again:\nnop\n(W) jmpi again"),
        ("while (8) -32", "while (8) -32"),
        ("", ""),
    ],
)
def test_other_spellings(written, printed):
    assert reprinted(written) == printed


@pytest.mark.parametrize(
    "text",
    [
        "mov (8) r10.0<0>:d r20.0<3;5,7>:d",
        "mov (32) r127.40<3>:df r300.0<32;16,4>:ub",
        "mov (16|M4) r10.0<1>:b -3:b",
        "add (8) r10.0<1>:q 1:q 2:q",
        "mad (8) r10.0<2>:d acc0.0<2;1>:f r[a0.0]<8;2,1>:w 1.0:f",
        "mov (8) r10.0<1>:d r[a0.20,9000]<1,0>:d",
        "(f3.1) math.sin (8) (gt)f3.1 (sat)r10.0<1>:d null<0;1,0>:f",
        "send (8) r10 acc0 0xC r30.1",
        "mov (8) r10.0<2>.xz:f r20.0<1;4,1>.wzyx:f {Align16}",
    ],
)
def test_illegal_instructions_parse_and_print(text):
    assert reprinted(text) == text


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("nop\n  mvo (8) r1:d r2:d", 2, 3, "unknown opcode 'mvo'; did you mean mov?"),
        ("mov r1:d r2:d", 1, 5, "expected an execution size"),
        ("mov (3) r1:d r2:d", 1, 6, "1, 2, 4, 8, 16 or 32"),
        ("mov (8|M32) r1:d r2:d", 1, 8, "only 32 lanes"),
        ("mov (8) r1 r2:d", 1, 12, "expected a type"),
        ("mov (8) r1:int r2:d", 1, 12, "unknown type 'int'"),
        ("mov (8) 5:d r2:d", 1, 9, "expected a destination register"),
        ("add (8) r1:d r2:d\nnop", 1, 18, "expected a source operand, found the end of the line"),
        ("mov (8) r1:d r2:d r3:d", 1, 19, "expected the end of the instruction, found 'r3'"),
        ("mov (8) r1:d r2<8;8>:d", 1, 20, "expected ','"),
        ("mov (8) r1:w 70000:w", 1, 14, "does not fit the 16 bits"),
        ("mov (8) r1:f 2:f", 1, 14, "write 2.0"),
        ("mov (8) r1:d 2.5:d", 1, 14, "is an integer"),
        ("mov (8) r1:hf 1e9:hf", 1, 15, "does not fit :hf"),
        ("mov (8) r1:d 1/0:d", 1, 15, "division by zero"),
        ("mov (8) r1:d 1<<9999999:d", 1, 15, "a shift count"),
        ("mov (8) r1:d " + "(" * 5000, 1, 47, "nested too deeply"),
        ("mov (8) r1:d " + "9" * 5000 + ":d", 1, 14, "too long"),
        ("mov (8) r1:d 0x" + "a" * 500_000 + ":d", 1, 14, "too long"),
        ("mov (8) r99999:d 0:d", 1, 9, "there is no register r99999"),
        ("mov (8) r1:d r2:d {Compact}", 1, 20, "did you mean Compacted?"),
        ("mov (8) r1.xy:d r2:d", 1, 21, "needs {Align16}"),
        ("(f0.0) add (8) (lt)f1.0 r1:d r2:d r3:d", 1, 20, "the same flag"),
        ("cmp (8) (lq)f0.0 null:d r2:d r3:d", 1, 10, "unknown condition 'lq'"),
        ("math (8) r1:f r2:f", 1, 6, "as in math.inv"),
        ("\n\njmpi nowhere", 3, 6, "the label nowhere is not defined"),
        ("a:\nnop\na:", 3, 1, "already defined on line 1"),
        ("a: if (8) a", 1, 12, "the UIP"),
        ("nop /* open", 1, 5, "this comment never ends"),
        ("mov (1) r1:uq 0:uq/*@.data.other+0*/", 1, 22, "unknown segment"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_give_line_and_column(text, line, column, message):
    with pytest.raises(Error) as caught:
        parse_assembly(text, "k.asm", GEN9)
    assert str(caught.value).startswith(f"k.asm:{line}:{column}: ")
    assert message in caught.value.message


def test_instructions_know_their_lines():
    code = parse_assembly("// first\nnop\n\nhere:\n  nop /* a\n */\nnop", "k.asm", GEN9)
    assert [each.origin.location.line for each in instructions_of(code)] == [2, 5, 7]


def test_the_same_text_means_another_region_with_three_sources():
    code = parse_assembly("mad (8) r1<1>:f r2<2;1>:f r2<2;1>:f r1<1>:f", "", GEN9)
    assert code[0].sources[2].region.is_packed
    with pytest.raises(Error, match="expected ','"):
        parse_assembly("mad (8) r1:f r2<2;1>:f r3:f r4:f\nmov (8) r1:f r2<2;1>:f", "", GEN9)


def test_spans_find_each_operand_in_the_text():
    (instruction,) = parse_assembly("(W&f0.1) add (8) (lt)f0.1 (sat)r1:f -r2:f 1.5:f", "", GEN9)
    text = format_instruction(instruction)
    found = {name: text[start:end] for name, (start, end) in operand_spans(instruction).items()}
    assert found == {"dst": "(sat)r1.0<1>:f", "src0": "-r2.0<1;1,0>:f", "src1": "1.5:f"}
    assert found == {name: format_operand(instruction, name) for name in found}
