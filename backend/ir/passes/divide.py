"""Integer division: by constants, which the math unit does slowly, and of 64 bits, which it lacks.

A 64-bit division is a long division with a float for each digit. The reciprocal is made too small
by more than all roundings can add, so no digit is too large. Each then gains 18 bits. After one
below 2^17, or after four, the quotient is at most one short.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

from backend.base.provenance import derive
from backend.ir.builder import Builder, Rewriter, Rules
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.order_blocks import order_blocks, relabelled
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value, constant

_BY_CONSTANTS = "divide_by_constants"
_DIVISIONS = Rules(IDENTITIES)

_MOST_DIGITS = 4
_LAST_DIGIT_BELOW = 2.0**17
_REASON = "a 64-bit division takes the short way if both its sources fit 32 bits"
_LONG_REASON = "the long way of a 64-bit division finds 18 bits of the quotient in each round"
_ADDED_BLOCKS = 5


def divide_by_constants(function: Function) -> Function:
    """Divides by a constant with a multiplication and shifts.

    Needs ordered SSA. Afterwards no integer DIV or REM has a constant divisor, other than 0. x / d
    is x * m >> k, where m is 2**k / d rounded up and k is large enough that the rounding never
    reaches the next whole number (Granlund and Montgomery, 1994).
    """
    if not any(map(_constant_divisor, function.instructions())):
        return function
    return Rewriter(function, _DIVISIONS).rewrite()


def _constant_divisor(i: Instruction) -> int:
    """The constant that it divides an integer by, or 0."""
    if i.opcode not in (Opcode.DIV, Opcode.REM) or not i.type.is_integer:
        return 0
    return i.sources[1].number(i.type) if isinstance(i.sources[1], Constant) else 0


@_DIVISIONS.on(Opcode.DIV, Opcode.REM)
def divide_by_constant(b: Rewriter, i: Instruction) -> Value | None:
    if not (divisor := _constant_divisor(i)):
        return None
    type = integer(max(i.type.family, Family.DWORD), i.type.is_signed)
    wrapping = integer(type.family)
    magnitude = abs(divisor)
    dividend = b.resize(i.sources[0], type.family, type.is_signed)
    if magnitude.bit_count() == 1:
        result = _by_power_of_two(b, type, dividend, magnitude.bit_length() - 1)
    else:
        result = _by_reciprocal(b, type, dividend, magnitude, i.type.family - type.is_signed)
    if i.opcode is Opcode.REM:
        b.explain(_BY_CONSTANTS, f"x % {divisor} is x - x / {magnitude} * {magnitude}")
        result = b.op(Opcode.SUB, wrapping, dividend, b.op(Opcode.MUL, wrapping, result, magnitude))
    elif divisor < 0:
        result = b.negate(wrapping, result)
    return b.resize(result, i.type.family)


def _by_power_of_two(b: Rewriter, type: Type, x: Value, count: int) -> Value:
    b.explain(_BY_CONSTANTS, f"dividing by {1 << count} is a shift")
    if not type.is_signed or count == 0:
        return b.op(Opcode.SHR, integer(type.family, signed=False), x, count)
    b.explain(_BY_CONSTANTS, f"a shift rounds down, so a negative x first gains {(1 << count) - 1}")
    sign = b.op(Opcode.ASR, type, x, type.family - 1)
    bias = b.op(Opcode.SHR, integer(type.family, signed=False), sign, type.family - count)
    return b.op(Opcode.ASR, type, b.op(Opcode.ADD, type, x, bias), count)


def _by_reciprocal(b: Rewriter, type: Type, x: Value, divisor: int, bits: int) -> Value:
    """The magnitude of x is at most 2**bits."""
    width = type.family
    wrapping = integer(type.family)
    shift = next(k for k in itertools.count(bits) if -(1 << k) % divisor << bits < 1 << k)
    factor = -(-(1 << shift) // divisor)
    usable = width - type.is_signed
    b.explain(_BY_CONSTANTS, f"x / {divisor} comes from x * {factor:#x} >> {shift}")
    right = Opcode.ASR if type.is_signed else Opcode.SHR
    if factor << bits < 1 << usable:
        result = b.op(right, type, b.op(Opcode.MUL, wrapping, x, factor), shift)
    else:
        factor = factor << max(width - shift, 0)
        shift = max(shift - width, 0)
        result = b.op(Opcode.MUL_HI, type, x, factor)
        if factor >> usable and type.is_signed:  # the factor wrapped, which took x from the result
            result = b.op(Opcode.ADD, wrapping, result, x)
        elif factor >> usable:  # likewise, but the sum needs one more bit, so half of it is made
            half = b.op(Opcode.SHR, type, b.op(Opcode.SUB, wrapping, x, result), 1)
            result = b.op(Opcode.ADD, wrapping, result, half)
            shift = shift - 1
        result = b.op(right, type, result, shift)
    if type.is_signed:
        b.explain(_BY_CONSTANTS, "the shift rounded down, so a negative quotient is one too low")
        result = b.op(Opcode.SUB, wrapping, result, b.op(Opcode.ASR, type, x, width - 1))
    return result


class _Progress(NamedTuple):
    quotient: Value
    rest: Value


def _magnitudes(b: Builder, division: Instruction) -> tuple[Value, ...]:
    if not division.type.is_signed:
        return division.sources
    return tuple(b.op(Opcode.ABS, Type.INT64, source) for source in division.sources)


def _roughly(b: Rewriter, value: Value) -> Value:
    """As a float. By halves it rounds twice, which is far cheaper than rounding once."""
    if b.target.has_qwords:
        return b.convert(Type.FLOAT, Type.UINT64, value)
    low, high = (b.convert(Type.FLOAT, Type.UINT32, half) for half in b.split(value, Family.DWORD))
    return b.op(Opcode.MAD, Type.FLOAT, high, 2.0**32, low)


def _low_reciprocal(b: Rewriter, divisor: Value) -> Value:
    reciprocal = b.op(Opcode.RCP, Type.FLOAT, _roughly(b, divisor))
    return b.op(Opcode.MUL, Type.FLOAT, reciprocal, 1 - 2.0**-19)


def _estimate_digit(b: Rewriter, so_far: _Progress, reciprocal: Value) -> Value:
    return b.op(Opcode.MUL, Type.FLOAT, _roughly(b, so_far.rest), reciprocal)


def _with_digit(b: Builder, so_far: _Progress, estimate: Value, divisor: Value) -> _Progress:
    digit = b.convert(Type.UINT64, Type.FLOAT, estimate)
    quotient = b.op(Opcode.ADD, Type.INT64, digit, so_far.quotient)
    taken = b.op(Opcode.MUL, Type.INT64, digit, divisor)
    return _Progress(quotient, b.op(Opcode.SUB, Type.INT64, so_far.rest, taken))


def _result_of(b: Builder, division: Instruction, last: _Progress, divisor: Value) -> Value:
    """The result of the DIV or REM, from the division of its magnitudes."""
    type = Type.INT64
    signs = division.sources[0]
    is_short = b.op(Opcode.GE, Type.UINT64, last.rest, divisor)
    if division.opcode is Opcode.DIV:
        result = b.op(Opcode.ADD, type, last.quotient, b.resize(is_short, Family.QWORD))
    else:
        less = b.op(Opcode.SUB, type, last.rest, divisor)
        result = b.op(Opcode.SEL, type, is_short, less, last.rest)
    if not division.type.is_signed:
        return result
    if division.opcode is Opcode.DIV:
        signs = b.op(Opcode.XOR, type, *division.sources)
    return b.op(Opcode.SEL, type, b.op(Opcode.LT, type, signs, 0), b.negate(type, result), result)


def divide_in_line(b: Rewriter, i: Instruction) -> Value:
    """The long division with no branch: every lane computes all digits."""
    dividend, divisor = _magnitudes(b, i)
    reciprocal = _low_reciprocal(b, divisor)
    so_far = _Progress(constant(0, Type.INT64), dividend)
    for _ in range(_MOST_DIGITS):
        estimate = _estimate_digit(b, so_far, reciprocal)
        so_far = _with_digit(b, so_far, estimate, divisor)
    return _result_of(b, i, so_far, divisor)


_SHORTCUT = "shortcut_divisions"


def shortcut_divisions(function: Function) -> Function:
    """Divides in 32 bits when the 64-bit operands turn out to fit.

    Needs ordered SSA. Afterwards no 64-bit DIV or REM is left. Most divide indexes, which fit; only
    lanes with larger numbers take the long division, a loop that ends with their last digit.
    """
    if not any(map(_is_long_division, function.instructions())):
        return function
    b = Rewriter(function, IDENTITIES)
    labels = itertools.count()
    # Each division adds blocks, and the labels keep the order of the source.
    firsts = {}
    lasts = {}
    for block in function.blocks:
        count = _ADDED_BLOCKS * sum(map(_is_long_division, block.instructions))
        own = [*itertools.islice(labels, count + 1)]
        firsts[block.label] = own[0]
        lasts[block.label] = own[-1]

    blocks: list[Block] = []
    for block in function.blocks:
        label = firsts[block.label]
        body = list[Instruction]()
        for i in block.instructions:
            if _is_long_division(i):
                *new, body = _with_shortcut(b, i, label, body)
                blocks += (Block(label + n, tuple(each)) for n, each in enumerate(new))
                label += len(new)
            else:
                body.append(relabelled(i, lasts if i.opcode is Opcode.PHI else firsts))
        blocks.append(Block(label, tuple(body)))
    return order_blocks(replace(function, blocks=tuple(blocks)))


def _is_long_division(i: Instruction) -> bool:
    is_long = i.type.is_integer and i.type.family is Family.QWORD
    return is_long and i.opcode in (Opcode.DIV, Opcode.REM)


def _with_shortcut(
    b: Rewriter, i: Instruction, label: int, test: list[Instruction]
) -> list[list[Instruction]]:
    """The bodies of the test, the short way, the long way's three, and where the ways meet."""
    short: list[Instruction] = []
    with b.adding_to(test, _SHORTCUT, i.origin, _REASON):
        lows, highs = zip(*(b.split(source, Family.DWORD) for source in i.sources), strict=True)
        fits = b.op(Opcode.EQ, Type.INT32, b.op(Opcode.OR, Type.INT32, *highs), 0)
        b.branch_to((label + 1, label + 2), fits)
    with b.adding_to(short, _SHORTCUT, i.origin, _REASON):
        quick = b.resize(b.op(i.opcode, Type.UINT32, *lows), Family.QWORD)
        b.branch_to((label + _ADDED_BLOCKS,))
    long, slow = _long_way(b, i, label + 2)
    origin = derive(_SHORTCUT, i.origin, reason=_REASON)
    ways = (label + 1, label + 4)
    merge = Instruction(Opcode.PHI, i.type, i.dsts, (quick, slow), origin, labels=ways)
    return [test, short, *long, [merge]]


