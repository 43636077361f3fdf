"""Data races: two work-items reach the same bytes, one of them writes, and nothing orders them.

Time is cut into numbered phases by each group's start, barrier and fence. A cell keeps the latest
write and two of the reads before it that could still race; one of two is always by another
work-item than the next writer. Atomics are kept among the reads, as they too can share.

A sub-group's block read or write is *collective*. Its message does not say which lane owns which
bytes, so it belongs to the whole thread, and races only with other threads. So do the reads and
atomics of code that may have sub-group barriers and does not show them.

What no barrier orders, a release and an acquire may: see `orders.py`.
"""

from typing import Any

from backend.base.marks import GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE
from backend.sim.core.observing.orders import knows_of, share_knowledge, start_orders
from backend.sim.core.raw import Record, compiled, inlined, observer_at, state_of, thread_at
from backend.sim.layout import ThreadState
from backend.sim.observer_layout import (
    ACCESS_COLLECTIVE,
    ACCESS_ITEM,
    ACCESS_KIND,
    ACCESS_PHASE,
    ACCESS_POSITION,
    MAX_ITEMS,
    AccessKind,
)

_KIND_MASK = ACCESS_KIND.read(-1)
COLLECTIVE = 1 << ACCESS_COLLECTIVE.low
_ITEM_SHIFT = ACCESS_ITEM.low
_ITEM_MASK = ACCESS_ITEM.read(-1)
_POSITION_SHIFT = ACCESS_POSITION.low
_PHASE_SHIFT = ACCESS_PHASE.low


@inlined
def start_phases(machine: Record) -> None:
    observer = observer_at(machine.observer)
    observer.phase += 1
    observer.group_phase = observer.phase
    if observer.releases:
        start_orders(machine)
    _drop_locks(machine)


@inlined
def _drop_locks(machine: Record) -> None:
    """What was taken and not freed before a barrier or the end was no lock."""
    observer = observer_at(machine.observer)
    if observer.infers_locks:
        for item in range(min(machine.thread_count * observer.simd, MAX_ITEMS)):
            observer.held_locks[item] = 0


@compiled
def pass_barrier(machine: Record) -> None:
    """It orders what each thread did before its latest fence for that memory.

    A thread that has ended is a fault of its own, and should not cause races too.
    """
    observer = observer_at(machine.observer)
    observer.phase += 1
    _drop_locks(machine)
    for row in range(2 * machine.thread_count):
        thread = thread_at(state_of(machine, row >> 1))
        has_ended = thread.state == ThreadState.ENDED
        observer.published[row] = observer.phase if has_ended else observer.fenced[row]
    for is_local in range(2 if observer.releases else 0):
        if _all_have_fenced(machine, is_local):
            observer.group_met[is_local] = observer.phase
            share_knowledge(observer, 0, machine.thread_count * observer.simd, is_local)
    observer.barrier_phase = observer.phase


@inlined
def _all_have_fenced(machine: Record, is_local: int) -> bool:
    """Since the barrier before this one."""
    observer = observer_at(machine.observer)
    oldest = observer.phase
    for thread in range(machine.thread_count):
        oldest = min(oldest, observer.published[2 * thread + is_local])
    return bool(oldest > observer.barrier_phase)


@compiled
def pass_fence(machine: Record, flags: int, orders_lanes: bool) -> None:
    """`orders_lanes` says that the thread's own lanes also wait for each other here."""
    observer = observer_at(machine.observer)
    observer.phase += 1
    for is_local in range(2):
        if flags & (LOCAL_MEM_FENCE if is_local else GLOBAL_MEM_FENCE):
            row = 2 * machine.thread + is_local
            observer.fenced[row] = observer.phase
            if orders_lanes:
                observer.lanes_met[row] = observer.phase
            if orders_lanes and observer.releases:
                share_knowledge(observer, machine.thread * observer.simd, observer.simd, is_local)


@inlined
def order_lanes(machine: Record) -> None:
    """As a sub-group barrier, but it publishes nothing to other threads."""
    observer = observer_at(machine.observer)
    observer.phase += 1
    for is_local in range(2):
        observer.lanes_met[2 * machine.thread + is_local] = observer.phase


@inlined
def packed_access(phase: int, position: int, item: int, kind: int) -> int:
    return phase << _PHASE_SHIFT | position << _POSITION_SHIFT | item << _ITEM_SHIFT | kind


@inlined
def _item_of(access: int) -> int:
    return access >> _ITEM_SHIFT & _ITEM_MASK


@inlined
def _kind_of(access: int) -> int:
    return access & _KIND_MASK


@inlined
def _in_one_thread(observer: Record, one: int, other: int) -> Any:
    return _item_of(one) ^ _item_of(other) < observer.simd


