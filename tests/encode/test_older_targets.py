"""Gen7.5, Gen8 and Gen11 have their own bits, and iga64 agrees with them in both directions."""

import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import gbetui
from backend.base.errors import Error
from backend.encode.decoder import decode, split
from backend.encode.encoder import compact, encode, encode_each
from backend.encode.fields import explain_bits
from backend.encode.gen8.format import Gen8Format
from backend.encode.words import IS_COMPACTED
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.listing import format_listing
from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN7_5, GEN8, GEN9, GEN11
from gbetui.model.reference.bit_fields import field_named
from tests.encode import iga
from tests.encode.vectors import GROUPS, program

OLDER = pytest.mark.parametrize("target", [GEN7_5, GEN8, GEN11], ids=lambda target: target.name)


def _gen11_lines():
    regions = [f"<{v};{h}>" for v, h in product((0, 2, 4, 8), (0, 1, 2, 4)) if v >= h]
    for n, region in enumerate(regions):
        last = f"<{(0, 1, 2, 4)[n % 4]}>"
        yield f"mad (8) r10.4<{n % 2 + 1}>:w r21.{n}{region}:b r32.3{region}:uw r43.7{last}:d"
    for dst, source in product(("ub", "b", "uw", "w", "ud", "d"), repeat=2):
        yield f"mad (8) r10.0<1>:{dst} r21.1<2;1>:{source} r32.2<0;0>:{dst} r43.3<1>:{source}"
    for type, value in (("w", "-3"), ("uw", "0xFFFF"), ("hf", "1.5")):
        yield f"mad (8) r10.0<1>:{type} {value}:{type} -r32.0<2;1>:{type} (abs)r4.0<0>:{type}"
        yield f"mad (8) r10.0<1>:{type} -r21.0<8;1>:{type} r32.0<2;1>:{type} {value}:{type}"
    yield "mad (8) acc1.2<1>:f r1.0<2;1>:f acc0.3<2;1>:f r4.0<0>:f {NoPreempt}"
    yield "sends (8) null r21 r32 0x4C 0x02026E01 {NoPreempt}"
    yield "rol (8) r10.0<1>:ud r2.0<8;8,1>:ud 3:ud"
    yield "ror (16) r10.0<1>:uw r2.0<8;8,1>:uw r3.0<8;8,1>:uw"
    yield "movi (8) r10.0<1>:ud r[a0.0]<1,0>:ud null<0;1,0>:ud"
    yield "movi (8) r10.0<1>:ud r[a0.0]<1,0>:ud 0x1234:uv"


_OWN_LINES = {
    GEN7_5: [
        "f16to32 (8) r10.0<1>:f r2.0<8;8,1>:w",
        "f32to16 (8) r10.0<2>:w r2.0<8;8,1>:f",
        "else (8) END",
        "else (16|M16) TOP {Switch}",
    ],
    GEN8: [],
    GEN11: list(_gen11_lines()),
}
_MIXED_SOURCES = r"mad .* r21\S*:f .*:hf|mad .* r21\S*:hf .*:f"  # iga64 drops the other type
# What only one side encodes. docs/binaries.md gives the reasons.
_DISPUTED = {
    GEN7_5: r"send .*Atomic|brc|brd \(8\) r|brd .*TOP|else \(8\) \w+ \w+|math.pow \(8\) \(sat|"
    + _MIXED_SOURCES,
    GEN8: _MIXED_SOURCES,
    GEN11: r"movi \(\d+\)  ",
}


def refused_by_iga(lines, target):
    """It stops after some errors, so ask again without those."""
    refused = set()
    while True:
        rest = [line for line in lines if line not in refused]
        try:
            iga.assemble(program(rest), target=target)
            return refused
        except iga.IgaError as error:
            numbers = re.findall(r"line (\d+)\.\d+: error", str(error))
            assert numbers, error
            refused |= {rest[int(number) - 3] for number in numbers}


def is_encoded(line, target):
    with suppress(Error):
        return bool(encode(parse_assembly(program([line]), "", target), target))
    return False


def assembled(text, target):
    return split(encode(parse_assembly(text, "text", target), target).data)


@OLDER
def test_the_vectors_agree_both_ways(target):
    lines = [*(line for group in GROUPS.values() for line in group), *_OWN_LINES[target]]
    lines = [line for line in lines if not re.search(_DISPUTED[target], line)]
    refused = refused_by_iga(lines, target)
    assert refused.isdisjoint(_OWN_LINES[target])
    assert [line for line in sorted(refused) if is_encoded(line, target)] == []
    text = program([line for line in lines if line not in refused])
    theirs = iga.assemble(text, target=target)
    assert assembled(text, target) == split(theirs)
    decoded = decode(theirs, target=target)
    instructions = instructions_of(decoded)
    assert not any(each.unusual_bits for each in instructions)
    assert target.opcodes - {each.opcode for each in instructions} <= {Opcode.BRC}
    for code in (decoded, compact(decoded, target)):
        ours = encode(code, target).data
        listing = format_listing(Executable(code, target=target))
        assert split(iga.assemble(listing, target=target)) == split(ours)
        assert assembled(iga.disassemble(ours, True, target=target), target) == split(ours)
    names = {field.name for piece in split(ours)[::5] for field in explain_bits(piece, target)}
    assert all(field_named(name).text for name in names)


