"""Addresses as sums, such as 4*row + 4*x + 8, to tell how far apart two of them are."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Constant, Register, Value

_MAX_DEPTH = 24
_MAX_TERMS = 8

Terms = frozenset[tuple[Register, int]]  # each register with its factor


class Sum(NamedTuple):
    """The numbers are signed, and wrap as the address does."""

    terms: Terms
    offset: int


def wrapped(number: int, family: Family) -> int:
    return Constant(number & family.mask, family).signed


def summands(i: Instruction) -> list[tuple[Value, int]] | None:
    """The sources with their factors, if the result is a sum of those."""
    if i.type.is_float:
        return None
    match i.opcode, i.sources:
        case Opcode.ADD, (left, right):
            return [(left, 1), (right, 1)]
        case Opcode.SUB, (left, right):
            return [(left, 1), (right, -1)]
        case Opcode.MUL, (value, Constant(bits=factor)):
            return [(value, factor)]
        case Opcode.SHL, (value, Constant(bits=count)) if count < i.type.family:
            return [(value, 1 << count)]
    return None


class Sums:
    """Writes values as sums, looking into each instruction that `may_open` accepts."""

    def __init__(
        self,
        definitions: Mapping[Register, Instruction],
        may_open: Callable[[Instruction], bool] = lambda _: True,
    ) -> None:
        self._definitions = definitions
        self._may_open = may_open
        self._known: dict[Register, Sum] = {}
        self._parts: dict[Register, list[tuple[Value, int]]] = {}

    def of(self, value: Value, depth: int = 0) -> Sum:
        if isinstance(value, Constant):
            return Sum(frozenset(), value.signed)
        if value not in self._known:
            opened = self._opened(value, depth) if depth < _MAX_DEPTH else None
            self._known[value] = opened or Sum(frozenset({(value, 1)}), 0)
        return self._known[value]

    def instructions(self, value: Value) -> Iterator[Instruction]:
        """The instructions that `of` looked into for this value, once for each way to them."""
        if isinstance(value, Register) and value in self._parts:
            yield self._definitions[value]
            for part, _ in self._parts[value]:
                yield from self.instructions(part)

    def _opened(self, value: Register, depth: int) -> Sum | None:
        writer = self._definitions.get(value)
        parts = summands(writer) if writer and self._may_open(writer) else None
        if parts is None:
            return None
        factors: dict[Register, int] = {}
        offset = 0
        for part, scale in parts:
            inner = self.of(part, depth + 1)
            offset += inner.offset * scale
            for register, factor in inner.terms:
                total = factors.get(register, 0) + factor * scale
                factors[register] = wrapped(total, value.family)
        if len(factors) > _MAX_TERMS:
            return None
        self._parts[value] = parts
        terms = frozenset(term for term in factors.items() if term[1])
        return Sum(terms, wrapped(offset, value.family))
