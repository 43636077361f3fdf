"""What the counter does before each access to memory: its cache lines and its bank conflicts.

A message is one or more accesses. Their addresses gather in the counter, and the last sums up.
"""

from typing import Any

from numba import types

from backend.isa.memory import BANK_BYTES, CACHE_LINE_BYTES, LOCAL_BANKS, Space
from backend.sim.core.memory import locate
from backend.sim.core.raw import (
    OP_SIZE,
    Record,
    bit_count,
    compiled,
    enabled_lanes,
    inlined,
    lowest_bit,
    op_at,
    primitive,
    read8,
    region_of,
    row_of,
    write8,
)
from backend.sim.counting import layout
from backend.sim.counting.layout import MAX_LINES, SLOT_BITS, SLOTS, Tally
from backend.sim.counting.vectors import emit_addresses, emit_coverage, emit_summary
from backend.sim.layout import CHANNELS, NO_REGION, OFFSET_MASK, SourceMode, offset_of

_INT = types.int64
_store_addresses = primitive(types.void, _INT, _INT, _INT)(
    lambda context, *arguments: emit_addresses(*arguments)
)
_summarize = primitive(
    types.UniTuple(_INT, 4), _INT, _INT, types.UniTuple(_INT, 2), _INT, types.boolean
)(lambda context, *arguments: emit_summary(*arguments))
_cover = primitive(types.UniTuple(_INT, 4), _INT, _INT, types.UniTuple(_INT, 2), _INT)(
    lambda context, *arguments: emit_coverage(*arguments)
)

_send_row = row_of(layout.SEND)
_example_row = row_of(layout.EXAMPLE)
_region_map_row = row_of(layout.REGION_MAP)

_ADDRESSES = offset_of(layout.COUNTER, "addresses")
_LINE_SHIFT = CACHE_LINE_BYTES.bit_length() - 1
_HASH_FACTOR = 0x61C8_8646_80B5_83EB  # from the golden ratio, which spreads any stride well
_EACH_BYTE = 0x0101_0101_0101_0101

# So a word with a bit for each byte describes a cache line and a row of banks alike.
assert CACHE_LINE_BYTES == LOCAL_BANKS * BANK_BYTES == 64 and BANK_BYTES == 4


@inlined
def _touch_line(counter: Record, line: int, touched: int) -> None:
    slot = line * _HASH_FACTOR >> 64 - SLOT_BITS & SLOTS - 1
    while counter.line_bytes[slot] and counter.lines[slot] != line:
        slot = slot + 1 & SLOTS - 1
    if counter.line_bytes[slot]:
        counter.line_bytes[slot] |= touched
    elif counter.line_count < MAX_LINES:
        counter.lines[slot] = line
        counter.line_bytes[slot] = touched
        counter.slots[counter.line_count] = slot
        counter.line_count += 1


@inlined
def _touch(counter: Record, start: int, end: int) -> None:
    while start < end:
        last = min(end - 1, start | CACHE_LINE_BYTES - 1)
        touched = -1 << (start & CACHE_LINE_BYTES - 1) & ~(-2 << (last & CACHE_LINE_BYTES - 1))
        _touch_line(counter, start >> _LINE_SHIFT, touched)
        start = last + 1


@compiled
def _touch_lanes(counter: Record, lanes: int, element: int, size: int) -> None:
    """Each lane moves `size` bytes, from `element` bytes after its address."""
    start = 0
    end = 0
    while lanes:
        address = counter.addresses[lowest_bit(lanes)] + element
        lanes &= lanes - 1
        if start <= address <= end:  # neighbours make one span
            end = max(end, address + size)
        else:
            _touch(counter, start, end)
            start = address
            end = address + size
    _touch(counter, start, end)


@compiled
def _touch_access(counter: Record, op: Record, lanes: int) -> None:
    size = op.element_size + 0
    is_block = op.src0_mode != SourceMode.PACKED
    if op.reach == size * op.count:
        _touch_lanes(counter, lanes, op.table[0] + 0, op.reach + 0)
    elif is_block and lanes + 1 == 1 << op.table[1] // size:  # its rows have no gaps
        _touch(counter, counter.addresses[0], counter.addresses[0] + op.count * op.table[1])
    else:
        for element in range(op.count):
            _touch_lanes(counter, lanes, op.table[element] + 0, size)


