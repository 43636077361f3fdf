"""What the model needs to know of a run. Arrays go by an instruction's position in the code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]

TRACED_GROUPS = 4  # spread over the launch
TRACED_REPEATS = 32  # a trace leaves out the later executions of each instruction


@dataclass(frozen=True, slots=True, eq=False)
class ThreadTrace:
    """The path of one thread, with its long loops cut short."""

    positions: NDArray[np.int32]  # in the order of execution
    executions: Counts  # all of this thread's, also those that `positions` leaves out


@dataclass(frozen=True, slots=True, eq=False)
class Activity:
    """The counts are sums over the whole launch."""

    groups: Sequence[Sequence[ThreadTrace]]  # all threads of each traced group
    executions: Counts
    active_lanes: Counts
    cache_lines: Counts
    bank_conflicts: Counts
    new_lines: Counts  # of those cache lines, the ones that come from main memory
