"""Which lines of a pane show which rows: a long row wraps, and folded rows share one line."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from gbetui.model.rows import Rows
from gbetui.model.spans import Span, Spans, sliced, text_of

_LEAST_COLUMNS = 8
_HANG = 2  # a row's later lines are indented by this much more than its first


class _Wrapped:
    """A text in lines. Deep indentation gives way, so that no line is blank."""

    def __init__(self, text: str, width: int) -> None:
        text = text.rstrip()
        blanks = len(text) - len(text.lstrip())
        indent = min(blanks, width // 3)
        self._hang = indent + _HANG
        self._length = len(text)
        self.cuts = [blanks - indent]  # where each line starts
        room = width
        while len(text) - self.cuts[-1] > room:
            end = self.cuts[-1] + room
            space = text.rfind(" ", max(end - room * 3 // 4, blanks), end + 1)
            self.cuts.append(end if space < 0 else len(text) - len(text[space:].lstrip()))
            room = width - self._hang

    def part(self, spans: Spans, number: int) -> Spans:
        start = self.cuts[number]
        end = self.cuts[number + 1] if number + 1 < len(self.cuts) else self._length
        text = text_of(spans)[start:end].rstrip()
        indent = [Span(" " * self._hang)] if number else []
        return [*indent, *sliced(spans, start, start + len(text))]


class LineMap:
    """Long rows wrap in OpenCL C, and wherever `height` lines hold them all.

    In other listings they are cut, but for a few that wrap on request.
    """

    def __init__(self, rows: Rows | None = None, width: int = 0, height: int = 0) -> None:
        self._rows = rows
        self.width = width
        self._room = max(width, _LEAST_COLUMNS)
        self.folds = rows.folds if rows else ()
        self.requested: dict[int, _Wrapped] = {}  # in order
        self._wrap(enumerate(rows.texts_to_wrap if rows and width else ()))
        if rows and width and not rows.texts_to_wrap and self.usual_length <= height:
            self._wrap(self._texts_of(map(self._first_row_on, range(self.usual_length))))
            if self.usual_length > height:
                self._wrap(())

    def _wrap(self, texts: Iterable[tuple[int, str]]) -> None:
        self._wrapped = self._too_long(texts)
        heights = [1] * len(self._rows or ())
        for row, wrapped in self._wrapped.items():
            heights[row] = len(wrapped.cuts)
        for fold in self.folds:
            heights[fold.start : fold.stop - 1] = [0] * (len(fold) - 1)
        self._starts = [*accumulate(heights, initial=0)]

    def _too_long(self, texts: Iterable[tuple[int, str]]) -> dict[int, _Wrapped]:
        return {row: _Wrapped(text, self._room) for row, text in texts if len(text) > self._room}

    def _texts_of(self, rows: Iterable[int]) -> Iterator[tuple[int, str]]:
        """A fold never wraps."""
        for row in rows:
            if self._rows and len(self._plain_rows_on(self._starts[row])) == 1:
                yield row, text_of(self._rows.row(row).spans)

    def _first_row_on(self, line: int) -> int:
        return self._plain_rows_on(line).start

    def wrap_only(self, rows: Iterable[int]) -> None:
        """It takes no longer in a long listing."""
        unwrapped = (row for row in rows if self.width and row not in self._wrapped)
        self.requested = self._too_long(self._texts_of(unwrapped))

    @property
    def usual_length(self) -> int:
        """Whatever is requested."""
        return self._starts[-1]

    def __len__(self) -> int:
        return self._start(len(self._starts) - 1)

    def _start(self, row: int) -> int:
        line = self._starts[row]
        for other, wrapped in self.requested.items():
            if other < row:
                line += len(wrapped.cuts) - 1
        return line

    def lines_of(self, row: int) -> range:
        start = self._start(row)
        return range(start, max(self._start(row + 1), start + 1))

    def rows_on(self, line: int) -> range:
        for row, wrapped in self.requested.items():
            if line > self._starts[row]:
                line = max(line - len(wrapped.cuts) + 1, self._starts[row])
        return self._plain_rows_on(line)

    def _plain_rows_on(self, line: int) -> range:
        last = bisect_right(self._starts, line) - 1
        return range(bisect_left(self._starts, self._starts[last]), last + 1)

    def part(self, spans: Spans, line: int) -> Spans:
        """What that line shows of its row's spans."""
        row = self.rows_on(line).start
        wrapped = self._wrapped.get(row) or self.requested.get(row)
        return wrapped.part(spans, line - self._start(row)) if wrapped else spans
