"""Keeping the layout and the recent files for the next start."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.lesson import LessonController
from gbetui.model.preferences import Preferences

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_PACKAGE = Path(__file__).parents[2]  # its samples and lessons have lists of their own


class RememberingController(Controller):
    def __init__(
        self, context: Context, lesson: LessonController, preferences: Preferences
    ) -> None:
        super().__init__(context)
        self._lesson = lesson
        self._preferences = preferences
        self.workspace.layout = preferences.layout
        self.workspace.on_open.append(self._remember_file)

    def _remember_file(self, explorer: Explorer) -> None:
        path = Path(explorer.document.path)
        if not (self._lesson.progress or path.is_relative_to(_PACKAGE)):
            self._preferences.remember_file(str(path))

    def remember_layout(self) -> None:
        """The debugger and the lessons arrange the screen for their own ends."""
        explorer = self.workspace.explorer
        is_usual = not (self.layout.is_debugging or self._lesson.progress)
        if is_usual and explorer and not explorer.error:
            self._preferences.remember_layout(self.layout)
