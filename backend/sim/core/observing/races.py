"""Data races: two work-items reach the same bytes, one of them writes, and nothing orders them.

Time is cut into numbered phases by each group's start, barrier and fence. A cell keeps the latest
write and two of the reads before it that could still race; one of two is always by another
work-item than the next writer. Atomics are kept among the reads, as they too can share.
"""

from typing import Any

from backend.sim.core.raw import Record, inlined
from backend.sim.observer_layout import ACCESS_ITEM, ACCESS_PHASE

_ITEM_SHIFT, _ITEM_MASK = ACCESS_ITEM.low, ACCESS_ITEM.read(-1)
_PHASE_SHIFT = ACCESS_PHASE.low


@inlined
def start_phases(observer: Record) -> None:
    observer.phase += 1
    observer.group_phase = observer.local_phase = observer.global_phase = observer.phase
    observer.has_fenced = 0


@inlined
def pass_barrier(observer: Record) -> None:
    """It orders global memory only if a fence came before it."""
    observer.phase += 1
    observer.local_phase = observer.phase
    if observer.has_fenced:
        observer.global_phase = observer.phase
    observer.has_fenced = 0


@inlined
def pass_fence(observer: Record, thread: Record) -> None:
    """A thread's lanes run together, so this orders them among themselves."""
    observer.phase += 1
    thread.fence_phase = observer.phase
    observer.has_fenced = 1


@inlined
def _item_of(access: int) -> int:
    return access >> _ITEM_SHIFT & _ITEM_MASK


@inlined
def _is_unordered(
    observer: Record, thread: Record, earlier: int, access: int, is_local: bool
) -> Any:
    phase = earlier >> _PHASE_SHIFT
    if phase < observer.group_phase:
        return earlier != 0 and not is_local
    if phase < (observer.local_phase if is_local else observer.global_phase):
        return False
    other, item = _item_of(earlier), _item_of(access)
    is_same_thread = other ^ item < observer.simd
    return other != item and not (is_same_thread and phase < thread.fence_phase)


@inlined
def _rival_reader(
    observer: Record, thread: Record, cell: Record, access: int, is_local: bool, writes: bool
) -> Any:
    """Two reads go together, and so do two atomics."""
    for earlier in (cell.reader, cell.other_reader):
        clashes = writes or (earlier ^ access) & 1 != 0
        if clashes and _is_unordered(observer, thread, earlier, access, is_local):
            return earlier
    return 0


@inlined
def note_shared(
    observer: Record, thread: Record, cell: Record, access: int, is_local: bool, group: int
) -> tuple[int, int, bool]:
    """A read or an atomic. Gives the access that it races with or 0, its group, and if it wrote."""
    rival = _rival_reader(observer, thread, cell, access, is_local, False), cell.reader_group, False
    if _is_unordered(observer, thread, cell.writer, access, is_local):
        rival = cell.writer, cell.writer_group, True
    first = cell.reader
    is_of_this_group = first >> _PHASE_SHIFT >= observer.group_phase
    if _is_unordered(observer, thread, first, access, is_local):
        if is_of_this_group:  # else the first races with all that follows
            cell.other_reader = access
    else:
        if is_of_this_group and (first ^ access) & 1:
            cell.other_reader = first
        cell.reader, cell.reader_group = access, group
    return rival


@inlined
def note_write(
    observer: Record,
    thread: Record,
    cell: Record,
    access: int,
    is_local: bool,
    group: int,
    value: int,
) -> tuple[int, int, bool]:
    """As `note_shared`. Writes of one value give the same result in any order."""
    rival = _rival_reader(observer, thread, cell, access, is_local, True), cell.reader_group, False
    if value != cell.value and _is_unordered(observer, thread, cell.writer, access, is_local):
        rival = cell.writer, cell.writer_group, True
    cell.writer, cell.writer_group, cell.value = access, group, value
    return rival
