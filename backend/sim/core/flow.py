"""What runs next: branches within a thread, and the turns and barriers of a group's threads.

A channel either runs or is parked at an instruction until the thread gets there.
"""

from typing import Any

from backend.sim.core.raw import (
    OP_SIZE,
    Record,
    compiled,
    copy_bytes,
    enabled_lanes,
    fill_with_garbage,
    inlined,
    lowest_bit,
    note_fault,
    op_at,
    read32,
    read64,
    region_of,
    state_of,
    tell_observer,
    thread_at,
    write32,
    write_garbage_line,
)
from backend.sim.layout import (
    NO_REGION,
    NO_TARGET,
    TURN,
    Event,
    FaultKind,
    Fusion,
    Status,
    ThreadState,
)
from backend.sim.routines import OpAction

NEXT_OP = -2


@inlined
def _park(machine: Record, state: int, channels: int, instruction: int) -> None:
    place = state + machine.parked + 4 * instruction
    write32(place, read32(place) | channels)
    thread_at(state).mask &= ~channels


@inlined
def _instruction_at(machine: Record, address: int) -> Any:
    address &= 0xFFFF_FFFF
    if address % 8 or address > machine.code_size:
        return NO_TARGET
    return read64(machine.instruction_at + address)


@inlined
def _register_target(machine: Record, state: int, op: Record) -> Any:
    """src0 is the place of a dword that counts bytes from the address in src1."""
    return _instruction_at(machine, read32(state + op.src0) + op.src1)


@inlined
def _call(machine: Record, state: int, op: Record, passing: int) -> Any:
    """dst takes the return address, which is src2, and the caller's own call mask."""
    thread = thread_at(state)
    target = _register_target(machine, state, op) if op.src0 else op.jump
    write32(state + op.dst, op.src2)
    write32(state + op.dst + 4, thread.call_mask)
    thread.call_mask = passing
    _park(machine, state, thread.mask & ~passing, op.park)
    return target


@inlined
def _return(machine: Record, state: int, op: Record, passing: int) -> Any:
    thread = thread_at(state)
    target = _register_target(machine, state, op)
    if target == NO_TARGET:
        return NO_TARGET
    _park(machine, state, passing, target)
    thread.call_mask &= ~passing
    if thread.call_mask:
        return NEXT_OP
    thread.call_mask = read32(state + op.src0 + 4)
    return target


@compiled
def _fused_branch(machine: Record, state: int, op: Record, passing: int) -> Any:
    """A branch that leaves no lane running, or finds none. Its variant says if it is nested."""
    thread = thread_at(state)
    is_everywhere = machine.fusion == Fusion.EVERYWHERE
    if op.routine == OpAction.PARK:
        if is_everywhere or (op.variant and passing):
            thread.is_dragged = 1
        return NEXT_OP if thread.is_dragged else op.jump + 0
    if thread.extra_round == op.park:
        thread.extra_round = 0
    elif not thread.extra_round and (is_everywhere or thread.is_dragged):
        _park(machine, state, thread.mask, op.park)
        thread.extra_round = op.park
        thread.is_dragged = 1
        return op.jump + 0
    return NEXT_OP


@inlined
def branch(machine: Record, state: int, op: Record) -> Any:
    """The instruction to go on with, NEXT_OP or NO_TARGET."""
    thread = thread_at(state)
    routine = op.routine
    parked_here = state + machine.parked + 4 * op.instruction
    if routine <= OpAction.JOIN:
        # In a recursion, the channels that an outer call parked here go on waiting.
        thread.mask |= read32(parked_here) & thread.call_mask
        write32(parked_here, read32(parked_here) & ~thread.call_mask)
        if thread.mask:
            thread.is_dragged = 0
            return NEXT_OP
        return op.jump if routine == OpAction.JOIN and not thread.is_dragged else NEXT_OP

    enabled = enabled_lanes(op, state)
    passing = enabled << op.channel & thread.mask
    if routine == OpAction.PARK:
        _park(machine, state, passing, op.park)
        waiting_next = read32(parked_here + 4) & thread.call_mask
        if thread.mask | waiting_next:
            return NEXT_OP
        return _fused_branch(machine, state, op, passing) if machine.fusion else op.jump
    if routine == OpAction.LOOP:
        if not passing:
            return _fused_branch(machine, state, op, passing) if machine.fusion else NEXT_OP
        _park(machine, state, op.lanes << op.channel & thread.mask & ~passing, op.park)
        return op.jump
    if thread.is_dragged and routine != OpAction.CONTINUE:
        return NEXT_OP  # the partner decides, and it goes straight on
    if routine == OpAction.JUMP:
        return op.jump if enabled else NEXT_OP
    if routine == OpAction.JUMP_BY_REGISTER:
        return _register_target(machine, state, op) if enabled else NEXT_OP
    if routine == OpAction.CALL:
        return _call(machine, state, op, passing) if enabled else NEXT_OP
    if routine == OpAction.RETURN:
        return _return(machine, state, op, passing)
    return op.jump


