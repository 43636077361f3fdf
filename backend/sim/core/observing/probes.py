"""What the observer does with the probes of a build for checks. See `backend/base/marks.py`."""

from backend.base.marks import Purpose
from backend.sim.core.faults import note_fault
from backend.sim.core.memory import bytes_inside, lane_address, locate
from backend.sim.core.observing.copies import follow_call, probe_data
from backend.sim.core.observing.messages import tag_of, tagged_offsets
from backend.sim.core.observing.races import pass_fence
from backend.sim.core.observing.undefined import forget
from backend.sim.core.raw import (
    Record,
    channel_of,
    compiled,
    enabled_lanes,
    fault_at,
    inlined,
    instruction_row,
    lowest_bit,
    observer_at,
    read32,
    step_at,
    thread_at,
    variable_row,
    watched_row,
)
from backend.sim.layout import NO_REGION, Fault


@inlined
def _note_index(
    machine: Record, state: int, step: Record, lane: int, kind: int, aim: tuple[int, int]
) -> None:
    """An undefined index is a fault of another kind."""
    observer = observer_at(machine.observer)
    spot = state - machine.threads + step.src1 + 4 * lane
    if not (observer.undefined and read32(observer.undefined + spot)):
        fault = note_fault(machine, step, kind, aim[0], aim[1], channel_of(step, state, lane))
        if fault:
            fault_at(fault).other = probe_data(state, step, lane)


@compiled
def _note_stray_index(machine: Record, state: int, step: Record, lane: int) -> None:
    """Unless it also leaves the variable, for which the access itself will be reported."""
    address = lane_address(state, step, lane)
    tag = tag_of(machine, state, step, lane, address)
    variable = variable_row(observer_at(machine.observer).variables, tag)
    if variable.size:
        region = variable.region
        offset, within = tagged_offsets(machine, state, step, lane, tag)
        is_inside = 0 <= within < variable.size
    else:
        region, start = locate(machine, state, step, address)
        offset = address - start
        is_inside = bytes_inside(machine, region, offset, 1) != 0
    if is_inside:
        _note_index(machine, state, step, lane, Fault.STRAY_INDEX.value, (region, offset))


@inlined
def _declare(machine: Record, state: int, step: Record, lane: int, size: int) -> None:
    observer = observer_at(machine.observer)
    address = lane_address(state, step, lane)
    region, start = locate(machine, state, step, address)
    if region >= machine.first_fresh_region and bytes_inside(
        machine, region, address - start, size
    ):
        forget(observer, watched_row(observer.regions, region).shadow + address - start, size)


@compiled
def observe_probe(machine: Record, state: int, step_address: int) -> None:
    observer = observer_at(machine.observer)
    step = step_at(step_address)
    instruction = instruction_row(observer.instructions, step.instruction + 0)
    purpose = instruction.purpose + 0
    lanes = enabled_lanes(step, state)
    machine.withheld = lanes
    if not (lanes and thread_at(state).mask):
        return
    if purpose >= Purpose.GROUP_ARGUMENT:
        if observer.checks_copies and not observer.copies_are_void:
            follow_call(machine, state, step_address, purpose)
        return
    if purpose >= Purpose.FENCE:
        flags = probe_data(state, step, lowest_bit(lanes))
        pass_fence(machine, flags, purpose == Purpose.SUB_GROUP_BARRIER)
        return
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if purpose == Purpose.DECLARATION:
            if observer.undefined:
                _declare(machine, state, step, lane, instruction.extent)
        elif 0 <= probe_data(state, step, lane) < instruction.extent:
            continue
        elif purpose == Purpose.COMPONENT_INDEX:
            _note_index(machine, state, step, lane, Fault.STRAY_COMPONENT.value, (NO_REGION, 0))
        else:
            _note_stray_index(machine, state, step, lane)
