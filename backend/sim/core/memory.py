"""Reads, writes and atomics. Each lane's address is checked against a region before it is used.

src0 holds the addresses, src1 the data, and src2 the new value of a compare-exchange. A block has
one address, and its lanes take a dword each.
"""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT
from backend.isa.messages import LOCAL_MEMORY_INDEX, AtomicOperation
from backend.sim.core.atomics import atomic_result, run_atomic
from backend.sim.core.faults import note_fault
from backend.sim.core.plain_lanes import (
    lanes_in_run,
    list_offsets,
    prefetch_lanes,
    read_run,
    read_scattered,
    write_run,
)
from backend.sim.core.raw import (
    Record,
    address_of,
    channel_of,
    compiled,
    enabled_lanes,
    inlined,
    lowest_bit,
    read8,
    read32,
    read64,
    read_sized,
    region_of,
    thread_at,
    write8,
    write_sized,
)
from backend.sim.layout import (
    A64_MASK,
    A64_SURFACE,
    ALL_LANES,
    GARBAGE,
    LANES,
    MACHINE,
    NO_REGION,
    OFFSET_MASK,
    SCRATCH_SURFACE,
    Fault,
    SourceMode,
    Status,
    offset_of,
)
from backend.sim.routines import Action

# Intel's compiler adds this to local addresses, so that none is null. Hardware ignores it.
_LOCAL_TAG = 0x1000_0000
_OFFSETS = offset_of(MACHINE, "offsets")
_NEAR = 1 << 35  # a wild address is blamed on a region no further away than this


@compiled
def _nearest_region(machine: Record, address: int, size: int) -> int:
    nearest, least = NO_REGION, _NEAR
    for index in range(machine.mapped_regions):
        region = region_of(machine, index)
        distance = max(region.address - address, address + size - region.address - region.size)
        if distance <= 0:
            return index
        if distance < least:
            nearest, least = index, distance
    return nearest


@inlined
def lane_address(state: int, step: Record, lane: int) -> Any:
    if step.src0_mode == SourceMode.PACKED:
        address = read_sized(state + step.src0 + lane * step.address_size, step.address_size)
    else:
        address = read_sized(state + step.src0, step.address_size) + step.displacement + 4 * lane
    return address & (A64_MASK if step.surface == A64_SURFACE else OFFSET_MASK)


@inlined
def local_tag(address: int) -> int:
    """The nearest, since an index may be negative."""
    return address + (1 << LOCAL_TAG_SHIFT - 1) >> LOCAL_TAG_SHIFT


@inlined
def locate(machine: Record, state: int, step: Record, address: int) -> tuple[int, int]:
    """The region that an address aims at, and the address of that region's first byte."""
    if step.surface == A64_SURFACE:
        index = _nearest_region(machine, address, step.element_size)
    elif step.surface == SCRATCH_SURFACE:
        index = thread_at(state).scratch_region
    elif step.surface == LOCAL_MEMORY_INDEX and machine.has_local_tags:
        return read64(machine.surfaces + 8 * step.surface), local_tag(address) << LOCAL_TAG_SHIFT
    else:
        is_tagged = (
            step.surface == LOCAL_MEMORY_INDEX and abs(address - _LOCAL_TAG) < _LOCAL_TAG // 2
        )
        return read64(machine.surfaces + 8 * step.surface), _LOCAL_TAG if is_tagged else 0
    return index, 0 if index == NO_REGION else region_of(machine, index).address


@inlined
def _as_loaded(value: int, size: int) -> int:
    """A byte or word arrives in a dword whose other bytes are undefined."""
    return value | GARBAGE >> 8 * size << 8 * size if size < 4 else value


@inlined
def _write_scattered(state: int, step: Record, host: int, lanes: int, listed: int) -> None:
    size, slot = step.element_size + 0, max(step.element_size, 4)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        memory, register = host + read32(listed + 4 * lane), state + step.src1 + lane * slot
        if size == 4 and step.count == 1:  # the commonest, without the inner loop
            write_sized(memory + step.table[0], 4, read32(register))
            continue
        for element in range(step.count):
            value = read_sized(register + element * step.pitch, size)
            write_sized(memory + step.table[element], size, value)


@inlined
def _is_shared(machine: Record, index: int) -> Any:
    """Whether another thread of the host may be using the region."""
    return machine.shares_memory != 0 and index < machine.first_fresh_region


