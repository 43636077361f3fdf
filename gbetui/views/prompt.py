"""One line of input, and the dialog that asks for one at the bottom of the screen."""

from collections.abc import Callable
from typing import ClassVar

from rich.highlighter import Highlighter
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Input

from backend.base.errors import Error
from gbetui.base.text import printable_line
from gbetui.model.spans import Span, paragraph
from gbetui.views.bar import Bar

_MAX_CAPTION_LINES = 4


class _StandIns(Highlighter):
    def highlight(self, text: Text) -> None:
        text.plain = printable_line(text.plain)


class LineInput(Input):
    """It sends no control character to the terminal, and keeps every line of a paste."""

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder, _StandIns(), select_on_focus=False)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(event.text.splitlines())  # Input's own handler comes next


class Prompt(ModalScreen[str | None]):
    """It stays open, and shows the message, if `check` raises an Error or a ValueError."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(
        self,
        title: str,
        hint: str,
        text: str = "",
        check: Callable[[str], object] = str,
        problem: str = "",
    ) -> None:
        super().__init__()
        self._title = title
        self._hint = hint
        self._check = check
        self._problem = problem
        self._caption = [Bar(f"caption{number}") for number in range(_MAX_CAPTION_LINES)]
        self._input = LineInput(text)

    def compose(self) -> ComposeResult:
        yield from self._caption
        yield self._input

    def on_mount(self) -> None:
        self.set_focus(self._input)  # Textual would not while the terminal lacks the focus

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        lead = [Span(f" {self._title} ", "selected"), Span(" ")]
        role = "error bold" if self._problem else "muted"
        lines = paragraph(self._problem or self._hint, self.size.width, role, lead)
        for number, bar in enumerate(self._caption):
            bar.display = number < len(lines)
            bar.show(lines[number] if bar.display else [])

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        try:
            self._check(submitted.value)
        except (Error, ValueError) as problem:
            self._problem = problem.message if isinstance(problem, Error) else str(problem)
            self._draw()
        else:
            self.dismiss(submitted.value)
