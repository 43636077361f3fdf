"""Integers as sums of products, such as `4 * global_id + offset`."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

MAX_TERMS = 24  # a longer sum is treated as unknown


class SymbolKind(Enum):
    PARAMETER = auto()  # by its index
    POINTER = auto()  # the address that a parameter holds
    LOADED = auto()  # from a parameter's buffer, or from ELSEWHERE
    GLOBAL_ID = auto()  # by dimension, like the next four
    GROUP_ID = auto()
    LOCAL_ID = auto()
    LOCAL_SIZE = auto()
    GLOBAL_SIZE = auto()
    LOOP_ROUND = auto()


ELSEWHERE = -1
ID_KINDS = frozenset({SymbolKind.GLOBAL_ID, SymbolKind.GROUP_ID, SymbolKind.LOCAL_ID})
_VARYING_KINDS = ID_KINDS | {SymbolKind.LOADED, SymbolKind.LOOP_ROUND}


class Symbol(NamedTuple):
    kind: SymbolKind
    number: int = 0


class Term(NamedTuple):
    """`scale`, times each of `factors`, times some unknown function of `hidden`."""

    scale: int
    factors: frozenset[Symbol] = frozenset()
    hidden: frozenset[Symbol] = frozenset()

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.factors | self.hidden

    @property
    def varies(self) -> bool:
        """From one work-item or loop round to the next."""
        return any(symbol.kind in _VARYING_KINDS for symbol in self.symbols)

    @property
    def parameters(self) -> list[int]:
        """Those among the factors."""
        return sorted(each.number for each in self.factors if each.kind is SymbolKind.PARAMETER)


Sum = frozenset[Term]
ZERO = Sum()


def constant(number: int) -> Sum:
    return Sum([Term(number)]) if number else ZERO


def variable(kind: SymbolKind, number: int = 0) -> Sum:
    return Sum([Term(1, frozenset([Symbol(kind, number)]))])


def symbols_of(terms: Iterable[Term]) -> frozenset[Symbol]:
    return frozenset().union(*(term.symbols for term in terms))


def unknown_function(*values: Sum) -> Sum:
    return Sum([Term(1, hidden=frozenset().union(*map(symbols_of, values)))])


def add(*values: Sum) -> Sum:
    total = _with_global_ids(ZERO.union(*values))
    return total if len(total) <= MAX_TERMS else unknown_function(total)


def multiply(left: Sum, right: Sum) -> Sum:
    if len(left) * len(right) > MAX_TERMS:
        return unknown_function(left, right)
    return Sum(
        Term(_as_dword(a.scale * b.scale), a.factors | b.factors, a.hidden | b.hidden)
        for a in left
        for b in right
    )


def _as_dword(scale: int) -> int:
    return (scale + (1 << 31)) % (1 << 32) - (1 << 31) or 1 << 30


def _with_global_ids(terms: Sum) -> Sum:
    """group_id * local_size + local_id is the global id, whatever the local size."""
    for term in terms:
        for symbol in term.factors:
            if symbol.kind is not SymbolKind.LOCAL_ID:
                continue
            rest = term.factors - {symbol}
            group_id = Symbol(SymbolKind.GROUP_ID, symbol.number)
            local_size = Symbol(SymbolKind.LOCAL_SIZE, symbol.number)
            partner = term._replace(factors=rest | {group_id, local_size})
            if partner in terms:
                joined = term._replace(factors=rest | {Symbol(SymbolKind.GLOBAL_ID, symbol.number)})
                return _with_global_ids(terms - {term, partner} | {joined})
    return terms
