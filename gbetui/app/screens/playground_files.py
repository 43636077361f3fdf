"""Saving the text and building a zebin. No file is replaced without the user's word."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from textual.app import App

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.base.reading import read_bytes
from gbetui.document.kinds import is_source_name
from gbetui.document.model import Kind
from gbetui.model.playground.draft import Draft
from gbetui.run.outputs import is_same_file, launch_inputs, refuse_bad_output
from gbetui.run.request import Request
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt

Written = Callable[[str], object]  # is told the path


class OutputFile:
    """A file to write again and again. It asks the first time, and if another program wrote it."""

    def __init__(
        self, title: str, draft: Draft, suffix: str, request: Callable[[], Request]
    ) -> None:
        self.path: str | None = None
        self._draft_name = draft.name
        self._request = request
        self._title = title
        self._source = draft.source
        self._is_text = suffix == ".asm"
        self._suggestion = Path(draft.name).with_suffix(suffix).name
        if self._is_text and self._source and self._source.kind is Kind.ASSEMBLY:
            self._suggestion = draft.name
        self._written = b""

    def write(self, app: App[None], data: bytes, then: Written, asks: bool = False) -> None:
        if self.path is None or asks:
            self._ask(app, data, then, self.path or self._suggestion)
        else:
            self._confirm(app, data, then, self.path)

    def _ask(self, app: App[None], data: bytes, then: Written, name: str, fault: str = "") -> None:
        def chosen(text: str | None) -> None:
            if text is not None:
                self._confirm(app, data, then, _path_in(text))

        hint = "a file's name; enter writes it, esc cancels"
        app.push_screen(Prompt(self._title, hint, name, self._check, fault), chosen)

    def _check(self, text: str) -> None:
        path = _path_in(text)
        if not path or "\0" in path or os.path.isdir(path):
            raise ValueError("Name a file.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError("That is no ordinary file.")
        try:
            refuse_bad_output(path, self._guarded_files(), is_assembly=self._is_text)
        except Error as error:
            raise ValueError(error.message) from None
        if is_source_name(path) and not (self._is_text and path.lower().endswith((".asm", ".s"))):
            content = "assembly" if self._is_text else "a binary"
            raise ValueError(f"That name is for source of another kind, and this is {content}.")

    def _guarded_files(self) -> Iterator[str]:
        """Assembly may be saved over the file that it came from."""
        source = self._source
        if source and not (self._is_text and source.kind is Kind.ASSEMBLY):
            yield from (source.path, *source.sources)
        yield from launch_inputs(self._draft_name, self._request())

    def _is_input(self, path: str) -> bool:
        return self._source is not None and is_same_file(self._source.path, path)

    def _confirm(self, app: App[None], data: bytes, then: Written, path: str) -> None:
        def decided(answer: str | None) -> None:
            if answer == "replace":
                self._write(app, data, then, path)
            elif answer == "rename":
                self._ask(app, data, then, path)

        if not os.path.lexists(path) or (path == self.path and self._is_as_written(path)):
            decided("replace")
            return
        state = "exists"
        if path == self.path or (self._is_input(path) and not self._is_as_opened(path)):
            state = "was changed by another program"
        elif self._is_input(path):
            state = "is the file that you opened"
        choices = [
            Choice("rename", "Choose another name", ""),
            Choice("replace", "Replace it", "What it holds now is lost."),
        ]
        app.push_screen(Picker(f"{Path(path).name} {state}", choices), decided)

    def _is_as_written(self, path: str) -> bool:
        return _content(path) == self._written

    def _is_as_opened(self, path: str) -> bool:
        return self._source is not None and _content(path) == self._source.data

    def _write(self, app: App[None], data: bytes, then: Written, path: str) -> None:
        try:
            write_atomically(Path(path), data)
        except Error as error:
            self._ask(app, data, then, path, error.message)
        else:
            self.path = path
            self._written = data
            then(path)


def _path_in(text: str) -> str:
    return os.path.expanduser(text.strip())


def _content(path: str) -> bytes | None:
    try:
        return read_bytes(Path(path)) if os.path.isfile(path) else None
    except Error:
        return None
