"""Reads, writes and atomics. Each lane's address is checked against a region before it is used.

src0 holds the addresses, src1 the data, and src2 the new value of a compare-exchange. A block has
one address, and its lanes take a dword each.
"""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.core.atomics import run_atomic
from backend.sim.core.faults import note_fault
from backend.sim.core.plain_lanes import move_plain_lanes
from backend.sim.core.raw import (
    Record,
    address_of,
    channel_of,
    compiled,
    copy_bytes,
    enabled_lanes,
    inlined,
    lowest_bit,
    read64,
    read_sized,
    region_of,
    thread_at,
    write64,
    write_sized,
)
from backend.sim.layout import (
    A64_MASK,
    A64_SURFACE,
    GARBAGE,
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
_SPARE = offset_of(MACHINE, "pieces")
_NEAR = 1 << 35  # a wild address is blamed on a region no further away than this


@compiled
def _nearest_region(machine: Record, address: int, size: int) -> int:
    nearest = NO_REGION
    least = _NEAR
    for index in range(machine.mapped_regions):
        region = region_of(machine, index)
        distance = max(region.address - address, address + size - region.address - region.size)
        if distance <= 0:
            return index
        if distance < least:
            nearest = index
            least = distance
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
def _is_shared(machine: Record, index: int) -> Any:
    """Whether another thread of the host may be using the region."""
    return machine.shares_memory != 0 and index < machine.first_fresh_region


@inlined
def _move_plain_lanes(machine: Record, state: int, step: Record, lanes: int) -> bool:
    """The quick way. It moves nothing and gives False unless every lane is plain."""
    if step.is_bound:
        index = read64(machine.surfaces + 8 * step.surface)
        start = 0
    else:
        address = lane_address(state, step, lowest_bit(lanes))
        index, start = locate(machine, state, step, address)
        if address < start:
            return False
    if index == NO_REGION:
        return False
    region = region_of(machine, index)
    last = region.size - step.reach
    if not (0 <= last < OFFSET_MASK and (region.writable or step.routine == Action.READ)):
        return False
    bounds = region.host, start, last, _is_shared(machine, index)
    moved: bool = move_plain_lanes(machine, step, state, lanes, bounds)
    return moved


@inlined
def bytes_inside(machine: Record, index: int, offset: int, size: int) -> Any:
    """A surface ends on a dword, so an element may lie partly in padding that is not there."""
    end = 0 if index == NO_REGION else region_of(machine, index).size
    return max(min(size, end - offset), 0) if offset >= 0 and offset + size <= end + 3 & ~3 else 0


@compiled
def _move_element(
    machine: Record, lane: int, step: Record, host: int, inside: int, is_shared: bool
) -> None:
    """`lane` is the thread's state, plus the offset of the lane's element within an operand.

    Only the first `inside` bytes at `host` exist. The others read as zero, in a copy.
    """
    size = step.element_size
    slot = max(step.element_size, 4)
    place = host if inside == size else address_of(machine) + _SPARE
    if inside < size:
        write64(place, 0)
        copy_bytes(place, host, inside)
    if step.routine == Action.READ:
        write_sized(lane + step.dst, slot, _as_loaded(read_sized(place, size), size))
        return
    operand = read_sized(lane + step.src1, slot)
    if step.routine == Action.ATOMIC:
        operands = operand, read_sized(lane + step.src2, slot)
        reply = run_atomic(step.variant, size, place, operands, is_shared)
        write_sized(lane + step.dst, slot, reply if inside else 0)
    else:
        write_sized(place, size, operand)
    if inside < size:
        copy_bytes(host, place, inside)


@compiled
def _move_each_lane(machine: Record, state: int, step: Record, remaining: int) -> Status:
    """The careful way, which notes what is wrong with a lane."""
    size = step.element_size
    reads = step.routine == Action.READ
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
            _move_element(machine, state + place, step, host, inside, _is_shared(machine, index))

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
