"""Breakpoints, watchpoints and the ends of steps. A trap that springs is noted in the observer."""

from typing import Any

import numba

from backend.sim.core.raw import (
    Record,
    compiled,
    compiled_for,
    inlined,
    instruction_row,
    observer_at,
    read8,
    trap_row,
)
from backend.sim.layout import MACHINE
from backend.sim.observer_layout import ANY, TrapKind


@inlined
def _concerns(trap: Record, machine: Record) -> Any:
    is_group = trap.group == ANY or trap.group == machine.group
    return is_group and (trap.thread == ANY or trap.thread == machine.thread)


@inlined
def _first_trap(machine: Record) -> Any:
    observer = observer_at(machine.observer)
    return observer.first_trap if machine.moment == observer.first_moment else 0


@inlined
def _note_hit(machine: Record, index: int, channels: int) -> None:
    observer = observer_at(machine.observer)
    observer.hit_moment = machine.moment
    observer.hit_trap = index
    observer.hit_thread = machine.thread
    observer.hit_channels = channels


@inlined
def _enters_set(trap: Record, thread: Record, position: int) -> Any:
    previous = thread.previous - 1
    was_inside = 0 <= previous < position and read8(trap.members + previous) != 0
    goes_on = was_inside and thread.previous_mask & trap.channels != 0
    return read8(trap.members + position) != 0 and not goes_on


@inlined
def _enters_line(observer: Record, thread: Record, position: int) -> Any:
    line = instruction_row(observer.instructions, position).line
    previous = thread.previous - 1
    goes_on = 0 <= previous < position
    return line != 0 and not (
        goes_on and instruction_row(observer.instructions, previous).line == line
    )


@compiled
def spring_before(machine: Record, thread: Record, position: int, mask: int) -> bool:
    """Tries the traps before an instruction, and gives whether one sprang."""
    observer = observer_at(machine.observer)
    for index in range(_first_trap(machine), observer.trap_count):
        trap = trap_row(observer.traps, index)
        if thread.executed < trap.count or not _concerns(trap, machine):
            continue
        channels = mask
        springs = False
        if trap.kind == TrapKind.POSITIONS:
            channels &= trap.channels
            springs = channels != 0 and _enters_set(trap, thread, position)
        elif trap.kind == TrapKind.LINE:
            springs = _enters_line(observer, thread, position)
        elif trap.kind == TrapKind.COUNT:
            springs = thread.executed == trap.count
        elif trap.kind == TrapKind.OUTSIDE:
            springs = not trap.low <= position < trap.high
        if springs:
            _note_hit(machine, index, channels)
            return True
    return False


@compiled_for(numba.from_dtype(MACHINE), *[numba.int64] * 3)
def spring_at_write(machine: Record, host: int, size: int, channel: int) -> None:
    """The instruction has begun, so the run stops after it."""
    observer = observer_at(machine.observer)
    for index in range(_first_trap(machine), observer.trap_count):
        trap = trap_row(observer.traps, index)
        overlaps = trap.low < host + size and host < trap.high
        if trap.kind == TrapKind.WRITE and overlaps and _concerns(trap, machine):
            _note_hit(machine, index, 1 << channel)  # of several lanes, the last one's value stays
            if not observer.scans:
                observer.until = machine.moment + 1


@compiled
def spring_at_end(machine: Record) -> None:
    observer = observer_at(machine.observer)
    for index in range(observer.trap_count):
        trap = trap_row(observer.traps, index)
        if trap.kind == TrapKind.END and _concerns(trap, machine):
            if observer.hit_moment != machine.moment:  # a last message may also write
                _note_hit(machine, index, 0)
            observer.until = machine.moment + 1
