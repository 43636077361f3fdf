"""Python's half of the counter: its tables, and the recording that they add up to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.isa.instruction import Instruction
from backend.isa.memory import CACHE_LINE_BYTES
from backend.sim.cache import CorePart, load
from backend.sim.counting import layout
from backend.sim.layout import CHANNELS, ThreadState
from backend.sim.machine import Machine

_MAX_STEPS = 1 << 22  # blocks in the trace of one group
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Sampling(NamedTuple):
    """How much of a run to trace. The counts always cover all of it."""

    groups: int
    repeats: int  # a trace leaves out the later executions of each instruction


class Path(NamedTuple):
    """Of one thread."""

    positions: NDArray[np.int32]
    executions: NDArray[np.int64]  # by position, with those that `positions` leaves out


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    is_finished: bool
    # By position
    executions: NDArray[np.int64]
    channels: NDArray[np.int64]  # how many it works for; all, if it ignores the mask
    idle_channels: NDArray[np.int64]  # of those, summed over its executions
    is_masked: NDArray[np.bool]
    # By the number of a send
    send_positions: NDArray[np.int64]
    sends: NDArray[np.void]  # SEND records
    examples: NDArray[np.void]  # EXAMPLE records

    region_names: list[str]
    distinct_lines: list[int]  # by region, for buffers and images
    group_counts: tuple[int, int, int]
    paths: list[list[Path]]  # by traced group and thread


class _Tables:
    """Those of one machine. Each worker of a run has its own."""

    def __init__(self, machine: Machine, block_count: int, send_count: int) -> None:
        self.machine = machine
        self.record = np.zeros(1, layout.COUNTER)
        self.blocks = np.zeros(block_count, layout.BLOCK)
        self.sends = np.zeros(send_count, layout.SEND)
        self.examples = np.zeros(send_count, layout.EXAMPLE)


class Counter:
    """Counts what a machine and its clones do. Their program must have tallies."""

    def __init__(self, machine: Machine, sampling: Sampling) -> None:
        tallies = machine.program.tallies
        assert tallies
        dispatch = machine.dispatch
        self._machine = machine
        self._sampling = sampling
        self._instructions = machine.program.instructions
        self._send_positions = np.array(tallies.sends, np.int64)
        self._starts = np.array(tallies.block_starts, np.int64)
        self._lengths = np.diff(self._starts, append=len(self._instructions))
        self._block_of = np.repeat(np.arange(len(self._starts)), self._lengths)
        simd = dispatch.range.simd if dispatch.range else dispatch.threads[0].mask.bit_length()
        self._whole_mask = (1 << simd) - 1
        self._group_counts = dispatch.range.groups if dispatch.range else (1, 1, 1)
        self._make_region_maps()
        self._make_traces()
        self._tables: list[_Tables] = []
        self._attach(machine)
        machine.on_clone = self._attach

    def recording(self, is_finished: bool) -> Recording:
        self._machine.on_clone = None  # so that the buffers are freed without a collection
        blocks = _summed([each.blocks for each in self._tables])
        executions = blocks["executions"][self._block_of]
        masked = np.array([*map(self._masked_channels, self._instructions)], np.int64)
        channels = np.where(masked, masked, self._whole_mask)
        idle = np.zeros(len(channels), np.int64)
        for mask in np.unique(channels):
            columns = (mask >> np.arange(CHANNELS) & 1).astype(bool)
            alike = channels == mask
            idle[alike] = blocks["idle"][:, columns].sum(axis=1)[self._block_of[alike]]
        for rest, mask in self._unfinished_blocks():
            executions[rest] -= 1
            idle[rest] -= np.bitwise_count(channels[rest] & ~mask)
        return Recording(
            is_finished=is_finished,
            executions=executions,
            channels=np.bitwise_count(channels).astype(np.int64),
            idle_channels=idle,
            is_masked=masked != 0,
            send_positions=self._send_positions,
            sends=_summed([each.sends for each in self._tables]),
            examples=_worst([each.examples for each in self._tables]),
            region_names=[each.array.name for each in self._machine.memories],
            distinct_lines=[int(np.count_nonzero(each)) for each in self._touched],
            group_counts=self._group_counts,
            paths=[self._paths(number) for number in range(len(self._traces))],
        )

    def _make_region_maps(self) -> None:
        sizes = (each.data.nbytes for each in self._machine.dispatch.memories)
        self._touched = [np.zeros(-(-size // CACHE_LINE_BYTES), np.uint8) for size in sizes]
        self._region_maps = np.zeros(len(self._machine.memories), layout.REGION_MAP)
        for region, touched in enumerate(self._touched):
            self._region_maps[region] = touched.ctypes.data, len(touched)

    def _make_traces(self) -> None:
        groups = _spread(math.prod(self._group_counts), self._sampling.groups)
        shape = len(groups), len(self._machine.dispatch.threads), len(self._starts)
        self._trace_executions = np.zeros(shape, np.int64)
        max_steps = min(math.prod(shape[1:]) * self._sampling.repeats, _MAX_STEPS)
        self._steps = np.empty((len(groups), max_steps), layout.STEP)
        rows = zip(groups, self._trace_executions, self._steps, strict=True)
        self._traces = np.array(
            [(group, counts.ctypes.data, steps.ctypes.data, 0) for group, counts, steps in rows],
            layout.TRACE,
        )

    def _attach(self, machine: Machine) -> None:
        tables = _Tables(machine, len(self._starts), len(self._send_positions))
        self._tables.append(tables)
        fields: Any = tables.record[0]
        fields["blocks"] = tables.blocks.ctypes.data
        fields["block_count"] = len(tables.blocks)
        fields["sends"] = tables.sends.ctypes.data
        fields["examples"] = tables.examples.ctypes.data
        fields["region_maps"] = self._region_maps.ctypes.data
        fields["private_region"] = machine.private_region
        fields["whole_mask"] = self._whole_mask
        fields["traces"] = self._traces.ctypes.data
        fields["trace_count"] = len(self._traces)
        fields["max_repeats"] = self._sampling.repeats
        fields["max_steps"] = self._steps.shape[1]
        machine.fields["observer"] = tables.record.ctypes.data
        machine.fields["observe"] = load(CorePart.COUNTER).address

    def _masked_channels(self, instruction: Instruction) -> int:
        lanes = 0 if instruction.no_mask else (1 << min(instruction.exec_size, CHANNELS)) - 1
        return lanes << instruction.channel_offset & self._whole_mask

    def _unfinished_blocks(self) -> Iterator[tuple[slice, int]]:
        """What was counted with its block and never ran, and the mask of its thread."""
        for machine in (each.machine for each in self._tables):
            for index in range(len(machine.states) if machine.fields["live_threads"] else 0):
                thread = machine.thread_record(index)
                position = int(thread["instruction"])
                if thread["state"] == ThreadState.ENDED or position >= len(self._block_of):
                    continue
                block = self._block_of[position]
                if position > self._starts[block]:
                    end = self._starts[block] + self._lengths[block]
                    yield slice(position, end), int(thread["mask"])

    def _paths(self, number: int) -> list[Path]:
        trace = self._traces[number]
        steps = self._steps[number, : trace["length"]]
        steps = steps[np.argsort(steps["thread"], kind="stable")]
        lengths = self._lengths[steps["block"]]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        shifts = (self._starts[steps["block"]] - bounds[:-1]).astype(np.int32)
        positions = np.repeat(shifts, lengths) + np.arange(bounds[-1], dtype=np.int32)
        thread_count = len(self._machine.dispatch.threads_of(int(trace["group"])))
        cuts = bounds[np.searchsorted(steps["thread"], np.arange(thread_count + 1))].tolist()
        executions = self._trace_executions[number][:thread_count, self._block_of]
        return [
            Path(positions[start:end], np.ascontiguousarray(own))
            for (start, end), own in zip(pairwise(cuts), executions, strict=True)
        ]


def _spread(count: int, wanted: int) -> list[int]:
    """One from each equal part of the range. Equal steps could all meet one edge of a grid."""
    if count <= wanted:
        return [*range(count)]
    bounds = [count * part // wanted for part in range(wanted + 1)]
    return [
        start + int((end - start) * ((part + 1) * _GOLDEN_RATIO % 1))
        for part, (start, end) in enumerate(pairwise(bounds))
    ]


def _summed(tables: list[NDArray[np.void]]) -> NDArray[np.void]:
    """All fields of these records are 64-bit sums."""
    total: NDArray[np.int64] = np.sum([each.view(np.int64) for each in tables], axis=0)
    return total.view(tables[0].dtype)


def _worst(tables: list[NDArray[np.void]]) -> NDArray[np.void]:
    """For each send, the example that a run on one thread would have kept."""
    worst = tables[0]
    for other in tables[1:]:
        is_earlier = (other["score"] == worst["score"]) & (other["group"] < worst["group"])
        worst = np.where((other["score"] > worst["score"]) | is_earlier, other, worst)
    return worst
