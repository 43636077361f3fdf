"""Running the kernel in the simulator: the launch form, the checks, the result and its findings."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from textual.actions import SkipAction

from backend.base.errors import Error, Finding
from backend.sim.control import COSTLY_CHECKS, RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Inspector, Sheet, Viewport, remark
from gbetui.views.form import Form
from gbetui.views.picker import Choice, Picker, checkbox

if TYPE_CHECKING:
    from gbetui.model.debuggee import Debuggee
    from gbetui.model.explorer import Explorer

_DRAWING_SECONDS = 0.2  # the stages are drawn before the simulator's imports take the interpreter
_CHECKS = {
    "out-of-bounds": "an access outside its buffer or array",
    "barrier-divergence": "a barrier that only some of a group reach",
    "data-race": "two work-items at one place, with a write and no barrier between them",
    "uninitialized": "a value that was never set, where it matters",
    "async-copy": "a copy that is never waited for, or a wait for no copy",
    "access-mode": "an access that the launch forbids with ro or wo",
}


class RunController(Controller):
    def __init__(self, context: Context, debug: DebugController) -> None:
        super().__init__(context)
        self._debug = debug
        self._ignored = COSTLY_CHECKS
        self._finding = -1  # the number of the last one that was visited
        self._seeks_finding = False  # when this run ends
        self.workspace.on_open.append(self._prepare)

    def reset(self) -> None:
        self.simulation.clear()

    def _prepare(self, explorer: Explorer) -> None:
        if explorer.unit and not explorer.error:
            self.simulation.follow(explorer.unit)
            self.screen.set_timer(_DRAWING_SECONDS, self.simulation.prepare)

    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet | None:
        if inspector is Inspector.RUN:
            return self.simulation.sheet(viewport, self.layout.zooms_inspector, has_debugger=True)
        if inspector is not Inspector.PICTURE:
            return None
        if (run := self.simulation.run) is None:
            return remark(
                "After a run, or in the debugger, images and 2-D buffers show here as pictures."
            )
        from gbetui.views.inspectors.pictures import Picture, pictures_sheet

        pictures = [
            Picture(each.name, each.after, each.row_length, each.image) for each in run.buffers
        ]
        return pictures_sheet(pictures, not self.screen.app.no_color, viewport)

    # Running

    def action_run(self) -> str | None:
        if obstacle := self.obstacle():
            return obstacle
        self._debug.close()
        self.start()
        if not self.layout.shows_profile:
            self.layout.reveal(Inspector.RUN)
        return None

    def run_to_first_finding(self) -> None:
        self._seeks_finding = self.action_run() is None

    def set_checks(self, has_costly: bool, ignored: Iterable[str]) -> None:
        self._ignored = frozenset(ignored) | (frozenset() if has_costly else COSTLY_CHECKS)

    def start(self) -> None:
        self._seeks_finding = False
        self._finding = -1
        self.simulation.start(self.explorer.document, self.unit, self._ignored)

    def show_result(self) -> None:
        run = self.simulation.run
        self.explorer.set_run_findings(run.findings if run else ())
        if self._seeks_finding and run and run.findings:
            self.action_run_finding(0)

    def poll_launch_file(self) -> None:
        may_run = self.workspace.explorer and not (self._debug.is_open or self.obstacle())
        if may_run and self.simulation.poll_launch_file():
            self.start()
            self.tell("The launch file was saved, and this is a new run.")
            self.screen.draw()

    def action_arguments(self) -> str | None:
        def run(_: str) -> str | None:
            self.simulation.adopt(form)
            return self.action_run()

        if obstacle := self.obstacle():
            return obstacle
        form = self.simulation.launch_form(self.unit)
        self.ask(Form(f"Launch of {self.unit.name}", form), run)
        return None

    def action_checks(self, current: str | None = None) -> None:
        def choose(value: str) -> str | None:
            if value in _CHECKS:
                self._ignored ^= {value}
                self.action_checks(value)
                return None
            if value == "all":
                self._ignored = frozenset()
            return self.action_run()

        choices = [Choice("all", "Run with every check", "as gbetui run --check does")]
        for kind, meaning in _CHECKS.items():
            choices.append(checkbox(kind, meaning, is_ticked=kind not in self._ignored))
        choices.append(
            Choice("ticked", "Run with those ticked", f"so does {keys_for('run')} from now on")
        )
        self.ask(Picker("Checks", choices, current), choose)

    def action_counts(self) -> str | None:
        if not (self.workspace.explorer and self.workspace.margins.costs):
            return f"{keys_for('run')} runs the kernel, and counts how often each row executes."
        self.workspace.margins.shows_counts = not self.workspace.margins.shows_counts
        return None

    # From a run's finding to its moment in the debugger

    def action_next_finding(self, direction: int) -> None:
        """A run's findings come in turn with those of the rules."""
        explorer = self.workspace.usual_explorer
        if not (explorer and explorer.unit) or len(explorer.findings) == len(
            explorer.unit.findings
        ):
            raise SkipAction
        start = self._finding if direction > 0 else max(self._finding, 0)
        self.action_finding((start + direction) % len(explorer.findings))

    def action_run_finding(self, number: int) -> None:
        self.action_finding(len(self.unit.findings) + number)

    def action_finding(self, number: int) -> None:
        if self.workspace.shows_checked_build:
            self._debug.close()
        explorer = self.explorer
        if not (explorer.unit and number < len(explorer.findings)):
            return
        self._finding = number
        finding = explorer.findings[number]
        run = self.simulation.run
        if not (run and finding in run.findings) or getattr(finding, "work_item", None) is None:
            if place := explorer.place_of(finding):
                explorer.unfold_to(*place)
        elif getattr(finding, "is_unoptimised", False):
            work = partial(_checked_build, explorer)
            done = partial(self._debug_in_checked_build, finding)
            self.jobs.start("checked build", work, done, "compiling the build for checks")
        else:
            self._debug_at(finding)

    def _debug_in_checked_build(self, finding: Finding, explorer: Explorer | Error) -> None:
        from gbetui.model.breakpoints import carried_over

        if not isinstance(explorer, Error):
            self._debug.close()
            points = carried_over(self.workspace.points, self.explorer, explorer)
            self.workspace.show_checked_build(explorer)
            self.workspace.points = points
        self._debug_at(finding)

    def _debug_at(self, finding: Finding) -> None:
        def visit(debuggee: Debuggee, control: RunControl) -> None:
            debuggee.session.go_to_finding(finding, control=control)

        self._debug.submit(DebugTask(visit, is_of_run=True))


def _checked_build(usual: Explorer, _: RunControl) -> Explorer:
    from gbetui.model.explorer import Explorer
    from gbetui.run.checking import build_for_checks

    assert usual.unit
    document = build_for_checks(usual.document, usual.unit)
    return Explorer(document, document.unit(usual.unit.name))
