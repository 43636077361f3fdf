"""One moment of a stepping session, and what a click on one of its values selects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.images import Image
from backend.abi.triples import Array
from backend.base.errors import Error, Finding
from backend.isa.instruction import Instruction
from backend.isa.targets import Target
from gbetui.debug.records import (
    PRIVATE_MEMORY,
    REGISTER_FILE,
    Breakpoint,
    Effect,
    MemoryView,
    Place,
    RegisterLabel,
    Stop,
    ThreadView,
    VariableView,
    Watchpoint,
    WorkItem,
)
from gbetui.model.breakpoints import Point
from gbetui.model.elements import fields_of, is_of_structs
from gbetui.model.listings import GenListing
from gbetui.model.values import HEX, read_as, text_in
from gbetui.run.buffers import format_number
from gbetui.run.data.registers import DTYPES

_WIDEST = np.dtype(np.uint64).itemsize


class Visit(NamedTuple):
    """One arrival of a thread at a row."""

    moment: int
    mask: int
    values: Mapping[str, Sequence[str]]  # the text of each lane


@dataclass(frozen=True, eq=False)
class ValueHistory:
    where: str
    work_items: Sequence[WorkItem | None]
    visits: Sequence[Visit]
    names: Sequence[str]  # of the values; first those that change
    note: str = ""


@dataclass(frozen=True, eq=False)
class DebugState:
    """A copy that the worker makes, so that the screen never reads a running session."""

    code: GenListing  # of the stage that runs
    moment: int
    executed: int
    stop: Stop
    thread: ThreadView
    threads: Sequence[ThreadView]
    channel: int  # of the work-item that is followed
    effect: Effect | None  # None once the thread has ended
    variables: Sequence[VariableView]
    labels: Sequence[RegisterLabel]
    memories: Mapping[str, MemoryView]
    row_lengths: Mapping[str, int]  # of the buffers that are seen best as a matrix
    images: Mapping[str, Image]  # for their formats; `memories` has their texels
    register_types: Mapping[str, Dtype]  # for bare code, by the name of each register in use
    output: str
    findings: Sequence[Finding]
    points: Mapping[Point, Breakpoint | Watchpoint | Error]  # an error says why one cannot stop
    first_contents: Mapping[str, Array]  # of the buffers, at the start
    old_values: Mapping[str, Sequence[str]]  # of the variables, before the last move
    old_contents: Mapping[str, Array]  # likewise of the memories that are small enough to copy

    @property
    def target(self) -> Target:
        return self.code.unit.target

    @property
    def instruction(self) -> Instruction | None:
        position = self.thread.position
        return None if position is None else self.code.instructions[position]

    @property
    def work_item(self) -> WorkItem | None:
        return self.thread.work_items[self.channel]

    @property
    def noun(self) -> str:
        """Bare code has lanes, but no work-items."""
        return "work-item" if self.code.unit.interface else "lane"

    def where(self, position: int) -> str:
        """Such as "line 13, offset 00f8"."""
        line = self.code.lines[self.code.row_of[position]]
        place = f"instruction {position + 1}"
        if self.code.words:
            place = f"offset {self.code.words[position].offset:04x}"
        return f"line {line[1]}, {place}" if line else place


def spelled(work_item: WorkItem | None) -> str:
    return ",".join(map(str, work_item or ()))


def own_memory_name(work_item: WorkItem | None) -> str:
    """The app shows each work-item's share of the private memory as a memory of its own."""
    return f"private memory of work-item {spelled(work_item)}"


def register_choice(state: DebugState, address: int, suffix: str) -> tuple[str, Place, str]:
    """The name, the bytes and the text of the value at that address."""
    target = state.target
    suffix = "ud" if suffix == HEX else suffix
    value = read_as(state.thread.registers.reshape(-1)[address:][:_WIDEST], suffix)[0]
    name = f"r{address // target.grf_bytes}"
    start = address - address % target.grf_bytes
    if address >= target.grf_file_bytes:
        owners = (each for each in state.labels if 0 <= address - each.address < each.size)
        name, start = next(((each.name, each.address) for each in owners), (name, start))
    name += f".{(address - start) // value.itemsize}:{suffix}"
    return name, Place(REGISTER_FILE, address, value.itemsize), format_number(value)


def memory_choice(
    state: DebugState, name: str, offset: int, size: int, suffix: str
) -> tuple[str, Place, str]:
    """Without a suffix, the choice is the element that an access touches, and has no text."""
    if (memory := state.memories.get(name)) is None:  # such as printf's buffer
        return f"{name}[{offset}]", Place(name, offset, size), ""
    raw = memory.data.reshape(-1).view(np.uint8)
    value = text_in(read_as(raw[offset:][:size], suffix)[0], suffix) if suffix else ""
    if memory.kind == "private" and name == own_memory_name(state.work_item):
        frame = state.thread.index * len(state.thread.work_items) + state.channel
        name = PRIVATE_MEMORY
        offset = frame * memory.data.nbytes + offset
    suffix = "ud" if suffix == HEX else suffix
    return name + _subscript(memory, offset, size, suffix), Place(name, offset, size), value


def _subscript(memory: MemoryView, offset: int, size: int, suffix: str) -> str:
    """As the session reads it back: its index counts the kernel's elements, such as float4."""
    if not suffix:
        return f"[{offset // (memory.element_size or memory.data.itemsize)}]"
    for field in fields_of(memory) if is_of_structs(memory) else ():
        if field.offset == offset % memory.element_size and field.dtype == DTYPES[suffix]:
            return f"[{offset // memory.element_size}]{field.path}"
    fits = not memory.element_size % size
    stride = memory.element_size if memory.element_size and fits else size
    index, rest = divmod(offset, stride)
    is_own_type = fits and DTYPES[suffix] == memory.data.dtype
    text = f"[{index}].{rest // size}" if stride > size else f"[{index}]"
    return text if is_own_type else f"{text}:{suffix}"
