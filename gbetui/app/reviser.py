"""A stepper that follows its file's saves, and leads to the editor, playground and comparison."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from backend.base.errors import Error
from gbetui.app.jobs import Job, Subject, explore
from gbetui.app.stepper import Stepper
from gbetui.app.viewer import on_explorer
from gbetui.base.failures import brief
from gbetui.document.stages import Stage
from gbetui.document.watch import POLL_SECONDS, FileWatch
from gbetui.model.spans import Span, Spans
from gbetui.run.request import Request
from gbetui.views.picker import Choice

if TYPE_CHECKING:
    from gbetui.document.model import Document
    from gbetui.model.builds import BuildSpecs
    from gbetui.model.explorer import Explorer

PLAYGROUND = Choice(
    "playground", "Playground", "Type Gen assembly, and see its regions, bits and values at once."
)


class Reviser(Stepper):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._watch = FileWatch()
        self._watched: Explorer | None = None  # the debugger may show another for a while
        self._recompiling: Job[Explorer] | None = None
        self._is_saved_again = False  # while the last save was being compiled
        self._failed_save: Error | None = None
        self._before_save: Document | None = None

    def show_explorer(self, explorer: Explorer) -> None:
        """In the place of the one on screen. The workbench knows how."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)

    # Following the file

    @property
    def is_busy(self) -> bool:
        return self._recompiling is not None or super().is_busy

    def activity(self) -> str:
        return self._recompiling.describe("compiling") if self._recompiling else super().activity()

    def forget(self) -> None:
        self._watched = self._recompiling = self._failed_save = self._before_save = None
        super().forget()

    def interrupt(self) -> bool:
        was_compiling = self._recompiling is not None
        self._recompiling = None
        return was_compiling or super().interrupt()

    def _poll(self) -> None:
        if (explorer := self._watched or self.explorer) is None:
            return
        if self._watched is None:
            self._watched = explorer
            if not explorer.error:  # an error can hide an include
                self._watch.clear()
            self._watch.expect(explorer.document)
        self._is_saved_again |= self._watch.poll()
        if self._is_saved_again and not self._recompiling:
            self._is_saved_again = False
            document = explorer.document
            kernel = explorer.unit.name if explorer.unit else None
            subject = Subject(document.path, document.settings, kernel)
            self._recompiling = Job(partial(explore, subject), self.wake)
            self.tick()
        elif not self.debugger and self.simulation.poll_launch_file():
            self._run_again(explorer)

    def _run_again(self, explorer: Explorer) -> None:
        if explorer.unit and not self.obstacle():
            self.simulation.start(explorer.document, explorer.unit, self.checks.ignored)
            self.notice = "The launch file was saved, and this is a new run."
            self.draw()
            self.tick()

    def collect(self) -> bool:
        has_ended = super().collect()
        old = self._watched
        if not (old and self._recompiling and self._recompiling.is_done):
            return has_ended
        new = self._recompiling.outcome()
        self._recompiling = None
        if isinstance(new, Error):
            raise new
        if new.error and not old.error:
            self._failed_save = new.error
            self._watch.expect(new.document)
            return True
        self.close_debugger()
        self.show_explorer(new)
        if not new.error:
            _follow_line(old, new)
            self._before_save = None if old.error else old.document
            self.notice = self.notice or "The file was saved, and this is its new build."
        return True

    def status(self) -> tuple[Spans, Spans] | None:
        if (usual := super().status()) or (error := self._failed_save) is None:
            return usual
        warning = [Span(" ✗ last good build ", "error bold reverse", "reload")]
        warning.append(Span(f" {brief(error)}", "error", "reload"))
        return warning, [Span(" e edits, u shows the error ", "muted")]

    @on_explorer
    def action_open_editor(self, explorer: Explorer) -> str | None:
        from gbetui.app.outside_editor import edit

        if explorer.error and not explorer.listings:
            return edit(self.app, explorer.document.path, 1)
        if not explorer.document.sources:
            return "A binary has no source to edit. 9 opens its code in the playground."
        place = self._failed_save.location if self._failed_save else None
        if place and place.line:
            return edit(self.app, place.file, place.line)
        lines = explorer.listings[explorer.stage].lines
        nearest = filter(None, [*lines[explorer.row :: -1], *lines[explorer.row :]])
        return edit(self.app, *next(nearest, (explorer.document.path, 1)))

    # The other screens

    @on_explorer
    def action_playground(self, explorer: Explorer) -> str | None:
        from gbetui.app.screens.playground import Playground
        from gbetui.model.playground.draft import draft_of

        unit = explorer.unit
        focus = explorer.focus(Stage.REGS)
        try:
            draft = draft_of(explorer.document, unit, focus.position if focus else 0)
        except Error as error:
            return f"There is no code to edit: {error.message}"
        target = unit.target.name if unit else explorer.document.settings.target
        self.app.push_screen(Playground(draft, self.simulation.request, target))
        return None

    def open_empty_playground(self, then: Callable[[], None] | None) -> None:
        from gbetui.app.screens.playground import Playground

        self.app.push_screen(Playground(), lambda _: then() if then else None)

    @on_explorer
    def action_compare(self, explorer: Explorer) -> str | None:
        from gbetui.app.screens.compare import Compare
        from gbetui.app.screens.compare_offers import Start, choose_recipes

        def show(recipes: BuildSpecs) -> None:
            self.app.push_screen(Compare(*recipes, unit.name, start.recipe))

        self.close_debugger()
        explorer = self.explorer or explorer
        if explorer.error or explorer.unit is None:
            return "There is no build to compare. Mend the error first."
        document = explorer.document
        unit = explorer.unit
        start = Start(document, document.settings, unit.build.simd, self._before_save)
        choose_recipes(self.app, start, show)
        return None


def _follow_line(old: Explorer, new: Explorer) -> None:
    """The cursor stays on its source line, even if lines came or went above it."""
    from gbetui.document.revisions import line_after

    before = old.listings.get(old.stage)
    now = new.listings.get(old.stage)
    place = before.lines[old.row] if before else None
    if not (before and now and place and new.continues(old)):
        return
    file, line = place
    texts = old.document.sources.get(file), new.document.sources.get(file)
    wanted = file, line_after(line, texts[0] or "", texts[1] or "")
    if rows := [row for row, each in enumerate(now.lines) if each == wanted]:
        new.move_to(old.stage, rows[min(before.lines[: old.row].count(place), len(rows) - 1)])
