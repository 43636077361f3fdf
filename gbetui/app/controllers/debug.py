"""The debugger: opening and leaving it, its queue of tasks, and moving through the run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from textual.actions import SkipAction

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.document.settings import Stage
from gbetui.model.met_findings import MetFindings
from gbetui.model.sheet import Inspector
from gbetui.model.spans import Spans
from gbetui.model.workspace import PaneLayout
from gbetui.views.prompt import Prompt

if TYPE_CHECKING:
    from gbetui.debug.session import Session
    from gbetui.model.breakpoints import Point
    from gbetui.model.debug_state import DebugState
    from gbetui.model.debuggee import Debuggee
    from gbetui.run.result import Result

_MAX_WAITING = 64
_QUICK_SECONDS = 0.03  # a task that ends this soon is drawn once, with its key


class DebugTask(NamedTuple):
    """`work` runs as a job. Then one of the others gets its answer or its error."""

    work: Callable[[Debuggee, RunControl], Any] = lambda debuggee, control: None
    then: Callable[[Any], object] | None = None
    otherwise: Callable[[Error], object] | None = None
    moves: bool = True  # whether the cursor goes to the program counter afterwards
    is_of_run: bool = False  # it needs the very run whose result is shown, without edits


class DebugController(Controller):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.debuggee: Debuggee | None = None  # from the end of the first task
        self.state: DebugState | None = None  # as the last task left it
        self.on_close: list[Callable[[], object]] = []
        self._start_debuggee: Callable[[RunControl], Debuggee] | None = None
        self._waiting: deque[DebugTask] = deque()
        self._usual_layout = self.layout
        self._met = MetFindings()

    @property
    def is_open(self) -> bool:
        return self.layout.is_debugging

    def status_lines(self) -> list[tuple[Spans, Spans]]:
        if self.state is None:
            return [([], [])] if self.is_open else []
        from gbetui.views.inspectors.debugger import status_lines

        return status_lines(self.state, self.screen.size.width)

    # Opening and leaving

    def open(self, running: Stage, run: Result | None) -> None:
        """Any session before it ends. Its breakpoints and watchpoints carry over."""

        def start(control: RunControl) -> Debuggee:
            from gbetui.model.debuggee import Debuggee, settled_run

            import_module("gbetui.views.inspectors.debugger")
            assert code
            debuggee = Debuggee(code, spec, run or settled_run(code.unit, spec, control))
            for point, positions in points:
                debuggee.inherit(point, positions)
            return debuggee

        margins = self.workspace.margins
        if self.simulation.is_running:
            self.simulation.clear()
        self._end_session()
        if not self.is_open:
            self._usual_layout = self.layout
            self.workspace.layout = PaneLayout(is_debugging=True)
            margins.shows_counts = False
        self.layout.chosen = running
        if running is not margins.running:
            margins.marked = range(0)
        margins.running = running
        margins.is_debugging = True
        margins.counter = {}
        code = self.explorer.code(running)
        spec = self.simulation.spec
        points = [(point, self.positions_of(point)) for point in self.workspace.points]
        self._start_debuggee = start
        margins.set_breakpoints({})

    def outlast(self, show_new_build: Callable[[], object]) -> bool:
        """Whether it was open, and has started again on that build."""
        layout = self.layout
        running = self.workspace.margins.running if self.is_open else None
        show_new_build()
        if running is None or self.obstacle() or not self.explorer.code(running):
            return False
        self.open(running, None)
        self.workspace.layout = layout
        layout.has_waits = self._usual_layout.has_waits
        self.submit(DebugTask())
        return True

    def close(self) -> None:
        self.jobs.cancel("checked build")
        if not self.is_open:
            return
        self._end_session()
        self.workspace.layout = self._usual_layout
        margins = self.workspace.margins
        margins.is_debugging = False
        margins.counter = {}
        margins.shows_counts = True
        margins.running = Stage.REGS
        margins.marked = range(0)
        self.workspace.show_usual_build()
        for listener in self.on_close:
            listener()

    reset = close

    def _end_session(self) -> None:
        self.jobs.cancel("debug")
        self._waiting.clear()
        self._forget_findings()
        self.debuggee = None
        self.state = None

    def _forget_findings(self) -> None:
        if self._met:
            self._met.clear()
            self._show_findings()

    def _show_findings(self) -> None:
        """Those of the last run belong to the usual build."""
        run = None if self.workspace.shows_checked_build else self.simulation.run
        self.explorer.set_run_findings(self._met.after(run.findings if run else ()))

    def _open_at_cursor(self) -> bool:
        """Whether it is open now. If not, a notice says why."""
        if self.is_open:
            return True
        if obstacle := self.obstacle():
            self.tell(obstacle)
            return False
        running = Stage.SELECT if self.explorer.stage is Stage.SELECT else Stage.REGS
        self.open(running, self.simulation.run)
        return True

    def action_debug(self) -> None:
        if self.is_open:
            self.close()
        else:
            self.submit(DebugTask())

    def action_back(self) -> None:
        """Escape leaves the debugger once there is nothing else to stop or to undo."""
        layout = self.layout
        has_choice = layout.zooms_stage or layout.zooms_inspector or self.workspace.pattern
        if not self.is_open or has_choice:
            raise SkipAction
        if not self.jobs.interrupt():
            self.close()

    def action_switch_code(self) -> str | None:
        if obstacle := self.obstacle():
            return obstacle
        running = Stage.SELECT if self.workspace.margins.running is Stage.REGS else Stage.REGS
        if not self.explorer.code(running):
            return "Only code that is compiled here has a Select stage."
        self.open(running, self.debuggee.run if self.debuggee else self.simulation.run)
        if self.explorer.stage is not Stage.SOURCE:
            self.explorer.go_to_stage(running)
        self.submit(DebugTask())
        return None

    # Rows and positions

    def positions_of(self, point: Point) -> Sequence[int]:
        if point.place is None:
            return ()
        stage, row = point.place
        return self.workspace.margins.positions_at(stage, range(row, row + 1))

    def positions_at_cursor(self) -> Sequence[int]:
        """It opens the debugger, since positions are those of the code that runs."""
        was_open = self.is_open
        if not self._open_at_cursor():
            return ()
        explorer = self.explorer
        rows = explorer.listings[explorer.stage].fold_at(explorer.row)
        positions = self.workspace.margins.positions_at(explorer.stage, rows)
        if not positions:
            if not was_open:
                self.close()
            self.tell("No instruction belongs to this row.")
        return positions

    def _show_points(self, state: DebugState) -> None:
        points = state.points
        self.workspace.points = [*points]
        stops = {point: getattr(own, "stops", ()) for point, own in points.items() if point.place}
        self.workspace.margins.set_breakpoints(stops)
        for point, own in points.items() if self.state is None else ():
            if isinstance(own, Error):
                self.tell(f"The {point.description} cannot stop: {own.message}")

    def action_show_position(self, position: int) -> None:
        if self.state:
            running = self.workspace.margins.running
            self.explorer.unfold_to(running, self.state.code.row_of[position])

    # Tasks, of which one runs at a time

    def submit(self, task: DebugTask) -> None:
        """The debugger opens if need be."""
        if task.is_of_run and not self._is_on_run():
            self.open(Stage.REGS, self.simulation.run)
        if not self._open_at_cursor():
            return
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append(task)
        if not self.jobs.is_running("debug"):
            self._start_next()
            self.jobs.finish_within("debug", _QUICK_SECONDS)

    def _is_on_run(self) -> bool:
        debuggee = self.debuggee
        is_same = debuggee and debuggee.run is self.simulation.run and not debuggee.is_edited
        return bool(is_same and self.workspace.margins.running is Stage.REGS)

    def ask_for_task(
        self, title: str, hint: str, text: str, make: Callable[[str], DebugTask], problem: str = ""
    ) -> None:
        """Only the session can judge the text. If it objects, the prompt returns and says why."""

        def submit(answer: str) -> None:
            def again(error: Error) -> None:
                self.ask_for_task(title, hint, answer, make, error.message)

            if answer.strip():
                self.submit(make(answer.strip())._replace(otherwise=again))

        self.ask(Prompt(title, hint, text, make, problem), submit)

    def _start_next(self) -> None:
        task = self._waiting.popleft()
        debuggee = self.debuggee
        start = self._start_debuggee

        def work(control: RunControl) -> tuple[Any, DebugState]:
            nonlocal debuggee
            assert start
            debuggee = debuggee or start(control)
            return task.work(debuggee, control), debuggee.state()

        def done(outcome: tuple[Any, DebugState] | Error) -> None:
            self.debuggee = debuggee
            if isinstance(outcome, Error):
                self._fail(task, outcome)
            else:
                self._conclude(task, *outcome)

        def status(control: RunControl) -> str:
            if debuggee:
                return f"running, {control.progress:.0%} done, esc stops"
            return "" if self.simulation.is_compiling else "starting the debugger"

        def stop() -> None:
            """A task in progress still reports where it came to."""
            self.jobs.stop("debug")
            self._waiting.clear()
            if debuggee is None:
                self.close()

        self.jobs.start("debug", work, done, status, escape=stop)

    def _conclude(self, task: DebugTask, answer: object, state: DebugState) -> None:
        if self.state is None or self.state.points != state.points:
            self._show_points(state)
        if self._met.add(state):
            self._show_findings()
        self.state = state
        if self._waiting:
            self._start_next()
        margins = self.workspace.margins
        position = state.thread.position
        margins.counter = {} if position is None else margins.rows_of(position)
        if task.moves and (rows := margins.counter.get(self.explorer.stage)):
            self.explorer.prefer(margins.counter)
            self.explorer.unfold_to(self.explorer.stage, rows[0])
        if task.then:
            task.then(answer)

    def _fail(self, task: DebugTask, error: Error) -> None:
        self._waiting.clear()
        if self.debuggee is None:
            self.close()
            self.simulation.outcome = error
            self.layout.inspector = Inspector.RUN
        elif task.otherwise:
            task.otherwise(error)
        else:
            self.tell(error.message)

    # Moving

    def _move(self, move: Callable[[Session, RunControl], object]) -> None:
        self.submit(DebugTask(lambda debuggee, control: move(debuggee.session, control)))

    def action_step(self, direction: int) -> None:
        if self.explorer.stage is Stage.SOURCE and not self.explorer.is_assembly:
            self.action_step_line(direction)
        elif direction > 0:
            self._move(lambda session, control: session.step(control=control))
        else:
            self._move(lambda session, control: session.step_back(control=control))

    def action_step_line(self, direction: int) -> None:
        if direction > 0:
            self._move(lambda session, control: session.step_line(control=control))
        else:
            self._move(lambda session, control: session.step_line_back(control=control))

    def action_resume(self, direction: int) -> None:
        if direction > 0:
            self._move(lambda session, control: session.resume(control=control))
        else:
            self._move(lambda session, control: session.resume_back(control=control))

    def action_restart(self) -> None:
        self._forget_findings()  # the edits go, and so must what they caused
        self.submit(DebugTask(lambda debuggee, control: debuggee.restart(control)))

    def action_run_to_cursor(self) -> None:
        def run(debuggee: Debuggee, control: RunControl) -> None:
            debuggee.session.run_to(debuggee.places_to_stop(stage, positions), control=control)

        stage = self.explorer.stage
        if positions := self.positions_at_cursor():
            self.submit(DebugTask(run))

    # Whom to follow

    def action_choose_work_item(self) -> None:
        from gbetui.model.breakpoints import parse_work_item

        hint = "the global id of a work-item, such as 7 or 3,2"
        self.ask(Prompt("Follow", hint, check=parse_work_item), self.action_follow)

    def action_follow(self, text: str) -> None:
        from gbetui.model.breakpoints import parse_work_item

        self._move(lambda session, control: session.follow(parse_work_item(text), control=control))

    def action_next_work_item(self, direction: int) -> None:
        """Within the group, so that time stands still."""

        def follow(session: Session, control: RunControl) -> None:
            items = [item for each in session.threads for item in each.work_items if item]
            session.follow(items[(items.index(session.work_item) + direction) % len(items)])

        self._move(follow)

    def action_next_thread(self) -> None:
        self._move(lambda s, control: s.switch_thread((s.thread.index + 1) % len(s.threads)))

    def action_thread(self, index: int) -> None:
        self._move(lambda session, control: session.switch_thread(index))
