"""The stepping session: one run of a kernel, which can be paused anywhere and walked both ways."""

from collections.abc import Callable, Sequence
from functools import wraps
from numbers import Integral
from typing import Any, Concatenate, ParamSpec

import numpy as np

from backend.base.errors import Error
from backend.base.findings import Finding
from backend.sim import naming
from backend.sim.control import BARRIER_DIVERGENCE, RunControl
from backend.sim.layout import ALL_CHANNELS, Status
from backend.sim.observer_layout import ANY, TrapKind
from backend.sim.stepping.timeline import FIRST_MOMENT, Hit, Trap
from gbetui.debug.edits import bytes_for, jump_edit, mask_edit, memory_edit
from gbetui.debug.points import Points, Positions
from gbetui.debug.sights import Breakpoint, Place, Stop, WorkItem

Control = RunControl | None

_STEP = Stop("step", "")
_WITHOUT_LINE = "here the work-item runs nothing from that line, so this is its start"
_STOPPED = Stop("stopped", "stopped")
_START = Stop("start", "this is the start of the run")
_THREAD_START = Stop("start", "this is the thread's first instruction")


_Parameters = ParamSpec("_Parameters")


def move(
    method: Callable[Concatenate["Session", _Parameters], Stop],
) -> Callable[Concatenate["Session", _Parameters], Stop]:
    """What every move does first and last."""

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


