"""The expressions of bounds checks, and the IR's integer operations and comparisons as such."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, LOGIC, MIRRORED, Opcode
from backend.ir.passes.identities import ON_INTEGERS, resizes
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value
from backend.isa.bounds import CONSTANT, LEAVES, Expression
from backend.sim.routines import wrapped

EXTENSIONS = ("sign_extend", "zero_extend")

_FOLDED = {opcode.name.lower(): ON_INTEGERS[opcode] for opcode in LOGIC}
_SIGNLESS = LOGIC | {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.SHL, Opcode.SHR}


class Linear(NamedTuple):
    """A sum that wraps at its size."""

    factors: Mapping[int, int]  # by expression
    offset: int


class Expressions:
    """Folds constants, and makes each expression only once. An expression goes by its number.

    Sums are always in one form, so their terms can cancel.
    """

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
        return self.make(CONSTANT, size, wrapped(number, size, signed=True))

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
        """The sum of the terms. Each is an expression and its factor."""
        factors: dict[int, int] = {}
        offset = 0
        for expression, scale in terms:
            inner = self.linear(expression)
            offset += scale * inner.offset
            for term, factor in inner.factors.items():
                factors[term] = wrapped(factors.get(term, 0) + scale * factor, size, signed=True)
        kept = {term: factor for term, factor in sorted(factors.items()) if factor}
        return self.from_linear(Linear(kept, wrapped(offset, size, signed=True)), size)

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
            return self.make("shl", size, term, self.constant(factor.bit_length() - 1, size))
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
            dword = item.operands[0] if is_extension else self.make("truncate", 4, term)
            terms.append((dword, factor))
        return self.sum(4, *terms)

    def parts(self, expressions: Iterable[int]) -> set[int]:
        """The expressions, and all of their operands at any depth."""
        found: set[int] = set()
        pending = list(expressions)
        while pending:
            number = pending.pop()
            item = self.items[number]
            if number not in found and item.operation not in LEAVES:
                pending += item.operands
            found.add(number)
        return found


class Unavailable(Exception):
    """The code does not have a value, and it cannot be computed again."""


def size_of(family: Family) -> int:
    return max(family.size, 4)


def is_scaling(i: Instruction) -> bool:
    """A check can take such an instruction into its limits, which costs nothing."""
    if i.type.is_float or i.dsts[0].family < Family.DWORD:
        return False
    if source_type := resizes(i):
        return source_type.family is Family.DWORD
    scalings = (Opcode.MUL, Opcode.SHL) if i.type.family is Family.QWORD else ()
    return i.opcode in (Opcode.ADD, *scalings) and isinstance(i.sources[1], Constant)


def computed(
    e: Expressions,
    i: Instruction,
    dst: Register,
    value: Callable[[Value], int],
    keeps_denormals: bool,
) -> int:
    """An expression for one result of the IR instruction. `value` gives those of the sources."""
    if i.opcode is Opcode.MOV:
        return value(i.sources[0])
    if i.opcode is Opcode.SEL:
        return e.select(*map(value, i.sources))
    if i.opcode is Opcode.BITCAST:
        return _bitcast(e, i, dst, value)
    if source_type := resizes(i):
        source = _filled(e, value(i.sources[0]), source_type.family, source_type.is_signed)
        return _resized(e, source, dst.family, source_type.is_signed)
    if i.opcode in COMPARISONS:
        if i.type is Type.HALF or (i.type.is_float and not keeps_denormals):
            raise Unavailable
        return _comparison(e, i, value)
    is_extreme = i.opcode in (Opcode.MIN, Opcode.MAX)
    if i.type.is_float or not (is_extreme or i.opcode in _SIGNLESS or i.opcode is Opcode.ASR):
        raise Unavailable
    is_signed = i.type.is_signed or i.opcode is Opcode.ASR
    operation = i.opcode.name.lower()
    if is_extreme:
        operation = ("s" if is_signed else "u") + operation
    needs_sign = is_signed and i.opcode not in _SIGNLESS
    sources = [_filled(e, value(source), i.type.family, needs_sign) for source in i.sources]
    return _resized(e, e.binary(operation, *sources), dst.family)


def _filled(e: Expressions, expression: int, family: Family, is_signed: bool) -> int:
    """With copies of the sign on top of a byte or a word."""
    if not is_signed or family >= Family.DWORD:
        return expression
    spare = e.constant(Family.DWORD - family, 4)
    return e.binary("asr", e.binary("shl", expression, spare), spare)


def _resized(e: Expressions, expression: int, family: Family, is_signed: bool = False) -> int:
    if e.size(expression) < size_of(family):
        return e.extended(expression, is_signed)
    if e.size(expression) > size_of(family):
        expression = e.truncated(expression)
    if family >= Family.DWORD:
        return expression
    return e.binary("and", expression, e.constant(family.mask, 4))


def _bitcast(e: Expressions, i: Instruction, dst: Register, value: Callable[[Value], int]) -> int:
    if len(i.sources) == 1:
        whole = value(i.sources[0])
        if start := i.dsts.index(dst) * dst.family:
            whole = e.binary("shr", whole, e.constant(start, e.size(whole)))
        return _resized(e, whole, dst.family)
    parts = [
        (_resized(e, value(source), max(dst.family, Family.DWORD)), 1 << index * source.family)
        for index, source in enumerate(i.sources)
    ]
    return e.sum(size_of(dst.family), *parts)


def _comparison(e: Expressions, i: Instruction, value: Callable[[Value], int]) -> int:
    relation = i.opcode
    sources = [_filled(e, value(source), i.type.family, i.type.is_signed) for source in i.sources]
    if relation in (Opcode.GT, Opcode.GE):
        relation = MIRRORED[relation]
        sources.reverse()
    prefix = "s" if i.type.is_signed else "u"
    if i.type.is_float:
        prefix = "f"
    elif relation in (Opcode.EQ, Opcode.NE):
        prefix = ""
    return e.make(prefix + relation.name.lower(), 4, *sources)
