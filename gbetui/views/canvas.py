"""What the widgets that draw spans have in common."""

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from gbetui.spans import Span, Spans
from gbetui.views.palette import Palette, palette_for


class Canvas(Widget):
    ALLOW_SELECT = False

    @property
    def palette(self) -> Palette:
        return palette_for(self.app.current_theme.dark)

    def fitted(self, strip: Strip, width: int, base: str = "") -> Strip:
        """Padded, or cut with a sign that there is more."""
        if strip.cell_length > width > 0:
            return strip.crop(0, width - 1) + self.palette.strip([Span("…", "muted")], base)
        return strip.adjust_cell_length(max(width, 0), self.palette.style(base))

    def spread(self, left: Spans, right: Spans, filler: Span, base: str = "") -> Strip:
        """A whole line with text at both ends. The right end gives way first."""
        palette, width = self.palette, self.size.width
        start, end = palette.strip(left, base), palette.strip(right, base)
        gap = width - start.cell_length - end.cell_length
        if gap < 0 and right:
            return self.spread(left, right[1:], filler, base)
        middle = palette.strip([filler._replace(text=filler.text * gap)], base)
        return self.fitted(Strip.join([start, middle, end]), width, base)

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            await self.app.run_action(action, self.screen)
