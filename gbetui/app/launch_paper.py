"""A kernel's launch, as the form edits it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.location import Location
from gbetui.run.request import Key, Request, launch_file_beside
from gbetui.views.form import Field

if TYPE_CHECKING:
    from gbetui.document.model import Unit
    from gbetui.run.edits import LaunchEdits, Parts


class LaunchPaper:
    def __init__(self, unit: Unit, request: Request, file: str | None) -> None:
        """`file` is the launch file as `--launch` names it."""
        self.edits: LaunchEdits | None = None  # as of the last review
        self.saved_as: Path | None = None
        self._unit = unit
        self._request = request
        self._file = file
        self._keys: list[Key] = []
        self._in_file: Parts = {}  # when the form opened
        self._warning = ""

    def review(self, texts: Sequence[str] | None) -> list[Field]:
        from gbetui.run.edits import LaunchEdits, file_parts
        from gbetui.run.form import fields_of, read_form

        if texts is None:
            self._in_file = file_parts(self._unit, self._file)
            fields = fields_of(self._unit, self._request)
            self._keys = [each.key for each in fields]
            texts = [each.text for each in fields]
        self._request, problems = read_form(self._unit, dict(zip(self._keys, texts, strict=True)))
        self.edits = LaunchEdits(self._unit, self._file, self._in_file, self._request.parts())
        return [
            Field(each.label, each.hint, text, each.guess, problems.get(each.key, ""))
            for each, text in zip(fields_of(self._unit, self._request), texts, strict=True)
        ]

    def save(self) -> None:
        """A value that the form never showed is replaced only at the second asking."""
        from gbetui.run.edits import differing_keys, file_parts, whole_request
        from gbetui.run.saving import save_launch

        assert self.edits
        request = whole_request(self._unit, self.edits.request())
        stored = file_parts(self._unit, None)
        unseen = [
            f"{key[-1]} = {stored[key]}"
            for key in differing_keys(stored, request.parts())
            if key in stored and not self._has_shown(key, stored[key])
        ]
        warning = f"saving would replace its {', '.join(unseen)}; ctrl+s again does so"
        if unseen and warning != self._warning:
            self._warning = warning
            raise Error(warning, Location(launch_file_beside(self._unit.path).name))
        self.saved_as = save_launch(self._unit, request)

    def _has_shown(self, key: Key, text: str) -> bool:
        has_field = key in self._keys or key[:1] in self._keys
        return has_field and self._in_file.get(key) == text
