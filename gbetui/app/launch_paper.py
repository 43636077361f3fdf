"""A kernel's launch, as the form edits it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gbetui.launch.request import Key, Request
from gbetui.views.form import Field

if TYPE_CHECKING:
    from gbetui.document.model import Unit


class LaunchPaper:
    def __init__(self, unit: Unit, request: Request) -> None:
        self.request = request
        self.saved_as: Path | None = None
        self._unit = unit
        self._keys: list[Key] = []

    def review(self, texts: Sequence[str] | None) -> list[Field]:
        from gbetui.launch.form import fields_of, read_form

        if texts is None:
            fields = fields_of(self._unit, self.request)
            self._keys, texts = [each.key for each in fields], [each.text for each in fields]
        self.request, problems = read_form(self._unit, dict(zip(self._keys, texts, strict=True)))
        return [
            Field(each.label, each.hint, text, each.guess, problems.get(each.key, ""))
            for each, text in zip(fields_of(self._unit, self.request), texts, strict=True)
        ]

    def save(self) -> None:
        from gbetui.launch.saving import save_launch

        self.saved_as = save_launch(self._unit, self.request)
