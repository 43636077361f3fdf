"""The app's two palettes as a style sheet."""

from collections.abc import Iterator

from gbetui.views.export.screens import FONTS, colours_of, font_of
from gbetui.views.palette import TINT_COUNT, Palette, palette_for

_NAMED = ("background", "bar", "text", "muted", "rule", "accent", "error")
_TINTS = [f"tint{number}" for number in range(TINT_COUNT)]


class Styles:
    """A class for each role that is used."""

    def __init__(self) -> None:
        self._classes = {"": ""}

    def class_of(self, role: str) -> str:
        return self._classes.setdefault(role.strip(), f"s{len(self._classes)}")

    def sheet(self) -> str:
        rules = [f":root {{ --fonts: {FONTS} }}"]
        rules += [f".{tint} {{ --tint: var(--{tint}) }}" for tint in _TINTS]
        rules += self._rules(":root:not(.light)", palette_for(dark=True))
        rules += self._rules(":root.light", palette_for(dark=False))
        return "\n".join(rules)

    def _rules(self, root: str, palette: Palette) -> Iterator[str]:
        plain = palette.style("")
        inks = {f"--{n}": colours_of(palette.style(n), plain)[0] for n in (*_NAMED, *_TINTS)}
        yield _rule(root, inks | {"color-scheme": palette.name})
        for role, name in self._classes.items():
            if name:
                style = palette.style(role)
                ink, paper = colours_of(style, plain)
                behind = {} if paper == inks["--background"] else {"background": paper}
                yield _rule(f"{root} .{name}", {"color": ink, **behind, **font_of(style)})


def _rule(selector: str, properties: dict[str, str]) -> str:
    return f"{selector} {{ {'; '.join(f'{name}: {value}' for name, value in properties.items())} }}"
