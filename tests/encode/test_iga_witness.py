"""iga64 agrees with our bits, in both directions."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode, split
from backend.encode.encoder import compact, encode
from backend.encode.gen8 import layout
from backend.encode.gen8.format import Gen8Format
from backend.encode.words import IS_COMPACTED
from backend.isa.executable import Executable
from backend.isa.instruction import Option, instructions_of
from backend.isa.listing import format_listing
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import NULL, Register, RegisterFile
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from tests.encode import iga
from tests.encode.kernels import compiled_sample, full_kernel
from tests.encode.vectors import GROUPS, program
from tests.inputs import SAMPLES

LATER_OPTIONS = {"CPS", "ExBSO", "NoAccSBSet", "NoPreempt", "Serialize"}

FORMAT = Gen8Format(GEN9)


def assembled(text):
    return split(encode(parse_assembly(text, "text", GEN9), GEN9).data)


def check_both_ways(executable):
    ours = split(encode(executable.code, GEN9).data)
    assert split(iga.assemble(format_listing(executable))) == ours
    assert assembled(iga.disassemble(b"".join(ours))) == ours


@pytest.mark.parametrize("group", GROUPS)
def test_the_vectors_agree_both_ways(group):
    text = program(GROUPS[group])
    theirs = iga.assemble(text)
    assert assembled(text) == split(theirs)
    decoded = decode(theirs, target=GEN9)
    assert not any(each.unusual_bits for each in instructions_of(decoded))
    check_both_ways(Executable(decoded, target=GEN9))
    check_both_ways(Executable(compact(decoded, GEN9), target=GEN9))


def test_the_vectors_cover_the_instruction_set():
    text = program([line for lines in GROUPS.values() for line in lines])
    instructions = instructions_of(parse_assembly(text, "vectors", GEN9))
    operands = [operand for each in instructions for _, operand in each.operands()]
    registers = [getattr(operand, "register", None) for operand in operands]
    assert {each.opcode for each in instructions} == GEN9.opcodes
    assert {each.function for each in instructions} >= set(MathFunction)
    assert {option for each in instructions for option in each.options} == set(
        Option
    ) - LATER_OPTIONS
    assert {operand.type for operand in operands} == GEN9.types
    assert {each.file for each in registers if isinstance(each, Register)} == set(RegisterFile)


@pytest.mark.parametrize("group", ["arithmetic", "channels", "regions", "types", "immediates"])
def test_we_compact_all_that_iga_does(group):
    text = program(GROUPS[group])
    ours = split(encode(compact(parse_assembly(text, "text", GEN9), GEN9), GEN9).data)
    theirs = split(iga.assemble(text, "-Xautocompact"))
    assert [n for n, (a, b) in enumerate(zip(ours, theirs, strict=True)) if len(a) > len(b)] == []


def iga_prints(instruction):
    has_null_src1 = any(getattr(each, "register", None) == NULL for each in instruction.sources[1:])
    return not (instruction.align16 or has_null_src1)


def random_compact_word(generator, opcode, fields):
    """Any entry of each table, with registers that exist in both files: number 0."""
    word = FORMAT.layout.header.opcode.place(opcode) | IS_COMPACTED.place(True)
    for field in fields:
        if field.table:
            word |= field.compact.place(generator.randrange(len(field.table)))
    return word


@pytest.mark.parametrize(
    ("opcodes", "fields"),
    [
        ([Opcode.MOV, Opcode.ADD], FORMAT.compaction.with_registers),
        ([Opcode.MAD], FORMAT.compaction.ternary),
    ],
    ids=["basic", "ternary"],
)
def test_the_compaction_tables_expand_as_in_iga(opcodes, fields):
    generator, ours = random.Random(9), {}
    for _ in range(6000):
        word = random_compact_word(generator, generator.choice(opcodes), fields)
        with suppress(Error):
            (instruction,) = decode(word.to_bytes(8, "little"), target=GEN9)
            if iga_prints(instruction):
                ours[word] = replace(instruction, unusual_bits=0)
    text = iga.disassemble(b"".join(word.to_bytes(8, "little") for word in ours))
    assert instructions_of(parse_assembly(text, "iga64", GEN9)) == list(ours.values())
    for field in fields:
        seen = {field.compact.read(word) for word in ours}
        for index in set(range(len(field.table))) - seen:
            assert layout.IS_ALIGN16.read(field.native.scatter(field.table[index])), field.name


def test_the_register_of_a_branch_keeps_a_written_region():
    text = "ret (8) r5.2<0;2,1>\nret (8) r5.2<2;2,1>\ncall (8) r6.0 r5.2<1;1,0>"
    assert assembled(text) == split(iga.assemble(text))


def test_a_listing_with_a_header_and_relocations_assembles():
    check_both_ways(full_kernel())


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_the_samples_agree_both_ways(path, simd):
    for executable in compiled_sample(path, simd):
        check_both_ways(executable)
