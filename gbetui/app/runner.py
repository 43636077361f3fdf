"""A viewer that runs its kernel: the launch form, the checks, and the result."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.message import Message

from gbetui.app.checks import Checks
from gbetui.app.simulation import Simulation
from gbetui.app.viewer import Viewer, on_explorer
from gbetui.model.sheet import Inspector, Sheet, Viewport, remark
from gbetui.run.request import Request
from gbetui.views.form import Form
from gbetui.views.picker import Picker

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_TICK_SECONDS = 1 / 8


class Runner(Viewer):
    """A subclass with work of its own in the background extends the methods of the first part."""

    class JobMoved(Message):
        """A job in the background has begun or ended."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.simulation = Simulation(request, self.wake)
        self.checks = Checks()

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TICK_SECONDS, self.tick, pause=True)

    def on_unmount(self) -> None:
        self.forget()

    # Work in the background

    @property
    def is_busy(self) -> bool:
        return self.simulation.is_running

    def collect(self) -> bool:
        """Take what has ended. Whether anything has."""
        if not (self.simulation.collect() and self.explorer):
            return False
        run = self.simulation.run
        self.explorer.set_run_findings(run.findings if run else ())
        profile = run.profile if run else None
        self.margins.set_profile(*(profile.counts, profile.shares) if profile else ((), ()))
        self.board.load(self.explorer)
        return True

    def interrupt(self) -> bool:
        """Stop what goes on. Whether anything did."""
        is_running = self.simulation.is_running
        if is_running:
            self.simulation.stop()
        return is_running

    def forget(self) -> None:
        """Drop all that belongs to the kernel that was shown."""
        self.simulation.clear()

    def activity(self) -> str:
        return self.simulation.activity()

    def obstacle(self) -> str | None:
        """Why nothing can run now."""
        explorer = self.explorer
        is_whole = explorer and explorer.unit and not explorer.error
        return None if is_whole else "There is no code to run."

    def wake(self) -> None:
        self.post_message(self.JobMoved())

    def on_runner_job_moved(self) -> None:
        explorer = self.explorer
        y = self.board.cursor_y()
        if self.collect():
            self.draw(None if self.explorer is explorer else y)
        self.tick()

    def tick(self) -> None:
        self.draw_bottom_bar()
        if self.simulation.is_running and Inspector.RUN in self.board.inspectors:
            self.board.inspect(self.sheet, self.inspected(), self.window.tabs)
        if self.activity():
            self._ticker.resume()
        else:
            self._ticker.pause()

    # The inspectors

    def inspected(self) -> object:
        if Inspector.RUN in self.board.inspectors:
            return id(self.simulation.outcome)
        return super().inspected()

    def sheet(self, inspector: Inspector, room: Viewport) -> Sheet:
        if inspector is Inspector.RUN:
            return self.simulation.sheet(room, is_whole=self.window.zooms_inspector)
        if inspector is not Inspector.PICTURE:
            return super().sheet(inspector, room)
        if (run := self.simulation.run) is None:
            return remark("After a run, or in the debugger, 2-D buffers show here as pictures.")
        from gbetui.views.inspectors.pictures import Picture, pictures_sheet

        images = [Picture(each.name, each.after, each.row_length) for each in run.buffers]
        return pictures_sheet(images, not self.app.no_color, room)

    # Actions

    @on_explorer
    def action_run(self, explorer: Explorer) -> str | None:
        if (obstacle := self.obstacle()) or explorer.unit is None:
            return obstacle
        self.start_run(explorer)
        return None

    def start_run(self, explorer: Explorer) -> None:
        assert explorer.unit
        self.simulation.start(explorer.document, explorer.unit, self.checks.ignored)
        self.window.inspector = Inspector.RUN
        self.window.zooms_stage = False
        self._ticker.resume()

    @on_explorer
    def action_arguments(self, explorer: Explorer) -> str | None:
        def run(ending: str | None) -> None:
            if ending is not None:
                self.simulation.adopt(paper)
                self.action_run()

        if (obstacle := self.obstacle()) or explorer.unit is None:
            return obstacle
        paper = self.simulation.launch_paper(explorer.unit)
        self.app.push_screen(Form(f"Launch of {explorer.unit.name}", paper), run)
        return None

    def action_checks(self, current: str | None = None) -> None:
        def choose(value: str | None) -> None:
            if value is not None and self.checks.choose(value):
                self.action_run()
            elif value is not None:
                self.action_checks(value)

        self.app.push_screen(Picker("Checks", self.checks.choices(), current), choose)

    @on_explorer
    def action_counts(self, explorer: Explorer) -> str | None:
        if not self.margins.has_profile:
            return "r runs the kernel, and counts how often each row executes."
        self.margins.shows_counts = not self.margins.shows_counts
        return None
