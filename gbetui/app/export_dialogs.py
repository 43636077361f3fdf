"""Asking what to export or copy, for any screen."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import PurePath
from typing import Any, NamedTuple

from textual.screen import Screen

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.base.text import printable
from gbetui.document.model import Document
from gbetui.model.spans import shortened
from gbetui.run.outputs import refuse_bad_output
from gbetui.views.export.screens import as_svg, as_text, capture
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt

_LONG_COPY_BYTES = 74_000  # in base64, near the 100,000 at which some terminals give up


class Export(NamedTuple):
    suffix: str
    label: str
    description: str
    make: Callable[[], str]


def screen_exports(screen: Screen[Any]) -> list[Export]:
    """Of the screen as it is now, before a dialog covers it."""
    seen = capture(screen)
    return [
        Export(".svg", "Picture", "the screen, as SVG", lambda: as_svg(seen)),
        Export(".txt", "Text", "the screen, as plain text", lambda: as_text(seen)),
    ]


def offer_export(
    screen: Screen[Any],
    exports: Sequence[Export],
    document: Document,
    inputs: Iterable[str],
    write: Callable[[str, Export], object],
) -> None:
    def ask_for_name(label: str | None) -> None:
        for export in (each for each in exports if each.label == label):
            _ask_for_name(screen, export, _Destination(export, document, inputs), write)

    choices = [Choice(each.label, each.label, each.description) for each in exports]
    screen.app.push_screen(Picker("Export", choices), ask_for_name)


class _Destination:
    def __init__(self, export: Export, document: Document, inputs: Iterable[str]) -> None:
        self._suffix = export.suffix
        self._document = document
        self._inputs = [*inputs]
        self._confirmed = ""

    def unused_name(self) -> str:
        stem = PurePath(self._document.path).stem or "gbetui"
        names = (f"{stem}-{n}{self._suffix}" if n > 1 else stem + self._suffix for n in count(1))
        return next(name for name in names if not os.path.lexists(name))

    def path_of(self, typed: str) -> str:
        path = os.path.expanduser(typed.strip())
        is_bare = path and not PurePath(path).suffix and not os.path.exists(path)
        return path + self._suffix if is_bare else path

    def check(self, typed: str) -> None:
        path = self.path_of(typed)
        try:
            refuse_bad_output(path, self._inputs)
        except Error as error:
            raise ValueError(error.message) from None
        if os.path.exists(path) and path != self._confirmed:
            self._confirmed = path
            raise ValueError(f"{path} exists; enter again replaces it")


def _ask_for_name(
    screen: Screen[Any], export: Export, to: _Destination, write: Callable[[str, Export], object]
) -> None:
    def accept(typed: str | None) -> None:
        if typed is not None:
            write(to.path_of(typed), export)

    hint = "a file name, from the working folder; enter writes, esc cancels"
    screen.app.push_screen(Prompt("Export to", hint, to.unused_name(), to.check), accept)


def offer_copy(
    screen: Screen[Any], texts: Mapping[str, str], tell: Callable[[str], object]
) -> None:
    """The text goes to the terminal in an OSC 52 sequence, so it crosses SSH, with no reply."""

    def copy(label: str | None) -> None:
        if label is not None:
            text = printable(texts[label])
            screen.app.copy_to_clipboard(text)
            is_long = len(text.encode()) > _LONG_COPY_BYTES
            doubt = " Some terminals drop so much." if is_long else ""
            tell(f"Sent {_length(text)} to the terminal's clipboard.{doubt}")

    choices = [
        Choice(label, label, _length(text) if "\n" in text else shortened(text.strip(), 60))
        for label, text in texts.items()
        if text.strip()
    ]
    screen.app.push_screen(Picker("Copy", choices), copy)


def _length(text: str) -> str:
    return counted(text.rstrip("\n").count("\n") + 1, "line")
