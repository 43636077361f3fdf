"""The list of samples and lessons, with which the app starts if it is given no file."""

from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.files import FilesController
from gbetui.app.controllers.lesson import LessonController, lesson_choices
from gbetui.app.palette import path_picker
from gbetui.document.samples import FIRST_SAMPLE, samples
from gbetui.document.settings import Settings
from gbetui.model.lessons.catalogue import is_lesson_name
from gbetui.model.workspace import OpenRequest
from gbetui.run.spec import LaunchSpec
from gbetui.views.picker import Choice, Picker

_PLAYGROUND = Choice(
    "playground", "Playground", "Type Gen assembly, and see its regions, bits and values at once."
)


class SamplesController(Controller):
    def __init__(self, context: Context, files: FilesController, lesson: LessonController) -> None:
        super().__init__(context)
        self._files = files
        self._lesson = lesson
        # Options that were given with a file are meant for that file alone.
        self._settings = Settings() if files.requested.path else files.requested.settings

    @property
    def _is_empty(self) -> bool:
        return self.workspace.explorer is None and not self.jobs.is_busy

    def open(self, spec: OpenRequest) -> None:
        """A kernel or a lesson."""
        if is_lesson_name(spec.path):
            self._lesson.open(spec.path, self._offer_if_empty)
        else:
            self._files.open(spec)
        self.screen.draw()

    def _offer_if_empty(self, _: None) -> None:
        if self._is_empty:
            self.action_pick_sample()

    def action_open_path(self) -> None:
        self.ask(path_picker(), self.action_open_file)

    def action_open_file(self, path: str) -> None:
        self.open(OpenRequest(path, self._settings))

    def action_pick_sample(self) -> None:
        def choose(path: str | None) -> None:
            if path == _PLAYGROUND.value:
                from backend.isa.targets import DEFAULT_TARGET
                from gbetui.app.screens.playground import Playground
                from gbetui.model.playground.draft import STARTER

                target = self._settings.target or DEFAULT_TARGET.name
                playground = Playground(STARTER, LaunchSpec(), target)
                app.push_screen(playground, self._offer_if_empty)
            elif path is not None:
                self.open(OpenRequest(path, self._settings))
            elif self._is_empty:
                app.exit()

        app = self.screen.app
        kernels = [Choice(str(path), path.name, about) for path, about in samples()]
        first = next((each.value for each in kernels if each.label == FIRST_SAMPLE), None)
        choices = [_PLAYGROUND, *kernels, *lesson_choices()]
        current = self._files.requested.path or first
        app.push_screen(Picker("Samples and lessons", choices, current), choose)
