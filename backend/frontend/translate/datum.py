"""An LLVM value as GBE IR holds it: a flat row of scalars, its leaves."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

Leaves = tuple[Value, ...]

MAX_LEAVES = 1 << 14
_FOREIGN_FLOATS = ("bfloat", "fp128", "x86_fp80", "ppc_fp128")
FLOAT_TYPES = {16: Type.HALF, 32: Type.FLOAT, 64: Type.DOUBLE}


class Leaf(NamedTuple):
    """A register holds `bits` bits, with zeros above them."""

    offset: int  # in bits, from the start of the whole value
    bits: int
    type: Type


def family_holding(bits: int) -> Family:
    return next(family for family in Family if family >= bits)


@lru_cache(maxsize=1024)
def leaves_of(type: types.Type) -> tuple[Leaf, ...]:
    if type.size > 8 * MAX_LEAVES:
        raise UnsupportedError(f"a value of {type.size} bytes is too large for registers")
    if not isinstance(type, types.Scalar):
        return tuple(
            leaf._replace(offset=offset + leaf.offset)
            for offset, member in types.members(type)
            for leaf in leaves_of(member)
        )
    if isinstance(type, types.Float):
        return (Leaf(0, type.bits, FLOAT_TYPES[type.bits]),)
    if isinstance(type, types.Pointer):
        return (Leaf(0, type.bits, Type.POINTER),)
    if isinstance(type, types.Opaque) and type.name in _FOREIGN_FLOATS:
        raise UnsupportedError(f"the type {type.name} is not supported")
    limb = integer(family_holding(min(type.bits, 64)))
    return tuple(Leaf(at, min(type.bits - at, 64), limb) for at in range(0, type.bits, 64))


class Datum(NamedTuple):
    type: types.Type
    leaves: Leaves

    @property
    def value(self) -> Value:
        """Of a scalar that fits one register."""
        (value,) = self.leaves
        return value

    @property
    def element(self) -> types.Scalar:
        return types.element_of(self.type)

    def elements(self) -> list[Leaves]:
        """A vector's, or a scalar as the only one."""
        step = len(leaves_of(self.element))
        return [self.leaves[at : at + step] for at in range(0, len(self.leaves), step)]


def from_elements(type: types.Type, elements: Iterable[Leaves | Value]) -> Datum:
    rows = (each if isinstance(each, tuple) else (each,) for each in elements)
    return Datum(type, tuple(leaf for row in rows for leaf in row))


def from_bits(type: types.Type, bits: int) -> Datum:
    parts = ((bits >> leaf.offset & (1 << leaf.bits) - 1, leaf) for leaf in leaves_of(type))
    return Datum(type, tuple(Constant(part, leaf.type.family) for part, leaf in parts))
