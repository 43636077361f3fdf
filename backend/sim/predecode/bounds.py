"""A launch's bounds checks as micro-ops. They write only temporaries and their own slots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from backend.isa import bounds
from backend.isa.bounds import Assignment, BoundsChecks, Check, Filter
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Opcode
from backend.sim.layout import CHANNELS, CHECK_SURFACE, LANES, FaultKind, SourceMode
from backend.sim.predecode.micro_ops import (
    DecodeContext,
    LaneBuilder,
    MicroOp,
    MicroOps,
    Value,
    constant,
)
from backend.sim.predecode.state import FLAG_BYTES, SLOT_BYTES
from backend.sim.routines import F32, F64, FLAG, I32, INTEGER_KINDS, OpAction, wrapped

_FLOAT_KINDS = {kind.size: kind for kind in (F32, F64)}
_COMPARISONS = bounds.INTEGER_COMPARISONS + bounds.FLOAT_COMPARISONS


class BoundsOps:
    """The micro-ops that go before and after each instruction's own."""

    def __init__(self, checks: BoundsChecks, simd: int) -> None:
        self._checks = checks
        self._simd = simd
        self._numbers: dict[int, list[int]] = {}  # of the checks, by position
        for number, check in enumerate(checks.checks):
            self._numbers.setdefault(check.position, []).append(number)

    def before(self, context: DecodeContext, instruction: Instruction) -> list[MicroOp]:
        rows = self._assign(context, None, self._checks.before)
        return rows + self._assign(context, instruction, self._checks.if_taken)

    def checks(self, context: DecodeContext, send: Instruction) -> list[MicroOp]:
        rows: list[MicroOp] = []
        for number in self._numbers.get(context.position, ()):
            for lowering in self._lowerings(context, send):
                rows += lowering.check(number, self._checks.checks[number])
        return rows

    def after(self, context: DecodeContext) -> list[MicroOp]:
        return self._assign(context, None, self._checks.after)

    def _assign(
        self,
        context: DecodeContext,
        predicated: Instruction | None,
        by_position: Mapping[int, Sequence[Assignment]],
    ) -> list[MicroOp]:
        assignments = by_position.get(context.position)
        if not assignments:
            return []
        lowerings = self._lowerings(context, predicated)
        return [row for lowering in lowerings for row in lowering.assign(assignments)]

    def _lowerings(
        self, context: DecodeContext, predicated: Instruction | None
    ) -> Iterator["_Lowering"]:
        """A micro-op has 16 lanes, so there is one for each such part of the thread."""
        for first in range(0, self._simd, LANES):
            lanes = range(first, min(first + LANES, self._simd))
            if _served(predicated, lanes):
                yield _Lowering(self._checks, MicroOps(context), lanes, predicated)


def _served(instruction: Instruction | None, lanes: range) -> int:
    """A bit for each of the lanes that it works for. A message may serve only some."""
    every = (1 << len(lanes)) - 1
    if instruction is None or instruction.no_mask:
        return every
    return (1 << instruction.exec_size) - 1 << instruction.channel_offset >> lanes.start & every


