"""Work-groups and their threads: starting them, taking turns, barriers and the end."""

from typing import Any

from backend.abi.interface import BARRIER_ID_DWORD, GROUP_ID_DWORDS
from backend.isa.messages import BARRIER_ID_MASK
from backend.sim.core.faults import note_fault
from backend.sim.core.raw import (
    Record,
    compiled,
    copy_bytes,
    enabled_lanes,
    fill_with_garbage,
    inlined,
    lowest_bit,
    read32,
    region_of,
    step_at,
    tell_observer,
    thread_at,
    write32,
    write_garbage_line,
)
from backend.sim.layout import NO_REGION, STEP, TURN, Event, Fault, Status, ThreadState

_STEP_SIZE = STEP.itemsize


@inlined
def state_of(machine: Record, index: int) -> Any:
    return machine.threads + index * machine.thread_stride


@inlined
def _step(machine: Record, index: int) -> Record:
    return step_at(machine.steps + index * _STEP_SIZE)


@inlined
def _is_ready(machine: Record, index: int) -> Any:
    return thread_at(state_of(machine, index)).state == ThreadState.READY


@compiled
def _start_group(machine: Record) -> None:
    rest, x = divmod(machine.group, machine.groups_x)
    z, y = divmod(rest, machine.groups_y)
    for index in range(machine.thread_count):
        state = state_of(machine, index)
        for line in range(machine.stale_line_count):
            write_garbage_line(state + read32(machine.stale_lines + 4 * line))
        copy_bytes(state, machine.templates + index * machine.template_size, machine.template_size)
        r0 = state + machine.registers
        thread_at(state).barrier_id = read32(r0 + 4 * BARRIER_ID_DWORD) & BARRIER_ID_MASK
        if machine.sets_group_id:
            write32(r0 + 4 * GROUP_ID_DWORDS[0], x)
            write32(r0 + 4 * GROUP_ID_DWORDS[1], y)
            write32(r0 + 4 * GROUP_ID_DWORDS[2], z)
    for index in range(machine.first_fresh_region, machine.region_count):
        region = region_of(machine, index)
        fill_with_garbage(region.host, region.size)
    machine.live_threads = machine.thread_count
    machine.thread = machine.arrivals = machine.group_executed = 0
    machine.turn = TURN


@compiled
def _release_barrier(machine: Record, everyone: bool) -> None:
    machine.arrivals = 0
    if machine.observer:
        tell_observer(machine, Event.BARRIER.value, 0)
    for index in range(machine.thread_count):
        thread = thread_at(state_of(machine, index))
        if thread.state == ThreadState.WAITING:
            thread.state = ThreadState.READY.value
            thread.notifications = 1
        elif everyone:
            thread.notifications += 1


@compiled
def _break_deadlock(machine: Record) -> None:
    """Every live thread waits. Hardware would hang; this notes the fault and lets them go on."""
    kind = Fault.LONE_WAIT.value
    step = machine.wait_step
    machine.moment = machine.executed + machine.group + 1
    if machine.arrivals:
        step = machine.barrier_step
        for index in range(machine.thread_count - 1, -1, -1):
            if thread_at(state_of(machine, index)).state == ThreadState.ENDED:
                kind = Fault.DESERTED_BARRIER.value
                machine.thread = index
    note_fault(machine, _step(machine, step), kind, NO_REGION, 0, 0)
    _release_barrier(machine, False)


@compiled
def choose_thread(machine: Record) -> Status:
    """Makes a thread that can run the current one, starting the next group if need be."""
    if not machine.live_threads:
        if machine.group >= machine.end_group:
            return Status.FINISHED
        if machine.observer and tell_observer(machine, Event.GROUP.value, 0) != Status.RUNNING:
            return Status.ARRIVED
        _start_group(machine)
    passed = 0
    while not (machine.turn and _is_ready(machine, machine.thread)):
        if passed == machine.thread_count:
            _break_deadlock(machine)
        passed += 1
        machine.thread = machine.thread + 1 if machine.thread + 1 < machine.thread_count else 0
        machine.turn = TURN
    return Status.STEP_LIMIT if machine.group_executed >= machine.step_limit else Status.RUNNING


@compiled
def signal_barrier(machine: Record, state: int, address: int) -> Status:
    step = step_at(address)
    thread = thread_at(state)
    if not enabled_lanes(step, state):
        return Status.RUNNING
    if read32(state + step.src0 + 4 * BARRIER_ID_DWORD) & BARRIER_ID_MASK != thread.barrier_id:
        return Status.WRONG_BARRIER
    absent = thread.dispatch_mask & ~thread.mask
    if absent:
        note_fault(machine, step, Fault.PARTIAL_BARRIER.value, NO_REGION, 0, lowest_bit(absent))
    if not machine.arrivals:
        machine.barrier_step = (address - machine.steps) // _STEP_SIZE
    first = _step(machine, machine.barrier_step)
    if first.instruction != step.instruction:
        note_fault(machine, first, Fault.OTHER_BARRIER.value, NO_REGION, 0, 0)
    machine.arrivals += 1
    if machine.arrivals == machine.thread_count:
        _release_barrier(machine, True)
    return Status.RUNNING


@compiled
def end_thread(machine: Record, state: int, step: Record) -> None:
    thread = thread_at(state)
    if thread.mask != thread.dispatch_mask:
        for instruction in range(machine.instruction_count + 1):
            place = state + machine.parked + 4 * instruction
            if read32(place):
                kind = Fault.PARKED_AT_END.value
                channel = lowest_bit(read32(place))
                note_fault(machine, step, kind, NO_REGION, instruction, channel)
                write32(place, 0)
    thread.state = ThreadState.ENDED.value
    thread.instruction = step.instruction
    machine.live_threads -= 1
    if not machine.live_threads:
        machine.group += 1
