"""Reads, writes and atomics. Each lane's address is checked against a region before it is used.

src0 holds the addresses, src1 the data, and src2 the new value of a compare-exchange. A block has
one address, and its lanes take a dword each.
"""

from typing import Any

from backend.abi.interface import LOCAL_TAG_SHIFT
from backend.isa.messages import LOCAL_MEMORY_INDEX, AtomicOperation
from backend.sim.core.atomics import atomic_result
from backend.sim.core.faults import note_fault
from backend.sim.core.raw import (
    Record,
    channel_of,
    compiled,
    consecutive_lanes,
    copy_bytes,
    dword_bounds,
    enabled_lanes,
    gather_dwords,
    inlined,
    lowest_bit,
    read8,
    read32,
    read64,
    read_sized,
    region_of,
    thread_at,
    write8,
    write32,
    write_sized,
)
from backend.sim.layout import (
    A64_SURFACE,
    ALL_LANES,
    GARBAGE,
    LANES,
    NO_REGION,
    SCRATCH_SURFACE,
    Fault,
    SourceMode,
    Status,
)
from backend.sim.routines import Action

_A64_MASK = (1 << 48) - 1
_OFFSET_MASK = (1 << 32) - 1
# Intel's compiler adds this to local addresses, so that none is null. Hardware ignores it.
_LOCAL_TAG = 0x1000_0000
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
    return address & (_A64_MASK if step.surface == A64_SURFACE else _OFFSET_MASK)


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
def _move_dwords(
    addresses: int, data: int, dwords: tuple[int, int, int, int], reads: bool, remaining: int
) -> int:
    """`_move_plain_lanes` for the commonest message: a dword for each 32-bit address."""
    host, start, last, low_bits = dwords
    offset = read32(addresses) - start
    is_run = remaining == ALL_LANES and consecutive_lanes(addresses) == ALL_LANES
    if is_run and 0 <= offset <= last - 4 * (LANES - 1) and not offset & low_bits:
        copy_bytes(data if reads else host + offset, host + offset if reads else data, 4 * LANES)
        return 0
    if reads and remaining == ALL_LANES and not start:
        bounds = dword_bounds(addresses)
        if bounds & _OFFSET_MASK <= last and not bounds >> 32 & low_bits:
            gather_dwords(data, host, addresses)
            return 0
    while remaining:
        lane = lowest_bit(remaining)
        offset = read32(addresses + 4 * lane) - start
        if offset < 0 or offset > last or offset & low_bits:
            break
        remaining &= remaining - 1
        if reads:
            write32(data + 4 * lane, read32(host + offset))
        else:
            write32(host + offset, read32(data + 4 * lane))
    return remaining


@compiled
def _move_plain_lanes(machine: Record, state: int, step: Record, remaining: int) -> int:
    """The quick way, for as long as lanes stay inside one region. Gives the lanes left over."""
    index, start = locate(machine, state, step, lane_address(state, step, lowest_bit(remaining)))
    reads = step.routine == Action.READ
    if index == NO_REGION or not (reads or region_of(machine, index).writable):
        return remaining
    region = region_of(machine, index)
    size, count, low_bits = step.element_size, step.count, step.alignment - 1
    host, last = region.host, region.size - step.table[count - 1] - size
    data, addresses = state + (step.dst if reads else step.src1), state + step.src0

    if size == 4 and count == 1 and step.address_size == 4 and step.src0_mode == SourceMode.PACKED:
        dwords = host + step.table[0], start, last, low_bits
        return _move_dwords(addresses, data, dwords, reads, remaining)

    slot = max(size, 4)
    while remaining:
        lane = lowest_bit(remaining)
        offset = lane_address(state, step, lane) - start
        if offset < 0 or offset > last or offset & low_bits:
            break
        remaining &= remaining - 1
        for element in range(count):
            memory = host + offset + step.table[element]
            register = data + element * step.pitch + lane * slot
            if reads:
                write_sized(register, slot, _as_loaded(read_sized(memory, size), size))
            else:
                write_sized(memory, size, read_sized(register, size))
    return remaining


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
def access_memory(machine: Record, state: int, step: Record) -> Status:
    """Moves the elements of each enabled lane, in the order of the lanes."""
    remaining = enabled_lanes(step, state) & ~machine.withheld
    if remaining and step.routine != Action.ATOMIC:
        remaining = _move_plain_lanes(machine, state, step, remaining)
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
            _move_element(state, step, element * step.pitch + lane * max(size, 4), host, inside)

            # Compilers round a block read up, so only its first byte has to be inside.
            is_outside = inside < size
            if is_block and reads:
                is_outside = not (inside or lane or element)
            if (is_outside or misalignment) and not is_noted:
                is_noted = True
                kind = Fault.READ_OUTSIDE.value if reads else Fault.WRITE_OUTSIDE.value
                kind = kind if is_outside else Fault.MISALIGNED.value
                channel = channel_of(step, state, 0 if is_block else lane)
                note_fault(machine, step, kind, index, offset + misalignment, channel)
    return Status.RUNNING
