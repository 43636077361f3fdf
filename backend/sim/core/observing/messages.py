"""What the observer does before a message reaches memory, lane by lane."""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT, WIDE_TAG_SHIFT
from backend.base.marks import Order, Purpose
from backend.isa.messages import LOCAL_MEMORY_INDEX, AtomicOperation
from backend.sim.core.memory import bytes_inside, lane_address, local_tag, locate
from backend.sim.core.observing.orders import read_atomic, write_atomic
from backend.sim.core.observing.races import COLLECTIVE, note_shared, note_write, packed_access
from backend.sim.core.observing.stepping import fire_at_write, save_pages
from backend.sim.core.observing.undefined import (
    copy_shadow,
    mark_unset,
    note_fault_with,
    origin_of,
    set_undefined,
)
from backend.sim.core.raw import (
    Record,
    access_row,
    cell_row,
    channel_of,
    compiled,
    enabled_lanes,
    fault_at,
    inlined,
    instruction_row,
    lowest_bit,
    note_fault,
    observer_at,
    read8,
    read32,
    read64,
    read_sized,
    region_of,
    thread_at,
    variable_row,
    watched_row,
    write_sized,
)
from backend.sim.layout import A64_SURFACE, FIRST_VARIABLE, NO_REGION, FaultKind, SourceMode
from backend.sim.observer_layout import MAX_ITEMS, NO_SHADOW, AccessKind, Trait
from backend.sim.routines import OpAction

_ACQUIRES = Order.ACQUIRES.value
_RELEASES = Order.RELEASES.value
_ACQUIRES_ON_FAILURE = Order.ACQUIRES_ON_FAILURE.value

_Span = tuple[int, int, int]  # of one element: its region, its offset, and its bytes that exist


@inlined
def purpose_of(observer: Record, op: Record) -> Any:
    return instruction_row(observer.instructions, op.instruction + 0).purpose


@compiled
def _exchange_fails(state: int, op: Record, lane: int, host: int) -> Any:
    """The message has yet to run, and the lanes before this one will go first."""
    size = op.element_size + 0
    slot = max(size, 4)
    value = read_sized(host, size)
    earlier_lanes = enabled_lanes(op, state) & (1 << lane) - 1
    while earlier_lanes:
        earlier = lowest_bit(earlier_lanes)
        earlier_lanes &= earlier_lanes - 1
        is_same_place = lane_address(state, op, earlier) == lane_address(state, op, lane)
        if is_same_place and value == read_sized(state + op.src1 + earlier * slot, size):
            value = read_sized(state + op.src2 + earlier * slot, size)
    return value != read_sized(state + op.src1 + lane * slot, size)


@inlined
def _access_kind(machine: Record, state: int, op: Record, span: _Span, lane: int) -> int:
    instruction = instruction_row(observer_at(machine.observer).instructions, op.instruction + 0)
    if op.routine == OpAction.ATOMIC:
        index, offset, inside = span
        compares = op.variant == AtomicOperation.COMPARE_EXCHANGE and inside == op.element_size
        if compares and _exchange_fails(state, op, lane, region_of(machine, index).host + offset):
            return AccessKind.ATOMIC_READ.value
        size = op.element_size + 0
        if op.variant == AtomicOperation.OR and not read_sized(state + op.src1 + lane * size, size):
            return AccessKind.ATOMIC_READ.value  # an atomic load
        return AccessKind.ATOMIC.value
    if instruction.traits & Trait.IS_ATOMIC.value:
        reads = op.routine == OpAction.READ
        return AccessKind.ATOMIC_READ.value if reads else AccessKind.ATOMIC.value
    is_copy = instruction.purpose == Purpose.GROUP_COPY
    return AccessKind.COPY.value if is_copy else AccessKind.PLAIN.value


