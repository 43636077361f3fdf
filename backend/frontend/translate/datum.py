"""An LLVM value as GBE IR holds it: a flat row of scalars, its leaves."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.ir.builder import Builder
from backend.ir.opcodes import Opcode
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
        stride = len(leaves_of(self.element))
        return [self.leaves[at : at + stride] for at in range(0, len(self.leaves), stride)]


def from_elements(type: types.Type, elements: Iterable[Leaves | Value]) -> Datum:
    rows = (each if isinstance(each, tuple) else (each,) for each in elements)
    return Datum(type, tuple(leaf for row in rows for leaf in row))


def from_bits(type: types.Type, bits: int) -> Datum:
    parts = ((bits >> leaf.offset & (1 << leaf.bits) - 1, leaf) for leaf in leaves_of(type))
    return Datum(type, tuple(Constant(part, leaf.type.family) for part, leaf in parts))


_Piece = tuple[Leaf, Value]
_Split = Callable[[Value, Family], tuple[Value, ...]]


def repack(b: Builder, values: Leaves, old: Sequence[Leaf], new: Sequence[Leaf]) -> Leaves:
    """Cuts the same bits into other pieces, for a bitcast or a message. Bits that no old leaf holds
    are zero.
    """
    ends = [leaf.offset + leaf.bits for leaf in old]
    split = cache(b.split)  # so that parts which are joined again are seen to be one whole
    results = []
    for wanted in new:
        first = bisect_right(ends, wanted.offset)
        last = first
        while last < len(old) and old[last].offset < wanted.offset + wanted.bits:
            last += 1
        pieces = list(zip(old[first:last], values[first:last], strict=True))
        results.append(_by_regions(b, split, pieces, wanted) or _by_shifts(b, pieces, wanted))
    return tuple(results)


def _fills_register(leaf: Leaf) -> bool:
    return leaf.bits == leaf.type.family > Family.BOOL


def _by_regions(b: Builder, split: _Split, pieces: list[_Piece], wanted: Leaf) -> Value | None:
    """Whole, aligned parts of registers need no arithmetic: a region picks them out."""
    if not pieces or not all(map(_fills_register, (wanted, *(leaf for leaf, _ in pieces)))):
        return None
    family = min(wanted.type.family, *(value.family for _, value in pieces))
    if any((leaf.offset - wanted.offset) % family for leaf, _ in pieces):
        return None
    parts = {
        leaf.offset + index * family: part
        for leaf, value in pieces
        for index, part in enumerate(split(value, family))
    }
    offsets = range(wanted.offset, wanted.offset + wanted.bits, family)
    return b.join([parts.get(offset, Constant(0, family)) for offset in offsets])


def _by_shifts(b: Builder, pieces: list[_Piece], wanted: Leaf) -> Value:
    if len(pieces) == 1 and pieces[0][0][:2] == wanted[:2]:
        return b.resize(pieces[0][1], wanted.type.family)
    family = max(wanted.type.family, Family.BYTE)
    type = integer(family)
    result: Value = Constant(0, family)
    for leaf, value in pieces:
        if leaf.offset < wanted.offset:
            unsigned = integer(value.family, signed=False)
            value = b.op(Opcode.SHR, unsigned, value, wanted.offset - leaf.offset)
        moved = b.op(Opcode.SHL, type, b.resize(value, family), max(leaf.offset - wanted.offset, 0))
        result = b.op(Opcode.OR, type, result, moved)
    return b.resize(b.op(Opcode.AND, type, result, (1 << wanted.bits) - 1), wanted.type.family)
