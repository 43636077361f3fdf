"""Copies of a launch's buffers, for a run that must leave the caller's arrays alone."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import bytes_of
from backend.abi.launch import Launch
from backend.abi.overlaps import end_of, overlapping, start_of

Array = NDArray[Any]


def with_copied_buffers(launch: Launch) -> Launch:
    """A kernel cannot tell the copies from the originals: arrays that share bytes still do, and
    each keeps its type and shape, and whether it is read-only."""
    arrays = (each for each in launch.arguments if isinstance(each, np.ndarray))
    copies: dict[int, Array] = {}
    for group in overlapping(arrays):
        start = start_of(group[0])
        memory = np.empty(max(map(end_of, group)) - start, np.uint8)
        for array in group:
            part = memory[start_of(array) - start : end_of(array) - start]
            part[:] = bytes_of(array)
            copy = part.view(array.dtype).reshape(array.shape)
            copy.flags.writeable = array.flags.writeable
            copies[id(array)] = copy
    return replace(launch, arguments=tuple(copies.get(id(a), a) for a in launch.arguments))
