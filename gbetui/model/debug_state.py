"""One moment of a stepping session, and what a click on one of its values selects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.triples import Array
from backend.base.errors import Finding
from backend.isa.instruction import Instruction
from backend.isa.targets import Target
from gbetui.debug.records import (
    PRIVATE_MEMORY,
    REGISTER_FILE,
    Effect,
    MemoryView,
    Place,
    RegisterLabel,
    Stop,
    ThreadView,
    VariableView,
    WorkItem,
)
from gbetui.model.listings import GenListing
from gbetui.model.margins import Point
from gbetui.model.values import HEX, read_as, text_in
from gbetui.run.buffers import format_number
from gbetui.run.data.registers import DTYPES

_WIDEST = np.dtype(np.uint64).itemsize


class Visit(NamedTuple):
    """One arrival of a thread at a row."""

    moment: int
    mask: int
    values: Mapping[str, Array]  # by channel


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
    register_types: Mapping[str, Dtype]  # for bare code, by the name of each register in use
    output: str
    findings: Sequence[Finding]
    points: Sequence[Point]
    old_values: Mapping[str, Array]  # of the variables, before the last move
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
        """Such as "00f8, line 13"."""
        line = self.code.lines[self.code.row_of[position]]
        place = f"instruction {position + 1}"
        if self.code.words:
            place = f"{self.code.words[position].offset:04x}"
        return f"{place}, line {line[1]}" if line else place


def spelled(work_item: WorkItem | None) -> str:
    return ",".join(map(str, work_item or ()))


def own_memory_name(work_item: WorkItem | None) -> str:
    """The app shows each work-item's share of the private memory as a memory of its own."""
    return f"private of {spelled(work_item)}"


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
    value = text_in(read_as(memory.data, suffix)[offset // size], suffix) if suffix else ""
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
    fits = not memory.element_size % size
    stride = memory.element_size if memory.element_size and fits else size
    index, rest = divmod(offset, stride)
    is_own_type = fits and DTYPES[suffix] == memory.data.dtype
    text = f"[{index}].{rest // size}" if stride > size else f"[{index}]"
    return text if is_own_type else f"{text}:{suffix}"


def components(variable: VariableView, values: Array) -> Iterator[tuple[str, Array]]:
    """A vector or an array is a row for each of its parts."""
    if values.ndim == 1:
        yield variable.name, values
        return
    parts = values.reshape(len(values), -1).T
    axes = "xyzw"
    is_short_vector = len(parts) <= len(axes) and "[" not in variable.type_name
    for number, part in enumerate(parts):
        yield variable.name + (f".{axes[number]}" if is_short_vector else f"[{number}]"), part
