"""A runner with a debugger: opening and leaving it, moving through the run, and showing it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.debugger import Command, Debugger
from gbetui.app.runner import Runner
from gbetui.app.viewer import on_explorer
from gbetui.app.window import Window
from gbetui.document.stages import Stage
from gbetui.model.margins import Point, parse_work_item
from gbetui.model.sheet import Inspector
from gbetui.model.spans import Spans
from gbetui.run.request import Request
from gbetui.views.prompt import Prompt

if TYPE_CHECKING:
    from gbetui.app.probe import Probe
    from gbetui.debug.session import Session
    from gbetui.model.debug_state import DebugState
    from gbetui.model.explorer import Explorer
    from gbetui.model.listings import GenListing
    from gbetui.run.result import Result


class Stepper(Runner):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.debugger: Debugger | None = None
        self.points: list[Point] = []
        self._window_to_return_to = self.window

    @property
    def scene(self) -> DebugState | None:
        return self.debugger.scene if self.debugger else None

    # Opening and leaving

    def open_debugger(self, running: Stage, run: Result | None) -> Debugger:
        """Any session before it ends. Its breakpoints and watchpoints carry over."""
        code = self.explorer and self.explorer.code(running)
        assert self.explorer and code
        if self.simulation.is_running:
            self.simulation.clear()
        if self.debugger:
            self.debugger.stop()
        else:
            self._window_to_return_to = self.window
            self.margins.shows_counts = False
            self.window = Window(is_debugging=True, reserved_rows=self.window.reserved_rows)
        self.window.frame(running)
        margins = self.margins
        margins.marked = margins.marked if running is margins.running else range(0)
        margins.running = running
        margins.is_debugging = True
        margins.counter = {}
        points = [(point, self.positions_of(point)) for point in self.points]
        opening = partial(_open_probe, code, self.simulation.request, run, points)
        self.debugger = Debugger(opening, self.wake)
        self.show_points()
        return self.debugger

    def close_debugger(self) -> None:
        if self.debugger:
            self.debugger.stop()
            self._window_to_return_to.reserved_rows = self.window.reserved_rows
            self.debugger, self.window = None, self._window_to_return_to
            self.margins.is_debugging = False
            self.margins.counter = {}
            self.margins.shows_counts = True
            self.margins.running = Stage.REGS
            self.margins.marked = range(0)

    def positions_of(self, point: Point) -> Sequence[int]:
        if point.place is None or self.explorer is None:
            return ()
        stage, row = point.place
        return self.margins.positions_at(stage, range(row, row + 1))

    def show_points(self) -> None:
        self.margins.set_breakpoints((p.place, bool(p.text)) for p in self.points if p.place)

    def ready_debugger(self) -> Debugger | None:
        """It opens if need be, on the code at the cursor. Otherwise a notice says why not."""
        if self.debugger or self.explorer is None:
            return self.debugger
        if obstacle := self.obstacle():
            self.notice = obstacle
            self.draw()
            return None
        running = Stage.SELECT if self.explorer.stage is Stage.SELECT else Stage.REGS
        return self.open_debugger(running, self.simulation.run)

    def command(self, command: Command) -> None:
        if debugger := self.ready_debugger():
            self.notice = ""
            debugger.submit(command)
            if self.collect() or debugger.scene is None:
                self.draw()
            self.tick()

    def move(self, move: Callable[[Session, RunControl], object]) -> None:
        self.command(Command(lambda probe, control: move(probe.session, control)))

    def action_debug(self) -> None:
        if self.debugger is None:
            self.move(lambda session, control: None)
        else:
            self.close_debugger()
            self.notice = ""
            self.draw()

    def action_switch_code(self) -> None:
        running = Stage.SELECT if self.margins.running is Stage.REGS else Stage.REGS
        if self.explorer and self.explorer.code(running) and not self.obstacle():
            probe = self.debugger and self.debugger.probe
            self.open_debugger(running, probe.run if probe else self.simulation.run)
            if self.explorer.stage is not Stage.SOURCE:
                self.explorer.go_to_stage(running)
            self.move(lambda session, control: None)
        else:
            self.notice = self.obstacle() or "Only code that is compiled here has a Select stage."
            self.draw()

    # What the runner asks of its subclasses

    @property
    def is_busy(self) -> bool:
        return super().is_busy or bool(self.debugger and self.debugger.is_busy)

    def collect(self) -> bool:
        ended = self.debugger.collect() if self.debugger else None
        if ended:
            self._conclude(*ended)
        return super().collect() or ended is not None

    def _conclude(self, command: Command, outcome: Any) -> None:
        if not isinstance(outcome, Error):
            self._follow_counter(command.moves)
            if command.then:
                command.then(outcome)
        elif self.debugger and self.debugger.probe is None:
            self.close_debugger()
            self.simulation.outcome = outcome
            self.window.inspector = Inspector.RUN
        elif command.otherwise:
            command.otherwise(outcome)
        else:
            self.notice = outcome.message

    def _follow_counter(self, takes_cursor: bool) -> None:
        assert self.explorer and self.scene
        explorer = self.explorer
        position = self.scene.thread.position
        if position is None:
            self.margins.counter = {}
            return
        self.margins.counter = self.margins.rows_of(position)
        rows = self.margins.counter[explorer.stage]
        if takes_cursor and rows:
            explorer.prefer(self.margins.counter)
            explorer.unfold_to(explorer.stage, rows[0])

    def interrupt(self) -> bool:
        if self.debugger and self.debugger.is_busy:
            self.debugger.stop()
            return True
        return super().interrupt()

    def forget(self) -> None:
        self.close_debugger()
        self.points.clear()
        super().forget()

    def start_run(self, explorer: Explorer) -> None:
        self.close_debugger()
        super().start_run(explorer)

    def activity(self) -> str:
        return super().activity() or (self.debugger.activity() if self.debugger else "")

    def status(self) -> tuple[Spans, Spans] | None:
        if self.scene is None:
            return ([], []) if self.debugger else None
        from gbetui.views.inspectors.debugger import status_line

        return status_line(self.scene, self.size.width)

    # Moving

    def action_step(self, direction: int) -> None:
        explorer = self.explorer
        if explorer and explorer.stage is Stage.SOURCE and explorer.is_compiled:
            self.action_step_line(direction)
        else:
            self.move(
                lambda s, control: (s.step if direction > 0 else s.step_back)(control=control)
            )

    def action_step_line(self, direction: int) -> None:
        self.move(
            lambda s, control: (s.step_line if direction > 0 else s.step_line_back)(control=control)
        )

    def action_resume(self, direction: int) -> None:
        self.move(
            lambda s, control: (s.resume if direction > 0 else s.resume_back)(control=control)
        )

    def action_restart(self) -> None:
        self.command(Command(lambda probe, control: probe.restart(control)))

    def action_run_to_cursor(self) -> None:
        if positions := self.positions_at_cursor():
            self.move(lambda session, control: session.run_to(positions, control=control))

    def positions_at_cursor(self) -> Sequence[int]:
        """It opens the debugger, since positions are those of the code that runs."""
        was_open = self.debugger is not None
        explorer = self.explorer
        if explorer is None or self.ready_debugger() is None:
            return ()
        rows = explorer.listings[explorer.stage].fold_at(explorer.row)
        positions = self.margins.positions_at(explorer.stage, rows)
        if not positions:
            if not was_open:
                self.close_debugger()
            self.notice = "No instruction belongs to this row."
            self.draw()
        return positions

    @on_explorer
    def action_show_position(self, explorer: Explorer, position: int) -> None:
        if self.scene:
            explorer.unfold_to(self.margins.running, self.scene.code.row_of[position])

    # Whom to follow

    def action_choose_work_item(self) -> None:
        hint = "the global id of a work-item, such as 7 or 3,2"
        self.app.push_screen(Prompt("Follow", hint, check=parse_work_item), self.action_follow)

    def action_follow(self, text: str | None) -> None:
        if text:
            self.move(
                lambda session, control: session.follow(parse_work_item(text), control=control)
            )

    def action_next_work_item(self, step: int) -> None:
        """Within the group, so that time stands still."""

        def follow(session: Session, control: RunControl) -> None:
            items = [item for each in session.threads for item in each.work_items if item]
            session.follow(items[(items.index(session.work_item) + step) % len(items)])

        self.move(follow)

    def action_next_thread(self) -> None:
        self.move(lambda s, control: s.switch_thread((s.thread.index + 1) % len(s.threads)))

    def action_thread(self, index: int) -> None:
        self.move(lambda session, control: session.switch_thread(index))


def _open_probe(
    code: GenListing,
    request: Request,
    run: Result | None,
    points: Sequence[tuple[Point, Sequence[int]]],
) -> Probe:
    from gbetui.app.probe import Probe

    import_module("gbetui.views.inspectors.debugger")
    probe = Probe(code, request, run)
    for point, positions in points:
        with suppress(Error):  # it may name a register that only the other code has
            probe.add(point, positions)
    return probe
