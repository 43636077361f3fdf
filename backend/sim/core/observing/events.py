"""The observer's entry point, and what it does before each micro-op and each group."""

from backend.base.marks import FIRST_PROBE, GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, Purpose
from backend.sim.core.observing.messages import observe_access, purpose_of
from backend.sim.core.observing.orders import pass_ordered_fence
from backend.sim.core.observing.probes import end_copies, observe_probe, start_copies
from backend.sim.core.observing.races import order_lanes, pass_barrier, pass_fence, start_phases
from backend.sim.core.observing.stepping import (
    fire_at_end,
    fire_at_write,
    fire_before,
    save_pages,
    undo_pages,
)
from backend.sim.core.observing.undefined import (
    check_predicate,
    copy_shadow,
    doubtful_lanes,
    flag_origin,
    follow_reduction,
    follow_routine,
    mark_unset,
    note_fault_with,
    origin_of,
    set_undefined,
)
from backend.sim.core.raw import (
    OP_SIZE,
    Record,
    bit_count,
    channel_of,
    compiled,
    enabled_lanes,
    fill_bytes,
    inlined,
    instruction_row,
    lowest_bit,
    machine_at,
    observer_at,
    op_at,
    read16,
    read32,
    region_of,
    routine_row,
    state_of,
    thread_at,
    watched_row,
)
from backend.sim.layout import LANES, NO_REGION, THREAD, Event, FaultKind, Status, offset_of
from backend.sim.observer_layout import Propagation, Trait
from backend.sim.routines import OpAction

_RECORD_SIZE = THREAD.itemsize
_ADDRESS = offset_of(THREAD, "address")
_OBSERVED = offset_of(THREAD, "executed")  # a0 and the wide accumulator end here


@compiled
def _before_group(machine: Record) -> bool:
    """Gives whether the group may start."""
    observer = observer_at(machine.observer)
    if machine.executed + machine.group >= observer.until:
        return False
    start_phases(machine)
    start_copies(machine)
    for index in range(machine.first_fresh_region, machine.region_count):
        size = region_of(machine, index).size
        save_pages(machine, index, 0, size)
        if observer.undefined:
            mark_unset(observer, watched_row(observer.regions, index).shadow, size)
    if observer.undefined and machine.sets_group_id:  # bare code starts from zeros
        for index in range(machine.thread_count):
            base = index * machine.thread_stride
            fill_bytes(observer.undefined + base, 0, machine.template_size)
            mark_unset(observer, base + _ADDRESS, _OBSERVED - _ADDRESS)
            mark_unset(observer, base + _RECORD_SIZE, machine.registers - _RECORD_SIZE)
            unset = machine.registers + machine.register_bytes - machine.template_size
            mark_unset(observer, base + machine.template_size, unset)
    return True


@inlined
def _begin_instruction(machine: Record, state: int, position: int) -> Status:
    observer = observer_at(machine.observer)
    thread = thread_at(state)
    instruction = instruction_row(observer.instructions, position)
    observer.has_begun = 0
    if instruction.traits & Trait.WAITS.value and not thread.notifications:
        return Status.RUNNING  # it will not complete, so this is no place to stop
    if machine.moment >= observer.until:
        return Status.ARRIVED
    if observer.page_count > observer.page_limit:
        return Status.NEEDS_PAGES
    mask = thread.mask | read32(state + machine.parked + 4 * position) & thread.call_mask
    has_fired = observer.trap_count != 0 and fire_before(machine, thread, position, mask)
    if has_fired and not observer.scans:
        return Status.TRAPPED
    observer.has_begun = 1
    observer.previous = thread.previous
    observer.previous_mask = thread.previous_mask
    thread.executed += 1
    thread.last_moment = machine.moment
    if instruction.line:
        thread.previous = position + 1
        thread.previous_mask = mask
    traits = instruction.traits
    if traits & (Trait.FENCES_GLOBAL.value | Trait.FENCES_LOCAL.value):
        flags = GLOBAL_MEM_FENCE if traits & Trait.FENCES_GLOBAL.value else 0
        flags |= LOCAL_MEM_FENCE if traits & Trait.FENCES_LOCAL.value else 0
        pass_fence(machine, flags, traits & Trait.ORDERS_LANES.value != 0)
        if instruction.purpose == Purpose.ORDERED and observer.infers_orders:
            pass_ordered_fence(machine, 1 if mask else 0, flags, instruction.extent)
    if traits & Trait.FOLLOWS_LANES.value:
        order_lanes(machine)
    return Status.RUNNING


@compiled
def _take_back(machine: Record, state: int) -> None:
    """Undoes the counting of an instruction that did not complete."""
    observer = observer_at(machine.observer)
    thread = thread_at(state)
    if observer.has_begun:
        thread.executed -= 1
        thread.previous = observer.previous
        thread.previous_mask = observer.previous_mask


