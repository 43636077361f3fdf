"""What the model gives. Every figure here is an estimate, and none is a measurement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Bound(StrEnum):
    ARITHMETIC = "arithmetic"
    MEMORY = "memory"
    LATENCY = "latency"


class Unit(StrEnum):
    """What can be kept busy. The values suit a sentence."""

    PIPES = "the arithmetic pipes"
    MATH = "the math unit"
    CACHE = "the path to the cache"
    LOCAL_MEMORY = "local memory"
    SAMPLER = "the sampler"
    MAIN_MEMORY = "main memory"


class State(StrEnum):
    """What a thread is doing. The values follow "the thread"."""

    ISSUING = "issues"
    PIPE = "waits for a busy pipe"
    DEPENDENCY = "waits for a result"
    MEMORY = "waits for a message"
    BARRIER = "waits at a barrier"
    BRANCH = "waits for a branch"


class Period(NamedTuple):
    """The cycles from `start` up to `end`, which a thread spends in one state."""

    start: int
    end: int
    state: State
    position: int  # of the instruction that issues, or that waits to
    cause: int  # of the instruction that it waits for, such as the load; or `position` again


@dataclass(frozen=True, slots=True)
class Timeline:
    """The start of the launch on one EU. Long loops are cut short in it."""

    # One for each of the EU's places for a thread. In a gap between periods, the place is empty.
    rows: tuple[tuple[Period, ...], ...]
    cycles: int  # where the last period ends


class Limit(StrEnum):
    """What keeps further work-groups off a subslice."""

    THREADS = "threads"  # nothing but the hardware's own count
    REGISTERS = "registers"
    LOCAL_MEMORY = "local memory"
    BARRIERS = "barriers"
    GROUP_SIZE = "group size"


@dataclass(frozen=True, slots=True)
class Occupancy:
    """What a subslice can hold at once. It follows from the hardware's limits, not the model."""

    threads: int
    max_threads: int  # of any kernel
    groups: int
    group_threads: int
    limit: Limit
    reason: str  # a sentence with the figures


@dataclass(frozen=True, eq=False)
class Estimate:
    cycles: int  # of the whole launch, on `device`
    device: str  # the GPU that stands for the target, such as "HD Graphics 530 (24 EUs)"
    microseconds: float  # at that GPU's highest clock, without the driver's time
    by_instruction: NDArray[np.int64]  # by position; their sum is `cycles`
    bound: Bound
    reason: str  # a sentence on the bound
    utilization: Mapping[Unit, float]  # the share of the time for which each is busy
    states: Mapping[State, float]  # the share of threads' time in each
    occupancy: Occupancy
    make_timeline: Callable[[], Timeline] = field(repr=False)

    @cached_property
    def timeline(self) -> Timeline:
        return self.make_timeline()
