"""Long rows folded onto several lines of a pane."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from gbetui.spans import Span, Spans, sliced

_LEAST_COLUMNS = 20
_HANG = 2  # a row's later lines are indented by this much more than its first


class Folds:
    """With no texts, each row is one line."""

    def __init__(self, texts: Sequence[str] = (), width: int = 0) -> None:
        self._texts, self._width = texts, max(width, _LEAST_COLUMNS)
        self._cuts = {
            row: self._cut(text) for row, text in enumerate(texts) if len(text) > self._width
        }
        heights = (len(self._cuts.get(row, "0")) for row in range(len(texts)))
        self._starts = [*accumulate(heights, initial=0)] if self._cuts else []

    def line_of(self, row: int) -> int:
        """The row's first line. The row after the last gives the number of lines."""
        return self._starts[row] if self._starts else row

    def row_at(self, line: int) -> int:
        return bisect_right(self._starts, line) - 1 if self._starts else line

    def part(self, spans: Spans, line: int) -> Spans:
        """What that line shows of its row's spans."""
        row = self.row_at(line)
        if row not in self._cuts:
            return spans
        text, cuts, number = self._texts[row], self._cuts[row], line - self._starts[row]
        end = cuts[number + 1] if number + 1 < len(cuts) else len(text)
        indent = [Span(" " * self._indent(text))] if number else []
        return [*indent, *sliced(spans, cuts[number], end)]

    def _indent(self, text: str) -> int:
        start = text[: self._width]
        return min(len(start) - len(start.lstrip()) + _HANG, self._width // 2)

    def _cut(self, text: str) -> list[int]:
        """Where each line starts: after a space, if there is one in the later half."""
        cuts, room, later_room = [0], self._width, self._width - self._indent(text)
        while len(text) - cuts[-1] > room:
            end = cuts[-1] + room
            cuts.append(text.rfind(" ", end - room // 2, end) + 1 or end)
            room = later_room
        return cuts
