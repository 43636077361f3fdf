"""Float arithmetic under cr0's rounding and denormal modes, and conversions to and from floats."""

from typing import NamedTuple

from backend.isa.instruction import Condition
from backend.isa.literals import float_bits
from backend.isa.operands import Immediate, Source
from backend.isa.types import Type
from backend.sim.layout import Rounding, float_mode
from backend.sim.predecode.integers import RELATIONS, Integer, natural_kind, saturated
from backend.sim.predecode.operands import LaneMap, read
from backend.sim.predecode.steps import Lanes, Refusal, Value, constant
from backend.sim.routines import F32, F64, FLAG, I32, I64, I128, Kind

_ROUNDING_BITS = float_mode(0x30)
_ALTERNATIVE_MODE = float_mode(0x1)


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
    lanes: Lanes, source: Source | Immediate, lane_map: LaneMap | None = None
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

    The host computes f and df to nearest. All else is computed in doubles and then narrowed,
    which rounds as if once: halves are short enough, and directed rounding can be repeated.
    """

    def __init__(self, lanes: Lanes, precision: Type, *, flushes: bool = True) -> None:
        self.lanes = lanes
        self.precision = precision
        self.flushes = flushes
        self.mode = lanes.context.float_mode
        if self.mode & _ALTERNATIVE_MODE:
            raise Refusal("cr0 asks for the alternative float mode, which is not simulated")
        self.rounding = Rounding(self.mode & _ROUNDING_BITS)
        self.is_directed = self.rounding is not Rounding.NEAREST_EVEN
        self.kind = F32 if precision is Type.F and not self.is_directed else F64

    def constant(self, number: float, kind: Kind | None = None) -> Value:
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

    def resize(self, value: Value, kind: Kind) -> Value:
        """To nearest, whatever the mode."""
        return value if value.kind is kind else self.lanes.apply("resize_float", value, to=kind)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        operation = "directed_fma" if self.is_directed else "fma"
        return self.lanes.apply(operation, a, b, c, variant=self.rounding)

    def add(self, a: Value, b: Value) -> Value:
        return (
            self.fma(a, self.constant(1), b) if self.is_directed else self.lanes.apply("fadd", a, b)
        )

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
            raise Refusal(f"the condition ({condition}) is not simulated here")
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
            bits = lanes.bits_of(
                self.resize(value, F64) if type is Type.DF else self._single(value)
            )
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
            number = Integer(lanes.apply("to_signed", value, to=I32), True)
        else:
            operation = "to_signed" if type.is_signed else "to_unsigned"
            number = Integer(
                lanes.apply(operation, self.resize(value, F64), to=I64), type.is_signed
            )
        return saturated(lanes, number, type).value

    def from_integer(self, number: Integer) -> Value:
        lanes = self.lanes
        (value, signed) = number
        if value.kind is I128:
            raise Refusal("its integer result is too wide to convert")
        operation = "from_signed" if signed else "from_unsigned"
        if self.kind is F32:
            return lanes.apply(operation, value, to=F32)
        if value.kind is I32 or not self.is_directed:
            return lanes.apply(operation, lanes.resize(value, I64, signed), to=F64)
        # Each half converts exactly, so only their sum rounds.
        high = lanes.with_constant("asr" if signed else "shr", value, 32)
        low = lanes.with_constant("and", value, 0xFFFF_FFFF)
        high, low = (lanes.apply("from_signed", half, to=F64) for half in (high, low))
        return self.fma(high, self.constant(2.0**32), low)
