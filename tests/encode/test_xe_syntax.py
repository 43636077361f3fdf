"""Xe's assembly and bits without a witness: errors, explanations, and mutated input."""

import random
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode, split
from backend.encode.encoder import EncodingError, compact, encode, encode_each
from backend.encode.fields import explain_bits
from backend.isa.annotations import has_room_for
from backend.isa.executable import Executable
from backend.isa.instruction import Annotation, Pipe, TokenUse, TruthTable, instructions_of
from backend.isa.listing import format_listing
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.regions import extent
from backend.isa.targets import XE2, XE_HPG, XE_LP, XE_LPG, find_target
from gbetui.model.reference.bit_fields import field_topic
from gbetui.model.reference.instructions import instruction_tokens
from tests.encode.fields import check_fields
from tests.encode.test_properties import mutated_text
from tests.encode.vectors import program
from tests.encode.xe_lines import SEED, XeLines

each_target = pytest.mark.parametrize("target", [XE_LP, XE_HPG, XE_LPG, XE2], ids=lambda t: t.name)
ADD = "add (8) r2.0<1>:d r4.0<1;1,0>:d r6.0<1;1,0>:d"
MAD = "mad (8) r2.0<1>:f r4.0<1;0>:f r5.0<1;0>:f r6.0<1>:f"


def parsed(text, target):
    (instruction,) = parse_assembly(text, "k.asm", target)
    return instruction


@cache
def lines_of(target):
    return XeLines(target, SEED).program(400)


@cache
def code_of(target):
    return compact(parse_assembly(program(lines_of(target)), "", target), target)


@pytest.mark.parametrize(
    ("target", "written", "printed"),
    [
        ("tgllp", f"{ADD} {{$3.dst, Compacted, @2}}", f"{ADD} {{Compacted,@2,$3.dst}}"),
        ("tgllp", "sync.allrd 0xA", "sync.allrd ($1,$3)"),
        ("tgllp", "mad (8) r2:f r4:f r5.1:f r6:f", MAD.replace("5.0<1;", "5.1<0;")),
        ("tgllp", "mov (8) acc2:f acc9:f", "mov (8) acc2.0<1>:f mme1.0<1;1,0>:f"),
        ("dg2", "send.dc1 (8) null r2 r4 0x80 0x1", "send.dc1 (8) null r2 r4:2 0x0 0x00000001"),
        ("dg2", "send.slm (8) r1 r2 r4:1 a0.2 a0.0", "send.slm (8) r1 r2 r4:1 a0.2 a0.0 {ExBSO}"),
        ("dg2", "dpas.8x2 (8) r2:d null:d r4:s8 r6:u4", "dpas.8x2 (8) r2:d null:d r4:b r6.0:u4"),
    ],
)
def test_a_line_prints_in_its_usual_form(target, written, printed):
    assert format_instruction(parsed(written, find_target(target))) == printed


def test_every_truth_table_prints_as_an_expression_that_means_it():
    bfn = parsed("bfn.(s0&~s2|s1&s2) (8) r2:d r4:d r5:d r6:d", XE_HPG)
    assert bfn.subfunction == TruthTable(0xCA)
    for table in map(TruthTable, range(256)):
        text = format_instruction(replace(bfn, subfunction=table))
        assert parsed(text, XE_HPG).subfunction == table


@pytest.mark.parametrize(
    ("target", "text", "said"),
    [
        ("tgllp", f"{ADD} {{@8}}", "a distance is 1 to 7"),
        ("tgllp", f"{ADD} {{@1,@2}}", "holds one distance"),
        ("tgllp", f"{ADD} {{$1.dst,$2.dst}}", "holds one token"),
        ("tgllp", f"{ADD} {{I@1}}", "xe-lp has no {I@1}"),
        ("tgllp", f"{ADD} {{$16.dst}}", "xe-lp has no {$16.dst}"),
        ("tgllp", "send (8) r2 r4 0xC 0x1", "a shared function, as in send.dc1"),
        ("tgllp", "send.ugm (8) r2 r4 null 0 0", "unknown shared function of xe-lp 'ugm'"),
        ("tgllp", "send.dc1 (8) r2 r4 r5:1 0 0", "src1's length in bits 10:6"),
        ("tgllp", "send.ts (8) null r4 null 0x27 0x10", "bits 0x27 have no place"),
        ("tgllp", MAD.replace("r2.0", "r2.1"), "dst byte offset must be a multiple of 8"),
        ("tgllp", MAD.replace("r4.0<1;0>", "1.0"), "an immediate has 16 bits"),
        ("tgllp", MAD.replace("<1;0>", "<2;1>"), "vertical stride cannot be 2, only 0, 1, 4, 8"),
        ("tgllp", "mov (8) r2:bf r4:f", "xe-lp has no :bf"),
        ("tgllp", "div (8) r2:f r4:f r6:f", "xe-lp has no math.fdiv, so multiply by math.inv"),
        ("dg2", f"{ADD} {{I@1,$2.dst}}", "only as {@n,$t.dst}; put one on a sync.nop"),
        ("dg2", "mov (8) r2:d r4:u4", "only dpas takes :u4"),
        ("dg2", "bfn.(s0&s3) (8) r2:d r4:d r5:d r6:d", "expected s0, s1 or s2"),
        ("dg2", "bfn.0xCA (8) r2:d -r4:d r5:d r6:d", "bfn has no modifiers"),
        ("lnl", "send.ugm (16) r2 r4 null:0 0 0 {I@1}", "waits only while it takes a token"),
        ("lnl", f"{ADD} {{AccWrEn}}", "add on xe2 has no bit for AccWrEn"),
        ("lnl", ADD.replace("(8)", "(4|M4)"), "must be a multiple of 8"),
        ("skl", f"{ADD} {{@1}}", "scoreboard annotations came with xe-lp"),
        ("skl", "send.dc1 (8) r2 r4 null 0 0", "send.dc1 and its like are for xe-lp and later"),
    ],
)
def test_an_error_says_what_is_wrong_and_where(target, text, said):
    target = find_target(target)
    with pytest.raises(Error, match=re.escape(said)) as caught:
        encode(parse_assembly(f"nop\n{text}", "k.asm", target), target)
    assert caught.value.location.line == 2


