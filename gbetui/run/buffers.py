"""A buffer before and after a run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backend.abi.copies import pieces
from backend.abi.images import Image
from backend.abi.triples import Array
from backend.base.wording import counted


@dataclass
class Buffer:
    """A buffer or an image among the arguments, or one register of bare code."""

    name: str
    before: Array
    after: Array
    row_length: int = 0  # if the data is seen best as a matrix
    image: Image | None = None  # whose array is `after`

    @property
    def change_count(self) -> int:
        return self._changes[0]

    @property
    def first_change(self) -> int:
        """0 if there is none."""
        return self._changes[1]

    @cached_property
    def _changes(self) -> tuple[int, int]:
        count = 0
        first = 0
        after = self.after.reshape(-1)
        for places, before in pieces(self.before):
            differs = differing(before, after[places])
            if not count and differs.any():
                first = places.start + int(np.argmax(differs))
            count += int(np.count_nonzero(differs))
        return count, first

    @property
    def summary(self) -> str:
        changes = f"{self.change_count:,} changed" if self.change_count else "unchanged"
        if self.image:
            changes = f"{counted(self.change_count, 'value')} changed"
            return f"{self.image}, {changes if self.change_count else 'unchanged'}"
        return f"{self.after.dtype.name}[{self.after.size}], {changes}"


UNDEFINED = "the result is undefined: the code breaks a rule, so hardware may give anything"


def count_changes(buffers: Iterable[Buffer]) -> None:
    """Large buffers take a while, so a run does it, and not the thread that shows them."""
    for buffer in buffers:
        buffer.change_count  # noqa: B018 (it is cached)


def differing(before: Array, after: Array) -> Array:
    """For each element. Bits are compared, so a NaN equals itself and 0.0 is not -0.0."""
    word = np.dtype(f"u{math.gcd(after.itemsize, 8)}")
    differs = np.asarray(before.view(word) != after.view(word))
    if word.itemsize == after.itemsize:
        return differs
    return np.asarray(differs.reshape(-1, after.itemsize // word.itemsize).any(axis=1))


def format_number(number: np.generic) -> str:
    """The shortest text that gives the same number back."""
    return str(number).removesuffix(".0")
