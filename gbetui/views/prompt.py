"""One line of input, at the bottom of the screen."""

from collections.abc import Callable

from textual.app import ComposeResult

from gbetui.spans import Span
from gbetui.views.bar import Bar
from gbetui.views.dialog import Dialog


class Prompt(Dialog):
    """`check` raises ValueError for text that cannot be used, and the prompt then stays open."""

    def __init__(
        self, title: str, hint: str, text: str = "", check: Callable[[str], object] = str
    ) -> None:
        super().__init__(text)
        self._title, self._check = Span(f" {title} ", "selected"), check
        self._caption, self._line = Bar("caption"), Bar("line")
        self._caption.show([self._title, Span(f" {hint}", "muted")])

    def compose(self) -> ComposeResult:
        yield self._caption
        yield self._line

    def draw(self) -> None:
        self._line.show(self.typed(self.size.width))

    def submit(self) -> None:
        try:
            self._check(self.text)
        except ValueError as problem:
            self._caption.show([self._title, Span(f" {problem}", "error bold")])
        else:
            self.dismiss(self.text)
