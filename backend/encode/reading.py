"""A word to read fields from, and the header that every form of instruction has."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple, TypeVar, cast

from backend.base.provenance import Origin
from backend.encode.bitfield import WordField
from backend.encode.words import Meanings
from backend.isa.instruction import Align16, Condition, Instruction, Option, Predicate
from backend.isa.messages import Descriptors, MessageFamily
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Destination, Flag, Immediate, Source

T = TypeVar("T")


# Shared by all that is unpacked. The decoder then gives each its own.
UNPLACED = Origin("given")


class Word:
    """An instruction's bits. Every read goes through here, so that the bit view can watch."""

    def __init__(self, bits: int, messages: MessageFamily) -> None:
        self.bits = bits
        self.messages = messages

    def read(self, field: WordField[T]) -> T:
        return field.read(self.bits)

    def read_part(self, mask: int, reader: Callable[..., T], *arguments: Hashable) -> T:
        """Remembers `reader(word, *arguments)`, which looks only at the bits under the mask."""
        return cast(T, _read_part(self.bits & mask, self.messages, reader, arguments))


@lru_cache(maxsize=1 << 14)
def _read_part(
    bits: int, messages: MessageFamily, reader: Callable[..., T], arguments: tuple[Hashable, ...]
) -> T:
    return reader(Word(bits, messages), *arguments)


class WatchedWord(Word):
    def __init__(self, bits: int, messages: MessageFamily) -> None:
        super().__init__(bits, messages)
        self.meanings: Meanings = {}

    def read(self, field: WordField[T]) -> T:
        value = field.read(self.bits)
        self.meanings[field] = field.show(value)
        return value

    def read_part(self, mask: int, reader: Callable[..., T], *arguments: Hashable) -> T:
        return reader(self, *arguments)


class Header(NamedTuple):
    """The fields that every form has. Making an `Instruction` and replacing parts is slower."""

    opcode: Opcode
    exec_size: int
    channel_offset: int
    no_mask: bool
    predicate: Predicate | None
    condition: Condition | None
    flag: Flag | None
    saturate: bool
    function: MathFunction | None
    branch_control: bool
    options: frozenset[Option]

    def with_operands(
        self,
        dst: Destination | None = None,
        sources: Iterable[Source | Immediate] = (),
        descriptors: Descriptors | None = None,
        jip: int | None = None,
        uip: int | None = None,
        align16: Align16 | None = None,
    ) -> Instruction:
        return Instruction(
            self.opcode,
            self.exec_size,
            dst,
            tuple(sources),
            self.channel_offset,
            self.no_mask,
            self.predicate,
            self.condition,
            self.flag,
            self.saturate,
            self.function,
            descriptors,
            jip,
            uip,
            self.branch_control,
            self.options,
            align16,
            origin=UNPLACED,
        )
