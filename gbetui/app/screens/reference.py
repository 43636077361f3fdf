"""The reference on screen: the cursor's row, with one token chosen and explained."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import ModalScreen

from backend.isa.targets import Target
from gbetui.model.reference.index import all_topics
from gbetui.model.reference.topics import Phrase, Topic
from gbetui.model.spans import (
    Span,
    Spans,
    clickable,
    marked,
    paragraph,
    shortened,
    sliced,
    text_of,
    width_of,
)
from gbetui.views.bar import Bar, key_hint
from gbetui.views.panel import Panel
from gbetui.views.picker import Choice, Picker

_TEXT_COLUMNS = 100
_ROWS = 18
_ROWS_LEFT_OPEN = 7
_ANCHOR_COLUMNS = 10
_HINTS = (("←→", "token", "next_token(1)"), ("↑↓", "row", ""), ("/", "look up", "look_up"))
_NOTHING = "No word of this row has an entry. ↑ and ↓ take another row, and / looks a word up."


class Reference(ModalScreen[None]):
    """`read` gives the cursor's row, and `move` moves the cursor on the screen below."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,tab", "next_token(1)"),
        Binding("left,h,shift+tab", "next_token(-1)"),
        Binding("down,j", "next_row(1)"),
        Binding("up,k", "next_row(-1)"),
        Binding("pagedown", "half_page(1)"),
        Binding("pageup", "half_page(-1)"),
        Binding("/", "look_up"),
        Binding("escape,enter,q", "dismiss"),
    ]
    DEFAULT_CSS = """
    Reference { align: left bottom; background: transparent; }
    Reference > Container { border-top: heavy $primary; background: $background; }
    """

    def __init__(
        self, read: Callable[[], list[Phrase]], move: Callable[[int], object], target: Target
    ) -> None:
        super().__init__()
        self._target = target
        self._read = read
        self._move = move
        self._panel = Panel(is_framed=True)
        self._keys = Bar("keys")
        self._frame = Container(self._panel, self._keys)
        self._load()

    def _load(self) -> None:
        self._phrases = self._read()
        self._tokens = [(each, token) for each in self._phrases for token in each.tokens]
        kinds = [token.topic.kind for _, token in self._tokens]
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
        self.call_after_refresh(self.draw)

    def on_click(self, event: events.Click) -> None:
        if self.is_active and not self._frame.region.contains_point(event.screen_offset):
            self.dismiss(None)

    def action_next_row(self, direction: int) -> None:
        self._move(direction)
        self._load()
        self.draw()

    def action_half_page(self, direction: int) -> None:
        self._panel.scroll_lines(direction * self._panel.body_height // 2)

    def action_next_token(self, direction: int) -> None:
        self.action_choose((self._chosen + direction) % max(len(self._tokens), 1))

    def action_choose(self, number: int) -> None:
        self._chosen = number
        self._looked_up = None
        self.draw()

    def action_look_up(self) -> None:
        def show(number: str | None) -> None:
            if number is not None:
                self._looked_up = topics[int(number)]
                self.draw()

        topics = all_topics(self._target)
        choices = [
            Choice(str(number), each.name, shortened(f"{each.kind}: {each.text}", 80))
            for number, each in sorted(enumerate(topics), key=lambda pair: len(pair[1].name) > 6)
        ]
        self.app.push_screen(Picker("Look up", choices), show)

    def draw(self) -> None:
        width = self._panel.body_width
        topic = self._looked_up
        lines = [] if topic else [*self._row_lines(width), []]
        topic = topic or (self._tokens[self._chosen][1].topic if self._tokens else None)
        width = min(width, _TEXT_COLUMNS)
        lines += topic_lines(topic, width) if topic else paragraph(_NOTHING, width, "muted")
        self._panel.show([Span(" Reference ", "selected")], lines, 0)
        more = [("pgdn", "more", "")] if self._panel.lines_below > 0 else []
        hints = [*_HINTS, *more, ("esc", "close", "dismiss")]
        self._keys.show([span for hint in hints for span in key_hint(*hint)])

    def _row_lines(self, width: int) -> Iterator[Spans]:
        for phrase in self._phrases:
            spans = phrase.spans
            length = width_of(phrase.spans)
            for number, (owner, (start, end, _)) in enumerate(self._tokens):
                if owner is phrase:
                    token = clickable(sliced(spans, start, end), f"choose({number})")
                    spans = [*sliced(spans, 0, start), *token, *sliced(spans, end, length)]
                    if number == self._chosen:
                        spans = marked(spans, start, end, "selected")
            yield from (sliced(spans, start, start + width) for start in range(0, length, width))


def topic_lines(topic: Topic, width: int) -> list[Spans]:
    lines = [[Span(topic.name, "accent bold"), Span(f"  {topic.kind}", "muted")]]
    lines += paragraph(topic.text, width)
    label_width = max((len(label) for label, _ in (*topic.here, *topic.facts)), default=0) + 2
    for facts, role in ((topic.here, "good bold"), (topic.facts, "label")):
        for label, text in facts:
            lead = [Span(label.ljust(label_width), role)]
            lines += paragraph(text, width, lead=lead, hanging=True)
    return lines
