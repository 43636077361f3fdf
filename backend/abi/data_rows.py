"""Cutting program-scope data into rows for a text. A variable may be many megabytes of zeros."""

from collections.abc import Iterator
from itertools import groupby

_ZERO_BLOCK = bytes(1024)  # a multiple of any row


def data_rows(data: bytes, width: int) -> Iterator[tuple[int, bytes | int]]:
    """Each with its offset. A long run of zeros comes as its length."""
    size = len(_ZERO_BLOCK)
    blocks = range(0, len(data), size)
    for is_zero, run in groupby(blocks, lambda at: data.startswith(_ZERO_BLOCK, at)):
        starts = [*run]
        first = starts[0]
        end = min(starts[-1] + size, len(data))
        if is_zero:
            yield first, end - first
        else:
            yield from ((at, data[at : at + width]) for at in range(first, end, width))
