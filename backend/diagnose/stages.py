"""The kernel as one pass left it, ready to run: GBE IR in the interpreter, Gen in the simulator."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from backend.abi.launch import KernelLaunch
from backend.diagnose.fusion import Fusions
from backend.diagnose.interpreter.lanes import Choices
from backend.diagnose.interpreter.memory import InterpreterMemory
from backend.diagnose.interpreter.schedule import ranks_as_listed, ranks_by_nesting
from backend.diagnose.interpreter.threads import Order, SharedState, interpret
from backend.diagnose.outcome import Failure, Listener, StageResult, Stopped
from backend.diagnose.places import RunPlaces, stand_in_for
from backend.diagnose.verdict import Cited, Instruction, cite
from backend.ir.function import Function
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.ra.operands import spread
from backend.sim.control import RunControl
from backend.sim.layout import Status
from backend.sim.machine import Machine
from backend.sim.reports import error_of, findings_of

_SLICE = 1 << 16  # instructions between two looks at the control

# Advances the machine by one instruction at most, and looks at what that did.
Stepper = Callable[[], Status]


@dataclass(frozen=True)
class SearchInputs:
    """What all runs of one search share."""

    launch: KernelLaunch
    simd: int
    fusions: Fusions
    control: RunControl

    @property
    def groups(self) -> range:
        return range(math.prod(self.launch.group_count))


@dataclass
class IrStage:
    index: int  # its position among the passes
    name: str
    function: Function
    inputs: SearchInputs
    step_limit: int
    is_ordered: bool  # its blocks stand in the order in which a thread runs them

    def run(
        self,
        groups: range,
        order: Order = Order.TOGETHER,
        choices: Choices | None = None,
        listener: Listener | None = None,
        *,
        watches_sharing: bool = False,
    ) -> StageResult:
        function = self.function
        inputs = self.inputs
        backward = order is Order.BACKWARD
        places = RunPlaces(stand_in_for(function, inputs.simd), inputs.launch)
        memory = InterpreterMemory(places, watches_sharing)
        shared = SharedState(
            function,
            ranks_as_listed(function) if self.is_ordered else ranks_by_nesting(function, backward),
            inputs.fusions.of(function),
            places,
            memory,
            choices or Choices(),
            inputs.control,
            self.step_limit,
            backward,
            listener,
        )
        try:
            return StageResult(places, None, interpret(shared, groups, order), memory.sharer)
        except Failure as failure:
            return StageResult(places, failure, sharer=memory.sharer)

    def cite(self, instruction: Instruction) -> Cited:
        return cite(self.index, instruction)


@dataclass
class GenStage:
    index: int  # its position among the passes
    name: str
    code: Executable
    inputs: SearchInputs
    step_limit: int
    is_virtual: bool

    @cached_property
    def runnable(self) -> Executable:
        return spread(self.code) if self.is_virtual else self.code

    def run(
        self, groups: range, watch: Callable[[Machine, RunPlaces], Stepper] | None = None
    ) -> StageResult:
        places = RunPlaces(self.runnable, self.inputs.launch)
        machine = Machine(self.runnable.code, places.dispatch, self.step_limit)
        machine.fields["group"] = groups.start
        machine.fields["end_group"] = groups.stop
        advance = watch(machine, places) if watch else lambda: machine.advance(_SLICE)
        while (status := advance()) is Status.RUNNING:
            if self.inputs.control.stop_requested:
                raise Stopped
        return StageResult(places, next(self._failures(machine, status), None))

    def cite(self, instruction: Instruction) -> Cited:
        """With its virtual registers, if it had those before it was made runnable."""
        written = instructions_of(self.code.code)
        return cite(self.index, next(each for each in written if each.origin is instruction.origin))

    def _failures(self, machine: Machine, status: Status) -> Iterator[Failure]:
        instructions = machine.program.instructions
        for finding in findings_of(machine):
            at = None if finding.instruction is None else instructions[finding.instruction]
            yield Failure(f"{finding.rule}: {finding.message}", at)
        if status is Status.STEP_LIMIT:
            message = f"a work-group is still running after {self.step_limit:,} instructions"
            yield Failure(message, is_endless=True)
        elif status is not Status.FINISHED:
            error = error_of(machine, status)
            position = int(machine.failed_op["instruction"])
            yield Failure(error.message, instructions[min(position, len(instructions) - 1)])


Stage = IrStage | GenStage
