"""The steps of a 64-bit division, which Gen lacks: long division with a float for each digit.

The reciprocal is made too small by more than all roundings can add, so no digit is too large.
Each then gains 18 bits. After one below 2^17, or after four, the quotient is at most one short.
"""

from typing import NamedTuple

from backend.ir.builder import Builder
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Value

MOST_DIGITS = 4
LAST_DIGIT_BELOW = 2.0**17


class Progress(NamedTuple):
    quotient: Value
    rest: Value


def magnitudes(b: Builder, division: Instruction) -> tuple[Value, ...]:
    if not division.type.is_signed:
        return division.sources
    return tuple(b.op(Opcode.ABS, Type.INT64, source) for source in division.sources)


def low_reciprocal(b: Builder, divisor: Value) -> Value:
    reciprocal = b.op(Opcode.RCP, Type.FLOAT, b.convert(Type.FLOAT, Type.UINT64, divisor))
    return b.op(Opcode.MUL, Type.FLOAT, reciprocal, 1 - 2.0**-19)


def estimate_digit(b: Builder, so_far: Progress, reciprocal: Value) -> Value:
    return b.op(Opcode.MUL, Type.FLOAT, b.convert(Type.FLOAT, Type.UINT64, so_far.rest), reciprocal)


def with_digit(b: Builder, so_far: Progress, estimate: Value, divisor: Value) -> Progress:
    digit = b.convert(Type.UINT64, Type.FLOAT, estimate)
    quotient = b.op(Opcode.ADD, Type.INT64, digit, so_far.quotient)
    taken = b.op(Opcode.MUL, Type.INT64, digit, divisor)
    return Progress(quotient, b.op(Opcode.SUB, Type.INT64, so_far.rest, taken))


def result_of(b: Builder, division: Instruction, last: Progress, divisor: Value) -> Value:
    """Of the DIV or REM, from what its magnitudes gave."""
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
