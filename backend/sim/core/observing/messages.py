"""What the observer does before a message reaches memory, lane by lane."""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT, WIDE_TAG_SHIFT
from backend.isa.messages import LOCAL_MEMORY_INDEX, AtomicOperation
from backend.sim.core.faults import note_fault
from backend.sim.core.memory import bytes_inside, lane_address, local_tag, locate
from backend.sim.core.observing.journal import save_pages
from backend.sim.core.observing.races import note_shared, note_write
from backend.sim.core.observing.traps import spring_at_write
from backend.sim.core.observing.undefined import (
    copy_shadow,
    forget,
    note_undefined,
    origin_of,
    set_undefined,
)
from backend.sim.core.raw import (
    Record,
    access_row,
    cell_row,
    channel_of,
    compiled,
    enabled_lanes,
    fault_at,
    inlined,
    instruction_row,
    lowest_bit,
    observer_at,
    read8,
    read64,
    read_sized,
    region_of,
    thread_at,
    variable_row,
    watched_row,
    write_sized,
)
from backend.sim.layout import A64_SURFACE, FIRST_VARIABLE, NO_REGION, Fault, SourceMode
from backend.sim.observer_layout import (
    ACCESS_ITEM,
    ACCESS_PHASE,
    ACCESS_POSITION,
    NO_SHADOW,
    Trait,
)
from backend.sim.routines import Action

_ITEM_SHIFT, _POSITION_SHIFT, _PHASE_SHIFT = ACCESS_ITEM.low, ACCESS_POSITION.low, ACCESS_PHASE.low


@compiled
def _race(
    machine: Record,
    state: int,
    step: Record,
    target: tuple[int, int, int],
    place: int,
    channel: int,
) -> bool:
    """Notes one work-item's access to an element, and gives whether it raced."""
    observer, thread = observer_at(machine.observer), thread_at(state)
    index, offset, size = target
    region, is_local = watched_row(observer.regions, index), step.surface == LOCAL_MEMORY_INDEX
    traits = instruction_row(observer.instructions, step.instruction + 0).traits
    is_atomic = step.routine == Action.ATOMIC or traits & Trait.IS_ATOMIC.value != 0
    writes = step.routine == Action.WRITE and not is_atomic
    item = machine.thread * observer.simd + channel
    access = observer.phase << _PHASE_SHIFT | step.instruction << _POSITION_SHIFT
    access |= item << _ITEM_SHIFT | is_atomic
    width, has_raced = 1 << region.cell_shift, False
    for byte in range(0, size, width):
        cell = cell_row(region.cells, offset + byte >> region.cell_shift)
        if writes:
            value = read_sized(state + step.src1 + place + byte, width)
            rival = note_write(observer, thread, cell, access, is_local, machine.group, value)
        else:
            rival = note_shared(observer, thread, cell, access, is_local, machine.group)
        if rival[0] and not has_raced:
            has_raced = True
            kind = Fault.WRITE_RACE.value if writes else Fault.READ_RACE.value
            kind = Fault.ATOMIC_RACE.value if is_atomic else kind
            address = note_fault(machine, step, kind, index, offset + byte, channel)
            if address:
                fault = fault_at(address)
                fault.other, fault.other_group, fault.other_writes = rival
    return has_raced


@inlined
def _check_races(
    machine: Record, state: int, step: Record, target: tuple[int, int, int], place: int, lane: int
) -> None:
    """A block, or a lane that ignores the mask, acts for all channels: two stand for them."""
    mask = thread_at(state).mask
    is_shared = step.unmasked and (step.lanes == 1 or step.src0_mode != SourceMode.PACKED)
    channels = mask if is_shared else 1 << channel_of(step, state, lane)
    if mask and not _race(machine, state, step, target, place, lowest_bit(channels)):
        others = channels & channels - 1
        if others and step.routine == Action.READ:
            _race(machine, state, step, target, place, lowest_bit(others))


