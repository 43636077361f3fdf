"""Directed rounding of doubles, in software: the host's own mode is never changed."""

import math
from typing import Any

from numba import types

from backend.sim.core.raw import compiled, primitive
from backend.sim.layout import Rounding

_ldexp = types.ExternalFunction("ldexp", types.float64(types.float64, types.int32))
_ilogb = types.ExternalFunction("ilogb", types.int32(types.float64))
_nextafter = types.ExternalFunction("nextafter", types.float64(types.float64, types.float64))

_FAR = 200  # binary places: two doubles this far apart have no bit in common, nor has a product


@primitive(types.float64, types.float64, types.float64, types.float64)
def _fma(context: Any, builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fma(a, b, c)


@compiled
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and what rounding lost."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@compiled
def _excess(a: float, b: float, c: float, rounded: float) -> float:
    """A number with the sign of the exact a * b + c - rounded. All four are finite."""
    if a == 0 or b == 0:
        return 0.0
    # Scale the product to about 1, so that nothing below overflows or underflows.
    scale = _ilogb(a) + _ilogb(b)
    a = _ldexp(a, -_ilogb(a))
    b = _ldexp(b, -_ilogb(b))
    if c != 0 and _ilogb(c) - scale > _FAR:
        return a * b
    if c != 0:
        c = _ldexp(c, max(-scale, -_FAR - _ilogb(c)))
    high = a * b
    low = _fma(a, b, -high)
    # Add the terms exactly, as parts that do not overlap. The largest has the sign of the sum.
    carry, first = _two_sum(c, low)
    third, second = _two_sum(carry, high)
    carry, first = _two_sum(-_ldexp(rounded, -scale), first)
    carry, second = _two_sum(carry, second)
    fourth, third = _two_sum(carry, third)
    if fourth != 0 or third != 0:
        return fourth if fourth != 0 else third
    return second if second != 0 else first


@compiled
def _rounds_up(mode: int, value: float) -> bool:
    return mode == Rounding.UP or (mode == Rounding.TOWARD_ZERO and math.copysign(1.0, value) < 0)


def directed_fma(a: float, b: float, c: float, mode: int) -> Any:
    """a * b + c, rounded once in any mode but to nearest."""
    nearest = _fma(a, b, c)
    if not (math.isfinite(a) and math.isfinite(b) and math.isfinite(c)):
        return nearest
    excess = -nearest if math.isinf(nearest) else _excess(a, b, c, nearest)
    if excess == 0:
        # Only when rounding down does a sum that cancels give -0.
        return -_fma(-a, b, -c) if mode == Rounding.DOWN else nearest
    if _rounds_up(mode, nearest) == (excess > 0):
        return _nextafter(nearest, math.copysign(math.inf, excess))
    return nearest
