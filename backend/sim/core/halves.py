"""The LLVM IR of conversions from and to half precision, which not every host has."""

from typing import Any

from llvmlite import ir

from backend.sim.core.raw import I64, call_intrinsic, constant
from backend.sim.layout import Rounding

_SIGN = 0x8000
_INFINITY = 0x7C00
_NAN = 0x7E00
_LEAST_NORMAL = 0x0400
_FRACTION_BITS = 10
_BIAS = 15


def from_half(builder: Any, bits: Any) -> Any:
    """As floats. A NaN keeps only its sign."""
    dwords = bits.type
    floats = ir.VectorType(ir.FloatType(), bits.type.count)

    def word(number: int) -> Any:
        return constant(dwords, number)

    magnitude = builder.and_(bits, word(_SIGN - 1))
    widened = builder.shl(magnitude, word(23 - _FRACTION_BITS))
    result = builder.add(widened, word(127 - _BIAS << 23))
    denormal = builder.fmul(builder.sitofp(magnitude, floats), constant(floats, 2.0**-24))
    for relation, bound, special in (
        ("<", _LEAST_NORMAL, builder.bitcast(denormal, dwords)),
        ("==", _INFINITY, word(0x7F80_0000)),
        (">", _INFINITY, word(0x7FC0_0000)),
    ):
        is_special = builder.icmp_signed(relation, magnitude, word(bound))
        result = builder.select(is_special, special, result)
    sign = builder.shl(builder.and_(bits, word(_SIGN)), word(16))
    return builder.bitcast(builder.or_(result, sign), floats)


def to_half(builder: Any, values: Any, mode: Any) -> Any:
    """The bits of the halves that doubles round to, in dwords."""
    doubles = values.type
    count = values.type.count
    dwords, qwords = (ir.VectorType(ir.IntType(bits), count) for bits in (32, 64))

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

    infinity = constant(dwords, _INFINITY)
    largest = constant(dwords, _INFINITY - 1)
    overflow = builder.select(is_nearest, infinity, builder.select(grows, infinity, largest))
    bits = where(">=", 2.0**16, overflow, bits)
    bits = where("==", float("inf"), infinity, bits)
    bits = where("uno", 0.0, constant(dwords, _NAN), bits)
    return builder.or_(bits, builder.select(is_negative, constant(dwords, _SIGN), dwords(None)))
