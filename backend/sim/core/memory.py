"""Reads, writes and atomics. Each lane's address is checked against a region before it is used.

src0 holds the addresses, src1 the data, and src2 the new value of a compare-exchange. A block has
one address, and its lanes take a dword each.
"""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.core.emitted import move_plain_lanes, run_atomic
from backend.sim.core.raw import (
    Record,
    address_of_machine,
    address_of_op,
    channel_of,
    compiled,
    copy_bytes,
    enabled_lanes,
    inlined,
    lowest_bit,
    note_fault,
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
    FaultKind,
    SourceMode,
    Status,
    offset_of,
)
from backend.sim.routines import OpAction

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
def lane_address(state: int, op: Record, lane: int) -> Any:
    if op.src0_mode == SourceMode.PACKED:
        address = read_sized(state + op.src0 + lane * op.address_size, op.address_size)
    else:
        address = read_sized(state + op.src0, op.address_size) + 4 * lane
    return address + op.displacement & (A64_MASK if op.surface == A64_SURFACE else OFFSET_MASK)


@inlined
def local_tag(address: int) -> int:
    """The nearest, since an index may be negative."""
    return address + (1 << LOCAL_TAG_SHIFT - 1) >> LOCAL_TAG_SHIFT


@inlined
def locate(machine: Record, state: int, op: Record, address: int) -> tuple[int, int]:
    """The region that an address aims at, and the address of that region's first byte."""
    if op.surface == A64_SURFACE:
        index = _nearest_region(machine, address, op.element_size)
    elif op.surface == SCRATCH_SURFACE:
        index = thread_at(state).scratch_region
    elif op.surface == LOCAL_MEMORY_INDEX and machine.has_local_tags:
        return read64(machine.surfaces + 8 * op.surface), local_tag(address) << LOCAL_TAG_SHIFT
    else:
        is_tagged = op.surface == LOCAL_MEMORY_INDEX and abs(address - _LOCAL_TAG) < _LOCAL_TAG // 2
        return read64(machine.surfaces + 8 * op.surface), _LOCAL_TAG if is_tagged else 0
    return index, 0 if index == NO_REGION else region_of(machine, index).address


@inlined
def _locate_again(machine: Record, state: int, op: Record, address: int) -> tuple[int, int]:
    """As `locate`. An A64 message mostly reaches its last region again, which is in `park`."""
    index = op.park + 0
    if op.surface == A64_SURFACE and 0 <= index < machine.mapped_regions:
        region = region_of(machine, index)
        if 0 <= address - region.address < region.size:
            return index, region.address
    op.park, start = locate(machine, state, op, address)
    return op.park + 0, start


@inlined
def _as_loaded(value: int, size: int, filler: int) -> int:
    return value | filler >> 8 * size << 8 * size if size < 4 else value


@inlined
def _is_shared(machine: Record, index: int) -> Any:
    """Whether another thread of the host may be using the region."""
    return machine.shares_memory != 0 and index < machine.first_fresh_region


@inlined
def _move_plain_lanes(machine: Record, state: int, op: Record, lanes: int) -> Any:
    """The quick way. It moves nothing and gives False unless every lane is plain."""
    if op.is_bound:
        index = read64(machine.surfaces + 8 * op.surface)
        start = 0
    else:
        address = lane_address(state, op, lowest_bit(lanes))
        index, start = _locate_again(machine, state, op, address)
        if address < start:
            return False
    if index == NO_REGION:
        return False
    region = region_of(machine, index)
    last = region.size - op.reach
    if not (0 <= last < OFFSET_MASK and (region.writable or op.routine == OpAction.READ)):
        return False
    bounds = region.host, start, last, _is_shared(machine, index)
    return move_plain_lanes(address_of_machine(machine), address_of_op(op), state, lanes, bounds)


@inlined
def bytes_inside(machine: Record, index: int, offset: int, size: int) -> Any:
    """A surface ends on a dword, so an element may lie partly in padding that is not there."""
    end = 0 if index == NO_REGION else region_of(machine, index).size
    return max(min(size, end - offset), 0) if offset >= 0 and offset + size <= end + 3 & ~3 else 0


@compiled
def _move_element(
    machine: Record, lane: int, op: Record, host: int, inside: int, is_shared: bool
) -> None:
    """`lane` is the thread's state, plus the offset of the lane's element within an operand.

    Only the first `inside` bytes at `host` exist. The others read as zero, in a copy.
    """
    size = op.element_size
    slot = max(op.element_size, 4)
    place = host if inside == size else address_of_machine(machine) + _SPARE
    if inside < size:
        write64(place, 0)
        copy_bytes(place, host, inside)
    if op.routine == OpAction.READ:
        write_sized(
            lane + op.dst,
            slot,
            _as_loaded(read_sized(place, size), size, GARBAGE & op.leaves_garbage),
        )
        return
    operand = read_sized(lane + op.src1, slot)
    if op.routine == OpAction.ATOMIC:
        operands = operand, read_sized(lane + op.src2, slot)
        reply = run_atomic(op.variant, size, place, operands, is_shared)
        write_sized(lane + op.dst, slot, reply if inside else 0)
    else:
        write_sized(place, size, operand)
    if inside < size:
        copy_bytes(host, place, inside)


@compiled
def _move_each_lane(machine: Record, state: int, op: Record, remaining: int) -> Status:
    """The careful way, which notes what is wrong with a lane."""
    size = op.element_size
    reads = op.routine == OpAction.READ
    is_block = op.src0_mode != SourceMode.PACKED
    is_noted = False
    # A dragged thread has no use for what it reads, and a surface answers any address.
    is_harmless = thread_at(state).is_dragged and reads and op.surface != A64_SURFACE
    while remaining:
        lane = lowest_bit(remaining)
        remaining &= remaining - 1
        address = lane_address(state, op, lane)
        misalignment = address & (op.alignment - 1)
        index, start = locate(machine, state, op, address)
        is_noted &= is_block  # an access counts once, however many elements it has
        for element in range(op.count):
            offset = address - misalignment - start + op.table[element]
            inside = bytes_inside(machine, index, offset, size)
            if inside and not (reads or region_of(machine, index).writable):
                machine.detail = index
                return Status.READ_ONLY
            host = region_of(machine, index).host + offset if inside else 0
            place = element * op.pitch + lane * max(size, 4)
            _move_element(machine, state + place, op, host, inside, _is_shared(machine, index))

            # Intel's compiler rounds a block read up, so only its first byte has to be inside.
            is_outside = inside < size
            if is_block and reads and not machine.exact_blocks:
                is_outside = not (inside or lane or element)
            if (is_outside or misalignment) and not (is_noted or is_harmless):
                is_noted = True
                kind = FaultKind.READ_OUTSIDE.value if reads else FaultKind.WRITE_OUTSIDE.value
                kind = kind if is_outside else FaultKind.MISALIGNED.value
                channel = channel_of(op, state, 0 if is_block else lane)
                note_fault(machine, op, kind, index, offset + misalignment, channel)
    return Status.RUNNING


@inlined
def access_memory(machine: Record, state: int, op: Record) -> Status:
    """Moves the elements of each enabled lane, in the order of the lanes."""
    lanes = enabled_lanes(op, state) & ~machine.withheld
    if not lanes or _move_plain_lanes(machine, state, op, lanes):
        return Status.RUNNING
    return _move_each_lane(machine, state, op, lanes)
