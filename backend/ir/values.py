"""What instructions read: registers and constants."""

import math
import struct
from dataclasses import dataclass

from backend.ir.types import Family, Type

_FLOAT_FORMATS = {Family.WORD: "<e", Family.DWORD: "<f", Family.QWORD: "<d"}
_FRACTION_BITS = {Family.WORD: 10, Family.DWORD: 23, Family.QWORD: 52}


@dataclass(frozen=True, slots=True, eq=False)
class Register:
    """One value for each lane."""

    name: str
    family: Family


@dataclass(frozen=True, slots=True)
class Constant:
    bits: int  # unsigned
    family: Family

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> self.family - 1 << self.family)

    def number(self, type: Type) -> int:
        return self.signed if type.is_signed else self.bits

    @property
    def real(self) -> float:
        data = self.bits.to_bytes(self.family.size, "little")
        return float(struct.unpack(_FLOAT_FORMATS[self.family], data)[0])


Value = Register | Constant

TRUE = Constant(1, Family.BOOL)
FALSE = Constant(0, Family.BOOL)


def constant(number: float, type: Type) -> Constant:
    """An integer wraps into the type; a float rounds to it."""
    if not type.is_float:
        return Constant(int(number) & type.family.mask, type.family)
    try:
        data = struct.pack(_FLOAT_FORMATS[type.family], number)
    except OverflowError:
        data = struct.pack(_FLOAT_FORMATS[type.family], math.copysign(math.inf, number))
    return Constant(int.from_bytes(data, "little"), type.family)


def negation_zero(type: Type) -> Constant:
    """`SUB` from this negates. For floats it is -0.0, since 0.0 - 0.0 keeps the sign."""
    return constant(-0.0, type)


def smallest_normal(family: Family) -> Constant:
    return Constant(1 << _FRACTION_BITS[family], family)
