"""Builds the expressions of bounds checks. It folds constants, and makes each only once."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from backend.isa.bounds import CONSTANT, LEAVES, Expression

EXTENSIONS = ("sign_extend", "zero_extend")

_FOLDED: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


class Linear(NamedTuple):
    """A sum that wraps at its size."""

    factors: Mapping[int, int]  # by expression
    offset: int


def signed(number: int, size: int) -> int:
    half = 1 << 8 * size - 1
    return (number + half) % (2 * half) - half


class Expressions:
    """An expression goes by its number. Sums are always in one form, so their terms can cancel."""

    def __init__(self) -> None:
        self.items: list[Expression] = []
        self._numbers: dict[Expression, int] = {}
        self._sums: dict[int, Linear] = {}

    def make(self, operation: str, size: int, *operands: int) -> int:
        expression = Expression(operation, size, operands)
        if expression not in self._numbers:
            self._numbers[expression] = len(self.items)
            self.items.append(expression)
        return self._numbers[expression]

    def constant(self, number: int, size: int) -> int:
        return self.make(CONSTANT, size, signed(number, size))

    def size(self, expression: int) -> int:
        return self.items[expression].size

    def known(self, expression: int) -> int | None:
        item = self.items[expression]
        return item.operands[0] if item.operation == CONSTANT else None

    def linear(self, expression: int) -> Linear:
        number = self.known(expression)
        if number is not None:
            return Linear({}, number)
        return self._sums.get(expression) or Linear({expression: 1}, 0)

    def sum(self, size: int, *terms: tuple[int, int]) -> int:
        """Of expressions, each with its factor."""
        factors: dict[int, int] = {}
        offset = 0
        for expression, scale in terms:
            inner = self.linear(expression)
            offset += scale * inner.offset
            for term, factor in inner.factors.items():
                factors[term] = signed(factors.get(term, 0) + scale * factor, size)
        kept = {term: factor for term, factor in sorted(factors.items()) if factor}
        return self.from_linear(Linear(kept, signed(offset, size)), size)

    def from_linear(self, linear: Linear, size: int) -> int:
        total = None
        for term, factor in linear.factors.items():
            product = self._scaled(term, factor, size)
            total = product if total is None else self.make("add", size, total, product)
        if total is None:
            return self.constant(linear.offset, size)
        if linear.offset:
            total = self.make("add", size, total, self.constant(linear.offset, size))
        self._sums[total] = linear
        return total

    def _scaled(self, term: int, factor: int, size: int) -> int:
        if factor == 1:
            return term
        if factor > 0 and factor.bit_count() == 1:
            return self.make("shl", size, term, self.constant(int(math.log2(factor)), size))
        return self.make("mul", size, term, self.constant(factor, size))

    def binary(self, operation: str, left: int, right: int) -> int:
        size = self.size(left)
        first = self.known(left)
        second = self.known(right)
        if operation in ("add", "sub"):
            return self.sum(size, (left, 1), (right, 1 if operation == "add" else -1))
        if operation == "mul" and first is not None:
            return self.sum(size, (right, first))
        if operation == "mul" and second is not None:
            return self.sum(size, (left, second))
        if operation == "shl" and second is not None:
            return self.sum(size, (left, 1 << second % (8 * size)))
        if operation in _FOLDED and first is not None and second is not None:
            return self.constant(_FOLDED[operation](first, second), size)
        return self.make(operation, size, left, right)

    def select(self, condition: int, if_true: int, if_false: int) -> int:
        decided = self.known(condition)
        if decided is not None or if_true == if_false:
            return if_true if decided else if_false
        return self.make("select", self.size(if_true), condition, if_true, if_false)

    def extended(self, dword: int, is_signed: bool) -> int:
        number = self.known(dword)
        if number is not None:
            return self.constant(number if is_signed else number % (1 << 32), 8)
        return self.make("sign_extend" if is_signed else "zero_extend", 8, dword)

    def truncated(self, qword: int) -> int:
        linear = self.linear(qword)
        terms = [(self.constant(linear.offset, 4), 1)]
        for term, factor in linear.factors.items():
            item = self.items[term]
            is_extension = item.operation in EXTENSIONS
            terms.append(
                (item.operands[0] if is_extension else self.make("truncate", 4, term), factor)
            )
        return self.sum(4, *terms)

    def parts(self, expressions: Iterable[int]) -> set[int]:
        """With all that they are made of."""
        found: set[int] = set()
        pending = list(expressions)
        while pending:
            number = pending.pop()
            item = self.items[number]
            if number not in found and item.operation not in LEAVES:
                pending += item.operands
            found.add(number)
        return found
