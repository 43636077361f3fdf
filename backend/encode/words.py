"""One instruction to its 8 or 16 bytes and back, exactly."""

from dataclasses import replace
from functools import lru_cache

from backend.encode import compact_layout, layout, native
from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.layout import COMPACT_BYTES, NATIVE_BYTES
from backend.encode.operand_bits import Word
from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import Opcode
from backend.isa.targets import Target

# Several compact words can expand alike. Above the full word's, `unusual_bits` tell them apart.
_NATIVE_BITS = 8 * NATIVE_BYTES
_NATIVE_MASK = (1 << _NATIVE_BITS) - 1


def size_of(instruction: Instruction) -> int:
    return COMPACT_BYTES if Option.COMPACTED in instruction.options else NATIVE_BYTES


def size_at(data: bytes, offset: int) -> int:
    first_dword = int.from_bytes(data[offset : offset + 4], "little")
    return COMPACT_BYTES if layout.IS_COMPACTED.read(first_dword) else NATIVE_BYTES


def branch_base(instruction: Instruction, offset: int) -> int:
    """The address from which the fields of a branch at that offset count."""
    if instruction.opcode is Opcode.CALLA:
        return 0
    return offset + size_of(instruction) if instruction.opcode is Opcode.JMPI else offset


def numeric_base(instruction: Instruction, offset: int) -> int:
    """The address from which a numeric target counts. Unlike its field, jmpi's is no exception."""
    return 0 if instruction.opcode is Opcode.CALLA else offset


def full_word(instruction: Instruction) -> int:
    return native.pack(instruction) ^ instruction.unusual_bits & _NATIVE_MASK


def to_bytes(instruction: Instruction) -> bytes:
    """A branch's targets must already be the numbers for its fields."""
    word = full_word(instruction)
    if Option.COMPACTED not in instruction.options:
        return word.to_bytes(NATIVE_BYTES, "little")
    compact_word = compact_layout.compress(word)
    if compact_word is None:
        raise UnencodableError("it has no compact form: remove {Compacted}")
    compact_word ^= instruction.unusual_bits >> _NATIVE_BITS
    return compact_word.to_bytes(COMPACT_BYTES, "little")


@lru_cache(maxsize=1 << 14)
def from_bytes(data: bytes, target: Target) -> Instruction:
    stored = int.from_bytes(data, "little")
    is_compacted = len(data) == COMPACT_BYTES
    word = compact_layout.expand(stored) if is_compacted else stored
    instruction = native.unpack(Word(word, target.messages))
    try:
        unusual_bits = word ^ native.pack(instruction)
    except UnencodableError as problem:
        raise UndecodableError(str(problem)) from None
    if not is_compacted:
        return replace(instruction, unusual_bits=unusual_bits) if unusual_bits else instruction
    unusual_bits |= (stored ^ (compact_layout.compress(word) or 0)) << _NATIVE_BITS
    options = instruction.options | {Option.COMPACTED}
    return replace(instruction, options=options, unusual_bits=unusual_bits)
