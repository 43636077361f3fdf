"""The arrows from branches to their targets, drawn beside a listing."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from gbetui.model.spans import Span

MAX_TRACKS = 4  # arrows side by side. A jump that finds none free shows only its ends
_MAX_CACHED_LINES = 1000

_UP = 1
_DOWN = 2
_LEFT = 4
_RIGHT = 8
_THIN = " │││─╯╮┤─╰╭├─┴┬┼"  # by the sum of the directions that a cell joins
_THICK = " ┃┃┃━┛┓┫━┗┏┣━┻┳╋"


class RowJump(NamedTuple):
    """From a row to a row."""

    source: int
    target: int


class _Arrow(NamedTuple):
    """All jumps to one row from one side."""

    first: int
    last: int
    ends: Sequence[int]  # in order


class Jumps:
    """Drawing a line costs a few binary searches, however long the listing is."""

    def __init__(self, jumps: Iterable[RowJump] = ()) -> None:
        self._jumps = sorted(jumps)
        self._targets = sorted({jump.target for jump in self._jumps})
        self._tracks: list[list[_Arrow]] = []  # from the right; those of one do not overlap
        self._track_of: dict[RowJump, int] = {}  # of those that found one
        self._cached_line = lru_cache(_MAX_CACHED_LINES)(self._line)
        groups: dict[tuple[int, bool], list[RowJump]] = {}
        for jump in self._jumps:
            groups.setdefault((jump.target, jump.source < jump.target), []).append(jump)
        arrows = [(_arrow_of(group), group) for group in groups.values()]
        for arrow, group in sorted(arrows, key=lambda pair: pair[0].last - pair[0].first):
            if (track := self._place(arrow)) is not None:
                self._track_of |= dict.fromkeys(group, track)

    def _place(self, arrow: _Arrow) -> int | None:
        """Short arrows come first, and so lie nearest to the code."""
        for number in range(MAX_TRACKS):
            if number == len(self._tracks):
                self._tracks.append([])
            if not _crossing(self._tracks[number], range(arrow.first, arrow.last + 1)):
                insort(self._tracks[number], arrow)
                return number
        return None

    @property
    def width(self) -> int:
        return len(self._tracks) + 1 if self._tracks else 0

    def leaving(self, rows: range) -> Sequence[RowJump]:
        start = bisect_left(self._jumps, (rows.start,))
        return self._jumps[start : bisect_left(self._jumps, (rows.stop,), start)]

    def spans(
        self, rows: range, chosen: Sequence[RowJump], is_first_line: bool
    ) -> tuple[Span, ...]:
        """For a line that shows those rows. The `chosen` jumps are drawn thick."""
        if not self._tracks:
            return ()
        here = (jump for jump in chosen if min(jump) < rows.stop and rows.start <= max(jump))
        return self._cached_line(rows, (*here,), is_first_line)

    def _line(
        self, rows: range, chosen: Sequence[RowJump], is_first_line: bool
    ) -> tuple[Span, ...]:
        thin = [0] * self.width
        thick = [0] * self.width
        for number, track in enumerate(self._tracks):
            for arrow in _crossing(track, rows):
                _draw(thin, number, arrow, rows, is_first_line)
        for jump in chosen:
            track_number = self._track_of.get(jump, MAX_TRACKS - 1)
            _draw(thick, track_number, _arrow_of([jump]), rows, is_first_line)
        cells = [
            Span(_THICK[strong], "warning bold") if strong else Span(_THIN[weak], "muted")
            for weak, strong in zip(thin, thick, strict=True)
        ]
        if is_first_line:
            cells[0] = self._tip(rows, chosen) or cells[0]
        return (*reversed(cells),)

    def _tip(self, rows: range, chosen: Sequence[RowJump]) -> Span | None:
        if any(jump.target in rows for jump in chosen):
            return Span("►", "warning bold")
        if _has_any(self._targets, rows):
            return Span("►", "muted")
        for jump in self.leaving(rows):
            if jump not in self._track_of and jump not in chosen:
                return Span("↓" if jump.target > jump.source else "↑", "muted")
        return None


def _arrow_of(jumps: Sequence[RowJump]) -> _Arrow:
    ends = sorted({row for jump in jumps for row in jump})
    return _Arrow(ends[0], ends[-1], ends)


def _crossing(track: Sequence[_Arrow], rows: range) -> Sequence[_Arrow]:
    start = bisect_left(track, rows.start, key=lambda arrow: arrow.last)
    return track[start : bisect_right(track, rows.stop - 1, key=lambda arrow: arrow.first)]


def _has_any(ordered: Sequence[int], rows: range) -> bool:
    return bisect_left(ordered, rows.start) < bisect_left(ordered, rows.stop)


def _draw(cells: list[int], track: int, arrow: _Arrow, rows: range, is_first_line: bool) -> None:
    """The cells count from the right, and the first holds the tip."""
    if arrow.last < rows.start or arrow.first >= rows.stop:
        return
    column = track + 1
    goes_on = arrow.last >= rows.stop
    if not is_first_line:
        cells[column] |= _UP | _DOWN if goes_on else 0
        return
    cells[column] |= _UP if arrow.first < rows.start else 0
    cells[column] |= _DOWN if goes_on else 0
    if _has_any(arrow.ends, rows):
        cells[column] |= _RIGHT
        for nearer in range(column):
            cells[nearer] |= _LEFT | _RIGHT
