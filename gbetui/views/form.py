"""Named lines of text to edit. Whatever is slow about them happens in the background."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, Protocol

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.message import Message

from gbetui.base.background import in_background
from gbetui.base.failures import as_error, headline
from gbetui.model.spans import Span, Spans, clickable, fill, paragraph, shortened, text_of
from gbetui.views.bar import Bar
from gbetui.views.dialog import Dialog
from gbetui.views.panel import Panel

_FRAME_ROWS = 4  # the border, the title and the keys
_ADVICE_ROWS = 6
_MOVES = {"up": -1, "shift+tab": -1, "down": 1, "tab": 1}
_MAX_LABEL = 24


class Field(NamedTuple):
    label: str
    hint: str
    text: str
    guess: str  # what stands in while the text is empty
    problem: str = ""


class Paper(Protocol):
    """What a form is about. Both methods may be slow, and may raise."""

    def review(self, texts: Sequence[str] | None) -> Sequence[Field]:
        """The fields with those texts; with none, as they start."""

    def save(self) -> None:
        """Keep the texts of the last review."""


class Form(Dialog):
    """It closes with "run" or "save" once no field has a problem."""

    class Reviewed(Message):
        pass

    def __init__(self, title: str, paper: Paper) -> None:
        super().__init__()
        self._title = title
        self._paper = paper
        self._fields: Sequence[Field] = ()
        self._edited: dict[int, str] = {}
        self._index = 0
        self._failure = ""
        self._review: Future[Sequence[Field]] | None = None
        self._ending: str | None = None
        self._waiting: list[events.Key | events.Paste] = []  # typed during a review
        self._panel = Panel(is_framed=True)
        self._advice = Panel(is_framed=True)
        self._keys = Bar("keys")
        self._frame = Container(self._panel, self._advice, self._keys)

    @property
    def is_busy(self) -> bool:
        return self._review is not None

    def compose(self) -> ComposeResult:
        self._advice.styles.height = _ADVICE_ROWS
        self._frame.styles.height = _FRAME_ROWS + _ADVICE_ROWS
        yield self._frame

    def on_mount(self) -> None:
        self._start_review(None)

    def take(self, event: events.Key | events.Paste) -> None:
        key = event.key if isinstance(event, events.Key) else ""
        if key == "escape":
            self.dismiss(None)
        elif self.is_busy or not self._fields:
            self._waiting.append(event)
        elif key in _MOVES:
            self.action_choose((self._index + _MOVES[key]) % len(self._fields))
        elif key == "ctrl+s":
            self._start_review("save")
        else:
            super().take(event)

    def action_choose(self, index: int) -> None:
        if self.is_busy:
            return
        has_changed = self.text != self._fields[self._index].text
        self._edited[self._index] = self.text
        self._go_to(index)
        if has_changed:
            self._start_review(None)
        self.draw()

    def _go_to(self, index: int) -> None:
        self._index = index
        self.replace_text(self._edited.get(index, self._fields[index].text))

    def submit(self) -> None:
        self._start_review("run")

    def action_finish(self, ending: str) -> None:
        if self._fields and not self.is_busy:
            self._start_review(ending)

    def _start_review(self, ending: str | None) -> None:
        self._edited |= {self._index: self.text} if self._fields else {}
        texts = _texts(self._fields, self._edited) or None
        self._review = in_background(partial(self._reviewed, texts, ending))
        self._review.add_done_callback(self._announce)
        self._ending = ending
        self.draw()

    def _reviewed(self, texts: Sequence[str] | None, ending: str | None) -> Sequence[Field]:
        fields = self._paper.review(texts)
        if ending == "save" and not any(field.problem for field in fields):
            self._paper.save()
        return fields

    def _announce(self, _: Future[Any]) -> None:
        self.post_message(self.Reviewed())

    def on_form_reviewed(self) -> None:
        review = self._review
        self._review = None
        self._failure = ""
        if review is None or not self.is_current:
            return
        if failure := review.exception():
            self._failure = headline(as_error(failure))
        else:
            self._fields = review.result()
            self._frame.styles.height = len(self._fields) + _FRAME_ROWS + _ADVICE_ROWS
            faulty = [index for index, field in enumerate(self._fields) if field.problem]
            if self._ending and not faulty:
                self.dismiss(self._ending)
                return
            self._go_to(faulty[0] if self._ending else self._index)
        waiting = self._waiting
        self._waiting = []
        for event in waiting if self._fields else ():
            self.take(event)
        self.call_after_refresh(self.draw)

    def draw(self) -> None:
        panel = self._panel
        width = self._panel.body_width
        top = min(max(panel.top, self._index + 1 - panel.body_height), self._index)
        lines = [self._line(index, width) for index in range(len(self._fields))]
        panel.show([Span(f" {self._title} ", "selected")], lines, top if panel.height else 0)
        field = self._fields[self._index] if self._fields else Field("", "", "", "")
        problem = self._failure or field.problem
        lead = [_MARK, Span(" ")]
        advice = paragraph(problem, width, "error bold", lead) if problem else []
        self._advice.show([], advice + paragraph(field.hint, width, "muted"))
        keys = [
            Span("↑↓ move  ", "muted"),
            Span("enter run  ", "muted", "finish('run')"),
            Span("ctrl+s save and run  ", "muted", "finish('save')"),
            Span("esc close ", "muted", "dismiss"),
        ]
        self._keys.show([Span(" checking…" * self.is_busy, "warning")], keys)

    def _line(self, index: int, width: int) -> Spans:
        field = self._fields[index]
        is_current = index == self._index
        columns = min(max(len(each.label) for each in self._fields), _MAX_LABEL)
        line = [
            Span("▶" if is_current else " ", "bold"),
            _MARK if field.problem else Span(" "),
            Span(f" {shortened(field.label, columns):<{columns}} ", "accent bold"),
        ]
        text = self.text if is_current else self._edited.get(index, field.text)
        line += self.typed(width - len(text_of(line))) if is_current else [Span(f" {text} ")]
        if field.guess and not text:
            line.append(Span(f"{field.guess}  (inferred)", "comment"))
        if not is_current:
            return clickable(line, f"choose({index})")
        line.append(Span(" " * (width - len(text_of(line)))))
        return [span._replace(role=f"{fill('accent', 20)} {span.role}") for span in line]


_MARK = Span("!", "error bold reverse")


def _texts(fields: Sequence[Field], edited: Mapping[int, str]) -> list[str]:
    return [edited.get(index, field.text) for index, field in enumerate(fields)]
