"""The menu's commands: opening it, and what a key does while it is open."""

from collections.abc import Callable

from textual import events
from textual.geometry import Offset
from textual.screen import Screen

from gbetui.model.keymap import MENU, KeyMap, MenuItem, Need, shown_key
from gbetui.model.keys import REPEATABLE
from gbetui.model.spans import Span
from gbetui.views.bar import key_hint
from gbetui.views.menu import Menu

_AGAIN = "."
_ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def key_name(event: events.Key) -> str:
    """As the tables have it: "/", not "slash"."""
    is_plain = event.is_printable and not event.key.startswith(("ctrl+", "alt+", "space"))
    return event.character if is_plain and event.character else event.key


class MenuCommands:
    """The menu is no screen of its own, so keys typed ahead need not wait for it."""

    def __init__(self, screen: Screen[None], keys: KeyMap, situation: Callable[[], Need]) -> None:
        self._screen = screen
        self._keys = keys
        self._situation = situation
        self._widget = Menu()
        self._group: str | None = None  # "" is the first level
        self._last_move = ""  # the keys of what the first level offers again

    @property
    def is_open(self) -> bool:
        return self._group is not None

    @property
    def _path(self) -> str:
        return f"{MENU} {self._group}".strip()

    def call_for(self, event: events.Key) -> str:
        key = key_name(event)
        keys = self._last_move if key == _AGAIN and not self._group else f"{self._path} {key}"
        if call := self._keys.call_of(keys, self._situation()):
            return call
        if not self._group and key in self._keys.groups:
            return f"menu({key!r})"
        if key in _ARROWS:
            return f"move_in_menu{_ARROWS[key]}"
        if key == "enter" and self._widget.chosen:
            return self._widget.chosen.call
        if key == "backspace" and self._group:
            return "menu"
        if key in ("escape", "backspace", "enter", *self._keys.by_call["menu"].sequences):
            return "close_menu"
        direct = self._keys.by_keys.get(key)
        if direct and direct.call in ("help", "palette"):
            return direct.call
        return f"miss_in_menu({self._shown_path + ' ' + shown_key(key)!r})"

    @property
    def _shown_path(self) -> str:
        return f"{self._keys.keys_for('menu')} {self._group}".strip()

    def covers(self, point: Offset) -> bool:
        return self._widget.region.contains_point(point)

    def close_before(self, call: str | None) -> None:
        """With no call, the input is a paste or a request to quit."""
        if self.is_open and not (call and call.startswith("move_in_menu")):
            self.action_close_menu()
            self._widget.display = False
            if call in REPEATABLE and call in self._keys.by_call:
                self._last_move = self._keys.by_call[call].sequences[0]

    async def action_menu(self, group: str = "") -> None:
        self._group = group
        if not self._widget.is_attached:
            await self._screen.mount(self._widget)

    def action_move_in_menu(self, rows: int, columns: int) -> None:
        self.draw()  # for a key typed ahead, it has no items yet
        self._widget.move(rows, columns)

    def action_close_menu(self) -> None:
        self._group = None
        self._widget.chosen = None

    def action_miss_in_menu(self, keys: str) -> str:
        return f"{keys} does nothing here."

    def draw(self) -> None:
        if self._group is None:
            self._widget.display = False
            return
        items = self._keys.menu(self._path, self._situation())
        again = self._keys.by_keys.get(self._last_move)
        if again and not self._group and again.needs in self._situation():
            items.append(MenuItem(_AGAIN, again.label, again.call))
        title = self._keys.groups.get(self._group, "Menu")
        heading = [Span(f" {title} ", "selected"), Span(f" {self._shown_path} ", "accent bold")]
        hints = [] if items else [Span("Nothing here applies now.  ", "warning")]
        hints += key_hint("backspace", "up", "menu") if self._group else []
        hints += key_hint(self._keys.keys_for("palette"), "search all commands", "palette")
        hints += key_hint("esc", "close", "close_menu")
        self._widget.show(heading, items, hints, self._screen.size.width)
