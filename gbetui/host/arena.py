"""Memory that the host and the server share. It holds all buffers, so mapping one copies nothing.

It is a sparse file with no name: only the pages in use take room.
"""

import mmap
import os
import weakref
from bisect import bisect
from functools import cache

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from gbetui.host.link import Link

ALIGNMENT = 128  # that of `long16`
_MAX_CAPACITY = 16 << 30
_LEAST_GIVEN_BACK = 256 << 10  # to the system. A smaller block is cheaper to clear than to fault in


@cache
def capacity() -> int:
    """The device's global memory: half of the machine's."""
    return min(os.sysconf("SC_PHYS_PAGES") // 2 * mmap.PAGESIZE, _MAX_CAPACITY)


class Block:
    """Zeros at first. Its bytes go back to the arena when nothing refers to it."""

    def __init__(self, data: NDArray[np.uint8], address: int) -> None:
        self.data = data
        self.address = address  # in the host


class Arena:
    def __init__(self, descriptor: int, link: Link) -> None:
        size = 2 * capacity()  # with room for gaps
        try:
            os.ftruncate(descriptor, size)
            self._mapping = mmap.mmap(descriptor, size)
        except OSError as problem:
            raise Error(f"cannot reserve memory for buffers: {problem.strerror}") from None
        self._mapping.madvise(mmap.MADV_DONTDUMP)
        self._address = link.map_arena(size)
        if not self._address:
            raise Error(f"the program cannot reserve {size >> 30} GiB of addresses for buffers")
        self._bytes = np.frombuffer(self._mapping, np.uint8)
        self._gaps = [(0, size)]  # each a start and an end, in order
        self._returned: list[tuple[int, int]] = []  # a finaliser may run at any point
        self._used = 0

    def allocate(self, size: int) -> Block:
        """Raises MemoryError. A block of a page or more starts on one, as hosts often expect."""
        while self._returned:
            self._add_gap(*self._returned.pop())
        alignment = mmap.PAGESIZE if size >= mmap.PAGESIZE else ALIGNMENT
        # With spare bytes, so that a host's small overrun spoils no other block.
        length = size + -size % ALIGNMENT + ALIGNMENT
        for index, (first, limit) in enumerate(self._gaps):
            start = first + -first % alignment
            end = start + length
            if end <= limit and self._used + size <= capacity():
                self._gaps[index : index + 1] = [(end, limit)] if end < limit else []
                self._used += end - first
                block = Block(self._bytes[start : start + size], self._address + start)
                weakref.finalize(block, self._release, first, end)
                return block
        raise MemoryError

    def _release(self, start: int, end: int) -> None:
        first_page = start + -start % mmap.PAGESIZE
        pages_end = end - end % mmap.PAGESIZE
        if end - start < _LEAST_GIVEN_BACK:
            self._bytes[start:end] = 0
        else:
            self._bytes[start:first_page] = 0
            self._bytes[pages_end:end] = 0
            self._mapping.madvise(mmap.MADV_REMOVE, first_page, pages_end - first_page)
        self._returned.append((start, end))

    def _add_gap(self, start: int, end: int) -> None:
        self._used -= end - start
        index = bisect(self._gaps, (start, end))
        if index < len(self._gaps) and self._gaps[index][0] == end:
            end = self._gaps.pop(index)[1]
        if index and self._gaps[index - 1][1] == start:
            index -= 1
            start = self._gaps.pop(index)[0]
        self._gaps.insert(index, (start, end))
