"""From the simulator's recording to a profile."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backend.abi.launch import KernelLaunch
from backend.base.errors import Location
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.memory import Space
from backend.isa.messages import Kind
from backend.sim.counter import Recording
from backend.sim.layout import NO_REGION
from backend.timing import model
from backend.timing.activity import Activity, ThreadTrace
from backend.timing.occupancy import occupancy
from gbetui.run.profile.advice import advise
from gbetui.run.profile.data import COST_NAMES, Access, Costs, Profile, line_of

_GLOBAL_SPACES = [Space.GLOBAL, Space.IMAGE]
_Column = NDArray[np.int64]  # by position


def make_profile(
    executable: Executable, launch: KernelLaunch | None, recording: Recording
) -> Profile:
    is_finished = recording.is_finished
    instructions = instructions_of(executable.code)
    estimate = model.estimate(executable, launch, activity_of(recording)) if is_finished else None
    columns = _columns(instructions, recording)
    columns["estimated_cycles"] = estimate.by_instruction if estimate else 0 * recording.executions
    table = np.column_stack([columns[name] for name in COST_NAMES])
    costs = tuple(Costs(*row) for row in table.tolist())
    totals = Costs(*table.sum(axis=0).tolist())
    accesses = _accesses(instructions, recording)
    groups = math.prod(recording.group_counts)
    sampled = len(recording.paths) if estimate else 0
    possible = recording.executions * recording.channels
    active = possible - recording.idle_channels
    return Profile(
        totals=totals,
        instructions=costs,
        lines=_lines(instructions, table),
        accesses=accesses,
        advice=advise(executable, launch, costs, totals, accesses),
        occupancy=occupancy(executable.target, executable.interface, launch),
        estimate=estimate,
        groups=groups,
        sampled_groups=sampled,
        notes=_notes(groups, sampled, is_finished),
        counts=recording.executions,
        shares=np.divide(active, possible, np.full(len(possible), np.nan), where=possible > 0),
    )


def _notes(groups: int, sampled: int, is_finished: bool) -> tuple[str, ...]:
    if not is_finished:
        return ("the run did not finish, so the counts are of a part, and there is no estimate",)
    if sampled < groups:
        return (
            f"the estimate sampled {sampled} of {groups:,} work-groups; the counts cover them all",
        )
    return ()


def _by_position(recording: Recording, by_send: _Column) -> _Column:
    column = np.zeros_like(recording.executions)
    column[recording.send_positions] = by_send
    return column


def _columns(instructions: Sequence[Instruction], recording: Recording) -> dict[str, _Column]:
    sends = recording.sends
    executions = recording.executions
    messages = sends["messages"]
    own = [instructions[position] for position in recording.send_positions]
    is_barrier = [each.message is not None and each.message.kind is Kind.BARRIER for each in own]
    reads = [each.message is not None and each.message.kind.reads for each in own]
    fills = messages[:, Space.SCRATCH] * np.array(reads, bool)
    is_atomic = np.array([bool(each.message and each.message.operation) for each in own], bool)
    operand_bytes = np.maximum(recording.examples["element_size"], 1)
    of_sends = {
        "messages": executions[recording.send_positions],
        "bytes": sends["bytes"],
        "global_messages": messages[:, _GLOBAL_SPACES].sum(axis=1),
        "cache_lines": sends["lines"][:, _GLOBAL_SPACES].sum(axis=1),
        "fewest_cache_lines": sends["fewest_lines"],
        "local_messages": messages[:, Space.LOCAL],
        "bank_conflicts": sends["conflicts"],
        "fewest_bank_conflicts": sends["fewest_conflicts"],
        "atomics": is_atomic * sends["bytes"] // operand_bytes,
        "atomic_conflicts": is_atomic * (sends["bytes"] - sends["distinct_bytes"]) // operand_bytes,
        "private_messages": messages[:, Space.PRIVATE],
        "scratch_messages": messages[:, Space.SCRATCH],
        "spills": messages[:, Space.SCRATCH] - fills,
        "fills": fills,
        "barriers": executions[recording.send_positions] * np.array(is_barrier, bool),
    }
    sizes = np.array([each.exec_size for each in instructions], np.int64)
    return {
        "instructions": executions,
        "lanes": executions * sizes,
        "idle_lanes": recording.idle_channels * recording.is_masked,
        **{name: _by_position(recording, column) for name, column in of_sends.items()},
    }


def _lines(
    instructions: Sequence[Instruction], table: NDArray[np.int64]
) -> dict[Location | None, Costs]:
    positions: dict[Location | None, list[int]] = {}
    for position, instruction in enumerate(instructions):
        positions.setdefault(line_of(instruction), []).append(position)
    lines = sorted(positions, key=lambda each: (0, each.file, each.line) if each else (1, "", 0))
    return {line: Costs(*table[positions[line]].sum(axis=0).tolist()) for line in lines}


def _accesses(instructions: Sequence[Instruction], recording: Recording) -> dict[int, Access]:
    pairs = zip(recording.send_positions.tolist(), recording.examples, strict=True)
    return {
        position: _access(instructions[position], example, recording)
        for position, example in pairs
        if example["score"] and example["space"] != Space.IMAGE
    }


def _access(instruction: Instruction, example: np.void, recording: Recording) -> Access:
    lanes = int(example["lanes"])
    size = int(example["element_size"])
    elements = example["elements"][: example["element_count"]].tolist()
    starts = example["offsets"].tolist()
    offsets = [starts[n] if lanes >> n & 1 else None for n in range(instruction.exec_size)]
    if example["is_block"]:  # the simulator moves it as rows of dwords
        first = (lanes & -lanes).bit_length() - 1
        offsets = [starts[first]]
        dwords = [n - first for n in range(first, lanes.bit_length()) if lanes >> n & 1]
        elements = [row + size * dword for row in elements for dword in dwords]
    region = int(example["region"])
    z, y, x = np.unravel_index(example["group"], recording.group_counts[::-1])
    return Access(
        space=Space(example["space"]),
        memory="no buffer" if region == NO_REGION else recording.region_names[region],
        offsets=tuple(offsets),
        spans=_joined(elements, size),
        is_block=bool(example["is_block"]),
        cache_lines=int(example["lines"]),
        fewest_cache_lines=int(example["fewest_lines"]),
        bank_conflicts=int(example["conflicts"]),
        fewest_bank_conflicts=int(example["fewest_conflicts"]),
        group=(int(x), int(y), int(z)),
        thread=int(example["thread"]),
    )


def _joined(starts: list[int], size: int) -> tuple[range, ...]:
    spans: list[range] = []
    for start in starts:
        touches_last = spans and spans[-1].stop == start
        spans.append(range(spans.pop().start if touches_last else start, start + size))
    return tuple(spans)


def activity_of(recording: Recording) -> Activity:
    lines = recording.sends["lines"]
    return Activity(
        groups=[[ThreadTrace(*path) for path in group] for group in recording.paths],
        executions=recording.executions,
        active_lanes=recording.executions * recording.channels - recording.idle_channels,
        cache_lines=_by_position(recording, lines.sum(axis=1) - lines[:, Space.LOCAL]),
        bank_conflicts=_by_position(recording, recording.sends["conflicts"]),
        new_lines=_by_position(recording, _new_lines(recording)),
    )


def _new_lines(recording: Recording) -> _Column:
    """By send. Those that reach a buffer share its distinct lines, by how many each touches."""
    lines = recording.sends["lines"][:, _GLOBAL_SPACES].sum(axis=1)
    shares = np.zeros(len(lines))
    for region, distinct in enumerate(recording.distinct_lines):
        own = lines * (recording.examples["region"] == region)
        own = own if own.any() else lines  # a send that reaches several buffers names just one
        shares += distinct * own / max(own.sum(), 1)
    new_lines: _Column = np.minimum(np.rint(shares), lines).astype(np.int64)
    return new_lines
