"""A page to read, over the whole screen."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import ModalScreen

from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span
from gbetui.views.bar import Bar
from gbetui.views.panel import InspectorPanel


class Reader(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "scroll_by(-1)"),
        Binding("down,j", "scroll_by(1)"),
        Binding("pageup", "page_by(-1)"),
        Binding("pagedown", "page_by(1)"),
        Binding("home", "edge(-1)"),
        Binding("end", "edge(1)"),
        Binding("escape,q,?,enter", "dismiss", priority=True),
    ]

    def __init__(self, title: str, make: Callable[[Viewport], Sheet]) -> None:
        super().__init__()
        self._title = title
        self._make = make
        self._panel = InspectorPanel(is_framed=True)
        self._keys = Bar("keys")
        self._frame = Container(self._panel, self._keys)

    def compose(self) -> ComposeResult:
        yield self._frame

    def on_mount(self) -> None:
        self._panel.present([Span(f" {self._title} ", "selected")], self._make, self)

    def on_resize(self) -> None:
        self._frame.styles.height = "100%"
        self.call_after_refresh(self._fit_frame)

    def _fit_frame(self) -> None:
        spare = self._panel.body_height - self._panel.line_count
        if spare > 0:
            self._frame.styles.height = self._frame.outer_size.height - spare
        keys = "↑↓ scroll  esc close " if spare < 0 else "esc close "
        self._keys.show([], [Span(keys, "muted", "dismiss")])

    def action_scroll_by(self, lines: int) -> None:
        self._panel.scroll_lines(lines)

    def action_page_by(self, pages: int) -> None:
        self.action_scroll_by(pages * self._panel.body_height)

    def action_edge(self, direction: int) -> None:
        self.action_scroll_by(direction * self._panel.line_count)
