"""What only stepping needs: traps, and a journal of memory for going back.

Traps are breakpoints, watchpoints and the ends of steps; one that fires is noted in the observer.
Each page of memory is saved before an epoch's first write to it.
"""

from typing import Any

import numba

from backend.sim.core.raw import (
    Record,
    compiled,
    compiled_for,
    copy_bytes,
    inlined,
    instruction_row,
    observer_at,
    page_row,
    read8,
    read64,
    region_of,
    trap_row,
    watched_row,
    write64,
)
from backend.sim.layout import MACHINE, offset_of
from backend.sim.observer_layout import ANY, PAGE, PAGE_BYTES, TrapKind

_PAGE_SIZE = PAGE.itemsize
_DATA = offset_of(PAGE, "data")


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
    rows = observer.instructions
    line = instruction_row(rows, position).line
    previous = thread.previous - 1
    goes_on = 0 <= previous < position and instruction_row(rows, previous).line == line
    return line != 0 and not goes_on


@compiled
def fire_before(machine: Record, thread: Record, position: int, mask: int) -> bool:
    """Tries the traps before an instruction, and gives whether one fired."""
    observer = observer_at(machine.observer)
    for index in range(_first_trap(machine), observer.trap_count):
        trap = trap_row(observer.traps, index)
        if thread.executed < trap.count or not _concerns(trap, machine):
            continue
        channels = mask
        fires = False
        if trap.kind == TrapKind.POSITIONS:
            channels &= trap.channels
            fires = channels != 0 and _enters_set(trap, thread, position)
        elif trap.kind == TrapKind.LINE:
            fires = _enters_line(observer, thread, position)
        elif trap.kind == TrapKind.COUNT:
            fires = thread.executed == trap.count
        elif trap.kind == TrapKind.OUTSIDE:
            fires = not trap.low <= position < trap.high
        if fires:
            _note_hit(machine, index, channels)
            return True
    return False


@compiled_for(numba.from_dtype(MACHINE), *[numba.int64] * 3)
def fire_at_write(machine: Record, host: int, size: int, channel: int) -> None:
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
def fire_at_end(machine: Record) -> None:
    observer = observer_at(machine.observer)
    for index in range(observer.trap_count):
        trap = trap_row(observer.traps, index)
        if trap.kind == TrapKind.END and _concerns(trap, machine):
            if observer.hit_moment != machine.moment:  # a last message may also write
                _note_hit(machine, index, 0)
            observer.until = machine.moment + 1


@compiled
def save_pages(machine: Record, index: int, start: int, end: int) -> None:
    """Saves the pages that hold the region's bytes from `start` up to `end`."""
    observer = observer_at(machine.observer)
    region = region_of(machine, index)
    stamps = watched_row(observer.regions, index).stamps
    offset = start & -PAGE_BYTES
    while stamps and offset < end:
        stamp = stamps + offset // PAGE_BYTES * 8
        if read64(stamp) != observer.epoch:
            page = page_row(observer.pages, observer.page_count)
            page.host = region.host + offset
            page.size = min(PAGE_BYTES, region.size - offset)
            page.stamp = stamp
            page.old_epoch = read64(stamp)
            data = observer.pages + observer.page_count * _PAGE_SIZE + _DATA
            copy_bytes(data, page.host, page.size)
            write64(stamp, observer.epoch)
            observer.page_count += 1
        offset += PAGE_BYTES


@compiled
def undo_pages(observer: Record) -> None:
    """Buffers may overlap, so the oldest page goes last."""
    while observer.undo_count:
        observer.undo_count -= 1
        page = page_row(observer.undo, observer.undo_count)
        copy_bytes(page.host, observer.undo + observer.undo_count * _PAGE_SIZE + _DATA, page.size)
        if page.stamp:
            write64(page.stamp, page.old_epoch)
