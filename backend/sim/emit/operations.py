"""The LLVM IR of each arithmetic routine, for one lane or for a vector of them."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from backend.sim.emit.builder import BIT, DWORD, I64, call_intrinsic, constant
from backend.sim.emit.rounding import emit_directed
from backend.sim.layout import Rounding
from backend.sim.routines import F32, F64, LaneType, Routine

_BUILDER_METHODS = {
    **{name: name for name in ("add", "sub", "mul", "xor", "fadd", "fmul", "fdiv")},
    "and": "and_",
    "or": "or_",
}
_SHIFTS = {"shl": "shl", "shr": "lshr", "asr": "ashr"}
_CASTS = {
    "zero_extend": "zext",
    "sign_extend": "sext",
    "truncate": "trunc",
    "from_signed": "sitofp",
    "from_unsigned": "uitofp",
}
_COMPARISONS = {
    "eq": ("icmp_signed", "=="),
    "ne": ("icmp_signed", "!="),
    "slt": ("icmp_signed", "<"),
    "sle": ("icmp_signed", "<="),
    "ult": ("icmp_unsigned", "<"),
    "ule": ("icmp_unsigned", "<="),
    "feq": ("fcmp_ordered", "=="),
    "fne": ("fcmp_unordered", "!="),
    "flt": ("fcmp_ordered", "<"),
    "fle": ("fcmp_ordered", "<="),
    "unordered": ("fcmp_unordered", "uno"),
}
_LLVM_NAMES = {  # the others keep theirs
    "count_bits": "ctpop",
    "reverse_bits": "bitreverse",
    "leading_zeros": "ctlz",
    "trailing_zeros": "cttz",
}
_EXP2_BOUND = 1100.0  # beyond it, the result is zero or infinite
_EXP2_SERIES = [math.log(2) ** n / math.factorial(n) for n in range(14)]  # Taylor's, for |x| <= 1/2
# Not every host converts halves, so that is done by their bits.
_HALF_SIGN = 0x8000
_HALF_INFINITY = 0x7C00
_HALF_NAN = 0x7E00
_HALF_LEAST_NORMAL = 0x0400
_FRACTION_BITS = 10
_BIAS = 15


def _masked(builder: Any, value: Any, mask: int) -> Any:
    return builder.and_(value, constant(value.type, mask))


def _product(builder: Any, extend: Any, a: Any, b: Any) -> Any:
    qwords = ir.VectorType(I64, a.type.count)
    return builder.mul(extend(a, qwords), extend(b, qwords))


def _extend_low_half(builder: Any, value: Any) -> Any:
    half = constant(value.type, 32)
    return builder.ashr(builder.shl(value, half), half)


# Each takes LLVM's builder and the sources.
_FUSED: dict[str, Callable[..., Any]] = {
    "add3": lambda b, x, y, z: b.add(b.add(x, y), z),
    "xor3": lambda b, x, y, z: b.xor(b.xor(x, y), z),
    "mad": lambda b, x, y, z: b.add(x, b.mul(y, z)),
    "mad_high_word": lambda b, x, y, z: b.add(x, b.mul(y, _masked(b, z, ~0xFFFF))),
    "mul_low_word": lambda b, x, y: b.mul(x, _masked(b, y, 0xFFFF)),
    "carry": lambda b, x, y: b.zext(b.icmp_unsigned("<", b.add(x, y), x), x.type),
    "borrow": lambda b, x, y: b.zext(b.icmp_unsigned("<", x, y), x.type),
    "rotate_left": lambda b, x, y: call_intrinsic(b, f"fshl.{_suffix(x.type)}", x.type, [x, x, y]),
    "signed_product": lambda b, x, y: _product(b, b.sext, x, y),
    "unsigned_product": lambda b, x, y: _product(b, b.zext, x, y),
    "extend_low_half": _extend_low_half,
}


def lane_type(kind: LaneType) -> Any:
    if kind.is_float:
        return ir.FloatType() if kind is F32 else ir.DoubleType()
    return ir.IntType(8 * kind.size)


def emit_operation(
    builder: Any, routine: Routine, result: Any, sources: list[Any], variant: Any
) -> Any:
    """`result` is the IR type to give. No input may be undefined behaviour: dead lanes run too."""
    name = routine.operation
    a = sources[0]
    b = sources[-1]
    zero = constant(a.type, 0)
    if name in _BUILDER_METHODS:
        return getattr(builder, _BUILDER_METHODS[name])(a, b)
    if name in _SHIFTS:
        count = builder.and_(b, constant(b.type, 8 * routine.source.size - 1))
        return getattr(builder, _SHIFTS[name])(a, count)
    if name in _CASTS:
        return getattr(builder, _CASTS[name])(a, result)
    if name in _COMPARISONS:
        method, relation = _COMPARISONS[name]
        return getattr(builder, method)(relation, a, b)
    if name in _FUSED:
        return _FUSED[name](builder, *sources)
    if name.startswith("directed_"):
        return emit_directed(builder, name, sources, variant)
    match name:
        case "move":
            return a
        case "abs":
            return builder.select(builder.icmp_signed("<", a, zero), builder.sub(zero, a), a)
        case "fmin" | "fmax":
            wins = builder.fcmp_ordered("<" if name == "fmin" else ">=", a, b)
            is_only_number = builder.and_(
                builder.fcmp_ordered("ord", a, a), builder.fcmp_unordered("uno", b, b)
            )
            return builder.select(builder.or_(wins, is_only_number), a, b)
        case "flush":
            is_denormal = builder.icmp_unsigned("==", builder.and_(a, b), zero)
            below_exponent = builder.sub(builder.and_(b, builder.sub(zero, b)), constant(b.type, 1))
            return builder.select(is_denormal, builder.xor(a, builder.and_(a, below_exponent)), a)
        case "quotient":
            return _quotient(builder, a, b)
        case "remainder":
            return builder.sub(a, builder.mul(_quotient(builder, a, b), b))
        case "exp2":
            return _exp2(builder, a)
        case "leading_zeros" | "trailing_zeros":
            name = f"{_LLVM_NAMES[name]}.{_suffix(result)}"
            return call_intrinsic(builder, name, result, [a, BIT(0)])  # 0 is allowed
        case "from_half":
            return _from_half(builder, a)
        case "to_half":
            return _to_half(builder, a, variant)
        case "resize_float":
            return (builder.fpext if routine.result is F64 else builder.fptrunc)(a, result)
        case "to_signed" if routine.is_vector:
            return _to_dwords(builder, a, result)
        case "to_unsigned" if routine.is_vector:
            return _to_unsigned_dwords(builder, a, result)
        case "to_signed" | "to_unsigned":
            cast = "fptosi" if name == "to_signed" else "fptoui"
            return call_intrinsic(builder, f"{cast}.sat.i64.f64", result, [a])
    name = f"{_LLVM_NAMES.get(name, name)}.{_suffix(result)}"
    return call_intrinsic(builder, name, result, sources)


def _quotient(builder: Any, a: Any, b: Any) -> Any:
    """Of extended dwords, which are too short for rounding to carry it to the next integer."""
    doubles = ir.VectorType(ir.DoubleType(), a.type.count)
    exact = builder.fdiv(builder.sitofp(a, doubles), builder.sitofp(b, doubles))
    by_zero = builder.icmp_signed("==", b, constant(b.type, 0))
    return builder.select(by_zero, constant(a.type, -1), builder.fptosi(exact, a.type))


def _exp2(builder: Any, x: Any) -> Any:
    """To about the last bit of a double, as the C library gives it, but for all lanes at once."""
    doubles = x.type
    suffix = _suffix(x.type)
    dwords = ir.VectorType(DWORD, doubles.count)
    qwords = ir.VectorType(I64, doubles.count)
    bounded = x
    for relation, bound in (("<", -_EXP2_BOUND), (">", _EXP2_BOUND)):
        is_beyond = builder.fcmp_unordered(relation, bounded, constant(doubles, bound))
        bounded = builder.select(is_beyond, constant(doubles, bound), bounded)
    whole = call_intrinsic(builder, f"rint.{suffix}", doubles, [bounded])
    rest = builder.fsub(bounded, whole)
    power = constant(doubles, _EXP2_SERIES[-1])
    for coefficient in reversed(_EXP2_SERIES[:-1]):
        operands = [power, rest, constant(doubles, coefficient)]
        power = call_intrinsic(builder, f"fmuladd.{suffix}", doubles, operands)
    # In two factors, since one double cannot hold every power of two that is needed.
    exponent = builder.fptosi(whole, dwords)
    half = builder.ashr(exponent, constant(dwords, 1))
    for part in (half, builder.sub(exponent, half)):
        biased = builder.zext(builder.add(part, constant(dwords, 1023)), qwords)
        factor = builder.bitcast(builder.shl(biased, constant(qwords, 52)), doubles)
        power = builder.fmul(power, factor)
    return builder.select(builder.fcmp_unordered("uno", x, x), builder.fadd(x, x), power)


def _to_dwords(builder: Any, floats: Any, result: Any) -> Any:
    """As LLVM's fptosi.sat, which most hosts would run lane by lane."""
    limit = 2.0**31
    too_high = builder.fcmp_ordered(">=", floats, constant(floats.type, limit))
    too_low = builder.fcmp_ordered("<", floats, constant(floats.type, -limit))
    is_nan = builder.fcmp_unordered("uno", floats, floats)
    value = builder.select(is_nan, constant(result, 0), builder.fptosi(floats, result))
    value = builder.select(too_low, constant(result, -(2**31)), value)
    return builder.select(too_high, constant(result, 2**31 - 1), value)


