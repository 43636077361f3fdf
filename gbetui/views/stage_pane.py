"""One stage of the compiler, with the cursor or the rows that are linked to it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip

from gbetui.document.settings import Stage
from gbetui.model.spans import (
    LiveRange,
    Row,
    Rows,
    Span,
    Spans,
    fill,
    marked,
    shortened,
    sliced,
    text_of,
    width_of,
)
from gbetui.views.palette import TINT_COUNT
from gbetui.views.panel import Panel

_MARGIN = 2  # lines kept in view around the cursor
_GUTTER_COLUMNS = 3  # besides the line number
_LEAST_COLUMNS = 20
_HANG = 2  # a row's later lines are indented by this much more than its first
_MAX_OPERANDS = 4
_MAX_FINDS = 40  # marked in one row
_RANGE_SIGNS = {(True, True): "╶", (True, False): "┬", (False, True): "┴", (False, False): "│"}

# By a row's link to the cursor: its mark, and how much of its tint the gutter and the text get.
_LOOKS = {
    "cursor": ("▶", 60, 36),
    "counter": ("•", 60, 36),  # linked, and the program counter's
    "linked": ("•", 48, 20),
    "plain": (" ", 22, 7),
}


class StagePane(Panel):
    @dataclass
    class RowClicked(Message):
        pane: "StagePane"
        row: int
        is_double: bool

    def __init__(self, stage: Stage) -> None:
        super().__init__(id=stage.name.lower())
        self.stage = stage
        self.rows: Rows | None = None
        self.cursor: int | None = None  # if it is in this stage
        self.linked: Sequence[int] = ()  # in order
        self.pattern: re.Pattern[str] | None = None
        self.live_ranges: Sequence[LiveRange] = ()
        self.counter: Sequence[int] = ()  # the rows of the program counter, if it is at the cursor
        self._margin: Callable[[range], tuple[Span, ...]] = lambda rows: ()
        self._margin_width = 0
        self._lines = _LineMap()
        self._wanted_y = 0

    @property
    def line_count(self) -> int:
        return len(self._lines)

    @property
    def cursor_y(self) -> int | None:
        """How far down the pane the cursor is."""
        if self.cursor is None or not self.height:
            return None
        return min(max(self._lines.lines_of(self.cursor).start - self.top, 0), self.body_height - 1)

    def load(self, rows: Rows | None) -> None:
        self.rows = rows
        self.cursor = None
        self.linked = ()
        self._map_lines()

    def set_margin(self, margin: Callable[[range], tuple[Span, ...]], width: int) -> None:
        """What stands after the line number, for the rows of a line."""
        self._margin = margin
        if width != self._margin_width:
            self._margin_width = width
            self._map_lines()

    def _map_lines(self) -> None:
        self._strips.clear()
        room = self.body_width - _GUTTER_COLUMNS - (self.rows.line_digits if self.rows else 0)
        room -= self._margin_width
        self._lines = _LineMap(self.rows, room if self.width else 0)

    def point(self, cursor: int | None, linked: Sequence[int], y: int, align: bool) -> None:
        """Bring the rows into view: at `y` if `align`, or if they lie far away."""
        self.cursor = cursor
        self.linked = linked
        self._wanted_y = y
        if self.rows and self.rows.folds is not self._lines.folds:
            self._map_lines()
        self._reveal(align)

    def on_resize(self) -> None:
        self._map_lines()
        self._reveal(align=True)

    def _reveal(self, align: bool) -> None:
        rows = (self.counter or self.linked) if self.cursor is None else [self.cursor]
        height = self.body_height
        top = self.top
        lines = self._lines
        margin = min(_MARGIN, (height - 1) // 4)
        if rows and self.height:
            first = lines.lines_of(rows[0]).start
            fitting = bisect_left(rows, lines.rows_on(first + height - 2 * margin - 1).stop)
            last = lines.lines_of(rows[fitting - 1])[-1]
            if align or last < top - margin or first >= top + height + margin:
                top = first - self._wanted_y
            top = min(max(top, last + margin + 1 - height), first - margin)
        self.scroll_to_line(top)

    def status(self) -> Spans:
        if self.cursor is not None and self.rows:
            return [Span(f" {self.cursor + 1}/{len(self.rows)} ", "muted")]
        here = self._linked_on(range(self.top, self.top + self.body_height))
        counts = {"above": here.start, "here": len(here), "below": len(self.linked) - here.stop}
        words = ", ".join(f"{count} {where}" for where, count in counts.items() if count)
        role = "muted" if len(here) == len(self.linked) else "warning"
        return [Span(f" {words} ", role)] if words else []

    def scroll_mark(self, lines: range) -> Span:
        if self.line_count > self.body_height and self._linked_on(lines):
            return Span("◆", "accent")
        return super().scroll_mark(lines)

    def _linked_on(self, lines: range) -> range:
        """Which of the linked rows show on those lines."""
        first = self._lines.rows_on(lines.start)
        last = self._lines.rows_on(lines.stop - 1)
        return range(bisect_left(self.linked, first.start), bisect_left(self.linked, last.stop))

    def _look(self, line: int) -> str:
        if self._lines.rows_on(line).start == self.cursor:
            return "cursor"
        if any(row in self._lines.rows_on(line) for row in self.counter):
            return "counter"
        return "linked" if self._linked_on(range(line, line + 1)) else "plain"

    def line_key(self, index: int) -> Hashable:
        margin = self._margin(self._lines.rows_on(index))
        return index, self._look(index), self.pattern, margin, *self._range_marks(index)

    def _range_marks(self, line: int) -> Iterator[Span]:
        rows = self._lines.rows_on(line)
        for operand, first, last in self.live_ranges:
            is_live = first < rows.stop and rows.start <= last
            yield Span(_RANGE_SIGNS[first in rows, last in rows] if is_live else " ", operand)

    def draw_line(self, index: int, width: int) -> Strip:
        assert self.rows is not None
        number = self._lines.rows_on(index).start
        look = self._look(index)
        row = self.rows.row(number)
        if row.tint is not None:
            colour = f"tint{row.tint % TINT_COUNT}"
        else:
            colour = "background" if look == "plain" else "muted"
        _, gutter_percent, text_percent = _LOOKS[look]
        base = f"{fill(colour, text_percent)} {look}"

        # With 256 colours a faint tint on dark paper is grey, so the number carries it too.
        ink = colour if row.tint is not None and self.palette.name == "dark" else "muted"
        gutter = _gutter(row, look, ink, self.rows.line_digits)
        margin = self._margin(self._lines.rows_on(index))
        if index > self._lines.lines_of(number).start:
            gutter = [Span(" " * width_of(gutter))]
            margin = (Span(" " * self._margin_width),)
        gauge = [Span(" ")]
        if row.gauge:
            padding = Span(" " * (_MAX_OPERANDS - len(self.live_ranges)))
            gauge = [*row.gauge, *self._range_marks(index), padding]
        segments = self.palette.segments
        start = segments(gutter, fill(colour, gutter_percent)) + segments([*margin, *gauge], base)

        room = width - Segment.get_line_length(start)
        words = shortened(row.note, max(room // 3, room - width_of(row.spans) - 2))
        note_spans = [Span(f" {words} ", "string italic")] if words else []
        note = segments(self._with_finds(note_spans), base)
        text = self.palette.strip(self._lines.part(self._with_finds(row.spans), index), base)
        body = self.fitted(text.crop(self.left), room - Segment.get_line_length(note), base)
        return Strip([*start, *body, *note])

    def _with_finds(self, spans: Spans) -> Spans:
        finds = self.pattern.finditer(text_of(spans)) if self.pattern else iter(())
        for found in islice(finds, _MAX_FINDS):
            spans = marked(spans, *found.span(), "found")
        return spans

    def on_click(self, event: events.Click) -> None:  # type: ignore[override]
        line = self.top + event.y - 1
        if event.y > 0 and event.x < self.width - 1 and line < self.line_count:
            row = self._lines.rows_on(line).start
            self.post_message(self.RowClicked(self, row, event.chain == 2))


def _gutter(row: Row, look: str, ink: str, line_digits: int) -> Spans:
    number = f"{row.line or '':>{line_digits}} " if line_digits else ""
    return [
        Span(_LOOKS[look][0], "text bold"),
        Span("!", "error bold reverse") if row.is_faulty else Span(" "),
        Span(number, ink if look == "plain" else "text bold"),
    ]


class _LineMap:
    """Which lines show which rows: a long row wraps, and folded rows share one line."""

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