@compiled
def _follow_lock(machine: Record, state: int, op: Record, offset: int, lane: int, kind: int) -> int:
    """Gives the kind of a local access, which is atomic while its work-item holds a lock.

    Intel's 64-bit atomics take one by exchanging 0 for 1, and free it by the next write there.
    """
    observer = observer_at(machine.observer)
    item = (machine.thread * observer.simd + channel_of(op, state, lane)) % MAX_ITEMS
    held = observer.held_locks[item]
    if held == offset + 1 and op.routine != OpAction.READ:
        observer.held_locks[item] = 0
    elif kind == AccessKind.ATOMIC and op.routine == OpAction.ATOMIC and op.element_size == 4:
        compares = op.variant == AtomicOperation.COMPARE_EXCHANGE
        operands = state + 4 * lane
        if compares and read32(operands + op.src1) == 0 and read32(operands + op.src2) == 1:
            observer.held_locks[item] = offset + 1
    return AccessKind.ATOMIC.value if held and kind == AccessKind.PLAIN else kind


@inlined
def _is_collective(observer: Record, state: int, op: Record) -> Any:
    """All of a sub-group must reach its block functions. With fewer lanes, a block is uniform."""
    thread = thread_at(state)
    traits = instruction_row(observer.instructions, op.instruction + 0).traits
    if traits & Trait.IS_COLLECTIVE.value:
        return True
    return traits & Trait.MAY_BE_COLLECTIVE.value != 0 and thread.mask == thread.dispatch_mask


@compiled
def _race(
    machine: Record, state: int, op: Record, span: _Span, place: int, channel: int, kind: int
) -> bool:
    """Notes one work-item's access to an element, and gives whether it raced."""
    observer = observer_at(machine.observer)
    index, offset, size = span
    region = watched_row(observer.regions, index)
    is_local = op.surface == LOCAL_MEMORY_INDEX
    is_atomic = kind <= AccessKind.ATOMIC
    writes = op.routine == OpAction.WRITE and not is_atomic
    item = machine.thread * observer.simd + channel
    if kind == AccessKind.COPY:
        if observer.copies_are_void:
            return False
        item = observer.thread_events[machine.thread]
    access = packed_access(observer.phase, op.instruction + 0, item, kind)
    if _is_collective(observer, state, op):
        access |= COLLECTIVE
    width = 1 << region.cell_shift
    has_raced = False
    for byte in range(0, size, width):
        cell = cell_row(region.cells, offset + byte >> region.cell_shift)
        if writes:
            value = read_sized(state + op.src1 + place + byte, width)
            racer = note_write(observer, cell, access, is_local, machine.group, value)
        else:
            racer = note_shared(observer, cell, access, is_local, machine.group)
        if racer[0] and not has_raced:
            has_raced = True
            race = FaultKind.WRITE_RACE.value if writes else FaultKind.READ_RACE.value
            race = FaultKind.ATOMIC_RACE.value if is_atomic else race
            address = note_fault(machine, op, race, index, offset + byte, channel)
            if address:
                fault = fault_at(address)
                fault.other, fault.other_group, fault.other_writes = racer
    return has_raced


@compiled
def _race_in_order(
    machine: Record, state: int, op: Record, span: _Span, place: int, channel: int, kind: int
) -> None:
    """As `_race`, for an atomic. It acquires before its own access, and releases after it."""
    observer = observer_at(machine.observer)
    instruction = instruction_row(observer.instructions, op.instruction + 0)
    ordering = instruction.extent if instruction.purpose == Purpose.ORDERED else 0
    is_users = instruction.purpose != Purpose.GROUP_FUNCTION
    compares = op.routine == OpAction.ATOMIC and op.variant == AtomicOperation.COMPARE_EXCHANGE
    has_failed = compares and kind == AccessKind.ATOMIC_READ
    if has_failed:
        ordering &= ~_RELEASES if ordering & _ACQUIRES_ON_FAILURE else ~(_RELEASES | _ACQUIRES)
    address = region_of(machine, span[0]).host + span[1]
    is_local = (op.surface == LOCAL_MEMORY_INDEX) + 0
    item = machine.thread * observer.simd + channel
    if is_users and op.routine != OpAction.WRITE:
        read_atomic(observer, address, is_local, item, ordering)
    _race(machine, state, op, span, place, channel, kind)
    if is_users and (kind == AccessKind.ATOMIC or ordering & _RELEASES):
        write_atomic(observer, address, is_local, item, ordering)