def _to_unsigned_dwords(builder: Any, floats: Any, result: Any) -> Any:
    too_high = builder.fcmp_ordered(">=", floats, constant(floats.type, 2.0**32))
    is_positive = builder.fcmp_ordered(">", floats, constant(floats.type, 0.0))
    value = builder.select(is_positive, builder.fptoui(floats, result), constant(result, 0))
    return builder.select(too_high, constant(result, -1), value)


def _suffix(type: Any) -> Any:
    if isinstance(type, ir.VectorType):
        return f"v{type.count}{type.element.intrinsic_name}"
    return type.intrinsic_name


def _from_half(builder: Any, bits: Any) -> Any:
    """As floats. A NaN keeps only its sign."""
    dwords = bits.type
    floats = ir.VectorType(ir.FloatType(), bits.type.count)

    def word(number: int) -> Any:
        return constant(dwords, number)

    magnitude = builder.and_(bits, word(_HALF_SIGN - 1))
    widened = builder.shl(magnitude, word(23 - _FRACTION_BITS))
    result = builder.add(widened, word(127 - _BIAS << 23))
    denormal = builder.fmul(builder.sitofp(magnitude, floats), constant(floats, 2.0**-24))
    for relation, bound, special in (
        ("<", _HALF_LEAST_NORMAL, builder.bitcast(denormal, dwords)),
        ("==", _HALF_INFINITY, word(0x7F80_0000)),
        (">", _HALF_INFINITY, word(0x7FC0_0000)),
    ):
        is_special = builder.icmp_signed(relation, magnitude, word(bound))
        result = builder.select(is_special, special, result)
    sign = builder.shl(builder.and_(bits, word(_HALF_SIGN)), word(16))
    return builder.bitcast(builder.or_(result, sign), floats)


