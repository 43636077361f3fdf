"""What a stepping session shows. All but a memory's bytes are copies, so later steps leave them be.

A position counts the instructions of the stage that runs. A mask has a bit for each channel.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.signature import Member, subscript
from backend.base.errors import Finding

WorkItem = tuple[int, ...]  # a global id; for bare code, the channel alone

REGISTER_FILE = "register file"
LOCAL_MEMORY = "local memory"
PRIVATE_MEMORY = "private memory"
SCRATCH_MEMORY = "scratch memory"


@dataclass(frozen=True, slots=True)
class Place:
    """Some bytes of the followed thread's register file, or of the memory of that name."""

    space: str
    offset: int
    size: int = 1


@dataclass(frozen=True, slots=True, eq=False)
class Breakpoint:
    positions: tuple[int, ...]
    line: int | None = None  # if it was set on a source line
    work_item: WorkItem | None = None
    condition: str = ""
    stops: tuple[int, ...] = ()  # where a thread enters those positions


@dataclass(frozen=True, slots=True, eq=False)
class Watchpoint:
    name: str
    place: Place


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a move ended.

    The reason is "step", "breakpoint", "watchpoint", "writer", "no writer", "finding",
    "thread ended", "start", "finished", "step limit", "stopped" or "error".
    """

    reason: str
    message: str
    point: Breakpoint | Watchpoint | None = None
    finding: Finding | None = None
    findings: tuple[Finding, ...] = ()  # all that the next instruction is about to raise


@dataclass(frozen=True, slots=True)
class ThreadView:
    """One hardware thread, before the instruction at `position`."""

    group: int
    index: int  # within its group
    state: str  # "running" (its turn), "ready", "at a barrier" or "ended"
    position: int | None  # None once it has ended
    executed: int  # instructions, by this thread
    work_items: tuple[WorkItem | None, ...]  # by channel; None where the group has run out
    mask: int  # the channels that run this instruction, with those that rejoin at it
    parked: dict[int, int]  # by the position where they rejoin, the channels that wait
    flags: dict[str, int]  # 16 bits each: "f0.0" and so on, or "%name" before allocation
    registers: NDArray[np.uint8] = field(repr=False)  # a row of bytes for each
    changed: NDArray[np.bool_] = field(repr=False)  # likewise: the bytes that the last move changed


@dataclass(frozen=True, slots=True)
class OperandValues:
    """Lane i is the instruction's channel offset plus i.

    A message's operand has no lanes: it comes as the dwords of all its registers.
    """

    name: str  # "dst", "src0", "src1" or "src2"
    addresses: tuple[int, ...]  # of each element in the register file; empty if it lies elsewhere
    before: NDArray[Any]  # in the operand's type, without source modifiers
    after: NDArray[Any] | None  # None if the instruction cannot run yet, or at all


@dataclass(frozen=True, slots=True)
class LaneAccess:
    """Where one lane of a message goes."""

    channel: int
    address: int  # as the payload has it
    memory: str | None  # None if it aims at none
    offset: int  # bytes into that memory
    size: int  # from there to the end of the lane's last element
    is_inside: bool
    text: str  # such as "o[8]"


@dataclass(frozen=True, slots=True)
class Effect:
    """What the next instruction of the followed thread reads and writes."""

    enabled: int  # the channels that its mask and its predicate let through
    operands: tuple[OperandValues, ...]
    flags_after: dict[str, int] | None
    accesses: tuple[LaneAccess, ...]
    direction: str  # of the accesses: "read", "write", "atomic" or ""
    masks: tuple[int, int] | None = None  # of a branch: the lanes that run before it, and after


@dataclass(frozen=True, slots=True)
class MemoryView:
    name: str
    kind: str  # "global", "constant", "image", "local", "private" or "scratch"
    data: NDArray[Any] = field(repr=False)  # read-only and live; a buffer keeps its type and shape
    element_size: int = 0  # the bytes that the kernel's index counts in; 0 if unknown
    members: tuple[Member, ...] = ()  # of each element, if that is a struct
    value_dtype: str | None = None  # of an image: what a kernel reads from it, such as "float32"


@dataclass(frozen=True, slots=True)
class RegisterLabel:
    """A name for some bytes of the register file."""

    name: str
    address: int
    size: int
    dtype: str = "uint32"  # numpy's name for the type that suits them


@dataclass(frozen=True, slots=True)
class VariableView:
    name: str
    type_name: str
    values: NDArray[Any] | None  # a masked array, by channel; a vector has a row for each
    note: str = ""  # such as "optimised away"
    function: str = ""
    shape: tuple[int, ...] = ()  # of an array, whose row has its elements in C's order

    def components(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each scalar with its name in the source, such as `acc[3][1]`, and its lanes."""
        if self.values is None:
            return
        length = None if self.values.ndim == 1 else self.values.shape[1]
        for number, lanes in enumerate(self.values.reshape(len(self.values), -1).T):
            yield self.name + subscript(number, length, self.shape), lanes