@inlined
def _check_races(
    machine: Record, state: int, op: Record, span: _Span, place: int, lane: int
) -> None:
    """A block, or a lane that ignores the mask, acts for all channels: two stand for them."""
    mask = thread_at(state).mask
    is_shared = op.unmasked and (op.lanes == 1 or op.src0_mode != SourceMode.PACKED)
    channels = mask if is_shared else 1 << channel_of(op, state, lane)
    kind = _access_kind(machine, state, op, span, lane)
    if mask and op.surface == LOCAL_MEMORY_INDEX and observer_at(machine.observer).infers_locks:
        kind = _follow_lock(machine, state, op, span[1], lane, kind)
    if mask and kind <= AccessKind.ATOMIC and observer_at(machine.observer).releases:
        _race_in_order(machine, state, op, span, place, lowest_bit(channels), kind)
    elif mask and not _race(machine, state, op, span, place, lowest_bit(channels), kind):
        others = channels & channels - 1
        if others and op.routine == OpAction.READ:
            _race(machine, state, op, span, place, lowest_bit(others), kind)


@compiled
def _check_stored(machine: Record, op: Record, span: _Span, spot: int, channel: int) -> None:
    """Global memory outlives the kernel, so what goes there matters, unless it is padding."""
    observer = observer_at(machine.observer)
    index, offset, size = span
    region = watched_row(observer.regions, index)
    purpose = purpose_of(observer, op)
    may_restore = purpose == Purpose.COMPONENT_UPDATE and region.shadow != NO_SHADOW
    for byte in range(0 if purpose == Purpose.PADDING else size):
        padding = region.padding
        is_padding = padding and read8(padding + (offset + byte) % region.element_size)
        was_undefined = may_restore and read8(observer.undefined + region.shadow + offset + byte)
        origin = origin_of(observer, spot + byte, 1)
        if origin and not (is_padding or was_undefined):
            kind = FaultKind.UNDEFINED_STORE.value
            note_fault_with(machine, op, kind, index, offset + byte, channel, origin)
            return


@compiled
def _follow_atomic(
    machine: Record, base: int, op: Record, span: _Span, place: int, channel: int
) -> None:
    observer = observer_at(machine.observer)
    index, offset, size = span
    shadow = watched_row(observer.regions, index).shadow
    origin = 0
    old = 0
    is_global = index < machine.first_fresh_region
    for operand in (op.src1, op.src2):
        if operand:
            origin = origin or origin_of(observer, base + operand + place, size)
            if is_global:
                _check_stored(machine, op, span, base + operand + place, channel)
    if shadow != NO_SHADOW:
        old = origin_of(observer, shadow + offset, size)
        if op.variant != AtomicOperation.EXCHANGE:
            origin = origin or old
            if is_global:
                _check_stored(machine, op, span, shadow + offset, channel)
        set_undefined(observer, shadow + offset, size, -1 if origin else 0, origin)
    set_undefined(observer, base + op.dst + place, size, -1 if old else 0, old)