@inlined
def _mark_line(counter: Record, region: int, line: int) -> Any:
    """Notes that the run has touched it. Gives whether the region has that line."""
    if region == NO_REGION:
        return False
    region_map = _region_map_row(counter.region_maps, region)
    if not 0 <= line < region_map.line_count:
        return False
    if not read8(region_map.touched + line):  # other workers read this memory too
        write8(region_map.touched + line, 1)
    return True


@inlined
def _count_banks(counter: Record) -> tuple[int, int]:
    """The dwords that were touched, and the most of them in one bank."""
    # Each byte of these two counts the dwords in one bank.
    even_banks = 0
    odd_banks = 0
    for index in range(counter.line_count):
        touched = counter.line_bytes[counter.slots[index]]
        touched |= touched >> 2
        touched |= touched >> 1
        even_banks += touched & _EACH_BYTE
        odd_banks += touched >> BANK_BYTES & _EACH_BYTE
    dwords = 0
    most = 0
    for shift in range(0, 64, 8):
        even = even_banks >> shift & 0xFF
        odd = odd_banks >> shift & 0xFF
        dwords += even + odd
        most = max(most, max(even, odd))
    return dwords, most


@compiled
def _measure_any(
    machine: Record, counter: Record, state: int, op: Record
) -> tuple[int, int, int, int]:
    """The lines, the distinct bytes, and in local memory what `_count_banks` gives."""
    if counter.space != Space.IMAGE:
        _touch_access(counter, op, counter.lanes)
    dwords, most = _count_banks(counter) if counter.space == Space.LOCAL else (0, 0)
    is_global = counter.space == Space.GLOBAL or counter.space == Space.IMAGE
    first_line = counter.start >> _LINE_SHIFT
    lines = counter.line_count
    distinct_bytes = 0
    for index in range(lines):
        slot = counter.slots[index]
        line = counter.lines[slot]
        distinct_bytes += bit_count(counter.line_bytes[slot])
        counter.line_bytes[slot] = 0
        if is_global and not _mark_line(counter, counter.region, line - first_line):
            region, start = locate(machine, state, op, line << _LINE_SHIFT)
            _mark_line(counter, region, line - (start >> _LINE_SHIFT))
    counter.line_count = 0
    return lines, distinct_bytes, dwords, most


@inlined
def _measure_plain(machine: Record, counter: Record, op: Record) -> tuple[int, int, int, int]:
    """The same, quickly. It gives no lines unless each lane is one aligned piece of the region."""
    size = op.element_size * op.count
    is_one_piece = op.reach == size and size <= CACHE_LINE_BYTES and bit_count(size) == 1
    if not is_one_piece or counter.region == NO_REGION or counter.space == Space.IMAGE:
        return 0, 0, 0, 0
    region = counter.start, min(region_of(machine, counter.region).size, OFFSET_MASK)
    new_lines, addresses, dwords, most = _summarize(
        machine.observer + _ADDRESSES, counter.lanes, region, size, counter.space == Space.LOCAL
    )
    if counter.space == Space.GLOBAL:
        touched = _region_map_row(counter.region_maps, counter.region).touched
        touched -= counter.start >> _LINE_SHIFT
        lanes = new_lines
        while lanes:
            place = touched + (counter.addresses[lowest_bit(lanes)] >> _LINE_SHIFT)
            lanes &= lanes - 1
            if not read8(place):
                write8(place, 1)
    return bit_count(new_lines), addresses * size, dwords, most


