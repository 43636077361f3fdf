"""The menu that lies over the bottom of a screen, and shows what the next key does."""

from collections.abc import Sequence

from textual.strip import Strip

from gbetui.model.keymap import MenuItem
from gbetui.model.spans import Span, Spans, clickable, fill, marked, padded
from gbetui.views.canvas import Canvas

_FILL = fill("bar", 100)
_MARGINS = 8  # of a column: around the key, and after the label
_LEAST_ROWS = 4  # a short menu reads better down than across


class Menu(Canvas):
    DEFAULT_CSS = "Menu { layer: menu; dock: bottom; width: 100%; }"

    def __init__(self) -> None:
        super().__init__("menu")
        self.display = False
        self.chosen: MenuItem | None = None  # by the arrow keys
        self._items: Sequence[MenuItem] = ()
        self._heading: Spans = []
        self._hints: Spans = []
        self._column_width = 0
        self._body_rows = 0

    def show(self, heading: Spans, items: Sequence[MenuItem], hints: Spans, width: int) -> None:
        self._heading = heading
        self._items = items
        self._hints = hints
        self.chosen = self.chosen if self.chosen in items else None
        self._column_width = max((len(each.label) for each in items), default=0) + _MARGINS
        columns = max(width // self._column_width, 1)
        self._body_rows = max(-(-len(items) // columns), min(len(items), _LEAST_ROWS))
        self.styles.height = self._body_rows + 2
        self.display = True
        self.redraw()

    def move(self, rows: int, columns: int) -> None:
        if self.chosen:
            index = self._items.index(self.chosen) + rows + columns * self._body_rows
            self.chosen = self._items[max(min(index, len(self._items) - 1), 0)]
        elif self._items:
            self.chosen = self._items[0]

    def draw_row(self, y: int) -> Strip:
        if y == 0:
            return self.spread([Span("━", "accent"), *self._heading], [], Span("━", "accent"))
        if y > self._body_rows:
            return self.spread([], self._hints, Span(" "), _FILL)
        cells = [self._cell(item) for item in self._items[y - 1 :: self._body_rows]]
        return self.spread([span for cell in cells for span in cell], [], Span(" "), _FILL)

    def _cell(self, item: MenuItem) -> Spans:
        is_chosen = item == self.chosen
        spans = [Span(f"{'▶' if is_chosen else ' '} {item.key}  ", "accent bold")]
        spans.append(Span(f"{item.label} ▸", "label") if item.is_group else Span(item.label))
        spans = padded(spans, self._column_width)
        if is_chosen:
            spans = marked(spans, 0, self._column_width, f"{fill('accent', 25)} cursor")
        return clickable(spans, item.call)
