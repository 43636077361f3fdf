"""What follows from finished steps, worked out once to spare the core."""

import numpy as np
from numpy.typing import NDArray

from backend.isa.targets import CHANNEL_COUNT
from backend.sim.cases import CASE_NUMBERS
from backend.sim.layout import LANES, LINE, NARROW_LANES
from backend.sim.predecode.state import ALWAYS
from backend.sim.predecode.steps import Step
from backend.sim.routines import ROUTINES, Action

_NO_THREADS_MASK = 1 << CHANNEL_COUNT
_SOURCE_COUNTS = {n: each.source_count for n, each in enumerate(ROUTINES) if each.is_vector}
# By routine. For an action, it is that of the widest element that it may give a lane.
_RESULT_SIZES = [each.result.size for each in ROUTINES] + [8] * len(Action)
_NUMBERS = {tuple(case): number for case, number in CASE_NUMBERS.items()}  # quicker keys to build


def add_short_cuts(step: Step) -> None:
    """Fills in `case` and `whole_if`."""
    step["case"] = routine = step["routine"]
    if routine not in _SOURCE_COUNTS:
        return
    lanes = step["lanes"]
    count = step["count"] or LANES
    needed = min(lanes.bit_length(), count)
    is_predicated = step["predicate"] != ALWAYS or step["inverted"]
    is_certain = step["unmasked"] and not is_predicated
    if needed == 1 and lanes & 1 and is_certain and (single := _NUMBERS.get((routine, 1, None))):
        step["case"] = single
        return
    width = NARROW_LANES if needed <= NARROW_LANES else LANES
    modes = (step["src0_mode"], step["src1_mode"], step["src2_mode"])[: _SOURCE_COUNTS[routine]]
    step["case"] = _NUMBERS.get((routine, width, modes)) or _NUMBERS[routine, width, None]
    every_lane = (1 << width) - 1
    if is_predicated or every_lane & ~lanes:
        step["whole_if"] = _NO_THREADS_MASK
    elif not is_certain:
        step["whole_if"] = every_lane << step["channel"]


def mark_written(lines: NDArray[np.bool], steps: list[Step]) -> None:
    """Marks the lines of a thread's state that the steps may write, and perhaps a few more."""
    if any(step["routine"] == Action.SCATTER for step in steps):  # its places may come from a0
        lines[:] = True
    written = {
        (step["dst"], LANES * _RESULT_SIZES[step["routine"]] + step["count"] * step["pitch"])
        for step in steps
    }
    for place, size in written:
        lines[place // LINE : (place + size - 1) // LINE + 1] = True