@OLDER
def test_the_compaction_tables_expand_as_in_iga(target):
    fields = [field for field in Gen8Format(target).compaction.with_registers if field.table]
    generator = random.Random(11)
    ours = {}
    for _ in range(3000):
        word = generator.choice([0x01, 0x40]) | IS_COMPACTED.place(True)  # mov or add
        for field in fields:
            word |= field.compact.place(generator.randrange(len(field.table)))
        with suppress(Error):
            (instruction,) = decode(word.to_bytes(8, "little"), target=target)
            has_null_src1 = NULL in [getattr(s, "register", 0) for s in instruction.sources[1:]]
            if not (instruction.align16 or has_null_src1):  # iga64 prints neither
                ours[word] = replace(instruction, unusual_bits=0)
    text = iga.disassemble(b"".join(word.to_bytes(8, "little") for word in ours), target=target)
    assert instructions_of(parse_assembly(text, "iga64", target)) == list(ours.values())
    (types,) = (field for field in fields if field.compact.name == "type index")
    assert len({types.compact.read(word) for word in ours}) == len(types.table)


@OLDER
def test_flipped_bits_decode_exactly_or_are_refused(target):
    lines = [line for group in GROUPS.values() for line in group[::9]] + 9 * _OWN_LINES[target]
    pieces = [assembled(program([line]), target)[1] for line in lines if is_encoded(line, target)]
    generator = random.Random(7)
    outcomes = Counter()
    for _ in range(1500):
        piece = generator.choice(pieces)
        word = int.from_bytes(piece, "little")
        for _ in range(generator.randint(1, 4)):
            word ^= 1 << generator.randrange(8 * len(piece))
        data = word.to_bytes(len(piece), "little")
        try:
            code = decode(data, target=target)
        except Error:
            outcomes["refused"] += 1
            continue
        outcomes["decoded"] += 1
        assert encode(code, target).data == data
        if len(instructions_of(code)) > 1:  # it became two compact ones
            continue
        (instruction,) = instructions_of(code)
        no_mask = instruction.no_mask or instruction.opcode is Opcode.JMPI  # its text implies (W)
        meant = [replace(instruction, unusual_bits=0, no_mask=no_mask)]
        text = format_listing(Executable(code, target=target))
        assert instructions_of(parse_assembly(text, "", target)) == meant, text
    assert min(outcomes["refused"], outcomes["decoded"]) > 100


@pytest.mark.parametrize(
    ("target", "line", "reason"),
    [
        (GEN7_5, "mov (8) r2.0<1>:hf r3.0<8;8,1>:f", "dst type cannot be :hf"),
        (GEN7_5, "goto (8) TOP END", "opcode cannot be goto"),
        (GEN7_5, "else (8) TOP END", "else takes one target"),
        (GEN8, "sends (8) null r2 r3 0x4C 0x02026E01", "opcode cannot be sends"),
        (GEN8, "mad (8) r2.0<1>:f r3.0<2;1>:f r4.0<2;1>:hf r5.0<1>:f", "share one type field"),
        (GEN9, "f16to32 (8) r2.0<1>:f r3.0<8;8,1>:w", "opcode cannot be f16to32"),
        (GEN11, "mad (8) r2.0<1>:f 1.0:f r4.0<2;1>:f r5.0<1>:f", "an immediate has 16 bits"),
        (GEN11, "mad (8) r2.0<1>:f r3.0<2;1>:d r4.0<2;1>:f r5.0<1>:f", "all floats or all"),
    ],
)
def test_what_a_generation_lacks_has_no_encoding(target, line, reason):
    error = encode_each(parse_assembly(program([line]), "", target), target)[1]
    assert reason in error.reason


def test_haswell_converts_half_floats_in_words():
    text = """
        mov (1) r2.0<1>:f -1.5:f
        f32to16 (1) r3.0<2>:w r2.0<0;1,0>:f
        f16to32 (1) r4.0<1>:f r3.0<0;1,0>:w
    """
    (kernel,) = gbetui.compile(text, target="hsw", name="k.asm").kernels.values()
    assert kernel.findings == []
    registers = kernel.run().registers
    assert registers[3].view(np.uint16)[0] == 0xBE00
    assert registers[4].view(np.float32)[0] == -1.5
