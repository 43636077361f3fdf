"""Running a request. Where a size was only guessed, a run that leaves bounds corrects it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from backend.abi.interface import MAX_LOCAL_MEMORY, KernelInterface
from backend.abi.launch import Launch
from backend.abi.signature import ParameterKind
from backend.base.findings import Finding
from backend.isa.executable import Executable
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from backend.sim.control import DEFAULT_STEP_LIMIT, OUT_OF_BOUNDS, UNINITIALIZED, RunControl
from backend.sim.run import simulate
from gbetui.document.model import Unit
from gbetui.document.operands import accesses
from gbetui.run.execution import Checking, code_to_run, execute
from gbetui.run.guesses import buffers_of, with_guesses
from gbetui.run.inference import Growth
from gbetui.run.plan import Plan
from gbetui.run.registers import dtype_of
from gbetui.run.request import Request, Sizes
from gbetui.run.run import Buffer, Run, launch_from

_MAX_GROWTH = 1024
_MAX_GROWN_BYTES = 16 << 20
_MAX_TRIAL_INSTRUCTIONS = 5_000_000  # a longer run is not repeated


def prepare_run(
    unit: Unit, request: Request, control: RunControl, checking: Checking | None = None
) -> Callable[[], Run]:
    """Bad arguments raise at once. The slow work is in the function that is returned."""
    plan = Plan(unit, request)
    code = code_to_run(unit, "binary")
    if plan.interface is None:
        return partial(_run_bare, plan, code, control, checking)
    return _Trials(plan, code, plan.interface, control, checking).run


def first_launch(unit: Unit, request: Request) -> tuple[Launch | None, bytes | None]:
    """A kernel's launch or bare code's registers, as first guessed. Nothing runs."""
    plan = Plan(unit, request)
    return plan.launch(plan.first_guess) if plan.interface else None, plan.registers


def _run_bare(plan: Plan, code: Executable, control: RunControl, checking: Checking | None) -> Run:
    unit = plan.unit
    file = plan.registers
    assert file is not None
    result = execute(unit, code, None, file, plan.request.step_limit, control, checking)
    assert result.registers is not None
    before = np.frombuffer(file, np.uint8).reshape(GRF_COUNT, GRF_BYTES)
    dtypes = {  # each register is shown in the type of its last use
        address // GRF_BYTES: dtype_of(type)
        for instruction in unit.instructions
        for _, type, addresses in accesses(instruction)
        for address in addresses
    }
    buffers = []
    for number, (old, new) in enumerate(zip(before, result.registers, strict=True)):
        if number in dtypes or old.any() or new.any():
            dtype = dtypes.get(number, np.dtype(np.uint32))
            buffers.append(Buffer(f"r{number}", old.view(dtype), new.view(dtype)))
    return Run(
        plan.request, plan.first_guess, result, buffers, result.notes, plan.file, registers=file
    )


class _Trials:
    def __init__(
        self,
        plan: Plan,
        code: Executable,
        interface: KernelInterface,
        control: RunControl,
        checking: Checking | None,
    ) -> None:
        self.plan = plan
        self.code = code
        self.interface = interface
        self.control = control
        self.unit = plan.unit
        self.parameters = plan.parameters
        self.checking = self.trial_checking = checking
        may_change = len(plan.inference.groups()) > 1 or any(
            self.parameters[name].kind is not ParameterKind.VALUE
            for name in plan.first_guess.arguments
        )
        # Trials must be quick, and must see what leaves bounds.
        if may_change and checking and (checking.check or OUT_OF_BOUNDS in checking.ignore):
            ignore = checking.ignore - {OUT_OF_BOUNDS}
            self.trial_checking = checking._replace(check=False, ignore=ignore)

    def run(self) -> Run:
        run = self._best_trial()
        if self.checking is not self.trial_checking and not self.control.stop_requested:
            run = replace(self._execute(run.inferred, self.checking), notes=run.notes)
        findings = [*run.result.findings, *self._unfilled_tiles(run)]
        findings = [with_guesses(each, self.plan.inference, run.inferred) for each in findings]
        result = replace(run.result, findings=findings)
        return replace(run, result=result, notes=(*run.notes, *result.notes))

    def _unfilled_tiles(self, run: Run) -> tuple[Finding, ...]:
        """A group that we guessed too small for its tile would compute with unset memory."""
        group = run.inferred.local_size
        if not group or not self.plan.inference.may_underfill(group):
            return ()
        if self.checking and (self.checking.check or UNINITIALIZED in self.checking.ignore):
            return ()
        if run.result.ending != "finished":
            return ()
        launch = run.fresh_launch()
        limit = self.plan.request.step_limit or DEFAULT_STEP_LIMIT
        checks = {UNINITIALIZED}
        outcome = simulate(self.code, launch, checks=checks, step_limit=limit, control=self.control)
        return outcome.findings

    def _best_trial(self) -> Run:
        """The first run that stays in bounds; failing that, the one with the fewest strays."""
        runs = []
        for group in self.plan.inference.groups():
            runs.append(self._run_with_growth(group))
            if not self._can_improve(runs[-1]):
                return runs[-1]
        return min(runs, key=lambda run: len(_strays(run)))

    def _run_with_growth(self, group: Sizes) -> Run:
        """Double each guessed buffer that is overrun, and undo that where it did not help."""
        growth: dict[str, Growth] = {}
        run = self._run(group, growth)
        while self._can_improve(run):
            short = [name for name in self._overrun(run) if self._can_grow(run, name, growth)]
            if not short:
                break
            growth |= {name: Growth(2 * growth.get(name, Growth()).times) for name in short}
            run = self._run(group, growth)
        if growth and run.result.ending == "finished":
            hopeless = self._overrun(run) if self._can_improve(run) else set()
            fitted = {
                name: self._fitted(name, group, growth) for name in growth if name not in hopeless
            }
            run = run if fitted == growth else self._run(group, fitted)
            growth = fitted
        grown = [name for name in self.parameters if growth.get(name, Growth()).times > 1]
        if grown:
            return replace(run, notes=(f"enlarged to what the kernel reaches: {', '.join(grown)}",))
        return run

    def _fitted(self, name: str, group: Sizes, growth: dict[str, Growth]) -> Growth:
        """A size that the kernel only just overruns is kept, so that the overrun is a finding."""
        for size in self.plan.inference.likely_sizes(name, group):
            if size.times < growth[name].times:
                run = self._run(group, growth | {name: size})
                if run.result.ending == "finished" and name not in self._overrun(run):
                    return Growth(size.times)
        return growth[name]

    def _can_improve(self, run: Run) -> bool:
        is_quick = run.result.instructions <= _MAX_TRIAL_INSTRUCTIONS
        return bool(_strays(run)) and is_quick and run.result.ending == "finished"

    def _overrun(self, run: Run) -> set[str]:
        """The guessed arguments that the run's stray accesses may have meant."""
        accesses = self.plan.inference.usage.flow.accesses
        suspects = {
            parameter.name
            for position in _strays(run)
            for parameter in buffers_of(accesses.get(position), self.interface)
        }
        return suspects & run.inferred.arguments.keys()

    def _can_grow(self, run: Run, name: str, growth: dict[str, Growth]) -> bool:
        if growth.get(name, Growth()).times >= _MAX_GROWTH:
            return False
        if self.parameters[name].kind is ParameterKind.LOCAL:
            return run.launch is not None and 4 * run.launch.local_memory <= MAX_LOCAL_MEMORY
        return all(b.after.nbytes < _MAX_GROWN_BYTES for b in run.buffers if b.name == name)

    def _run(self, group: Sizes, growth: dict[str, Growth]) -> Run:
        return self._execute(self.plan.inference.guess(group, growth), self.trial_checking)

    def _execute(self, inferred: Request, checking: Checking | None) -> Run:
        plan = self.plan
        start = plan.start(inferred)
        launch = launch_from(start)
        width = launch.global_size[0] if launch.dimensions > 1 else 0
        buffers = [
            Buffer(name, old, new, old.shape[-1] if old.ndim > 1 else width)
            for name, old, new in zip(
                self.parameters, start.arguments, launch.arguments, strict=True
            )
            if isinstance(old, np.ndarray) and isinstance(new, np.ndarray)
        ]
        result = execute(
            self.unit, self.code, launch, None, plan.request.step_limit, self.control, checking
        )
        return Run(
            plan.request, inferred, result, buffers, file=plan.file, launch=launch, start=start
        )


def _strays(run: Run) -> list[int]:
    """The positions of the instructions that went out of bounds."""
    return [
        finding.instruction
        for finding in run.result.findings
        if finding.rule == OUT_OF_BOUNDS and finding.instruction is not None
    ]
