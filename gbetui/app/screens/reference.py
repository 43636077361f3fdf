"""The reference on screen: the cursor's row, with one token chosen and explained."""

from collections.abc import Callable, Iterator

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from gbetui.model.reference.index import all_entries
from gbetui.model.reference.topics import Phrase, Topic
from gbetui.model.spans import Span, Spans, clickable, marked, paragraph, shortened, sliced, text_of
from gbetui.views.bar import Bar, key_hint
from gbetui.views.dialog import Dialog
from gbetui.views.panel import Panel
from gbetui.views.picker import Choice, Picker

_TEXT_COLUMNS = 100
_ROWS = 18
_ROWS_LEFT_OPEN = 7
_ANCHOR_COLUMNS = 10
_TOKEN_KEYS = {"right": 1, "l": 1, "tab": 1, "left": -1, "h": -1, "shift+tab": -1}
_ROW_KEYS = {"down": 1, "j": 1, "up": -1, "k": -1}
_SCROLL_KEYS = {"pagedown": 1, "space": 1, "}": 1, "pageup": -1, "{": -1}
_CLOSING_KEYS = ("escape", "enter", "q", "Q")
_HINTS = (("←→", "token", "step(1)"), ("↑↓", "row", ""), ("/", "look up", "look_up"))
_NOTHING = "No word of this row has an entry. ↑ and ↓ take another row, and / looks a word up."


class Reference(Dialog):
    """`read` gives the cursor's row, and `move` moves the cursor on the screen below."""

    DEFAULT_CSS = """
    Reference { align: left bottom; background: transparent; }
    Reference > Container { border-top: heavy $primary; background: $background; }
    """

    def __init__(self, read: Callable[[], list[Phrase]], move: Callable[[int], object]) -> None:
        super().__init__()
        self._read = read
        self._move = move
        self._panel = Panel(is_framed=True)
        self._keys = Bar("keys")
        self._frame = Container(self._panel, self._keys)
        self._load()

    def _load(self) -> None:
        self._phrases = self._read()
        self._tokens = [(each, token) for each in self._phrases for token in each.tokens]
        kinds = [token.entry.kind for _, token in self._tokens]
        self._chosen = next((n for n, kind in enumerate(kinds) if kind.endswith("opcode")), 0)
        self._looked_up: Topic | None = None

    def point_at(self, line: str, column: int) -> None:
        """Choose the token at a column of a pane's line, which has the row after its gutter."""
        for number, (phrase, token) in enumerate(self._tokens):
            start = line.find(text_of(phrase.spans)[:_ANCHOR_COLUMNS])
            if start >= 0 and token.start <= column - start <= token.end:
                self._chosen = number

    def compose(self) -> ComposeResult:
        yield self._frame

    def on_resize(self) -> None:
        self._frame.styles.height = max(min(_ROWS, self.size.height - _ROWS_LEFT_OPEN), 4)

    def on_click(self, event: events.Click) -> None:
        if not self._frame.region.contains_point(event.screen_offset):
            self.dismiss(None)

    def take(self, event: events.Key | events.Paste) -> None:
        if not isinstance(event, events.Key):
            return
        key = event.character if event.is_printable and event.key != "space" else event.key
        if key in _TOKEN_KEYS:
            self.action_step(_TOKEN_KEYS[key])
        elif key in _ROW_KEYS:
            self._move(_ROW_KEYS[key])
            self._load()
            self.draw()
        elif key in _SCROLL_KEYS:
            self._panel.scroll_to_line(
                self._panel.top + _SCROLL_KEYS[key] * self._panel.body_height // 2
            )
        elif key == "/":
            self.action_look_up()
        elif key in _CLOSING_KEYS:
            self.dismiss(None)

    def action_step(self, step: int) -> None:
        self.action_choose((self._chosen + step) % max(len(self._tokens), 1))

    def action_choose(self, number: int) -> None:
        self._chosen = number
        self._looked_up = None
        self.draw()

    def action_look_up(self) -> None:
        def show(number: str | None) -> None:
            if number is not None:
                self._looked_up = entries[int(number)]
                self.draw()

        entries = all_entries()
        choices = [
            Choice(str(number), each.name, shortened(f"{each.kind}: {each.text}", 80))
            for number, each in sorted(enumerate(entries), key=lambda pair: len(pair[1].name) > 6)
        ]
        self.app.push_screen(Picker("Look up", choices), show)

    def draw(self) -> None:
        width = self._panel.body_width
        entry = self._looked_up
        lines = [] if entry else [*self._row_lines(width), []]
        entry = entry or (self._tokens[self._chosen][1].entry if self._tokens else None)
        width = min(width, _TEXT_COLUMNS)
        lines += entry_lines(entry, width) if entry else paragraph(_NOTHING, width, "muted")
        self._panel.show([Span(" Reference ", "selected")], lines, 0)
        hints = [*_HINTS, *[("pgdn", "more", "")] * (self._panel.lines_below > 0)]
        hints.append(("esc", "close", "dismiss"))
        self._keys.show([span for hint in hints for span in key_hint(*hint)])

    def _row_lines(self, width: int) -> Iterator[Spans]:
        for phrase in self._phrases:
            spans = phrase.spans
            length = len(text_of(phrase.spans))
            for number, (owner, (start, end, _)) in enumerate(self._tokens):
                if owner is phrase:
                    token = clickable(sliced(spans, start, end), f"choose({number})")
                    spans = [*sliced(spans, 0, start), *token, *sliced(spans, end, length)]
                    spans = (
                        marked(spans, start, end, "selected") if number == self._chosen else spans
                    )
            yield from (sliced(spans, start, start + width) for start in range(0, length, width))


def entry_lines(entry: Topic, width: int) -> list[Spans]:
    lines = [[Span(entry.name, "accent bold"), Span(f"  {entry.kind}", "muted")]]
    lines += paragraph(entry.text, width)
    label_width = max((len(label) for label, _ in (*entry.here, *entry.facts)), default=0) + 2
    for facts, role in ((entry.here, "good bold"), (entry.facts, "label")):
        for label, text in facts:
            lines += paragraph(
                text, width, lead=[Span(label.ljust(label_width), role)], hanging=True
            )
    return lines
