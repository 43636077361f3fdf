"""A panel whose page is laid out for its size."""

from collections.abc import Callable

from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, text_of
from gbetui.views.panel import Panel


class InspectorPanel(Panel):
    def __init__(self, id: str | None = None, is_framed: bool = False) -> None:
        super().__init__(id, is_framed)
        self._make: Callable[[Viewport], Sheet] = lambda room: Sheet([])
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
        """A caption such as "simulated" must show, so the last of the other tabs give way."""
        tabs = [*self._tabs]
        room = self.width - 2 - len(text_of(self._caption))
        while len(text_of(tabs)) > room and (idle := [t for t in tabs if t.role == "muted"]):
            tabs.remove(idle[-1])
        return tabs

    def status(self) -> Spans:
        more = super().status()
        taken = len(text_of(self.heading)) + 2
        both = [*self._caption, *more]
        if self._caption and more:
            both[-2:] = [Span(f" ↓{self.lines_below:,} ", "muted")]
        return both if taken + len(text_of(both)) <= self.width else self._caption or more