@compiled
def _measure_gather(machine: Record, counter: Record, op: Record) -> tuple[int, int, int, int]:
    """The same for pieces of a buffer at any alignment. It gives no lines if one is outside."""
    size = op.element_size * op.count
    is_one_piece = op.reach == size and size <= CACHE_LINE_BYTES
    if not is_one_piece or counter.region == NO_REGION or counter.space != Space.GLOBAL:
        return 0, 0, 0, 0
    places = min(region_of(machine, counter.region).size, OFFSET_MASK >> 1) - size + 1
    if places <= 0 or counter.start & CACHE_LINE_BYTES - 1:
        return 0, 0, 0, 0
    region = counter.start, places
    lines, distinct_bytes, _, _ = _cover(machine.observer + _ADDRESSES, counter.lanes, region, size)
    if not lines:
        return 0, 0, 0, 0
    touched = _region_map_row(counter.region_maps, counter.region).touched
    touched -= counter.start >> _LINE_SHIFT
    lanes = counter.lanes
    while lanes:
        address = counter.addresses[lowest_bit(lanes)]
        lanes &= lanes - 1
        first = touched + (address >> _LINE_SHIFT)
        last = touched + (address + size - 1 >> _LINE_SHIFT)
        if not read8(first) & read8(last):
            write8(first, 1)
            write8(last, 1)
    return lines, distinct_bytes, 0, 0


@compiled
def _keep_example(machine: Record, counter: Record, op: Record, example: Record) -> None:
    example.group = machine.group
    example.thread = machine.thread
    example.space = counter.space
    example.region = counter.region
    example.lanes = counter.lanes
    example.is_block = op.src0_mode != SourceMode.PACKED
    example.element_size = op.element_size
    example.element_count = op.count
    for element in range(op.count):
        example.elements[element] = op.table[element]
    for lane in range(CHANNELS):
        example.offsets[lane] = counter.addresses[lane] - counter.start


@inlined
def _count_message(machine: Record, counter: Record, state: int, tally: Record, op: Record) -> None:
    send = _send_row(counter.sends, tally.jump + 0)
    if not counter.lanes:
        send.messages[tally.park] += 1
        return
    region, counter.start = locate(machine, state, op, counter.addresses[lowest_bit(counter.lanes)])
    is_private = region == counter.private_region and region != NO_REGION
    space = Space.PRIVATE.value if is_private else tally.park + 0
    counter.region = region
    counter.space = space
    lines, distinct_bytes, dwords, most = _measure_plain(machine, counter, op)
    if not lines:
        lines, distinct_bytes, dwords, most = _measure_gather(machine, counter, op)
    if not lines:
        lines, distinct_bytes, dwords, most = _measure_any(machine, counter, state, op)

    send.messages[space] += 1
    send.lines[space] += lines
    send.distinct_bytes += distinct_bytes
    fewest_lines = distinct_bytes + CACHE_LINE_BYTES - 1 >> _LINE_SHIFT
    excess = lines - fewest_lines
    conflicts = 0
    fewest_conflicts = 0
    if space == Space.LOCAL:
        conflicts = most - 1
        fewest_conflicts = (dwords - 1) // LOCAL_BANKS
        send.conflicts += conflicts
        send.fewest_conflicts += fewest_conflicts
        excess = conflicts - fewest_conflicts
    elif space == Space.GLOBAL or space == Space.IMAGE:
        send.fewest_lines += fewest_lines

    example = _example_row(counter.examples, tally.jump + 0)
    score = excess * (CHANNELS + 1) + bit_count(counter.lanes)
    if score > example.score:
        example.score = score
        example.lines = lines
        example.fewest_lines = fewest_lines
        example.conflicts = conflicts
        example.fewest_conflicts = fewest_conflicts
        _keep_example(machine, counter, op, example)
    counter.lanes = 0


@compiled
def count_access(machine: Record, counter: Record, state: int, tally_address: int) -> None:
    tally = op_at(tally_address)
    op = op_at(tally_address + OP_SIZE)
    lanes = enabled_lanes(op, state) << tally.channel
    if lanes:
        place = machine.observer + _ADDRESSES + 8 * tally.channel
        _store_addresses(tally_address + OP_SIZE, state, place)
        counter.lanes |= lanes
        if tally.park != Space.PAYLOAD:
            moved = bit_count(lanes) * op.element_size * op.count
            _send_row(counter.sends, tally.jump + 0).bytes += moved
        if tally.park == Space.IMAGE:  # a lane may have several texels, one in each access
            _touch_access(counter, op, lanes)
    if tally.variant == Tally.LAST_ACCESS:
        _count_message(machine, counter, state, tally, op)
