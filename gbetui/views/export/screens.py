"""A screen as text or as an SVG picture."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.color import Color
from rich.style import Style
from textual.screen import Screen
from textual.strip import Strip

from gbetui.views.palette import palette_for

FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
_FONT_SIZE = 15
_CELL_WIDTH = 9
_CELL_HEIGHT = 18
_BASELINE = 14
_BORDER = 9
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\N{REPLACEMENT CHARACTER}")


class Capture(NamedTuple):
    """A screen as it was. Its text has been through the palette, so it holds no controls."""

    strips: Sequence[Strip]
    plain: Style  # stands in for the terminal's own colours


def capture(screen: Screen[Any]) -> Capture:
    plain = palette_for(screen.app.current_theme.dark).style("")
    return Capture(screen._compositor.render_strips(), plain)


def as_text(screen: Capture) -> str:
    return "".join(f"{strip.text.rstrip()}\n" for strip in screen.strips)


def colours_of(style: Style, plain: Style) -> tuple[str, str]:
    """The foreground and the background, in hexadecimal."""

    def chosen(own: Color | None, usual: Color | None) -> str:
        colour = usual if own is None or own.is_default else own
        assert colour
        return colour.get_truecolor().hex

    ink = chosen(style.color, plain.color)
    paper = chosen(style.bgcolor, plain.bgcolor)
    return (paper, ink) if style.reverse else (ink, paper)


def font_of(style: Style) -> dict[str, str]:
    """As CSS properties, which are SVG attributes too."""
    lines = {"underline": style.underline, "line-through": style.strike}
    properties = {
        "font-weight": "bold" if style.bold else "",
        "font-style": "italic" if style.italic else "",
        "text-decoration": " ".join(name for name, is_on in lines.items() if is_on),
    }
    return {name: value for name, value in properties.items() if value}


def as_svg(screen: Capture) -> str:
    """Rich has an SVG export, but that loads a font from the web and alters spaces."""
    width = max(strip.cell_length for strip in screen.strips) * _CELL_WIDTH + 2 * _BORDER
    height = len(screen.strips) * _CELL_HEIGHT + 2 * _BORDER
    _, paper = colours_of(screen.plain, screen.plain)
    boxes = []
    texts = []
    for row, strip in enumerate(screen.strips):
        y = _BORDER + row * _CELL_HEIGHT
        pieces = []
        for x, length, text, style in _pieces(strip):
            ink, behind = colours_of(style, screen.plain)
            if behind != paper:
                size = f'width="{length}" height="{_CELL_HEIGHT}"'
                boxes.append(f'<rect x="{x}" y="{y}" {size} fill="{behind}"/>')
            font = "".join(f' {name}="{value}"' for name, value in font_of(style).items())
            place = f'x="{x}" y="{y + _BASELINE}" textLength="{length}"'
            content = escape(text.translate(_NOT_IN_XML), quote=False)
            pieces.append(f'<text {place} fill="{ink}"{font}>{content}</text>')
        texts.append(f"<g>{''.join(pieces)}</g>")
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        f' width="{width}" height="{height}" font-family="{FONTS}" font-size="{_FONT_SIZE}">',
        "<style>text { white-space: pre }</style>",
        f'<rect width="{width}" height="{height}" rx="6" fill="{paper}"/>',
        '<g shape-rendering="crispEdges">',
        *boxes,
        '</g><g xml:space="preserve">',
        *texts,
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def _pieces(strip: Strip) -> Iterator[tuple[int, int, str, Style]]:
    """Each is pinned to its cells, so that columns line up in any font."""
    x = _BORDER
    for text, style, _ in strip.simplify():
        if length := cell_len(text) * _CELL_WIDTH:
            yield x, length, text, style or Style()
            x += length