class Session(Points):
    """It always stands before an instruction. Each move gives a `Stop`, and takes a `control`."""

    stop = _START
    after_change: Callable[[], None] = staticmethod(lambda: None)  # of memory, by a move or edit
    _departure = (-1, -1, -1, 0)  # the group, thread, count and moment of a step out of turn

    @move
    def step(self, count: int = 1, *, control: Control = None) -> Stop:
        """So many instructions of the followed thread. The others run as their turns come."""
        executed = self._executed()
        here = self._group, self._index, executed
        if self._index != self._machine.fields["thread"] or self._departure[:3] == here:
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
        hit = self._timeline.next_hit([*self._points.values()], control)
        return self._stop_at(hit) if hit else self._interruption() or self._end()

    @move
    def resume_back(self, *, control: Control = None) -> Stop:
        if not self._points:
            self._timeline.seek(FIRST_MOMENT, control)
        elif hit := self._timeline.previous_hit([*self._points.values()], control):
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
        members = self._members(positions, line)
        goal = self._own(TrapKind.POSITIONS, members=members, count=self._executed() + 1)
        return self._advance([goal, *self._points.values()], control)

    @move
    def go_to(self, moment: int, *, control: Control = None) -> Stop:
        """Then it follows the thread whose turn it is."""
        self._timeline.seek(_count(moment, least=0), control)
        self._follow_running()
        return self._interruption() or (self._end() if self.is_finished else _STEP)

    @move
    def restart(self, *, control: Control = None) -> Stop:
        """Drops all edits."""
        self._timeline.restart()
        self._departure = Session._departure
        self._follow_running()
        return _START

    @move
    def follow(self, work_item: int | WorkItem, *, control: Control = None) -> Stop:
        """Within the group, time stands still. In another, it goes to that thread's start."""
        group, thread, channel = self._locate(work_item)
        if group != self._group:
            if group < self._group:
                self._timeline.back_to_before_group(group)
            start = Trap(TrapKind.COUNT, group, thread)
            if not self._timeline.next_hit([start], control, from_now=True):
                return self._interruption() or self._end()
        self._group = group
        self._index = thread
        self.channel = channel
        return Stop("step", f"following {self._who()}")

    @move
    def switch_thread(self, index: int, *, control: Control = None) -> Stop:
        count = len(self._dispatch.threads)
        if not (isinstance(index, Integral) and 0 <= index < count):
            raise Error(f"the group's threads are 0 to {count - 1}, not {index!r:.40}")
        self._follow_thread(int(index), ALL_CHANNELS)
        return Stop("step", f"following {self._who()}")

    @move
    def who_wrote(self, place: str | Place, *, control: Control = None) -> Stop:
        """Goes to the instruction that last wrote any of these bytes."""
        name = self._name_of(place)
        trap = self._write_trap(self._typed(place).place)
        timeline = self._timeline
        origin = self.moment
        edited = [
            edit.moment
            for edit in timeline.past_edits
            if edit.hosts.start < trap.span.stop
            and trap.span.start < edit.hosts.stop
            and trap.group in (edit.group, ANY)
        ]
        hit = timeline.previous_hit([trap], control, first_group=max(trap.group, 0))
        if hit and hit.moment >= max(edited, default=0):
            self._follow_thread(hit.thread, hit.channels)
            return Stop("writer", f"{self._who()} writes {name} here")
        if timeline.status is not Status.RUNNING:
            timeline.seek(max(edited, default=origin), control)
        if edited:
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
        group, thread, channel = self._locate(item)
        is_strict = bool(self._code.interface and self._code.interface.tags_pointers)
        is_unoptimised = getattr(finding, "is_unoptimised", False)
        if moment is not None and is_unoptimised == is_strict:
            self._timeline.seek(moment, control)
            self._follow_running()
            is_in_group = self._group == group
            if is_in_group and self._position_of(thread) is not None:
                self._index = thread
                self.channel = channel
            # A barrier's finding names the barrier, while its moment may be another instruction's.
            is_there = self.location == finding.location or finding.rule == BARRIER_DIVERGENCE
            if (stop := self._interruption()) or (is_in_group and is_there):
                return stop or Stop("finding", finding.message)
        source = "the unoptimised build" if is_unoptimised else "another build or launch"
        stop = self._approach(finding, (group, thread, channel), control)
        message = f"{finding.message}. Only {source} shows it; {stop.message}"
        return Stop("finding", message) if stop.reason == "finding" else stop

    def write(self, place: str | Place, values: object) -> None:
        """Changes the followed thread's registers, its flags or "mask", or memory.

        Going back past an edit undoes it, and going forward makes it again.
        """
        self._remember_registers()
        if place == "mask":
            mask = bytes_for("mask", values, np.dtype(np.uint32), 4).view(np.uint32)[0]
            self._timeline.edit(mask_edit(self._machine, self._index, int(mask)))
            return
        typed = self._typed(place)
        is_run_on = isinstance(place, str) and self._places.runs_on(typed.place)
        target = (
            self._places.onwards(typed.place, self._index, self.channel)
            if is_run_on
            else self._bytes(typed.place)
        )
        data = bytes_for(self._name_of(place), values, typed.dtype, target.size)
        target = target[: data.size]
        is_memory = not self._places.is_register(typed.place)
        edit = memory_edit(self._timeline.history if is_memory else None, target, data)
        self._timeline.edit(edit, range(target.ctypes.data, target.ctypes.data + data.size))
        self.after_change()

    @move
    def run_range(self, first: int, last: int, *, control: Control = None) -> Stop:
        """Moves the followed thread to `first`, and runs it until it leaves `first` to `last`."""
        first, last = sorted(map(self._checked_position, (first, last)))
        self._timeline.edit(jump_edit(self._machine, self._index, first))
        outside = self._own(TrapKind.OUTSIDE, span=range(first, last + 1))
        return self._advance([outside], control)

    def _approach(self, finding: Finding, whom: tuple[int, int, int], control: Control) -> Stop:
        """The optimised code may not have the fault, or even its line."""
        (group, thread, channel) = whom
        timeline = self._timeline
        at = finding.location
        positions = self.positions_of_line(at.line, at.file) if at else []
        goals = {Trap(TrapKind.COUNT, group, thread): _WITHOUT_LINE}
        if positions:
            members = self._members(positions, None)
            visit = Trap(TrapKind.POSITIONS, group, thread, 1 << channel, members=members)
            goals = {visit: "this is the work-item's first visit to that line", **goals}
        for goal, message in goals.items():
            timeline.back_to_before_group(group)
            hit = timeline.next_hit([goal, Trap(TrapKind.END, group, thread)], control, True)
            if hit is None:
                break
            if hit.trap is goal:
                self._group, self._index, self.channel = whom
                return Stop("finding", message)
        return self._interruption() or self._end()

    def _advance(self, traps: Sequence[Trap], control: Control) -> Stop:
        if self.position is not None:
            hit = self._timeline.next_hit([*traps, self._own(TrapKind.END)], control)
            if hit is None:
                return self._interruption() or self._end()
            if hit.trap.kind is not TrapKind.END:
                return self._stop_at(hit)
        return self._end() if self.is_finished else Stop("thread ended", "the thread has ended")

    def _stop_at(self, hit: Hit) -> Stop:
        point = next((point for point, trap in self._points.items() if trap is hit.trap), None)
        if point is None:
            return _STEP
        self._follow_thread(hit.thread, hit.channels)
        if isinstance(point, Breakpoint):
            because = f", with {point.condition}" * bool(point.condition)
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
        return naming.who(self._dispatch, self.work_item)

    def _follow_running(self) -> None:
        self._follow_thread(int(self._machine.fields["thread"]), ALL_CHANNELS)

    def _follow_thread(self, index: int, channels: int) -> None:
        """In the machine's group. The followed channel stays, if it is one of these."""
        present = self._dispatch.threads[index].mask
        channels = channels & present or present
        self._group = self._machine.group
        self._index = index
        if not channels >> self.channel & 1:
            self.channel = (channels & -channels).bit_length() - 1

    def _remember_registers(self) -> None:
        self._earlier = self._group, self._register_files().copy()


def _count(number: object, least: int = 1) -> int:
    if not (isinstance(number, Integral) and int(number) >= least):
        raise Error(f"give a whole number from {least} up, not {number!r:.40}")
    return int(number)
