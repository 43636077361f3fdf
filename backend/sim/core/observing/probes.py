"""What the observer does with the probes of a build for checks. See `backend/base/marks.py`.

The whole group must make the same asynchronous copies, and wait for every event. The first thread
to make such a call logs it and acts on it. The others only compare theirs with it.
"""

from typing import Any

from backend.base.marks import Purpose
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.core.memory import bytes_inside, lane_address, locate
from backend.sim.core.observing.messages import tag_of, tagged_offsets
from backend.sim.core.observing.orders import pass_ordered_fence
from backend.sim.core.observing.races import pass_fence
from backend.sim.core.observing.undefined import mark_unset, note_fault_with
from backend.sim.core.raw import (
    Record,
    channel_of,
    compiled,
    enabled_lanes,
    fault_at,
    fill_bytes,
    inlined,
    instruction_row,
    lowest_bit,
    note_fault,
    observer_at,
    op_at,
    read32,
    read64,
    region_of,
    thread_at,
    variable_row,
    watched_row,
)
from backend.sim.layout import NO_REGION, FaultKind
from backend.sim.observer_layout import EVENT_SLOTS, LOGGED_CALLS, NEVER


@inlined
def _probe_data(state: int, op: Record, lane: int) -> Any:
    low = state + op.src1 + 4 * lane
    return read32(low) | read32(low + op.pitch) << 32


@compiled
def start_copies(machine: Record) -> None:
    """Forgets the copies of the group before."""
    observer = observer_at(machine.observer)
    observer.copies_are_void = 0
    if observer.call_count:
        observer.call_count = 0
        for thread in range(machine.thread_count):
            observer.thread_calls[thread] = 0
        for slot in range(EVENT_SLOTS):
            observer.pending_since[slot] = NEVER


@compiled
def _give_up(machine: Record, op: Record, kind: int, thread: int, channel: int) -> None:
    """What the group's copies do from here on is unknown, so nothing is blamed on them."""
    observer = observer_at(machine.observer)
    address = note_fault(machine, op, kind, NO_REGION, 0, channel)
    if address:
        fault_at(address).thread = thread
    observer.copies_are_void = 1
    for slot in range(EVENT_SLOTS):
        observer.pending_since[slot] = NEVER
    if observer.undefined:
        local = read64(machine.surfaces + 8 * LOCAL_MEMORY_INDEX)
        shadow = observer.undefined + watched_row(observer.regions, local).shadow
        fill_bytes(shadow, 0, region_of(machine, local).size)


@inlined
def _difference(machine: Record, state: int, op: Record, entry: int) -> tuple[int, int, int]:
    """How this call is unlike the logged one: a fault or -1, and its thread and channel."""
    observer = observer_at(machine.observer)
    absent = thread_at(state).dispatch_mask & ~thread_at(state).mask
    if absent:
        return FaultKind.PARTIAL_COPY.value, machine.thread, lowest_bit(absent)
    if observer.call_positions[entry] != op.instruction:
        return FaultKind.PARTIAL_COPY.value, observer.call_threads[entry], 0
    lanes = enabled_lanes(op, state)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if _probe_data(state, op, lane) != observer.call_data[entry]:
            return FaultKind.OTHER_COPY.value, machine.thread, channel_of(op, state, lane)
    return -1, 0, 0


@compiled
def _follow_call(machine: Record, state: int, op_address: int, purpose: int) -> None:
    """For a probe of a copy or a wait."""
    observer = observer_at(machine.observer)
    op = op_at(op_address)
    data = _probe_data(state, op, lowest_bit(enabled_lanes(op, state)))
    number = observer.thread_calls[machine.thread]
    observer.thread_calls[machine.thread] += 1
    entry = number % LOGGED_CALLS
    is_first = number == observer.call_count
    if is_first:
        observer.call_count += 1
        observer.call_positions[entry] = op.instruction
        observer.call_threads[entry] = machine.thread
        observer.call_data[entry] = data
    if observer.call_count - number <= LOGGED_CALLS:
        kind, thread, channel = _difference(machine, state, op, entry)
        if kind >= 0:
            _give_up(machine, op, kind, thread, channel)
            return
    if purpose == Purpose.GROUP_ARGUMENT:
        return

    event = data & 0xFFFF_FFFF
    slot = event % EVENT_SLOTS
    observer.thread_events[machine.thread] = slot
    if not 0 < event <= data >> 32:
        _give_up(machine, op, FaultKind.INVALID_EVENT.value, machine.thread, 0)
    elif is_first and purpose == Purpose.COPY_END:
        observer.pending_since[slot] = NEVER
    elif is_first and observer.pending_since[slot] == NEVER:
        observer.phase += 1
        observer.pending_since[slot] = observer.phase
        observer.pending_ops[slot] = op_address - machine.ops
        observer.pending_moments[slot] = machine.moment


