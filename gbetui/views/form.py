"""Named lines of text to edit. Checking and saving them happens in the background."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, HorizontalGroup, VerticalScroll
from textual.screen import ModalScreen

from gbetui.base.background import in_background
from gbetui.base.failures import as_error, headline
from gbetui.base.text import printable_line
from gbetui.document.watch import POLL_SECONDS
from gbetui.model.spans import Span, fill, paragraph, shortened
from gbetui.views.bar import Bar
from gbetui.views.panel import Panel
from gbetui.views.prompt import LineInput

_FRAME_ROWS = 4  # the border, the title and the keys
_ADVICE_ROWS = 6
_MAX_LABEL = 24
_MARK = Span("!", "error bold reverse")
_KEYS = (
    Span("↑↓ move  ", "muted"),
    Span("enter run  ", "muted", "finish('run')"),
    Span("ctrl+s save and run  ", "muted", "finish('save')"),
    Span("esc close ", "muted", "dismiss"),
)


class Field(NamedTuple):
    label: str
    hint: str
    text: str
    guess: str  # what stands in while the text is empty
    problem: str = ""


class FormModel(Protocol):
    """What a form edits. `review` and `save` may be slow, and may raise."""

    def review(self, texts: Sequence[str] | None) -> Sequence[Field]:
        """The fields with those texts; with none, as they start."""

    def is_stale(self) -> bool:
        """Whether the next review has other texts to give."""

    def save(self) -> None:
        """Keep the texts of the last review."""


class _FieldRow(HorizontalGroup):
    def __init__(self, field: Field, index: int, label_width: int) -> None:
        self._index = index
        self._label = f" {shortened(field.label, label_width):<{label_width}} "
        self._bar = Bar("label")
        self._bar.styles.width = len(self._label) + 3
        self.input = LineInput(field.text)
        super().__init__(self._bar, self.input)

    def show(self, field: Field, is_current: bool) -> None:
        self._bar.base = fill("accent", 20) if is_current else ""
        self._bar.show(
            [
                Span(" ▶" if is_current else "  ", "bold"),
                _MARK if field.problem else Span(" "),
                Span(self._label, "accent bold", f"choose({self._index})"),
            ]
        )
        self.input.placeholder = printable_line(f"{field.guess}  (inferred)") if field.guess else ""


class Form(ModalScreen[str | None]):
    """It closes with "run" or "save" once no field has a problem."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "move(-1)", priority=True),
        Binding("down,tab", "move(1)", priority=True),
        Binding("enter", "finish('run')", priority=True),
        Binding("ctrl+s", "finish('save')", priority=True),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, title: str, model: FormModel) -> None:
        super().__init__()
        self._model = model
        self._fields: Sequence[Field] = ()
        self._rows: list[_FieldRow] = []
        self._index = 0
        self._failure = ""
        self._refusal = ""  # of a save. It may be a question, so only the user's keys clear it
        self._reviewed = asyncio.Event()
        self._heading = Bar("title", base="")
        self._heading.show([Span(" "), Span(f" {title} ", "selected")])
        self._body = VerticalScroll(can_focus=False)
        self._advice = Panel(is_framed=True)
        self._keys = Bar("keys")
        self._frame = Container(self._heading, self._body, self._advice, self._keys)

    @property
    def is_busy(self) -> bool:
        return not self._reviewed.is_set()

    async def ready(self) -> None:
        """The next key must wait for this, since a review may close the form or move the focus."""
        await self._reviewed.wait()

    def compose(self) -> ComposeResult:
        self._advice.styles.height = _ADVICE_ROWS
        self._frame.styles.height = _FRAME_ROWS + _ADVICE_ROWS
        yield self._frame

    def on_mount(self) -> None:
        self._start_review(None)
        self.set_interval(POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        if self._rows and not self.is_busy and self._model.is_stale():
            self._start_review(None)

    def on_unmount(self) -> None:
        self._reviewed.set()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for index, row in enumerate(self._rows):
            if row.input is self.focused and index != self._index:  # by a click
                self.action_choose(index)

    def action_move(self, rows: int) -> None:
        if self._rows:
            self.action_choose((self._index + rows) % len(self._rows))

    def action_choose(self, index: int) -> None:
        self._go_to(index)
        if not self.is_busy and self._texts() != [field.text for field in self._fields]:
            self._refusal = ""
            self._start_review(None)

    def action_finish(self, ending: str) -> None:
        if self._rows and not self.is_busy:
            self._refusal = ""
            self._start_review(ending)

    def _texts(self) -> list[str]:
        return [row.input.value for row in self._rows]

    def _go_to(self, index: int) -> None:
        self._index = index
        self.set_focus(self._rows[index].input, scroll_visible=False)
        self._rows[index].scroll_visible(animate=False)
        self._draw()

    def _start_review(self, ending: str | None) -> None:
        self._reviewed.clear()
        self.run_worker(self._review(self._texts() or None, ending))
        self._draw()

    async def _review(self, texts: Sequence[str] | None, ending: str | None) -> None:
        is_saving = False

        def work() -> Sequence[Field]:
            nonlocal is_saving
            fields = self._model.review(texts)
            if ending == "save" and not any(field.problem for field in fields):
                is_saving = True
                self._model.save()
            return fields

        try:
            self._fields = await asyncio.wrap_future(in_background(work))
        except Exception as failure:
            self._failure = headline(as_error(failure))
            if is_saving:
                self._refusal = self._failure
        else:
            self._failure = ""
            for row, sent, field in zip(self._rows, texts or (), self._fields, strict=False):
                if field.text != sent:
                    row.input.value = field.text
            await self._take_fields(ending)
        self._reviewed.set()
        self._draw()

    async def _take_fields(self, ending: str | None) -> None:
        fields = self._fields
        if not self._rows:
            label_width = min(max(len(field.label) for field in fields), _MAX_LABEL)
            self._rows = [_FieldRow(field, n, label_width) for n, field in enumerate(fields)]
            self._frame.styles.height = len(fields) + _FRAME_ROWS + _ADVICE_ROWS
            await self._body.mount_all(self._rows)
        faulty = [index for index, field in enumerate(fields) if field.problem]
        if not ending:
            self._go_to(self._index)
        elif faulty:
            self._go_to(faulty[0])
        elif self.is_current:
            self.dismiss(ending)

    def _draw(self) -> None:
        for index, row in enumerate(self._rows):
            row.show(self._fields[index], index == self._index)
        field = self._fields[self._index] if self._fields else Field("", "", "", "")
        problem = self._failure or field.problem or self._refusal
        width = self._advice.body_width
        advice = paragraph(problem, width, "error bold", [_MARK, Span(" ")]) if problem else []
        self._advice.show([], advice + paragraph(field.hint, width, "muted"))
        self._keys.show([Span(" checking…", "warning")] if self.is_busy else [], _KEYS)
