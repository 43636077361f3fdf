"""What all encodings share: the two sizes of an instruction, and the `Encoding` interface."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

from backend.encode.bitfield import WordField, toggle
from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import MathFunction, Opcode

NATIVE_BYTES = 16
COMPACT_BYTES = 8
IS_COMPACTED = toggle("compacted", 29)

Meanings = dict[WordField[Any], str]


class Encoding(Hashable, Protocol):
    """One instruction to its bytes and back, exactly. Branch targets are the fields' numbers."""

    title: str  # as in "no Gen9 instruction"
    opcode_numbers: Mapping[Opcode, int]
    function_numbers: Mapping[MathFunction, int]

    def to_bytes(self, instruction: Instruction) -> bytes:
        """Raises UnencodableError."""

    def from_bytes(self, data: bytes) -> Instruction:
        """Raises UndecodableError."""

    def explain(self, data: bytes) -> tuple[Instruction, Meanings]:
        """Decodes, and gives each field that was read with its value in words."""

    def shortest_bytes(self, instruction: Instruction) -> bytes | None:
        """Its form of 8 bytes, or else that of 16. None if compaction is not even tried."""

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        """The address from which the fields of a branch at that offset count."""


def size_of(instruction: Instruction) -> int:
    return COMPACT_BYTES if Option.COMPACTED in instruction.options else NATIVE_BYTES


def size_at(data: bytes, offset: int) -> int:
    first_dword = int.from_bytes(data[offset : offset + 4], "little")
    return COMPACT_BYTES if IS_COMPACTED.read(first_dword) else NATIVE_BYTES


def numeric_base(instruction: Instruction, offset: int) -> int:
    """Where a target that assembly gives as a number counts from: the branch, even for jmpi."""
    return 0 if instruction.opcode is Opcode.CALLA else offset
