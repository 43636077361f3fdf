"""Random and mutated input: only Error is raised, and what is accepted holds together.

Set PROPERTY_SEED for other inputs than the usual ones.
"""

import os
import random
import re
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest

from backend.base.errors import Error, Location
from backend.encode.binaries import read_binary, read_raw
from backend.encode.containers import elf
from backend.encode.decoder import decode, split
from backend.encode.encoder import EncodingError, compact, encode, encode_each
from backend.encode.zebin_writer import write_zebin
from backend.isa.describe import brief_send
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.listing import format_listing, parse_listing
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from tests.encode.fields import check_fields
from tests.encode.kernels import FULL_LISTING, full_kernel
from tests.encode.ocloc import TINY, WITH_DATA, ZEBIN, compiled
from tests.encode.vectors import GROUPS, program

_TOKEN = re.compile(r"\w+|\s+|.")
_EXTREME_NUMBERS = (0, 1, 3, 31, 32, 128, 255, 256, 4096, 1 << 16, (1 << 31) - 1, (1 << 32) - 1)
_ODD_TOKENS = [*"(){}[]<>;:,.-~|&\"'\\\n\0é٣²", "/*", "//", "/*@", "9" * 30, "1e999", "0x", ""]


@pytest.fixture
def generator(request):
    return random.Random(f"{request.node.name} {os.environ.get('PROPERTY_SEED', '')}")


@cache
def valid_instructions(group):
    code = parse_assembly(program(GROUPS[group]), "", GEN9)
    return split(encode(code, GEN9).data) + split(encode(compact(code, GEN9), GEN9).data)


def mutated_text(generator, text, vocabulary):
    tokens = _TOKEN.findall(text)
    words = [position for position, token in enumerate(tokens) if token.isalnum()]
    for _ in range(generator.randint(1, 2)):
        if generator.random() < 0.6:  # a near miss, which gets past the syntax
            position = generator.choice(words)
            alike = [each for each in vocabulary if each[:1] == tokens[position][:1]]
            choices = _EXTREME_NUMBERS if tokens[position].isdigit() else alike
            tokens[position] = str(generator.choice(choices or vocabulary))
        else:
            position = generator.randrange(len(tokens))
            new = generator.choice(generator.choice([vocabulary, vocabulary, _ODD_TOKENS]))
            tokens[position] = generator.choice([new, new, tokens[position] + new])
    return "".join(tokens)


def mutated_bytes(generator, data):
    data = bytearray(data)
    for _ in range(generator.randint(1, 3)):
        position = generator.randrange(len(data))
        if generator.random() < 0.5:
            data[position] ^= 1 << generator.randrange(8)
        else:
            position -= position % 4
            data[position : position + 4] = generator.choice(_EXTREME_NUMBERS).to_bytes(4, "little")
    return bytes(data)


def check_decoded(data, code):
    """It encodes to the same bytes, and its text says all that those bytes mean."""
    assert encode(code, GEN9).data == data
    text = format_listing(Executable(code, target=GEN9))
    meant = [  # as in IGA, jmpi implies (W)
        replace(each, unusual_bits=0, no_mask=each.no_mask or each.opcode is Opcode.JMPI)
        for each in instructions_of(code)
    ]
    assert instructions_of(parse_assembly(text, "", GEN9)) == meant, data.hex()
    for piece in split(data):
        check_fields(piece)


def check_executable(executable):
    """What opened can be listed and reopened, and built or refused."""
    reopened = parse_listing(format_listing(executable), "", GEN9)
    assert (reopened.interface, reopened.pointers) == (executable.interface, executable.pointers)
    assert reopened.segments == executable.segments
    for instruction in instructions_of(executable.code):
        brief_send(instruction, executable.interface)
    try:
        data = write_zebin([executable])
    except Error:
        return
    if executable.code:
        (kernel,) = read_binary(data, "")
        assert kernel.executable.interface.parameters == executable.interface.parameters


def accepted(read, inputs, **options):
    """Each input that `read` takes, with what it gives."""
    for each in inputs:
        try:
            yield each, read(each, "input", **options)
        except Error as error:
            assert error.message
            assert error.location.file == "input"


@pytest.mark.parametrize("group", GROUPS)
def test_decoding_instructions_with_flipped_bits(group, generator):
    def flipped():
        data = generator.choice(valid_instructions(group))
        word = int.from_bytes(data, "little")
        for _ in range(generator.randint(1, 6)):
            word ^= 1 << generator.randrange(8 * len(data))
        return word.to_bytes(len(data), "little")

    decoded = list(accepted(decode, (flipped() for _ in range(300)), target=GEN9))
    assert len(decoded) > 50
    for data, code in decoded:
        check_decoded(data, code)


