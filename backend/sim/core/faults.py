"""The list of faults that a run survives."""

import numba

from backend.sim.core.raw import Record, compiled_for, fault_at
from backend.sim.layout import FAULT, MACHINE, MAX_FAULTS, STEP

_FAULT_SIZE = FAULT.itemsize


@compiled_for(numba.from_dtype(MACHINE), numba.from_dtype(STEP), *[numba.int64] * 4)
def note_fault(
    machine: Record, step: Record, kind: int, region: int, offset: int, channel: int
) -> int:
    """Keeps the first occurrence at each instruction and region, and counts the others.

    Gives the address of a new record, or else 0.
    """
    if machine.ignored_faults >> kind & 1:
        return 0
    for index in range(machine.fault_count):
        fault = fault_at(machine.faults + index * _FAULT_SIZE)
        is_same_access = fault.region == region and fault.surface == step.surface
        if fault.instruction == step.instruction and fault.kind == kind and is_same_access:
            fault.count += 1
            return 0
    if machine.fault_count == MAX_FAULTS:
        machine.unlisted_faults += 1
        return 0
    address: int = machine.faults + machine.fault_count * _FAULT_SIZE
    fault = fault_at(address)
    machine.fault_count += 1
    fault.kind = kind
    fault.instruction = step.instruction
    fault.region = region
    fault.surface = step.surface
    fault.offset = offset
    fault.group = machine.group
    fault.thread = machine.thread
    fault.channel = channel
    fault.count = 1
    fault.moment = machine.moment
    return address
