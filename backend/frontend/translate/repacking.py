"""Cutting the same bits into other pieces: for bitcasts, and between memory and registers."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache

from backend.frontend.translate.datum import Leaf, Leaves
from backend.ir.builder import Builder
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, integer
from backend.ir.values import Constant, Value

_Piece = tuple[Leaf, Value]
_Split = Callable[[Value, Family], tuple[Value, ...]]


def repack(b: Builder, values: Leaves, old: Sequence[Leaf], new: Sequence[Leaf]) -> Leaves:
    """Bits that no old leaf holds are zero."""
    ends = [leaf.offset + leaf.bits for leaf in old]
    split = cache(b.split)  # so that parts which are joined again are seen to be one whole
    results = []
    for wanted in new:
        first = last = bisect_right(ends, wanted.offset)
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
