"""Collects the micro-ops of one instruction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from backend.abi.interface import Segment
from backend.isa.instruction import REDUCTIONS, WHOLE_REDUCTIONS, Instruction
from backend.isa.operands import Flag, Register, RegisterFile
from backend.sim.dispatch import ImageState
from backend.sim.layout import ALL_LANES, LANES, LINE, MICRO_OP, SourceMode
from backend.sim.predecode.state import ALWAYS, FLAG_BYTES, TEMPORARY_BYTES, ThreadLayout
from backend.sim.routines import (
    FLAG,
    I32,
    I64,
    INTEGER_KINDS,
    ROUTINES,
    LaneType,
    OpAction,
    wrapped,
)

MicroOp = dict[str, Any]  # the fields of a MICRO_OP record

_NUMBERS = {(each.operation, each.source, each.result): n for n, each in enumerate(ROUTINES)}
_BLANK: MicroOp = dict.fromkeys(MICRO_OP.names or (), 0) | {
    "predicate": ALWAYS,
    "unmasked": -1,
    "lanes": ALL_LANES,
}
_SOURCE_FIELDS = [(f"src{n}", f"src{n}_mode") for n in range(3)]
_FLAG_BITS = 8 * FLAG_BYTES


class NotSimulated(Exception):
    """Why an instruction cannot be simulated. That matters only if a thread reaches it."""


class Value(NamedTuple):
    """Lanes in the thread's state, or a constant."""

    kind: LaneType
    place: int  # for a constant, its bits
    mode: SourceMode = SourceMode.PACKED

    def viewed_as(self, kind: LaneType) -> "Value":
        return Value(kind, self.place, self.mode)


def constant(kind: LaneType, number: int) -> Value:
    return Value(kind, wrapped(number, kind.size, signed=True), SourceMode.CONSTANT)


class DecodeContext(NamedTuple):
    """What the micro-ops depend on, besides the instruction."""

    layout: ThreadLayout
    segment_addresses: Mapping[Segment, int]
    float_mode: int
    position: int
    address: int  # of the instruction, in bytes
    keeps_excess: bool = True  # a later instruction may want all bits that it accumulates
    is_observed: bool = False  # unset bits are followed, or the user may edit the registers
    images: ImageState = ImageState({}, {}, may_load_borders=False)


class MicroOps:
    def __init__(self, context: DecodeContext) -> None:
        self.context = context
        self.rows: list[MicroOp] = []
        self.newest: Value | None = None  # the last micro-op's result, if it could go elsewhere
        self._used = 0

    def add(self, routine: int, **fields: Any) -> None:
        row = _BLANK.copy()
        row["routine"] = int(routine)
        row["instruction"] = self.context.position
        row.update(fields)
        self.rows.append(row)
        self.newest = None

    def temporary(self, size: int) -> int:
        place = self.context.layout.temporaries + self._used
        self._used += size + -size % LINE
        if self._used > TEMPORARY_BYTES:
            raise NotSimulated("it takes too many micro-ops")
        return place

    @contextmanager
    def passing_temporaries(self) -> Iterator[None]:
        """Those that are taken meanwhile are free again afterwards."""
        used = self._used
        yield
        self._used = used
        self.newest = None