@compiled
def _watch_routine(machine: Record, state: int, op: Record, routine: Record) -> None:
    lanes = enabled_lanes(op, state) if op.dst < machine.parked else 0
    pitch = routine.result_size + 0
    size = pitch
    if routine.propagation == Propagation.MERGE:
        size = bit_count(op.src1) // 8
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        place = op.dst + (lane * pitch if pitch else (op.flag_bit + lane) // 8)
        fire_at_write(machine, state + place, max(size, 1), channel_of(op, state, lane))


@compiled
def _observe_elements(machine: Record, state: int, op: Record) -> None:
    """A gather or scatter; see the interpreter's `_move_elements`."""
    observer = observer_at(machine.observer)
    base = state - machine.threads
    size = op.element_size + 0
    gathers = op.routine == OpAction.GATHER
    lanes = 0
    if observer.undefined and not gathers:
        lanes = doubtful_lanes(observer, op, state, base)
    doubtful = lanes
    lanes = lanes | enabled_lanes(op, state)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        place = op.table[lane] + 0
        origin = 0
        channel = channel_of(op, state, lane)
        if op.src1:
            pointer = op.src1 + 2 * (lane >> op.variant)
            place += machine.registers + read16(state + pointer)
            origin = origin_of(observer, base + pointer, 2) if observer.undefined else 0
        is_wild = op.src1 and not 0 <= place - machine.registers <= machine.register_bytes - size
        if not (gathers or is_wild):
            fire_at_write(machine, state + place, size, channel)
        if not observer.undefined:
            continue
        if gathers and (origin or is_wild):
            set_undefined(observer, base + op.dst + lane * size, size, -1 if origin else 0, origin)
        elif gathers:
            copy_shadow(observer, base + op.dst + lane * size, base + place, size)
        elif origin:
            kind = FaultKind.UNDEFINED_ADDRESS.value
            note_fault_with(machine, op, kind, NO_REGION, 0, channel, origin)
        elif doubtful >> lane & 1 and not is_wild:
            origin = flag_origin(observer, base + op.predicate, op.flag_bit + lane)
            set_undefined(observer, base + place, size, -1, origin)
        elif not is_wild:
            copy_shadow(observer, base + place, base + op.src0 + lane * size, size)


@compiled
def _observe_action(machine: Record, state: int, op: Record) -> None:
    observer = observer_at(machine.observer)
    base = state - machine.threads
    action = op.routine
    if OpAction.GATHER <= action <= OpAction.SCATTER:
        _observe_elements(machine, state, op)
    if action == OpAction.CALL and enabled_lanes(op, state):
        fire_at_write(machine, state + op.dst, 8, channel_of(op, state, 0))
    if not observer.undefined:
        return
    if action == OpAction.REDUCE_FLAG:
        follow_reduction(machine, state, op)
    elif action == OpAction.TABLE:
        fill_bytes(observer.undefined + base + op.dst, 0, 4 * LANES)
    elif not OpAction.GATHER <= action <= OpAction.SCATTER:
        check_predicate(machine, state, op)
    if action == OpAction.ANY_ENABLED or action == OpAction.CALL:
        fill_bytes(observer.undefined + base + op.dst, 0, 8)


@compiled
def _observe_op(machine: Record, state: int, address: int) -> Status:
    """For the micro-op after the OBSERVE at `address`. Any other Status than RUNNING stops it."""
    observer = observer_at(machine.observer)
    op = op_at(address + OP_SIZE)
    if op_at(address).starts:
        status = _begin_instruction(machine, state, op.instruction)
        if status != Status.RUNNING:
            return status
    is_followed = observer.undefined != 0 or observer.write_trap_count != 0
    if is_followed and op.routine >= OpAction.WAKE:
        _observe_action(machine, state, op)
    elif is_followed:
        _observe_routine(machine, state, op)
    if op.routine == OpAction.END:
        fire_at_end(machine)
        if machine.live_threads == 1:
            end_copies(machine)
    elif op.routine == OpAction.WRITE and purpose_of(observer, op) >= FIRST_PROBE:
        observe_probe(machine, state, address + OP_SIZE)
    elif OpAction.READ <= op.routine <= OpAction.ATOMIC and not observe_access(machine, state, op):
        return Status.NEEDS_CELLS
    return Status.RUNNING


@inlined
def _observe_routine(machine: Record, state: int, op: Record) -> None:
    observer = observer_at(machine.observer)
    routine = routine_row(observer.routines, op.routine + 0)
    if observer.write_trap_count:
        _watch_routine(machine, state, op, routine)
    if observer.undefined:
        traits = instruction_row(observer.instructions, op.instruction + 0).traits
        follow_routine(machine, state, op, routine, not traits & Trait.IGNORES_SOURCES.value)


@compiled
def observe(machine_address: int, event: int, op_address: int) -> int:
    """Gives a Status. Anything but RUNNING stops the run before the instruction or group."""
    machine = machine_at(machine_address)
    state = state_of(machine, machine.thread)
    if event == Event.MICRO_OP:
        return _observe_op(machine, state, op_address).value
    if event == Event.GROUP and not _before_group(machine):
        return Status.ARRIVED.value
    if event == Event.BARRIER:
        pass_barrier(machine)
    elif event == Event.RETREAT:
        _take_back(machine, state)
    elif event == Event.UNDO:
        undo_pages(observer_at(machine.observer))
    return Status.RUNNING.value
