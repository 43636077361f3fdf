"""The steps of a whole kernel. They are made when a thread first needs them.

What an instruction does depends on cr0's float mode, and what a send does may depend on a0.0, so
an instruction has steps for each mode and each descriptor that it has met.
"""

from collections import Counter
from collections.abc import Callable
from copy import copy
from enum import Enum, auto

import numpy as np

from backend.isa.instruction import Code, Instruction
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Register, RegisterFile, Source
from backend.isa.targets import CHANNEL_COUNT
from backend.sim.dispatch import Dispatch
from backend.sim.layout import FLOAT_MODES, LINE, NO_TARGET, STEP
from backend.sim.predecode.alu import lower_alu
from backend.sim.predecode.bounds import BoundsSteps
from backend.sim.predecode.branches import CodeMap, lower_branch, wakes_channels
from backend.sim.predecode.operands import file_of
from backend.sim.predecode.sends import lower_send
from backend.sim.predecode.short_cuts import add_short_cuts, mark_written
from backend.sim.predecode.state import ADDRESS, ThreadLayout
from backend.sim.predecode.steps import Context, Refusal, Step, Steps, idle_step
from backend.sim.routines import Action

MAX_DESCRIPTORS = 512  # that one send may meet in a0.0
_BATCH = 256  # instructions predecoded in one go, so that a run can stop in between
_NO_DESCRIPTOR = -1
_LAST_ACTIONS = (Action.CONTINUE, Action.GUARD, Action.END, Action.REFUSE)
_ALWAYS_OBSERVED = (Action.READ, Action.WRITE, Action.ATOMIC, Action.END)


class Observed(Enum):
    """What the core tells an observer of."""

    NOTHING = auto()
    INSTRUCTIONS = auto()  # and messages
    STEPS = auto()


