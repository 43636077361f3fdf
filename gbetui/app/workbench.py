"""The main screen: a viewer that opens files, switches kernels and runs them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from backend.base.errors import Error
from gbetui.app.actions import ACTIONS
from gbetui.app.help import help_sheet
from gbetui.app.jobs import Job, Subject, explore
from gbetui.app.launch_paper import LaunchPaper
from gbetui.app.simulation import Simulation
from gbetui.app.viewer import Viewer, on_explorer
from gbetui.document.settings import Settings
from gbetui.inspectors.sheet import Inspector, Room, Sheet
from gbetui.launch.request import Request
from gbetui.samples import FIRST_SAMPLE, samples
from gbetui.spans import Span
from gbetui.views.canvas import Canvas
from gbetui.views.form import Form
from gbetui.views.palette import palette_for
from gbetui.views.picker import Choice, Picker
from gbetui.views.reader import Reader

if TYPE_CHECKING:
    from gbetui.explorer.explorer import Explorer

_TICK_SECONDS = 1 / 8
_OTHER_WIDTH = {8: 16, 16: 8}


class Workbench(Viewer):
    # With priority, a key has its effect before the next one is routed.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(action.keys.split()), action.call, priority=True) for action in ACTIONS
    ]

    class JobMoved(Message):
        """A job in the background has begun or ended."""

    def __init__(
        self, path: str | None, kernel: str | None, settings: Settings, request: Request
    ) -> None:
        super().__init__()
        self.subject = Subject(path or "", settings, kernel, is_kernel_required=True)
        self.simulation = Simulation(request, self._wake)
        self._sample_settings = settings if path is None else Settings()
        self._opening: Job[Explorer] | None = None
        self._has_file = path is not None

    @property
    def is_busy(self) -> bool:
        """A file is being opened, or a kernel run."""
        is_starting = self._has_file and self.explorer is None
        return is_starting or self._opening is not None or self.simulation.is_running

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TICK_SECONDS, self._tick, pause=True)
        self.top_bar.show([Span(f" {PurePath(self.subject.path).name or 'gbetui'} ", "bold")])
        if self._has_file:
            # Work on another thread would take the interpreter from the first frame.
            self.call_after_refresh(self._open, self.subject)
        else:
            self.bottom_bar.display = False
            self.action_pick_sample()

    def on_unmount(self) -> None:
        self.simulation.clear()

    # Work in the background

    def _wake(self) -> None:
        self.post_message(self.JobMoved())

    def _open(self, subject: Subject) -> None:
        self.subject, self._has_file, self.bottom_bar.display = subject, True, True
        self._opening = Job(partial(explore, subject), self._wake)
        self._tick()

    def _subject_of(self, explorer: Explorer) -> Subject:
        kernel = explorer.unit.name if explorer.unit else self.subject.kernel
        return Subject(explorer.document.path, explorer.document.settings, kernel)

    def on_workbench_job_moved(self) -> None:
        y = None
        if self._opening and self._opening.is_done:
            y, opened, self._opening = self.board.cursor_y(), self._opening.outcome(), None
            if isinstance(opened, Error):
                raise opened
            self._show(opened)
        if self.simulation.collect() and self.explorer:
            run = self.simulation.run
            self.explorer.set_run_findings(run.result.findings if run else ())
            self.board.load(self.explorer)
        self.draw(y)
        self._tick()

    def _show(self, explorer: Explorer) -> None:
        old, self.explorer = self.explorer, explorer
        if old and explorer.continues(old):
            explorer.take_place_from(old)
        elif old:
            self.simulation.request = Request(step_limit=self.simulation.request.step_limit)
        if explorer.error or self.window.inspector is Inspector.RUN:
            self.window.inspector, self.window.zooms_stage = None, False
        self.simulation.clear()
        self.board.load(explorer)
        self.notice = "; ".join(explorer.unit.build.notes) if explorer.unit else ""
        if explorer.unit and not explorer.error:
            self.call_after_refresh(self.simulation.prepare)

    def _tick(self) -> None:
        self.draw_bottom_bar()
        if self.simulation.is_running and Inspector.RUN in self.board.inspectors:
            self.board.inspect(self.sheet, self.inspected())
        if self.activity():
            self._ticker.resume()
        else:
            self._ticker.pause()

    def activity(self) -> str:
        return self._opening.describe("compiling") if self._opening else self.simulation.activity()

    def inspected(self) -> object:
        if Inspector.RUN in self.board.inspectors:
            return id(self.simulation.outcome)
        return super().inspected()

    def sheet(self, inspector: Inspector, room: Room) -> Sheet:
        if inspector is Inspector.RUN:
            return self.simulation.sheet(room, is_whole=self.window.zooms_inspector)
        return super().sheet(inspector, room)

    # The kernel

    @on_explorer
    def action_run(self, explorer: Explorer) -> str | None:
        if self._opening:
            return "The kernel is still being compiled."
        if explorer.unit is None or explorer.error:
            return "There is no code to run."
        self.simulation.start(explorer.unit)
        self.window.inspector, self.window.zooms_stage = Inspector.RUN, False
        self._ticker.resume()
        return None

    @on_explorer
    def action_arguments(self, explorer: Explorer) -> str | None:
        def run(ending: str | None) -> None:
            if ending is not None:
                # Once it is saved the file rules, so that later edits of the file count.
                self.simulation.request = Request() if paper.saved_as else paper.request
                self.action_run()

        if explorer.unit is None or explorer.error:
            return "There is no code to run."
        paper = LaunchPaper(explorer.unit, self.simulation.request)
        self.app.push_screen(Form(f"Launch of {explorer.unit.name}", paper), run)
        return None

    @on_explorer
    def action_back(self, explorer: Explorer) -> str | None:
        window = self.window
        if self._opening:
            self._opening = None
            return "Compiling was cancelled."
        if self.simulation.is_running:
            self.simulation.stop()
        elif window.zooms_stage or window.zooms_inspector:
            window.zooms_stage = window.zooms_inspector = False
        else:
            window.inspector = self.pattern = None
        return None

    @on_explorer
    def action_switch_width(self, explorer: Explorer) -> str | None:
        document, unit = explorer.document, explorer.unit
        if not explorer.is_compiled or unit is None:
            return "Only a kernel that is compiled here can change its width."
        settings = explorer.document.settings._replace(simd=_OTHER_WIDTH[unit.build.simd])
        self._open(replace(self._subject_of(explorer), settings=settings, data=document.data))
        return None

    @on_explorer
    def action_reload(self, explorer: Explorer) -> None:
        self._open(self._subject_of(explorer))

    @on_explorer
    def action_pick_kernel(self, explorer: Explorer) -> str | None:
        def show(name: str | None) -> None:
            if name is not None:
                same = self._subject_of(explorer)
                self._open(replace(same, kernel=name, document=explorer.document))

        units = explorer.document.units
        if not units:
            return "The file has no kernel to choose."
        choices = [Choice(name, name, unit.summary) for name, unit in units.items()]
        current = explorer.unit.name if explorer.unit else None
        self.app.push_screen(Picker("Kernels", choices, current), show)
        return None

    def action_pick_sample(self) -> None:
        def show(path: str | None) -> None:
            if path is not None:
                self._open(Subject(path, self._sample_settings))
            elif not self._has_file:
                self.app.exit()

        choices = [Choice(str(path), path.name, about) for path, about in samples()]
        first = next((each.value for each in choices if each.label == FIRST_SAMPLE), None)
        self.app.push_screen(Picker("Samples", choices, self.subject.path or first), show)

    # The app

    def action_switch_theme(self) -> None:
        self.app.theme = palette_for(not self.app.current_theme.dark).theme().name
        for widget in self.query(Canvas):
            widget.redraw()

    def action_palette(self) -> None:
        async def perform(call: str | None) -> None:
            if call is not None:
                await self.app.run_action(call, self)

        choices = [Choice(each.call, each.description, each.shown_keys) for each in ACTIONS]
        self.app.push_screen(Picker("Commands", choices), perform)

    def action_help(self) -> None:
        self.app.push_screen(Reader("Help", help_sheet))
