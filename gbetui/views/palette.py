"""Every colour, for the dark and the light theme; and the one way from spans to the screen."""

import math
from collections.abc import Iterable
from functools import cache, partial

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from gbetui.base.text import printable_line
from gbetui.model.spans import Span

_COLOURS = {
    "background": ("#14171f", "#fdfcf9"),
    "bar": ("#222735", "#e7e6e1"),
    "text": ("#d7dce8", "#23272f"),
    "muted": ("#8f99b0", "#5c6473"),
    "rule": ("#414a61", "#bfc2ca"),
    "accent": ("#6cb6ff", "#0b5fc0"),
    "good": ("#8fd48a", "#1c7430"),
    "calm": ("#4f7a68", "#8fbfa3"),
    "warning": ("#f2c66d", "#8a5a00"),
    "error": ("#ff7b85", "#c01c2e"),
    # costs
    "cool": ("#6f8fb8", "#7f9cc4"),
    "warm": ("#f2b441", "#d98a00"),
    "hot": ("#ff6b57", "#d6301d"),
    # syntax
    "keyword": ("#c9a2ff", "#7a35c4"),
    "type": ("#6fd3d0", "#076d75"),
    "register": ("#8cc4ff", "#0b55ad"),
    "number": ("#f5b27a", "#9c4a00"),
    "string": ("#a5d98b", "#2b6f1e"),
    "label": ("#f2d17d", "#7d5c00"),
    # operands
    "dst": ("#f5b27a", "#a34d00"),
    "src0": ("#7dbdff", "#0b5fc0"),
    "src1": ("#8fd48a", "#1c7430"),
    "src2": ("#d3a6ff", "#7a35c4"),
    # source lines, with neighbours far apart in hue
    "tint0": ("#4f9dff", "#2f86f5"),
    "tint1": ("#f2b441", "#f0a81c"),
    "tint2": ("#b980ff", "#a35cf5"),
    "tint3": ("#4fd17a", "#2dbb5d"),
    "tint4": ("#ff7eb6", "#f55fa2"),
    "tint5": ("#38d0d6", "#16b8c2"),
}
TINT_COUNT = sum(name.startswith("tint") for name in _COLOURS)
_FIRST_FIXED_COLOUR = 16  # terminals set the ones below as they like
_MAX_CACHED_STYLES = 20_000  # each value that can be clicked has its own
_ATTRIBUTES = ("bold", "italic", "underline", "reverse", "strike")
_ALIASES = {
    "comment": "muted italic",
    "fault": "error bold underline",
    "found": "warning bold reverse",
    "selected": "accent bold reverse",
    "tab": "accent bold underline",
    "changed": "good bold underline",
    "touched": "warning bold reverse",
    "cursor": "bold",
    "counter": "bold",
    "linked": "",
    "plain": "",
}
_ALIASES_WITHOUT_TINTS = _ALIASES | {"cursor": "reverse", "linked": "bold"}


class Palette:
    def __init__(self, name: str, colour_system: str | None) -> None:
        self.name = name
        self._colour_system = colour_system
        self._colours = {role: pair[name == "light"] for role, pair in _COLOURS.items()}
        self._styles: dict[tuple[str, str], Style] = {}

    def theme(self) -> Theme:
        """For the widgets that Textual draws itself."""
        colours = self._colours
        if self._colour_system == "256":
            colours = {
                role: _nearest_of_256(each).get_truecolor().hex for role, each in colours.items()
            }
        return Theme(
            name=f"gbetui-{self.name}",
            dark=self.name == "dark",
            primary=colours["accent"],
            accent=colours["accent"],
            foreground=colours["text"],
            background=colours["background"],
            surface=colours["bar"],
            panel=colours["bar"],
            warning=colours["warning"],
            error=colours["error"],
            success=colours["good"],
            variables={
                "input-cursor-background": "transparent",
                "input-cursor-foreground": colours["text"],
                "input-cursor-text-style": "reverse",  # which shows without colours too
                "scrollbar": colours["muted"],
                "scrollbar-background": colours["background"],
                "text-disabled": colours["muted"],  # of a placeholder
            },
        )

    def strip(self, spans: Iterable[Span], base: str = "") -> Strip:
        """`base` is the role of the whole line."""
        return Strip(self.segments(spans, base))

    def segments(self, spans: Iterable[Span], base: str = "") -> list[Segment]:
        """For the parts of a line, since each `Strip` is costly: it comes with seven caches."""
        return [
            Segment(printable_line(text), self.style(f"{base} {role}", action))
            for text, role, action in spans
        ]

    def style(self, role: str, action: str = "") -> Style:
        if (role, action) not in self._styles:
            style = self.style(role) if action else self._parse(role)
            if len(self._styles) > _MAX_CACHED_STYLES:
                self._styles.clear()
            self._styles[role, action] = style + Style(meta={"action": action}) if action else style
        return self._styles[role, action]

    def _parse(self, role: str) -> Style:
        """Later words win."""
        colours = self._colours
        foreground = colours["text"]
        background = colours["background"]
        attributes = []
        aliases = (
            _ALIASES if self._colour_system in ("truecolor", "256") else _ALIASES_WITHOUT_TINTS
        )
        for word in " ".join(aliases.get(word, word) for word in role.split()).split():
            if word in _ATTRIBUTES:
                attributes.append(word)
            elif ":" in word:
                where, name, percent = word.split(":")
                paper = Color.parse(colours["background"])
                ink = Color.parse(colours.get(name, name))  # a texel gives its own, as #rrggbb
                mixed = paper.blend(ink, int(percent) / 100).hex
                if where == "in":
                    foreground = mixed
                else:
                    background = mixed
            elif word != "muted" or "cursor" not in role.split():  # too faint on a strong tint
                foreground = colours[word]
        if self._colour_system is None:
            foreground = "default"
            background = "default"
        elif self._colour_system == "256":
            foreground = _nearest_of_256(foreground).name
            background = _nearest_of_256(background).name
        return Style.parse(f"{' '.join(attributes)} {foreground} on {background}")


@cache
def _nearest_of_256(colour: str) -> RichColor:
    """Rich rounds each channel alone, which turns a faint tint into a loud colour."""
    numbers = _fixed_colours()
    nearest = min(numbers, key=partial(math.dist, Color.parse(colour).rgb))
    return RichColor.from_ansi(numbers[nearest])


@cache
def _fixed_colours() -> dict[tuple[int, int, int], int]:
    numbers = range(_FIRST_FIXED_COLOUR, 256)
    return {RichColor.from_ansi(number).get_truecolor(): number for number in numbers}


@cache
def palette_for(dark: bool, colour_system: str | None = "truecolor") -> Palette:
    """The system is named as in Rich; None is no colour at all."""
    return Palette("dark" if dark else "light", colour_system)
