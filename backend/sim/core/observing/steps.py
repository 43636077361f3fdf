"""What the core does before each step, and before each group, when a run is observed."""

from typing import Any

from backend.base.marks import FIRST_PROBE, GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE
from backend.sim.core.observing.copies import end_copies, start_copies
from backend.sim.core.observing.journal import save_pages
from backend.sim.core.observing.messages import observe_access
from backend.sim.core.observing.probes import observe_probe
from backend.sim.core.observing.races import pass_fence, start_phases
from backend.sim.core.observing.traps import spring_at_end, spring_at_write, spring_before
from backend.sim.core.observing.undefined import (
    check_predicate,
    copy_shadow,
    doubtful_lanes,
    flag_origin,
    follow_reduction,
    follow_routine,
    forget,
    note_undefined,
    origin_of,
    set_undefined,
)
from backend.sim.core.raw import (
    Record,
    bit_count,
    channel_of,
    compiled,
    enabled_lanes,
    fill_bytes,
    inlined,
    instruction_row,
    lowest_bit,
    observer_at,
    read16,
    read32,
    region_of,
    routine_row,
    step_at,
    thread_at,
    watched_row,
)
from backend.sim.layout import LANES, NO_REGION, STEP, THREAD, Fault, Status, offset_of
from backend.sim.observer_layout import Spread, Trait
from backend.sim.routines import Action

_STEP_SIZE = STEP.itemsize
_RECORD_SIZE = THREAD.itemsize
_ADDRESS = offset_of(THREAD, "address")
_OBSERVED = offset_of(THREAD, "executed")  # a0 and the accumulator end here


@compiled
def before_group(machine: Record) -> bool:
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
            forget(observer, watched_row(observer.regions, index).shadow, size)
    if observer.undefined and machine.sets_group_id:  # bare code starts from zeros
        for index in range(machine.thread_count):
            base = index * machine.thread_stride
            fill_bytes(observer.undefined + base, 0, machine.template_size)
            forget(observer, base + _ADDRESS, _OBSERVED - _ADDRESS)
            forget(observer, base + _RECORD_SIZE, machine.registers - _RECORD_SIZE)
            unset = machine.registers + machine.register_bytes - machine.template_size
            forget(observer, base + machine.template_size, unset)
    return True


@inlined
def _begin_instruction(machine: Record, state: int, position: int) -> Status:
    observer = observer_at(machine.observer)
    thread = thread_at(state)
    instruction = instruction_row(observer.instructions, position)
    observer.counted = -1
    if instruction.traits & Trait.WAITS.value and not thread.notifications:
        return Status.RUNNING  # it will not complete, so this is no place to stop
    if machine.moment >= observer.until:
        return Status.ARRIVED
    if observer.page_count > observer.page_limit:
        return Status.NEEDS_PAGES
    mask = thread.mask | read32(state + machine.parked + 4 * position) & thread.call_mask
    has_sprung = observer.trap_count != 0 and spring_before(machine, thread, position, mask)
    if has_sprung and not observer.scans:
        return Status.TRAPPED
    observer.counted = bit_count(mask & instruction.channels)
    observer.previous = thread.previous
    observer.previous_mask = thread.previous_mask
    instruction.count += 1
    instruction.active += observer.counted
    thread.executed += 1
    thread.last_moment = machine.moment
    if instruction.line:
        thread.previous = position + 1
        thread.previous_mask = mask
    if instruction.traits & (Trait.FENCES.value | Trait.FENCES_LOCAL.value):
        is_fence = instruction.traits & Trait.FENCES.value != 0
        pass_fence(machine, LOCAL_MEM_FENCE | GLOBAL_MEM_FENCE * is_fence, is_fence)
    return Status.RUNNING


@compiled
def take_back(machine: Record, state: int) -> None:
    """The thread's instruction did not complete."""
    observer = observer_at(machine.observer)
    thread = thread_at(state)
    if observer.counted >= 0:
        instruction = instruction_row(observer.instructions, thread.instruction)
        instruction.count -= 1
        instruction.active -= observer.counted
        thread.executed -= 1
        thread.previous = observer.previous
        thread.previous_mask = observer.previous_mask


