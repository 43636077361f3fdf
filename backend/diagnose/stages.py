"""The kernel as one pass left it, ready to run: GBE IR in the interpreter, Gen in the simulator."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from backend.abi.launch import Launch
from backend.diagnose.fusion import Fusions
from backend.diagnose.interpreter.lanes import Liberties
from backend.diagnose.interpreter.memory import Memory
from backend.diagnose.interpreter.run import Order, interpret
from backend.diagnose.interpreter.schedule import ranks_as_listed, ranks_by_nesting
from backend.diagnose.interpreter.threads import Setting
from backend.diagnose.outcome import Failure, Outcome, Stopped
from backend.diagnose.places import Places, stand_in_for
from backend.diagnose.sights import Observer
from backend.diagnose.verdict import Cited, Instruction, cite
from backend.ir.function import Function
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.ra.spread import spread
from backend.sim.control import RunControl
from backend.sim.layout import Status
from backend.sim.machine import Machine
from backend.sim.reports import error_of, findings_of

_SLICE = 1 << 16  # instructions between two looks at the control

# Advances the machine by one instruction at most, and looks at what that did.
Stepper = Callable[[], Status]


@dataclass(frozen=True)
class Trial:
    """What all runs of one search share."""

    launch: Launch
    simd: int
    fusions: Fusions
    control: RunControl

    @property
    def groups(self) -> range:
        return range(math.prod(self.launch.group_count))


@dataclass
class IrStage:
    step: int  # its position among the passes
    name: str
    function: Function
    trial: Trial
    step_limit: int
    is_ordered: bool  # its blocks stand in the order in which a thread runs them

    def run(
        self,
        groups: range,
        order: Order = Order.TOGETHER,
        liberties: Liberties | None = None,
        observer: Observer | None = None,
        *,
        watches_sharing: bool = False,
    ) -> Outcome:
        function = self.function
        trial = self.trial
        is_backward = order is Order.BACKWARD
        places = Places(stand_in_for(function, trial.simd), trial.launch)
        memory = Memory(places, watches_sharing)
        setting = Setting(
            function,
            ranks_as_listed(function)
            if self.is_ordered
            else ranks_by_nesting(function, is_backward),
            trial.fusions.of(function),
            places,
            memory,
            liberties or Liberties(),
            trial.control,
            self.step_limit,
            is_backward,
            observer,
        )
        try:
            return Outcome(places, None, interpret(setting, groups, order), memory.sharer)
        except Failure as failure:
            return Outcome(places, failure, sharer=memory.sharer)

    def cite(self, instruction: Instruction) -> Cited:
        return cite(self.step, instruction)


@dataclass
class GenStage:
    step: int  # its position among the passes
    name: str
    code: Executable
    trial: Trial
    step_limit: int
    is_virtual: bool

    @cached_property
    def runnable(self) -> Executable:
        return spread(self.code) if self.is_virtual else self.code

    def run(
        self, groups: range, watch: Callable[[Machine, Places], Stepper] | None = None
    ) -> Outcome:
        places = Places(self.runnable, self.trial.launch)
        machine = Machine(self.runnable.code, places.dispatch, self.step_limit)
        machine.fields["group"] = groups.start
        machine.fields["end_group"] = groups.stop
        advance = watch(machine, places) if watch else lambda: machine.advance(_SLICE)
        while (status := advance()) is Status.RUNNING:
            if self.trial.control.stop_requested:
                raise Stopped
        return Outcome(places, next(self._failures(machine, status), None))

    def cite(self, instruction: Instruction) -> Cited:
        """With its virtual registers, if it had those before it was made runnable."""
        written = instructions_of(self.code.code)
        return cite(self.step, next(each for each in written if each.origin is instruction.origin))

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
            position = int(machine.program.ops[machine.fields["op"]]["instruction"])
            yield Failure(error.message, instructions[min(position, len(instructions) - 1)])


Stage = IrStage | GenStage
