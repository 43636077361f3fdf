"""Bytes to code."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from backend.base.errors import Error, Location
from backend.base.provenance import Origin, derive
from backend.encode import words
from backend.encode.bitfield import UndecodableError
from backend.encode.encoder import PlacedRelocation, encode, encoding_of
from backend.encode.encoding import Encoding
from backend.encode.words import NATIVE_BYTES
from backend.isa.executable import Executable
from backend.isa.instruction import (
    MAX_INSTRUCTIONS,
    BranchTarget,
    Code,
    Instruction,
    Label,
    Option,
    instructions_of,
)
from backend.isa.literals import immediate_width
from backend.isa.operands import Immediate
from backend.isa.targets import Target

_RULE = "decode"


def decode(
    data: bytes,
    file: str = "",
    relocations: Iterable[PlacedRelocation] = (),
    *,
    target: Target,
) -> Code:
    """Encoding the result gives the same bytes. A branch target's label is named by its offset."""
    location = Location(file) if file else None
    encoding = encoding_of(target)
    by_offset = _decode_each(data, location, encoding)
    _attach(relocations, by_offset, location)
    origins = [Origin(_RULE, (), location) for _ in by_offset]
    return _with_labels(by_offset, len(data), origins, encoding)


def through_bytes(executable: Executable) -> Executable:
    """The executable as the hardware would get it: all that its bytes do not hold is gone."""
    encoded = encode(executable.code, executable.target)
    encoding = encoding_of(executable.target)
    by_offset = _decode_each(encoded.data, None, encoding)
    _attach(encoded.relocations, by_offset, None)
    origins = [derive(_RULE, each.origin) for each in instructions_of(executable.code)]
    return replace(executable, code=_with_labels(by_offset, len(encoded.data), origins, encoding))


def without_padding(data: bytes) -> bytes:
    """Up to the end of the last instruction that is not all zeros."""
    used = len(data.rstrip(b"\0"))
    offset = 0
    while offset < used:
        offset += words.size_at(data, offset)
    return data[:offset]


def split(code: bytes) -> list[bytes]:
    """Each instruction's 8 or 16 bytes."""
    pieces = []
    offset = 0
    while offset < len(code):
        pieces.append(code[offset : offset + words.size_at(code, offset)])
        offset += len(pieces[-1])
    return pieces


def _decode_each(
    data: bytes, location: Location | None, encoding: Encoding
) -> dict[int, Instruction]:
    by_offset: dict[int, Instruction] = {}
    too_long = Error(f"the code passes the limit of {MAX_INSTRUCTIONS} instructions", location)
    if len(data) > MAX_INSTRUCTIONS * NATIVE_BYTES:
        raise too_long
    offset = 0
    while offset < len(data):
        end = offset + words.size_at(data, offset)
        if end > len(data):
            raise Error(f"the code ends inside the instruction at byte 0x{offset:X}", location)
        if len(by_offset) == MAX_INSTRUCTIONS:
            raise too_long
        try:
            by_offset[offset] = _decode_one(bytes(data[offset:end]), encoding)
        except UndecodableError as problem:
            message = f"no {encoding.title} instruction at byte 0x{offset:X}: {problem}"
            raise Error(message, location) from None
        offset = end
    return by_offset


@lru_cache(maxsize=1 << 14)
def _decode_one(data: bytes, encoding: Encoding) -> Instruction:
    return encoding.from_bytes(data)


def _attach(
    relocations: Iterable[PlacedRelocation],
    by_offset: dict[int, Instruction],
    location: Location | None,
) -> None:
    for offset, relocation in relocations:
        width = 8 * relocation.size
        start = offset + width // 8 - NATIVE_BYTES
        instruction = by_offset.get(start)
        if instruction and instruction.sources and Option.COMPACTED not in instruction.options:
            *others, last = instruction.sources
            if isinstance(last, Immediate) and immediate_width(last.type) == width:
                sources = (*others, replace(last, relocation=relocation))
                by_offset[start] = replace(instruction, sources=sources)
                continue
        message = f"the relocation at byte 0x{offset:X} is not on an immediate of {width} bits"
        raise Error(message, location)


def _with_labels(
    by_offset: dict[int, Instruction], end: int, origins: Sequence[Origin], encoding: Encoding
) -> Code:
    labels: dict[int, Label] = {}

    def target(
        instruction: Instruction, offset: int, field: BranchTarget | None
    ) -> BranchTarget | None:
        if not isinstance(field, int):
            return field
        address = encoding.branch_base(instruction, offset) + field
        if address in by_offset or address == end:
            return labels.setdefault(address, Label(f"L{address:04X}"))
        return address - words.numeric_base(instruction, offset)

    instructions = []
    for (offset, instruction), origin in zip(by_offset.items(), origins, strict=True):
        if instruction.jip is not None:
            jip = target(instruction, offset, instruction.jip)
            uip = target(instruction, offset, instruction.uip)
            instruction = replace(instruction, jip=jip, uip=uip)
        instructions.append(instruction.with_origin(origin))
    code: list[Instruction | Label] = []
    for offset, instruction in zip(by_offset, instructions, strict=True):
        if offset in labels:
            code.append(labels[offset])
        code.append(instruction)
    if end in labels:
        code.append(labels[end])
    return tuple(code)