class _Lowering:
    """For those of the lanes that run and pass the predicate of `predicated`, if that has one."""

    def __init__(
        self, checks: BoundsChecks, ops: MicroOps, lanes: range, predicated: Instruction | None
    ) -> None:
        self._expressions = checks.expressions
        self._ops = ops
        self._layout = ops.context.layout
        self._first = lanes.start
        self._lanes = LaneBuilder(ops, Instruction(Opcode.NOP, lanes.stop), lanes.start, len(lanes))
        self._enabled = self._lanes.masked
        self._values: dict[int, Value] = {}
        if predicated and predicated.predicate and predicated.no_mask:
            own = LaneBuilder(ops, predicated, 0, predicated.exec_size).enabled
            self._enabled = self._for_whole_thread(own)
        elif predicated:
            whole = replace(predicated, channel_offset=0, no_mask=False)
            own = LaneBuilder(ops, whole, lanes.start, len(lanes)).enabled
            self._enabled = own | {"lanes": _served(predicated, lanes)}

    def _for_whole_thread(self, enabled: MicroOp) -> MicroOp:
        word = self._ops.temporary(FLAG_BYTES)
        self._ops.add(OpAction.ANY_ENABLED, dst=word, **enabled)
        return self._lanes.masked | {"predicate": word}

    def assign(self, assignments: Sequence[Assignment]) -> list[MicroOp]:
        values = [self._value(each.expression) for each in assignments]
        if len(values) > 1:
            values = [self._out_of_slots(value) for value in values]
            self._ops.newest = None
        for assignment, value in zip(assignments, values, strict=True):
            self._lanes.store(value, self._slot(assignment.slot), self._enabled)
        return self._finished()

    def _out_of_slots(self, value: Value) -> Value:
        is_slot = self._layout.slots <= value.place < self._layout.temporaries
        if is_slot and value.mode is not SourceMode.CONSTANT:
            return self._lanes.apply("move", value)
        return value

    def check(self, number: int, check: Check) -> list[MicroOp]:
        rows = self._ops.rows
        filters = [self._test(each) for each in check.filters]
        if filters:  # a failed one skips the others' micro-ops, so their values may be missing
            self._values.clear()
        start = len(rows)
        fault = FaultKind.WRITE_OUTSIDE if check.writes else FaultKind.READ_OUTSIDE
        self._test(check, variant=fault, surface=CHECK_SURFACE, jump=number)
        for index in filters:
            rows[index]["displacement"] = start - index - 1
        if filters:
            rows[filters[-1]]["park"] = len(rows) - start
        return self._finished()

    def _test(self, test: Check | Filter, **fields: int) -> int:
        """Adds the micro-op that compares with the test's range, and gives its index."""
        value = self._value(test.expression)
        self._ops.add(
            OpAction.CHECK,
            src0=value.place,
            src0_mode=value.mode,
            src1=wrapped(test.low, 8, signed=True),
            src2=wrapped(test.high - test.low, 8, signed=True),
            element_size=value.kind.size,
            **fields,
            **self._enabled,
        )
        return len(self._ops.rows) - 1

    def _finished(self) -> list[MicroOp]:
        for row in self._ops.rows:
            row["checks_bounds"] = 1
        return self._ops.rows

    def _slot(self, number: int) -> int:
        return self._layout.slots + number * SLOT_BYTES + self._first * SLOT_BYTES // CHANNELS

    def _value(self, number: int) -> Value:
        if number not in self._values:
            self._values[number] = self._computed(*self._expressions[number])
        return self._values[number]

    def _computed(self, operation: str, size: int, operands: tuple[int, ...]) -> Value:
        lanes = self._lanes
        kind = INTEGER_KINDS[size]
        if operation == bounds.CONSTANT:
            return constant(kind, operands[0])
        if operation == bounds.SLOT:
            return Value(kind, self._slot(operands[0]))
        if operation == bounds.REGISTER:
            address, pitch = operands
            place = self._layout.registers + address + self._first * pitch
            if not pitch:
                return Value(kind, place, SourceMode.SCALAR)
            return lanes.resize(Value(INTEGER_KINDS[pitch], place), kind)
        if operation == "select":
            flag = self._flag(operands[0])
            return lanes.select(flag, self._value(operands[1]), self._value(operands[2]))
        if operation in _COMPARISONS:
            flag = self._compared(operation, operands)
            return lanes.select(flag, constant(I32, 1), constant(I32, 0))
        return lanes.apply(operation, *map(self._value, operands), to=kind)

    def _flag(self, number: int) -> Value:
        operation, _, operands = self._expressions[number]
        if operation in _COMPARISONS:
            return self._compared(operation, operands)
        return self._lanes.apply("ne", self._value(number), constant(I32, 0), to=FLAG)

    def _compared(self, operation: str, operands: tuple[int, ...]) -> Value:
        values = [self._value(each) for each in operands]
        if operation in bounds.FLOAT_COMPARISONS:
            values = [each.viewed_as(_FLOAT_KINDS[each.kind.size]) for each in values]
        return self._lanes.apply(operation, *values, to=FLAG)
