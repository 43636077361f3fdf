"""Which of a launch's arrays share memory."""

from collections.abc import Iterable, Iterator
from typing import Any

from numpy.typing import NDArray


def overlapping(arrays: Iterable[NDArray[Any]]) -> Iterator[list[NDArray[Any]]]:
    """Groups that each cover one stretch of memory, in the order of their addresses."""
    group: list[NDArray[Any]] = []
    for array in sorted(arrays, key=start_of):
        if group and start_of(array) >= max(map(end_of, group)):
            yield group
            group = []
        group.append(array)
    if group:
        yield group


def start_of(array: NDArray[Any]) -> int:
    return array.ctypes.data


def end_of(array: NDArray[Any]) -> int:
    return array.ctypes.data + array.nbytes