@inlined
def _follow_element(
    machine: Record, state: int, op: Record, span: _Span, place: int, lane: int
) -> None:
    """Moves the undefined bits of one element. Of the span, only the bytes inside count."""
    observer = observer_at(machine.observer)
    base = state - machine.threads
    index, offset, inside = span
    size = op.element_size + 0
    shadow = watched_row(observer.regions, index).shadow if inside == size else NO_SHADOW
    if op.routine == OpAction.WRITE:
        data = base + op.src1 + place
        is_global = inside == size and index < machine.first_fresh_region
        if is_global and read_sized(observer.undefined + data, size):
            _check_stored(machine, op, span, data, channel_of(op, state, lane))
        if shadow != NO_SHADOW:
            copy_shadow(observer, shadow + offset, data, size)
    elif op.routine == OpAction.ATOMIC and inside == size:
        _follow_atomic(machine, base, op, span, place, channel_of(op, state, lane))
    else:
        if shadow != NO_SHADOW:
            copy_shadow(observer, base + op.dst + place, shadow + offset, size)
        else:
            write_sized(observer.undefined + base + op.dst + place, size, 0)
        if size < 4 and op.leaves_garbage:
            mark_unset(observer, base + op.dst + place + size, 4 - size)
        elif size < 4:
            set_undefined(observer, base + op.dst + place + size, 4 - size, 0, 0)


@inlined
def tag_of(machine: Record, state: int, op: Record, lane: int, address: int) -> Any:
    """0 if the pointer names no variable."""
    tag = 0
    if op.surface == LOCAL_MEMORY_INDEX:
        tag = local_tag(address)
    elif op.surface == A64_SURFACE and op.src0_mode == SourceMode.PACKED:
        nearest = read64(state + op.src0 + 8 * lane) + (1 << WIDE_TAG_SHIFT - 1)
        tag = nearest >> WIDE_TAG_SHIFT & 0xFFFF
    return tag if tag < observer_at(machine.observer).variable_count else 0


@inlined
def tagged_offsets(machine: Record, state: int, op: Record, lane: int, tag: int) -> tuple[int, int]:
    """Of a lane's address: within the region of its variable, and within the variable."""
    observer = observer_at(machine.observer)
    variable = variable_row(observer.variables, tag)
    address = lane_address(state, op, lane)
    if op.surface == A64_SURFACE:
        offset = address - region_of(machine, variable.region).address << 16 >> 16
    else:
        offset = address - (tag << LOCAL_TAG_SHIFT)
    item = machine.thread * observer.simd + channel_of(op, state, lane)
    return offset, offset - variable.offset - item * variable.stride


@compiled
def _withhold(machine: Record, state: int, op: Record, lane: int) -> None:
    """Treats a lane as one that is out of bounds."""
    machine.withheld |= 1 << lane
    slot = max(op.element_size, 4)
    for element in range(op.count if op.routine != OpAction.WRITE else 0):
        write_sized(state + op.dst + element * op.pitch + lane * slot, slot, 0)


@compiled
def _report_address(machine: Record, state: int, op: Record, lane: int, spot: int) -> None:
    if thread_at(state).mask and (op.src0_mode == SourceMode.PACKED or not lane):
        origin = origin_of(observer_at(machine.observer), spot, op.address_size)
        kind = FaultKind.UNDEFINED_ADDRESS.value
        channel = channel_of(op, state, lane)
        note_fault_with(machine, op, kind, NO_REGION, 0, channel, origin)


@inlined
def _resolve(machine: Record, state: int, op: Record, lane: int) -> tuple[int, int]:
    """The region that a lane aims at, or the variable that it misses, and the offset in that.

    A tagged pointer reaches only its variable. Where an undefined one leads is no second fault.
    """
    observer = observer_at(machine.observer)
    address = lane_address(state, op, lane)
    spot = state - machine.threads + op.src0
    spot += lane * op.address_size if op.src0_mode == SourceMode.PACKED else 0
    is_undefined = observer.undefined and read_sized(observer.undefined + spot, op.address_size)
    if is_undefined:
        _report_address(machine, state, op, lane, spot)
    tag = tag_of(machine, state, op, lane, address)
    variable = variable_row(observer.variables, tag)
    if not variable.size:
        index, start = locate(machine, state, op, address)
        if is_undefined and not bytes_inside(machine, index, address - start, op.element_size):
            _withhold(machine, state, op, lane)
        return index, address - start

    offset, within = tagged_offsets(machine, state, op, lane, tag)
    if 0 <= within <= variable.size - op.table[op.count - 1] - op.element_size:
        return variable.region, offset
    _withhold(machine, state, op, lane)
    first_outside = within if within < 0 else max(within, variable.size)
    if not is_undefined:
        reads = op.routine == OpAction.READ
        kind = FaultKind.READ_OUTSIDE.value if reads else FaultKind.WRITE_OUTSIDE.value
        channel = channel_of(op, state, lane)
        note_fault(machine, op, kind, FIRST_VARIABLE - tag, first_outside, channel)
    return FIRST_VARIABLE - tag, first_outside


