"""A list to choose from, narrowed by typing."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from gbetui.spans import Span, Spans, fill
from gbetui.views.bar import Bar
from gbetui.views.panel import Panel


class Choice(NamedTuple):
    value: str
    label: str
    description: str


class Picker(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup,home", "move(-1000)"),
        Binding("pagedown,end", "move(1000)"),
        Binding("enter", "choose"),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, title: str, choices: Sequence[Choice], current: str | None = None) -> None:
        super().__init__()
        self._title, self._choices, self._typed = title, choices, ""
        self._index = next((n for n, each in enumerate(choices) if each.value == current), 0)
        self._panel, self._keys = Panel(), Bar("keys")

    def compose(self) -> ComposeResult:
        self._panel.styles.height = len(self._choices) + 1
        yield self._panel
        yield self._keys

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def _shown(self) -> list[Choice]:
        typed = self._typed.lower()
        by_label = [each for each in self._choices if typed in each.label.lower()]
        return by_label or [each for each in self._choices if typed in each.description.lower()]

    def _draw(self) -> None:
        shown, panel = self._shown(), self._panel
        self._index = max(min(self._index, len(shown) - 1), 0)
        lines = [self._line(index, choice) for index, choice in enumerate(shown)]
        top = min(max(panel.top, self._index + 1 - panel.body_height), self._index)
        panel.show([Span(f" {self._title} ", "selected")], lines, top)
        typed = (
            Span(f" {self._typed}▏", "bold") if self._typed else Span(" type to filter", "muted")
        )
        self._keys.show([typed], [Span("↑↓ move  enter choose  esc close ", "muted")])

    def _line(self, index: int, choice: Choice) -> Spans:
        is_current, action = index == self._index, f"choose({index})"
        base = fill("accent", 25) if is_current else ""
        width = max(len(each.label) for each in self._choices) + 2
        room = self._panel.body_width - width - 2
        return [
            Span("▶ " if is_current else "  ", base, action),
            Span(choice.label.ljust(width), f"{base} accent bold", action),
            Span(choice.description.ljust(room), base or "muted", action),
        ]

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace" or (event.is_printable and event.character):
            event.stop()
            typed = self._typed
            self._typed = typed[:-1] if event.key == "backspace" else f"{typed}{event.character}"
            self._index = 0
            self._draw()

    def action_move(self, steps: int) -> None:
        self._index += steps
        self._draw()

    def action_choose(self, index: int | None = None) -> None:
        if shown := self._shown():
            self.dismiss(shown[self._index if index is None else index].value)
