"""Asynchronous copies: the whole group must make the same calls, and wait for every event.

The first thread to make a call logs it and acts on it. The others only compare theirs with it.
"""

from typing import Any

from backend.base.marks import Purpose
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.core.faults import note_fault
from backend.sim.core.raw import (
    Record,
    channel_of,
    compiled,
    enabled_lanes,
    fault_at,
    fill_bytes,
    inlined,
    lowest_bit,
    observer_at,
    read32,
    read64,
    region_of,
    step_at,
    thread_at,
    watched_row,
)
from backend.sim.layout import NO_REGION, Fault
from backend.sim.observer_layout import EVENT_SLOTS, LOGGED_CALLS, NEVER


@inlined
def probe_data(state: int, step: Record, lane: int) -> Any:
    low = state + step.src1 + 4 * lane
    return read32(low) | read32(low + step.pitch) << 32


@compiled
def start_copies(machine: Record) -> None:
    """For a new group."""
    observer = observer_at(machine.observer)
    observer.copies_are_void = 0
    if observer.call_count:
        observer.call_count = 0
        for thread in range(machine.thread_count):
            observer.thread_calls[thread] = 0
        for slot in range(EVENT_SLOTS):
            observer.pending_since[slot] = NEVER


@compiled
def _give_up(machine: Record, step: Record, kind: int, thread: int, channel: int) -> None:
    """What the group's copies do from here on is unknown, so nothing is blamed on them."""
    observer = observer_at(machine.observer)
    address = note_fault(machine, step, kind, NO_REGION, 0, channel)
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
def _difference(machine: Record, state: int, step: Record, entry: int) -> tuple[int, int, int]:
    """How this call is unlike the logged one: a fault or -1, and its thread and channel."""
    observer = observer_at(machine.observer)
    absent = thread_at(state).dispatch_mask & ~thread_at(state).mask
    if absent:
        return Fault.PARTIAL_COPY.value, machine.thread, lowest_bit(absent)
    if observer.call_positions[entry] != step.instruction:
        return Fault.PARTIAL_COPY.value, observer.call_threads[entry], 0
    lanes = enabled_lanes(step, state)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if probe_data(state, step, lane) != observer.call_data[entry]:
            return Fault.OTHER_COPY.value, machine.thread, channel_of(step, state, lane)
    return -1, 0, 0


@compiled
def follow_call(machine: Record, state: int, step_address: int, purpose: int) -> None:
    """For a probe of a copy or a wait."""
    observer = observer_at(machine.observer)
    step = step_at(step_address)
    data = probe_data(state, step, lowest_bit(enabled_lanes(step, state)))
    number = observer.thread_calls[machine.thread]
    observer.thread_calls[machine.thread] += 1
    entry = number % LOGGED_CALLS
    is_first = number == observer.call_count
    if is_first:
        observer.call_count += 1
        observer.call_positions[entry] = step.instruction
        observer.call_threads[entry] = machine.thread
        observer.call_data[entry] = data
    if observer.call_count - number <= LOGGED_CALLS:
        kind, thread, channel = _difference(machine, state, step, entry)
        if kind >= 0:
            _give_up(machine, step, kind, thread, channel)
            return
    if purpose == Purpose.GROUP_ARGUMENT:
        return

    event = data & 0xFFFF_FFFF
    slot = event % EVENT_SLOTS
    observer.thread_events[machine.thread] = slot
    if not 0 < event <= data >> 32:
        _give_up(machine, step, Fault.INVALID_EVENT.value, machine.thread, 0)
    elif is_first and purpose == Purpose.COPY_END:
        observer.pending_since[slot] = NEVER
    elif is_first and observer.pending_since[slot] == NEVER:
        observer.phase += 1
        observer.pending_since[slot] = observer.phase
        observer.pending_steps[slot] = step_address - machine.steps
        observer.pending_moments[slot] = machine.moment


@compiled
def end_copies(machine: Record) -> None:
    """The group's last thread ends."""
    observer = observer_at(machine.observer)
    for slot in range(EVENT_SLOTS if observer.call_count else 0):
        if observer.pending_since[slot] != NEVER:
            step = step_at(machine.steps + observer.pending_steps[slot])
            address = note_fault(machine, step, Fault.UNFINISHED_COPY.value, NO_REGION, 0, 0)
            if address:
                fault_at(address).thread = 0
                fault_at(address).moment = observer.pending_moments[slot]
