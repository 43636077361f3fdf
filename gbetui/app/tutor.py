"""The main screen in full: a workbench that shares, explains, and leads through lessons."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.app.guide import Guide
from gbetui.app.jobs import Job, Subject
from gbetui.app.sharer import Sharer
from gbetui.app.workbench import Workbench
from gbetui.base.failures import headline
from gbetui.document.stages import Stage
from gbetui.model.lessons.catalogue import is_lesson_name, lessons
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import paragraph, text_of
from gbetui.run.request import Request
from gbetui.views.bar import key_hint
from gbetui.views.panel import Panel
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt
from gbetui.views.reader import Reader

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.lessons.exercise import Exercise, LessonProgress
    from gbetui.model.lessons.format import Lesson

Outcome = TypeVar("Outcome")
_MIN_CARD_LINES = 4
_ROWS_FOR_THE_CODE = 17


class Tutor(Sharer, Guide, Workbench):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "enter", priority=True)]

    progress: LessonProgress | None = None
    _reading: Job[Lesson] | None = None
    _awaits_kernel = False  # the step's scene is set once its kernel is compiled
    _cached: tuple[object, Exercise] | None = None

    def compose(self) -> ComposeResult:
        self.card = Panel("lesson")
        self.card.display = False
        for widget in super().compose():
            yield from [self.card, widget] if widget is self.board else [widget]

    # What the workbench asks of its subclasses

    @property
    def is_busy(self) -> bool:
        is_choosing = self.explorer is None and self.app.screen is not self
        return not is_choosing and (self._reading is not None or super().is_busy)

    def offers(self) -> list[Choice]:
        return [*super().offers(), *self._lesson_offers()]

    def _lesson_offers(self) -> list[Choice]:
        return [
            Choice(str(path), f"Lesson {n}", f"{title}. {about}")
            for n, (path, title, about) in enumerate(lessons(), 1)
        ]

    def open_subject(self, subject: Subject) -> None:
        if is_lesson_name(subject.path):
            self._reading = Job(partial(_read, subject.path), self.wake)
            return
        if self.progress and subject.path != self.progress.step.kernel:
            self._leave()
        super().open_subject(subject)

    def collect(self) -> bool:
        if not (self._reading and self._reading.is_done):
            return super().collect()
        lesson = self._reading.outcome()
        self._reading = None
        if isinstance(lesson, Error):
            self._report(lesson)
        else:
            from gbetui.model.lessons.exercise import LessonProgress

            self.progress = LessonProgress(lesson)
            self._begin_step(0)
        return super().collect()

    def _report(self, mistake: Error) -> None:
        def sheet(room: Viewport) -> Sheet:
            return Sheet(paragraph(headline(mistake), room.width, "error bold"))

        def go_on(_: None) -> None:
            if self.explorer is None:
                self._has_file = False
                self.action_pick_sample()

        self.app.push_screen(Reader("A mistake in the lesson", sheet), go_on)

    def show_explorer(self, explorer: Explorer) -> None:
        super().show_explorer(explorer)
        if self._awaits_kernel:
            self._set_scene(explorer)

    def inputs(self, explorer: Explorer) -> list[str]:
        lesson = [self.progress.lesson.path] if self.progress else []
        return [*super().inputs(explorer), *lesson]

    # The steps

    def _begin_step(self, number: int) -> None:
        assert self.progress
        self.progress.go_to(number)
        step = self.progress.step
        shown = self.explorer
        is_shown = shown and (shown.document.path, shown.document.settings) == (
            step.kernel,
            step.settings,
        )
        if shown and is_shown and not self._opening:
            self._set_scene(shown)
        else:
            self._awaits_kernel = True
            self.simulation.request = Request()
            self.open_subject(Subject(step.kernel, step.settings))
        self.draw()

    def _set_scene(self, explorer: Explorer) -> None:
        self._awaits_kernel = False
        if self.progress is None or explorer.error:
            return
        step = self.progress.step
        window = self.window
        if window.is_debugging:
            self.action_debug()
        window.zooms_stage = window.zooms_inspector = False
        window.inspector = step.inspector
        self.notice = ""
        window.hidden.discard(step.stage)
        window.pinned = {Stage.SOURCE} if explorer.is_compiled else set()  # where there is room
        here = self._attempt(lambda exercise: exercise.here)
        explorer.go_to_instruction(here.index if here else 0)
        if step.stage in explorer.listings:
            explorer.go_to_stage(step.stage)

    def _attempt(self, use: Callable[[Exercise], Outcome]) -> Outcome | None:
        """What stands in the way becomes the verdict, and so shows on the card."""
        from gbetui.model.lessons.exercise import Exercise, Feedback
        from gbetui.model.lessons.facts import KernelFacts, NotYetError

        explorer = self.explorer
        progress = self.progress
        run = self.simulation.run
        if not (progress and explorer) or self._awaits_kernel:
            return None
        try:
            if explorer.error or explorer.unit is None:
                raise NotYetError("The kernel has an error.")
            key = explorer, progress.step.location, id(run), id(self.bisection)
            if self._cached is None or self._cached[0] != key:
                facts = KernelFacts(explorer, explorer.unit, run, self.bisection)
                self._cached = key, Exercise(progress.step, facts)
            return use(self._cached[1])
        except NotYetError as need:
            progress.verdict = Feedback(False, str(need))
        except Error as mistake:
            advice = "Press ; to start the step again, or to skip it."
            progress.verdict = Feedback(False, f"{headline(mistake)}. {advice}")
        return None

    def _texts(self) -> tuple[str, str]:
        texts = self._attempt(lambda e: (e.filled(e.step.text), e.filled(e.step.question)))
        is_cancelled = self._awaits_kernel and not self._opening
        return texts or ("`enter` compiles the kernel of this step." * is_cancelled, "")

    def draw(self, cursor_y: int | None = None) -> None:
        progress = self.progress
        card = self.card
        card.display = progress is not None
        self.window.reserved_rows = 0
        if progress:
            most = max(self.size.height - _ROWS_FOR_THE_CODE, _MIN_CARD_LINES)
            lines = progress.card(*self._texts(), self.size.width - 2, most)
            card.styles.height = self.window.reserved_rows = (
                min(max(len(lines), _MIN_CARD_LINES), most) + 1
            )
            card.show(progress.heading(), lines, 0)
        super().draw(cursor_y)

    def draw_bottom_bar(self) -> None:
        super().draw_bottom_bar()
        if self.progress and not (self.notice or self.window.is_debugging):
            hints = [*self.progress.hints(), ("Q", "explain", "reference"), ("r", "run", "run")]
            hints += [("1-6", "stage", ""), ("?", "help", "help"), ("q", "quit", "app.quit")]
            spans = [span for hint in hints for span in key_hint(*hint)]
            right = self.bottom_bar.right
            is_crowded = len(text_of(spans + right)) > self.size.width
            self.bottom_bar.show(spans[:4] if is_crowded else spans, right)

    # Actions

    def action_enter(self) -> None:
        from gbetui.model.lessons.format import Task

        progress = self.progress
        if progress is None:
            self.action_fold()
        elif self._opening:
            self.notice = "The kernel is still being compiled."
        elif self._awaits_kernel:  # compiling it was cancelled
            self._begin_step(progress.number)
        elif progress.may_go_on:
            self._go_on(progress)
        elif progress.step.task not in (Task.ASK, Task.WRITE):
            self._judge("")
        elif self._attempt(lambda exercise: exercise.solution()) is not None:
            is_code = progress.step.task is Task.WRITE
            start = self._attempt(lambda exercise: exercise.filled(exercise.step.start)) or ""
            start = progress.typed or start if is_code else ""
            prompt = Prompt("Your answer", "enter checks it; esc goes back to the code", start)
            self.app.push_screen(prompt, self._take_typed)
        if progress:
            self.draw()

    def _take_typed(self, typed: str | None) -> None:
        if typed and typed.strip():
            self._judge(typed)

    def _judge(self, typed: str) -> None:
        if self.progress:
            self.progress.typed = typed
            self.notice = ""
            if verdict := self._attempt(lambda exercise: exercise.judge(typed)):
                self.progress.record(verdict)
            self.draw()

    def _go_on(self, progress: LessonProgress) -> None:
        if not progress.is_at_end:
            self._begin_step(progress.number + 1)
            return
        skipped = f", with {counted(progress.skipped, 'task')} skipped" * bool(progress.skipped)
        self._leave()
        paths = [each.value for each in self._lesson_offers()]
        later = (
            paths[paths.index(progress.lesson.path) + 1 :] if progress.lesson.path in paths else []
        )
        self._pick_lesson(f"Finished{skipped}: {progress.lesson.title}", next(iter(later), None))

    def _leave(self) -> None:
        self.progress = None
        self.window.pinned.clear()
        self.draw()

    def _pick_lesson(self, title: str, current: str | None = None) -> None:
        def begin(path: str | None) -> None:
            if path is not None:
                self.open_subject(Subject(path, self.subject.settings))

        self.app.push_screen(Picker(title, self._lesson_offers(), current), begin)

    def action_lessons(self) -> None:
        def perform(name: str | None) -> None:
            if name is not None:
                deeds[name][1]()

        progress = self.progress
        if progress is None:
            self._pick_lesson("Lessons")
            return
        deeds: dict[str, tuple[str, Callable[[], object]]] = {
            "Read": ("this step in full", self._read_step),
            "Solution": ("show it", self._show_solution),
            "Again": ("start this step afresh", partial(self._begin_step, progress.number)),
            "Back": ("to the step before", partial(self._begin_step, max(progress.number - 1, 0))),
            "Skip": ("to the next step", partial(self._go_on, progress)),
            "Lessons": ("choose another", partial(self._pick_lesson, "Lessons")),
            "Leave": ("the lesson, and keep its kernel", self._leave),
        }
        choices = [Choice(name, name, about) for name, (about, _) in deeds.items()]
        self.app.push_screen(Picker(progress.lesson.title, choices), perform)

    def _read_step(self) -> None:
        from gbetui.model.lessons.exercise import prose

        def sheet(room: Viewport) -> Sheet:
            return Sheet([*prose(text, room.width), [], *progress.task_lines(question, room.width)])

        assert self.progress
        progress = self.progress
        (text, question) = self._texts()
        self.app.push_screen(Reader(progress.step.title, sheet))

    def _show_solution(self) -> None:
        assert self.progress
        if self.progress.step.task is None:
            self.notice = "This step has no task."
        elif solution := self._attempt(lambda exercise: exercise.solution()):
            self.notice = f"Solution: {solution}"
        self.draw()


def _read(path: str) -> Lesson:
    from gbetui.model.lessons.format import read_lesson

    import_module("gbetui.model.lessons.exercise")  # here, away from the screen's thread
    return read_lesson(path)
