"""A kernel in GBE IR."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from backend.abi.interface import DataPointer, PayloadKind, Segment, StoredVariable
from backend.abi.printf import PrintfCall
from backend.abi.signature import Parameter
from backend.base.errors import Location
from backend.base.provenance import Origin
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register, Value
from backend.isa.targets import Target

MAX_BINDINGS = 240  # the indexes above have fixed meanings


def binding_table(parameters: Iterable[Parameter]) -> tuple[int, ...]:
    """The parameter behind each binding table index."""
    return tuple(index for index, each in enumerate(parameters) if each.is_buffer)[:MAX_BINDINGS]


def replacements_of(value: Value, stand_ins: Iterable[Mapping[Register, Value]]) -> list[Value]:
    """The value, then each of the same width that a pass put in the place of the one before."""
    chain = [value]
    for table in stand_ins:
        while isinstance(value, Register) and value in table:
            if table[value].family is not value.family:
                break
            value = table[value]
            chain.append(value)
    return chain


class ThreadInput(StrEnum):
    """What differs from thread to thread; the rest of the payload is a `PayloadKind`."""

    LOCAL_ID = "local_id"
    GROUP_ID = "group_id"
    THREAD_INDEX = "thread_index"  # within the group; the high bits hold something else
    THREAD_SLOT = "thread_slot"


@dataclass(frozen=True, slots=True)
class Input:
    """What a register holds when the kernel starts."""

    kind: PayloadKind | ThreadInput
    parameter: int | None = None
    position: int = 0  # the dimension, or the byte offset into a parameter


@dataclass(frozen=True, slots=True)
class Block:
    """Phis, then other instructions, then one BRA or RET."""

    label: int
    instructions: tuple[Instruction, ...]

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> tuple[int, ...]:
        return self.terminator.labels

    @property
    def phis(self) -> list[Instruction]:
        return list(itertools.takewhile(lambda i: i.opcode is Opcode.PHI, self.instructions))

    @property
    def body(self) -> list[Instruction]:
        """What lies between the phis and the terminator."""
        return list(self.instructions[len(self.phis) : -1])


@dataclass(frozen=True, slots=True)
class FusingObstacle:
    """Why a product and a sum make no mad. By default, all that the IR itself tells."""

    cause: str = "the IR does not let both the product and the sum be fused"
    remedy: str = ""


@dataclass(frozen=True, slots=True)
class Function:
    """Once its blocks are in order, a block's label is its position."""

    name: str
    target: Target
    parameters: tuple[Parameter, ...]
    inputs: Mapping[Register, Input]
    blocks: tuple[Block, ...]
    location: Location | None = None
    local_memory: int = 0
    private_memory: int = 0
    segments: Mapping[Segment, bytes] = field(default_factory=dict)
    pointers: tuple[DataPointer, ...] = ()  # the addresses within the segments
    variables: tuple[StoredVariable, ...] = field(default=(), compare=False)
    printf_calls: tuple[PrintfCall, ...] = field(default=(), compare=False)
    tags_pointers: bool = False
    required_group_size: tuple[int, int, int] | None = None
    has_uniform_groups: bool = True
    required_simd: int | None = None
    keeps_denormals: bool = True
    buffers: tuple[int, ...] = ()  # the parameter behind each binding table index
    uniforms: frozenset[Register] = frozenset()  # the registers that are equal in all lanes
    is_ssa: bool = True
    register_numbers: Iterator[int] = field(default_factory=itertools.count, compare=False)
    # Why each instruction's result is uniform or varying, and why each phi's copy had to stay.
    shape_reasons: Mapping[Origin, str] = field(default_factory=dict)
    copy_reasons: Mapping[Origin, str] = field(default_factory=dict)
    # By LLVM statement: the cause, should its product or sum lack the permission to fuse.
    why_unfusable: Mapping[Origin, FusingObstacle] = field(default_factory=dict, compare=False)
    # What each pass has to say of instructions that it moved or kept, but did not make.
    notes: tuple[tuple[str, Mapping[Origin, str]], ...] = ()
    # What lets the debugger find a source variable. No pass reads these.
    stand_ins: tuple[Mapping[Register, Value], ...] = ()  # equal in the bits that both have
    halves: Mapping[Register, tuple[Value, ...]] = field(default_factory=dict)  # low, then high
    displaced: frozenset[Origin] = frozenset()  # not where their LLVM statement is
    before_merging: "Function | None" = None  # with all of its phis' copies, and its old names
    merged_names: Mapping[Register, Register] = field(default_factory=dict)

    def new_register(self, family: Family) -> Register:
        return Register(str(next(self.register_numbers)), family)

    def instructions(self) -> Iterator[Instruction]:
        return itertools.chain.from_iterable(block.instructions for block in self.blocks)

    def definitions(self) -> dict[Register, Instruction]:
        return {dst: instruction for instruction in self.instructions() for dst in instruction.dsts}

    def defining_blocks(self) -> dict[Register, int]:
        """The block that writes each register."""
        return {dst: b.label for b in self.blocks for i in b.instructions for dst in i.dsts}

    def users(self) -> dict[Register, list[Instruction]]:
        users: dict[Register, list[Instruction]] = {}
        for instruction in self.instructions():
            for register in instruction.registers_read():
                users.setdefault(register, []).append(instruction)
        return users

    def noting(self, name: str, notes: Mapping[Origin, str], *, moves: bool = False) -> "Function":
        """`moves` says that the pass took these instructions from their statements' places."""
        displaced = self.displaced.union(notes) if moves else self.displaced
        return replace(self, notes=(*self.notes, (name, notes)), displaced=displaced)

    def standing_in(self, replacements: Mapping[Register, Value]) -> "Function":
        return replace(self, stand_ins=(*self.stand_ins, replacements)) if replacements else self

    def with_bodies(self, bodies: Iterable[Iterable[Instruction]]) -> "Function":
        """The same blocks with new instructions."""
        pairs = zip(self.blocks, bodies, strict=True)
        return self.with_blocks(tuple(Block(old.label, tuple(new)) for old, new in pairs))

    def with_blocks(self, blocks: tuple[Block, ...]) -> "Function":
        """The function itself if they are the same, so that it is not verified again."""
        return self if blocks == self.blocks else replace(self, blocks=blocks)
