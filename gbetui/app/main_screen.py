"""The main screen. It draws the workspace, which its controllers change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult

from gbetui.app.board import Board
from gbetui.app.controllers.base import Context
from gbetui.app.controllers.breakpoints import BreakpointsController
from gbetui.app.controllers.compiler import CompilerController
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.device import DeviceController
from gbetui.app.controllers.export import ExportController
from gbetui.app.controllers.files import FilesController
from gbetui.app.controllers.folders import FoldersController
from gbetui.app.controllers.lesson import LessonController
from gbetui.app.controllers.modes import ModesController
from gbetui.app.controllers.navigation import NavigationController
from gbetui.app.controllers.profile import ProfileController
from gbetui.app.controllers.remembering import RememberingController
from gbetui.app.controllers.run import RunController
from gbetui.app.controllers.samples import SamplesController
from gbetui.app.controllers.start import StartController
from gbetui.app.controllers.values import ValuesController
from gbetui.app.controllers.writers import WritersController
from gbetui.app.dispatcher import CommandScreen, Hint
from gbetui.app.hints import hints_of, situation_of
from gbetui.app.runs import Simulation
from gbetui.app.signs import DEBUGGER_SIGNS, PROFILE_SIGNS, SIGNS, SIGNS_WITH_WAITS
from gbetui.app.top_line import (
    RUN_BUTTONS,
    build_title,
    file_title,
    finding_verdicts,
    kernel_titles,
    top_line,
)
from gbetui.document.watch import POLL_SECONDS
from gbetui.model.keymap import Need
from gbetui.model.keys import MAIN_KEYS
from gbetui.model.preferences import Preferences
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Spans
from gbetui.model.workspace import OpenRequest, Workspace
from gbetui.run.spec import LaunchSpec
from gbetui.views.bar import StatusLines
from gbetui.views.stage_pane import StagePane

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_RIGHT_BUTTON = 3
_HEIGHT_PER_STATUS_LINE = 4


class MainScreen(CommandScreen):
    TITLE_OF_HELP = "Help"
    KEYS = MAIN_KEYS
    SIGNS: ClassVar = SIGNS

    def __init__(
        self, first: OpenRequest, spec: LaunchSpec, preferences: Preferences, is_paused: bool
    ) -> None:
        """With no path in `first`, it shows the start screen."""
        super().__init__()
        self.workspace = Workspace()
        self.board = Board()
        self.status_bar = StatusLines()
        self.simulation: Simulation = Simulation(spec, self.jobs, self._show_result)
        self._is_starting = bool(first.path)

        context = Context(self, self.workspace, self.board, self.simulation)
        self.debug = DebugController(context)
        self.files = FilesController(context, self.debug, first)
        self.run = RunController(context, self.debug)
        self.profile = ProfileController(context, self.run, self.debug)
        self.device = DeviceController(context, self.files, self.debug, self._is_in_lesson)
        self.values = ValuesController(context, self.debug)
        self.lesson = LessonController(context, self.files, self.debug)
        self.folders = FoldersController(context, self.files, self.debug, self.run, is_paused)
        self.samples = SamplesController(context, self.files, self.folders, self.lesson)
        self.navigation = NavigationController(context)
        self.modes = ModesController(context, self.debug, self.lesson, lambda: self.is_busy)
        self.remembering = RememberingController(context, self.lesson, preferences)
        self.start = StartController(context, preferences, lambda: self.is_busy)
        writers = WritersController(context, self.debug)
        self.controllers = (  # where two have a command or an inspector, the earlier is asked first
            self.start,
            self.device,
            self.values,
            self.run,
            self.profile,
            self.debug,
            writers,
            BreakpointsController(context, self.debug, writers),
            self.files,
            CompilerController(context, self.files, self.debug, self._is_in_lesson),
            self.lesson,
            self.samples,
            self.folders,
            ExportController(context, self.lesson),
            self.modes,
            self.navigation,
        )
        self.targets = [*self.controllers, self]

    @property
    def is_busy(self) -> bool:
        return self._is_starting or self.jobs.is_busy

    def _show_result(self) -> None:
        self.profile.show_result()
        self.run.show_result()

    def _is_in_lesson(self) -> bool:
        return self.lesson.progress is not None

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self.status_bar, self.lesson.card)
        yield from (self.start.page, self.board, self.bottom_bar)

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)
        if self._is_starting:
            # Work on another thread would take the interpreter from the first frame.
            self.call_after_refresh(self._open_first)

    def on_unmount(self) -> None:
        self.remembering.remember_layout()

    def _open_first(self) -> None:
        self._is_starting = False
        self.samples.open(self.files.requested)

    def _poll(self) -> None:
        self.remembering.remember_layout()
        self.files.poll()
        self.folders.poll()
        if not self.jobs.is_running("recompile"):
            self.run.poll_launch_file()

    # Input

    def call_for(self, event: events.Key) -> str | None:
        is_answer = event.key == "enter" and self.lesson.progress
        call = "enter" if is_answer else super().call_for(event)
        return "point_to_answer" if call is None and event.is_printable else call

    async def perform(self, call: str) -> None:
        if call == "reload" and self.workspace.explorer:
            self.notice = ""
            self.files.action_reload()  # drawing the old stages again would hold up the build
        else:
            await super().perform(call)

    def on_stage_pane_row_clicked(self, click: StagePane.RowClicked) -> None:
        if explorer := self.workspace.explorer:
            explorer.move_to(click.pane.stage, click.row)
            if click.is_double:
                explorer.toggle_folds()
            self.board.current_stage = click.pane.stage  # so that the row stays under the pointer
            self.notice = ""
            self.draw()

    def on_click(self, event: events.Click) -> None:
        if event.button != _RIGHT_BUTTON and not event.ctrl:
            return
        pane, region = self.get_widget_at(*event.screen_offset)
        if isinstance(pane, StagePane):
            x, y = event.screen_offset - region.offset
            # By then the pane has moved the cursor to the row.
            self.call_after_refresh(self.navigation.action_reference, (pane.text_on(y), x))

    # Drawing

    def situation(self) -> Need:
        situation = situation_of(self.workspace, self.files, self.device, self.modes.current)
        return situation | self.folders.needs

    def signs(self) -> Sequence[tuple[str, str]]:
        if self.debug.is_open:
            return DEBUGGER_SIGNS
        if self.workspace.layout.shows_profile:
            return PROFILE_SIGNS
        return SIGNS_WITH_WAITS if self.workspace.layout.has_waits else SIGNS

    def hints(self) -> list[Hint]:
        return self.start.hints() or hints_of(self.situation(), self.workspace, self.lesson.hints())

    def way_out(self) -> Hint:
        return Hint("debug", "leave") if self.debug.is_open else Hint("app.quit", "quit")

    def draw_body(self) -> None:
        workspace = self.workspace
        explorer = workspace.explorer
        self.start.draw()
        status = [*filter(None, [self.folders.status_line(), self.files.status_line()])]
        status += self.debug.status_lines()
        status = status[: max(self.size.height // _HEIGHT_PER_STATUS_LINE, 1)]
        self.status_bar.show(status)
        card_rows = self.lesson.draw_card()
        overflow = self._draw_top_line()
        if explorer:
            self.board.show(workspace, card_rows + len(status), overflow, bool(card_rows))
            self._draw_inspectors(explorer)

    def _draw_top_line(self) -> Spans:
        """Gives what found no room in it."""
        explorer = self.workspace.explorer
        width = self.size.width
        mode = self.modes.current
        if explorer is None:
            name = self.files.requested.path if self.is_busy else ""
            line = top_line(width, mode, [file_title(name or "gbetui")], [])
            self.top_bar.show(line.left, line.right)
            return []
        titles = kernel_titles(explorer)
        line = top_line(width, mode, titles, RUN_BUTTONS, finding_verdicts(explorer))
        self.top_bar.show(line.left, line.right)
        build = build_title(explorer, is_brief=True)
        if not build or build[0] in line.title:
            return []
        return [*file_title(explorer.document.path), *build]

    def tick(self) -> None:
        """The inspectors of a run repeat its status."""
        self.draw_bottom_bar()
        shown = self.board.inspectors
        follows_run = Inspector.RUN in shown or self.workspace.layout.shows_profile
        shows_run = follows_run and self.simulation.is_running
        shows_device = Inspector.GPU in shown and self.jobs.is_running("device")
        if self.workspace.explorer and (shows_run or shows_device):
            self._draw_inspectors(self.workspace.explorer)

    def _draw_inspectors(self, explorer: Explorer) -> None:
        content: object = explorer, explorer.stage, explorer.row  # a change scrolls them back
        if Inspector.RUN in self.board.inspectors:
            content = id(self.simulation.outcome)
        if Inspector.GPU in self.board.inspectors:
            content = id(self.device.outcome), self.device.chosen_difference
        elif self.debug.state:
            content = content, self.debug.state, self.values.options
        self.board.inspect(self._sheet, content, self.workspace.layout.tabs)

    def _sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet:
        return next(filter(None, (each.sheet(inspector, viewport) for each in self.controllers)))
