"""Leading through a lesson: its card, its steps, and judging the answers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from backend.base.errors import Error
from backend.base.wording import counted
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.files import FilesController
from gbetui.app.dispatcher import Hint
from gbetui.base.failures import headline
from gbetui.document.settings import Stage
from gbetui.model.keys import keys_for
from gbetui.model.lessons.catalogue import lessons
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import paragraph
from gbetui.model.workspace import OpenRequest
from gbetui.run.spec import LaunchSpec
from gbetui.views.panel import Panel
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt
from gbetui.views.reader import Reader

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.lessons.exercise import Exercise, LessonProgress

_Answer = TypeVar("_Answer")
_MIN_CARD_LINES = 4
_ROWS_FOR_THE_CODE = 17


def lesson_choices() -> list[Choice]:
    return [
        Choice(str(path), f"Lesson {number}", f"{title}. {about}")
        for number, (path, title, about) in enumerate(lessons(), 1)
    ]


class LessonController(Controller):
    def __init__(self, context: Context, files: FilesController, debug: DebugController) -> None:
        super().__init__(context)
        self.progress: LessonProgress | None = None
        self.card = Panel("lesson")
        self.card.display = False
        self._files = files
        self._debug = debug
        self._awaits_kernel = False  # the step is set up once its kernel is compiled
        self._exercise: tuple[object, Exercise] | None = None  # with what it was made from
        self.workspace.on_open.append(self._follow_kernel)

    # Opening and leaving

    def open(self, path: str) -> None:
        def read(_: RunControl) -> LessonProgress:
            from gbetui.model.lessons.exercise import LessonProgress
            from gbetui.model.lessons.format import read_lesson

            return LessonProgress(read_lesson(path))

        def begin(outcome: LessonProgress | Error) -> None:
            if isinstance(outcome, Error):
                reader = Reader("A mistake in the lesson", partial(_mistake_sheet, outcome))
                self.screen.app.push_screen(reader)
            else:
                self.progress = outcome
                self._begin_step(outcome, 0)

        self.jobs.start("lesson", read, begin)

    def _follow_kernel(self, explorer: Explorer) -> None:
        if self.progress and explorer.document.path != self.progress.step.kernel:
            self._leave()
        elif self.progress and self._awaits_kernel:
            self._set_up_step(self.progress)

    def _leave(self) -> None:
        self.progress = None

    def action_leave_lesson(self) -> None:
        if self.progress:
            self._leave()

    def _pick_lesson(self, title: str, current: str | None = None) -> None:
        self.ask(Picker(title, lesson_choices(), current), self.open)

    # The steps

    def _begin_step(self, progress: LessonProgress, number: int) -> None:
        progress.go_to(number)
        step = progress.step
        shown = self.workspace.explorer.document if self.workspace.explorer else None
        is_shown = shown and shown.path == step.kernel and shown.settings == step.settings
        if is_shown and not self.jobs.is_running("open"):
            self._set_up_step(progress)
        else:
            self._awaits_kernel = True
            self.simulation.spec = LaunchSpec()
            self._files.open(OpenRequest(step.kernel, step.settings))

    def _set_up_step(self, progress: LessonProgress) -> None:
        self._awaits_kernel = False
        if self.explorer.error:
            return
        self._debug.close()
        self.tell("")
        explorer = self.explorer
        step = progress.step
        layout = self.layout
        layout.unzoom()
        layout.inspector = step.inspector
        layout.hidden.discard(step.stage)
        layout.chosen = Stage.REGS if step.stage is Stage.SOURCE else step.stage
        here = self._attempt(lambda exercise: exercise.here)
        explorer.go_to_instruction(here.index if here else 0)
        if step.stage in explorer.listings:
            explorer.go_to_stage(step.stage)

    def _attempt(self, use: Callable[[Exercise], _Answer]) -> _Answer | None:
        """What stands in the way becomes the verdict, and so shows on the card."""
        from gbetui.model.lessons.exercise import Exercise, Feedback
        from gbetui.model.lessons.facts import KernelFacts, NotYetError

        explorer = self.workspace.explorer
        progress = self.progress
        run = self.simulation.run
        bisection = self.workspace.bisection
        if not (progress and explorer) or self._awaits_kernel:
            return None
        try:
            if explorer.error or explorer.unit is None:
                raise NotYetError("The kernel has an error.")
            key = explorer, progress.step.location, id(run), id(bisection)
            if self._exercise is None or self._exercise[0] != key:
                facts = KernelFacts(explorer, explorer.unit, run, bisection)
                self._exercise = key, Exercise(progress.step, facts)
            return use(self._exercise[1])
        except NotYetError as need:
            progress.verdict = Feedback(False, str(need))
        except Error as mistake:
            advice = f"Press {keys_for('lessons')} to start the step again, or to skip it."
            progress.verdict = Feedback(False, f"{headline(mistake)}. {advice}")
        return None

    # Drawing

    def _texts(self) -> tuple[str, str]:
        """The step's text and its question."""
        if self._awaits_kernel and not self.jobs.is_running("open"):
            return "`enter` compiles the kernel of this step.", ""
        texts = self._attempt(lambda e: (e.filled(e.step.text), e.filled(e.step.question)))
        return texts or ("", "")

    def draw_card(self) -> int:
        """Gives the rows that it takes."""
        self.card.display = self.progress is not None
        if self.progress is None:
            return 0
        size = self.screen.size
        most = max(size.height - _ROWS_FOR_THE_CODE, _MIN_CARD_LINES)
        lines = self.progress.card(*self._texts(), size.width - 2, most)
        rows = min(max(len(lines), _MIN_CARD_LINES), most) + 1
        self.card.styles.height = rows
        self.card.show(self.progress.heading(), lines, 0)
        return rows

    def hints(self) -> list[Hint]:
        if self.progress is None:
            return []
        return [Hint("enter", self.progress.enter_does, "enter"), Hint("lessons", "lesson")]

    # Commands

    def action_point_to_answer(self) -> str | None:
        """For a key that is no command, and may be the start of an answer."""
        is_asked = self.progress and self.progress.enter_does in ("answer", "write")
        return "Press enter first, and then type your answer." if is_asked else None

    def action_enter(self) -> str | None:
        from gbetui.model.lessons.format import Task

        progress = self.progress
        if progress is None:
            return None
        if self.jobs.is_running("open"):
            return "The kernel is still being compiled."
        if self._awaits_kernel:  # compiling it was cancelled
            self._begin_step(progress, progress.number)
        elif progress.may_go_on:
            self._go_on(progress)
        elif progress.step.task not in (Task.ASK, Task.WRITE):
            self._judge(progress, "")
        elif self._attempt(lambda exercise: exercise.solution()) is not None:
            start = None
            if progress.step.task is Task.WRITE:
                start = progress.typed or self._attempt(lambda e: e.filled(e.step.start))
            hint = "enter checks it; esc goes back to the code"
            prompt = Prompt("Your answer", hint, start or "")
            self.ask(prompt, lambda typed: self._judge(progress, typed) if typed.strip() else None)
        return None

    def _judge(self, progress: LessonProgress, typed: str) -> None:
        progress.typed = typed
        if verdict := self._attempt(lambda exercise: exercise.judge(typed)):
            progress.record(verdict)

    def _go_on(self, progress: LessonProgress) -> None:
        if not progress.is_at_end:
            self._begin_step(progress, progress.number + 1)
            return
        self._leave()
        skipped = f", with {counted(progress.skipped, 'task')} skipped" if progress.skipped else ""
        paths = [each.value for each in lesson_choices()]
        following = dict(pairwise(paths)).get(progress.lesson.path)
        self._pick_lesson(f"Finished{skipped}: {progress.lesson.title}", following)

    def action_lessons(self) -> None:
        progress = self.progress
        if progress is None:
            self._pick_lesson("Lessons")
            return
        begin_step = partial(self._begin_step, progress)
        menu: dict[str, tuple[str, Callable[[], str | None]]] = {
            "Read": ("this step in full", partial(self._read_step, progress)),
            "Solution": ("show it", partial(self._solution, progress)),
            "Again": ("start this step afresh", partial(begin_step, progress.number)),
            "Back": ("to the step before", partial(begin_step, max(progress.number - 1, 0))),
            "Skip": ("to the next step", partial(self._go_on, progress)),
            "Lessons": ("choose another", partial(self._pick_lesson, "Lessons")),
            "Leave": ("the lesson, and keep its kernel", self._leave),
        }
        choices = [Choice(name, name, about) for name, (about, _) in menu.items()]
        self.ask(Picker(progress.lesson.title, choices), lambda name: menu[name][1]())

    def _read_step(self, progress: LessonProgress) -> None:
        from gbetui.model.lessons.exercise import prose

        def sheet(viewport: Viewport) -> Sheet:
            task = progress.task_lines(question, viewport.width)
            return Sheet([*prose(text, viewport.width), [], *task])

        text, question = self._texts()
        self.screen.app.push_screen(Reader(progress.step.title, sheet))

    def _solution(self, progress: LessonProgress) -> str | None:
        if progress.step.task is None:
            return "This step has no task."
        solution = self._attempt(lambda exercise: exercise.solution())
        return f"Solution: {solution}" if solution else None


def _mistake_sheet(mistake: Error, viewport: Viewport) -> Sheet:
    return Sheet(paragraph(headline(mistake), viewport.width, "error bold"))
