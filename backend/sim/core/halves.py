"""The LLVM IR of conversions from and to half precision, which not every host has."""

from typing import Any

from llvmlite import ir

from backend.sim.core.raw import I64, call_intrinsic, constant
from backend.sim.layout import LANES, Rounding

_DWORDS, _QWORDS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 64))
_FLOATS, _DOUBLES = (ir.VectorType(type, LANES) for type in (ir.FloatType(), ir.DoubleType()))

_SIGN, _INFINITY, _NAN, _LEAST_NORMAL = 0x8000, 0x7C00, 0x7E00, 0x0400
_FRACTION_BITS, _BIAS = 10, 15


def from_half(builder: Any, bits: Any) -> Any:
    """As floats. A NaN keeps only its sign."""

    def dwords(number: int) -> Any:
        return constant(_DWORDS, number)

    magnitude = builder.and_(bits, dwords(_SIGN - 1))
    widened = builder.shl(magnitude, dwords(23 - _FRACTION_BITS))
    result = builder.add(widened, dwords(127 - _BIAS << 23))
    denormal = builder.fmul(builder.sitofp(magnitude, _FLOATS), constant(_FLOATS, 2.0**-24))
    for relation, bound, special in (
        ("<", _LEAST_NORMAL, builder.bitcast(denormal, _DWORDS)),
        ("==", _INFINITY, dwords(0x7F80_0000)),
        (">", _INFINITY, dwords(0x7FC0_0000)),
    ):
        is_special = builder.icmp_signed(relation, magnitude, dwords(bound))
        result = builder.select(is_special, special, result)
    sign = builder.shl(builder.and_(bits, dwords(_SIGN)), dwords(16))
    return builder.bitcast(builder.or_(result, sign), _FLOATS)


def to_half(builder: Any, values: Any, mode: Any) -> Any:
    """The bits of the halves that doubles round to, in dwords."""

    def where(relation: str, bound: float, chosen: Any, otherwise: Any) -> Any:
        """A NaN passes every test."""
        holds = builder.fcmp_unordered(relation, magnitude, constant(_DOUBLES, bound))
        return builder.select(holds, chosen, otherwise)

    def in_mode(wanted: Rounding) -> Any:
        return builder.icmp_signed("==", mode, I64(int(wanted)))

    def rounded(function: str) -> Any:
        return call_intrinsic(builder, f"{function}.v{LANES}f64", _DOUBLES, [units])

    is_negative = builder.icmp_signed("<", builder.bitcast(values, _QWORDS), _QWORDS(None))
    magnitude = call_intrinsic(builder, f"fabs.v{LANES}f64", _DOUBLES, [values])
    # All beyond the largest half become infinity's bits, or stop just short of them.
    beyond = where(">=", 2.0**16, constant(_DOUBLES, 2.0**16), magnitude)
    normal = where(">=", 2.0 ** (1 - _BIAS), beyond, constant(_DOUBLES, 2.0 ** (1 - _BIAS)))
    exponent = builder.lshr(builder.bitcast(normal, _QWORDS), constant(_QWORDS, 52))  # plus 1023
    scale = builder.sub(constant(_QWORDS, 2 * 1023 + _FRACTION_BITS), exponent)
    scale = builder.bitcast(builder.shl(scale, constant(_QWORDS, 52)), _DOUBLES)
    units = builder.fmul(beyond, scale)  # in the last place

    nowhere = constant(is_negative.type, 0)
    grows = builder.select(in_mode(Rounding.DOWN), is_negative, nowhere)
    grows = builder.select(in_mode(Rounding.UP), builder.not_(is_negative), grows)
    is_nearest = in_mode(Rounding.NEAREST_EVEN)
    directed = builder.select(grows, rounded("ceil"), rounded("floor"))
    whole = builder.fptosi(builder.select(is_nearest, rounded("rint"), directed), _DWORDS)
    # A normal number's leading one carries into the exponent field.
    field = builder.sub(builder.trunc(exponent, _DWORDS), constant(_DWORDS, 1024 - _BIAS))
    bits = builder.add(builder.shl(field, constant(_DWORDS, _FRACTION_BITS)), whole)

    infinity, largest = constant(_DWORDS, _INFINITY), constant(_DWORDS, _INFINITY - 1)
    overflow = builder.select(is_nearest, infinity, builder.select(grows, infinity, largest))
    bits = where(">=", 2.0**16, overflow, bits)
    bits = where("==", float("inf"), infinity, bits)
    bits = where("uno", 0.0, constant(_DWORDS, _NAN), bits)
    return builder.or_(bits, builder.select(is_negative, constant(_DWORDS, _SIGN), _DWORDS(None)))