@compiled
def end_copies(machine: Record) -> None:
    """Notes the copies that are still pending when the group's last thread ends."""
    observer = observer_at(machine.observer)
    for slot in range(EVENT_SLOTS if observer.call_count else 0):
        if observer.pending_since[slot] != NEVER:
            op = op_at(machine.ops + observer.pending_ops[slot])
            address = note_fault(machine, op, FaultKind.UNFINISHED_COPY.value, NO_REGION, 0, 0)
            if address:
                fault_at(address).thread = 0
                fault_at(address).moment = observer.pending_moments[slot]


@inlined
def _note_index(
    machine: Record, state: int, op: Record, lane: int, kind: int, aim: tuple[int, int]
) -> None:
    """An undefined index is a fault of another kind."""
    observer = observer_at(machine.observer)
    spot = state - machine.threads + op.src1 + 4 * lane
    if not (observer.undefined and read32(observer.undefined + spot)):
        channel = channel_of(op, state, lane)
        note_fault_with(machine, op, kind, aim[0], aim[1], channel, _probe_data(state, op, lane))


@compiled
def _note_stray_index(machine: Record, state: int, op: Record, lane: int) -> None:
    """Notes the index, unless it also leaves the variable: then the access itself is reported."""
    address = lane_address(state, op, lane)
    tag = tag_of(machine, state, op, lane, address)
    variable = variable_row(observer_at(machine.observer).variables, tag)
    if variable.size:
        region = variable.region
        offset, within = tagged_offsets(machine, state, op, lane, tag)
        is_inside = 0 <= within < variable.size
    else:
        region, start = locate(machine, state, op, address)
        offset = address - start
        is_inside = bytes_inside(machine, region, offset, 1) != 0
    if is_inside:
        _note_index(machine, state, op, lane, FaultKind.STRAY_INDEX.value, (region, offset))


@inlined
def _declare(machine: Record, state: int, op: Record, lane: int, size: int) -> None:
    observer = observer_at(machine.observer)
    address = lane_address(state, op, lane)
    region, start = locate(machine, state, op, address)
    offset = address - start
    if region >= machine.first_fresh_region and bytes_inside(machine, region, offset, size):
        mark_unset(observer, watched_row(observer.regions, region).shadow + offset, size)


@compiled
def observe_probe(machine: Record, state: int, op_address: int) -> None:
    observer = observer_at(machine.observer)
    op = op_at(op_address)
    instruction = instruction_row(observer.instructions, op.instruction + 0)
    purpose = instruction.purpose + 0
    lanes = enabled_lanes(op, state)
    machine.withheld = lanes
    if not (lanes and thread_at(state).mask):
        return
    if purpose >= Purpose.GROUP_ARGUMENT:
        if observer.checks_copies and not observer.copies_are_void:
            _follow_call(machine, state, op_address, purpose)
        return
    if purpose >= Purpose.FENCE:
        flags = _probe_data(state, op, lowest_bit(lanes))
        pass_fence(machine, flags, purpose == Purpose.SUB_GROUP_BARRIER)
        if observer.releases and instruction.extent:
            pass_ordered_fence(machine, thread_at(state).mask, flags, instruction.extent)
        return
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if purpose == Purpose.DECLARATION:
            if observer.undefined:
                _declare(machine, state, op, lane, instruction.extent)
        elif 0 <= _probe_data(state, op, lane) < instruction.extent:
            continue
        elif purpose == Purpose.COMPONENT_INDEX:
            _note_index(machine, state, op, lane, FaultKind.STRAY_COMPONENT.value, (NO_REGION, 0))
        else:
            _note_stray_index(machine, state, op, lane)
