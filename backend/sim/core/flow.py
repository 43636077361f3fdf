"""Branches. A channel either runs or is parked at an instruction until the thread gets there."""

from typing import Any

from backend.sim.core.raw import (
    Record,
    enabled_lanes,
    inlined,
    read32,
    read64,
    thread_at,
    write32,
)
from backend.sim.layout import NO_TARGET
from backend.sim.routines import Action

NEXT_STEP = -2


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
def _register_target(machine: Record, state: int, step: Record) -> Any:
    """src0 is the place of a dword that counts bytes from the address in src1."""
    return _instruction_at(machine, read32(state + step.src0) + step.src1)


@inlined
def _call(machine: Record, state: int, step: Record, passing: int) -> Any:
    """dst takes the return address, which is src2, and the caller's own call mask."""
    thread = thread_at(state)
    target = _register_target(machine, state, step) if step.src0 else step.jump
    write32(state + step.dst, step.src2)
    write32(state + step.dst + 4, thread.call_mask)
    thread.call_mask = passing
    _park(machine, state, thread.mask & ~passing, step.park)
    return target


@inlined
def _return(machine: Record, state: int, step: Record, passing: int) -> Any:
    thread = thread_at(state)
    target = _register_target(machine, state, step)
    if target == NO_TARGET:
        return NO_TARGET
    _park(machine, state, passing, target)
    thread.call_mask &= ~passing
    if thread.call_mask:
        return NEXT_STEP
    thread.call_mask = read32(state + step.src0 + 4)
    return target


@inlined
def branch(machine: Record, state: int, step: Record) -> Any:
    """The instruction to go on with, NEXT_STEP or NO_TARGET."""
    thread = thread_at(state)
    routine = step.routine
    parked_here = state + machine.parked + 4 * step.instruction
    if routine <= Action.JOIN:
        # In a recursion, the channels that an outer call parked here go on waiting.
        thread.mask |= read32(parked_here) & thread.call_mask
        write32(parked_here, read32(parked_here) & ~thread.call_mask)
        return step.jump if routine == Action.JOIN and not thread.mask else NEXT_STEP

    enabled = enabled_lanes(step, state)
    passing = enabled << step.channel & thread.mask
    if routine == Action.PARK:
        _park(machine, state, passing, step.park)
        waiting_next = read32(parked_here + 4) & thread.call_mask
        return NEXT_STEP if thread.mask | waiting_next else step.jump
    if routine == Action.LOOP:
        if not passing:
            return NEXT_STEP
        _park(machine, state, step.lanes << step.channel & thread.mask & ~passing, step.park)
        return step.jump
    if routine == Action.JUMP:
        return step.jump if enabled else NEXT_STEP
    if routine == Action.JUMP_BY_REGISTER:
        return _register_target(machine, state, step) if enabled else NEXT_STEP
    if routine == Action.CALL:
        return _call(machine, state, step, passing) if enabled else NEXT_STEP
    if routine == Action.RETURN:
        return _return(machine, state, step, passing)
    return step.jump
