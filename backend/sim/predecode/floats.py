"""What each opcode computes from floats, under cr0's rounding and denormal modes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from backend.isa.instruction import Condition
from backend.isa.literals import float_bits
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import SCALAR, Immediate, Region, Source
from backend.isa.types import Type
from backend.sim.layout import Rounding, float_mode
from backend.sim.predecode.integers import (
    RELATIONS,
    IntLanes,
    extreme_of,
    natural_kind,
    saturated,
)
from backend.sim.predecode.micro_ops import LaneBuilder, NotSimulated, Value, constant
from backend.sim.predecode.operands import LaneMap, read, read_accumulator
from backend.sim.routines import F32, F64, FLAG, I32, I64, I128, LaneType

_ROUNDING_BITS = float_mode(0x30)
_ALTERNATIVE_MODE = float_mode(0x1)
_QUIET_BFLOAT = 0x40  # the bit that makes a NaN quiet


class _Format(NamedTuple):
    exponent_mask: int
    keeps_denormals: int  # the bit of the float mode


_FORMATS = {
    Type.HF: _Format(0x7C00, float_mode(0x400)),
    Type.F: _Format(0x7F80_0000, float_mode(0x80)),
    Type.DF: _Format(0x7FF0 << 48, float_mode(0x40)),
}


def scalar_type(type: Type) -> Type:
    return Type.F if type is Type.VF else type


def modified_bits(
    lanes: LaneBuilder, source: Source | Immediate, lane_map: LaneMap | None = None
) -> Value:
    """The source's bits, in dwords at least. Modifiers touch only the sign."""
    bits = lanes.resize(read(lanes, source, lane_map), natural_kind(source.type))
    sign = 1 << 8 * source.type.size - 1
    if isinstance(source, Source) and source.absolute:
        bits = lanes.with_constant("and", bits, sign - 1)
    if isinstance(source, Source) and source.negate:
        bits = lanes.with_constant("xor", bits, sign)
    return bits


