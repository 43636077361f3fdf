"""What a launch is, and the sizes and data that launches are made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, float64, int32
from numpy.typing import DTypeLike, NDArray

GROUP = 256
Sizes = tuple[tuple[int, ...], tuple[int, ...]]  # global, local
PADDING = "padding"  # the name of a field of a record whose value is undefined


class Launch(NamedTuple):
    sizes: Sizes
    arguments: list[Any]
    # Where compilers may fuse or approximate: a float may differ by this times 1 + its size, and
    # an integer that is computed from floats by this. A dict gives it by the argument's position.
    tolerance: float | dict[int, float] = 0
    outliers: float = 0  # the share of elements that may differ more, as rounding decides a branch

    def tolerance_of(self, position: int) -> float:
        if isinstance(self.tolerance, dict):
            return self.tolerance.get(position, 0)
        return self.tolerance


class Inputs:
    """Seeded data."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(9)

    def floats(self, count: int, low: float = -1, high: float = 1) -> NDArray[float32]:
        return self.doubles(count, low, high).astype(float32)

    def doubles(self, count: int, low: float = -1, high: float = 1) -> NDArray[float64]:
        return self.random.uniform(low, high, count)

    def integers(self, count: int, end: int, dtype: DTypeLike = int32) -> NDArray[Any]:
        return self.random.integers(0, end, count, dtype)

    def sparse_rows(self, rows: int, longest: int) -> tuple[NDArray[int32], NDArray[int32]]:
        """Where each row starts, and the columns of a square matrix."""
        starts = np.cumsum([0, *self.integers(rows, longest + 1)], dtype=int32)
        return starts, self.integers(starts[-1], rows)


class LaunchSet(dict[str, Callable[[int, Inputs], Launch]]):
    """What makes each kernel's launch, under the kernel's name."""

    def add(self, make: Callable[[int, Inputs], Launch]) -> None:
        self[make.__name__] = make


def zeros(count: int, dtype: DTypeLike = float32) -> NDArray[Any]:
    return np.zeros(count, dtype)


def line(n: int, group: int = GROUP) -> Sizes:
    return (n,), (group,)


def sides(n: int) -> tuple[int32, int32]:
    """The width and height of a square, or of two side by side."""
    width = 1 << n.bit_length() // 2
    return int32(width), int32(n // width)


def plane(n: int, tile: int = 16) -> Sizes:
    return tuple(map(int, sides(n))), (tile, tile)
