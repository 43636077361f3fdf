"""The core's entry point: the loop over groups, threads and micro-ops."""

from typing import Any

from backend.sim.core.emitted import fence, lanes_outside, run_lane_routine, run_vector_routine
from backend.sim.core.flow import NEXT_OP, branch, choose_thread, end_thread, signal_barrier
from backend.sim.core.memory import access_memory
from backend.sim.core.raw import (
    OP_SIZE,
    Record,
    address_of_op,
    channel_of,
    compiled,
    enabled_lanes,
    inlined,
    lowest_bit,
    machine_at,
    note_fault,
    op_at,
    read16,
    read32,
    read_sized,
    state_of,
    tell_observer,
    thread_at,
    write32,
    write_sized,
)
from backend.sim.layout import (
    CHECK_SURFACE,
    GARBAGE,
    LANES,
    NO_REGION,
    NO_TARGET,
    Event,
    FaultKind,
    SourceMode,
    Status,
    ThreadState,
    float_mode,
)
from backend.sim.routines import OpAction

_float_mode = inlined(float_mode)


@compiled
def _move_elements(machine: Record, state: int, op: Record) -> None:
    """Gathers into dst, or scatters from src0, the elements at the offsets in the table.

    If the operand is indirect, src1 is the place of its first address in a0, and the variant
    is log2 of the lanes that share an address.
    """
    size = op.element_size
    remaining = enabled_lanes(op, state)
    while remaining:
        lane = lowest_bit(remaining)
        remaining &= remaining - 1
        place = op.table[lane]
        if op.src1:
            address = read16(state + op.src1 + 2 * (lane >> op.variant)) + place
            if not 0 <= address <= machine.register_bytes - size:
                kind = FaultKind.WILD_REGISTER.value
                note_fault(machine, op, kind, NO_REGION, address, op.channel + lane)
                if op.routine == OpAction.GATHER:
                    write_sized(state + op.dst + lane * size, size, GARBAGE)
                continue
            place = machine.registers + address
        if op.routine == OpAction.GATHER:
            write_sized(state + op.dst + lane * size, size, read_sized(state + place, size))
        else:
            write_sized(state + place, size, read_sized(state + op.src0 + lane * size, size))


@compiled
def _reduce_flag(state: int, op: Record) -> None:
    """Sets each group of `element_size` bits if all (variant 1) or any of them are set."""
    word = read32(state + op.src0)
    group = (1 << op.element_size) - 1
    result = 0
    while group & 0xFFFF_FFFF:
        is_set = word & group == group if op.variant else word & group != 0
        if is_set:
            result |= group
        group <<= op.element_size
    write32(state + op.dst, result)


@compiled
def _note_lanes(machine: Record, state: int, op: Record, lanes: int) -> None:
    """A fault has the check in the place of a region, and the lane's value for an offset."""
    size = op.element_size + 0
    pitch = size if op.src0_mode == SourceMode.PACKED else 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        value = op.src0
        if op.src0_mode != SourceMode.CONSTANT:
            value = read_sized(state + op.src0 + lane * pitch, size)
        note_fault(machine, op, op.variant, op.jump, value, channel_of(op, state, lane))


@inlined
def _check_bounds(machine: Record, state: int, op: Record) -> Any:
    """A check or its filter. Gives the micro-ops to skip: `park` if every enabled lane passes.

    Otherwise it is `displacement`. A check has CHECK_SURFACE, and its number in `jump`.
    """
    lanes = lanes_outside(address_of_op(op), state) & enabled_lanes(op, state)
    if not lanes or thread_at(state).is_dragged:
        return op.park
    if op.surface == CHECK_SURFACE:
        _note_lanes(machine, state, op, lanes)
    return op.displacement


@inlined
def _look_up_mode(machine: Record, thread: Record) -> None:
    row = _float_mode(thread.control[0]) * (machine.instruction_count + 1)
    machine.mode_entries = machine.entries + 4 * row


@inlined
def _first_op(machine: Record, instruction: int) -> Any:
    """The index of the instruction's first micro-op, or 0 if it has yet to be predecoded."""
    return read32(machine.mode_entries + 4 * instruction)


