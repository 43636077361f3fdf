"""The numbers that immediates and types stand for."""

from backend.isa.literals import float_bits
from backend.isa.operands import Immediate
from backend.isa.types import Type

_SIGNIFICAND_BITS = {Type.VF: 5, Type.HF: 11, Type.F: 24, Type.DF: 53}


def _integers(type: Type) -> range:
    """The integers that the type holds without a gap."""
    if type.is_float:
        limit = 1 << _SIGNIFICAND_BITS[type]
        return range(-limit, limit + 1)
    count = 1 << 8 * type.size
    return range(-count // 2, count // 2) if type.is_signed else range(count)


def holds(wide: Type, narrow: Type) -> bool:
    """Whether `wide` has every value of `narrow`."""
    if narrow.is_float:
        return wide.is_float and _SIGNIFICAND_BITS[wide] >= _SIGNIFICAND_BITS[narrow]
    return _integers(narrow)[0] in _integers(wide) and _integers(narrow)[-1] in _integers(wide)


def integer_value(immediate: Immediate) -> int | None:
    """None unless the immediate is one integer, known now."""
    type = immediate.type
    if type.is_float or type.is_vector or immediate.relocation:
        return None
    return immediate.bits if immediate.bits in _integers(type) else immediate.bits - 256**type.size


def integer_immediate(value: int, type: Type) -> Immediate | None:
    """The integer as an immediate of that type, if it is sure to be exact."""
    if value not in _integers(type):
        return None
    bits = float_bits(value, type) if type.is_float else value % 256**type.size
    return None if bits is None else Immediate(bits, type)
