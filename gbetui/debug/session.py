"""The stepping session: one run of a kernel, which can be paused anywhere and walked both ways."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from numbers import Integral
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error, Finding, Location
from backend.isa.operands import VirtualRegister
from backend.sim.control import RunControl
from backend.sim.layout import ALL_CHANNELS, Status
from backend.sim.observer_layout import TrapKind
from backend.sim.printf import read_printout
from backend.sim.reports import RunFinding, findings_of
from backend.sim.stepping.timeline import FIRST_MOMENT, Hit, Trap
from gbetui.debug.edits import jump, write_mask, write_place
from gbetui.debug.effects import effect_of
from gbetui.debug.faults import FindingStops
from gbetui.debug.following import STOPPED, Follower
from gbetui.debug.paused import PausedRun, Positions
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
from gbetui.debug.writers import Writers
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch

Control = RunControl | None

_STEP = Stop("step", "")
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
            session.stop = STOPPED
            raise
        finally:
            if session._machine.group != session._follower.group:
                session._follower.follow_running()
            session._finding_stops.after_move()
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
        self._follower = Follower(self._run)
        self._points = Points(self._run, self._follower)
        self._finding_stops = FindingStops(self._run, self._follower)
        self._writers = Writers(self._run, self._follower)
        self.stops_at_findings = False
        self.stage = code.stage
        self.instructions = self._run.instructions
        self.stop = _START
        self.after_change: Callable[[], None] = lambda: None  # of memory, by a move or an edit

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
        return self._follower.work_item

    @property
    def channel(self) -> int:
        """The followed work-item's lane."""
        return self._follower.channel

    @property
    def position(self) -> int | None:
        """Of the followed thread's next instruction; None once it has ended."""
        return self._run.position_of(self._follower.thread)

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
        return self._thread(self._follower.thread)

    @property
    def threads(self) -> list[ThreadView]:
        return [*map(self._thread, range(len(self._run.threads)))]

    @property
    def memories(self) -> dict[str, MemoryView]:
        """A private variable is the followed work-item's, and scratch memory its thread's."""
        return self._places.memories(self._follower.thread, self.channel)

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
        mask = self._run.mask_of(self._follower.thread)
        return effect_of(self._timeline, self._follower.thread, mask, self._places.flags)

    def place(self, text: str) -> Place:
        return self._places.parse(text).place

    def read(self, place: str | Place) -> NDArray[Any]:
        """A copy, in the place's type. A `Place` gives bytes."""
        typed = self._places.parse(place)
        return (
            self._places.bytes_of(typed.place, self._follower.thread, self.channel)
            .copy()
            .view(typed.dtype)
        )

    def private_memory(self, work_item: int | WorkItem | None = None) -> NDArray[np.uint8] | None:
        """A copy of one work-item's. None unless the code was compiled here and has some."""
        item = self.work_item if work_item is None else work_item
        group, thread, channel = self._run.locate(item)
        if group != self._follower.group:
            raise Error("that work-item is in another work-group")
        return self._run.private_memory(thread, channel)

    def variables(self) -> list[VariableView]:
        """Those in scope, for code that was compiled here. Channels that do not run are masked."""
        return self._run.variables(self._follower.thread)

    def positions_of_line(self, line: int, file: str | None = None) -> list[int]:
        """`file` is a header's name; without it, the line is one of the file that was opened."""
        return self._run.positions_of_line(line, file)

    def places_to_stop(self, positions: Sequence[int]) -> list[int]:
        """Of a line's positions, those that `line=` means: not those hoisted out of its loop."""
        return self._run.places_to_stop(positions)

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
        return self._points.add_watchpoint(place)

    def expect(self, findings: Iterable[Finding]) -> None:
        """Adds those of a whole run, such as its races, to the findings that can stop `resume`.

        That run must be of this code, at this stage, with the same launch.
        """
        self._finding_stops.expect(findings)

    def remove(self, point: Breakpoint | Watchpoint) -> None:
        if self._points.traps.pop(point, None) is None:
            raise Error("that is not a breakpoint or watchpoint of this session")

    # Moves and edits

    @move
    def step(self, count: int = 1, *, control: Control = None) -> Stop:
        """So many instructions of the followed thread. The others run as their turns come."""
        executed = self._follower.executed
        here = self._follower.group, self._follower.thread, executed
        if self._follower.thread != self._run.running_thread or self._departure[:3] == here:
            self._departure = *here, self.moment
        return self._advance(
            [self._follower.trap(TrapKind.COUNT, count=executed + _count(count))], control
        )

    @move
    def step_back(self, count: int = 1, *, control: Control = None) -> Stop:
        executed = self._follower.executed
        timeline = self._timeline
        target = max(executed - _count(count), 0)
        if not executed:
            return _THREAD_START
        if self._departure[:3] == (self._follower.group, self._follower.thread, target):
            timeline.seek(self._departure[3], control)
        else:
            timeline.seek(self._follower.last_moment, control)
            if target < executed - 1 and timeline.status is not Status.RUNNING:
                timeline.previous_hit([self._follower.trap(TrapKind.COUNT, count=target)], control)
        return self._follower.interruption() or (_STEP if count <= executed else _THREAD_START)

    @move
    def step_line(self, *, control: Control = None) -> Stop:
        """Until the thread enters another source line, or the same one again through a loop."""
        if not self._has_lines():
            return self.step(control=control)
        return self._advance(
            [self._follower.trap(TrapKind.LINE, count=self._follower.executed + 1)], control
        )

    @move
    def step_line_back(self, *, control: Control = None) -> Stop:
        if not (self._has_lines() and self._follower.executed):
            return self.step_back(control=control)
        traps = [self._follower.trap(TrapKind.LINE), self._follower.trap(TrapKind.COUNT, count=0)]
        self._timeline.seek(self._follower.last_moment + 1, control)
        if self._timeline.status is not Status.RUNNING:
            self._timeline.previous_hit(traps, control)
        return self._follower.interruption() or _STEP

    @move
    def resume(self, *, control: Control = None) -> Stop:
        """To any thread's next breakpoint or watchpoint; with `stops_at_findings`, or finding."""
        traps = [*self._points.traps.values()]
        search = (
            self._finding_stops.next_stop if self.stops_at_findings else self._timeline.next_hit
        )
        return self._conclude(search(traps, control)) or self._follower.end()

    @move
    def resume_back(self, *, control: Control = None) -> Stop:
        traps = [*self._points.traps.values()]
        met: Hit | Stop | None = None
        if self.stops_at_findings:
            met = self._finding_stops.previous_stop(traps, control)
        elif traps:
            met = self._timeline.previous_hit(traps, control)
        if not (met or traps):
            self._timeline.seek(FIRST_MOMENT, control)
        return self._conclude(met) or self._follower.interruption() or _START

    @move
    def run_to(
        self,
        positions: Positions | None = None,
        line: int | None = None,
        *,
        control: Control = None,
    ) -> Stop:
        """Until the followed thread gets there, or a breakpoint or watchpoint stops the run."""
        members = self._run.joined_members(self._run.chosen_positions(positions, line))
        goal = self._follower.trap(
            TrapKind.POSITIONS, members=members, count=self._follower.executed + 1
        )
        return self._advance([goal, *self._points.traps.values()], control)

    @move
    def go_to(self, moment: int, *, control: Control = None) -> Stop:
        """Goes to that moment, and follows the thread whose turn it is."""
        self._timeline.seek(_count(moment, least=0), control)
        self._follower.follow_running()
        return self._follower.end() if self.is_finished else self._follower.interruption() or _STEP

    @move
    def restart(self, *, control: Control = None) -> Stop:
        """Drops all edits."""
        self._timeline.restart()
        self._departure = _NO_DEPARTURE
        self._follower.follow_running()
        return _START

    @move
    def follow(self, work_item: int | WorkItem, *, control: Control = None) -> Stop:
        """Within the group, the run does not move. In another, it goes to that thread's start."""
        group, thread, channel = self._run.locate(work_item)
        if group != self._follower.group:
            if group < self._follower.group:
                self._timeline.back_to_before_group(group)
            start = Trap(TrapKind.COUNT, group, thread)
            if not self._timeline.next_hit([start], control, from_now=True):
                return self._follower.end()
        self._follower.follow(group, thread, channel)
        return Stop("step", f"following {self._follower.who}")

    @move
    def switch_thread(self, index: int, *, control: Control = None) -> Stop:
        count = len(self._run.threads)
        if not (isinstance(index, Integral) and 0 <= index < count):
            raise Error(f"the group's threads are 0 to {count - 1}, not {index!r:.40}")
        self._follower.follow_thread(int(index), ALL_CHANNELS)
        return Stop("step", f"following {self._follower.who}")

    @move
    def who_wrote(self, place: str | Place, *, control: Control = None) -> Stop:
        """Goes to the instruction that last wrote a source variable, or any of these bytes."""
        return self._writers.go_back(place, control)

    @move
    def go_to_finding(self, finding: Finding, *, control: Control = None) -> Stop:
        """To its first occurrence. It must come from a run of this code with the same launch."""
        if self._timeline.edits and getattr(finding, "work_item", None) is not None:
            self.restart()
        return self._finding_stops.go_to(finding, control)

    def write(self, place: str | Place, values: object) -> None:
        """Changes the followed thread's registers, its flags or "mask", or memory.

        Going back past an edit undoes it, and going forward makes it again.
        """
        self._remember_registers()
        if place == "mask":
            write_mask(self._run, self._follower.thread, values)
            return
        write_place(self._run, self._follower.thread, self.channel, place, values)
        self.after_change()

    @move
    def run_range(self, first: int, last: int, *, control: Control = None) -> Stop:
        """Moves the followed thread to `first`, and runs it until it leaves `first` to `last`."""
        first, last = sorted(map(self._run.checked_position, (first, last)))
        jump(self._run, self._follower.thread, first)
        outside = self._follower.trap(TrapKind.OUTSIDE, span=range(first, last + 1))
        return self._advance([outside], control)

    def _thread(self, index: int) -> ThreadView:
        group, earlier = self._earlier
        return self._run.thread(
            self._follower.group, index, earlier if group == self._follower.group else None
        )

    def _advance(self, traps: Sequence[Trap], control: Control) -> Stop:
        follower = self._follower
        if self.position is not None:
            hit = self._timeline.next_hit([*traps, follower.trap(TrapKind.END)], control)
            if hit is None:
                return follower.end()
            if hit.trap.kind is not TrapKind.END:
                return self._points.stop_at(hit) or _STEP
        return follower.end() if self.is_finished else Stop("thread ended", "the thread has ended")

    def _conclude(self, met: Hit | Stop | None) -> Stop | None:
        return self._points.stop_at(met) if isinstance(met, Hit) else met

    def _has_lines(self) -> bool:
        return bool(self._timeline.observer.instructions["line"].any())

    def _remember_registers(self) -> None:
        self._earlier = self._follower.group, self._run.register_files().copy()


def _count(number: object, least: int = 1) -> int:
    if not (isinstance(number, Integral) and int(number) >= least):
        raise Error(f"give a whole number from {least} up, not {number!r:.40}")
    return int(number)
