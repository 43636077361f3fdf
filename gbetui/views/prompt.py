"""One line of input, at the bottom of the screen."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input

from gbetui.spans import Span
from gbetui.text import printable_line
from gbetui.views.bar import Bar


class Prompt(ModalScreen[str | None]):
    """`check` raises ValueError for text that cannot be used, and the prompt then stays open."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(
        self, title: str, hint: str, text: str = "", check: Callable[[str], object] = str
    ) -> None:
        super().__init__()
        self._title, self._check = Span(f" {title} ", "selected"), check
        self._input = Input(printable_line(text), compact=True, select_on_focus=False)
        self._caption = Bar("caption")
        self._caption.show([self._title, Span(f" {hint}", "muted")])

    def compose(self) -> ComposeResult:
        yield self._caption
        yield self._input

    def on_input_changed(self, event: Input.Changed) -> None:
        self._input.value = printable_line(event.value)  # pasted text can hold anything

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._check(event.value)
        except ValueError as problem:
            self._caption.show([self._title, Span(f" {problem}", "error bold")])
        else:
            self.dismiss(event.value)