@compiled
def _watch_routine(machine: Record, state: int, step: Record, routine: Record) -> None:
    lanes = enabled_lanes(step, state) if step.dst < machine.parked else 0
    pitch = size = routine.result_size + 0
    if routine.spread == Spread.MERGE:
        size = bit_count(step.src1) // 8
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        place = step.dst + (lane * pitch if pitch else (step.flag_bit + lane) // 8)
        spring_at_write(machine, state + place, max(size, 1), channel_of(step, state, lane))


@compiled
def _observe_elements(machine: Record, state: int, step: Record) -> None:
    """A gather or scatter; see `move_elements`."""
    observer = observer_at(machine.observer)
    base = state - machine.threads
    size = step.element_size + 0
    gathers = step.routine == Action.GATHER
    lanes = 0
    if observer.undefined and not gathers:
        lanes = doubtful_lanes(observer, step, state, base)
    doubtful = lanes
    lanes = lanes | enabled_lanes(step, state)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        place = step.table[lane] + 0
        origin = 0
        channel = channel_of(step, state, lane)
        if step.src1:
            pointer = step.src1 + 2 * (lane >> step.variant)
            place += machine.registers + read16(state + pointer)
            origin = origin_of(observer, base + pointer, 2) if observer.undefined else 0
        is_wild = step.src1 and not 0 <= place - machine.registers <= machine.register_bytes - size
        if not (gathers or is_wild):
            spring_at_write(machine, state + place, size, channel)
        if not observer.undefined:
            continue
        if gathers and (origin or is_wild):
            set_undefined(
                observer, base + step.dst + lane * size, size, -1 if origin else 0, origin
            )
        elif gathers:
            copy_shadow(observer, base + step.dst + lane * size, base + place, size)
        elif origin:
            kind = Fault.UNDEFINED_ADDRESS.value
            note_undefined(machine, step, kind, NO_REGION, 0, channel, origin)
        elif doubtful >> lane & 1 and not is_wild:
            origin = flag_origin(observer, base + step.predicate, step.flag_bit + lane)
            set_undefined(observer, base + place, size, -1, origin)
        elif not is_wild:
            copy_shadow(observer, base + place, base + step.src0 + lane * size, size)


@compiled
def _observe_action(machine: Record, state: int, step: Record) -> None:
    observer = observer_at(machine.observer)
    base = state - machine.threads
    action = step.routine
    if Action.GATHER <= action <= Action.SCATTER:
        _observe_elements(machine, state, step)
    if action == Action.CALL and enabled_lanes(step, state):
        spring_at_write(machine, state + step.dst, 8, channel_of(step, state, 0))
    if not observer.undefined:
        return
    if action == Action.REDUCE_FLAG:
        follow_reduction(machine, state, step)
    elif action == Action.TABLE:
        fill_bytes(observer.undefined + base + step.dst, 0, 4 * LANES)
    elif not Action.GATHER <= action <= Action.SCATTER:
        check_predicate(machine, state, step)
    if action == Action.ANY_ENABLED or action == Action.CALL:
        fill_bytes(observer.undefined + base + step.dst, 0, 8)


@compiled
def observe_step(machine: Record, state: int, address: int) -> Status:
    """The one after the OBSERVE step at `address`. Anything but RUNNING stops its instruction."""
    observer = observer_at(machine.observer)
    step = step_at(address + _STEP_SIZE)
    if step_at(address).starts:
        status = _begin_instruction(machine, state, step.instruction)
        if status != Status.RUNNING:
            return status
    is_followed = observer.undefined != 0 or observer.write_trap_count != 0
    if is_followed and step.routine >= Action.WAKE:
        _observe_action(machine, state, step)
    elif is_followed:
        _observe_routine(machine, state, step)
    if step.routine == Action.END:
        spring_at_end(machine)
        if machine.live_threads == 1:
            end_copies(machine)
    elif step.routine == Action.WRITE and _is_probe(observer, step):
        observe_probe(machine, state, address + _STEP_SIZE)
    elif Action.READ <= step.routine <= Action.ATOMIC and not observe_access(machine, state, step):
        return Status.NEEDS_CELLS
    return Status.RUNNING


@inlined
def _is_probe(observer: Record, step: Record) -> Any:
    return instruction_row(observer.instructions, step.instruction + 0).purpose >= FIRST_PROBE


@inlined
def _observe_routine(machine: Record, state: int, step: Record) -> None:
    observer = observer_at(machine.observer)
    routine = routine_row(observer.routines, step.routine + 0)
    if observer.write_trap_count:
        _watch_routine(machine, state, step, routine)
    if observer.undefined:
        traits = instruction_row(observer.instructions, step.instruction + 0).traits
        follow_routine(machine, state, step, routine, not traits & Trait.IGNORES_SOURCES.value)
