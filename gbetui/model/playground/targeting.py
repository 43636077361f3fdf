"""The playground's target, kept in step with the header of its text."""

from contextlib import suppress

from backend.base.errors import Error
from backend.isa.listing import listed_target, naming_target
from backend.isa.targets import DEFAULT_TARGET, Target
from gbetui.model.playground.draft import starter_for
from gbetui.model.playground.editor import Editor, Lines

_HEADER_LINES = 200  # the target is looked for in these, at each edit


class Targeting:
    """Whenever the header comes to name another target, by typing or by undo, that one holds."""

    def __init__(self, editor: Editor, target: Target) -> None:
        self._editor = editor
        self._lines: Lines = editor.lines
        self._named: Target | None = None
        self._read_header()
        is_as_named = self._named and self._named.usual is target
        self._target = self._named if self._named and is_as_named else target
        self._unnamed = target  # for a text that names none

    @property
    def target(self) -> Target:
        if self._lines is not self._editor.lines:
            self._lines = self._editor.lines
            before = self._named
            self._read_header()
            if self._named is not before:
                self._target = self._named or self._unnamed
        return self._target

    def _read_header(self) -> None:
        with suppress(Error):  # half typed
            self._named = listed_target("\n".join(self._lines[:_HEADER_LINES]), "")

    def choose(self, target: Target) -> None:
        """An untouched example gives way to that target's."""
        editor = self._editor
        old = self.target
        if target is old.usual:
            return
        if editor.text == starter_for(old).text:
            starter = starter_for(target)
            editor.replace_head(starter.text)
            editor.go_to_row(starter.line - 1)
        elif self._named or target is not DEFAULT_TARGET:
            keeps_size = old.grf_count == target.large_grf_count
            target = target.with_grf_count(old.grf_count) if keeps_size else target
            self._write_header(target)
        self._lines = editor.lines
        self._read_header()
        self._target = target
        if self._named is None:
            self._unnamed = target

    def name_in_text(self) -> None:
        """So that a saved text opens for the same target."""
        if self.target is not DEFAULT_TARGET and self._named is None:
            self._write_header(self.target)

    def _write_header(self, target: Target) -> None:
        with suppress(Error):  # a faulty header is shown as the text's error
            self._editor.replace_head(naming_target(self._editor.text, target))
