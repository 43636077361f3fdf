"""Immediate values as text, both ways."""

import math
import struct
from typing import NamedTuple

from backend.isa.types import Type


class _FloatFormat(NamedTuple):
    struct_code: str
    mantissa_bits: int


_FLOAT_FORMATS = {
    Type.HF: _FloatFormat("<e", 10),
    Type.F: _FloatFormat("<f", 23),
    Type.DF: _FloatFormat("<d", 52),
}


def immediate_width(type: Type) -> int:
    """In bits."""
    return 32 if type.is_vector else 8 * type.size


def is_scalar_float(type: Type) -> bool:
    return type in _FLOAT_FORMATS


def float_bits(value: float, type: Type) -> int | None:
    """The nearest value of that type, or None if it is too large."""
    try:
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[type].struct_code, value), "little")
    except OverflowError:
        return None


def nan_bits(payload: int, type: Type, *, quiet: bool, negative: bool) -> int | None:
    """None if no NaN has that payload."""
    mantissa_bits = _FLOAT_FORMATS[type].mantissa_bits
    sign_position = immediate_width(type) - 1
    quiet_bit = 1 << mantissa_bits - 1
    if not 0 <= payload < quiet_bit or not (payload or quiet):
        return None
    exponent = (1 << sign_position) - (1 << mantissa_bits)
    return negative << sign_position | exponent | (quiet_bit if quiet else 0) | payload


def format_literal(bits: int, type: Type) -> str:
    width = immediate_width(type)
    if is_scalar_float(type) and 0 <= bits < 1 << width:
        return _format_float(bits, type)
    if type.is_signed and not type.is_vector:
        return str(bits - (1 << width) if bits >> width - 1 == 1 else bits)
    return f"0x{bits:X}"


def _format_float(bits: int, type: Type) -> str:
    layout = _FLOAT_FORMATS[type]
    value: float = struct.unpack(layout.struct_code, bits.to_bytes(type.size, "little"))[0]
    if math.isnan(value):
        sign = "-" if bits >> immediate_width(type) - 1 else ""
        quiet_bit = 1 << layout.mantissa_bits - 1
        return f"{sign}{'qnan' if bits & quiet_bit else 'snan'}(0x{bits & quiet_bit - 1:X})"
    if type is Type.HF:
        return repr(value)  # in full: IGA does not round to the nearest half
    roundings = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(next(short for short in roundings if float_bits(short, type) == bits))
