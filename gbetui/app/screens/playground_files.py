"""Saving the text and building a zebin. No file is replaced without the user's word."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.base.reading import read_bytes
from gbetui.app.dispatcher import CommandScreen
from gbetui.app.runs import Simulation
from gbetui.app.screens.playground_editing import Analysis, EditCommands
from gbetui.document.kinds import is_source_name
from gbetui.document.model import FileKind, zebin_of
from gbetui.model.keys import PLAYGROUND_KEYS
from gbetui.model.playground.draft import Draft, rescue_text
from gbetui.run.outputs import is_same_file, launch_inputs, refuse_bad_output
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt

Written = Callable[[str], object]  # is told the path


class FileCommands:
    def __init__(
        self,
        screen: CommandScreen,
        draft: Draft,
        editing: EditCommands,
        analysis: Analysis,
        simulation: Simulation,
    ) -> None:
        self._screen = screen
        self._draft = draft
        self._editor = editing.editor
        self._targeting = editing.targeting
        self._analysis = analysis
        self._saved_lines = self._editor.lines
        self._text_file = _OutputFile(screen, "Save as", draft, ".asm", simulation)
        self._binary_file = _OutputFile(screen, "Build", draft, ".zebin", simulation)
        self._question: Picker | None = None

    @property
    def name(self) -> str:
        return self._text_file.path or self._draft.name

    @property
    def is_modified(self) -> bool:
        return self._editor.lines != self._saved_lines

    @property
    def is_asking(self) -> bool:
        return self._screen.app.screen is self._question

    def action_save(self, asks: bool = False, then: Callable[[], object] = lambda: None) -> None:
        def saved(path: str) -> None:
            self._saved_lines = lines
            self._screen.tell(f"Saved {path}.")
            then()

        self._targeting.name_in_text()
        lines = self._editor.lines
        self._text_file.write(self._draft.encoded(self._editor.text), saved, asks)

    def action_save_as(self) -> None:
        self.action_save(asks=True)

    async def action_build(self) -> str | None:
        def built(path: str) -> None:
            self._screen.tell(f"Built {path}{note}.")

        def write(answer: str = "build") -> None:
            if answer == "build":
                self._binary_file.write(zebin, built, asks=True)

        unit = (await self._analysis.current()).unit
        if unit is None:
            return self._analysis.obstacle
        try:
            zebin = zebin_of([unit])
        except Error as error:
            return f"Line {error.line}: {error.message}" if error.line else error.message
        note = "" if unit.interface else ", as a kernel without parameters: the text has no header"
        if unit.findings:
            find, fix = map(PLAYGROUND_KEYS.keys_for, ("next_finding", "fix"))
            choices = [
                Choice("back", "Go back", f"{find} goes to a finding, and {fix} fixes it."),
                Choice("build", "Build it anyway", "What a GPU does with it is undefined."),
            ]
            self._screen.ask(Picker("The code breaks a rule", choices), write)
        else:
            write()
        return None

    def asks_about_saving(self, leave: Callable[[], object]) -> bool:
        def decided(answer: str) -> None:
            if answer == "save":
                self.action_save(then=leave)
            elif answer == "discard":
                leave()

        if not self.is_modified:
            return False
        choices = [
            Choice("save", "Save it", "And then leave."),
            Choice("discard", "Discard it", "Your edits are lost."),
            Choice("stay", "Keep editing", ""),
        ]
        self._question = Picker("The playground's text is not saved", choices)
        self._screen.ask(self._question, decided)
        return True

    def rescue(self) -> str | None:
        if not self.is_modified:
            return None
        self._saved_lines = self._editor.lines
        return rescue_text(self._editor.text, self.name)


class _OutputFile:
    """A file to write again and again. It asks if another program wrote it.

    It also asks the first time, unless it is the user's own assembly file.
    """

    def __init__(
        self, screen: CommandScreen, title: str, draft: Draft, suffix: str, simulation: Simulation
    ) -> None:
        self.path: str | None = None
        self._screen = screen
        self._draft_name = draft.name
        self._simulation = simulation
        self._title = title
        self._source = draft.source
        self._is_text = suffix == ".asm"
        self._suggestion = Path(draft.name).with_suffix(suffix).name
        self._written = b""
        if self._is_text and self._source and self._source.kind is FileKind.ASSEMBLY:
            self.path = draft.name if draft.is_own_file else None
            self._written = self._source.data or b""

    def write(self, data: bytes, then: Written, asks: bool = False) -> None:
        if self.path is None or asks:
            self._ask(data, then, self.path or self._suggestion)
            return
        try:
            self._check(self.path)
        except (ValueError, Error) as refusal:
            fault = refusal.message if isinstance(refusal, Error) else str(refusal)
            self._ask(data, then, self.path, fault)
        else:
            self._confirm(data, then, self.path)

    def _ask(self, data: bytes, then: Written, name: str, fault: str = "") -> None:
        hint = "a file's name; enter writes it, esc cancels"
        prompt = Prompt(self._title, hint, name, self._check, fault)
        self._screen.ask(prompt, lambda text: self._confirm(data, then, _path_in(text)))

    def _check(self, text: str) -> None:
        path = _path_in(text)
        if not path or "\0" in path or os.path.isdir(path):
            raise ValueError("Name a file.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError("That is no ordinary file.")
        refuse_bad_output(path, self._guarded_files(), is_assembly=self._is_text)
        if is_source_name(path) and not (self._is_text and path.lower().endswith((".asm", ".s"))):
            content = "assembly" if self._is_text else "a binary"
            raise ValueError(f"That name is for source of another kind, and this is {content}.")

    def _guarded_files(self) -> Iterator[str]:
        """Assembly may be saved over the file that it came from."""
        source = self._source
        if source and not (self._is_text and source.kind is FileKind.ASSEMBLY):
            yield from (source.path, *source.sources)
        yield from launch_inputs(self._draft_name, self._simulation.spec)

    def _confirm(self, data: bytes, then: Written, path: str) -> None:
        def decided(answer: str) -> None:
            if answer == "replace":
                self._write(data, then, path)
            else:
                self._ask(data, then, path)

        if not os.path.lexists(path) or (path == self.path and _content(path) == self._written):
            decided("replace")
            return
        opened = self._source if self._source and is_same_file(self._source.path, path) else None
        state = "exists"
        if path == self.path or (opened and _content(path) not in (opened.data, self._written)):
            state = "was changed by another program"
        elif opened:
            state = "is the file that you opened"
        choices = [
            Choice("rename", "Choose another name", ""),
            Choice("replace", "Replace it", "What it holds now is lost."),
        ]
        self._screen.ask(Picker(f"{Path(path).name} {state}", choices), decided)

    def _write(self, data: bytes, then: Written, path: str) -> None:
        try:
            write_atomically(Path(path), data)
        except Error as error:
            self._ask(data, then, path, error.message)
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
