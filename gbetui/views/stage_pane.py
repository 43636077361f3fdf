"""One stage of the compiler, with the cursor or the rows that are linked to it."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.strip import Strip

from gbetui.spans import LiveRange, Rows, Span, Spans, fill, marked, text_of
from gbetui.stages import Stage
from gbetui.views.palette import TINT_COUNT
from gbetui.views.panel import Panel

_MARGIN = 2  # rows kept in view around the cursor
_MAX_OPERANDS = 4
_RANGE_SIGNS = {(True, True): "╶", (True, False): "┬", (False, True): "┴", (False, False): "│"}

# By a row's link to the cursor: its mark, and how much of its tint the gutter and the text get.
_LOOKS = {"cursor": ("▶", 60, 36), "linked": ("•", 48, 24), "plain": (" ", 22, 7)}


class StagePane(Panel):
    @dataclass
    class RowClicked(Message):
        stage: Stage
        row: int

    def __init__(self, stage: Stage) -> None:
        super().__init__(id=stage.name.lower())
        self.stage = stage
        self.rows: Rows | None = None
        self.cursor: int | None = None  # if it is in this stage
        self.linked: Sequence[int] = ()  # in order
        self.pattern: re.Pattern[str] | None = None
        self.live_ranges: Sequence[LiveRange] = ()
        self._wanted_y = 0

    @property
    def line_count(self) -> int:
        return len(self.rows) if self.rows else 0

    def load(self, rows: Rows | None) -> None:
        self.rows, self.cursor, self.linked = rows, None, ()
        self._strips.clear()

    def point(self, cursor: int | None, linked: Sequence[int], y: int, align: bool) -> None:
        """Bring the rows into view: at `y` if `align`, or if they lie far away."""
        self.cursor, self.linked, self._wanted_y = cursor, linked, y
        self._reveal(align)

    def on_resize(self) -> None:
        self._reveal(align=True)

    def _reveal(self, align: bool) -> None:
        rows = self.linked if self.cursor is None else [self.cursor]
        height, top = self.body_height, self.top
        margin = min(_MARGIN, (height - 1) // 4)
        if rows and self.height:
            first = rows[0]
            last = rows[bisect_left(rows, first + height - 2 * margin) - 1]
            if align or last < top - margin or first >= top + height + margin:
                top = first - self._wanted_y
            top = min(max(top, last + margin + 1 - height), first - margin)
        self.scroll_to_line(top)

    def status(self) -> Spans:
        if self.cursor is not None:
            return [Span(f" {self.cursor + 1}/{self.line_count} ", "muted")]
        above = bisect_left(self.linked, self.top)
        below = len(self.linked) - bisect_left(self.linked, self.top + self.body_height)
        counts = {"above": above, "here": len(self.linked) - above - below, "below": below}
        words = ", ".join(f"{count} {where}" for where, count in counts.items() if count)
        return [Span(f" {words} ", "warning" if above or below else "muted")] if words else []

    def scroll_mark(self, lines: range) -> Span:
        if self.line_count > self.body_height and self._is_linked(lines):
            return Span("◆", "accent")
        return super().scroll_mark(lines)

    def _is_linked(self, lines: range) -> bool:
        return bisect_left(self.linked, lines.start) < bisect_left(self.linked, lines.stop)

    def _look(self, index: int) -> str:
        if index == self.cursor:
            return "cursor"
        return "linked" if self._is_linked(range(index, index + 1)) else "plain"

    def line_key(self, index: int) -> Hashable:
        return index, self._look(index), self.pattern, *self._range_marks(index)

    def _range_marks(self, index: int) -> Iterator[Span]:
        for operand, first, last in self.live_ranges:
            sign = _RANGE_SIGNS[index == first, index == last] if first <= index <= last else " "
            yield Span(sign, operand)

    def draw_line(self, index: int, width: int) -> Strip:
        assert self.rows is not None
        row, look, lives = self.rows.row(index), self._look(index), [*self._range_marks(index)]
        line_digits = self.rows.line_digits
        mark, gutter_percent, text_percent = _LOOKS[look]
        if row.tint is not None:
            colour = f"tint{row.tint % TINT_COUNT}"
        else:
            colour = "background" if look == "plain" else "muted"
        base = f"{fill(colour, text_percent)} {look}"
        number = f"{row.line or '':>{line_digits}} " if line_digits else ""
        gutter = [
            Span(mark, "text bold"),
            Span("!", "error bold reverse") if row.is_faulty else Span(" "),
            Span(number, "muted" if look == "plain" else "text bold"),
        ]
        strip = self.palette.strip
        gauge = [*row.gauge, *lives, Span(" " * (_MAX_OPERANDS - len(lives)))] if row.gauge else []
        start = strip(gutter, fill(colour, gutter_percent)) + strip(gauge or [Span(" ")], base)
        room = width - start.cell_length
        note = strip(self._with_finds([Span(f" {row.note} ", "string italic")]), base)
        if not row.note or note.cell_length > room // 2:
            note = Strip([])
        text = strip(self._with_finds(row.spans), base).crop(self.left)
        return Strip.join([start, self.fitted(text, room - note.cell_length, base), note])

    def _with_finds(self, spans: Spans) -> Spans:
        for found in self.pattern.finditer(text_of(spans)) if self.pattern else ():
            spans = marked(spans, *found.span(), "found")
        return spans

    def on_click(self, event: events.Click) -> None:  # type: ignore[override]
        row = self.top + event.y - 1
        if event.y > 0 and event.x < self.width - 1 and row < self.line_count:
            self.post_message(self.RowClicked(self.stage, row))
