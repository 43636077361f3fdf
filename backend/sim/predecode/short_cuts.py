"""What follows from finished steps, worked out once to spare the core."""

import numpy as np
from numpy.typing import NDArray

from backend.isa.targets import CHANNEL_COUNT
from backend.sim.layout import ALL_LANES, LANES, LINE, NARROW_LANES
from backend.sim.predecode.state import ALWAYS
from backend.sim.routines import FIRST_NARROW_CASE, ROUTINES, Action

_ALL_NARROW_LANES = (1 << NARROW_LANES) - 1
_NO_THREADS_MASK = 1 << CHANNEL_COUNT

# By routine. For an action, the size is that of the widest element that it may give a lane.
_IS_VECTOR = np.array([each.is_vector for each in ROUTINES] + [False] * len(Action))
_RESULT_SIZES = np.array([each.result.size for each in ROUTINES] + [8] * len(Action))


def add_short_cuts(steps: NDArray[np.void]) -> None:
    """Fills in `case` and `whole_if`."""
    lanes, count = steps["lanes"], steps["count"]
    needs_few = (lanes <= _ALL_NARROW_LANES) | (count > 0) & (count <= NARROW_LANES)
    is_narrow = _IS_VECTOR[steps["routine"]] & needs_few
    steps["case"] = steps["routine"] + FIRST_NARROW_CASE * is_narrow

    every_lane = np.where(is_narrow, _ALL_NARROW_LANES, ALL_LANES)
    is_predicated = (steps["predicate"] != ALWAYS) | (steps["inverted"] != 0)
    takes_all = (lanes & every_lane == every_lane) & ~is_predicated
    channels = np.where(steps["unmasked"], 0, every_lane << steps["channel"])
    steps["whole_if"] = np.where(takes_all, channels, _NO_THREADS_MASK)


def mark_written(lines: NDArray[np.bool], steps: NDArray[np.void]) -> None:
    """Marks the lines of a thread's state that the steps may write, and perhaps a few more."""
    if (steps["routine"] == Action.SCATTER).any():  # its places may come from a0
        lines[:] = True
    sizes = LANES * _RESULT_SIZES[steps["routine"]] + steps["count"] * steps["pitch"]
    for place, size in set(zip(steps["dst"].tolist(), sizes.tolist(), strict=True)):
        lines[place // LINE : (place + size - 1) // LINE + 1] = True