@pytest.mark.parametrize(
    ("target", "text", "sizes"),
    [
        (XE_HPG, "dpas.8x8 (8) r2:f r10:f r20:hf r30:hf", [256, 256, 256, 256]),
        (XE_HPG, "dpas.8x2 (8) r2:d r10:d r20:s4 r30:ub", [64, 64, 128, 64]),
        (XE_HPG, "dpasw.8x8 (8) r2:d r10:d r20:b r30:b", [256, 256, 256, 128]),
        (XE2, "dpas.8x4 (16) r2:bf r10:f r20:bf r30:bf", [128, 256, 512, 128]),
    ],
)
def test_the_operands_of_a_matrix_product_cover_their_matrices(target, text, sizes):
    dpas = parsed(text, target)
    assert [len(extent(dpas, *each, target)) for each in dpas.operands()] == sizes


@each_target
def test_an_annotation_for_which_there_is_room_comes_back_from_its_bits(target):
    annotations = [
        Annotation(distance, pipe if distance else None, token, use)
        for distance, token in ((3, None), (0, 9), (3, 9))
        for pipe in (None, *Pipe)
        for use in (TokenUse if token else [TokenUse.TAKE])
    ]
    by_opcode = {each.opcode: each for each in instructions_of(code_of(target)) if not each.jip}
    annotated = [
        replace(each, annotation=annotation)
        for each in by_opcode.values()
        for annotation in set(annotations)
        if has_room_for(annotation, each, target)
    ]
    assert len(annotated) > 150
    decoded = decode(encode(annotated, target).data, target=target)
    assert [each.annotation for each in decoded] == [each.annotation for each in annotated]


@each_target
def test_each_bit_and_each_word_of_an_instruction_is_explained(target):
    code = code_of(target)
    for instruction, data in zip(
        instructions_of(code), split(encode(code, target).data), strict=True
    ):
        check_fields(data, target)
        fields = explain_bits(data, target)
        assert all(field_topic(field).text for field in fields)
        text = rest = format_instruction(instruction)
        for start, end, _ in instruction_tokens(instruction, {}, "", target):
            assert rest[start:end] == text[start:end] != ""  # none overlap
            rest = rest[:start] + " " * (end - start) + rest[end:]
        assert re.fullmatch(r"[ ()&|.,{}]*", rest), (text, rest)


def test_the_bits_of_an_annotation_are_shown_in_its_syntax():
    data = encode([parsed(f"{ADD} {{A@2,$19.dst}}", XE2)], XE2).data
    field = next(each for each in explain_bits(data, XE2) if each.name == "scoreboard")
    assert (field.place, field.binary, field.meaning) == ("17:8", "1101010011", "A@2,$19.dst")


def check_decoded(data, code, target):
    """It encodes to the same bytes, and its text says all that those bytes mean."""
    assert encode(code, target).data == data
    text = format_listing(Executable(code, target=target))
    meant = [  # as in IGA, jmpi implies (W)
        replace(each, unusual_bits=0, no_mask=each.no_mask or each.opcode is Opcode.JMPI)
        for each in instructions_of(code)
    ]
    assert instructions_of(parse_assembly(text, "", target)) == meant, data.hex()
    for piece in split(data):
        check_fields(piece, target)


@each_target
def test_mutated_bytes_decode_faithfully_or_give_an_error(target):
    generator = random.Random(SEED)
    pieces = split(encode(code_of(target), target).data)
    decoded = []
    for _ in range(1000):
        word = int.from_bytes(generator.choice(pieces), "little")
        for _ in range(generator.randint(1, 5)):
            word ^= 1 << generator.randrange(128)
        data = generator.choice([word.to_bytes(16, "little")] * 3 + [generator.randbytes(8)])
        with suppress(Error):
            decoded.append((data, decode(data, target=target)))
    assert 200 < len(decoded) < 900
    for data, code in decoded:
        check_decoded(data, code, target)


@each_target
def test_mutated_text_assembles_faithfully_or_gives_an_error(target):
    generator = random.Random(SEED)
    lines = lines_of(target)
    vocabulary = sorted({*re.findall(r"\w+|.", " ".join(lines_of(XE2) + lines_of(XE_LP)))})
    accepted = []
    for _ in range(1000):
        line = mutated_text(generator, generator.choice(lines), vocabulary)
        with suppress(Error):
            accepted.append(parse_assembly(f"TOP:\n{line}\nEND:", "", target))
    assert 50 < len(accepted) < 900
    for code in accepted:
        printed = format_listing(Executable(code, target=target))
        again = parse_assembly(printed, "", target)
        assert format_listing(Executable(again, target=target)) == printed
        pieces = encode_each(compact(code, target), target)
        if not any(isinstance(piece, EncodingError) for piece in pieces):
            data = b"".join(pieces)
            check_decoded(data, decode(data, target=target), target)
