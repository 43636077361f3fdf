"""The simulator goes first. It gives the expected result, and finds what could hang a GPU."""

from collections.abc import Callable
from dataclasses import dataclass

from backend.abi.launch import Launch
from backend.base.errors import Error, InternalError
from backend.isa.errata import missing_workarounds
from backend.sim.control import DATA_RACE, MISALIGNED, UNINITIALIZED, RunControl
from gbetui.document.model import Unit
from gbetui.run.device.programs import require_kernel
from gbetui.run.execution import Checking
from gbetui.run.request import Request
from gbetui.run.result import Result
from gbetui.run.run import Run
from gbetui.run.trials import first_launch, prepare_run

_HARMLESS = frozenset({DATA_RACE, UNINITIALIZED, MISALIGNED})  # wrong values at worst


@dataclass(frozen=True)
class Rehearsal:
    unit: Unit
    launch: Launch  # with its buffers as they are before a run
    outcome: Result | Error  # an Error if the simulator could not go on
    simulated: Launch | None  # the same launch after the simulator
    run: Run | None = None  # if the launch came from a request

    @property
    def result(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    @property
    def is_complete(self) -> bool:
        return self.result is not None and self.result.ending == "finished"

    def risks(self, is_reference: bool) -> list[str]:
        """Why the code should be sent only after a confirmation."""
        broken = [] if is_reference else self.unit.findings
        risks = [
            f"{each.rule}: {each.message}" + f", line {each.line}" * bool(each.line)
            for each in broken
        ]
        if not is_reference:
            risks += missing_workarounds(self.unit.runnable.code)
        if isinstance(self.outcome, Error):
            return [*risks, f"the simulator could not run it: {self.outcome.message}"]
        if not self.is_complete:
            risks.append(f"it did not finish in the simulator ({self.outcome.ending})")
        met = (each for each in self.outcome.findings if each.rule not in _HARMLESS)
        return [*risks, *(f"{each.rule}: {each.message}" for each in met)]


def for_rehearsal(checking: Checking) -> Checking:
    """The checks that guard the GPU cannot be turned off."""
    return checking._replace(ignore=checking.ignore & _HARMLESS)


def prepare_rehearsal(
    unit: Unit, request: Request, control: RunControl, checking: Checking | None = None
) -> Callable[[], Rehearsal]:
    """Bad arguments raise at once. The slow work is in the function that is returned."""
    require_kernel(unit)
    simulate = prepare_run(unit, request, control, checking and for_rehearsal(checking))

    def rehearse() -> Rehearsal:
        try:
            run = simulate()
        except InternalError:
            raise
        except Error as error:
            launch, _ = first_launch(unit, request)
            assert launch
            return Rehearsal(unit, launch, error, None)
        launch = run.fresh_launch()
        assert launch
        return Rehearsal(unit, launch, run.result, run.launch, run)

    return rehearse
