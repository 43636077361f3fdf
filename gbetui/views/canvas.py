"""What the widgets that draw spans have in common."""

from typing import Any

from textual import events
from textual.app import App
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from gbetui.model.spans import Span, Spans
from gbetui.views.palette import Palette, palette_for


class Canvas(Widget):
    """It has no border or padding, so its rows skip Textual's styling, which is slow."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.palette = palette_for(dark=True)
        self._rows: list[Strip] = []

    @property
    def width(self) -> int:
        return self.outer_size.width

    @property
    def height(self) -> int:
        return self.outer_size.height

    def draw_row(self, y: int) -> Strip:
        raise NotImplementedError

    def draw_rows(self) -> list[Strip]:
        return [self.draw_row(y) for y in range(self.height)]

    def text_on(self, y: int) -> str:
        """As last drawn."""
        return self._rows[y].text if y < len(self._rows) else ""

    def redraw(self) -> None:
        """Only the rows that change go to the terminal."""
        old = self._rows
        self._rows = self._draw_rows() if self.display and self.height else []
        if len(old) != len(self._rows):
            self.refresh()
        elif changed := [y for y, row in enumerate(self._rows) if not _is_same(row, old[y])]:
            self.refresh(*(Region(0, y, self.width, 1) for y in changed))

    def _draw_rows(self) -> list[Strip]:
        self.palette = palette_of(self.app, self.app.current_theme.dark)
        return self.draw_rows()

    def render_lines(self, crop: Region) -> list[Strip]:
        if len(self._rows) != self.height or (
            self._rows and self._rows[0].cell_length != self.width
        ):
            self._rows = self._draw_rows()
        return [row.crop(crop.x, crop.right) for row in self._rows[crop.y : crop.bottom]]

    def fitted(self, strip: Strip, width: int, base: str = "") -> Strip:
        """Padded, or cut with a sign that there is more."""
        if strip.cell_length > width > 0:
            return strip.crop(0, width - 1) + self.palette.strip([Span("…", "muted")], base)
        return strip.adjust_cell_length(max(width, 0), self.palette.style(base))

    def spread(self, left: Spans, right: Spans, filler: Span, base: str = "") -> Strip:
        """A whole line with text at both ends. The right end gives way first."""
        palette = self.palette
        width = self.width
        start = palette.strip(left, base)
        end = palette.strip(right, base)
        gap = width - start.cell_length - end.cell_length
        if gap < 0 and right:
            return self.spread(left, right[1:], filler, base)
        middle = palette.strip([filler._replace(text=filler.text * gap)], base)
        return self.fitted(Strip.join([start, middle, end]), width, base)

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.app.run_action(action, self.screen)


def _is_same(one: Strip, other: Strip) -> bool:
    """Most rows come from a cache, and comparing their segments is slow."""
    return one is other or one == other


def palette_of(app: App[Any], dark: bool) -> Palette:
    colour_system = "truecolor" if app.is_headless else app.console.color_system
    return palette_for(dark, None if app.no_color else colour_system)
