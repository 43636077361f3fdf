"""One instruction to its bytes and back, exactly, in whichever format its target has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.compaction import CompactField, compress, expand
from backend.encode.reading import WatchedWord, Word
from backend.encode.words import COMPACT_BYTES, NATIVE_BYTES, Meanings
from backend.isa.instruction import Instruction, Option
from backend.isa.messages import MessageFamily
from backend.isa.opcodes import MathFunction, Opcode

# Several compact words can expand alike. Above the full word's, `unusual_bits` tell them apart.
_NATIVE_BITS = 8 * NATIVE_BYTES
_NATIVE_MASK = (1 << _NATIVE_BITS) - 1


class WordFormat(Protocol):
    """Where a family of targets keeps each field. Branch targets are the fields' numbers."""

    title: str  # as in "no Gen9 instruction"
    opcode_numbers: Mapping[Opcode, int]
    function_numbers: Mapping[MathFunction, int]

    def pack(self, instruction: Instruction) -> int:
        """The usual full word, without `unusual_bits`. Raises UnencodableError."""

    def unpack(self, word: Word, is_compacted: bool) -> Instruction:
        """Bits that mean nothing for its opcode are not read. Raises UndecodableError."""

    def compact_fields_for(self, word: int) -> Sequence[CompactField]:
        """Those of the compact form that a full word would take."""

    def compact_fields_of(self, compact_word: int) -> Sequence[CompactField]:
        """Those that a compact word has. Raises UndecodableError."""

    def is_worth_compacting(self, instruction: Instruction) -> bool: ...

    def refine_meanings(self, meanings: Meanings, instruction: Instruction) -> None:
        """For fields whose meaning depends on other fields."""

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        """The address from which the fields of a branch at that offset count."""


class Encoding:
    def __init__(self, format: WordFormat, messages: MessageFamily) -> None:
        self._format = format
        self._messages = messages
        self.title = format.title
        self.opcode_numbers = format.opcode_numbers
        self.function_numbers = format.function_numbers
        self.branch_base = format.branch_base

    def to_bytes(self, instruction: Instruction) -> bytes:
        """Raises UnencodableError."""
        word = self._full_word(instruction)
        if Option.COMPACTED not in instruction.options:
            return word.to_bytes(NATIVE_BYTES, "little")
        data = self._compact_bytes(word, instruction)
        if data is None:
            raise UnencodableError("it has no compact form: remove {Compacted}")
        return data

    def from_bytes(self, data: bytes) -> Instruction:
        """Raises UndecodableError."""
        stored = int.from_bytes(data, "little")
        fields = self._format.compact_fields_of(stored) if len(data) == COMPACT_BYTES else ()
        word = expand(stored, fields) if fields else stored
        instruction = self._format.unpack(Word(word, self._messages), bool(fields))
        try:
            unusual_bits = word ^ self._format.pack(instruction)
        except UnencodableError as problem:
            raise UndecodableError(str(problem)) from None
        if fields:
            unusual_bits |= (stored ^ (compress(word, fields) or 0)) << _NATIVE_BITS
        return replace(instruction, unusual_bits=unusual_bits) if unusual_bits else instruction

    def explain(self, data: bytes) -> tuple[Instruction, Meanings]:
        """Decodes, and gives each field that was read with its value in words."""
        stored = int.from_bytes(data, "little")
        fields = self._format.compact_fields_of(stored) if len(data) == COMPACT_BYTES else ()
        word = WatchedWord(expand(stored, fields) if fields else stored, self._messages)
        instruction = self._format.unpack(word, bool(fields))
        self._format.refine_meanings(word.meanings, instruction)
        if not fields:
            return instruction, word.meanings
        return instruction, {each.compact: _stands_for(each, word.meanings) for each in fields}

    def shortest_bytes(self, instruction: Instruction) -> bytes | None:
        """Its form of 8 bytes, or else that of 16. None if compaction is not even tried."""
        if not self._format.is_worth_compacting(instruction):
            return None
        try:
            word = self._full_word(instruction)
        except UnencodableError:
            return None
        return self._compact_bytes(word, instruction) or word.to_bytes(NATIVE_BYTES, "little")

    def _full_word(self, instruction: Instruction) -> int:
        return self._format.pack(instruction) ^ instruction.unusual_bits & _NATIVE_MASK

    def _compact_bytes(self, word: int, instruction: Instruction) -> bytes | None:
        fields = self._format.compact_fields_for(word)
        compact_word = compress(word, fields) if fields else None
        if compact_word is None:
            return None
        compact_word ^= instruction.unusual_bits >> _NATIVE_BITS
        return compact_word.to_bytes(COMPACT_BYTES, "little")


def _stands_for(compact: CompactField, meanings: Meanings) -> str:
    """The fields of the full word that it expands into."""
    parts = sorted(
        (each for each in meanings if each.mask & compact.native.mask),
        key=lambda part: part.lowest_bit,
    )
    if len(parts) == 1 and not compact.table:
        return meanings[parts[0]]
    return "; ".join(f"{part.name} {meanings[part]}" for part in parts) or "not read"
