"""The screen that bisects a kernel in the background, and then shows the verdict."""

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import ClassVar

from textual.app import ComposeResult

from backend.base.errors import Error
from backend.diagnose.bisect import BisectProgress
from backend.diagnose.verdict import Cited, Evidence
from gbetui.app.dispatcher import CommandScreen, Hint
from gbetui.document.model import Document, Unit
from gbetui.model.bisection import Bisection, prepare_bisection
from gbetui.model.keymap import Need
from gbetui.model.keys import BISECT_KEYS
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, paragraph
from gbetui.run.spec import LaunchSpec
from gbetui.views.inspectors.bisect import SIGNS, bisection_sheet
from gbetui.views.inspectors.findings import error_lines
from gbetui.views.panel import InspectorPanel

_PURPOSE = "The kernel runs once after each pass, until a result differs from the first. esc stops."


class BisectScreen(CommandScreen):
    TITLE_OF_HELP = "Help on bisecting"
    KEYS = BISECT_KEYS
    SIGNS: ClassVar = SIGNS

    def __init__(
        self,
        document: Document,
        unit: Unit,
        spec: LaunchSpec,
        keep: Callable[[Bisection], object],
        go_to: Callable[[Bisection, Cited], object],
    ) -> None:
        super().__init__()
        self._keep = keep
        self._go_to = go_to
        self._progress = BisectProgress()
        self._bisect = lambda _: prepare_bisection(document, unit, spec, self._progress)()
        self._title = [
            Span(f" {PurePath(document.path).name} ", "bold"),
            Span(f" {unit.name}  SIMD{unit.build.simd}", "muted"),
        ]
        if fault := document.settings.fault:
            self._title.append(Span(f"  fault {fault}", "warning"))
        if without := ", ".join(document.settings.without):
            self._title.append(Span(f"  without {without}", "warning"))
        self._panel = InspectorPanel()
        self._outcome: Bisection | Error | None = None

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self._panel, self.bottom_bar)

    def on_mount(self) -> None:
        self.jobs.start("bisect", self._bisect, self._take, "bisecting", control=self._progress)

    @property
    def _evidence(self) -> Evidence | None:
        return self._outcome.verdict.evidence if isinstance(self._outcome, Bisection) else None

    def _take(self, outcome: Bisection | Error) -> None:
        self._outcome = outcome
        if isinstance(outcome, Bisection):
            self._keep(outcome)

    def tick(self) -> None:
        self.draw()  # the page names the pass that is running

    def situation(self) -> Need:
        return Need.among({Need.DIFFERENCE: self._evidence and self._evidence.writer})

    def hints(self) -> Sequence[Hint]:
        hints = [Hint("go", "go to the instruction")] if self._evidence else []
        if Need.DIFFERENCE in self.situation():
            hints.append(Hint("go_to_writer", "its writer"))
        return hints

    def way_out(self) -> Hint:
        return Hint("back", "stop" if self.is_busy else "back")

    def draw_body(self) -> None:
        self.top_bar.show(self._title)
        self._panel.present([Span(" Bisect ", "selected")], self._sheet, id(self._outcome))

    def _sheet(self, viewport: Viewport) -> Sheet:
        if isinstance(self._outcome, Bisection):
            return bisection_sheet(self._outcome, viewport)
        if self._outcome:
            return Sheet(error_lines(self._outcome, viewport.width))
        activity = paragraph(f"{self._progress.activity}…", viewport.width, "warning")
        return Sheet([*activity, *paragraph(_PURPOSE, viewport.width, "muted")])

    def action_scroll(self, lines: int) -> None:
        self._panel.scroll_lines(lines)

    def action_back(self) -> None:
        """The first time, a search that goes on is stopped, and still tells how far it came."""
        if self.is_busy and not self._progress.stop_requested:
            self._progress.stop()
        else:
            self.close()

    def action_go(self) -> str | None:
        return self._leave_for(self._evidence.instruction if self._evidence else None)

    def action_go_to_writer(self) -> str | None:
        return self._leave_for(self._evidence.writer if self._evidence else None)

    def _leave_for(self, cited: Cited | None) -> str | None:
        if not (cited and isinstance(self._outcome, Bisection)):
            return "There is no such instruction to go to."
        self.close()
        self._go_to(self._outcome, cited)
        return None