def test_decoding_random_bytes(generator):
    inputs = (generator.randbytes(generator.choice([8, 16, 16, 21])) for _ in range(10_000))
    decoded = list(accepted(read_raw, inputs, target=GEN9))
    assert len(decoded) > 200
    for _, raw in decoded:
        check_decoded(raw.code, raw.executable.code)


@pytest.mark.parametrize("group", GROUPS)
def test_assembling_mutated_lines(group, generator):
    vocabulary = sorted({*_TOKEN.findall(" ".join(" ".join(each) for each in GROUPS.values()))})
    lines = (
        mutated_text(generator, generator.choice(GROUPS[group]), vocabulary) for _ in range(400)
    )
    parsed = list(accepted(parse_assembly, (f"TOP:\n{line}\nEND:" for line in lines), target=GEN9))
    assert len(parsed) > 10
    for text, code in parsed:
        printed = format_listing(Executable(code, target=GEN9))
        again = parse_assembly(printed, "", GEN9)
        assert format_listing(Executable(again, target=GEN9)) == printed, text
        compact(code, GEN9)
        pieces = encode_each(code, GEN9)
        if not any(isinstance(piece, EncodingError) for piece in pieces):
            data = b"".join(pieces)
            check_decoded(data, decode(data, target=GEN9))


def test_reading_mutated_listings(generator):
    vocabulary = sorted({*_TOKEN.findall(FULL_LISTING)})
    texts = (mutated_text(generator, FULL_LISTING, vocabulary) for _ in range(1200))
    opened = list(accepted(parse_listing, texts, target=GEN9))
    assert len(opened) > 20
    for _, executable in opened:
        check_executable(executable)


BINARIES = {
    "ours": lambda: write_zebin([full_kernel()]),
    "zebin": lambda: compiled(WITH_DATA, *ZEBIN),
    "patch tokens": lambda: compiled(TINY),
    "bare patch tokens": lambda: b"CTNI" + compiled(WITH_DATA).partition(b"CTNI")[2],
    "archive": lambda: compiled(TINY, device="bdw,kbl"),
}


@pytest.mark.parametrize("name", BINARIES)
def test_reading_mutated_binaries(name, generator):
    data = BINARIES[name]()
    opened = list(accepted(read_binary, (mutated_bytes(generator, data) for _ in range(300))))
    assert 10 < len(opened) < 300
    for _, kernels in opened[:60]:
        for kernel in kernels:
            check_executable(kernel.executable)


@pytest.mark.parametrize("section", [".ze_info", ".misc.gbetui"])
def test_reading_zebins_with_mutated_metadata(section, generator):
    file = elf.read_elf(write_zebin([full_kernel()]), Location(""))
    text = file.find(section).data.decode()
    vocabulary = sorted({*_TOKEN.findall(text)})
    inputs = (
        with_section(file, section, mutated_text(generator, text, vocabulary)) for _ in range(500)
    )
    opened = list(accepted(read_binary, inputs))
    assert opened
    for _, kernels in opened[:60]:
        for kernel in kernels:
            check_executable(kernel.executable)


def with_section(file, name, text):
    """Without its relocations, whose names would have to move with the string table."""
    writer = elf.Writer(file.type, file.machine)
    for section in file.sections:
        if section.type not in (0, elf.STRINGS, elf.SYMBOLS, elf.RELOCATIONS_WITH_ADDENDS):
            writer.add(section._replace(data=text.encode()) if section.name == name else section)
    return writer.finish()


@pytest.mark.parametrize("name", ["ours", "bare patch tokens"])
def test_no_size_field_makes_the_reader_allocate(name):
    data = BINARIES[name]()
    read_binary(data, "")
    dwords = [start for start in range(0, len(data), 4) if data[start + 2 : start + 4] == bytes(2)]
    tracemalloc.start()
    try:
        for start in dwords[:: len(dwords) // 150 + 1]:
            with suppress(Error):
                read_binary(data[:start] + b"\xff\xff\xff\x7f" + data[start + 4 :], "")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize(
    "text", ["[" * 200_000, "a: &a [1]\nb: [*a, *a]", "- " * 9999], ids=["deep", "alias", "lists"]
)
def test_yaml_that_would_grow_is_refused(text):
    file = elf.read_elf(write_zebin([full_kernel()]), Location(""))
    with pytest.raises(Error, match="corrupt"):
        read_binary(with_section(file, ".ze_info", text), "")
