"""What the app shows while no file is open."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.strip import Strip

from gbetui.model.spans import Span, Spans, clickable, fill, marked, padded, shortened
from gbetui.views.canvas import Canvas

_COLUMNS = 76
_LABEL_COLUMNS = 13
_LONGEST_LABEL = 28
_TAGLINE = "See what a compiler makes of your kernel for an Intel GPU."
_ROWS_FOR_EMBLEM = 20


class StartEntry(NamedTuple):
    label: str
    about: str
    call: str


class StartPage(Canvas):
    def __init__(self) -> None:
        super().__init__(id="start")
        self._tasks: Sequence[StartEntry] = ()
        self._recent: Sequence[StartEntry] = ()
        self._cursor = 0  # among both

    def show(self, tasks: Sequence[StartEntry], recent: Sequence[StartEntry], cursor: int) -> None:
        self._tasks = tasks
        self._recent = recent
        self._cursor = cursor
        self.redraw()

    def _lines(self) -> list[Spans]:
        """Those in view: in the middle of the page if all fit, and else around the cursor."""
        lines = [[Span("  gbetui  ", "accent bold"), Span(_TAGLINE)], []]
        if self.height >= _ROWS_FOR_EMBLEM:
            lines += [*_emblem(), []]
        entries = [*self._tasks, *self._recent]
        longest = min(max(len(entry.label) + 2 for entry in entries), _LONGEST_LABEL)
        cursor_line = 0
        for number, entry in enumerate(entries):
            if number == len(self._tasks):
                lines += [[], [Span("  Recent files", "muted")]]
            if number == self._cursor:
                cursor_line = len(lines)
            lines.append(self._entry(entry, max(longest, _LABEL_COLUMNS), number == self._cursor))
        blanks: list[Spans] = [[]] * ((self.height - len(lines)) * 2 // 5)
        return blanks + lines[max(cursor_line + 1 - self.height, 0) :]

    def _entry(self, entry: StartEntry, label_columns: int, is_current: bool) -> Spans:
        width = min(self.width, _COLUMNS)
        label = Span(shortened(entry.label, label_columns - 2).ljust(label_columns), "accent bold")
        about = Span(shortened(entry.about, width - label_columns - 2), "muted")
        spans = padded([Span("▶ " if is_current else "  "), label, about], width)
        if is_current:
            spans = marked(spans, 0, width, f"{fill('accent', 25)} cursor")
        return clickable(spans, entry.call)

    def draw_row(self, y: int) -> Strip:
        lines = self._lines() if self._tasks else []
        indent = Span(" " * ((self.width - _COLUMNS) // 2))
        spans = [indent, *lines[y]] if y < len(lines) else []
        return self.fitted(self.palette.strip(spans), self.width)


def _emblem() -> list[Spans]:
    """An instruction and its region picture."""
    destination = [Span("  dst   ", "dst bold")]
    source = [Span("  src0  ", "src0 bold")]
    for lane in range(8):
        destination += [Span(f"[{lane} ]", f"dst {fill('dst', 20)}"), Span("· · ", "rule")]
        source.append(Span(f"[{lane}     ]", f"src0 {fill('src0', 20)}"))
    return [[Span("  mov (8) r2.0<2>:w r4.0<8;8,1>:d", "muted")], destination, source]
