"""One stage of the compiler, with the cursor or the rows that are linked to it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip

from gbetui.document.settings import Stage
from gbetui.model.arrangement import ColumnNeed
from gbetui.model.jumps import RowJump
from gbetui.model.rows import LiveRange, Row, Rows
from gbetui.model.spans import Span, Spans, fill, marked, padded, shortened, text_of, width_of
from gbetui.model.wait_arrows import Partner, WaitArrows
from gbetui.views.gutter import Gutter, gutter_of
from gbetui.views.line_map import LineMap
from gbetui.views.palette import TINT_COUNT
from gbetui.views.panel import Panel

_MARGIN = 2  # lines kept in view around the cursor
_EDGE_COLUMNS = 1  # the scroll bar
_LEAST_SOURCE_COLUMNS = 28
_LEAST_CODE_COLUMNS = 48
_LEAST_PROFILED_COLUMNS = 36  # a profile is mostly read in Source
_MOST_UNFOCUSED_COLUMNS = 72
_LEAST_NOTE_COLUMNS = 24  # a shorter note shows whole, or not at all
_ROWS_FOR_HEADER = 6  # a lower pane has none
_ROWS_TO_SPARE_HEADER = 8
_MAX_WHOLE_ROWS = 12  # of the linked ones. More than these are cut, not wrapped
_HEADER = fill("bar", 55)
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
        self.wait_arrows = WaitArrows()
        # Linked rows that stand out and stay in view: the program counter's, or the costliest.
        self.counter: Sequence[int] = ()
        self.is_profiled = False
        self._margin: Callable[[range], tuple[Span, ...]] = lambda rows: ()
        self.subject = ""  # the header of the text. Without one, the gutter has none either
        self.caption: Spans = []  # for the right end of the title
        self._margin_header = ""
        self._gutter = Gutter()
        self._lines = LineMap()
        self._chosen_jumps: tuple[RowJump, ...] = ()
        self._fitted_to: tuple[int, int] | None = None  # columns and rows
        self._size_ahead: tuple[int, int] | None = None
        self._wanted_y = 0

    @property
    def line_count(self) -> int:
        return len(self._lines)

    @property
    def title_rows(self) -> int:
        """A low pane that must scroll does without the header, unless its margin needs one."""
        wanted = 0 if self._margin_header.strip() else self._lines.usual_length + 2
        least = max(min(wanted, _ROWS_TO_SPARE_HEADER), _ROWS_FOR_HEADER)
        return 2 if self.subject and self.height >= least else 1

    @property
    def wanted_height(self) -> int:
        """With a line to spare for a row that wraps at the cursor."""
        return max(self._lines.usual_length + 3, _ROWS_FOR_HEADER)

    @property
    def least_height(self) -> int:
        """For the title and every row."""
        rows = self._lines.usual_length + 1
        return rows + (rows + 1 >= _ROWS_FOR_HEADER)

    def _full_gutter(self) -> Gutter:
        assert self.rows is not None
        gutter = gutter_of(self.rows, self._margin_header)
        return gutter.without_registers() if self.is_profiled else gutter

    def need(self, is_focused: bool) -> ColumnNeed:
        """Text that wraps loses nothing in fewer columns, so it asks for less."""
        assert self.rows is not None
        gutter = self._full_gutter()
        usual, long, longest = self.rows.widths
        frame = gutter.width + _EDGE_COLUMNS
        least = gutter.narrowed(0).width + _EDGE_COLUMNS
        if self.stage is Stage.SOURCE:
            enough = max(usual, _LEAST_SOURCE_COLUMNS)
            return ColumnNeed(least + _LEAST_SOURCE_COLUMNS, frame + enough, frame + longest)
        enough = long if is_focused else min(long, _MOST_UNFOCUSED_COLUMNS)
        least += _LEAST_PROFILED_COLUMNS if self.is_profiled else _LEAST_CODE_COLUMNS
        return ColumnNeed(least, frame + enough, frame + longest)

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
        self._fitted_to = None
        self._lines = LineMap()

    def set_margin(self, margin: Callable[[range], tuple[Span, ...]], header: str) -> None:
        """What stands after the line number, for the rows of a line. It is as wide as `header`."""
        self._margin = margin
        if header != self._margin_header:
            self._margin_header = header
            self._fitted_to = None

    def size_ahead(self, width: int, most_rows: int) -> None:
        """For an owner that sets the height by `wanted_height`, before the pane has its size."""
        self._size_ahead = width, most_rows
        self._fit()

    def _fit(self) -> None:
        rows = self.rows
        size = self._size_ahead or (self.width, self.height)
        if rows is None or (size == self._fitted_to and rows.folds is self._lines.folds):
            return
        self._fitted_to = size
        width, height = size
        self._strips.clear()
        room = width - _EDGE_COLUMNS
        self._gutter = self._full_gutter().narrowed(room - rows.widths.usual)
        self._lines = LineMap(rows, max(room - self._gutter.width, 1) if width else 0, height - 2)

    def point(self, cursor: int | None, linked: Sequence[int], y: int, align: bool) -> None:
        """Bring the rows into view: at `y` if `align`, or if they lie far away."""
        self.cursor = cursor
        self.linked = linked
        self._wanted_y = y
        self._fit()
        self._reveal(align)

    def on_resize(self) -> None:
        self._fit()
        self._reveal(align=True)

    def _follow_cursor(self, rows: Sequence[int]) -> None:
        """The rows at the cursor show whole, and their jumps stand out."""
        rows = rows if len(rows) <= _MAX_WHOLE_ROWS else ()
        self._lines.wrap_only(rows)
        if self.rows:
            leaving = self.rows.jumps.leaving
            self._chosen_jumps = (*(jump for row in rows for jump in leaving(range(row, row + 1))),)

    def _reveal(self, align: bool) -> None:
        rows = (self.counter or self.linked) if self.cursor is None else [self.cursor]
        self._follow_cursor(rows)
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
            margin = max(min(margin, (height - 1 - last + first) // 2), 0)
            top = min(max(top, last + margin + 1 - height), first - margin)
        self.scroll_to_line(top)

    def status(self) -> Spans:
        """The fullest form that fits beside the tabs."""
        room = self.width - 2 - width_of(self.heading) - width_of(self.caption)
        role = "warning" if self.cursor is None else "muted"
        forms = (Span(f" {text} ", role) for text in self._status_texts())
        return [*self.caption, *islice((form for form in forms if len(form.text) <= room), 1)]

    def _status_texts(self) -> list[str]:
        if self.cursor is not None and self.rows:
            place = f"{self.cursor + 1}/{len(self.rows)}"
            return [f"row {place}", place]
        in_view = self._linked_on(range(self.top, self.top + self.body_height))
        counts = {"↑": in_view.start, "↓": len(self.linked) - in_view.stop}
        hidden = " ".join(f"{arrow}{count:,}" for arrow, count in counts.items() if count)
        noun = "row" if sum(counts.values()) == 1 else "rows"
        return [f"{hidden} more linked {noun}", f"{hidden} more"] if hidden else []

    def scroll_marks(self, cells: Sequence[range]) -> Spans:
        marks = super().scroll_marks(cells)
        for y, lines in enumerate(cells if self.linked else ()):
            if self._linked_on(lines):
                marks[y] = Span("◆", "accent")
        return marks

    def _linked_on(self, lines: range) -> range:
        """Which of the linked rows show on those lines."""
        first = self._lines.rows_on(lines.start)
        last = self._lines.rows_on(lines.stop - 1)
        return range(bisect_left(self.linked, first.start), bisect_left(self.linked, last.stop))

    def _look(self, rows: range) -> str:
        if rows.start == self.cursor:
            return "cursor"
        if self.counter and any(row in rows for row in self.counter):
            return "counter"
        is_linked = bisect_left(self.linked, rows.start) < bisect_left(self.linked, rows.stop)
        return "linked" if is_linked else "plain"

    def line_key(self, index: int) -> Hashable:
        """It leaves out the index, since lines move whenever another row wraps at the cursor."""
        rows = self._lines.rows_on(index)
        lines = self._lines.lines_of(rows.start)
        part = index - lines.start, len(lines), rows.start in self._lines.requested
        columns = self._changing_columns(rows, index == lines.start)
        return (
            rows,
            part,
            self._look(rows),
            self.pattern,
            columns,
            self.wait_arrows.partner_in(rows),
        )

    def _changing_columns(self, rows: range, is_first_line: bool) -> tuple[tuple[Span, ...], ...]:
        """The margin, the live ranges, the jumps and the waits."""
        assert self.rows is not None
        margin = self._margin(rows) if is_first_line else ()
        ranges = self._range_marks(rows, is_first_line) if self._gutter.ranges else ()
        jumps = self.rows.jumps.spans(rows, self._chosen_jumps, is_first_line)
        return margin, (*ranges,), jumps, self.wait_arrows.spans(rows, is_first_line)

    def _range_marks(self, rows: range, is_first_line: bool) -> Iterator[Span]:
        for operand, first, last in self.live_ranges:
            if is_first_line:
                is_live = first < rows.stop and rows.start <= last
                yield Span(_RANGE_SIGNS[first in rows, last in rows] if is_live else " ", operand)
            else:
                yield Span("│" if first < rows.stop <= last else " ", operand)

    def draw_titles(self) -> list[Strip]:
        titles = super().draw_titles()
        if self.title_rows == len(titles):
            return titles
        key = "header", self.subject, self.width, self.palette
        if key not in self._strips:
            self._strips[key] = self._draw_header()
        return [*titles, self._strips[key]]

    def _draw_header(self) -> Strip:
        header = Span(self._gutter.header(self._margin_header), "muted")
        subject = Span(self.subject if len(self.subject) <= self._lines.width else "", "comment")
        line = self.fitted(self.palette.strip([header, subject], _HEADER), self.width - 1, _HEADER)
        return line + self.palette.strip([Span("│", "rule")])

    def draw_line(self, index: int, width: int) -> Strip:
        assert self.rows is not None
        rows = self._lines.rows_on(index)
        lines = self._lines.lines_of(rows.start)
        look = self._look(rows)
        row = self.rows.row(rows.start)
        if row.tint is not None:
            colour = f"tint{row.tint % TINT_COUNT}"
        else:
            colour = "background" if look == "plain" else "muted"
        _, gutter_percent, text_percent = _LOOKS[look]
        base = f"{fill(colour, text_percent)} {look}"

        # With 256 colours a faint tint on dark paper is grey, so the number carries it too.
        ink = colour if row.tint is not None and self.palette.name == "dark" else "muted"
        marks = self._marks(row, look, ink)
        labelled = row
        if index > lines.start:
            marks = [Span(" " * width_of(marks))]
            labelled = Row([])
        segments = self.palette.segments
        start = segments(marks, fill(colour, gutter_percent))
        start += segments(self._columns(labelled, rows, index == lines.start), base)

        room = width - Segment.get_line_length(start)
        text = self.palette.strip(self._lines.part(self._with_finds(row.spans), index), base)
        text = text.crop(self.left)
        words = _notes(self.wait_arrows.partner_in(rows), row.note, room - text.cell_length)
        note = segments(self._with_finds(words if index == lines[-1] else []), base)
        body = self.fitted(text, room - Segment.get_line_length(note), base)
        return Strip([*start, *body, *note]).crop(0, width)

    def _marks(self, row: Row, look: str, ink: str) -> Spans:
        number = f"{row.line_label} ".rjust(self._gutter.number) if self._gutter.number else ""
        return [
            Span(_LOOKS[look][0], "text bold"),
            Span("!", "error bold reverse") if row.is_faulty else Span(" "),
            Span(number, ink if look == "plain" else "text bold"),
        ]

    def _columns(self, row: Row, rows: range, is_first_line: bool) -> Spans:
        gutter = self._gutter
        margin, ranges, jumps, waits = self._changing_columns(rows, is_first_line)
        spans = padded([*margin], gutter.margin)
        if gutter.gauge:
            indent = Span(" " * (gutter.gauge - width_of(row.gauge)))
            spans += padded([indent, *row.gauge], gutter.gauge)
        spans += padded([*ranges], gutter.ranges)
        if gutter.offset:
            spans.append(Span(row.offset.rjust(gutter.offset), "muted"))
        if gutter.jumps:
            spans += [Span(" "), *jumps]
        if gutter.waits:
            spans += padded([Span(" "), *waits], gutter.waits)
        return [*spans, Span(" ")]

    def _with_finds(self, spans: Spans) -> Spans:
        finds = self.pattern.finditer(text_of(spans)) if self.pattern else iter(())
        for found in islice(finds, _MAX_FINDS):
            spans = marked(spans, *found.span(), "found")
        return spans

    def on_click(self, event: events.Click) -> None:  # type: ignore[override]
        y = event.y - self.title_rows
        line = self.top + y
        if y >= 0 and event.x < self.width - 1 and line < self.line_count:
            row = self._lines.rows_on(line).start
            self.post_message(self.RowClicked(self, row, event.chain == 2))


def _notes(partner: Partner | None, note: str, room: int) -> Spans:
    """A tie to the cursor's instruction comes before the row's own note."""
    label = Span("")
    if partner:
        text = _fitted_note(partner.label, room) or _fitted_note(partner.short_label, room)
        label = Span(text, partner.tie.role)
    return [label, Span(_fitted_note(note, room - len(label.text)), "string italic")]


def _fitted_note(note: str, room: int) -> str:
    """It takes only what the code leaves."""
    room -= 2
    is_readable = note and room >= min(len(note), _LEAST_NOTE_COLUMNS)
    return f" {shortened(note, room)} " if is_readable else ""
