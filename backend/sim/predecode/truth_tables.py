"""`bfn`: any bitwise function of three sources, as the fewest of and, or and xor."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from backend.sim.predecode.micro_ops import LaneBuilder, Value, constant
from backend.sim.routines import I32

_SOURCE_TABLES = (0xAA, 0xCC, 0xF0)
_PARITY = 0x96
_ONES = 0xFF


class _Formula(NamedTuple):
    sources: int  # a bit for each that it reads
    operation: str = ""
    parts: tuple[int, ...] = ()  # their truth tables


@cache
def _formulas() -> dict[int, _Formula]:
    """By truth table. No source is on both sides of an xor, where its unset bits would cancel."""
    found = {0: _Formula(0), _ONES: _Formula(0)}
    found |= {table: _Formula(1 << n) for n, table in enumerate(_SOURCE_TABLES)}
    by_length = [[*found]]
    while len(found) <= _ONES:
        known = len(found)
        for lefts, rights in zip(by_length, reversed(by_length), strict=True):
            for a, b in product(lefts, rights):
                results = {a & b: "and", a | b: "or"}
                if not found[a].sources & found[b].sources:
                    results[a ^ b] = "xor"
                for table in results.keys() - found.keys():
                    sources = found[a].sources | found[b].sources
                    found[table] = _Formula(sources, results[table], (a, b))
        by_length.append([*found][known:])
    return found


def apply_truth_table(lanes: LaneBuilder, table: int, sources: Sequence[Value]) -> Value:
    if table in _SOURCE_TABLES:
        return sources[_SOURCE_TABLES.index(table)]
    if table in (0, _ONES):
        return constant(I32, -1 if table else 0)
    if table == _PARITY and lanes.may_fuse:
        return lanes.apply("xor3", *sources)
    formula = _formulas()[table]
    parts = (apply_truth_table(lanes, each, sources) for each in formula.parts)
    return lanes.apply(formula.operation, *parts)
