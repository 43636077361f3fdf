"""Copies of a launch's buffers, for a run that must leave the caller's arrays alone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import bytes_of
from backend.abi.launch import Launch

Array = NDArray[Any]


def with_copied_buffers(launch: Launch) -> Launch:
    """A kernel cannot tell the copies from the originals: arrays that share bytes still do, and
    each keeps its type and shape, and whether it is read-only."""
    arrays = (each for each in launch.arguments if isinstance(each, np.ndarray))
    copies: dict[int, Array] = {}
    for group in _overlapping(arrays):
        start = _start(group[0])
        memory = np.empty(max(map(_end, group)) - start, np.uint8)
        for array in group:
            part = memory[_start(array) - start : _end(array) - start]
            part[:] = bytes_of(array)
            copy = part.view(array.dtype).reshape(array.shape)
            copy.flags.writeable = array.flags.writeable
            copies[id(array)] = copy
    return replace(launch, arguments=tuple(copies.get(id(a), a) for a in launch.arguments))


def _overlapping(arrays: Iterable[Array]) -> Iterator[list[Array]]:
    """Groups that each cover one stretch of memory, in the order of their addresses."""
    group: list[Array] = []
    for array in sorted(arrays, key=_start):
        if group and _start(array) >= max(map(_end, group)):
            yield group
            group = []
        group.append(array)
    if group:
        yield group


def _start(array: Array) -> int:
    return array.ctypes.data


def _end(array: Array) -> int:
    return array.ctypes.data + array.nbytes