@compiled
def _check_stored(
    machine: Record, step: Record, target: tuple[int, int, int], spot: int, channel: int
) -> None:
    """Global memory outlives the kernel, so what goes there matters, unless it is padding."""
    observer, (index, offset, size) = observer_at(machine.observer), target
    region = watched_row(observer.regions, index)
    for byte in range(size):
        is_padding = region.padding and read8(
            region.padding + (offset + byte) % region.element_size
        )
        origin = origin_of(observer, spot + byte, 1)
        if origin and not is_padding:
            kind = Fault.UNDEFINED_STORE.value
            note_undefined(machine, step, kind, index, offset + byte, channel, origin)
            return


@compiled
def _follow_atomic(
    machine: Record, base: int, step: Record, target: tuple[int, int, int], place: int, channel: int
) -> None:
    observer, (index, offset, size) = observer_at(machine.observer), target
    shadow, origin, old = watched_row(observer.regions, index).shadow, 0, 0
    for operand in (step.src1, step.src2):
        if operand:
            origin = origin or origin_of(observer, base + operand + place, size)
            if shadow == NO_SHADOW:
                _check_stored(machine, step, target, base + operand + place, channel)
    if shadow != NO_SHADOW:
        old = origin_of(observer, shadow + offset, size)
        origin = origin or (0 if step.variant == AtomicOperation.EXCHANGE else old)
        set_undefined(observer, shadow + offset, size, -1 if origin else 0, origin)
    set_undefined(observer, base + step.dst + place, size, -1 if old else 0, old)


@inlined
def _follow_element(
    machine: Record, state: int, step: Record, target: tuple[int, int, int], place: int, lane: int
) -> None:
    """Moves the undefined bits of one element. Of the target, only the bytes inside count."""
    observer, base = observer_at(machine.observer), state - machine.threads
    index, offset, inside = target
    size = step.element_size + 0
    shadow = watched_row(observer.regions, index).shadow if inside == size else NO_SHADOW
    if step.routine == Action.WRITE:
        data = base + step.src1 + place
        if shadow != NO_SHADOW:
            copy_shadow(observer, shadow + offset, data, size)
        elif inside == size and read_sized(observer.undefined + data, size):
            _check_stored(machine, step, target, data, channel_of(step, state, lane))
    elif step.routine == Action.ATOMIC and inside == size:
        _follow_atomic(machine, base, step, target, place, channel_of(step, state, lane))
    else:
        if shadow != NO_SHADOW:
            copy_shadow(observer, base + step.dst + place, shadow + offset, size)
        else:
            write_sized(observer.undefined + base + step.dst + place, size, 0)
        if size < 4:
            forget(observer, base + step.dst + place + size, 4 - size)


@inlined
def _tag_of(machine: Record, state: int, step: Record, lane: int, address: int) -> Any:
    if step.surface == LOCAL_MEMORY_INDEX:
        return local_tag(address)
    if step.surface == A64_SURFACE and step.src0_mode == SourceMode.PACKED:
        nearest = read64(state + step.src0 + 8 * lane) + (1 << WIDE_TAG_SHIFT - 1)
        return nearest >> WIDE_TAG_SHIFT & 0xFFFF
    return 0


@compiled
def _withhold(machine: Record, state: int, step: Record, lane: int) -> None:
    """Treats a lane as one that is out of bounds."""
    machine.withheld |= 1 << lane
    slot = max(step.element_size, 4)
    for element in range(step.count if step.routine != Action.WRITE else 0):
        write_sized(state + step.dst + element * step.pitch + lane * slot, slot, 0)


@compiled
def _report_address(machine: Record, state: int, step: Record, lane: int, spot: int) -> None:
    if thread_at(state).mask and (step.src0_mode == SourceMode.PACKED or not lane):
        origin = origin_of(observer_at(machine.observer), spot, step.address_size)
        kind, channel = Fault.UNDEFINED_ADDRESS.value, channel_of(step, state, lane)
        note_undefined(machine, step, kind, NO_REGION, 0, channel, origin)


