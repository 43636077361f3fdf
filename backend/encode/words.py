"""What all encodings share: the two sizes of an instruction."""

from typing import Any

from backend.encode.bitfield import WordField, toggle
from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import Opcode

NATIVE_BYTES = 16
COMPACT_BYTES = 8
IS_COMPACTED = toggle("compacted", 29)

Meanings = dict[WordField[Any], str]


def size_of(instruction: Instruction) -> int:
    return COMPACT_BYTES if Option.COMPACTED in instruction.options else NATIVE_BYTES


def size_at(data: bytes, offset: int) -> int:
    first_dword = int.from_bytes(data[offset : offset + 4], "little")
    return COMPACT_BYTES if IS_COMPACTED.read(first_dword) else NATIVE_BYTES


def numeric_base(instruction: Instruction, offset: int) -> int:
    """Where a target that assembly gives as a number counts from: the branch, even for jmpi."""
    return 0 if instruction.opcode is Opcode.CALLA else offset
