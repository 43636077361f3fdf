"""Runs in the background: the simulator's one compilation, the run in progress, and its result."""

from __future__ import annotations

from collections.abc import Callable, Set
from functools import partial
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.jobs import Job, prepare_simulator, simulate
from gbetui.app.launch_paper import LaunchPaper
from gbetui.document.watch import FileWatch
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span
from gbetui.run.request import NO_FILE, Request, launch_file_beside

if TYPE_CHECKING:
    from gbetui.document.model import Document, Unit
    from gbetui.run.edits import LaunchEdits
    from gbetui.run.result import Result


class Simulation:
    def __init__(self, request: Request, wake: Callable[[], object]) -> None:
        self._request = request
        self._edits: LaunchEdits | None = None
        self._launch_watch = FileWatch()
        self.outcome: Result | Error | None = None
        self._wake = wake
        self._preparing: Job[None] | None = None
        self._was_uncompiled = False
        self._running: Job[Result] | None = None
        self._control = RunControl()

    @property
    def request(self) -> Request:
        """For the next run: what was given at the start, or since then in the launch form."""
        return self._edits.request() if self._edits else self._request

    @request.setter
    def request(self, request: Request) -> None:
        self._request = request
        self._edits = None

    def follow(self, unit: Unit) -> None:
        """The form's edits carry over to a new build of the kernel."""
        if self._edits:
            self._edits.unit = unit

    def launch_paper(self, unit: Unit) -> LaunchPaper:
        self.follow(unit)
        return LaunchPaper(unit, self.request, self._request.file)

    def adopt(self, paper: LaunchPaper) -> None:
        if paper.saved_as:
            self.request = Request()
        else:
            self._edits = paper.edits

    def poll_launch_file(self) -> bool:
        """Whether it has just been changed, so that the last run no longer follows from it."""
        return self._launch_watch.poll()

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def run(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    @property
    def _is_compiling(self) -> bool:
        return self._was_uncompiled and bool(self._preparing and not self._preparing.is_done)

    def prepare(self) -> None:
        """A failure here is left for a run to meet and report."""
        if self._preparing is None:
            self._preparing = Job(partial(prepare_simulator, self._note_compiling), self._wake)

    def _note_compiling(self) -> None:
        self._was_uncompiled = True
        self._wake()

    def start(self, document: Document, unit: Unit, ignored: Set[str]) -> None:
        self.clear()
        self.follow(unit)
        self._control = RunControl()
        if (file := self._request.file) != NO_FILE:
            self._launch_watch.expect_as_it_is(file or str(launch_file_beside(unit.path)))
        self._running = Job(
            partial(simulate, document, unit, self.request, ignored, self._control), self._wake
        )

    def stop(self) -> None:
        """A run that has begun still reports how far it came."""
        self._control.stop()
        if self._is_compiling:
            self.clear()

    def clear(self) -> None:
        self._control.stop()
        self._launch_watch.clear()
        self._running = self.outcome = None

    def collect(self) -> bool:
        """Whether a run has just ended."""
        if not (self._running and self._running.is_done):
            return False
        self.outcome = self._running.outcome()
        self._running = None
        return True

    def activity(self) -> str:
        if self._preparing and self._is_compiling:
            return self._preparing.describe("compiling the simulator")
        if self._running:
            return self._running.describe(f"simulating, {self._control.progress:.0%} done")
        return ""

    def sheet(self, room: Viewport, is_whole: bool) -> Sheet:
        if self._running:
            once = "That happens once for each installation. " * self._is_compiling
            return Sheet([[Span(self.activity(), "warning")], [Span(f"{once}esc stops.", "muted")]])
        if self.outcome is None:
            return remark(
                "r runs the kernel in the simulator; a sets its arguments, and A its checks."
            )
        if isinstance(self.outcome, Error):
            from gbetui.views.inspectors.findings import error_lines

            return Sheet(error_lines(self.outcome, room.width))
        from gbetui.views.inspectors.buffers import run_sheet

        return run_sheet(self.outcome, room, is_whole)
