"""The reference: that it covers everything, and says the right thing about the row in hand."""

import gc
import re

import pytest

from backend.encode.bitfield import WordField
from backend.encode.gen8.format import Gen8Format
from backend.ir import opcodes as ir
from backend.isa.instruction import Condition, Option, instructions_of
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.rules.registry import RULES
from backend.isa.targets import GEN7_5, GEN9
from backend.isa.types import Type
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings, Stage
from gbetui.model.explorer import Explorer
from gbetui.model.reference.bit_fields import field_named
from gbetui.model.reference.index import all_topics
from gbetui.model.reference.instructions import instruction_tokens
from gbetui.model.reference.rows import phrases_at_cursor
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.encode import vectors
from tests.inputs import ILLEGAL_ASSEMBLY, SCALE, sample, saved
from tests.rules.vectors import VECTORS, parse


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("Gen opcode", [each.mnemonic for each in Opcode]),
        ("math function", [f"math.{each.mnemonic}" for each in MathFunction]),
        ("GBE IR opcode", [each.name for each in ir.Opcode]),
        ("type", [f":{each.suffix}" for each in Type]),
        ("register", [*RegisterFile]),
        ("condition", [f"({each})" for each in Condition]),
        ("option", [*Option]),
        ("message", [each.name.replace("_", " ") for each in GEN9.messages.kinds]),
        ("rule", [*RULES]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_has_a_topic(kind, names):
    written = {each.name.lower() for each in all_topics(GEN9) if each.kind == kind and each.text}
    assert {name.lower() for name in names} <= written


def test_each_bit_field_has_a_topic():
    _formats = [Gen8Format(target) for target in (GEN7_5, GEN9)]  # they make the fields
    names = {each.name for each in gc.get_objects() if issubclass(type(each), WordField)}
    assert len(names) > 80 and all(field_named(name).text for name in names)


def test_tokens_cover_every_form_of_instruction():
    texts = [
        *map(vectors.program, vectors.GROUPS.values()),
        *(each.text for each in VECTORS if each.target is GEN9),
    ]
    instructions = [each for text in texts for each in instructions_of(parse(text))]
    assert len(instructions) > 1000
    for instruction in instructions:
        text = rest = format_instruction(instruction)
        for start, end, _ in instruction_tokens(instruction, {}, "", GEN9):
            assert rest[start:end] == text[start:end] != ""  # none overlap
            rest = rest[:start] + " " * (end - start) + rest[end:]
        assert re.fullmatch(r"[ ()&|.,{}]*(/\*.*\*/)? *", rest), (text, rest)


@pytest.mark.parametrize(
    ("text", "token", "said"),
    [
        ("mov (8) r2.0<1>:w r4.1<8;2,1>:w", "<8;2,1>", "Element 1 2 9 10 17 18 25 26"),
        ("mov (16) r2.4<2>:w r4.0<0;1,0>:w", "r2.4", "dst, from byte 8 of r2 to byte 5 of r4"),
        ("mov (8) r2.0<1>:w r4.0<8;8,1>:w", ":w", "-32,768 to 32,767"),
        ("(~f1.0) mov (8|M8) r2.0<1>:d 1:d", "~f1.0", "reads f1.0, inverted"),
        ("(~f1.0) mov (8|M8) r2.0<1>:d 1:d", "M8", "bits 8-15"),
        ("and (8) r2.0<1>:d ~r3.0<8;8,1>:d 1:d", "~", "Inverts"),
        ("math.log (8) r2.0<1>:f r3.0<8;8,1>:f", "log", "log2(src0)"),
        ("send (16) r14 r12 0xC 0x04205E01", "0x04205E01", "2 registers returned to dst"),
        ("send (16) r14 r12 0xC 0x04205E01", "0x04205E01", "binding table index 1"),
        ("sends (16) null r12 r14 0x8C 0x04025EFE", "0x8C", "data port 1"),
        ("sends (16) null r12 r14 0x8C 0x04025EFE", "r14", "src1 is r14-r15: data"),
    ],
)
def test_a_token_is_explained_for_its_instruction(text, token, said):
    (instruction,) = instructions_of(parse_assembly(text, "k.asm", GEN9))
    topic = next(
        e for a, b, e in instruction_tokens(instruction, {}, "", GEN9) if text[a:b] == token
    )
    words = " ".join([topic.text, *map(" ".join, [*topic.here, *topic.facts])]).split()
    assert said in " ".join(words)


@pytest.mark.parametrize("name", ["histogram.cl", "mixed_pointers.cl", "private_array.cl"])
def test_every_compiled_row_has_its_opcode_explained(name):
    document = open_file(str(sample(name)), Settings())
    explorer = Explorer(document, document.unit(None))
    for stage, listing in explorer.listings.items():
        for row in range(len(listing)):
            explorer.unfold_to(stage, row)
            tokens = [token for phrase in phrases_at_cursor(explorer) for token in phrase.tokens]
            if listing.origins[row]:
                kinds = [token.topic.kind for token in tokens]
                wanted = "LLVM IR" if stage is Stage.LLVM else "opcode"
                assert any(kind.endswith(wanted) for kind in kinds), listing.text(row)


@both_sizes
@drives_app
async def test_keys_and_clicks_choose_the_token(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), size) as user:
        await user.press("space e")
        assert "add  Gen opcode" in user.text and "dst = src0 + src1" in user.text
        await user.press("right", "right", "right")
        assert "destination stride" in user.text
        y = next(
            y
            for y, line in enumerate(user.lines)
            if line.startswith(" add (8)") and "Reference" in user.lines[y - 1]
        )
        await user.pilot.click(offset=(user.lines[y].index(":w"), y))
        assert "OpenCL's short" in user.text
        await user.pilot.click(offset=(5, y + 1))
        assert "dst-stride-exec-type  rule" in user.text and "Legal" in user.text
        await user.press("down")
        assert "mov  Gen opcode" in user.text
        await user.press("/")
        await user.enter("lzd")
        assert "Counts the leading zeros" in user.text
        await user.press("escape", "6", "space e", "left")
        assert "bit field" in user.text
        await user.press("escape")
        assert "mov (8) r8" in user.cursor_line


@drives_app
async def test_a_right_click_in_a_pane_explains_that_token(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SCALE), SMALL) as user:
        await user.press("z")
        y = next(y for y, line in enumerate(user.lines) if "global const" in line)
        await user.pilot.click(offset=(user.lines[y].index("global"), y), button=3)
        await user.until(lambda: "Reference" in user.text)
        assert "global  OpenCL C" in user.text
        await user.press("up")
        assert "No word of this row has an entry" in user.text
