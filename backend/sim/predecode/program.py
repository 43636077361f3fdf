"""The micro-ops of a whole kernel. They are made when a thread first needs them.

What an instruction does depends on cr0's float mode, and what a send does may depend on a0 and on
its header, so an instruction has micro-ops for each mode and each such value that it has met.
"""

import weakref
from collections import Counter
from collections.abc import Callable
from copy import copy
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.isa.executable import Executable
from backend.isa.instruction import Code, Instruction
from backend.isa.messages import SCRATCH_INDEX
from backend.isa.opcodes import Form, Opcode, SyncFunction
from backend.isa.operands import RegisterFile, file_of
from backend.sim.dispatch import Dispatch, surface_handle
from backend.sim.layout import CHANNELS, FLOAT_MODES, LANES, LINE, MICRO_OP, NARROW_LANES, NO_TARGET
from backend.sim.predecode.alu import lower_alu
from backend.sim.predecode.bounds import BoundsOps
from backend.sim.predecode.branches import JOINS, CodeMap, lower_branch
from backend.sim.predecode.excess import positions_with_excess
from backend.sim.predecode.matrices import lower_matrix_product
from backend.sim.predecode.micro_ops import (
    DecodeContext,
    LaneBuilder,
    MicroOp,
    MicroOps,
    NotSimulated,
    idle_op,
)
from backend.sim.predecode.sends import lower_send, next_decider
from backend.sim.predecode.state import ALWAYS, ThreadLayout
from backend.sim.predecode.tallies import Tallies
from backend.sim.routines import CASE_NUMBERS, ROUTINES, OpAction

MAX_DESCRIPTORS = 512  # that one send may meet in a0.0
_BATCH = 256  # instructions predecoded in one go, so that a run can stop in between
_MOST_IDLE = 32  # instructions that one micro-op counts besides its own
_NO_DESCRIPTOR = -1
_ALU_FORMS = (Form.BASIC, Form.TERNARY)
_LAST_ACTIONS = (OpAction.CONTINUE, OpAction.GUARD, OpAction.END, OpAction.REFUSE)
_ALWAYS_OBSERVED = (OpAction.READ, OpAction.WRITE, OpAction.ATOMIC, OpAction.END)
_NO_THREADS_MASK = 1 << CHANNELS
_SOURCE_COUNTS = {n: each.source_count for n, each in enumerate(ROUTINES) if each.is_vector}
# By routine. For an action, it is that of the widest element that it may give a lane.
_RESULT_SIZES = [each.result.size for each in ROUTINES] + [8] * len(OpAction)
# By the id of an executable, for as long as that lives, and by whether they are counted.
_idle: dict[int, dict[bool, "MicroProgram"]] = {}


class Observed(Enum):
    """What the core tells an observer of."""

    NOTHING = auto()
    INSTRUCTIONS = auto()  # and messages
    MICRO_OPS = auto()


