"""A whole run of the simulator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from backend.abi.launch import KernelLaunch
from backend.abi.triples import Array
from backend.base.errors import Error, Location
from backend.isa.executable import Executable
from backend.sim.cache import warm_up
from backend.sim.control import (
    ACCESS_MODE,
    COSTLY_CHECKS,
    DATA_RACE,
    DEFAULT_STEP_LIMIT,
    UNINITIALIZED,
    USUAL_CHECKS,
    RunControl,
)
from backend.sim.counter import Counter, Recording, Sampling
from backend.sim.dispatch import Dispatch
from backend.sim.driver import bare_dispatch, kernel_dispatch
from backend.sim.layout import Fusion, Status
from backend.sim.machine import Machine
from backend.sim.observer import (
    Observer,
    RaceCells,
    enforce_access_modes,
    follow_orders,
    still_unset,
    track_undefined,
)
from backend.sim.parallel import Slicer, finish_together, host_threads, worker_count
from backend.sim.predecode.program import keep_program, take_program
from backend.sim.printf import read_printout
from backend.sim.reports import (
    RunFinding,
    current_location,
    error_of,
    faults_outside,
    findings_of,
    printf_findings,
)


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
    findings: tuple[RunFinding, ...]
    instructions: int  # executed, over all threads
    output: str  # of printf
    ending: Ending
    registers: bytes | None  # after bare code
    recording: Recording | None = None
    notes: tuple[str, ...] = ()  # on what could not be checked
    unset: Mapping[int, Array] = field(default_factory=dict)  # the launch's, after a checked run
    stopped_at: Location | None = None  # where a thread was, if the run did not finish


def dispatch_of(
    executable: Executable,
    launch: KernelLaunch | None,
    registers: bytes | None,
    step_limit: int = DEFAULT_STEP_LIMIT,
) -> Dispatch:
    if (launch is None) != (executable.interface is None):
        raise Error("a kernel needs a launch, and bare code takes none")
    if launch is None:
        return bare_dispatch(executable, registers)
    return kernel_dispatch(executable, launch, step_limit)


def simulate(
    executable: Executable,
    launch: KernelLaunch | None = None,
    *,
    registers: bytes | None = None,
    step_limit: int = DEFAULT_STEP_LIMIT,
    **options: Any,
) -> Outcome:
    """Runs a kernel, updating its buffers in place, or bare code on `registers`.

    Raises Error if a thread reaches an instruction that cannot be simulated.
    """
    dispatch = dispatch_of(executable, launch, registers, step_limit)
    return run_dispatch(executable, dispatch, step_limit=step_limit, launch=launch, **options)


def run_dispatch(
    executable: Executable,
    dispatch: Dispatch,
    *,
    step_limit: int = DEFAULT_STEP_LIMIT,
    control: RunControl | None = None,
    checks: Collection[str] = USUAL_CHECKS,
    counting: Sampling | None = None,
    threads: int | None = None,
    fusion: Fusion = Fusion.NONE,
    launch: KernelLaunch | None = None,
) -> Outcome:
    """`threads` is the most that the host may use for it.

    With `counting`, the outcome has a recording, unless the run needs the observer.
    """
    is_for_checks = executable.interface is not None and executable.interface.tags_pointers
    is_observed = is_for_checks or not COSTLY_CHECKS.isdisjoint(checks)
    warm_up(is_observed)
    code = executable.code if is_observed else take_program(executable, dispatch, bool(counting))
    machine = Machine(code, dispatch, step_limit)
    counter = Counter(machine, counting) if counting and not is_observed else None
    cells = None
    observer = None
    machine.fields["ignored_faults"] = faults_outside(checks)
    machine.fields["fusion"] = fusion
    if is_observed:
        observer = Observer(machine)
        cells = RaceCells(observer) if DATA_RACE in checks else None
        if cells:
            follow_orders(observer, is_marked=is_for_checks)
        if UNINITIALIZED in checks:
            track_undefined(observer)
        if ACCESS_MODE in checks:
            enforce_access_modes(observer)
        observer.set(checks_copies=is_for_checks, infers_locks=not is_for_checks)
    control = control or RunControl()
    status, machine = _run_to_end(machine, control, cells, threads or host_threads())
    if status not in _ENDINGS:
        raise error_of(machine, status)
    if not is_observed:
        keep_program(executable, machine.program)
    printout = read_printout(dispatch, executable.segments)
    of_printf = printf_findings(printout, executable, dispatch, status is Status.FINISHED)
    findings = findings_of(machine)
    notes = [*cells.notes] if cells else []
    if observer and observer.fields["lost_orders"] and any(f.rule == DATA_RACE for f in findings):
        notes.append("the run has too many releases to follow, so a later race may be no fault")
    is_tracked = UNINITIALIZED in checks and status is Status.FINISHED
    return Outcome(
        findings=(*findings, *(each for each in of_printf if each.rule in checks)),
        instructions=machine.executed,
        output=printout.text,
        ending=_ENDINGS[status],
        registers=None if dispatch.range else machine.registers(0),
        recording=counter.recording(status is Status.FINISHED) if counter else None,
        notes=tuple(notes),
        unset=still_unset(observer, launch) if observer and launch and is_tracked else {},
        stopped_at=None if status is Status.FINISHED else current_location(machine),
    )


def _run_to_end(
    machine: Machine, control: RunControl, cells: RaceCells | None, threads: int
) -> tuple[Status, Machine]:
    status = Status.RUNNING
    slicer = Slicer(machine)
    while status is Status.RUNNING and not control.stop_requested:
        if (workers := worker_count(machine, threads)) > 1:
            return finish_together(machine, workers, control)
        status = slicer.advance()
        if cells:
            cells.require_phases_to_fit()
        if cells and status is Status.NEEDS_CELLS:
            cells.narrow()
            status = Status.RUNNING
        control.report(machine.progress)
    return status, machine
