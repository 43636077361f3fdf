"""Compute now what floats that are constants give.

LLVM knows nothing of `sin` or `exp`, so a builtin of constants arrives as its whole library code.
Each result here has the bits that the instruction would give, with an exact math unit. Where Gen's
modes decide those, as for a NaN or a denormal, the instruction stays.
"""

import math
import operator
from collections.abc import Callable

from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, Opcode
from backend.ir.passes.identities import ON_INTEGERS
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.passes.simplify import SIMPLIFICATIONS, remove_dead_code
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Value, constant, smallest_normal

_MAX_ROUNDS = 8  # each sees through one more branch that a constant decides


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x)


# A double holds enough bits that rounding these again gives the nearest float or half.
_ON_ANY_FLOAT: dict[Opcode, Callable[..., float]] = {
    Opcode.ADD: operator.add,
    Opcode.SUB: operator.sub,
    Opcode.MUL: operator.mul,
    Opcode.ABS: abs,
    Opcode.MIN: lambda a, b: a if a < b else b,
    Opcode.MAX: lambda a, b: a if a >= b else b,
    Opcode.RNDD: _whole(math.floor),
    Opcode.RNDE: _whole(round),
    Opcode.RNDU: _whole(math.ceil),
    Opcode.RNDZ: _whole(math.trunc),
}
_FORMULAS: dict[Type, dict[Opcode, Callable[..., float]]] = {
    Type.HALF: _ON_ANY_FLOAT,
    Type.FLOAT: {
        **_ON_ANY_FLOAT,
        Opcode.DIV: lambda a, b: a * _number(constant(1 / b, Type.FLOAT)),  # as math.fdiv does
        Opcode.RCP: lambda x: 1 / x,
        Opcode.SQR: math.sqrt,
        Opcode.RSQ: lambda x: 1 / math.sqrt(x),
        Opcode.EXP: math.exp2,
        Opcode.LOG: math.log2,
        Opcode.SIN: math.sin,
        Opcode.COS: math.cos,
    },
    Type.DOUBLE: {**_ON_ANY_FLOAT, Opcode.DIV: operator.truediv, Opcode.SQR: math.sqrt},
}
_NEUTRAL = {Opcode.ADD: -0.0, Opcode.SUB: 0.0, Opcode.MUL: 1.0, Opcode.DIV: 1.0}
_FOLDED = frozenset({*_FORMULAS[Type.FLOAT], *COMPARISONS, Opcode.MAD, Opcode.CVT, Opcode.SAT_CVT})

_CONSTANTS = Rules(SIMPLIFICATIONS)
_WITH_DENORMALS = Rules()  # where they are flushed, even `x * 1` has an effect


def fold_floats(function: Function) -> Function:
    """Computes float operations and builtins of constants while compiling.

    Needs ordered SSA. Afterwards each folded result has the bits that Gen would give.
    """
    keeps = function.keeps_denormals
    if not any(_value_of(i) or (keeps and _is_idle(i)) for i in function.instructions()):
        return function
    rules = Rules(_CONSTANTS, _WITH_DENORMALS) if keeps else _CONSTANTS
    for _ in range(_MAX_ROUNDS):
        function = remove_dead_code(Rewriter(function, rules).rewrite())
        conditions = (source for block in function.blocks for source in block.terminator.sources)
        if not any(isinstance(condition, Constant) for condition in conditions):
            break
        function = order_blocks(function)
    return function


@_CONSTANTS.on(*_FOLDED)
def fold_float_constants(_: Rewriter, i: Instruction) -> Value | None:
    return _value_of(i)


@_WITH_DENORMALS.on(*_NEUTRAL, Opcode.MAD)
def drop_neutral_float(b: Rewriter, i: Instruction) -> Value | None:
    if not _is_idle(i):
        return None
    if i.opcode is Opcode.MAD:
        b.explain("fold_floats", "one factor of its mad was 1")
        first, second, addend = i.sources
        return b.op(Opcode.ADD, i.type, second if first == constant(1, i.type) else first, addend)
    product = b.definition(i.sources[0], Opcode.MUL)
    return None if product and product.fusable else i.sources[0]  # that one must stay rounded


def _is_idle(i: Instruction) -> bool:
    """It adds -0, or multiplies or divides by 1."""
    if not i.type.is_float:
        return False
    if i.opcode is Opcode.MAD:
        return constant(1, i.type) in i.sources[:2]
    return i.opcode in _NEUTRAL and i.sources[1] == constant(_NEUTRAL[i.opcode], i.type)


def _value_of(i: Instruction) -> Constant | None:
    old = i.source_type or i.type
    if not (i.type.is_float or old.is_float) or i.opcode not in _FOLDED:
        return None
    sources = [source for source in i.sources if isinstance(source, Constant)]
    if len(sources) < len(i.sources):
        return None
    try:
        numbers = [_number(each) if old.is_float else each.number(old) for each in sources]
        result = _computed(i, numbers)
        if result and result.family is not Family.BOOL and i.type.is_float:
            _number(result)
    except (ArithmeticError, ValueError):
        return None
    return result


def _number(value: Constant) -> float:
    number = value.real
    if math.isnan(number) or 0 < abs(number) < smallest_normal(value.family).real:
        raise ValueError("Gen's modes decide what becomes of it")
    return number


def _computed(i: Instruction, numbers: list[float]) -> Constant | None:
    if i.opcode in COMPARISONS:
        compare: Callable[..., int] = ON_INTEGERS[i.opcode]
        return constant(compare(*numbers), Type.BOOL)
    if i.opcode is Opcode.MAD:
        a, b, addend = numbers
        return _rounded_once(a, b, addend, i.type)
    if i.opcode in (Opcode.CVT, Opcode.SAT_CVT):
        (number,) = numbers
        if not i.type.is_float:
            whole = constant(number, i.type)
            return whole if whole.number(i.type) == int(number) else None
        if i.opcode is Opcode.SAT_CVT:
            number = min(number, 1) if number > 0 else 0
        return constant(number, i.type) if float(number) == number else None
    formula = _FORMULAS[i.type].get(i.opcode)
    return constant(formula(*numbers), i.type) if formula else None


def _rounded_once(a: float, b: float, addend: float, type: Type) -> Constant:
    from fractions import Fraction  # few kernels get here, and it takes time to load

    exact = Fraction(a) * Fraction(b) + Fraction(addend)
    nearest = float(exact) if exact else a * b + addend  # which has a zero's sign
    is_even = constant(nearest, Type.DOUBLE).bits % 2 == 0
    if type is not Type.DOUBLE and nearest != exact and is_even:
        # Its odd neighbour cannot lie halfway between two narrower numbers.
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return constant(nearest, type)
