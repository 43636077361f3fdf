"""The counter's entry point, and what it does before each block and each access to memory."""

from typing import Any

from backend.isa.memory import BANK_BYTES, CACHE_LINE_BYTES, LOCAL_BANKS, Space
from backend.sim.core.memory import lane_address, locate
from backend.sim.core.raw import (
    OP_SIZE,
    Record,
    bit_count,
    compiled,
    enabled_lanes,
    inlined,
    lowest_bit,
    machine_at,
    op_at,
    read8,
    read32,
    read64,
    row_of,
    state_of,
    thread_at,
    write8,
    write64,
)
from backend.sim.counting import layout
from backend.sim.counting.layout import MAX_LINES, Tally
from backend.sim.layout import (
    A64_MASK,
    A64_SURFACE,
    CHANNELS,
    NO_REGION,
    OFFSET_MASK,
    Event,
    SourceMode,
    Status,
)

_counter_row = row_of(layout.COUNTER)
_block_row = row_of(layout.BLOCK)
_send_row = row_of(layout.SEND)
_example_row = row_of(layout.EXAMPLE)
_region_map_row = row_of(layout.REGION_MAP)
_trace_row = row_of(layout.TRACE)
_step_row = row_of(layout.STEP)

_TRACE_SIZE = layout.TRACE.itemsize
_LINE_SHIFT = CACHE_LINE_BYTES.bit_length() - 1
_HASH_FACTOR = 0x2545_F491_4F6C_DD1D
_EACH_BYTE = 0x0101_0101_0101_0101

# So a word with a bit for each byte describes a cache line and a row of banks alike.
assert CACHE_LINE_BYTES == LOCAL_BANKS * BANK_BYTES == 64 and BANK_BYTES == 4


@inlined
def _choose_trace(counter: Record, group: int) -> None:
    counter.trace = 0
    for index in range(counter.trace_count):
        if _trace_row(counter.traces, index).group == group:
            counter.trace = counter.traces + index * _TRACE_SIZE


@inlined
def _trace_block(counter: Record, thread: int, block: int) -> None:
    trace = _trace_row(counter.trace, 0)
    place = trace.executions + 8 * (thread * counter.block_count + block)
    earlier = read64(place)
    write64(place, earlier + 1)
    if earlier < counter.max_repeats and trace.length < counter.max_steps:
        step = _step_row(trace.steps, trace.length)
        step.thread = thread
        step.block = block
        trace.length += 1


@inlined
def _count_block(machine: Record, counter: Record, state: int, op: Record) -> None:
    thread = thread_at(state)
    block = _block_row(counter.blocks, op.jump + 0)
    block.executions += 1
    joining = read32(state + machine.parked + 4 * op.instruction) & thread.call_mask
    idle = counter.whole_mask & ~(thread.mask | joining)
    while idle:
        block.idle[lowest_bit(idle)] += 1
        idle &= idle - 1
    if counter.trace:
        _trace_block(counter, machine.thread, op.jump + 0)


@inlined
def _touch_line(counter: Record, line: int, touched: int) -> None:
    hashed = 1 << (line * _HASH_FACTOR >> 58 & 63)
    index = counter.line_count - 1 if counter.hashes & hashed else -1
    while index >= 0 and counter.lines[index] != line:
        index -= 1
    if index >= 0:
        counter.line_bytes[index] |= touched
    elif counter.line_count < MAX_LINES:
        counter.hashes |= hashed
        counter.lines[counter.line_count] = line
        counter.line_bytes[counter.line_count] = touched
        counter.line_count += 1


@inlined
def _touch(counter: Record, start: int, end: int) -> None:
    while start < end:
        last = min(end - 1, start | CACHE_LINE_BYTES - 1)
        touched = -1 << (start & CACHE_LINE_BYTES - 1) & ~(-2 << (last & CACHE_LINE_BYTES - 1))
        _touch_line(counter, start >> _LINE_SHIFT, touched)
        start = last + 1


@compiled
def _touch_lanes(
    counter: Record, state: int, op: Record, lanes: int, first_lane: int, element: int, size: int
) -> None:
    """Each lane moves `size` bytes, from `element` bytes after its address."""
    # This is `lane_address`, with the micro-op's fields read only once.
    source = state + op.src0
    is_block = op.src0_mode != SourceMode.PACKED
    pitch = 0 if is_block else op.address_size + 0
    step = 4 if is_block else 0
    displacement = op.displacement + 0
    bits = (A64_MASK if op.surface == A64_SURFACE else OFFSET_MASK) & -op.alignment
    start = 0
    end = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        address = read64(source + lane * pitch) + lane * step + displacement & bits
        counter.addresses[first_lane + lane] = address
        address += element
        if start <= address <= end:  # neighbours make one span
            end = max(end, address + size)
        else:
            _touch(counter, start, end)
            start = address
            end = address + size
    _touch(counter, start, end)