class MicroProgram:
    def __init__(self, code: Code, dispatch: Dispatch, is_counted: bool = False) -> None:
        self.map = CodeMap(code)
        self.instructions = self.map.instructions
        self._checks = dispatch.bounds_checks
        self._bounds = BoundsOps(self._checks, dispatch.range.simd if dispatch.range else 0)
        self.layout = ThreadLayout(dispatch.target, self.instructions, self._checks.slot_count)
        self._with_excess = positions_with_excess(self.map, dispatch.target)
        self._segment_addresses = dispatch.segment_addresses
        self._is_bare = dispatch.range is None
        self._images = dispatch.image_state
        self._likely_handles = dispatch.likely_handles
        self.ops = np.zeros(1024, MICRO_OP)
        self._op_count = 1  # index 0 stands for "not yet"
        self.entries = np.zeros((FLOAT_MODES, len(self.instructions) + 1), np.int32)
        self.instruction_at = np.full(self.map.addresses[-1] // 8 + 1, NO_TARGET, np.int64)
        self.instruction_at[np.array(self.map.addresses) // 8] = range(len(self.map.addresses))
        self.written_lines = np.zeros(self.layout.size // LINE, bool)  # by any micro-op so far
        self.refusals: list[str] = []  # a REFUSE micro-op's src0 is an index into this
        self.observed = Observed.NOTHING  # it may change only before the first predecode
        self._entries = _entries_of(dispatch)
        self.tallies = None
        if is_counted:
            self.tallies = Tallies(self.map, {*map(self.position_at, self._entries)})
        self._descriptor_counts: Counter[tuple[int, int]] = Counter()  # by position and depth
        self._settled: list[tuple[int, ...]] = []  # a guard's src2 is an index into this

    def is_reusable_for(self, dispatch: Dispatch) -> bool:
        """It is not if a send has met several descriptors, since their limit is that of one run."""
        made_for = self._segment_addresses, self._is_bare, self._images
        wanted = dispatch.segment_addresses, dispatch.range is None, dispatch.image_state
        is_alike = made_for == wanted and self._entries == _entries_of(dispatch)
        is_settled = max(self._descriptor_counts.values(), default=0) <= 1
        return is_alike and is_settled and self._checks == dispatch.bounds_checks

    def position_at(self, address: int) -> int:
        if address not in self.map.addresses:
            raise Error(f"the threads start at byte {address}, where no instruction starts")
        return self.map.addresses.index(address)

    def copy(self) -> "MicroProgram":
        """The copy starts with the micro-ops made so far, and makes further ones by itself."""
        clone = copy(self)
        for name in (
            "ops",
            "entries",
            "written_lines",
            "refusals",
            "_descriptor_counts",
            "_settled",
        ):
            setattr(clone, name, copy(getattr(self, name)))
        return clone

    def predecode(self, start: int, float_mode: int) -> None:
        """From that instruction on, until the thread has no way to the next."""
        rows: list[MicroOp] = []
        idle = (
            0  # instructions just before, which do nothing: this one's first micro-op counts them
        )
        for position in range(start, start + _BATCH):
            ops = self._lowered(position, float_mode, self._lower)
            if not idle:
                self.entries[float_mode, position] = self._op_count + len(rows)
            stops = position == start + _BATCH - 1 or self._must_look_up_next(position, float_mode)
            if not (ops.rows or stops) and idle < _MOST_IDLE and self._may_merge(position + 1):
                idle += 1
                continue
            ops.rows = ops.rows or [idle_op(position)]
            if stops and ops.rows[-1]["routine"] not in _LAST_ACTIONS:
                ops.add(OpAction.CONTINUE, jump=position + 1)
            first = len(rows)
            rows += self._with_observing(ops.rows)
            rows[first]["starts"] = idle + (position < len(self.instructions))
            idle = 0
            if rows[-1]["routine"] in _LAST_ACTIONS:
                break
        self._append(rows)

    def add_message(self, guard: int, descriptor: int, float_mode: int) -> None:
        """Gives the last guard of a send an alternative, for this value of its dword."""
        position = int(self.ops[guard]["instruction"])
        place = int(self.ops[guard]["src0"])
        earlier = int(self.ops[guard]["src2"])
        known = self._settled[earlier]
        self._descriptor_counts[position, len(known)] += 1

        def lower(ops: MicroOps) -> None:
            if self._descriptor_counts[position, len(known)] > MAX_DESCRIPTORS:
                raise NotSimulated(f"it has met more than {MAX_DESCRIPTORS} different descriptors")
            ops.add(OpAction.GUARD, src0=place, src1=descriptor, src2=earlier)
            self._lower_guarded(ops, self.instructions[position], (*known, descriptor))
            ops.add(OpAction.CONTINUE, jump=position + 1)

        self.ops[guard]["jump"] = self._op_count
        self._append(self._with_observing(self._lowered(position, float_mode, lower).rows))

    def _with_observing(self, rows: list[MicroOp]) -> list[MicroOp]:
        if self.observed is Observed.NOTHING:
            return rows
        observed: list[MicroOp] = []
        if rows[0]["checks_bounds"]:  # the observer may stop the instruction at its first micro-op
            rows = [idle_op(rows[0]["instruction"]), *rows]
        for row in rows:
            is_own = row["routine"] != OpAction.CONTINUE and not row["checks_bounds"]
            is_wanted = self.observed is Observed.MICRO_OPS and is_own
            if is_wanted or not observed or row["routine"] in _ALWAYS_OBSERVED:
                observed.append(row | {"routine": int(OpAction.OBSERVE)})
            observed.append(row)
        return observed

    def _lowered(
        self, position: int, float_mode: int, lower: Callable[[MicroOps], None]
    ) -> MicroOps:
        address = self.map.addresses[position]
        context = DecodeContext(
            self.layout,
            self._segment_addresses,
            float_mode,
            position,
            address,
            keeps_excess=position in self._with_excess,
            is_observed=self.observed is Observed.MICRO_OPS,
            images=self._images,
        )
        ops = MicroOps(context)
        try:
            lower(ops)
        except NotSimulated as refusal:
            ops.rows.clear()
            ops.add(OpAction.REFUSE, src0=len(self.refusals))
            self.refusals.append(str(refusal))
        return ops

    def _lower(self, ops: MicroOps) -> None:
        position = ops.context.position
        instruction = self.instructions[position] if position < len(self.instructions) else None
        if position in self.map.landings and not (instruction and instruction.opcode in JOINS):
            ops.add(OpAction.WAKE)
        if instruction:
            self._lower_with_checks(ops, instruction)
        elif self._is_bare:
            ops.add(OpAction.END)
        else:
            raise NotSimulated("the thread runs past the last instruction; it must end with {EOT}")

    def _may_merge(self, position: int) -> bool:
        """Whether an idle instruction before it can do without a micro-op."""
        is_entry = self.map.entries is None or position in self.map.entries
        is_inside = position < len(self.instructions)
        return is_inside and not is_entry and self.observed is Observed.NOTHING

    def _likely_descriptor(self, position: int) -> int | None:
        message = self.instructions[position].message
        if message and message.surface == SCRATCH_INDEX:
            return surface_handle(SCRATCH_INDEX)
        return self._likely_handles.get(position)

    def _lower_with_checks(self, ops: MicroOps, instruction: Instruction) -> None:
        ops.rows += self._bounds.before(ops.context, instruction)
        self._lower_guarded(ops, instruction, ())

    def _lower_guarded(
        self, ops: MicroOps, instruction: Instruction, known: tuple[int, ...]
    ) -> None:
        """A send that depends on a dword gets micro-ops for its other values from `add_message`."""
        place = next_decider(ops, instruction, known) if instruction.descriptors else None
        if place is None:
            self._lower_settled(ops, instruction, known)
            return
        likely = None if known else self._likely_descriptor(ops.context.position)
        self._settled.append(known)
        expected = _NO_DESCRIPTOR if likely is None else likely
        guard = {"src0": place, "src1": expected, "src2": len(self._settled) - 1}
        if not known:  # the first guard also tells whether any lane sends
            guard |= LaneBuilder(ops, instruction, 0, instruction.exec_size).enabled
        ops.add(OpAction.GUARD, variant=not known, **guard)
        if likely is not None:
            self._lower_guarded(ops, instruction, (likely,))

    def _lower_settled(
        self, ops: MicroOps, instruction: Instruction, known: tuple[int, ...]
    ) -> None:
        ops.rows += self._bounds.checks(ops.context, instruction)
        first = len(ops.rows)
        _lower_instruction(ops, instruction, self.map, known)
        if self.tallies:
            self.tallies.add_to(ops, first)
        ops.rows += self._bounds.after(ops.context)

    def _must_look_up_next(self, position: int, float_mode: int) -> bool:
        if position == len(self.instructions):
            return False
        dst = self.instructions[position].dst
        may_change_mode = dst is not None and file_of(dst) is RegisterFile.CONTROL
        return may_change_mode or bool(self.entries[float_mode, position + 1])

    def _append(self, rows: list[MicroOp]) -> None:
        end = self._op_count + len(rows)
        if end > len(self.ops):
            self.ops = np.concatenate([self.ops, np.zeros(end, MICRO_OP)], dtype=MICRO_OP)
        for row in rows:
            choose_case(row)
        self.ops[self._op_count : end] = [tuple(row.values()) for row in rows]
        _mark_written(self.written_lines, rows)
        self._op_count = end


def _entries_of(dispatch: Dispatch) -> set[int]:
    """The bytes of the code at which its threads start."""
    groups = dispatch.threads, *dispatch.short_groups.values()
    return {thread.entry for threads in groups for thread in threads}


def waits_for_barrier(instruction: Instruction) -> bool:
    return instruction.opcode is Opcode.WAIT or instruction.subfunction is SyncFunction.BAR


def _lower_instruction(
    ops: MicroOps, instruction: Instruction, code: CodeMap, known: tuple[int, ...]
) -> None:
    opcode = instruction.opcode
    channels = ops.context.layout.target.channel_count
    if not 1 <= instruction.exec_size <= channels:
        raise NotSimulated(f"its execution size is not from 1 to {channels}")
    if opcode.form in _ALU_FORMS:
        lower_alu(ops, instruction)
    elif opcode.form is Form.BRANCH:
        lower_branch(ops, instruction, code)
    elif opcode.form is Form.SEND and instruction.descriptors:
        lower_send(ops, instruction, known)
    elif opcode.form is Form.MATRIX:
        lower_matrix_product(ops, instruction)
    elif waits_for_barrier(instruction):
        ops.add(OpAction.WAIT)
    elif instruction.subfunction is SyncFunction.HOST:
        raise NotSimulated("there is no host to notify the thread")
    elif opcode is Opcode.ILLEGAL:
        raise NotSimulated("it raises an exception on hardware")
    elif opcode not in (Opcode.NOP, Opcode.SYNC):  # here, every result is ready at once
        raise NotSimulated("its operands do not suit its opcode")


def choose_case(op: MicroOp) -> None:
    """Fills in `case` and `whole_if`, so that the core need not work them out each time."""
    routine = op["routine"]
    op["case"] = routine
    if routine not in _SOURCE_COUNTS:
        return
    lanes = op["lanes"]
    count = op["count"] or LANES
    needed = min(lanes.bit_length(), count)
    is_predicated = op["predicate"] != ALWAYS or op["inverted"]
    is_certain = op["unmasked"] and not is_predicated
    is_single = needed == 1 and lanes & 1 and is_certain
    if is_single and (single := CASE_NUMBERS.get((routine, 1, None))):
        op["case"] = single
        return
    width = NARROW_LANES if needed <= NARROW_LANES else LANES
    modes = (op["src0_mode"], op["src1_mode"], op["src2_mode"])[: _SOURCE_COUNTS[routine]]
    op["case"] = CASE_NUMBERS.get((routine, width, modes)) or CASE_NUMBERS[routine, width, None]
    every_lane = (1 << width) - 1
    if is_predicated or every_lane & ~lanes:
        op["whole_if"] = _NO_THREADS_MASK
    elif not is_certain:
        op["whole_if"] = every_lane << op["channel"]


def _mark_written(lines: NDArray[np.bool], ops: list[MicroOp]) -> None:
    """Marks the lines of a thread's state that the micro-ops may write, and perhaps a few more."""
    if any(op["routine"] == OpAction.SCATTER for op in ops):  # its places may come from a0
        lines[:] = True
    written = {
        (op["dst"], LANES * _RESULT_SIZES[op["routine"]] + op["count"] * op["pitch"]) for op in ops
    }
    for place, size in written:
        lines[place // LINE : (place + size - 1) // LINE + 1] = True


def take_program(executable: Executable, dispatch: Dispatch, is_counted: bool) -> MicroProgram:
    """The program that the executable's last such run kept: a short run is mostly predecoding.

    No other run gets it until it is kept again.
    """
    program = _idle.get(id(executable), {}).pop(is_counted, None)
    if program and program.is_reusable_for(dispatch):
        return program
    return MicroProgram(executable.code, dispatch, is_counted)


def keep_program(executable: Executable, program: MicroProgram) -> None:
    if id(executable) not in _idle:
        weakref.finalize(executable, _idle.pop, id(executable), None)
    _idle.setdefault(id(executable), {})[program.tallies is not None] = program
