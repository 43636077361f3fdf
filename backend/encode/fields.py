"""One instruction's bits, field by field. What is shown is what the decoder itself read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from backend.base.errors import Error
from backend.encode import words
from backend.encode.bitfield import Number, UndecodableError, WordField
from backend.encode.encoder import encoding_of
from backend.isa.instruction import Instruction
from backend.isa.targets import Target

UNUSED = "unused"
_OPERANDS = ("dst", "src0", "src1", "src2")


@dataclass(frozen=True, slots=True)
class BitField:
    name: str
    runs: tuple[tuple[int, int], ...]  # the highest and lowest bit of each; most significant first
    raw: int
    meaning: str
    operand: str | None = None

    @property
    def is_used(self) -> bool:
        return self.name != UNUSED

    @property
    def width(self) -> int:
        return sum(high - low + 1 for high, low in self.runs)

    @property
    def place(self) -> str:
        return ",".join(f"{high}:{low}" if high != low else str(low) for high, low in self.runs)

    @property
    def binary(self) -> str:
        return f"{self.raw:0{self.width}b}"


def explain_bits(data: bytes, target: Target) -> list[BitField]:
    """The fields of one instruction's 8 or 16 bytes, from bit 0 up. They cover each bit once."""
    if len(data) != words.size_at(data, 0):
        raise Error(f"these {len(data)} bytes are not one instruction")
    encoding = encoding_of(target)
    try:
        instruction, meanings = encoding.explain(data)
    except UndecodableError as problem:
        raise Error(f"no {encoding.title} instruction: {problem}") from None
    stored = int.from_bytes(data, "little")
    meanings[words.IS_COMPACTED] = words.IS_COMPACTED.show(len(data) == words.COMPACT_BYTES)
    for unused in _gaps(sum(field.mask for field in meanings), 8 * len(data)):
        meanings[unused] = ""
    return [
        BitField(field.name, field.runs, field.gather(stored), meaning, _owner(field, instruction))
        for field, meaning in sorted(meanings.items(), key=lambda each: each[0].lowest_bit)
    ]


def _gaps(covered: int, width: int) -> Iterator[Number]:
    for is_covered, run in groupby(range(width), key=lambda bit: covered >> bit & 1):
        if not is_covered:
            bits = list(run)
            yield Number(UNUSED, (bits[-1], bits[0]))


def _owner(field: WordField[Any], instruction: Instruction) -> str | None:
    name = field.name.split()[0]
    if field.name.endswith("immediate") and name not in _OPERANDS:
        return f"src{len(instruction.sources) - 1}" if instruction.sources else None
    return name if name in _OPERANDS and name in dict(instruction.operands()) else None