@inlined
def _op(machine: Record, index: int) -> Record:
    return op_at(machine.ops + index * OP_SIZE)


@inlined
def _is_ready(machine: Record, index: int) -> Any:
    return thread_at(state_of(machine, index)).state == ThreadState.READY


@inlined
def _barrier_id(machine: Record, header: int) -> Any:
    return read32(header + 4 * machine.barrier_id_dword) & machine.barrier_id_mask


@compiled
def _start_group(machine: Record) -> None:
    rest, x = divmod(machine.group, machine.groups_x)
    z, y = divmod(rest, machine.groups_y)
    ends = (x == machine.groups_x - 1) + 2 * (y == machine.groups_y - 1)
    shape = ends + 4 * (z == machine.groups_z - 1) & machine.short_shape
    templates = machine.templates + shape * machine.thread_count * machine.template_size
    machine.group_threads = 0
    for index in range(machine.thread_count):
        state = state_of(machine, index)
        for line in range(machine.stale_line_count):
            write_garbage_line(state + read32(machine.stale_lines + 4 * line))
        copy_bytes(state, templates + index * machine.template_size, machine.template_size)
        machine.group_threads += _is_ready(machine, index)
        r0 = state + machine.registers
        thread_at(state).barrier_id = _barrier_id(machine, r0)
        if machine.sets_group_id:
            write32(r0 + 4 * machine.group_id_dwords[0], x)
            write32(r0 + 4 * machine.group_id_dwords[1], y)
            write32(r0 + 4 * machine.group_id_dwords[2], z)
    for index in range(machine.first_fresh_region, machine.region_count):
        region = region_of(machine, index)
        fill_with_garbage(region.host, region.size)
    machine.live_threads = machine.group_threads
    machine.thread = 0
    machine.arrivals = 0
    machine.group_executed = 0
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
    kind = FaultKind.LONE_WAIT.value
    op = machine.wait_op
    machine.moment = machine.executed + machine.group + 1
    if machine.arrivals:
        op = machine.barrier_op
        for index in range(machine.group_threads - 1, -1, -1):
            if thread_at(state_of(machine, index)).state == ThreadState.ENDED:
                kind = FaultKind.DESERTED_BARRIER.value
                machine.thread = index
    note_fault(machine, _op(machine, op), kind, NO_REGION, 0, 0)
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
    op = op_at(address)
    thread = thread_at(state)
    # Fused threads are of one group, so neither can reach a barrier that the other skips.
    if not enabled_lanes(op, state) or thread.is_dragged:
        return Status.RUNNING
    if _barrier_id(machine, state + op.src0) != thread.barrier_id:
        return Status.WRONG_BARRIER
    absent = thread.dispatch_mask & ~thread.mask
    if absent:
        note_fault(machine, op, FaultKind.PARTIAL_BARRIER.value, NO_REGION, 0, lowest_bit(absent))
    if not machine.arrivals:
        machine.barrier_op = (address - machine.ops) // OP_SIZE
    first = _op(machine, machine.barrier_op)
    if first.instruction != op.instruction:
        note_fault(machine, first, FaultKind.OTHER_BARRIER.value, NO_REGION, 0, 0)
    machine.arrivals += 1
    if machine.arrivals == machine.group_threads:
        _release_barrier(machine, True)
    return Status.RUNNING


@compiled
def end_thread(machine: Record, state: int, op: Record) -> None:
    thread = thread_at(state)
    if thread.mask != thread.dispatch_mask:
        for instruction in range(machine.instruction_count + 1):
            place = state + machine.parked + 4 * instruction
            if read32(place):
                kind = FaultKind.PARKED_AT_END.value
                channel = lowest_bit(read32(place))
                note_fault(machine, op, kind, NO_REGION, instruction, channel)
                write32(place, 0)
    thread.state = ThreadState.ENDED.value
    thread.instruction = op.instruction
    machine.live_threads -= 1
    if not machine.live_threads:
        machine.group += 1
