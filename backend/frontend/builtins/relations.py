"""The builtins that test floats. Each formula gives a bool for one component."""

import math
from collections.abc import Callable, Sequence

from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.operations import float_comparison
from backend.ir.opcodes import Opcode
from backend.ir.types import Type, integer
from backend.ir.values import Constant, Value

_FRACTION_BITS = {Type.HALF: 10, Type.FLOAT: 23, Type.DOUBLE: 52}
_PREDICATES = {
    "isequal": "oeq",
    "isnotequal": "une",
    "isgreater": "ogt",
    "isgreaterequal": "oge",
    "isless": "olt",
    "islessequal": "ole",
    "islessgreater": "one",
    "isordered": "ord",
    "isunordered": "uno",
}


def smallest_normal(type: Type) -> Constant:
    return Constant(1 << _FRACTION_BITS[type], type.family)


def _compare_magnitude(b: Emitter, opcode: Opcode, type: Type, x: Value, y: Value | float) -> Value:
    return b.op(opcode, type, b.op(Opcode.ABS, type, x), y)


def _is_normal(b: Emitter, type: Type, x: Value) -> Value:
    is_large_enough = _compare_magnitude(b, Opcode.GE, type, x, smallest_normal(type))
    return b.op(Opcode.AND, Type.BOOL, is_large_enough, _TESTS["isfinite"](b, type, x))


_TESTS: dict[str, Callable[[Emitter, Type, Value], Value]] = {
    "isnan": lambda b, type, x: b.op(Opcode.NE, type, x, x),
    "isinf": lambda b, type, x: _compare_magnitude(b, Opcode.EQ, type, x, math.inf),
    "isfinite": lambda b, type, x: _compare_magnitude(b, Opcode.LT, type, x, math.inf),
    "isnormal": _is_normal,
    "signbit": lambda b, type, x: b.op(Opcode.LT, integer(type.family), x, 0),
}


def float_test(name: str, type: Type) -> Callable[[Emitter, Sequence[Value]], Value] | None:
    if name in _PREDICATES:
        return lambda b, x: float_comparison(b, _PREDICATES[name], type, *x)
    if name in _TESTS:
        return lambda b, x: _TESTS[name](b, type, *x)
    return None
