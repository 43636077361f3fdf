"""Divide by a constant with a multiplication, after Granlund and Montgomery (1994).

x / d is x * m >> k, where m is 2**k / d rounded up and k is large enough that the rounding never
reaches the next whole number. The math unit would take many times as long, eight lanes at a time.
"""

import itertools

from backend.base.optional import optional
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.rewriter import Rewriter, Rules
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

_NAME = "divide_by_constants"
_DIVISIONS = Rules(IDENTITIES)


@optional("divides by a constant with a multiplication and shifts")
def divide_by_constants(function: Function) -> Function:
    if not any(map(_constant_divisor, function.instructions())):
        return function
    return Rewriter(function, _DIVISIONS).rewrite()


def _constant_divisor(i: Instruction) -> int:
    """0 if there is none."""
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
        b.explain(_NAME, f"x % {divisor} is x - x / {magnitude} * {magnitude}")
        result = b.op(Opcode.SUB, wrapping, dividend, b.op(Opcode.MUL, wrapping, result, magnitude))
    elif divisor < 0:
        result = b.negate(wrapping, result)
    return b.resize(result, i.type.family)


def _by_power_of_two(b: Rewriter, type: Type, x: Value, count: int) -> Value:
    b.explain(_NAME, f"dividing by {1 << count} is a shift")
    if not type.is_signed or count == 0:
        return b.op(Opcode.SHR, integer(type.family, signed=False), x, count)
    b.explain(_NAME, f"a shift rounds down, so a negative x first gains {(1 << count) - 1}")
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
    b.explain(_NAME, f"x / {divisor} comes from x * {factor:#x} >> {shift}")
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
        b.explain(_NAME, "the shift rounded down, so a negative quotient is one too low")
        result = b.op(Opcode.SUB, wrapping, result, b.op(Opcode.ASR, type, x, width - 1))
    return result