class LaneBuilder:
    """Up to 16 channels of an instruction, or all those of a branch, and operations on them."""

    def __init__(self, ops: MicroOps, instruction: Instruction, first: int, count: int) -> None:
        self.ops = ops
        self.instruction = instruction
        self.context = ops.context
        self.target = ops.context.layout.target
        self.may_fuse = not ops.context.is_observed  # see FUSED_ROUTINES
        self.first = first
        self.count = count
        self.channels = range(first, first + count)  # counted from the instruction's first
        self.all = (1 << count) - 1
        channel = instruction.channel_offset + first
        if channel + count > self.target.channel_count:
            raise NotSimulated(f"its lanes run past the last of {self.target.channel_count}")
        self.flag_bit = channel
        self.flag_place = ALWAYS
        if instruction.predicate or instruction.condition:
            self._find_flag()
        # The fields of a micro-op that obeys the execution mask, and of one that obeys both.
        self.masked: MicroOp = {
            "lanes": self.all,
            "unmasked": -1 if instruction.no_mask else 0,
            "channel": channel,
            "flag_bit": self.flag_bit,
        }
        self.enabled = self.masked | self._predicate()

    @classmethod
    def for_block(cls, ops: MicroOps, instruction: Instruction) -> "LaneBuilder":
        """All the lanes of a micro-op, for work that belongs to no channel."""
        whole = replace(instruction, channel_offset=0, predicate=None, condition=None, no_mask=True)
        return cls(ops, whole, 0, LANES)

    def _find_flag(self) -> None:
        flag = self.instruction.flag or Flag(0)
        if not isinstance(flag, Flag):
            raise NotSimulated("its flag has not been allocated")
        self.flag_place = self._flag_register(flag.number)
        self.flag_bit += flag.half * _FLAG_BITS // 2
        if self.flag_bit + self.count > _FLAG_BITS:
            raise NotSimulated("its lanes run past the end of the flag register")

    def _flag_register(self, number: int) -> int:
        span = self.context.layout.span(Register(RegisterFile.FLAG, number))
        assert span, "the layout has room for every flag that the code names"
        return span.place

    def _predicate(self) -> MicroOp:
        predicate = self.instruction.predicate
        if predicate is None:
            return {}
        word = self.flag_place
        needs_all = predicate.reduction.startswith("all")
        if predicate.reduction not in ("", *REDUCTIONS, *WHOLE_REDUCTIONS):
            raise NotSimulated(f"the predicate .{predicate.reduction} is not simulated")
        if predicate.reduction.endswith("v"):
            both = [Value(FLAG, self._flag_register(number)) for number in (0, 1)]
            word = self.combine_flags("and" if needs_all else "or", *both).place
        elif predicate.reduction:
            word = self.ops.temporary(FLAG_BYTES)
            group = int(predicate.reduction[3:-1] or self.instruction.exec_size)
            fields = {"src0": self.flag_place, "element_size": group, "variant": needs_all}
            self.ops.add(OpAction.REDUCE_FLAG, dst=word, **fields)
        return {"predicate": word, "inverted": -1 if predicate.inverted else 0}

    def apply(
        self, operation: str, *sources: Value, to: LaneType | None = None, variant: int = 0
    ) -> Value:
        """Runs a routine on all lanes, enabled or not, into a temporary."""
        kind = to or sources[0].kind
        result = Value(kind, self.ops.temporary(LANES * kind.size))
        fields = {"count": self.count, "flag_bit": self.flag_bit, "variant": variant}
        if self._add(operation, sources, kind, dst=result.place, **fields):
            self.ops.newest = result
        return result

    def apply_into(self, result: Value, operation: str, *sources: Value) -> None:
        """Like `apply`, into a temporary that is used again."""
        self._add(operation, sources, result.kind, dst=result.place, count=self.count)

    def _add(
        self, operation: str, sources: tuple[Value, ...], kind: LaneType, **fields: Any
    ) -> bool:
        """Gives whether the routine can store under a mask."""
        number = _NUMBERS.get((operation, sources[0].kind, kind))
        if number is None:
            raise NotSimulated("it does not take operands of these types")
        for names, source in zip(_SOURCE_FIELDS, sources, strict=False):
            place, mode = _SOURCE_FIELDS[2] if source.kind is FLAG else names
            fields[place] = source.place
            fields[mode] = source.mode
        self.ops.add(number, **fields)
        return ROUTINES[number].is_vector

    def with_constant(self, operation: str, value: Value, number: int) -> Value:
        """A micro-op holds a constant of at most 64 bits, so a wider one is extended first."""
        narrow = constant(INTEGER_KINDS[min(value.kind.size, 8)], number)
        return self.apply(operation, value, self.resize(narrow, value.kind, signed=number < 0))

    def select(self, flag: Value, if_set: Value, if_clear: Value) -> Value:
        return self.apply("select", if_set, if_clear, flag)

    def combine_flags(self, operation: str, *flags: Value) -> Value:
        words = [Value(I32, flag.place, SourceMode.SCALAR) for flag in flags]
        word = self.apply(operation, *words)
        self.ops.newest = None
        return word.viewed_as(FLAG)

    def table(self, numbers: list[int]) -> Value:
        """A dword constant for each lane."""
        result = Value(I32, self.ops.temporary(LANES * I32.size))
        dwords = [wrapped(number, I32.size, signed=True) for number in numbers]
        self.ops.add(OpAction.TABLE, dst=result.place, table=padded(dwords))
        return result

    def resize(self, value: Value, kind: LaneType, signed: bool = False) -> Value:
        """Extends or truncates integers."""
        if value.kind is kind:
            return value
        if value.mode is SourceMode.CONSTANT and value.kind.size <= 8:
            wide = wrapped(value.place, value.kind.size, signed)
            value = constant(INTEGER_KINDS[min(kind.size, 8)], wide)
        if value.mode is SourceMode.SCALAR and kind.size < value.kind.size:
            return value.viewed_as(kind)
        while value.kind is not kind:
            size = value.kind.size
            if size < 4 or size < kind.size:
                operation = "sign_extend" if signed else "zero_extend"
                value = self.apply(operation, value, to=INTEGER_KINDS[max(2 * size, 4)])
            else:
                narrower = INTEGER_KINDS[size // 2] if size > 4 else kind
                value = self.apply("truncate", value, to=narrower)
        return value

    def store(self, value: Value, place: int, enable: MicroOp) -> None:
        """Writes the enabled lanes side by side. This must be the last use of the value."""
        fields = enable | {"dst": place}
        if value == self.ops.newest:
            self.ops.rows[-1] |= fields
            self.ops.newest = None
        else:
            self._add("move_flag" if value.kind is FLAG else "move", (value,), value.kind, **fields)

    def merge(self, value: Value, size: int, place: int, enable: MicroOp) -> None:
        """Like `store`, but changes only the low `size` bytes of each lane."""
        sources = value, constant(value.kind, (1 << 8 * size) - 1)
        self._add("merge", sources, value.kind, dst=place, **enable)

    def merge_dword(self, value: Value, place: int, enable: MicroOp) -> None:
        """Writes the enabled lanes a qword apart."""
        self._add("merge_dword", (value,), I64, dst=place, **enable)

    def bits_of(self, value: Value) -> Value:
        """Floats as integers of their size."""
        bits = value.viewed_as(INTEGER_KINDS[value.kind.size])
        if value == self.ops.newest:
            self.ops.newest = bits
        return bits


def idle_op(position: int) -> MicroOp:
    return _BLANK | {"routine": int(OpAction.JUMP), "instruction": position, "lanes": 0}


def padded(numbers: list[int]) -> list[int]:
    return numbers + [0] * (LANES - len(numbers))
