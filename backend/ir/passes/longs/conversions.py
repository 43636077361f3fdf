"""Rules that convert 64-bit integers to and from floats, and saturate them."""

from backend.ir.builder import Rewriter, Rules
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.longs.arithmetic import ZERO, because, halves, negated_where, splitting
from backend.ir.types import Family, Type, integer
from backend.ir.values import Value, constant

CONVERSIONS = Rules()

_DWORD_RANGE = 2.0**32
_FLOAT_BIAS = 127
_FLOAT_FRACTION_BITS = 23
_SIGN_BIT = 1 << 31


def _limits(type: Type) -> tuple[int, int]:
    highest = (1 << type.family - type.is_signed) - 1
    return ~highest if type.is_signed else 0, highest


@splitting(Opcode.SAT_CVT, rules=CONVERSIONS)
def saturate_integer(b: Rewriter, i: Instruction) -> Value | None:
    old = i.source_type
    if old is None or old.is_float or i.type.is_float:
        return None
    because(b, "saturation", "the value is clamped first")
    (value,) = i.sources
    lowest, highest = _limits(i.type)
    old_lowest, old_highest = _limits(old)
    if old_lowest < lowest:
        value = b.op(Opcode.MAX, old, value, lowest)
    if old_highest > highest:
        value = b.op(Opcode.MIN, old, value, highest)
    return b.resize(value, i.type.family, old.is_signed)


@splitting(Opcode.CVT, Opcode.SAT_CVT, rules=CONVERSIONS)
def to_float(b: Rewriter, i: Instruction) -> Value | None:
    if not (i.type.is_float and i.source_type):
        return None
    convert = _to_double if i.type is Type.DOUBLE else _to_single
    result = convert(b, i.sources[0], i.source_type.is_signed)
    return b.saturate(i.type, i.type, result) if i.opcode is Opcode.SAT_CVT else result


def _to_double(b: Rewriter, value: Value, is_signed: bool) -> Value:
    because(b, "conversion", "each half is converted exactly, and one mad rounds their sum")
    x = halves(b, value)
    low = b.convert(Type.DOUBLE, Type.UINT32, x.low)
    if x.high == ZERO:
        return low
    high = b.convert(Type.DOUBLE, integer(Family.DWORD, is_signed), x.high)
    return b.op(Opcode.MAD, Type.DOUBLE, high, _DWORD_RANGE, low)


def _to_single(b: Rewriter, value: Value, is_signed: bool) -> Value:
    because(b, "conversion", "the 32 leading bits are converted, and the float is scaled")
    x = halves(b, value)
    if x.high == ZERO:
        return b.convert(Type.FLOAT, Type.UINT32, x.low)
    if is_signed:
        magnitude = _to_single(b, b.op(Opcode.ABS, Type.INT64, value), is_signed=False)
        because(b, "conversion", "the magnitude was converted, and now gets its sign")
        sign = b.op(Opcode.AND, Type.INT32, x.high, _SIGN_BIT)
        return b.op(Opcode.OR, Type.INT32, magnitude, sign)
    zeros = b.op(Opcode.LZD, Type.UINT32, x.high)
    rest, leading = halves(b, b.op(Opcode.SHL, Type.INT64, value, b.join((zeros, ZERO))))
    exponent = b.op(Opcode.SUB, Type.INT32, _FLOAT_BIAS + 32, zeros)
    scale = b.op(Opcode.SHL, Type.INT32, exponent, _FLOAT_FRACTION_BITS)
    because(b, "conversion", "the last leading bit tells the rounding whether any below it is set")
    leading = b.op(Opcode.OR, Type.INT32, leading, b.op(Opcode.MIN, Type.UINT32, rest, 1))
    because(b, "conversion", "the 32 leading bits are converted, and the float is scaled")
    return b.op(Opcode.MUL, Type.FLOAT, b.convert(Type.FLOAT, Type.UINT32, leading), scale)


@splitting(Opcode.CVT, Opcode.SAT_CVT, rules=CONVERSIONS)
def from_float(b: Rewriter, i: Instruction) -> Value | None:
    old = i.source_type
    if old is None or not old.is_float:
        return None
    (value,) = i.sources
    saturates = i.opcode is Opcode.SAT_CVT
    lack = "saturation" if saturates else "conversion"
    because(b, lack, "the high half is the float over 2^32, and the low half what is left")
    convert = b.saturate if saturates else b.convert
    magnitude = b.op(Opcode.ABS, old, value) if i.type.is_signed else value
    high = convert(Type.UINT32, old, b.op(Opcode.MUL, old, magnitude, 1 / _DWORD_RANGE))
    rest = b.op(Opcode.MAD, old, b.convert(old, Type.UINT32, high), -_DWORD_RANGE, magnitude)
    result = b.join((convert(Type.UINT32, old, rest), high))
    _, highest = _limits(i.type)
    limit: Value = constant(highest, i.type)
    if i.type.is_signed:
        because(b, lack, "the magnitude was converted, and now gets its sign")
        sign = b.resize(b.op(Opcode.LT, old, value, 0), Family.DWORD, signed=True)
        result = negated_where(b, result, sign)
        limit = b.op(Opcode.XOR, i.type, b.join((sign, sign)), limit)
    if not saturates:
        return result
    because(b, "saturation", "a float beyond the range gives the limit")
    is_beyond = b.op(Opcode.GE, old, magnitude, float(highest + 1))
    return b.op(Opcode.SEL, i.type, is_beyond, limit, result)
