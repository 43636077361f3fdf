"""Runs in the simulator, for any screen: the launch to use, the job, and its result."""

from __future__ import annotations

from collections.abc import Callable, Set
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.sim.control import COSTLY_CHECKS, RunControl
from gbetui.app.jobs import Jobs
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
    """`finished` is called when a run has ended, with `outcome` set."""

    def __init__(
        self, request: Request, jobs: Jobs, finished: Callable[[], object] = lambda: None
    ) -> None:
        self.outcome: Result | Error | None = None
        self._request = request
        self._jobs = jobs
        self._finished = finished
        self._edits: LaunchEdits | None = None
        self._launch_watch = FileWatch()
        self._is_prepared = False
        self.is_compiling = False  # the simulator itself, once for each installation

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
        return self._jobs.is_running("run")

    @property
    def run(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    def prepare(self) -> None:
        """Compile the simulator if need be. A failure is left for a run to meet and report."""

        def compile_simulator(_: RunControl) -> None:
            from backend.sim.cache import is_compiled, warm_up

            if not is_compiled(observed=True):
                self.is_compiling = True
                warm_up(observed=True)

        def end(_: object) -> None:
            self.is_compiling = False

        def status(_: RunControl) -> str:
            return "compiling the simulator" if self.is_compiling else ""

        if not self._is_prepared:
            self._is_prepared = True
            self._jobs.start("prepare", compile_simulator, end, status, is_awaited=False)

    def start(self, document: Document, unit: Unit, ignored: Set[str]) -> None:
        def end(outcome: Result | Error) -> None:
            self.outcome = outcome
            self._finished()

        def status(control: RunControl) -> str:
            return "" if self.is_compiling else f"simulating, {control.progress:.0%} done"

        self.clear()
        self.follow(unit)
        if (file := self._request.file) != NO_FILE:
            self._launch_watch.expect_as_it_is(file or str(launch_file_beside(unit.path)))
        work = partial(_simulate, document, unit, self.request, ignored)
        self._jobs.start("run", work, end, status, escape=self.stop)

    def stop(self) -> None:
        """A run that has begun still reports how far it came."""
        self._jobs.stop("run")
        if self.is_compiling:
            self.clear()

    def clear(self) -> None:
        self._jobs.cancel("run")
        self._launch_watch.clear()
        self.outcome = None

    def sheet(self, room: Viewport, is_whole: bool) -> Sheet:
        if self.is_running:
            once = "That happens once for each installation. " if self.is_compiling else ""
            status = Span(self._jobs.status(), "warning")
            return Sheet([[status], [Span(f"{once}esc stops.", "muted")]])
        if self.outcome is None:
            return remark(
                "r runs the kernel in the simulator; a sets its arguments, and A its checks."
            )
        if isinstance(self.outcome, Error):
            from gbetui.views.inspectors.findings import error_lines

            return Sheet(error_lines(self.outcome, room.width))
        from gbetui.views.inspectors.buffers import run_sheet

        return run_sheet(self.outcome, room, is_whole)


def _simulate(
    document: Document, unit: Unit, request: Request, ignored: Set[str], control: RunControl
) -> Result:
    from gbetui.run.code import KernelCode
    from gbetui.run.execute import execute
    from gbetui.run.options import RunOptions
    from gbetui.run.resolve import resolve

    for module in ("gbetui.views.inspectors.buffers", "gbetui.views.inspectors.pictures"):
        import_module(module)
    check = not ignored >= COSTLY_CHECKS
    options = RunOptions(check=check, ignore=frozenset(ignored), profile=True, control=control)
    return execute(KernelCode(unit, document), resolve(unit, request), options)
