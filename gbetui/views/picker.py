"""A list to choose from, narrowed by typing."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from gbetui.model.spans import Span, Spans, clickable, fill, marked, paragraph, text_of
from gbetui.views.bar import Bar
from gbetui.views.dialog import Dialog
from gbetui.views.panel import Panel

_FRAME_ROWS = 5  # the border, the title, the keys, and a second line of description
_MOVES = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}


class Choice(NamedTuple):
    value: str
    label: str
    description: str


class Picker(Dialog):
    def __init__(self, title: str, choices: Sequence[Choice], current: str | None = None) -> None:
        super().__init__()
        self._title = title
        self._choices = choices
        self._label_width = max((len(each.label) for each in choices), default=0) + 2
        self._index = next((n for n, each in enumerate(choices) if each.value == current), 0)
        self._panel = Panel(is_framed=True)
        self._keys = Bar("keys")

    def compose(self) -> ComposeResult:
        frame = Container(self._panel, self._keys)
        frame.styles.height = len(self._choices) + _FRAME_ROWS
        yield frame

    def take(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and event.key in _MOVES:
            self._index += _MOVES[event.key]
        elif isinstance(event, events.Key) and event.key in ("home", "end") and not self.text:
            self._index = 0 if event.key == "home" else len(self._choices) - 1
        elif not isinstance(event, events.Key) or event.is_printable:
            self._index = 0
        super().take(event)

    def _shown(self) -> list[Choice]:
        words = self.text.lower().split()

        def having(texts: Sequence[str]) -> list[Choice]:
            pairs = zip(self._choices, texts, strict=True)
            return [each for each, text in pairs if all(word in text.lower() for word in words)]

        by_label = having([each.label for each in self._choices])
        return by_label or having([f"{each.label} {each.description}" for each in self._choices])

    def draw(self) -> None:
        shown = self._shown()
        panel = self._panel
        self._index = max(min(self._index, len(shown) - 1), 0)
        entries = [self._entry(index, choice) for index, choice in enumerate(shown)]
        lines = [line for entry in entries for line in entry]
        end = self._index + len(entries[self._index]) if entries else 0
        top = min(max(panel.top, end - panel.body_height), self._index)
        panel.show([Span(f" {self._title} ", "selected")], lines, top if panel.height else 0)
        typed = self.typed(panel.body_width) if self.text else [Span(" type to filter", "muted")]
        self._keys.show(typed, [Span("↑↓ move  enter choose  esc close ", "muted")])

    def _entry(self, index: int, choice: Choice) -> list[Spans]:
        """The current choice has its description in full."""
        is_current = index == self._index
        width = self._panel.body_width
        label = Span(choice.label.ljust(self._label_width), "accent bold")
        lines = [[Span("  "), label, Span(choice.description, "muted")]]
        if is_current:
            lines = paragraph(choice.description, width, lead=[Span("▶ "), label], hanging=True)
            padded = ([*line, Span(" " * (width - len(text_of(line))))] for line in lines)
            lines = [marked(line, 0, width, f"{fill('accent', 25)} cursor") for line in padded]
        return [clickable(line, f"choose({index})") for line in lines]

    def submit(self) -> None:
        self.action_choose(self._index)

    def action_choose(self, index: int) -> None:
        if shown := self._shown():
            self.dismiss(shown[index].value)
