"""A whole run of the simulator."""

import time
from dataclasses import dataclass
from enum import StrEnum

from backend.abi.launch import Launch
from backend.base.errors import Error
from backend.base.findings import Finding
from backend.isa.executable import Executable
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from backend.sim.dispatch import Dispatch
from backend.sim.driver import bare_dispatch, kernel_dispatch
from backend.sim.layout import Status
from backend.sim.machine import Machine
from backend.sim.printf import printed_text
from backend.sim.reports import error_of, findings_of

_SLICE_SECONDS = 0.01  # between two looks at the control
_FIRST_BUDGET = 1 << 6
_MAX_BUDGET = 1 << 20


class Ending(StrEnum):
    FINISHED = "finished"
    STEP_LIMIT = "step limit"
    STOPPED = "stopped"


_ENDINGS = {
    Status.FINISHED: Ending.FINISHED,
    Status.STEP_LIMIT: Ending.STEP_LIMIT,
    Status.RUNNING: Ending.STOPPED,
}


@dataclass(frozen=True, slots=True)
class Outcome:
    findings: tuple[Finding, ...]
    instructions: int  # executed, over all threads
    output: str  # of printf
    ending: Ending
    registers: bytes | None  # after bare code


def simulate(
    executable: Executable,
    launch: Launch | None = None,
    *,
    registers: bytes | None = None,
    step_limit: int = DEFAULT_STEP_LIMIT,
    control: RunControl | None = None,
) -> Outcome:
    """Runs a kernel, updating its buffers in place, or bare code on `registers`.

    Raises Error if a thread reaches an instruction that cannot be simulated.
    """
    if (launch is None) != (executable.interface is None):
        raise Error("a kernel needs a launch, and bare code takes none")
    dispatch = (
        kernel_dispatch(executable, launch) if launch else bare_dispatch(executable, registers)
    )
    return run_dispatch(executable, dispatch, step_limit=step_limit, control=control)


def run_dispatch(
    executable: Executable,
    dispatch: Dispatch,
    *,
    step_limit: int = DEFAULT_STEP_LIMIT,
    control: RunControl | None = None,
) -> Outcome:
    machine = Machine(executable.code, dispatch, step_limit)
    status = _run_in_slices(machine, control or RunControl())
    if status not in _ENDINGS:
        raise error_of(machine, status)
    return Outcome(
        findings=tuple(findings_of(machine)),
        instructions=machine.executed,
        output=printed_text(dispatch, executable.segments),
        ending=_ENDINGS[status],
        registers=None if dispatch.range else machine.registers(0),
    )


def _run_in_slices(machine: Machine, control: RunControl) -> Status:
    status, budget = Status.RUNNING, _FIRST_BUDGET
    while status is Status.RUNNING and not control.stop_requested:
        started, before = time.monotonic(), machine.executed
        status = machine.advance(budget)
        control.progress = machine.progress
        if machine.executed - before == budget:
            is_quick = time.monotonic() - started < _SLICE_SECONDS
            budget = min(2 * budget, _MAX_BUDGET) if is_quick else max(budget // 2, 1)
    return status