class Floats:
    """Operations at one precision.

    Halves, and the math unit's floats under directed rounding, are computed in doubles and then
    narrowed. That rounds as if once: halves are short, and directed rounding can be repeated.
    """

    def __init__(self, lanes: LaneBuilder, precision: Type, *, flushes: bool = True) -> None:
        self.lanes = lanes
        self.precision = precision
        self.flushes = flushes
        self.mode = lanes.context.float_mode
        if self.mode & _ALTERNATIVE_MODE:
            raise NotSimulated("cr0 asks for the alternative float mode, which is not simulated")
        self.rounding = Rounding(self.mode & _ROUNDING_BITS)
        self.is_directed = self.rounding is not Rounding.NEAREST_EVEN
        is_directed_math = self.is_directed and lanes.instruction.opcode is Opcode.MATH
        self.kind = F32 if precision is Type.F and not is_directed_math else F64

    def constant(self, number: float, kind: LaneType | None = None) -> Value:
        kind = kind or self.kind
        return constant(kind, float_bits(number, Type.F if kind is F32 else Type.DF) or 0)

    def load(self, source: Source | Immediate, lane_map: LaneMap | None = None) -> Value:
        return self.from_bits(modified_bits(self.lanes, source, lane_map), scalar_type(source.type))

    def from_bits(self, bits: Value, type: Type) -> Value:
        bits = self._flushed(bits, type)
        if type is Type.HF:
            return self.resize(self.lanes.apply("from_half", bits, to=F32), self.kind)
        return self.resize(bits.viewed_as(F64 if type is Type.DF else F32), self.kind)

    def _flushed(self, bits: Value, type: Type) -> Value:
        exponent_mask, keeps_denormals = _FORMATS[type]
        if self.mode & keeps_denormals or not self.flushes:
            return bits
        return self.lanes.with_constant("flush", bits, exponent_mask)

    def resize(self, value: Value, kind: LaneType) -> Value:
        """To nearest, whatever the mode."""
        return value if value.kind is kind else self.lanes.apply("resize_float", value, to=kind)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        operation = "directed_fma" if self.is_directed else "fma"
        return self.lanes.apply(operation, a, b, c, variant=self.rounding)

    def add(self, a: Value, b: Value) -> Value:
        if self.is_directed:
            return self.fma(a, self.constant(1), b)
        return self.lanes.apply("fadd", a, b)

    def multiply(self, a: Value, b: Value) -> Value:
        if not self.is_directed:
            return self.lanes.apply("fmul", a, b)
        # The zero that leaves the sign of a zero product alone.
        return self.fma(a, b, self.constant(0.0 if self.rounding is Rounding.DOWN else -0.0))

    def subtract(self, a: Value, b: Value) -> Value:
        return self.fma(b, self.constant(-1), a)

    def compare(self, condition: Condition, a: Value, b: Value) -> Value:
        if condition is Condition.UNORDERED:
            return self.lanes.apply("unordered", a, b, to=FLAG)
        if condition not in RELATIONS:
            raise NotSimulated(f"the condition ({condition}) is not simulated here")
        relation, swapped = RELATIONS[condition]
        return self.lanes.apply(f"f{relation}", *((b, a) if swapped else (a, b)), to=FLAG)

    def to_bits(self, value: Value, type: Type, saturate: bool) -> Value:
        """The value as a register of any type would hold it."""
        lanes = self.lanes
        if not type.is_float:
            return self._to_integer(value, type)
        if saturate:  # in this order of operands, NaN and -0 give 0
            value = lanes.apply("fmax", self.constant(0, value.kind), value)
            value = lanes.apply("fmin", value, self.constant(1, value.kind))
        if type is Type.HF:
            bits = lanes.apply("to_half", self.resize(value, F64), to=I32, variant=self.rounding)
        else:
            rounded = self.resize(value, F64) if type is Type.DF else self._single(value)
            bits = lanes.bits_of(rounded)
        return self._flushed(bits, type)

    def _single(self, value: Value) -> Value:
        if value.kind is F64 and self.is_directed:
            return self.lanes.apply("directed_single", value, to=F32, variant=self.rounding)
        return self.resize(value, F32)

    def _to_integer(self, value: Value, type: Type) -> Value:
        """Truncates and clamps; NaN gives 0."""
        lanes = self.lanes
        if self.precision is Type.F:
            value = self._single(value)
        if value.kind is F32 and (type.size < 4 or type is Type.D):
            number = IntLanes(lanes.apply("to_signed", value, to=I32), True)
        elif value.kind is F32 and type is Type.UD:
            number = IntLanes(lanes.apply("to_unsigned", value, to=I32), False)
        else:
            operation = "to_signed" if type.is_signed else "to_unsigned"
            whole = lanes.apply(operation, self.resize(value, F64), to=I64)
            number = IntLanes(whole, type.is_signed)
        return saturated(lanes, number, type).value

    def from_integer(self, number: IntLanes) -> Value:
        lanes = self.lanes
        value, signed = number
        if value.kind is I128:
            raise NotSimulated("its integer result is too wide to convert")
        operation = "from_signed" if signed else "from_unsigned"
        if self.kind is F32 and not self.is_directed:
            return lanes.apply(operation, value, to=F32)
        if self.kind is F32 and value.kind is I32:
            return lanes.apply(f"directed_{operation}", value, to=F32, variant=self.rounding)
        if value.kind is I32 or not self.is_directed:
            return lanes.apply(operation, lanes.resize(value, I64, signed), to=F64)
        # Each half converts exactly, so only their sum rounds.
        high = lanes.with_constant("asr" if signed else "shr", value, 32)
        low = lanes.with_constant("and", value, 0xFFFF_FFFF)
        high = lanes.apply("from_signed", high, to=F64)
        low = lanes.apply("from_signed", low, to=F64)
        return self.fma(high, self.constant(2.0**32, F64), low)


def from_bfloat(lanes: LaneBuilder, bits: Value) -> Value:
    """A bfloat is the top half of a float. `bits` has one in each dword."""
    return lanes.with_constant("shl", bits, 16)


def to_bfloat(lanes: LaneBuilder, bits: Value) -> Value:
    """Rounds the bits of floats to the nearest bfloats, ties to even."""
    if lanes.context.float_mode & _ROUNDING_BITS:
        raise NotSimulated("a conversion to bf is simulated only when cr0 rounds to nearest")
    top = lanes.with_constant("shr", bits, 16)
    bias = lanes.with_constant("add", lanes.with_constant("and", top, 1), 0x7FFF)
    rounded = lanes.with_constant("shr", lanes.apply("add", bits, bias), 16)
    is_nan = lanes.apply("unordered", bits.viewed_as(F32), bits.viewed_as(F32), to=FLAG)
    return lanes.select(is_nan, lanes.with_constant("or", top, _QUIET_BFLOAT), rounded)


def _sources(floats: Floats) -> list[Value]:
    return [floats.load(source) for source in floats.lanes.instruction.sources]


def _routine(operation: str, floats: Floats) -> Value:
    return floats.lanes.apply(operation, *_sources(floats))


def _extreme(floats: Floats) -> Value:
    return _routine("f" + extreme_of(floats.lanes.instruction.condition), floats)


def _mad(floats: Floats) -> Value:
    addend, a, b = _sources(floats)
    return floats.fma(a, b, addend)


def _multiply_accumulate(floats: Floats) -> Value:
    lanes = floats.lanes
    dst = floats.lanes.instruction.dst
    if not (dst and dst.type.is_float):
        raise NotSimulated("its accumulator and its sources are of different kinds")
    bits = lanes.resize(read_accumulator(lanes, dst), natural_kind(dst.type))
    a, b = _sources(floats)
    return floats.fma(a, b, floats.from_bits(bits, dst.type))


