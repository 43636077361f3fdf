"""Passes that stand in for the functions that a target's math unit lacks."""

from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.types import Family, Type
from backend.ir.values import Value

_BY_RECIPROCAL = "divide_by_reciprocal"
_FLOAT_MATH = "expand_float_math"

_INTEGER_DIVISIONS = Rules(IDENTITIES)
_FLOAT_FUNCTIONS = Rules()

# The four roundings on the way to a digit add 2^-22 at most, so math.inv may be off by 6 ulps.
_TOO_SMALL = 1 - 2.0**-20
_WORD_MASK = 0xFFFF


def divide_by_reciprocal(function: Function) -> Function:
    """Divides integers by way of a float reciprocal, where the math unit cannot divide them.

    Needs ordered SSA. Afterwards no DIV or REM of up to 32 bits is left. The reciprocal is made too
    small by more than all roundings can add, so an estimated quotient is never too large. One
    estimate is right to 19 bits, a second divides its remainder, and then it is at most one short.
    """
    if not any(map(_divides_short_integers, function.instructions())):
        return function
    return Rewriter(function, _INTEGER_DIVISIONS).rewrite()


def _divides_short_integers(i: Instruction) -> bool:
    is_division = i.opcode is Opcode.DIV or i.opcode is Opcode.REM
    return is_division and i.type.is_integer and i.type.family <= Family.DWORD


@_INTEGER_DIVISIONS.on(Opcode.DIV, Opcode.REM)
def divide_integers(b: Rewriter, i: Instruction) -> Value | None:
    if not _divides_short_integers(i):
        return None
    _because(b, "the magnitudes are divided as unsigned dwords")
    x, y = (b.resize(source, Family.DWORD, i.type.is_signed) for source in i.sources)
    if not i.type.is_signed:
        return b.resize(_divide_magnitudes(b, i, x, y), i.type.family)
    result = _divide_magnitudes(b, i, *(b.op(Opcode.ABS, Type.INT32, each) for each in (x, y)))
    _because(b, "the magnitudes were divided, and the result now gets its sign")
    signs = b.op(Opcode.XOR, Type.INT32, x, y) if i.opcode is Opcode.DIV else x
    mask = b.op(Opcode.ASR, Type.INT32, signs, 31)
    result = b.op(Opcode.SUB, Type.INT32, b.op(Opcode.XOR, Type.INT32, result, mask), mask)
    return b.resize(result, i.type.family)


def _because(b: Rewriter, remedy: str) -> None:
    b.explain(_BY_RECIPROCAL, f"{b.target.name} has no integer division, so {remedy}")


def _divide_magnitudes(b: Rewriter, i: Instruction, x: Value, y: Value) -> Value:
    """The quotient or the remainder, as the instruction asks."""

    def estimate(dividend: Value) -> Value:
        real = b.op(
            Opcode.MUL, Type.FLOAT, b.convert(Type.FLOAT, Type.UINT32, dividend), reciprocal
        )
        return b.convert(Type.UINT32, Type.FLOAT, real)

    def less(dividend: Value, digit: Value) -> Value:
        return b.op(Opcode.SUB, Type.INT32, dividend, b.op(Opcode.MUL, Type.INT32, y, digit))

    _because(b, "it multiplies by a float reciprocal, made a little too small")
    reciprocal = b.op(Opcode.RCP, Type.FLOAT, b.convert(Type.FLOAT, Type.UINT32, y))
    reciprocal = b.op(Opcode.MUL, Type.FLOAT, reciprocal, _TOO_SMALL)
    quotient: Value | int = 0
    rest = x
    if i.type.family is Family.DWORD:
        _because(b, "a first estimate finds the quotient's leading 19 bits, and its remainder")
        quotient = estimate(x)
        rest = less(x, quotient)
    _because(b, "an estimate finds the quotient's last 16 bits, and its remainder")
    digit = estimate(rest)
    # The mask changes nothing, but lets selection multiply by a word.
    rest = less(rest, b.op(Opcode.AND, Type.INT32, digit, _WORD_MASK))
    _because(b, "the estimate is corrected: it may be one short")
    if i.opcode is Opcode.REM:
        return b.op(Opcode.MIN, Type.UINT32, rest, b.op(Opcode.SUB, Type.INT32, rest, y))
    is_short = b.op(Opcode.GE, Type.UINT32, rest, y)
    quotient = b.op(Opcode.ADD, Type.INT32, digit, quotient)
    return b.op(Opcode.ADD, Type.INT32, quotient, b.resize(is_short, Family.DWORD))


def expand_float_math(function: Function) -> Function:
    """Builds a float division from inv, and a power from log and exp, where math lacks them.

    Needs SSA, past `lower_operations`. Afterwards no DIV or POW of floats is left.
    """
    if not any(map(_is_missing_function, function.instructions())):
        return function
    return Rewriter(function, _FLOAT_FUNCTIONS).rewrite()


def _is_missing_function(i: Instruction) -> bool:
    return i.type is Type.FLOAT and (i.opcode is Opcode.DIV or i.opcode is Opcode.POW)


@_FLOAT_FUNCTIONS.on(Opcode.DIV, Opcode.POW)
def expand_function(b: Rewriter, i: Instruction) -> Value | None:
    if not _is_missing_function(i):
        return None
    x, y = i.sources
    if i.opcode is Opcode.DIV:
        b.explain(_FLOAT_MATH, f"{b.target.name} has no math.fdiv, so x / y is x * (1 / y)")
        return b.op(Opcode.MUL, i.type, x, b.op(Opcode.RCP, i.type, y))
    b.explain(_FLOAT_MATH, f"{b.target.name} has no math.pow, so x^y is 2^(y * log2 x)")
    return b.op(Opcode.EXP, i.type, b.op(Opcode.MUL, i.type, b.op(Opcode.LOG, i.type, x), y))
