"""Intervals of integers that wrap. A register's bits are those of some number in its interval."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backend.ir.instruction import Instruction
from backend.ir.opcodes import LOGIC, Opcode
from backend.ir.passes.identities import ON_INTEGERS, resizes
from backend.ir.types import Family
from backend.isa.targets import Target


class Interval(NamedTuple):
    low: int
    high: int

    @property
    def width(self) -> int:
        return self.high - self.low

    def lies_in(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    def negated(self) -> "Interval":
        return Interval(-self.high, -self.low)


def whole(family: Family, signed: bool = True) -> Interval:
    low = -(1 << family - 1) if signed else 0
    return Interval(low, low + family.mask)


def read_as(interval: Interval, family: Family, signed: bool = True) -> Interval:
    """The numbers that those bits stand for."""
    limits = whole(family, signed)
    shift = (interval.low - limits.low) >> family << family
    moved = Interval(interval.low - shift, interval.high - shift)
    return moved if moved.high <= limits.high else limits


def joined(intervals: Sequence[Interval], family: Family) -> Interval:
    signed = [read_as(each, family) for each in intervals]
    return Interval(min(each.low for each in signed), max(each.high for each in signed))


def added(a: Interval, b: Interval) -> Interval:
    return Interval(a.low + b.low, a.high + b.high)


def multiplied(a: Interval, b: Interval) -> Interval:
    products = [x * y for x in a for y in b]
    return Interval(min(products), max(products))


def is_followed(i: Instruction) -> bool:
    """Whether the interval of the result depends on those of the sources."""
    if i.type.is_float or i.dst.family is Family.BOOL:
        return False
    return i.opcode in _RULES or i.opcode in (Opcode.MOV, Opcode.SEL) or bool(resizes(i))


def result_of(i: Instruction, sources: Sequence[Interval]) -> Interval:
    """For an instruction that is followed."""
    family = i.dst.family
    if source_type := resizes(i):
        return read_as(sources[0], source_type.family, source_type.is_signed)
    if i.opcode is Opcode.MOV:
        return sources[0]
    if i.opcode is Opcode.SEL:
        return joined(sources[1:], family)
    if i.opcode in LOGIC and not any(each.width for each in sources):
        number = ON_INTEGERS[i.opcode](sources[0].low, sources[1].low)
        return Interval(number, number)
    result = _RULES[i.opcode](i, *sources)
    return result if result and result.width < family.mask else whole(family)


def unfollowed_result(i: Instruction, family: Family, target: Target) -> Interval:
    if i.opcode in (Opcode.SIMD_ID, Opcode.SIMD_SIZE):
        return Interval(0, target.channel_count)
    if i.opcode in (Opcode.LZD, Opcode.CBIT):
        return Interval(0, family)
    return whole(family)


def _shift_left(i: Instruction, value: Interval, count: Interval) -> Interval | None:
    if not count.lies_in(Interval(0, i.type.family - 1)):
        return None
    return multiplied(value, Interval(1 << count.low, 1 << count.high))


def _shift_right(i: Instruction, value: Interval, count: Interval) -> Interval | None:
    if not count.lies_in(Interval(0, i.type.family - 1)):
        return None
    value = read_as(value, i.type.family, signed=i.opcode is Opcode.ASR)
    results = [x >> y for x in value for y in count]
    return Interval(min(results), max(results))


def _and(i: Instruction, a: Interval, b: Interval) -> Interval:
    if not b.width and b.low < 0:  # it only clears some of the bits that ~b has
        return added(a, Interval(b.low + 1, 0)) if a.low < 0 else Interval(0, a.high)
    return Interval(0, min(read_as(each, i.type.family, signed=False).high for each in (a, b)))


def _or(i: Instruction, a: Interval, b: Interval) -> Interval:
    highs = [read_as(each, i.type.family, signed=False).high for each in (a, b)]
    return Interval(0, min(sum(highs), (1 << max(highs).bit_length()) - 1))


def _xor(i: Instruction, a: Interval, b: Interval) -> Interval:
    return added(a.negated(), b) if b == Interval(-1, -1) else _or(i, a, b)  # ~x is -x - 1


def _extreme(i: Instruction, a: Interval, b: Interval) -> Interval:
    choose = min if i.opcode is Opcode.MIN else max
    a = read_as(a, i.type.family, i.type.is_signed)
    b = read_as(b, i.type.family, i.type.is_signed)
    return Interval(choose(a.low, b.low), choose(a.high, b.high))


def _divided(i: Instruction, dividend: Interval, divisor: Interval) -> Interval | None:
    dividend = read_as(dividend, i.type.family, i.type.is_signed)
    divisor = read_as(divisor, i.type.family, i.type.is_signed)
    if divisor.low <= 0:
        return None
    if i.opcode is Opcode.REM:
        low = max(min(dividend.low, 0), 1 - divisor.high)
        return Interval(low, min(max(dividend.high, 0), divisor.high - 1))
    quotients = [x // y if x >= 0 else -(-x // y) for x in dividend for y in divisor]
    return Interval(min(quotients), max(quotients))


_RULES: dict[Opcode, Callable[..., Interval | None]] = {
    Opcode.ADD: lambda _, a, b: added(a, b),
    Opcode.SUB: lambda _, a, b: added(a, b.negated()),
    Opcode.MUL: lambda _, a, b: multiplied(a, b),
    Opcode.SHL: _shift_left,
    Opcode.SHR: _shift_right,
    Opcode.ASR: _shift_right,
    Opcode.AND: _and,
    Opcode.OR: _or,
    Opcode.XOR: _xor,
    Opcode.MIN: _extreme,
    Opcode.MAX: _extreme,
    Opcode.DIV: _divided,
    Opcode.REM: _divided,
}
