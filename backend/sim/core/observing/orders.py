"""What happens before what, by the memory orders of atomics and fences.

Each release becomes a node of a graph. It *covers* the earlier accesses of its work-item, and those
that a barrier put before it. Its parents are what its work-item had acquired, and the release
before it on the same atomic. A work-item *knows* one node, and through it all of its ancestors.

The graph is searched only for two accesses that would otherwise race. Global and local memory are
ordered apart, so each has a graph of its own, and that of local memory ends with its group.
"""

from typing import Any

from backend.base.marks import GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, SCOPE_SHIFT, Order, Scope
from backend.sim.core.raw import (
    Record,
    atomic_row,
    compiled,
    fill_bytes,
    inlined,
    knowledge_row,
    lowest_bit,
    observer_at,
    release_row,
)
from backend.sim.observer_layout import (
    ATOMIC_SLOTS,
    KNOWLEDGE,
    LOCAL_RELEASES,
    MAX_ITEMS,
    MAX_SEARCH_STEPS,
    NEVER_COVERS,
    RELEASES,
)

_KNOWLEDGE_BYTES = 2 * KNOWLEDGE.itemsize  # of a work-item
_PROBES = 32  # slots of the table of atomics that are tried for one address
_PROBE_STEP = 1_000_003
_ACQUIRES = Order.ACQUIRES.value
_RELEASES = Order.RELEASES.value
_IS_STORE = Order.IS_STORE.value
_SUB_GROUP = Scope.SUB_GROUP.value
_WORK_GROUP = Scope.WORK_GROUP.value
_DEVICE = Scope.DEVICE.value


@inlined
def _knowledge(observer: Record, item: int, is_local: int) -> Record:
    """Code that does not show its orders does not show which lane an atomic is for either."""
    owner = item & -observer.simd if observer.infers_orders else item
    return knowledge_row(observer.knowledge, 2 * (owner % MAX_ITEMS) + is_local)


@compiled
def start_orders(machine: Record) -> None:
    observer = observer_at(machine.observer)
    items = min(machine.thread_count * observer.simd, MAX_ITEMS)
    fill_bytes(observer.knowledge, 0, items * _KNOWLEDGE_BYTES)
    observer.next_release[1] = 1
    observer.barrier_phase = observer.phase


@compiled
def _new_node(observer: Record, item: int, is_local: int, first: int, second: int) -> int:
    """One that covers nothing by itself. It gives 0 if the graph is full."""
    index = observer.next_release[is_local]
    if index == (LOCAL_RELEASES if is_local else RELEASES):
        observer.lost_orders = 1
        return 0
    observer.next_release[is_local] = index + 1
    node = release_row(observer.releases, index)
    node.phase = observer.phase
    node.group_phase = NEVER_COVERS
    node.item = item
    node.first_parent = first
    node.second_parent = second
    node.last_found = 0
    node.last_missed = 0
    return int(index)


@compiled
def _joined(observer: Record, item: int, is_local: int, one: int, other: int) -> int:
    older = min(one, other)
    newer = max(one, other)
    node = release_row(observer.releases, newer)
    if older == 0 or older == newer or older == node.first_parent or older == node.second_parent:
        return newer
    return _new_node(observer, item, is_local, older, newer) or newer


@compiled
def _new_release(observer: Record, item: int, is_local: int, earlier: int) -> int:
    observer.phase += 1
    known = _knowledge(observer, item, is_local).known + 0
    index = _new_node(observer, item, is_local, known, earlier)
    if index:
        node = release_row(observer.releases, index)
        lanes_met = observer.lanes_met[2 * (item >> observer.simd_shift) + is_local]
        node.group_phase = observer.group_phase
        node.group_met = observer.group_met[is_local]
        node.lanes_met = observer.phase if observer.infers_orders else lanes_met
    return index


@compiled
def _atomic_slot(observer: Record, address: int, is_local: int, may_add: int) -> int:
    """Its row in the table of atomics, or -1. What an earlier group left for itself is cleared."""
    for probe in range(_PROBES):
        slot = (address >> 2) + probe * _PROBE_STEP & ATOMIC_SLOTS - 1
        atomic = atomic_row(observer.atomics, slot)
        if atomic.address == 0 and not may_add:
            return -1
        if atomic.address == 0 or atomic.address == address:
            if atomic.phase < observer.group_phase:
                lasting = 0 if is_local else atomic.latest[2 * _DEVICE]
                for position in range(len(atomic.latest)):
                    atomic.latest[position] = 0
                atomic.latest[2 * _DEVICE] = lasting
            atomic.address = address
            atomic.phase = observer.phase
            return slot
    observer.lost_orders |= may_add
    return -1


@inlined
def _distance(observer: Record, index: int, item: int) -> int:
    """The narrowest scope that holds both this work-item and the one that made the node."""
    node = release_row(observer.releases, index)
    if node.phase < observer.group_phase:
        return _DEVICE
    return _SUB_GROUP if node.item ^ item < observer.simd else _WORK_GROUP


