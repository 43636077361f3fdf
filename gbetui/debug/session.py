"""The stepping session: one run of a kernel, which can be paused anywhere and walked both ways."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from numbers import Integral
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error, Finding, Location
from backend.isa.operands import VirtualRegister
from backend.sim import naming
from backend.sim.control import BARRIER_DIVERGENCE, RunControl
from backend.sim.layout import ALL_CHANNELS, Status
from backend.sim.observer_layout import TrapKind
from backend.sim.printf import read_printout
from backend.sim.reports import RunFinding, findings_of
from backend.sim.stepping.timeline import FIRST_MOMENT, Hit, Trap
from gbetui.debug.edits import jump, last_edit, write_mask, write_place
from gbetui.debug.effects import effect_of
from gbetui.debug.paused import PausedRun, Positions
from gbetui.debug.places import name_of
from gbetui.debug.points import Points
from gbetui.debug.records import (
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
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch

Control = RunControl | None

_STEP = Stop("step", "")
_STOPPED = Stop("stopped", "stopped")
_START = Stop("start", "this is the start of the run")
_THREAD_START = Stop("start", "this is the thread's first instruction")
_NO_DEPARTURE = (-1, -1, -1, 0)

_Parameters = ParamSpec("_Parameters")


def move(
    method: Callable[Concatenate["Session", _Parameters], Stop],
) -> Callable[Concatenate["Session", _Parameters], Stop]:
    """Keeps the move's `Stop`, and leaves the session usable after Ctrl-C."""

    @wraps(method)
    def moving(
        session: "Session", /, *args: _Parameters.args, **kwargs: _Parameters.kwargs
    ) -> Stop:
        session._remember_registers()
        try:
            session.stop = method(session, *args, **kwargs)
        except KeyboardInterrupt:
            session._timeline.recover()
            session.stop = _STOPPED
            raise
        finally:
            if session._machine.group != session._group:
                session._follow_running()
            session.after_change()
        return session.stop

    return moving


