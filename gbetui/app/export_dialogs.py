"""Asking what to export or copy, for any screen."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath
from typing import NamedTuple

from backend.base.wording import counted
from gbetui.app.dispatcher import CommandScreen
from gbetui.base.text import printable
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


def screen_exports(screen: CommandScreen) -> list[Export]:
    """Of the screen as it is now, before a dialog covers it."""
    seen = capture(screen)
    return [
        Export(".svg", "Picture", "the screen, as SVG", lambda: as_svg(seen)),
        Export(".txt", "Text", "the screen, as plain text", lambda: as_text(seen)),
    ]


def offer_export(
    screen: CommandScreen,
    exports: Sequence[Export],
    source: str,
    inputs: Sequence[str],
    write: Callable[[str, Export], None],
) -> None:
    """The name that is suggested comes from the path of the `source`."""

    def ask_for_name(label: str) -> None:
        export = next(each for each in exports if each.label == label)
        to = _Destination(export.suffix, inputs)
        hint = "a file name, from the working folder; enter writes, esc cancels"
        prompt = Prompt("Export to", hint, _unused_name(source, export.suffix), to.check)
        screen.ask(prompt, lambda typed: write(to.path_of(typed), export))

    choices = [Choice(each.label, each.label, each.description) for each in exports]
    screen.ask(Picker("Export", choices), ask_for_name)


def _unused_name(source: str, suffix: str) -> str:
    stem = PurePath(source).stem or "gbetui"
    names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


@dataclass
class _Destination:
    suffix: str
    inputs: Sequence[str]
    confirmed: str = ""  # an existing file that the user has been warned about

    def path_of(self, typed: str) -> str:
        path = os.path.expanduser(typed.strip())
        is_bare = path and not PurePath(path).suffix and not os.path.exists(path)
        return path + self.suffix if is_bare else path

    def check(self, typed: str) -> None:
        path = self.path_of(typed)
        refuse_bad_output(path, self.inputs)
        if os.path.exists(path) and path != self.confirmed:
            self.confirmed = path
            raise ValueError(f"{path} exists; enter again replaces it")


def offer_copy(screen: CommandScreen, texts: Mapping[str, str]) -> None:
    """The text goes to the terminal in an OSC 52 sequence, so it crosses SSH, with no reply."""

    def copy(label: str) -> str:
        text = printable(texts[label])
        screen.app.copy_to_clipboard(text)
        is_long = len(text.encode()) > _LONG_COPY_BYTES
        doubt = " Some terminals drop so much." if is_long else ""
        return f"Sent {_length(text)} to the terminal's clipboard.{doubt}"

    choices = [
        Choice(label, label, _length(text) if "\n" in text else shortened(text.strip(), 60))
        for label, text in texts.items()
        if text.strip()
    ]
    screen.ask(Picker("Copy", choices), copy)


def _length(text: str) -> str:
    return counted(text.rstrip("\n").count("\n") + 1, "line")