def _to_half(builder: Any, values: Any, mode: Any) -> Any:
    """The bits of the halves that doubles round to, in dwords."""
    doubles = values.type
    count = values.type.count
    dwords = ir.VectorType(DWORD, count)
    qwords = ir.VectorType(I64, count)

    def where(relation: str, bound: float, chosen: Any, otherwise: Any) -> Any:
        """A NaN passes every test."""
        holds = builder.fcmp_unordered(relation, magnitude, constant(doubles, bound))
        return builder.select(holds, chosen, otherwise)

    def in_mode(wanted: Rounding) -> Any:
        return builder.icmp_signed("==", mode, I64(int(wanted)))

    def rounded(function: str) -> Any:
        return call_intrinsic(builder, f"{function}.v{count}f64", doubles, [units])

    is_negative = builder.icmp_signed("<", builder.bitcast(values, qwords), qwords(None))
    magnitude = call_intrinsic(builder, f"fabs.v{count}f64", doubles, [values])
    # All beyond the largest half become infinity's bits, or stop just short of them.
    beyond = where(">=", 2.0**16, constant(doubles, 2.0**16), magnitude)
    normal = where(">=", 2.0 ** (1 - _BIAS), beyond, constant(doubles, 2.0 ** (1 - _BIAS)))
    exponent = builder.lshr(builder.bitcast(normal, qwords), constant(qwords, 52))  # plus 1023
    scale = builder.sub(constant(qwords, 2 * 1023 + _FRACTION_BITS), exponent)
    scale = builder.bitcast(builder.shl(scale, constant(qwords, 52)), doubles)
    units = builder.fmul(beyond, scale)  # in the last place

    nowhere = constant(is_negative.type, 0)
    grows = builder.select(in_mode(Rounding.DOWN), is_negative, nowhere)
    grows = builder.select(in_mode(Rounding.UP), builder.not_(is_negative), grows)
    is_nearest = in_mode(Rounding.NEAREST_EVEN)
    directed = builder.select(grows, rounded("ceil"), rounded("floor"))
    whole = builder.fptosi(builder.select(is_nearest, rounded("rint"), directed), dwords)
    # A normal number's leading one carries into the exponent field.
    field = builder.sub(builder.trunc(exponent, dwords), constant(dwords, 1024 - _BIAS))
    bits = builder.add(builder.shl(field, constant(dwords, _FRACTION_BITS)), whole)

    infinity = constant(dwords, _HALF_INFINITY)
    largest = constant(dwords, _HALF_INFINITY - 1)
    overflow = builder.select(is_nearest, infinity, builder.select(grows, infinity, largest))
    bits = where(">=", 2.0**16, overflow, bits)
    bits = where("==", float("inf"), infinity, bits)
    bits = where("uno", 0.0, constant(dwords, _HALF_NAN), bits)
    sign = builder.select(is_negative, constant(dwords, _HALF_SIGN), dwords(None))
    return builder.or_(bits, sign)