@inlined
def _move_plain_lanes(machine: Record, state: int, step: Record, lanes: int) -> bool:
    """The quick way. It moves nothing and gives False unless every lane is plain."""
    address = lane_address(state, step, lowest_bit(lanes))
    index, start = locate(machine, state, step, address)
    reads = step.routine == Action.READ
    if index == NO_REGION or not (reads or region_of(machine, index).writable):
        return False
    region, size, count = region_of(machine, index), step.element_size + 0, step.count
    host, last = region.host, region.size - step.table[count - 1] - size
    listed = address_of(machine) + _OFFSETS
    if not 0 <= last <= OFFSET_MASK or address < start:
        return False
    if lanes & ~list_offsets(step, state, (start, last), lanes, listed):
        return False

    # In a run, the lanes' elements lie side by side.
    offset = address - start
    is_run = lanes == step.lanes and lanes & 1 != 0 and offset <= last - size * (LANES - 1)
    is_run = is_run and not lanes & ~lanes_in_run(listed, offset, size)
    if reads:
        for element in range(count):
            registers, memory = state + step.dst + element * step.pitch, host + step.table[element]
            if is_run:
                read_run(registers, memory + offset, size, lanes)
            else:
                read_scattered(registers, memory, size, lanes, listed)
    elif step.routine == Action.ATOMIC:
        atomics, is_shared = lanes, _is_shared(machine, index)
        if index < machine.first_fresh_region:
            prefetch_lanes(host, listed)
        while atomics:
            lane = lowest_bit(atomics)
            atomics &= atomics - 1
            run_atomic(state + lane * size, step, host + read32(listed + 4 * lane), is_shared)
    elif is_run and lanes == ALL_LANES and count == 1:
        write_run(state + step.src1, host + step.table[0] + offset, size)
    else:  # never the bytes between the lanes, which another group may be writing just now
        _write_scattered(state, step, host, lanes, listed)
    return True


@inlined
def bytes_inside(machine: Record, index: int, offset: int, size: int) -> Any:
    """A surface ends on a dword, so an element may lie partly in padding that is not there."""
    end = 0 if index == NO_REGION else region_of(machine, index).size
    return max(min(size, end - offset), 0) if offset >= 0 and offset + size <= end + 3 & ~3 else 0


@compiled
def _move_element(state: int, step: Record, place: int, host: int, inside: int) -> None:
    """Only the first `inside` bytes at `host` exist: the others read as zero."""
    size = step.element_size
    slot = max(size, 4)
    old = 0
    for byte in range(inside):
        old |= read8(host + byte) << 8 * byte
    if step.routine == Action.READ:
        write_sized(state + step.dst + place, slot, _as_loaded(old, size))
        return
    value = read_sized(state + step.src1 + place, slot)
    if step.routine == Action.ATOMIC:
        replacement = read_sized(state + step.src2 + place, slot)
        value = atomic_result(step.variant, size, old, value, replacement)
        reply = value if step.variant == AtomicOperation.PREDECREMENT else old
        write_sized(state + step.dst + place, slot, reply if inside else 0)
    for byte in range(inside):
        write8(host + byte, value >> 8 * byte)


@compiled
def _move_each_lane(machine: Record, state: int, step: Record, remaining: int) -> Status:
    """The careful way, which notes what is wrong with a lane."""
    size, reads = step.element_size, step.routine == Action.READ
    is_block = step.src0_mode != SourceMode.PACKED
    is_noted = False
    while remaining:
        lane = lowest_bit(remaining)
        remaining &= remaining - 1
        address = lane_address(state, step, lane)
        misalignment = address & (step.alignment - 1)
        index, start = locate(machine, state, step, address)
        is_noted &= is_block  # an access counts once, however many elements it has
        for element in range(step.count):
            offset = address - misalignment - start + step.table[element]
            inside = bytes_inside(machine, index, offset, size)
            if inside and not (reads or region_of(machine, index).writable):
                machine.detail = index
                return Status.READ_ONLY
            host = region_of(machine, index).host + offset if inside else 0
            place = element * step.pitch + lane * max(size, 4)
            if step.routine == Action.ATOMIC and inside == size:
                run_atomic(state + place, step, host, _is_shared(machine, index))
            else:
                _move_element(state, step, place, host, inside)

            # Intel's compiler rounds a block read up, so only its first byte has to be inside.
            is_outside = inside < size
            if is_block and reads and not machine.exact_blocks:
                is_outside = not (inside or lane or element)
            if (is_outside or misalignment) and not is_noted:
                is_noted = True
                kind = Fault.READ_OUTSIDE.value if reads else Fault.WRITE_OUTSIDE.value
                kind = kind if is_outside else Fault.MISALIGNED.value
                channel = channel_of(step, state, 0 if is_block else lane)
                note_fault(machine, step, kind, index, offset + misalignment, channel)
    return Status.RUNNING


@inlined
def access_memory(machine: Record, state: int, step: Record) -> Status:
    """Moves the elements of each enabled lane, in the order of the lanes."""
    lanes = enabled_lanes(step, state) & ~machine.withheld
    if not lanes or _move_plain_lanes(machine, state, step, lanes):
        return Status.RUNNING
    return _move_each_lane(machine, state, step, lanes)