class Program:
    def __init__(self, code: Code, dispatch: Dispatch) -> None:
        self.map = CodeMap(code)
        self.instructions = self.map.instructions
        self._checks = dispatch.bounds_checks
        self._bounds = BoundsSteps(self._checks, dispatch.range.simd if dispatch.range else 0)
        self.layout = ThreadLayout(self.instructions, self._checks.slot_count)
        self._segment_addresses = dispatch.segment_addresses
        self._is_bare = dispatch.range is None
        self.steps = np.zeros(1024, STEP)
        self._step_count = 1  # index 0 stands for "not yet"
        self.entries = np.zeros((FLOAT_MODES, len(self.instructions) + 1), np.int32)
        self.instruction_at = np.full(self.map.addresses[-1] // 8 + 1, NO_TARGET, np.int64)
        self.instruction_at[np.array(self.map.addresses) // 8] = range(len(self.map.addresses))
        self.written_lines = np.zeros(self.layout.size // LINE, bool)  # by any step so far
        self.refusals: list[str] = []  # a REFUSE step's src0 is an index into this
        self.observed = Observed.NOTHING  # it may change only before the first predecode
        self._descriptor_counts: Counter[int] = Counter()

    def is_reusable_for(self, dispatch: Dispatch) -> bool:
        """Not once it has met descriptors in a0, since their limit is that of one run."""
        made_for = self._segment_addresses, self._is_bare
        is_alike = made_for == (dispatch.segment_addresses, dispatch.range is None)
        return is_alike and self._checks == dispatch.bounds_checks and not self._descriptor_counts

    def copy(self) -> "Program":
        """With the steps so far. From then on, each makes its own."""
        twin = copy(self)
        for name in ("steps", "entries", "written_lines", "refusals", "_descriptor_counts"):
            setattr(twin, name, copy(getattr(self, name)))
        return twin

    def predecode(self, start: int, float_mode: int) -> None:
        """From that instruction on, until the thread has no way to the next."""
        rows: list[Step] = []
        for position in range(start, start + _BATCH):
            steps = self._lowered(position, float_mode, self._lower)
            self.entries[float_mode, position] = self._step_count + len(rows)
            if position == start + _BATCH - 1 or self._must_look_up_next(position, float_mode):
                _end_run(steps)
            first = len(rows)
            rows += self._with_observing(steps.rows)
            rows[first]["starts"] = position < len(self.instructions)
            if rows[-1]["routine"] in _LAST_ACTIONS:
                break
        self._append(rows)

    def add_message(self, guard: int, descriptor: int, float_mode: int) -> None:
        """Gives the last guard of a send an alternative, for this value of a0.0."""
        position = int(self.steps[guard]["instruction"])
        self._descriptor_counts[position] += 1

        def lower(steps: Steps) -> None:
            if self._descriptor_counts[position] > MAX_DESCRIPTORS:
                raise Refusal(f"a0.0 has held more than {MAX_DESCRIPTORS} different descriptors")
            steps.add(Action.GUARD, src0=ADDRESS, src1=descriptor)
            steps.rows += self._bounds.checks(steps.context, self.instructions[position])
            lower_send(steps, self.instructions[position], descriptor)
            steps.rows += self._bounds.after(steps.context)
            steps.add(Action.CONTINUE, jump=position + 1)

        self.steps[guard]["jump"] = self._step_count
        self._append(self._with_observing(self._lowered(position, float_mode, lower).rows))

    def _with_observing(self, rows: list[Step]) -> list[Step]:
        if self.observed is Observed.NOTHING:
            return rows
        observed: list[Step] = []
        if rows[0]["checks_bounds"]:  # the observer may stop the instruction at its first step
            rows = [idle_step(rows[0]["instruction"]), *rows]
        for row in rows:
            is_own = row["routine"] != Action.CONTINUE and not row["checks_bounds"]
            is_wanted = self.observed is Observed.STEPS and is_own
            if is_wanted or not observed or row["routine"] in _ALWAYS_OBSERVED:
                observed.append(row | {"routine": int(Action.OBSERVE)})
            observed.append(row)
        return observed

    def _lowered(self, position: int, float_mode: int, lower: Callable[[Steps], None]) -> Steps:
        address = self.map.addresses[position]
        steps = Steps(Context(self.layout, self._segment_addresses, float_mode, position, address))
        try:
            lower(steps)
        except Refusal as refusal:
            steps.rows.clear()
            steps.add(Action.REFUSE, src0=len(self.refusals))
            self.refusals.append(str(refusal))
        return steps

    def _lower(self, steps: Steps) -> None:
        position = steps.context.position
        instruction = self.instructions[position] if position < len(self.instructions) else None
        if position in self.map.landings and not (instruction and wakes_channels(instruction)):
            steps.add(Action.WAKE)
        if instruction:
            self._lower_with_checks(steps, instruction)
        elif self._is_bare:
            steps.add(Action.END)
        else:
            raise Refusal("the thread runs past the last instruction; it must end with {EOT}")
        if not steps.rows:  # it does nothing, but it counts
            steps.rows.append(idle_step(position))

    def _lower_with_checks(self, steps: Steps, instruction: Instruction) -> None:
        """A send with its descriptor in a0 gets its checks from `add_message`."""
        descriptors = instruction.descriptors
        is_settled = descriptors is None or isinstance(descriptors.message, int)
        steps.rows += self._bounds.before(steps.context, instruction)
        if is_settled:
            steps.rows += self._bounds.checks(steps.context, instruction)
        _lower_instruction(steps, instruction, self.map)
        if is_settled:
            steps.rows += self._bounds.after(steps.context)

    def _must_look_up_next(self, position: int, float_mode: int) -> bool:
        if position == len(self.instructions):
            return False
        dst = self.instructions[position].dst
        may_change_mode = dst is not None and file_of(dst) is RegisterFile.CONTROL
        return may_change_mode or bool(self.entries[float_mode, position + 1])

    def _append(self, rows: list[Step]) -> None:
        end = self._step_count + len(rows)
        if end > len(self.steps):
            self.steps = np.concatenate([self.steps, np.zeros(end, STEP)], dtype=STEP)
        for row in rows:
            add_short_cuts(row)
        self.steps[self._step_count : end] = [tuple(row.values()) for row in rows]
        mark_written(self.written_lines, rows)
        self._step_count = end


def _end_run(steps: Steps) -> None:
    if not steps.rows or steps.rows[-1]["routine"] not in _LAST_ACTIONS:
        steps.add(Action.CONTINUE, jump=steps.context.position + 1)


def _lower_instruction(steps: Steps, instruction: Instruction, code: CodeMap) -> None:
    opcode = instruction.opcode
    if not 1 <= instruction.exec_size <= CHANNEL_COUNT:
        raise Refusal(f"its execution size is not from 1 to {CHANNEL_COUNT}")
    if opcode.form is Form.BRANCH:
        lower_branch(steps, instruction, code)
    elif opcode.form is Form.SEND and instruction.descriptors:
        _lower_any_send(steps, instruction, instruction.descriptors.message)
    elif opcode is Opcode.WAIT:
        steps.add(Action.WAIT)
    elif opcode is Opcode.ILLEGAL:
        raise Refusal("it raises an exception on hardware")
    elif opcode is not Opcode.NOP:
        lower_alu(steps, instruction)


def _lower_any_send(steps: Steps, instruction: Instruction, descriptor: int | Source) -> None:
    if isinstance(descriptor, int):
        lower_send(steps, instruction, descriptor)
    elif descriptor.register == Register(RegisterFile.ADDRESS) and not descriptor.subregister:
        steps.add(Action.GUARD, src0=ADDRESS, src1=_NO_DESCRIPTOR)
    else:
        raise Refusal("a descriptor in a register must be in a0.0")