@inlined
def _is_unordered(observer: Record, earlier: int, access: int, is_local: bool) -> Any:
    if not _lacks_barrier(observer, earlier, access, is_local):
        return False
    is_copy = _kind_of(earlier) == AccessKind.COPY or _kind_of(access) == AccessKind.COPY
    if is_copy or not observer.releases:
        return True
    phase = earlier >> _PHASE_SHIFT
    return not knows_of(observer, _item_of(access), is_local + 0, _item_of(earlier), phase)


@inlined
def _lacks_barrier(observer: Record, earlier: int, access: int, is_local: bool) -> Any:
    phase = earlier >> _PHASE_SHIFT
    if phase < observer.group_phase:
        return earlier != 0 and not is_local
    other = _item_of(earlier)
    if _kind_of(earlier) == AccessKind.COPY:
        return phase >= observer.pending_since[other]
    row = 2 * (other >> observer.simd_shift) + is_local
    if phase < observer.published[row]:
        return False
    if _kind_of(access) == AccessKind.COPY:  # any work-item may be the one that copies
        return True
    if not _in_one_thread(observer, earlier, access):
        return True
    is_collective = (earlier | access) & COLLECTIVE
    return not is_collective and other != _item_of(access) and phase >= observer.lanes_met[row]


@inlined
def _clash(one: int, other: int) -> Any:
    """Of two reads or atomics: only an atomic that writes and a plain read do not go together."""
    lower = min(_kind_of(one), _kind_of(other))
    higher = max(_kind_of(one), _kind_of(other))
    return lower == AccessKind.ATOMIC and higher >= AccessKind.PLAIN


@inlined
def _racing_reader(
    observer: Record, cell: Record, access: int, is_local: bool, writes: bool
) -> tuple[int, int, bool]:
    readers = (cell.reader, cell.reader_group), (cell.other_reader, cell.other_reader_group)
    for earlier, group in readers:
        clashes = writes or _clash(earlier, access)
        if clashes and _is_unordered(observer, earlier, access, is_local):
            return earlier, group + 0, False
    return 0, 0, False


@inlined
def _is_covered(observer: Record, first: int, access: int) -> Any:
    """Whether a collective read could only race with what the first reader races with too."""
    is_same_phase = first >> _PHASE_SHIFT == access >> _PHASE_SHIFT
    is_alike = is_same_phase and _kind_of(first) == _kind_of(access)
    return access & COLLECTIVE != 0 and is_alike and _in_one_thread(observer, first, access)


@inlined
def _keep_reader(observer: Record, cell: Record, access: int, is_local: bool, group: int) -> None:
    """Prefers to keep a copy, which can race for longest, and drops an atomic read first."""
    first = cell.reader
    if _is_covered(observer, first, access):
        return
    is_of_this_group = first >> _PHASE_SHIFT >= observer.group_phase
    is_weak = _kind_of(access) == AccessKind.ATOMIC_READ
    differs = _kind_of(first) != _kind_of(access)
    if _is_unordered(observer, first, access, is_local):
        if not (is_of_this_group or observer.releases):  # then it races with all that follows
            return
        was_weak = _kind_of(first) == AccessKind.ATOMIC_READ
        if not (differs and (was_weak or _kind_of(access) == AccessKind.COPY)):
            if not (is_weak and _is_unordered(observer, cell.other_reader, access, is_local)):
                cell.other_reader = access
                cell.other_reader_group = group
            return
    if differs and (is_of_this_group or (observer.releases != 0 and first != 0)):
        cell.other_reader = first
        cell.other_reader_group = cell.reader_group
    cell.reader = access
    cell.reader_group = group


@inlined
def note_shared(
    observer: Record, cell: Record, access: int, is_local: bool, group: int
) -> tuple[int, int, bool]:
    """A read or an atomic. Gives the access that it races with or 0, its group, and if it wrote."""
    racer = _racing_reader(observer, cell, access, is_local, False)
    if _is_unordered(observer, cell.writer, access, is_local):
        racer = cell.writer, cell.writer_group + 0, True
    _keep_reader(observer, cell, access, is_local, group)
    return racer


@inlined
def note_write(
    observer: Record, cell: Record, access: int, is_local: bool, group: int, value: int
) -> tuple[int, int, bool]:
    """As `note_shared`. Writes of one value give the same result in any order."""
    racer = _racing_reader(observer, cell, access, is_local, True)
    if value != cell.value and _is_unordered(observer, cell.writer, access, is_local):
        racer = cell.writer, cell.writer_group + 0, True
    cell.writer = access
    cell.writer_group = group
    cell.value = value
    return racer
