"""Floats under directed rounding. From Xe-HPG on, every integer division uses it.

A result is computed in doubles, rounded to the nearest float, and moved by one if that went the
wrong way.
"""

from typing import Any

from llvmlite import ir

from backend.sim.emit.builder import DWORD, I64, constant
from backend.sim.layout import Rounding


def emit_directed(builder: Any, name: str, sources: list[Any], mode: Any) -> Any:
    doubles = ir.VectorType(ir.DoubleType(), sources[0].type.count)
    if name == "directed_fma":
        a, b, c = (builder.fpext(each, doubles) for each in sources)
        return _rounded(builder, *_sum(builder, builder.fmul(a, b), c, mode), mode)
    (value,) = sources
    if name != "directed_single":
        convert = builder.sitofp if name == "directed_from_signed" else builder.uitofp
        value = convert(value, doubles)
    return _rounded(builder, value, None, mode)


def _is(builder: Any, mode: Any, wanted: Rounding) -> Any:
    return builder.icmp_signed("==", mode, I64(int(wanted)))


def _sum(builder: Any, a: Any, b: Any, mode: Any) -> tuple[Any, Any]:
    """The nearest double, and what that lost. Only when rounding down does a sum cancel to -0."""
    mirrored = builder.fneg(builder.fadd(builder.fneg(a), builder.fneg(b)))
    total = builder.select(_is(builder, mode, Rounding.DOWN), mirrored, builder.fadd(a, b))
    b_part = builder.fsub(total, a)
    of_a = builder.fsub(a, builder.fsub(total, b_part))
    return total, builder.fadd(of_a, builder.fsub(b, b_part))


def _rounded(builder: Any, value: Any, lost: Any, mode: Any) -> Any:
    count = value.type.count
    floats = ir.VectorType(ir.FloatType(), count)
    dwords = ir.VectorType(DWORD, count)
    nearest = builder.fptrunc(value, floats)
    rest = builder.fsub(value, builder.fpext(nearest, value.type))
    rest = rest if lost is None else builder.fadd(rest, lost)
    is_too_low = builder.fcmp_ordered(">", rest, constant(value.type, 0.0))
    is_too_high = builder.fcmp_ordered("<", rest, constant(value.type, 0.0))

    bits = builder.bitcast(nearest, dwords)
    is_negative = builder.icmp_signed("<", bits, constant(dwords, 0))
    goes_up = builder.select(
        _is(builder, mode, Rounding.UP), constant(is_negative.type, 1), is_negative
    )
    goes_up = builder.select(
        _is(builder, mode, Rounding.DOWN), constant(is_negative.type, 0), goes_up
    )
    moves = builder.select(goes_up, is_too_low, is_too_high)
    grows = builder.xor(goes_up, is_negative)
    step = builder.select(grows, constant(dwords, 1), constant(dwords, -1))
    return builder.bitcast(builder.select(moves, builder.add(bits, step), bits), floats)