@inlined
def _aim(machine: Record, state: int, step: Record, lane: int) -> tuple[int, int]:
    """The region that a lane aims at, or the variable that it misses, and the offset in that.

    A tagged pointer reaches only its variable. Where an undefined one leads is no second fault.
    """
    observer, address = observer_at(machine.observer), lane_address(state, step, lane)
    spot = state - machine.threads + step.src0
    spot += lane * step.address_size if step.src0_mode == SourceMode.PACKED else 0
    is_undefined = observer.undefined and read_sized(observer.undefined + spot, step.address_size)
    if is_undefined:
        _report_address(machine, state, step, lane, spot)
    tag = _tag_of(machine, state, step, lane, address) if observer.variable_count else 0
    variable = variable_row(observer.variables, tag if tag < observer.variable_count else 0)
    if not variable.size:
        index, start = locate(machine, state, step, address)
        if is_undefined and not bytes_inside(machine, index, address - start, step.element_size):
            _withhold(machine, state, step, lane)
        return index, address - start

    if step.surface == A64_SURFACE:
        offset = address - region_of(machine, variable.region).address << 16 >> 16
    else:
        offset = address - (tag << LOCAL_TAG_SHIFT)
    channel = channel_of(step, state, lane)
    within = offset - variable.offset - (machine.thread * observer.simd + channel) * variable.stride
    if 0 <= within <= variable.size - step.table[step.count - 1] - step.element_size:
        return variable.region, offset
    _withhold(machine, state, step, lane)
    first_outside = within if within < 0 else max(within, variable.size)
    if not is_undefined:
        reads = step.routine == Action.READ
        kind = Fault.READ_OUTSIDE.value if reads else Fault.WRITE_OUTSIDE.value
        note_fault(machine, step, kind, FIRST_VARIABLE - tag, first_outside, channel)
    return FIRST_VARIABLE - tag, first_outside


@compiled
def _list_access(
    machine: Record, state: int, step: Record, lane: int, aim: tuple[int, int]
) -> None:
    observer = observer_at(machine.observer)
    access = access_row(observer.accesses, observer.access_count)
    observer.access_count += 1
    access.channel, access.address = channel_of(step, state, lane), lane_address(state, step, lane)
    access.region, access.offset = aim
    access.size = step.table[step.count - 1] + step.element_size
    access.surface, access.action = step.surface, step.routine


@compiled
def _follow_for_stepping(
    machine: Record, state: int, step: Record, target: tuple[int, int, int], place: int, lane: int
) -> None:
    index, offset, inside = target
    channel = channel_of(step, state, lane)
    if step.routine != Action.WRITE:
        spring_at_write(machine, state + step.dst + place, max(step.element_size, 4), channel)
    if inside and step.routine != Action.READ:
        save_pages(machine, index, offset, offset + inside)
        spring_at_write(machine, region_of(machine, index).host + offset, inside, channel)


@compiled
def observe_access(machine: Record, state: int, step: Record) -> bool:
    """Gives False, with the region in the machine's `detail`, if that needs narrower cells."""
    observer = observer_at(machine.observer)
    is_stepping = observer.pages and (step.routine != Action.READ or observer.write_trap_count)
    if not (is_stepping or observer.checks_memory or observer.accesses):
        return True
    lanes, size = enabled_lanes(step, state), step.element_size + 0
    machine.withheld = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        index, start = _aim(machine, state, step, lane)
        if observer.accesses:
            _list_access(machine, state, step, lane, (index, start))
        index, start = max(index, NO_REGION), start & -step.alignment
        for element in range(step.count):
            offset, place = start + step.table[element], element * step.pitch + lane * max(size, 4)
            target = index, offset, bytes_inside(machine, index, offset, size)
            if target[2] and watched_row(observer.regions, index).cells:
                shift = lowest_bit(offset | size)
                if shift < watched_row(observer.regions, index).cell_shift:
                    machine.detail, observer.wanted_shift = index, shift
                    return False
                _check_races(machine, state, step, target, place, lane)
            if observer.undefined:
                _follow_element(machine, state, step, target, place, lane)
            if is_stepping:
                _follow_for_stepping(machine, state, step, target, place, lane)
    return True
