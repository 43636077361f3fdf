"""One moment of a stepping session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from backend.base.findings import Finding
from backend.isa.instruction import Instruction
from gbetui.debug.sights import Effect, Label, Memory, Stop, Thread, Variable, WorkItem
from gbetui.model.explorer.listings import GenListing
from gbetui.model.explorer.points import Point
from gbetui.run.values import Array, Dtype


class Visit(NamedTuple):
    """One arrival of a thread at a row."""

    moment: int
    mask: int
    values: Mapping[str, Array]  # by channel


@dataclass(frozen=True, eq=False)
class History:
    where: str
    work_items: Sequence[WorkItem | None]
    visits: Sequence[Visit]
    names: Sequence[str]  # of the values; first those that change
    note: str = ""


@dataclass(frozen=True, eq=False)
class Scene:
    """It is taken on the worker, so the screen never reads a session that is moving."""

    code: GenListing  # of the stage that runs
    moment: int
    executed: int
    stop: Stop
    thread: Thread
    threads: Sequence[Thread]
    channel: int  # of the work-item that is followed
    effect: Effect | None  # None once the thread has ended
    variables: Sequence[Variable]
    labels: Sequence[Label]
    memories: Mapping[str, Memory]
    row_lengths: Mapping[str, int]  # of the buffers that are seen best as a matrix
    register_types: Mapping[str, Dtype]  # for bare code, by the name of each register in use
    output: str
    findings: Sequence[Finding]
    points: Sequence[Point]
    old_values: Mapping[str, Array]  # of the variables, before the last move
    old_contents: Mapping[str, Array]  # likewise of the memories that are small enough to copy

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
    """Of one work-item's share of the private memory, which only the app shows apart."""
    return f"private of {spelled(work_item)}"
