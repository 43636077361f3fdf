"""Turns "this offset lies in that range" into a test of as short an expression as possible."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from backend.bounds.expressions import EXTENSIONS, Expressions, Linear
from backend.bounds.intervals import Interval, multiplied, whole
from backend.ir.types import Family
from backend.isa.bounds import Filter

_MAX_FACTOR = 1 << 24  # with larger ones, a sum of extended dwords might wrap at 64 bits


class RangeTest(NamedTuple):
    """The fields of a `Check` that say what is compared, and how that gives the offset."""

    expression: int
    low: int
    high: int
    bias: int = 0
    is_signed: bool = True
    scale: int = 1
    shift: int = 0


def range_test_for(e: Expressions, offset: int, last: int) -> RangeTest:
    """A test that holds if the 64-bit offset is from 0 to `last`."""
    if last < 0:  # the access is larger than what it is meant for
        return RangeTest(e.constant(0, 8), 1, 1, shift=e.known(offset) or 0)
    factors, shift = e.linear(offset)
    terms = e.from_linear(Linear(factors, 0), 8)
    plain = RangeTest(terms, -shift, last - shift, shift=shift)
    is_exact = all(
        e.items[term].operation in EXTENSIONS and abs(factor) < _MAX_FACTOR
        for term, factor in factors.items()
    )
    if not (factors and is_exact):
        return plain

    scale = math.gcd(*factors.values())
    if all(factor < 0 for factor in factors.values()):
        scale = -scale
    allowed = _quotients(Interval(-shift, last - shift), scale)
    reduced = {term: factor // scale for term, factor in factors.items()}
    found = RangeTest(e.from_linear(Linear(reduced, 0), 8), *allowed, scale=scale, shift=shift)
    if len(factors) == 1:
        found = _on_dword(e, found)
    return found if found.low <= found.high else plain


def _on_dword(e: Expressions, wide: RangeTest) -> RangeTest:
    """The same test on the dword before its extension, less any constant added to that dword."""
    extension = e.items[wide.expression]
    is_signed = extension.operation == "sign_extend"
    numbers = whole(Family.DWORD, is_signed)
    factors, bias = e.linear(extension.operands[0])
    return wide._replace(
        expression=e.from_linear(Linear(factors, 0), 4),
        low=max(wide.low, numbers.low) - bias,
        high=min(wide.high, numbers.high) - bias,
        bias=bias,
        is_signed=is_signed,
    )


def filters_for(
    e: Expressions, offset: int, intervals: Mapping[int, Interval], harmless: Interval
) -> tuple[Filter, ...]:
    """Tests of single terms. If all pass, the offset is harmless and need not be added up."""
    factors, shift = e.linear(offset)
    if len(factors) < 2:
        return ()
    reaches = {
        term: multiplied(intervals.get(term, whole(Family.QWORD)), Interval(factor, factor))
        for term, factor in factors.items()
    }
    widest, *others = sorted(reaches, key=lambda term: -reaches[term].width)
    wild = [widest, *(term for term in others if reaches[term].width > harmless.width // 2)]
    low = harmless.low - shift - sum(reaches[t].low for t in others if t not in wild)
    high = harmless.high - shift - sum(reaches[t].high for t in others if t not in wild)
    shares = _like_rows if harmless.low == 0 else _equal_shares
    filters = []
    for term, allowed in shares({term: factors[term] for term in wild}, Interval(low, high)):
        test = RangeTest(term, *allowed)
        if e.items[term].operation in EXTENSIONS:
            test = _on_dword(e, test)
        if test.low > test.high:
            return ()
        filters.append(Filter(test.expression, test.low, test.high))
    return tuple(filters)


def _equal_shares(factors: Mapping[int, int], total: Interval) -> Iterator[tuple[int, Interval]]:
    """An interval for each term, such that their sum stays in the total."""
    share = _quotients(total, len(factors))
    return ((term, _quotients(share, factor)) for term, factor in factors.items())


def _like_rows(factors: Mapping[int, int], total: Interval) -> Iterator[tuple[int, Interval]]:
    """The same for a small array. Each term but the largest is taken for an index within a row."""
    ordered = sorted(factors, key=lambda term: abs(factors[term]))
    for term, outer in pairwise(ordered):
        allowed = Interval(0, abs(factors[outer]) // abs(factors[term]) - 1)
        taken = multiplied(allowed, Interval(factors[term], factors[term]))
        total = Interval(total.low - taken.low, total.high - taken.high)
        yield term, allowed
    yield ordered[-1], _quotients(total, factors[ordered[-1]])


def _quotients(products: Interval, factor: int) -> Interval:
    """The numbers whose products with the factor lie in the interval."""
    if factor < 0:
        return _quotients(products.negated(), -factor)
    return Interval(-(-products.low // factor), products.high // factor)
