"""Running a request. Where a size was only guessed, a run that leaves bounds corrects it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from backend.abi.interface import MAX_LOCAL_MEMORY, KernelInterface
from backend.abi.launch import make_launch
from backend.abi.signature import ParameterKind
from backend.base.errors import Error
from backend.isa.executable import Executable
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from backend.sim.control import RunControl
from gbetui.document.model import Unit
from gbetui.document.operands import accesses, message_of, parameter_of
from gbetui.launch.execution import code_to_run, execute
from gbetui.launch.file import with_file
from gbetui.launch.inference import Inference, guess_registers
from gbetui.launch.registers import dtype_of, register_file
from gbetui.launch.request import Request, Sizes
from gbetui.launch.run import Buffer, Run
from gbetui.launch.values import Value, argument_value

_MAX_GROWTH = 1024
_MAX_GROWN_BYTES = 16 << 20
_MAX_TRIAL_INSTRUCTIONS = 5_000_000  # a longer run is not repeated


def prepare_run(unit: Unit, request: Request, control: RunControl) -> Callable[[], Run]:
    """Bad arguments raise at once. The slow work is in the function that is returned."""
    request = with_file(request)
    code = code_to_run(unit, "binary")
    if code.interface is None:
        return partial(_run_bare, unit, code, request, control)
    return _Trials(unit, code, code.interface, request, control).best_run


def _run_bare(unit: Unit, code: Executable, request: Request, control: RunControl) -> Run:
    if request.arguments or request.global_size or request.local_size or request.offset:
        raise Error(f"{unit.name} is bare code: it runs as one thread, and takes only --reg")
    inferred = Request() if request.registers else guess_registers(unit.instructions)
    file = register_file(request.over(inferred).registers)
    result = execute(unit, code, None, file, request.step_limit, control)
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
    return Run(request, inferred, result, buffers)


class _Trials:
    def __init__(
        self,
        unit: Unit,
        code: Executable,
        interface: KernelInterface,
        request: Request,
        control: RunControl,
    ) -> None:
        self.unit, self.code, self.interface = unit, code, interface
        self.request, self.control = request, control
        self.parameters = {parameter.name: parameter for parameter in interface.parameters}
        if request.registers:
            raise Error(f"{unit.name} is a kernel: it takes --arg, and --reg is for bare code")
        for name in request.arguments.keys() - self.parameters:
            known = ", ".join(self.parameters) or "none"
            raise Error(f"{unit.name} has no parameter {name!r}; its parameters are: {known}")
        self.given = self._values(request)
        self.inference = Inference(interface, unit.instructions, request, self.given)

    def best_run(self) -> Run:
        """The first run that stays in bounds; failing that, the one with the fewest strays."""
        runs = []
        for group in self.inference.groups():
            runs.append(self._run_with_growth(group))
            if not self._can_improve(runs[-1]):
                return runs[-1]
        best = min(runs, key=lambda run: len(_strays(run)))
        if best.inferred.arguments or best.inferred.global_size:
            note = "no inferred launch stayed in bounds: the kernel may be at fault, or the guess"
            best = replace(best, notes=(*best.notes, note))
        return best

    def _run_with_growth(self, group: Sizes) -> Run:
        """Double each guessed buffer that is overrun, and undo that where it did not help."""
        growth: dict[str, int] = {}
        run = self._run(group, growth)
        while self._can_improve(run):
            short = [name for name in self._overrun(run) if self._can_grow(run, name, growth)]
            if not short:
                hopeless = self._overrun(run) & growth.keys()
                growth = {name: times for name, times in growth.items() if name not in hopeless}
                run = self._run(group, growth) if hopeless else run
                break
            growth |= {name: 2 * growth.get(name, 1) for name in short}
            run = self._run(group, growth)
        if grown := ", ".join(name for name in self.parameters if name in growth):
            return replace(run, notes=(f"enlarged until the run stayed inside: {grown}",))
        return run

    def _can_improve(self, run: Run) -> bool:
        is_quick = run.result.instructions <= _MAX_TRIAL_INSTRUCTIONS
        return bool(_strays(run)) and is_quick and run.result.ending == "finished"

    def _overrun(self, run: Run) -> set[str]:
        """The guessed arguments that the run's stray accesses may have meant."""
        parameters, suspects = self.interface.parameters, set()
        for position in _strays(run):
            message = message_of(self.unit.instructions[position])
            index = parameter_of(message, self.interface) if message else None
            if index is not None:
                suspects.add(parameters[index].name)
            elif message and message.surface == LOCAL_MEMORY_INDEX:
                suspects |= {each.name for each in parameters if each.kind is ParameterKind.LOCAL}
            else:
                suspects |= {each.name for each in parameters if each.is_buffer}
        return suspects & run.inferred.arguments.keys()

    def _can_grow(self, run: Run, name: str, growth: dict[str, int]) -> bool:
        if growth.get(name, 1) >= _MAX_GROWTH:
            return False
        if self.parameters[name].kind is ParameterKind.LOCAL:
            values = self._values(run.given.over(run.inferred), ParameterKind.LOCAL).values()
            local = sum(getattr(value, "nbytes", 0) for value in values)
            return 2 * local + self.interface.local_memory <= MAX_LOCAL_MEMORY // 2
        return all(b.after.nbytes < _MAX_GROWN_BYTES for b in run.buffers if b.name == name)

    def _values(self, request: Request, kind: ParameterKind | None = None) -> dict[str, Value]:
        return {
            name: argument_value(self.parameters[name], text)
            for name, text in request.arguments.items()
            if kind in (None, self.parameters[name].kind)
        }

    def _run(self, group: Sizes, growth: dict[str, int]) -> Run:
        inferred = self.inference.guess(group, growth)
        whole, values = self.request.over(inferred), self.given | self._values(inferred)
        assert whole.global_size
        width = whole.global_size[0] if len(whole.global_size) > 1 else 0
        buffers = [
            Buffer(name, value, value.copy(), value.shape[-1] if value.ndim > 1 else width)
            for name in self.parameters
            if isinstance(value := values[name], np.ndarray)
        ]
        values |= {buffer.name: buffer.after for buffer in buffers}
        arguments = [values[name] for name in self.parameters]
        launch = make_launch(
            self.interface, whole.global_size, whole.local_size, arguments, whole.offset
        )
        result = execute(self.unit, self.code, launch, None, whole.step_limit, self.control)
        return Run(self.request, inferred, result, buffers)


def _strays(run: Run) -> list[int]:
    """The positions of the instructions that went out of bounds."""
    return [
        finding.instruction
        for finding in run.result.findings
        if finding.rule == "out-of-bounds" and finding.instruction is not None
    ]
