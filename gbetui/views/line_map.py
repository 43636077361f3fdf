"""Which lines of a pane show which rows: a long row wraps, and folded rows share one line."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from gbetui.model.rows import Rows
from gbetui.model.spans import Span, Spans, sliced, text_of

_LEAST_COLUMNS = 8
_COMMENT = "// "
_WORD = re.compile(r"\S")
_HANG = 2  # a row's later lines are indented by this much more than its first


class _Wrapped:
    """A text in lines. Deep indentation gives way, so that no line is blank."""

    def __init__(self, text: str, width: int) -> None:
        self._text = text.rstrip()
        self._blanks = len(self._text) - len(self._text.lstrip())
        self._indent = min(self._blanks, width // 3)
        is_comment = self._text.startswith(_COMMENT, self._blanks)
        self._hang = self._indent + (len(_COMMENT) if is_comment else _HANG)
        self.cuts = self._cut(width)  # where each line starts
        if is_comment:  # prose reads better in even lines than with a last word alone
            for narrower in range(width - 1, max(width // 2, self._hang + _LEAST_COLUMNS), -1):
                cuts = self._cut(narrower)
                if len(cuts) > len(self.cuts) or any(text[cut - 1] != " " for cut in cuts[1:]):
                    break
                self.cuts = cuts

    def _cut(self, width: int) -> list[int]:
        text = self._text
        cuts = [self._blanks - self._indent]
        room = width
        while len(text) - cuts[-1] > room:
            end = cuts[-1] + room
            space = text.rfind(" ", max(end - room * 3 // 4, self._blanks), end + 1)
            word = _WORD.search(text, space) if space >= 0 else None
            cuts.append(word.start() if word else end)
            room = width - self._hang
        return cuts

    def part(self, spans: Spans, number: int) -> Spans:
        start = self.cuts[number]
        end = self.cuts[number + 1] if number + 1 < len(self.cuts) else len(self._text)
        text = self._text[start:end].rstrip()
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
