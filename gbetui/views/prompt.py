"""One line of input, at the bottom of the screen."""

from collections.abc import Callable

from textual.app import ComposeResult

from gbetui.model.spans import Span, paragraph
from gbetui.views.bar import Bar
from gbetui.views.dialog import Dialog

_MAX_CAPTION_LINES = 4


class Prompt(Dialog):
    """`check` raises ValueError for text that cannot be used, and the prompt then stays open."""

    def __init__(
        self,
        title: str,
        hint: str,
        text: str = "",
        check: Callable[[str], object] = str,
        problem: str = "",
    ) -> None:
        super().__init__(text)
        self._title = title
        self._hint = hint
        self._check = check
        self._problem = problem
        self._caption = [Bar(f"caption{number}") for number in range(_MAX_CAPTION_LINES)]
        self._line = Bar("line")

    def compose(self) -> ComposeResult:
        yield from self._caption
        yield self._line

    def draw(self) -> None:
        lead = [Span(f" {self._title} ", "selected"), Span(" ")]
        role = "error bold" if self._problem else "muted"
        lines = paragraph(self._problem or self._hint, self.size.width, role, lead)
        for number, bar in enumerate(self._caption):
            bar.display = number < len(lines)
            bar.show(lines[number] if bar.display else [])
        self._line.show(self.typed(self.size.width))

    def submit(self) -> None:
        try:
            self._check(self.text)
        except ValueError as problem:
            self._problem = str(problem)
            self.draw()
        else:
            self.dismiss(self.text)