class Session:
    """It always stands before an instruction. Each move gives a `Stop`, and takes a `control`."""

    def __init__(self, code: KernelCode, launch: Launch) -> None:
        """It updates the launch's buffers in place."""
        self._run = PausedRun(code, launch)
        self._machine = self._run.machine
        self._timeline = self._run.timeline
        self._places = self._run.places
        self._points = Points(self._run)
        self.stage = code.stage
        self.instructions = self._run.instructions
        self.stop = _START
        self.after_change: Callable[[], None] = lambda: None  # of memory, by a move or an edit

        # The work-item that is followed
        self._group = 0
        self._index = 0  # of its thread
        self.channel = 0

        self._departure = _NO_DEPARTURE  # the group, thread, count and moment of a step out of turn
        self._remember_registers()

    # Looking

    @property
    def moment(self) -> int:
        """The place in the run: it grows by one with each instruction of any thread."""
        return self._machine.moment

    @property
    def executed(self) -> int:
        """Instructions so far, over all threads."""
        return self._machine.executed

    @property
    def is_finished(self) -> bool:
        return self._machine.progress == 1

    @property
    def work_item(self) -> WorkItem:
        return naming.work_item_of(self._run.dispatch, self._group, self._index, self.channel)

    @property
    def position(self) -> int | None:
        """Of the followed thread's next instruction; None once it has ended."""
        return self._run.position_of(self._index)

    @property
    def location(self) -> Location | None:
        position = self.position
        return None if position is None else self.instructions[position].origin.location

    @property
    def line(self) -> int | None:
        location = self.location
        return location.line or None if location else None

    @property
    def thread(self) -> ThreadView:
        return self._thread(self._index)

    @property
    def threads(self) -> list[ThreadView]:
        return [*map(self._thread, range(len(self._run.dispatch.threads)))]

    @property
    def memories(self) -> dict[str, MemoryView]:
        """A private variable is the followed work-item's, and scratch memory its thread's."""
        return self._places.memories(self._index, self.channel)

    @property
    def output(self) -> str:
        return read_printout(self._run.dispatch, self._run.code.executable.segments).text

    @property
    def findings(self) -> list[RunFinding]:
        """Those so far, of the checks that are always on."""
        return findings_of(self._machine)

    @cached_property
    def labels(self) -> list[RegisterLabel]:
        """What the payload held at the start; before allocation, also each virtual register."""
        return self._run.labels()

    @property
    def addresses(self) -> dict[VirtualRegister, int]:
        """Before allocation, where each virtual register lies in the register file."""
        return self._places.addresses

    def effect(self) -> Effect:
        """What the followed thread's next instruction reads and writes. Nothing moves."""
        if self.position is None:
            return Effect(0, (), None, (), "")
        mask = self._run.mask_of(self._index)
        return effect_of(self._timeline, self._index, mask, self._places.flags)

    def place(self, text: str) -> Place:
        return self._places.parse(text).place

    def read(self, place: str | Place) -> NDArray[Any]:
        """A copy, in the place's type. A `Place` gives bytes."""
        typed = self._places.parse(place)
        return (
            self._places.bytes_of(typed.place, self._index, self.channel).copy().view(typed.dtype)
        )

    def private_memory(self, work_item: int | WorkItem | None = None) -> NDArray[np.uint8] | None:
        """A copy of one work-item's. None unless the code was compiled here and has some."""
        item = self.work_item if work_item is None else work_item
        group, thread, channel = self._run.locate(item)
        if group != self._group:
            raise Error("that work-item is in another work-group")
        return self._run.private_memory(thread, channel)

    def variables(self) -> list[VariableView]:
        """Those in scope, for code that was compiled here. Channels that do not run are masked."""
        return self._run.variables(self._index)

    def positions_of_line(self, line: int, file: str | None = None) -> list[int]:
        """`file` is a header's name; without it, the line is one of the file that was opened."""
        return self._run.positions_of_line(line, file)

    # Breakpoints and watchpoints

    @property
    def breakpoints(self) -> list[Breakpoint]:
        return [point for point in self._points.traps if isinstance(point, Breakpoint)]

    @property
    def watchpoints(self) -> list[Watchpoint]:
        return [point for point in self._points.traps if isinstance(point, Watchpoint)]

    def break_at(
        self,
        positions: Positions | None = None,
        line: int | None = None,
        work_item: int | WorkItem | None = None,
        condition: str = "",
    ) -> Breakpoint:
        """It stops any thread that enters these instructions with a channel that qualifies."""
        return self._points.add_breakpoint(positions, line, work_item, condition)

    def watch(self, place: str | Place) -> Watchpoint:
        """It stops at each instruction that writes there, even if the value stays the same.

        Registers and the like are those of the work-item that is followed now.
        """
        point = Watchpoint(name_of(place), self._places.parse(place).place)
        self._points.traps[point] = self._points.write_trap(point.place, self._index, self.channel)
        return point

    def remove(self, point: Breakpoint | Watchpoint) -> None:
        if self._points.traps.pop(point, None) is None:
            raise Error("that is not a breakpoint or watchpoint of this session")

    # Moves and edits

    @move
    def step(self, count: int = 1, *, control: Control = None) -> Stop:
        """So many instructions of the followed thread. The others run as their turns come."""
        executed = self._executed()
        here = self._group, self._index, executed
        if self._index != self._run.running_thread or self._departure[:3] == here:
            self._departure = *here, self.moment
        return self._advance([self._own(TrapKind.COUNT, count=executed + _count(count))], control)

    @move
    def step_back(self, count: int = 1, *, control: Control = None) -> Stop:
        executed = self._executed()
        timeline = self._timeline
        target = max(executed - _count(count), 0)
        if not executed:
            return _THREAD_START
        if self._departure[:3] == (self._group, self._index, target):
            timeline.seek(self._departure[3], control)
        else:
            timeline.seek(self._last_moment(), control)
            if target < executed - 1 and timeline.status is not Status.RUNNING:
                timeline.previous_hit([self._own(TrapKind.COUNT, count=target)], control)
        return self._interruption() or (_STEP if count <= executed else _THREAD_START)

    @move
    def step_line(self, *, control: Control = None) -> Stop:
        """Until the thread enters another source line, or the same one again through a loop."""
        if not self._has_lines():
            return self.step(control=control)
        return self._advance([self._own(TrapKind.LINE, count=self._executed() + 1)], control)

    @move
    def step_line_back(self, *, control: Control = None) -> Stop:
        if not (self._has_lines() and self._executed()):
            return self.step_back(control=control)
        traps = [self._own(TrapKind.LINE), self._own(TrapKind.COUNT, count=0)]
        self._timeline.seek(self._last_moment() + 1, control)
        if self._timeline.status is not Status.RUNNING:
            self._timeline.previous_hit(traps, control)
        return self._interruption() or _STEP

    @move
    def resume(self, *, control: Control = None) -> Stop:
        """To the next breakpoint or watchpoint of any thread, or to the end."""
        hit = self._timeline.next_hit([*self._points.traps.values()], control)
        return self._stop_at(hit) if hit else self._interruption() or self._end()

    @move
    def resume_back(self, *, control: Control = None) -> Stop:
        if not self._points.traps:
            self._timeline.seek(FIRST_MOMENT, control)
        elif hit := self._timeline.previous_hit([*self._points.traps.values()], control):
            return self._stop_at(hit)
        return self._interruption() or _START

    @move
    def run_to(
        self,
        positions: Positions | None = None,
        line: int | None = None,
        *,
        control: Control = None,
    ) -> Stop:
        """Until the followed thread gets there, or a breakpoint or watchpoint stops the run."""
        members = self._run.members(positions, line)
        goal = self._own(TrapKind.POSITIONS, members=members, count=self._executed() + 1)
        return self._advance([goal, *self._points.traps.values()], control)

    @move
    def go_to(self, moment: int, *, control: Control = None) -> Stop:
        """Goes to that moment, and follows the thread whose turn it is."""
        self._timeline.seek(_count(moment, least=0), control)
        self._follow_running()
        return self._interruption() or (self._end() if self.is_finished else _STEP)

    @move
    def restart(self, *, control: Control = None) -> Stop:
        """Drops all edits."""
        self._timeline.restart()
        self._departure = _NO_DEPARTURE
        self._follow_running()
        return _START

    @move
    def follow(self, work_item: int | WorkItem, *, control: Control = None) -> Stop:
        """Within the group, the run does not move. In another, it goes to that thread's start."""
        group, thread, channel = self._run.locate(work_item)
        if group != self._group:
            if group < self._group:
                self._timeline.back_to_before_group(group)
            start = Trap(TrapKind.COUNT, group, thread)
            if not self._timeline.next_hit([start], control, from_now=True):
                return self._interruption() or self._end()
        self._follow(group, thread, channel)
        return Stop("step", f"following {self._who()}")

    @move
    def switch_thread(self, index: int, *, control: Control = None) -> Stop:
        count = len(self._run.dispatch.threads)
        if not (isinstance(index, Integral) and 0 <= index < count):
            raise Error(f"the group's threads are 0 to {count - 1}, not {index!r:.40}")
        self._follow_thread(int(index), ALL_CHANNELS)
        return Stop("step", f"following {self._who()}")

    @move
    def who_wrote(self, place: str | Place, *, control: Control = None) -> Stop:
        """Goes to the instruction that last wrote any of these bytes."""
        name = name_of(place)
        trap = self._points.write_trap(self._places.parse(place).place, self._index, self.channel)
        timeline = self._timeline
        origin = self.moment
        edited = last_edit(self._run, trap)
        hit = timeline.previous_hit([trap], control, first_group=max(trap.group, 0))
        if hit and hit.moment >= (edited or 0):
            self._follow_thread(hit.thread, hit.channels)
            return Stop("writer", f"{self._who()} writes {name} here")
        if timeline.status is not Status.RUNNING:
            timeline.seek(origin if edited is None else edited, control)
        if edited is not None:
            return self._interruption() or Stop("writer", f"{name} was edited here")
        return self._interruption() or Stop("no writer", f"no instruction has written {name} yet")

    @move
    def go_to_finding(self, finding: Finding, *, control: Control = None) -> Stop:
        """To its first occurrence. It must come from a run of this code with the same launch."""
        moment = getattr(finding, "moment", None)
        item = getattr(finding, "work_item", None)
        if item is None:
            raise Error("that finding does not belong to a moment of a run")
        if self._timeline.edits:
            self.restart()
        group, thread, channel = self._run.locate(item)
        interface = self._run.code.executable.interface
        is_strict = bool(interface and interface.tags_pointers)
        is_unoptimised = getattr(finding, "is_unoptimised", False)
        if moment is not None and is_unoptimised == is_strict:
            self._timeline.seek(moment, control)
            self._follow_running()
            is_in_group = self._group == group
            if is_in_group and self._run.position_of(thread) is not None:
                self._follow(group, thread, channel)
            # A barrier's finding names the barrier, while its moment may be another instruction's.
            is_there = self.location == finding.location or finding.rule == BARRIER_DIVERGENCE
            if (stop := self._interruption()) or (is_in_group and is_there):
                return stop or Stop("finding", finding.message)
        # The optimised code may not have the fault, or even its line.
        where = self._run.seek_line(finding.location, group, thread, channel, control)
        if where is None:
            return self._interruption() or self._end()
        self._follow(group, thread, channel)
        source = "the unoptimised build" if is_unoptimised else "another build or launch"
        return Stop("finding", f"{finding.message}. Only {source} shows it; {where}")

    def write(self, place: str | Place, values: object) -> None:
        """Changes the followed thread's registers, its flags or "mask", or memory.

        Going back past an edit undoes it, and going forward makes it again.
        """
        self._remember_registers()
        if place == "mask":
            write_mask(self._run, self._index, values)
            return
        write_place(self._run, self._index, self.channel, place, values)
        self.after_change()

    @move
    def run_range(self, first: int, last: int, *, control: Control = None) -> Stop:
        """Moves the followed thread to `first`, and runs it until it leaves `first` to `last`."""
        first, last = sorted(map(self._run.checked_position, (first, last)))
        jump(self._run, self._index, first)
        outside = self._own(TrapKind.OUTSIDE, span=range(first, last + 1))
        return self._advance([outside], control)

    def _thread(self, index: int) -> ThreadView:
        group, earlier = self._earlier
        return self._run.thread(self._group, index, earlier if group == self._group else None)

    def _advance(self, traps: Sequence[Trap], control: Control) -> Stop:
        if self.position is not None:
            hit = self._timeline.next_hit([*traps, self._own(TrapKind.END)], control)
            if hit is None:
                return self._interruption() or self._end()
            if hit.trap.kind is not TrapKind.END:
                return self._stop_at(hit)
        return self._end() if self.is_finished else Stop("thread ended", "the thread has ended")

    def _stop_at(self, hit: Hit) -> Stop:
        point = self._points.point_of(hit.trap)
        if point is None:
            return _STEP
        self._follow_thread(hit.thread, hit.channels)
        if isinstance(point, Breakpoint):
            because = f", with {point.condition}" if point.condition else ""
            return Stop("breakpoint", f"{self._who()} is at a breakpoint{because}", point)
        return Stop("watchpoint", f"{self._who()} is about to write {point.name}", point)

    def _interruption(self) -> Stop | None:
        timeline = self._timeline
        if timeline.status is Status.RUNNING:
            return _STOPPED
        if timeline.has_failed:
            self._follow_running()
            return Stop("error", timeline.error.message)
        if timeline.status is Status.STEP_LIMIT:
            return Stop("step limit", "the work-group has reached the step limit")
        return None

    def _end(self) -> Stop:
        return Stop("finished", f"the run has finished, after {self.executed:,} instructions")

    def _own(self, kind: TrapKind, **fields: Any) -> Trap:
        return Trap(kind, self._group, self._index, **fields)

    def _executed(self) -> int:
        return int(self._machine.thread_record(self._index)["executed"])

    def _last_moment(self) -> int:
        return int(self._machine.thread_record(self._index)["last_moment"])

    def _has_lines(self) -> bool:
        return bool(self._timeline.observer.instructions["line"].any())

    def _who(self) -> str:
        return naming.who(self._run.dispatch, self.work_item)

    def _follow(self, group: int, thread: int, channel: int) -> None:
        self._group = group
        self._index = thread
        self.channel = channel

    def _follow_running(self) -> None:
        self._follow_thread(self._run.running_thread, ALL_CHANNELS)

    def _follow_thread(self, index: int, channels: int) -> None:
        """In the machine's group. The followed channel stays, if it is one of these."""
        present = self._run.dispatch.threads[index].mask
        channels = channels & present or present
        self._group = self._machine.group
        self._index = index
        if not channels >> self.channel & 1:
            self.channel = (channels & -channels).bit_length() - 1

    def _remember_registers(self) -> None:
        self._earlier = self._group, self._run.register_files().copy()


def _count(number: object, least: int = 1) -> int:
    if not (isinstance(number, Integral) and int(number) >= least):
        raise Error(f"give a whole number from {least} up, not {number!r:.40}")
    return int(number)
