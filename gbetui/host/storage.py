"""The bytes behind a buffer or an image: in the arena, and perhaps in the host's own memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbetui.host.arena import Block
from gbetui.host.link import Extent, Link, Pitched

# What unset bytes hold while they are mapped for writing, so that the host's writes show.
_BAIT = np.array([0xA5, 0x5B, 0xD7, 0xE3], np.uint8)


class Mirror(NamedTuple):
    """The memory of `CL_MEM_USE_HOST_PTR`. It has the truth between commands."""

    place: Pitched
    extent: Extent | None = None  # of an image whose rows have gaps in the host


def packed(extent: Extent, start: int = 0) -> Pitched:
    return Pitched(start, extent.width, extent.width * extent.rows)


def rows_of(array: NDArray[np.generic], extent: Extent, place: Pitched) -> NDArray[np.generic]:
    """A view, for an array of one byte an item."""
    strides = place.slice_pitch, place.row_pitch, 1
    return np.ndarray(extent[::-1], array.dtype, array, place.start, strides)


class Storage:
    def __init__(self, link: Link, block: Block, mirror: Mirror | None = None) -> None:
        self._link = link
        self._block = block
        self.data = block.data
        self.address = block.address
        self.mirror = mirror
        self.unset: NDArray[np.bool_] | None = None  # by byte, while that is tracked
        self._baited: list[slice] = []

    def track_unset(self) -> None:
        self.unset = np.ones(self.data.size, np.bool_)

    def pull(self, start: int, end: int) -> None:
        """Before a command: takes in what the host has written since the last."""
        if self.mirror:
            extent, ours, theirs = self._mirrored(start, end)
            self._link.copy(extent, ours, theirs)
        for span in self._baited:
            self._notice_writes(span)

    def push(self, start: int, end: int) -> None:
        """After a command that wrote those bytes."""
        if self.mirror:
            extent, ours, theirs = self._mirrored(start, end)
            self._link.copy(extent, theirs, ours)

    def mark_set(self, extent: Extent, place: Pitched) -> None:
        if self.unset is not None:
            rows_of(self.unset, extent, place)[...] = False

    def begin_writes(self, span: slice) -> None:
        """The host has mapped these bytes for writing."""
        if self.unset is not None and self.unset[span].any():
            self.pull(span.start, span.stop)
            np.copyto(self.data[span], _bait_for(span), where=self.unset[span])
            self._baited.append(span)

    def end_writes(self, span: slice) -> None:
        if self.unset is not None and span in self._baited:
            self._notice_writes(span)
            self._baited.remove(span)
            if not self._baited:
                np.copyto(self.data[span], 0, where=self.unset[span])

    def _notice_writes(self, span: slice) -> None:
        """A byte may be written with the bait's own value, so its dword's other bytes count too."""
        assert self.unset is not None
        unset = self.unset[span]
        is_baited = (self.data[span] == _bait_for(span)) & unset
        margins = span.start % len(_BAIT), -span.stop % len(_BAIT)
        dwords = np.pad(is_baited, margins).reshape(-1, len(_BAIT)).all(axis=1)
        unset &= dwords.repeat(len(_BAIT))[margins[0] :][: unset.size]

    def _mirrored(self, start: int, end: int) -> tuple[Extent, Pitched, Pitched]:
        assert self.mirror
        place, extent = self.mirror
        if extent:
            return extent, packed(extent, self.address), place
        return Extent(end - start), Pitched(self.address + start), Pitched(place.start + start)


def _bait_for(span: slice) -> NDArray[np.uint8]:
    size = span.stop - span.start
    return np.tile(np.roll(_BAIT, -span.start), size // len(_BAIT) + 1)[:size]
