"""The counter's entry point, and what it does before each group and each block."""

from backend.sim.core.raw import (
    Record,
    compiled,
    inlined,
    lowest_bit,
    machine_at,
    op_at,
    read32,
    read64,
    row_of,
    state_of,
    thread_at,
    write64,
)
from backend.sim.counting import layout
from backend.sim.counting.layout import Tally
from backend.sim.counting.messages import count_access
from backend.sim.layout import (
    Event,
    Status,
)

_counter_row = row_of(layout.COUNTER)
_block_row = row_of(layout.BLOCK)
_trace_row = row_of(layout.TRACE)
_step_row = row_of(layout.STEP)

_TRACE_SIZE = layout.TRACE.itemsize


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
            count_access(machine, counter, state, op_address)
    elif event == Event.GROUP:
        _choose_trace(counter, machine.group)
    return Status.RUNNING.value