@inlined
def _check_access_mode(
    machine: Record, state: int, op: Record, lane: int, aim: tuple[int, int]
) -> None:
    observer = observer_at(machine.observer)
    index, offset = aim
    region = watched_row(observer.regions, index)
    if region.forbids_writes and op.routine != OpAction.READ:
        kind = FaultKind.FORBIDDEN_WRITE.value
    elif region.forbids_reads and op.routine != OpAction.WRITE:
        kind = FaultKind.FORBIDDEN_READ.value
        if purpose_of(observer, op) == Purpose.COMPONENT_UPDATE:
            return
    else:
        return
    if thread_at(state).mask:
        note_fault(machine, op, kind, index, offset, channel_of(op, state, lane))


@compiled
def _list_access(machine: Record, state: int, op: Record, lane: int, aim: tuple[int, int]) -> None:
    observer = observer_at(machine.observer)
    access = access_row(observer.accesses, observer.access_count)
    observer.access_count += 1
    access.channel = channel_of(op, state, lane)
    access.address = lane_address(state, op, lane)
    access.region, access.offset = aim
    access.size = op.table[op.count - 1] + op.element_size
    access.surface = op.surface
    access.action = op.routine


@compiled
def _follow_for_stepping(
    machine: Record, state: int, op: Record, span: _Span, place: int, lane: int
) -> None:
    index, offset, inside = span
    channel = channel_of(op, state, lane)
    if op.routine != OpAction.WRITE:
        fire_at_write(machine, state + op.dst + place, max(op.element_size, 4), channel)
    if inside and op.routine != OpAction.READ:
        save_pages(machine, index, offset, offset + inside)
        fire_at_write(machine, region_of(machine, index).host + offset, inside, channel)


@compiled
def observe_access(machine: Record, state: int, op: Record) -> bool:
    """Gives False, with the region in the machine's `detail`, if that needs narrower cells."""
    observer = observer_at(machine.observer)
    is_stepping = observer.pages and (op.routine != OpAction.READ or observer.write_trap_count)
    if not (is_stepping or observer.checks_memory or observer.accesses):
        return True
    lanes = enabled_lanes(op, state)
    size = op.element_size + 0
    machine.withheld = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        index, start = _resolve(machine, state, op, lane)
        if observer.accesses:
            _list_access(machine, state, op, lane, (index, start))
        index = max(index, NO_REGION)
        start = start & -op.alignment
        for element in range(op.count):
            offset = start + op.table[element]
            place = element * op.pitch + lane * max(size, 4)
            span = index, offset, bytes_inside(machine, index, offset, size)
            if span[2] and watched_row(observer.regions, index).cells:
                shift = lowest_bit(offset | size)
                if shift < watched_row(observer.regions, index).cell_shift:
                    machine.detail = index
                    observer.wanted_shift = shift
                    return False
                _check_races(machine, state, op, span, place, lane)
            if observer.undefined:
                _follow_element(machine, state, op, span, place, lane)
            if is_stepping:
                _follow_for_stepping(machine, state, op, span, place, lane)
        if bytes_inside(machine, index, start, size):
            _check_access_mode(machine, state, op, lane, (index, start))
    return True
