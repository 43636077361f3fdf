"""The family's `Encoding`: full words, compact ones, and what their fields mean."""

from collections.abc import Mapping
from dataclasses import replace

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen8 import compact_layout, layout, native
from backend.encode.gen8.compact_layout import CompactField
from backend.encode.gen8.layout import MATH_FUNCTIONS, OPCODES
from backend.encode.gen8.operands import WatchedWord, Word
from backend.encode.words import COMPACT_BYTES, NATIVE_BYTES, Meanings, size_of
from backend.isa.instruction import Instruction, Option
from backend.isa.literals import format_literal
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Immediate
from backend.isa.targets import Target

# Several compact words can expand alike. Above the full word's, `unusual_bits` tell them apart.
_NATIVE_BITS = 8 * NATIVE_BYTES
_NATIVE_MASK = (1 << _NATIVE_BITS) - 1
_IMMEDIATES = (layout.IMMEDIATE_32, layout.IMMEDIATE_64)


class Gen8Encoding:
    title = "Gen9"  # the tables hold all that the newest of the family has
    opcode_numbers: Mapping[Opcode, int] = {each: n for n, each in OPCODES.items()}
    function_numbers: Mapping[MathFunction, int] = {each: n for n, each in MATH_FUNCTIONS.items()}

    def __init__(self, target: Target) -> None:
        self._messages = target.messages

    def to_bytes(self, instruction: Instruction) -> bytes:
        word = _full_word(instruction)
        if Option.COMPACTED not in instruction.options:
            return word.to_bytes(NATIVE_BYTES, "little")
        data = _compact_bytes(word, instruction)
        if data is None:
            raise UnencodableError("it has no compact form: remove {Compacted}")
        return data

    def from_bytes(self, data: bytes) -> Instruction:
        stored = int.from_bytes(data, "little")
        is_compacted = len(data) == COMPACT_BYTES
        word = compact_layout.expand(stored) if is_compacted else stored
        instruction = native.unpack(Word(word, self._messages), is_compacted)
        try:
            unusual_bits = word ^ native.pack(instruction)
        except UnencodableError as problem:
            raise UndecodableError(str(problem)) from None
        if is_compacted:
            unusual_bits |= (stored ^ (compact_layout.compress(word) or 0)) << _NATIVE_BITS
        return replace(instruction, unusual_bits=unusual_bits) if unusual_bits else instruction

    def explain(self, data: bytes) -> tuple[Instruction, Meanings]:
        stored = int.from_bytes(data, "little")
        is_compacted = len(data) == COMPACT_BYTES
        bits = compact_layout.expand(stored) if is_compacted else stored
        word = WatchedWord(bits, self._messages)
        instruction = native.unpack(word, is_compacted)
        _refine_meanings(word.meanings, instruction)
        meanings = _compact_meanings(stored, word.meanings) if is_compacted else word.meanings
        return instruction, meanings

    def shortest_bytes(self, instruction: Instruction) -> bytes | None:
        # No table entry fits a branch's usual encoding, and Intel's tools never compact a send.
        if instruction.opcode.form not in (Form.BASIC, Form.TERNARY):
            return None
        try:
            word = _full_word(instruction)
        except UnencodableError:
            return None
        return _compact_bytes(word, instruction) or word.to_bytes(NATIVE_BYTES, "little")

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        if instruction.opcode is Opcode.CALLA:
            return 0
        return offset + size_of(instruction) if instruction.opcode is Opcode.JMPI else offset


def _full_word(instruction: Instruction) -> int:
    return native.pack(instruction) ^ instruction.unusual_bits & _NATIVE_MASK


def _compact_bytes(word: int, instruction: Instruction) -> bytes | None:
    compact_word = compact_layout.compress(word)
    if compact_word is None:
        return None
    compact_word ^= instruction.unusual_bits >> _NATIVE_BITS
    return compact_word.to_bytes(COMPACT_BYTES, "little")


def _refine_meanings(meanings: Meanings, instruction: Instruction) -> None:
    """For fields whose meaning depends on other fields."""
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


def _compact_meanings(stored: int, meanings: Meanings) -> Meanings:
    return {each.compact: _stands_for(each, meanings) for each in compact_layout.fields_of(stored)}


def _stands_for(compact: CompactField, meanings: Meanings) -> str:
    """The fields of the full word that it expands into."""
    parts = sorted(
        (each for each in meanings if each.mask & compact.native.mask),
        key=lambda part: part.lowest_bit,
    )
    if len(parts) == 1 and not compact.table:
        return meanings[parts[0]]
    return "; ".join(f"{part.name} {meanings[part]}" for part in parts) or "not read"