@inlined
def _count_access(machine: Record, counter: Record, state: int, tally: Record, op: Record) -> None:
    lanes = enabled_lanes(op, state)
    if not counter.lanes:
        counter.space = tally.park
    if not lanes:
        return
    if not counter.lanes:
        address = lane_address(state, op, lowest_bit(lanes))
        counter.region, counter.start = locate(machine, state, op, address)
        if counter.region == counter.private_region != NO_REGION:
            counter.space = Space.PRIVATE.value
    first_lane = tally.channel + 0
    counter.lanes |= lanes << first_lane
    size = op.element_size + 0
    lane_bytes = size * op.count
    if counter.space != Space.PAYLOAD:
        _send_row(counter.sends, tally.jump + 0).bytes += bit_count(lanes) * lane_bytes
    if op.reach == lane_bytes:
        _touch_lanes(counter, state, op, lanes, first_lane, op.table[0] + 0, lane_bytes)
        return
    for element in range(op.count):
        _touch_lanes(counter, state, op, lanes, first_lane, op.table[element] + 0, size)


@inlined
def _count_conflicts(counter: Record) -> tuple[int, int]:
    """Those of the message in hand, and the fewest that so many dwords can have."""
    if counter.line_count <= 1:
        return 0, 0
    # Each byte of these two counts the dwords in one bank.
    even_banks = 0
    odd_banks = 0
    for index in range(counter.line_count):
        touched = counter.line_bytes[index]
        touched |= touched >> 2
        touched |= touched >> 1
        even_banks += touched & _EACH_BYTE
        odd_banks += touched >> BANK_BYTES & _EACH_BYTE
    most = 0
    dwords = 0
    for shift in range(0, 64, 8):
        even = even_banks >> shift & 0xFF
        odd = odd_banks >> shift & 0xFF
        most = max(most, max(even, odd))
        dwords += even + odd
    return most - 1, (dwords - 1) // LOCAL_BANKS


@inlined
def _fewest_lines(counter: Record) -> Any:
    distinct_bytes = 0
    for index in range(counter.line_count):
        distinct_bytes += bit_count(counter.line_bytes[index])
    return distinct_bytes + CACHE_LINE_BYTES - 1 >> _LINE_SHIFT


@inlined
def _mark_line(counter: Record, region: int, line: int) -> Any:
    """Gives whether the region has that line."""
    if region == NO_REGION:
        return False
    region_map = _region_map_row(counter.region_maps, region)
    if not 0 <= line < region_map.line_count:
        return False
    if not read8(region_map.touched + line):  # other workers read this memory too
        write8(region_map.touched + line, 1)
    return True


@inlined
def _mark_lines(machine: Record, counter: Record, state: int, op: Record) -> None:
    first_line = counter.start >> _LINE_SHIFT
    for index in range(counter.line_count):
        line = counter.lines[index]
        if not _mark_line(counter, counter.region, line - first_line):
            region, start = locate(machine, state, op, line << _LINE_SHIFT)
            _mark_line(counter, region, line - (start >> _LINE_SHIFT))


@compiled
def _keep_example(machine: Record, counter: Record, op: Record, example: Record) -> None:
    example.group = machine.group
    example.thread = machine.thread
    example.space = counter.space
    example.region = counter.region
    example.lanes = counter.lanes
    example.lines = counter.line_count
    example.is_block = op.src0_mode != SourceMode.PACKED
    example.element_size = op.element_size
    example.element_count = op.count
    for element in range(op.count):
        example.elements[element] = op.table[element]
    for lane in range(CHANNELS):
        example.offsets[lane] = counter.addresses[lane] - counter.start


@inlined
def _count_message(machine: Record, counter: Record, state: int, number: int, op: Record) -> None:
    send = _send_row(counter.sends, number)
    space = counter.space
    send.messages[space] += 1
    if not counter.lanes:
        return
    send.lines[space] += counter.line_count
    fewest_lines = _fewest_lines(counter)
    excess = counter.line_count - fewest_lines
    conflicts = 0
    fewest_conflicts = 0
    if space == Space.LOCAL:
        conflicts, fewest_conflicts = _count_conflicts(counter)
        send.conflicts += conflicts
        send.fewest_conflicts += fewest_conflicts
        excess = conflicts - fewest_conflicts
    elif space == Space.GLOBAL or space == Space.IMAGE:
        send.fewest_lines += fewest_lines
        _mark_lines(machine, counter, state, op)
    example = _example_row(counter.examples, number)
    score = excess * (CHANNELS + 1) + bit_count(counter.lanes)
    if score > example.score:
        example.score = score
        example.fewest_lines = fewest_lines
        example.conflicts = conflicts
        example.fewest_conflicts = fewest_conflicts
        _keep_example(machine, counter, op, example)
    counter.lanes = 0
    counter.line_count = 0
    counter.hashes = 0


@compiled
def _count_send(machine: Record, counter: Record, state: int, tally_address: int) -> None:
    tally = op_at(tally_address)
    op = op_at(tally_address + OP_SIZE)
    _count_access(machine, counter, state, tally, op)
    if tally.variant == Tally.LAST_ACCESS:
        _count_message(machine, counter, state, tally.jump + 0, op)


@compiled
def count(machine_address: int, event: int, op_address: int) -> int:
    """Takes the observer's events. It never stops the run."""
    machine = machine_at(machine_address)
    counter = _counter_row(machine.observer, 0)
    if event == Event.MICRO_OP:
        state = state_of(machine, machine.thread)
        if op_at(op_address).variant == Tally.BLOCK:
            _count_block(machine, counter, state, op_at(op_address))
        else:
            _count_send(machine, counter, state, op_address)
    elif event == Event.GROUP:
        _choose_trace(counter, machine.group)
    return Status.RUNNING.value
