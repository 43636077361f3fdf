"""The line at the top of a screen, the status under it, and the line at the bottom."""

from collections.abc import Iterable

from textual.strip import Strip

from gbetui.model.spans import Span, Spans, fill
from gbetui.views.canvas import Canvas

_FILL = fill("bar", 100)


def key_hint(key: str, word: str, action: str) -> Spans:
    return [Span(f" {key}", "accent bold", action), Span(f" {word} ", "muted", action)]


class StatusLines(Canvas):
    """As high as it has lines, each with a left and a right part."""

    def __init__(self) -> None:
        super().__init__(id="status")
        self.lines: list[tuple[Spans, Spans]] = []
        self.display = False

    def show(self, lines: list[tuple[Spans, Spans]]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.display = bool(lines)
            self.styles.height = len(lines)
            self.redraw()

    def draw_row(self, y: int) -> Strip:
        left, right = self.lines[y] if y < len(self.lines) else ([], [])
        return self.spread(left, right, Span(" "), _FILL)


class Bar(Canvas):
    def __init__(self, id: str, base: str = _FILL) -> None:
        """`base` is the role of the whole line."""
        super().__init__(id=id)
        self.base = base
        self.left: Spans = []
        self.right: Spans = []

    def show(self, left: Spans, right: Iterable[Span] = ()) -> None:
        right = [*right]
        if left != self.left or right != self.right:
            self.left = left
            self.right = right
            self.redraw()

    def draw_row(self, y: int) -> Strip:
        return self.spread(self.left, self.right, Span(" "), self.base)