@compiled
def _run_action(machine: Record, state: int, address: int) -> Status:
    """Runs a micro-op that is not vector arithmetic, a branch or an access to memory."""
    op = op_at(address)
    thread = thread_at(state)
    routine = op.routine
    if routine == OpAction.OBSERVE:
        status: Status = tell_observer(machine, Event.MICRO_OP.value, address)
        return status
    if routine == OpAction.SIGNAL:
        return signal_barrier(machine, state, address)
    if OpAction.GATHER <= routine <= OpAction.SCATTER:
        _move_elements(machine, state, op)
    elif routine == OpAction.ANY_ENABLED:
        write32(state + op.dst, -1 if enabled_lanes(op, state) else 0)
    elif routine == OpAction.TABLE:
        for lane in range(LANES):
            write32(state + op.dst + 4 * lane, op.table[lane])
    elif routine == OpAction.REDUCE_FLAG:
        _reduce_flag(state, op)
    elif routine == OpAction.FENCE:
        if machine.shares_memory:
            fence()
    elif routine == OpAction.WAIT:
        if thread.is_dragged:
            return Status.RUNNING
        if thread.notifications:
            thread.notifications -= 1
        else:
            thread.state = ThreadState.WAITING.value
            machine.wait_op = (address - machine.ops) // OP_SIZE
    elif routine == OpAction.END:
        end_thread(machine, state, op)
    elif not run_lane_routine(address, state):
        return Status.REFUSED
    return Status.RUNNING


@compiled
def run(machine_address: int, budget: int) -> int:
    """Runs at most `budget` instructions, and gives a Status.

    It returns only between instructions, and how a run is cut into budgets never changes it.
    """
    machine = machine_at(machine_address)
    status = choose_thread(machine)
    while status == Status.RUNNING and budget > 0:
        state = state_of(machine, machine.thread)
        thread = thread_at(state)
        allowed = min(budget, machine.turn, machine.step_limit - machine.group_executed)
        left = allowed
        machine.last_moment = machine.executed + machine.group + allowed
        _look_up_mode(machine, thread)
        index = _first_op(machine, thread.instruction)
        if not index:
            return Status.NEEDS_MICRO_OPS.value
        address = machine.ops + index * OP_SIZE

        while True:
            op = op_at(address)
            left -= op.starts
            if left < 0:
                thread.instruction = op.instruction + 1 + left  # it may be an idle one before
                left = 0
                break
            if run_vector_routine(address, state):
                address += OP_SIZE
            elif OpAction.WAKE <= op.routine <= OpAction.CONTINUE:
                target = branch(machine, state, op)
                if target == NEXT_OP:
                    address += OP_SIZE
                    continue
                if target == NO_TARGET:
                    status = Status.WILD_BRANCH
                    break
                if op.routine == OpAction.CONTINUE:  # one follows each write to cr0
                    _look_up_mode(machine, thread)
                index = _first_op(machine, target)
                if not index:
                    thread.instruction = target
                    break
                address = machine.ops + index * OP_SIZE
            elif OpAction.READ <= op.routine <= OpAction.ATOMIC:
                machine.moment = machine.last_moment - left
                status = access_memory(machine, state, op)
                if status != Status.RUNNING:
                    break
                address += OP_SIZE
            elif op.routine == OpAction.CHECK:
                machine.moment = machine.last_moment - left
                address += (1 + _check_bounds(machine, state, op)) * OP_SIZE
            elif op.routine == OpAction.GUARD:
                if thread.is_dragged and op.variant and not enabled_lanes(op, state):
                    thread.instruction = op.instruction + 1  # unsent, its descriptor is garbage
                    break
                if read32(state + op.src0) == op.src1:
                    address += OP_SIZE
                elif op.jump:
                    address = machine.ops + op.jump * OP_SIZE
                else:
                    status = Status.NEEDS_MESSAGE
                    break
            else:
                machine.moment = machine.last_moment - left
                status = _run_action(machine, state, address)
                if status != Status.RUNNING or thread.state != ThreadState.READY:
                    break
                address += OP_SIZE

        if status != Status.RUNNING or thread.state == ThreadState.WAITING:
            # The instruction did not complete: it does not count, and it starts again.
            thread.instruction = op_at(address).instruction
            if thread.instruction < machine.instruction_count:
                left += 1
                if machine.observer:
                    tell_observer(machine, Event.RETREAT.value, address)
            machine.op = (address - machine.ops) // OP_SIZE
        executed = allowed - left
        budget -= executed
        machine.turn -= executed
        machine.executed += executed
        machine.group_executed += executed
        if status == Status.RUNNING:
            status = choose_thread(machine)
    return status.value