@compiled
def read_atomic(observer: Record, address: int, is_local: int, item: int, ordering: int) -> None:
    """It acquires what was released there, or else keeps that for a later fence."""
    slot = -1 if ordering & _IS_STORE else _atomic_slot(observer, address, is_local, 0)
    for position in range(2 * _SUB_GROUP, 2 * _DEVICE + 2 if slot >= 0 else 0):
        latest = atomic_row(observer.atomics, slot).latest[position] + 0
        memory = position & 1
        distance = _distance(observer, latest, item)
        if not latest or distance > position >> 1:
            continue
        own = _knowledge(observer, item, memory)
        if ordering & _ACQUIRES and memory == is_local and distance <= ordering >> SCOPE_SHIFT:
            own.known = _joined(observer, item, memory, own.known + 0, latest)
        else:
            own.seen[distance] = _joined(observer, item, memory, own.seen[distance] + 0, latest)


@compiled
def write_atomic(observer: Record, address: int, is_local: int, item: int, ordering: int) -> None:
    """It releases by its own order, and for each release fence before it."""
    scope = ordering >> SCOPE_SHIFT if ordering & _RELEASES else 0
    is_fenced = _knowledge(observer, item, 0).fence or _knowledge(observer, item, 1).fence
    slot = _atomic_slot(observer, address, is_local, 1 if scope or is_fenced else 0)
    if slot < 0:
        return
    latest = atomic_row(observer.atomics, slot).latest
    for position in range(len(latest) if ordering & _IS_STORE else 0):
        latest[position] = 0
    for memory in range(2):
        own = _knowledge(observer, item, memory)
        if own.fence:
            position = 2 * own.fence_scope + memory
            latest[position] = _joined(observer, item, memory, latest[position] + 0, own.fence + 0)
    if scope:
        position = 2 * scope + is_local
        earlier = latest[position] + 0
        latest[position] = _new_release(observer, item, is_local, earlier) or earlier


@compiled
def pass_ordered_fence(machine: Record, channels: int, flags: int, ordering: int) -> None:
    observer = observer_at(machine.observer)
    scope = ordering >> SCOPE_SHIFT
    while channels:
        item = machine.thread * observer.simd + lowest_bit(channels)
        channels &= channels - 1
        for is_local in range(2):
            if not flags & (LOCAL_MEM_FENCE if is_local else GLOBAL_MEM_FENCE):
                continue
            own = _knowledge(observer, item, is_local)
            for distance in range(scope + 1 if ordering & _ACQUIRES else 0):
                own.known = _joined(observer, item, is_local, own.known + 0, own.seen[distance] + 0)
                own.seen[distance] = 0
            if ordering & _RELEASES:
                own.fence = _new_release(observer, item, is_local, 0)
                own.fence_scope = scope


@compiled
def share_knowledge(observer: Record, first: int, count: int, is_local: int) -> None:
    """Among the work-items that meet at a barrier."""
    shared = 0
    previous = 0
    for item in range(first, first + count):
        known = _knowledge(observer, item, is_local).known + 0
        if known != previous:
            shared = _joined(observer, item, is_local, shared, known)
        previous = known
    for item in range(first, first + count):
        _knowledge(observer, item, is_local).known = shared


@inlined
def _covers(observer: Record, index: int, item: int, phase: int) -> Any:
    node = release_row(observer.releases, index)
    if not node.group_phase <= phase < node.phase:
        return False
    is_same_thread = node.item ^ item < observer.simd
    return (
        node.item == item or phase < node.group_met or (is_same_thread and phase < node.lanes_met)
    )


@compiled
def knows_of(observer: Record, item: int, is_local: int, other: int, phase: int) -> bool:
    """Whether what the other work-item did in that phase happens before this one's next access.

    The search leaves out the nodes that are older than that. Its start remembers how it ended, so
    that a long chain of releases is not walked again for each link.
    """
    start = _knowledge(observer, item, is_local).known + 0
    if release_row(observer.releases, start).phase <= phase:
        return False
    if observer.search_steps > MAX_SEARCH_STEPS:
        observer.lost_orders = 1
        return False
    question = phase * MAX_ITEMS + other
    observer.searches += 1
    release_row(observer.releases, start).next_pending = 0
    pending = start
    while pending:
        observer.search_steps += 1
        node = release_row(observer.releases, pending)
        for candidate in (pending, node.last_found + 0):
            if _covers(observer, candidate, other, phase):
                release_row(observer.releases, start).last_found = candidate
                return True
        pending = node.next_pending + 0
        if node.last_missed == question:
            continue
        for index in (node.first_parent + 0, node.second_parent + 0):
            parent = release_row(observer.releases, index)
            if parent.phase > phase and parent.search != observer.searches:
                parent.search = observer.searches
                parent.next_pending = pending
                pending = index
    release_row(observer.releases, start).last_missed = question
    return False