def _long_way(b: Rewriter, i: Instruction, label: int) -> tuple[list[list[Instruction]], Value]:
    """A loop with a block before it and one after, and its result."""
    before, loop, after = bodies = [list[Instruction]() for _ in range(3)]
    with b.adding_to(before, _SHORTCUT, i.origin, _LONG_REASON):
        dividend, divisor = _magnitudes(b, i)
        reciprocal = _low_reciprocal(b, divisor)
        # Dividing by zero may give anything, but must end.
        is_finite = b.op(Opcode.LT, Type.FLOAT, reciprocal, 1)
        reciprocal = b.op(Opcode.SEL, Type.FLOAT, is_finite, reciprocal, 0)
        b.branch_to((label + 1,))
    with b.adding_to(loop, _SHORTCUT, i.origin, _LONG_REASON):
        carried = b.new_register(Family.QWORD), b.new_register(Family.QWORD)
        so_far = _Progress(*carried)
        estimate = _estimate_digit(b, so_far, reciprocal)
        last = _with_digit(b, so_far, estimate, divisor)
        goes_on = b.op(Opcode.GE, Type.FLOAT, estimate, _LAST_DIGIT_BELOW)
        b.branch_to((label + 1, label + 2), goes_on)
        first = (constant(0, Type.INT64), dividend)
        ways = (label, label + 1)
        loop[:0] = (
            Instruction(Opcode.PHI, Type.INT64, (dst,), values, b.new_origin(), labels=ways)
            for dst, values in zip(carried, zip(first, last, strict=True), strict=True)
        )
    with b.adding_to(after, _SHORTCUT, i.origin, _LONG_REASON):
        result = _result_of(b, i, last, divisor)
        b.branch_to((label + 3,))
    return bodies, result
