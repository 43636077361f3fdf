"""iga64 agrees with our bits for the Xe targets, in both directions."""

import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode, split
from backend.encode.encoder import compact, encode, encoding_of
from backend.encode.gen12.format import Gen12Format
from backend.encode.words import IS_COMPACTED
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.listing import format_listing
from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL, Register, RegisterFile
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_instruction
from backend.isa.targets import XE2, XE_HPG, XE_LP, XE_LPG, find_target
from tests.encode import iga
from tests.encode.roundtrip_suite import check_program
from tests.encode.vectors import program
from tests.encode.xe_lines import SEED, XeLines
from tests.piglit.corpus import chosen_programs

STORED = Path(__file__).with_name("xe_vectors.tsv")
each_target = pytest.mark.parametrize("target", [XE_LP, XE_HPG, XE_LPG, XE2], ids=lambda t: t.name)
each_format = pytest.mark.parametrize("target", [XE_LP, XE_HPG, XE2], ids=lambda t: t.name)


def assembled(text, target):
    return split(encode(parse_assembly(text, "text", target), target).data)


@each_target
def test_random_lines_agree_both_ways(target):
    text = program(XeLines(target, SEED).program(1200))
    theirs = iga.assemble(text, target=target)
    assert assembled(text, target) == split(theirs)
    decoded = decode(theirs, target=target)
    assert {each.opcode for each in instructions_of(decoded)} == target.opcodes - {Opcode.ILLEGAL}
    assert not any(each.unusual_bits for each in instructions_of(decoded))
    assert iga.assemble(format_listing(Executable(decoded, target=target)), target=target) == theirs
    assert assembled(iga.disassemble(theirs, True, target=target), target) == split(theirs)


def is_plain(instruction):
    """IGA knows few architecture registers, and drops what these opcodes have no use for."""
    for name, operand in instruction.operands():
        register = getattr(operand, "register", None)
        is_special = isinstance(register, Register) and register.file is not RegisterFile.GRF
        if is_special and (register != NULL or operand.subregister or name not in ("dst", "src0")):
            return False
    return not (
        instruction.opcode is Opcode.DPAS and (instruction.predicate or instruction.condition)
    )


def compact_instructions(target, opcode):
    """Random entries of each table. Registers are number 0, which both files have."""
    generator = random.Random(SEED)
    start = encoding_of(target).opcode_numbers[opcode] | IS_COMPACTED.place(True)
    format = Gen12Format(target)
    fields = [each for each in format.compact_fields_of(start) if each.table]
    for _ in range(700):
        word = start
        for field in fields:
            word |= field.compact.place(generator.randrange(len(field.table)))
        with suppress(Error):
            last = format.compact_fields_of(word)[-1].compact
            if last.name.endswith("immediate"):
                word = word & ~last.mask | last.scatter(generator.getrandbits(12))
            (instruction,) = decode(word.to_bytes(8, "little"), target=target)
            if is_plain(instruction):
                yield word.to_bytes(8, "little"), replace(instruction, unusual_bits=0)


@each_format
@pytest.mark.parametrize("opcode", [Opcode.MOV, Opcode.ADD, Opcode.MAD], ids=lambda op: op.mnemonic)
def test_compact_words_expand_and_compress_as_in_iga(target, opcode):
    words = dict(compact_instructions(target, opcode))
    assert len(words) > 150
    text = iga.disassemble(b"".join(words), True, target=target)
    assert instructions_of(parse_assembly(text, "iga64", target)) == list(words.values())
    ours = "\n".join(map(format_instruction, words.values()))
    unmarked = ours.replace("{Compacted}", "").replace(",Compacted", "")
    compacted = compact(parse_assembly(unmarked, "", target), target)
    theirs = iga.assemble(unmarked, "-Xautocompact", target=target)
    assert split(encode(compacted, target).data) == split(theirs)


def stored_vectors(target):
    rows = (line.split("\t") for line in STORED.read_text().splitlines() if line[0] != "#")
    return {text: bytes.fromhex(data) for name, data, text in rows if find_target(name) is target}


def test_the_stored_vectors_of_xe2_assemble_and_disassemble():
    """These need no iga64, so they also run where only Debian 12's is installed."""
    vectors = stored_vectors(XE2)
    opcodes = set()
    for text, data in vectors.items():
        assert assembled(text, XE2) == [data], text
        (instruction,) = instructions_of(decode(data, target=XE2))
        assert instruction.jip or assembled(format_instruction(instruction), XE2) == [data], text
        opcodes.add(instruction.opcode)
    assert opcodes == XE2.opcodes - {Opcode.ILLEGAL}


def test_the_stored_vectors_are_igas():
    vectors = stored_vectors(XE2)
    assert split(iga.assemble("\n".join(vectors), "-n", target=XE2)) == list(vectors.values())


def test_xe_lpg_has_the_bits_of_xe_hpg_but_for_the_tokens_of_doubles():
    """Debian 12's iga64 witnesses Xe-HPG, and so this."""
    text = program(XeLines(XE_LPG, SEED).program(300))
    assert assembled(text, XE_LPG) == assembled(text, XE_HPG)
    add = "add (8) r2.0<1>:df r4.0<1;1,0>:df r6.0<1;1,0>:df "
    assert assembled(add + "{@2,$3}", XE_LPG) == assembled(add + "{@2,$3.dst}", XE_HPG)


@pytest.fixture(scope="module")
def programs():
    return chosen_programs([])[::300]


@each_target
def test_a_sample_of_piglit_makes_the_round_trip(target, programs):
    reports = [check_program(each, target.name) for each in programs]
    assert [failure for report in reports for failure in report.failures] == []
    assert sum(report.counts["instructions"] for report in reports) > 200