def _fraction(floats: Floats) -> Value:
    (value,) = _sources(floats)
    return floats.subtract(value, floats.lanes.apply("floor", value))


def _interpolate(floats: Floats) -> Value:
    share, a, b = _sources(floats)
    return floats.fma(share, a, floats.multiply(floats.subtract(floats.constant(1), share), b))


def _dot_product(length: int, floats: Floats) -> Value:
    """Each channel gets the result of its group of four."""
    a, b = floats.lanes.instruction.sources

    def component(source: int, index: int) -> Value:
        return floats.load((a, b)[source], lambda channel: channel & ~3 | index)

    total = floats.multiply(component(0, 0), component(1, 0))
    for index in range(1, length):
        total = floats.fma(component(0, index), component(1, index), total)
    if floats.lanes.instruction.opcode is Opcode.DPH:
        total = floats.add(total, component(1, 3))
    return total


def _register_source(floats: Floats, position: int) -> Source:
    source = floats.lanes.instruction.sources[position]
    if not isinstance(source, Source):
        raise NotSimulated(f"src{position} must be a register")
    return source


def _coefficient(floats: Floats, index: int) -> Value:
    source = _register_source(floats, 0)
    return floats.load(replace(source, subregister=source.subregister + index, region=SCALAR))


def _line(floats: Floats) -> Value:
    x = floats.load(floats.lanes.instruction.sources[1])
    return floats.fma(_coefficient(floats, 0), x, _coefficient(floats, 3))


def _plane(floats: Floats) -> Value:
    """src1's registers hold eight x, then eight y, and so on."""
    points = replace(_register_source(floats, 1), region=Region(16, 8, 1))
    x = floats.load(points)
    y = floats.load(replace(points, subregister=points.subregister + 8))
    partial_sum = floats.fma(_coefficient(floats, 0), x, _coefficient(floats, 3))
    return floats.fma(_coefficient(floats, 1), y, partial_sum)


def _reciprocal(floats: Floats, value: Value) -> Value:
    return floats.lanes.apply("fdiv", floats.constant(1, value.kind), value)


def _in_doubles(operation: str, floats: Floats) -> Value:
    """The math unit's own bits are not public, so this gives the nearest value."""
    doubles = [floats.resize(value, F64) for value in _sources(floats)]
    if operation == "pow":
        magnitude = floats.lanes.with_constant("and", floats.lanes.bits_of(doubles[0]), 2**63 - 1)
        doubles[0] = magnitude.viewed_as(F64)
    return floats.lanes.apply(operation, *doubles)


def _reciprocal_root(floats: Floats) -> Value:
    return _reciprocal(floats, _in_doubles("sqrt", floats))


def _divide(floats: Floats) -> Value:
    a, b = _sources(floats)
    return floats.multiply(a, _reciprocal(floats, b))


def _whole_macro(operation: str, floats: Floats) -> Value:
    """invm and rsqtm may exit early with the final result. Here they always do."""
    if floats.is_directed:
        raise NotSimulated("math macros are simulated only when cr0 rounds to nearest")
    return _routine(operation, floats)


FLOAT_OPCODES: dict[Opcode | MathFunction, Callable[[Floats], Value]] = {
    Opcode.SEL: _extreme,
    Opcode.ADD: lambda floats: floats.add(*_sources(floats)),
    Opcode.MUL: lambda floats: floats.multiply(*_sources(floats)),
    Opcode.MAD: _mad,
    Opcode.MADM: _mad,
    Opcode.MAC: _multiply_accumulate,
    Opcode.FRC: _fraction,
    Opcode.RNDD: partial(_routine, "floor"),
    Opcode.RNDU: partial(_routine, "ceil"),
    Opcode.RNDE: partial(_routine, "rint"),
    Opcode.RNDZ: partial(_routine, "trunc"),
    Opcode.LRP: _interpolate,
    Opcode.DP2: partial(_dot_product, 2),
    Opcode.DP3: partial(_dot_product, 3),
    Opcode.DPH: partial(_dot_product, 3),
    Opcode.DP4: partial(_dot_product, 4),
    Opcode.LINE: _line,
    Opcode.PLN: _plane,
    MathFunction.INV: lambda floats: _reciprocal(floats, *_sources(floats)),
    MathFunction.SQT: partial(_routine, "sqrt"),
    MathFunction.RSQT: _reciprocal_root,
    MathFunction.LOG: partial(_in_doubles, "log2"),
    MathFunction.EXP: partial(_in_doubles, "exp2"),
    MathFunction.SIN: partial(_in_doubles, "sin"),
    MathFunction.COS: partial(_in_doubles, "cos"),
    MathFunction.POW: partial(_in_doubles, "pow"),
    MathFunction.FDIV: _divide,
    MathFunction.INVM: partial(_whole_macro, "fdiv"),
    MathFunction.RSQTM: partial(_whole_macro, "sqrt"),
}
