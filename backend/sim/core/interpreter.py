"""The core's entry point: the loop over groups, threads and steps."""

from typing import Any

from backend.sim.core.arithmetic import run_lane_routine, run_vector_routine
from backend.sim.core.atomics import fence
from backend.sim.core.bounds import check_bounds
from backend.sim.core.flow import NEXT_STEP, branch
from backend.sim.core.memory import access_memory
from backend.sim.core.raw import (
    Record,
    compiled,
    enabled_lanes,
    inlined,
    machine_at,
    read32,
    step_at,
    tell_observer,
    thread_at,
    write32,
)
from backend.sim.core.registers import move_elements, reduce_flag
from backend.sim.core.threads import choose_thread, end_thread, signal_barrier, state_of
from backend.sim.layout import LANES, NO_TARGET, STEP, Event, Status, ThreadState, float_mode
from backend.sim.routines import Action

_STEP_SIZE = STEP.itemsize
_float_mode = inlined(float_mode)


@inlined
def _look_up_mode(machine: Record, thread: Record) -> None:
    row = _float_mode(thread.control[0]) * (machine.instruction_count + 1)
    machine.mode_entries = machine.entries + 4 * row


@inlined
def _first_step(machine: Record, instruction: int) -> Any:
    """The index of the instruction's first step, or 0 if it has yet to be predecoded."""
    return read32(machine.mode_entries + 4 * instruction)


@compiled
def _run_action(machine: Record, state: int, address: int) -> Status:
    """Runs a step that is not vector arithmetic, a branch or an access to memory."""
    step = step_at(address)
    thread = thread_at(state)
    routine = step.routine
    if routine == Action.OBSERVE:
        status: Status = tell_observer(machine, Event.STEP.value, address)
        return status
    if routine == Action.SIGNAL:
        return signal_barrier(machine, state, address)
    if Action.GATHER <= routine <= Action.SCATTER:
        move_elements(machine, state, step)
    elif routine == Action.ANY_ENABLED:
        write32(state + step.dst, -1 if enabled_lanes(step, state) else 0)
    elif routine == Action.TABLE:
        for lane in range(LANES):
            write32(state + step.dst + 4 * lane, step.table[lane])
    elif routine == Action.REDUCE_FLAG:
        reduce_flag(state, step)
    elif routine == Action.FENCE:
        if machine.shares_memory:
            fence()
    elif routine == Action.WAIT:
        if thread.notifications:
            thread.notifications -= 1
        else:
            thread.state = ThreadState.WAITING.value
            machine.wait_step = (address - machine.steps) // _STEP_SIZE
    elif routine == Action.END:
        end_thread(machine, state, step)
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
        index = _first_step(machine, thread.instruction)
        if not index:
            return Status.NEEDS_STEPS.value
        address = machine.steps + index * _STEP_SIZE

        while True:
            step = step_at(address)
            left -= step.starts
            if left < 0:
                left = 0
                thread.instruction = step.instruction
                break
            if run_vector_routine(address, state):
                address += _STEP_SIZE
            elif Action.WAKE <= step.routine <= Action.CONTINUE:
                target = branch(machine, state, step)
                if target == NEXT_STEP:
                    address += _STEP_SIZE
                    continue
                if target == NO_TARGET:
                    status = Status.WILD_BRANCH
                    break
                if step.routine == Action.CONTINUE:  # one follows each write to cr0
                    _look_up_mode(machine, thread)
                index = _first_step(machine, target)
                if not index:
                    thread.instruction = target
                    break
                address = machine.steps + index * _STEP_SIZE
            elif Action.READ <= step.routine <= Action.ATOMIC:
                machine.moment = machine.last_moment - left
                status = access_memory(machine, state, step)
                if status != Status.RUNNING:
                    break
                address += _STEP_SIZE
            elif step.routine == Action.CHECK:
                machine.moment = machine.last_moment - left
                address += (1 + check_bounds(machine, state, step)) * _STEP_SIZE
            elif step.routine == Action.GUARD:
                if read32(state + step.src0) == step.src1:
                    address += _STEP_SIZE
                elif step.jump:
                    address = machine.steps + step.jump * _STEP_SIZE
                else:
                    status = Status.NEEDS_MESSAGE
                    break
            else:
                machine.moment = machine.last_moment - left
                status = _run_action(machine, state, address)
                if status != Status.RUNNING or thread.state != ThreadState.READY:
                    break
                address += _STEP_SIZE

        if status != Status.RUNNING or thread.state == ThreadState.WAITING:
            # The instruction did not complete: it does not count, and it starts again.
            thread.instruction = step_at(address).instruction
            if thread.instruction < machine.instruction_count:
                left += 1
                if machine.observer:
                    tell_observer(machine, Event.RETREAT.value, address)
            machine.step = (address - machine.steps) // _STEP_SIZE
        executed = allowed - left
        budget -= executed
        machine.turn -= executed
        machine.executed += executed
        machine.group_executed += executed
        if status == Status.RUNNING:
            status = choose_thread(machine)
    return status.value
