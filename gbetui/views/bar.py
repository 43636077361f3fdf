"""The line at the top of a screen, and the one at the bottom."""

from collections.abc import Iterable

from textual.strip import Strip

from gbetui.spans import Span, Spans, fill
from gbetui.views.canvas import Canvas


class Bar(Canvas):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.left: Spans = []
        self.right: Spans = []

    def show(self, left: Spans, right: Iterable[Span] = ()) -> None:
        ends = left, [*right]
        if ends != (self.left, self.right):
            self.left, self.right = ends
            self.redraw()

    def draw_row(self, y: int) -> Strip:
        return self.spread(self.left, self.right, Span(" "), fill("bar", 100))
