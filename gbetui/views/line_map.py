"""Which lines of a pane show which rows: a long row wraps, and folded rows share one line."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from gbetui.model.spans import Rows, Span, Spans, sliced

_LEAST_COLUMNS = 20
_HANG = 2  # a row's later lines are indented by this much more than its first


class LineMap:
    def __init__(self, rows: Rows | None = None, width: int = 0) -> None:
        self._texts: Sequence[str] = rows.texts_to_wrap if rows and width else ()
        self._width = max(width, _LEAST_COLUMNS)
        self._cuts = {
            row: self._cut(text) for row, text in enumerate(self._texts) if len(text) > self._width
        }
        self.folds = rows.folds if rows else ()
        heights = [1] * len(rows or ())
        for row, cuts in self._cuts.items():
            heights[row] = len(cuts)
        for fold in self.folds:
            heights[fold.start : fold.stop - 1] = [0] * (len(fold) - 1)
        self._starts = [*accumulate(heights, initial=0)]

    def __len__(self) -> int:
        return self._starts[-1]

    def lines_of(self, row: int) -> range:
        start = self._starts[row]
        return range(start, max(self._starts[row + 1], start + 1))

    def rows_on(self, line: int) -> range:
        last = bisect_right(self._starts, line) - 1
        return range(bisect_left(self._starts, self._starts[last]), last + 1)

    def part(self, spans: Spans, line: int) -> Spans:
        """What that line shows of its row's spans."""
        row = self.rows_on(line).start
        if row not in self._cuts:
            return spans
        text = self._texts[row]
        cuts = self._cuts[row]
        number = line - self._starts[row]
        end = cuts[number + 1] if number + 1 < len(cuts) else len(text)
        indent = [Span(" " * self._indent(text))] if number else []
        return [*indent, *sliced(spans, cuts[number], end)]

    def _indent(self, text: str) -> int:
        start = text[: self._width]
        return min(len(start) - len(start.lstrip()) + _HANG, self._width // 2)

    def _cut(self, text: str) -> list[int]:
        """Where each line starts: after a space, if there is one in the later half."""
        cuts = [0]
        room = self._width
        later_room = self._width - self._indent(text)
        while len(text) - cuts[-1] > room:
            end = cuts[-1] + room
            cuts.append(text.rfind(" ", end - room // 2, end) + 1 or end)
            room = later_room
        return cuts
