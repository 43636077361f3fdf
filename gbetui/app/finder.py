"""A stepper that opens the debugger at the moment of a finding."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from backend.base.errors import Error
from backend.base.findings import Finding
from gbetui.app.debugger import Command
from gbetui.app.jobs import Job
from gbetui.app.stepper import Stepper
from gbetui.document.stages import Stage
from gbetui.model.margins import Point
from gbetui.run.request import Request

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.margins import Margins


class _Shown(NamedTuple):
    explorer: Explorer
    margins: Margins
    points: list[Point]


class Finder(Stepper):
    """A fault that the optimiser hides is shown in the build for checks, in place of the usual."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._number = -1  # of the last finding that was visited
        self._usual: _Shown | None = None  # while the build for checks is shown
        self._building: tuple[Job[Explorer], Finding] | None = None

    def action_next_finding(self, step: int) -> None:
        """A run's findings come in turn with those of the rules."""
        run = self.simulation.run
        explorer = self._usual.explorer if self._usual else self.explorer
        if explorer and run and run.findings:
            start = self._number if step > 0 else max(self._number, 0)
            self.action_finding((start + step) % len(explorer.findings))
        else:
            super().action_next_finding(step)

    def action_run_finding(self, number: int) -> None:
        if self.explorer and self.explorer.unit:
            self.action_finding(len(self.explorer.unit.findings) + number)

    def action_finding(self, number: int) -> None:
        if self._usual:
            self.close_debugger()
        run = self.simulation.run
        explorer = self.explorer
        if not (explorer and explorer.unit and number < len(explorer.findings)):
            return
        self._number = number
        finding = explorer.findings[number]
        if run is None or getattr(finding, "work_item", None) is None:
            super().action_finding(number)
        elif getattr(finding, "is_unoptimised", False):
            self._building = Job(partial(_for_checks, explorer), self.wake), finding
            self.tick()
        else:
            self._go_to(finding)

    def _go_to(self, finding: Finding) -> None:
        probe = self.debugger and self.debugger.probe
        run = self.simulation.run
        if not (probe and probe.run is run and self.margins.running is Stage.REGS):
            self.open_debugger(Stage.REGS, run)
        self.command(Command(lambda probe, control: probe.go_to_finding(finding, control)))

    def _swap_in(self, explorer: Explorer) -> None:
        from gbetui.model.margins import Margins

        self.close_debugger()
        assert self.explorer
        self._usual = _Shown(self.explorer, self.margins, self.points)
        self.explorer = explorer
        self.margins = Margins(explorer)
        self.points = []
        self.board.load(explorer)

    def close_debugger(self) -> None:
        super().close_debugger()
        self._building = None
        if self._usual:
            (self.explorer, self.margins, self.points) = self._usual
            self._usual = None
            self.board.load(self.explorer)

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self._building is not None

    def collect(self) -> bool:
        if self.simulation.is_running:
            self._number = -1
        if not (self._building and self._building[0].is_done):
            return super().collect()
        (job, finding) = self._building
        self._building = None
        if not isinstance(explorer := job.outcome(), Error):
            self._swap_in(explorer)
        self._go_to(finding)
        return True

    def interrupt(self) -> bool:
        was_building = self._building is not None
        self._building = None
        return was_building or super().interrupt()

    def activity(self) -> str:
        if self._building:
            return self._building[0].describe("compiling the build for checks")
        return super().activity()

    def obstacle(self) -> str | None:
        if self._usual:
            return "This is the build for checks; d returns to the usual code."
        return super().obstacle()


def _for_checks(usual: Explorer) -> Explorer:
    from gbetui.model.explorer import Explorer
    from gbetui.run.checking import build_for_checks

    assert usual.unit
    document = build_for_checks(usual.document, usual.unit)
    return Explorer(document, document.unit(usual.unit.name))
