"""Opening something new: a path, a sample, or an empty playground."""

from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.files import FilesController
from gbetui.app.controllers.folders import FoldersController
from gbetui.app.controllers.lesson import LessonController
from gbetui.app.palette import path_picker
from gbetui.document.samples import FIRST_SAMPLE, samples
from gbetui.document.settings import Settings
from gbetui.model.lessons.catalogue import is_lesson_name
from gbetui.model.workspace import OpenRequest
from gbetui.run.spec import LaunchSpec
from gbetui.views.picker import Choice, Picker


class SamplesController(Controller):
    def __init__(
        self,
        context: Context,
        files: FilesController,
        folders: FoldersController,
        lesson: LessonController,
    ) -> None:
        super().__init__(context)
        self._files = files
        self._folders = folders
        self._lesson = lesson
        # Options that were given with a file are meant for that file alone.
        self._settings = Settings() if files.requested.path else files.requested.settings

    def open(self, spec: OpenRequest) -> None:
        """A kernel, a folder or a lesson."""
        if is_lesson_name(spec.path):
            self._lesson.open(spec.path)
        else:
            self._folders.open(spec)
        self.screen.draw()

    def action_open_path(self) -> None:
        self.ask(path_picker(), self.action_open_file)

    def action_open_file(self, path: str) -> None:
        self.open(OpenRequest(path, self._settings))

    def action_pick_sample(self) -> None:
        choices = [Choice(str(path), path.name, about) for path, about in samples()]
        first = next((each.value for each in choices if each.label == FIRST_SAMPLE), None)
        self.ask(
            Picker("Samples", choices, self._files.requested.path or first), self.action_open_file
        )

    def action_playground(self) -> None:
        """With no kernel to edit."""
        from backend.isa.targets import DEFAULT_TARGET, find_target
        from gbetui.app.screens.playground import Playground
        from gbetui.model.playground.draft import starter_for

        target = find_target(self._settings.target or DEFAULT_TARGET.name)
        self.screen.app.push_screen(Playground(starter_for(target), LaunchSpec(), target.name))
