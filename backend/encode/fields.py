"""One instruction's bits, field by field. What is shown is what the decoder itself read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

from backend.base.errors import Error
from backend.encode import compact_layout, layout, native, words
from backend.encode.bitfield import Field, Number, UndecodableError
from backend.encode.compact_layout import CompactField
from backend.encode.operand_bits import Word
from backend.isa.instruction import Instruction
from backend.isa.literals import format_literal
from backend.isa.messages import MessageFamily
from backend.isa.operands import Immediate
from backend.isa.targets import GEN9, Target

T = TypeVar("T")

UNUSED = "unused"
_OPERANDS = ("dst", "src0", "src1", "src2")
_IMMEDIATES = (layout.IMMEDIATE_32, layout.IMMEDIATE_64)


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


class _WatchedWord(Word):
    def __init__(self, bits: int, messages: MessageFamily) -> None:
        super().__init__(bits, messages)
        self.meanings: dict[Field[Any], str] = {}

    def read(self, field: Field[T]) -> T:
        value = field.read(self.bits)
        self.meanings[field] = field.show(value)
        return value


def explain_bits(data: bytes, target: Target = GEN9) -> list[BitField]:
    """The fields of one instruction's 8 or 16 bytes, from bit 0 up. They cover each bit once."""
    if len(data) != words.size_at(data, 0):
        raise Error(f"these {len(data)} bytes are not one instruction")
    stored = int.from_bytes(data, "little")
    is_compacted = len(data) == layout.COMPACT_BYTES
    try:
        word = _WatchedWord(
            compact_layout.expand(stored) if is_compacted else stored, target.messages
        )
        instruction = native.unpack(word)
    except UndecodableError as problem:
        raise Error(f"no Gen9 instruction: {problem}") from None
    _say_more(word.meanings, instruction)
    meanings = _compact_meanings(stored, word.meanings) if is_compacted else word.meanings
    meanings[layout.IS_COMPACTED] = layout.IS_COMPACTED.show(is_compacted)
    for unused in _gaps(sum(field.mask for field in meanings), 8 * len(data)):
        meanings[unused] = ""
    return [
        BitField(field.name, field.runs, field.gather(stored), meaning, _owner(field, instruction))
        for field, meaning in sorted(meanings.items(), key=lambda each: _lowest_bit(each[0]))
    ]


def _lowest_bit(field: Field[Any]) -> int:
    return min(low for _, low in field.runs)


def _say_more(meanings: dict[Field[Any], str], instruction: Instruction) -> None:
    """For fields whose meaning hangs on other fields."""
    for source in instruction.sources:
        if isinstance(source, Immediate):
            literal = f"{format_literal(source.bits, source.type)}:{source.type.suffix}"
            meanings.update({field: literal for field in _IMMEDIATES if field in meanings})
    if descriptors := instruction.descriptors:
        if descriptors.unit:
            meanings[layout.SHARED_FUNCTION] = descriptors.unit
        if isinstance(descriptors.main, int):
            sent = descriptors.lengths["src0"]
            returned = descriptors.lengths["dst"]
            meanings[layout.MESSAGE_DESCRIPTOR] += f": sends {sent}, returns {returned} registers"


def _compact_meanings(stored: int, meanings: dict[Field[Any], str]) -> dict[Field[Any], str]:
    return {each.compact: _stands_for(each, meanings) for each in compact_layout.fields_of(stored)}


def _stands_for(compact: CompactField, meanings: dict[Field[Any], str]) -> str:
    """The fields of the full word that it expands into."""
    parts = sorted((each for each in meanings if each.mask & compact.native.mask), key=_lowest_bit)
    if len(parts) == 1 and not compact.table:
        return meanings[parts[0]]
    return "; ".join(f"{part.name} {meanings[part]}" for part in parts) or "not read"


def _gaps(covered: int, width: int) -> Iterator[Number]:
    for is_covered, run in groupby(range(width), key=lambda bit: covered >> bit & 1):
        if not is_covered:
            bits = list(run)
            yield Number(UNUSED, (bits[-1], bits[0]))


def _owner(field: Field[Any], instruction: Instruction) -> str | None:
    if field.name.endswith("immediate"):
        return f"src{len(instruction.sources) - 1}" if instruction.sources else None
    name = field.name.split()[0]
    return name if name in _OPERANDS and name in dict(instruction.operands()) else None
