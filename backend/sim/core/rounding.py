"""Directed rounding and half precision, in software: the host's own mode is never changed."""

import math
from typing import Any

import numpy as np
from numba import types

from backend.sim.core.raw import compiled, primitive
from backend.sim.layout import Rounding

_ldexp = types.ExternalFunction("ldexp", types.float64(types.float64, types.int32))
_ilogb = types.ExternalFunction("ilogb", types.int32(types.float64))
_nextafter = types.ExternalFunction("nextafter", types.float64(types.float64, types.float64))

_FAR = 200  # binary places: two doubles this far apart have no bit in common, nor has a product

# Each format's fraction bits, least normal exponent and largest number.
_SINGLE = 23, -126, float(np.finfo(np.float32).max)
_HALF = 10, -14, float(np.finfo(np.float16).max)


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
    a, b = _ldexp(a, -_ilogb(a)), _ldexp(b, -_ilogb(b))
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


@compiled
def _narrow(value: float, format: tuple[int, int, float], mode: int) -> Any:
    """The value rounded to a smaller format, still as a double."""
    if value == 0 or not math.isfinite(value):
        return value
    fraction_bits, min_exponent, largest = format
    last_place = max(_ilogb(value), min_exponent) - fraction_bits
    units = _ldexp(abs(value), -last_place)
    grows = mode == Rounding.NEAREST_EVEN or _rounds_up(mode, value) == (value > 0)
    if mode == Rounding.NEAREST_EVEN:
        units = np.rint(units)
    else:
        units = np.ceil(units) if grows else np.floor(units)
    magnitude = _ldexp(units, last_place)
    if magnitude > largest:
        magnitude = math.inf if grows else largest
    return math.copysign(magnitude, value)


def directed_single(value: float, mode: int) -> Any:
    return np.float32(_narrow(value, _SINGLE, mode))


def to_half(value: float, mode: int) -> Any:
    """The bits of the half that the value rounds to."""
    sign = 0x8000 if math.copysign(1.0, value) < 0 else 0
    magnitude = abs(_narrow(value, _HALF, mode))
    if not math.isfinite(magnitude):
        return sign | (0x7E00 if math.isnan(magnitude) else 0x7C00)
    exponent = max(_ilogb(magnitude), -14)
    # A normal number's leading one carries into the exponent field.
    return sign | ((exponent + 14 << 10) + int(_ldexp(magnitude, 10 - exponent)))


def from_half(bits: int, mode: int) -> Any:
    exponent, fraction = bits >> 10 & 0x1F, bits & 0x3FF
    if exponent == 0x1F:
        magnitude = math.nan if fraction else math.inf
    else:
        significand = fraction + (0x400 if exponent else 0)
        magnitude = _ldexp(float(significand), max(exponent, 1) - 25)
    return -magnitude if bits & 0x8000 else magnitude
