"""The engine's tables for some code: how each instruction behaves in time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.isa.instruction import Instruction
from backend.isa.memory import CACHE_LINE_BYTES
from backend.isa.opcodes import Form
from backend.isa.targets import Target
from backend.sim.predecode.program import waits_for_barrier
from backend.timing import layout
from backend.timing.activity import Activity
from backend.timing.costs import Request, arithmetic_of, passes_of, request_of
from backend.timing.dependencies import Dependencies, dependencies_of
from backend.timing.devices import device_of
from backend.timing.layout import NONE, RING_COUNT, RING_LENGTH, Action, Phase, Port

Table = NDArray[np.void]

_BLANK = dict.fromkeys(layout.TIMING.names or (), 0) | {
    "pipe": NONE,
    "other_pipe": NONE,
    "port": NONE,
    "stall": Phase.DEPENDENCY,
}


@dataclass(frozen=True, slots=True, eq=False)
class Timings:
    """Messages in them find their ports idle and their lines in the cache."""

    target: Target
    rows: Table  # by position
    waits: Table
    marks: Table
    signal_count: int
    is_math: NDArray[np.bool_]
    requests: dict[int, Request]


def timings_of(
    instructions: Sequence[Instruction], positions: Iterable[int], target: Target
) -> Timings:
    """The rows of the other positions stay empty."""
    rows = np.zeros(len(instructions), layout.TIMING)
    is_math = np.zeros(len(instructions), np.bool_)
    waits: list[int] = []
    marks: list[tuple[int, bool, float]] = []
    requests = {}
    table = target.latencies
    is_annotated = any(each.annotation for each in instructions)
    for position in positions:
        instruction = instructions[position]
        needs = dependencies_of(instruction, target, is_annotated)
        row: dict[str, Any] = _BLANK | _ordering(needs)
        row["issue"] = table.plain.busy * passes_of(instruction, table)
        row["first_wait"] = len(waits)
        row["first_mark"] = len(marks)
        if instruction.descriptors:
            requests[position] = request_of(instruction, instruction.descriptors, table)
            row |= _message(instruction, requests[position], target)
        elif instruction.opcode.form is Form.BRANCH:
            row |= {"jump": table.branch, "result": row["issue"], "stall": Phase.BRANCH}
        elif waits_for_barrier(instruction):
            row |= {"action": Action.AWAIT, "stall": Phase.BARRIER}
        elif instruction.opcode.form is not Form.BARE:
            work = arithmetic_of(instruction, table)
            is_math[position] = work.is_math
            row |= {"pipe": work.pipes[0], "other_pipe": work.pipes[-1], "busy": work.busy}
            row |= {"issue": work.issue, "result": work.result}
            marks += [(each, False, work.accumulator - work.result) for each in needs.accumulators]
            marks += [(each, False, work.flag - work.result) for each in needs.flags]
        waits += needs.waits
        marks += [(each, False, 0) for each in needs.results]
        marks += [(each, True, 0) for each in needs.sources]
        row["end_wait"] = len(waits)
        row["end_mark"] = len(marks)
        rows[position] = tuple(row.values())
    highest = max([RING_COUNT * RING_LENGTH, *waits, *(mark[0] for mark in marks)])
    wait_table = np.array(waits, np.int64).view(layout.WAIT)
    mark_table = np.array(marks, layout.MARK)
    return Timings(target, rows, wait_table, mark_table, highest + 1, is_math, requests)


def _ordering(needs: Dependencies) -> dict[str, int]:
    return {"ring": needs.ring, "distance": needs.distance, "awaited_rings": needs.awaited_rings}


def _message(instruction: Instruction, request: Request, target: Target) -> dict[str, int]:
    fields = {"result": request.latency, "stall": Phase.MEMORY}
    if request.port is not None:
        is_shared = request.port is Port.LOCAL_MEMORY and not device_of(target).has_local_port
        fields["port"] = Port.CACHE if is_shared else request.port
    if request.is_barrier:
        fields |= {"action": Action.ARRIVE, "stall": Phase.BARRIER}
    elif instruction.ends_thread:
        fields["action"] = Action.END
    return fields


def with_traffic(timings: Timings, activity: Activity, subslices: int) -> Table:
    """The rows, with each message at its average cost. So many subslices share the memory."""
    target = timings.target
    device = device_of(target)
    rows = timings.rows.copy()
    for position, request in timings.requests.items():
        if request.port is None:
            continue
        executions = activity.executions[position]
        lines = activity.cache_lines[position] / executions
        lanes = activity.active_lanes[position] / executions
        moved = max(request.registers * target.grf_bytes, lines * CACHE_LINE_BYTES)
        busy = max(moved / device.port_bytes, lines * subslices / device.cache_banks)
        if request.port is Port.LOCAL_MEMORY:
            busy += activity.bank_conflicts[position] / executions
        elif request.port is Port.SAMPLER:
            busy = max(busy, lanes / device.sampler_lanes)
        row = rows[position]
        row["port_busy"] = max(busy, lanes) if request.is_atomic else busy
        misses = activity.new_lines[position] / executions
        row["memory_busy"] = misses * CACHE_LINE_BYTES * subslices / device.memory_bytes
        row["result"] += min(misses, 1) * max(target.latencies.main_memory - request.latency, 0)
    return rows
