"""A title over lines that scroll. Only the lines in view are ever made."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from textual import events
from textual.strip import Strip

from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Page, Span, Spans, width_of
from gbetui.views.canvas import Canvas

_WHEEL_LINES = 3
_SIDESTEP = 8
_MAX_CACHED_ROWS = 2000
_THUMB = Span("┃", "muted")


class Panel(Canvas):
    def __init__(self, id: str | None = None, is_framed: bool = False) -> None:
        super().__init__(id)
        self._strips: dict[Hashable, Strip] = {}
        self._rule = " " if is_framed else "─"
        self._corner = " " if is_framed else "╮"
        self._edge = Span(" " if is_framed else "│", "rule")
        self.page: Page = []
        self.heading: Spans = []
        self.top = 0  # the first line in view
        self.left = 0  # and the first column
        self.fixed = 0  # so many of the first lines stay in view

    @property
    def line_count(self) -> int:
        return len(self.page)

    @property
    def title_rows(self) -> int:
        return 1

    @property
    def body_height(self) -> int:
        return max(self.height - self.title_rows, 1)

    @property
    def body_width(self) -> int:
        """Without the margin and the scroll bar."""
        return max(self.width - 2, 1)

    @property
    def lines_below(self) -> int:
        return self.line_count - self.top - self.body_height

    def show(self, heading: Spans, page: Page, top: int | None = None) -> None:
        self.heading = heading
        self.page = page
        self.scroll_to_line(self.top if top is None else top)

    def scroll_to_line(self, top: int) -> None:
        self.top = max(min(top, self.line_count - self.body_height), 0)
        self.redraw()

    def scroll_lines(self, count: int) -> None:
        self.scroll_to_line(self.top + count)

    def sidestep(self, times: int) -> None:
        self.left = max(self.left + times * _SIDESTEP, 0)
        self.redraw()

    def status(self) -> Spans:
        """For the right end of the title."""
        return [Span(f" ↓ {self.lines_below:,} more ", "muted")] if self.lines_below > 0 else []

    def line_key(self, index: int) -> Hashable:
        """All that the look of the line depends on."""
        return tuple(self.page[index])

    def draw_line(self, index: int, width: int) -> Strip:
        return self.fitted(
            self.palette.strip([Span(" "), *self.page[index]]).crop(self.left), width
        )

    def scroll_marks(self, cells: Sequence[range]) -> Spans:
        """The cells of a scroll bar, each of which stands for some lines."""
        in_view = range(self.top, self.top + len(cells))
        return [
            _THUMB if lines.start < in_view.stop and lines.stop > in_view.start else self._edge
            for lines in cells
        ]

    def _scroll_cells(self) -> list[range]:
        height = self.body_height
        total = max(self.line_count, height)
        return [range(y * total // height, (y + 1) * total // height) for y in range(height)]

    def draw_titles(self) -> list[Strip]:
        rule = Span(self._rule, "rule")
        left = [rule, *self.heading]
        right = [*self.status(), Span(self._corner, "rule")]
        key = tuple(left), tuple(right), self.width, self.palette
        if key not in self._strips:
            self._strips[key] = self.spread(left, right, rule)
        return [self._strips[key]]

    def draw_rows(self) -> list[Strip]:
        """Each key draws them all, so the sizes are asked for only once."""
        if len(self._strips) > _MAX_CACHED_ROWS:
            self._strips.clear()
        width = self.width - 1
        height = self.body_height
        count = self.line_count
        marks = self.scroll_marks(self._scroll_cells()) if count > height else [self._edge] * height
        rows = self.draw_titles()
        for y, mark in enumerate(marks):
            index = y if y < self.fixed < height else self.top + y
            rows.append(self._body_row(index if index < count else None, mark, width))
        return rows[: self.height]

    def _body_row(self, index: int | None, mark: Span, width: int) -> Strip:
        """With no index, it is blank."""
        key = index is not None and self.line_key(index), mark, width, self.left, self.palette
        if (row := self._strips.get(key)) is None:
            body = self.fitted(Strip([]), width) if index is None else self.draw_line(index, width)
            row = Strip([*body, *self.palette.segments([mark])], body.cell_length + 1)
            self._strips[key] = row
        return row

    def on_mouse_down(self, event: events.MouseDown) -> None:
        y = event.y - self.title_rows
        if 0 <= y < self.body_height and event.x == self.width - 1:
            self.scroll_to_line(self._scroll_cells()[y].start - self.body_height // 2)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def on_mouse_scroll_right(self) -> None:
        self.sidestep(1)

    def on_mouse_scroll_left(self) -> None:
        self.sidestep(-1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if event.shift or event.ctrl:
            self.sidestep(direction)
        else:
            self.scroll_lines(direction * _WHEEL_LINES)


def inspector_tabs(offered: Iterable[Inspector], shown: Inspector) -> Spans:
    return [
        Span(f" {each.value} ", "tab" if each is shown else "muted", f"inspect({each.name!r})")
        for each in offered
    ]


class InspectorPanel(Panel):
    """A panel whose page is laid out for its size."""

    def __init__(self, id: str | None = None, is_framed: bool = False) -> None:
        super().__init__(id, is_framed)
        self._make: Callable[[Viewport], Sheet] = lambda viewport: Sheet([])
        self._tabs: Spans = []
        self._caption: Spans = []
        self._key: object = None

    def present(self, heading: Spans, make: Callable[[Viewport], Sheet], key: object) -> None:
        """The panel stays scrolled as it is until `key` changes."""
        is_new = key != self._key
        self._tabs = heading
        self._make = make
        self._key = key
        self._lay_out(keep_place=not is_new)

    def on_resize(self) -> None:
        self._lay_out(keep_place=False)

    def _lay_out(self, keep_place: bool) -> None:
        if self.width:
            sheet = self._make(Viewport(self.body_width, self.body_height))
            self._caption = [Span(" "), *sheet.caption, Span(" ")] if sheet.caption else []
            self.fixed = sheet.fixed
            self.left = self.left if keep_place else 0
            self.show(self._fitted_tabs(), sheet.page, None if keep_place else sheet.top)

    def _fitted_tabs(self) -> Spans:
        """A caption such as "simulated" must show, so the furthest of the other tabs give way."""
        tabs = [*self._tabs]
        room = self.width - 2 - width_of(self._caption)
        while width_of(tabs) > room and (idle := [t for t in tabs if t.role == "muted"]):
            shown = next((n for n, tab in enumerate(tabs) if tab.role != "muted"), 0)
            tabs.remove(idle[0] if shown > len(tabs) // 2 else idle[-1])
        return tabs

    def status(self) -> Spans:
        more = super().status()
        taken = width_of(self.heading) + 2
        both = [*self._caption, *more]
        if self._caption and more:
            both[-2:] = [Span(f" ↓{self.lines_below:,} ", "muted")]
        return both if taken + width_of(both) <= self.width else self._caption or more
