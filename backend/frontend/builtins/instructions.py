"""The builtins that are one Gen instruction, or a few. Each is given one component at a time."""

import math
from collections.abc import Callable, Sequence

from backend.frontend.builtins.integer_intrinsics import count_bits, funnel_shift
from backend.frontend.translate.datum import FLOAT_TYPES
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.integers import Integers
from backend.frontend.translate.operations import float_comparison
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value, constant

_ANY_FLOAT = {
    "fabs": Opcode.ABS,
    "fmin": Opcode.MIN,
    "fmax": Opcode.MAX,
    "min": Opcode.MIN,
    "max": Opcode.MAX,
    "fma": Opcode.MAD,
    "mad": Opcode.MAD,
}
# Gen has these for float alone. A half goes through float, and a double to the library.
_UP_TO_FLOAT = {
    "floor": Opcode.RNDD,
    "ceil": Opcode.RNDU,
    "rint": Opcode.RNDE,
    "trunc": Opcode.RNDZ,
    "sqrt": Opcode.SQR,
    "rsqrt": Opcode.RSQ,
    "exp2": Opcode.EXP,
    "native_sqrt": Opcode.SQR,
    "native_rsqrt": Opcode.RSQ,
    "native_recip": Opcode.RCP,
    "native_divide": Opcode.DIV,
    "native_sin": Opcode.SIN,
    "native_cos": Opcode.COS,
    "native_log2": Opcode.LOG,
    "native_exp2": Opcode.EXP,
    "native_powr": Opcode.POW,
}
_INTEGER = {
    "min": Opcode.MIN,
    "max": Opcode.MAX,
    "add_sat": Opcode.ADDSAT,
    "sub_sat": Opcode.SUBSAT,
    "mul_hi": Opcode.MUL_HI,
}
_BIT_COUNTS = {"popcount": "ctpop", "clz": "ctlz", "ctz": "cttz"}

Formula = Callable[[Emitter, Sequence[Value]], Value]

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


def formula_for(name: str, type: Type) -> Formula | None:
    """`type` is that of the first argument."""
    opcodes = _INTEGER
    if type.is_float:
        opcodes = _ANY_FLOAT if type is Type.DOUBLE else _ANY_FLOAT | _UP_TO_FLOAT
    if name in opcodes:
        return lambda b, x: b.op(opcodes[name], type, *x)
    if name == "clamp":
        return lambda b, x: _clamp(b, type, *x)
    if name == "__square":
        return lambda b, x: b.op(Opcode.MUL, type, x[0], x[0])
    if name == "bitselect":
        return _select_bits
    if type.is_float:
        return _copy_sign if name == "copysign" else _float_test(name, type)
    return _integer_formula(name, type)


def _clamp(b: Emitter, type: Type, value: Value, low: Value, high: Value) -> Value:
    if type.is_float and (low, high) == (constant(0, type), constant(1, type)):
        return b.saturate(type, type, value)
    return b.op(Opcode.MIN, type, b.op(Opcode.MAX, type, value, low), high)


def _select_bits(b: Emitter, values: Sequence[Value]) -> Value:
    if_clear, if_set, mask = values
    bits = integer(mask.family)
    changes = b.op(Opcode.AND, bits, b.op(Opcode.XOR, bits, if_clear, if_set), mask)
    return b.op(Opcode.XOR, bits, if_clear, changes)


def _integer_formula(name: str, type: Type) -> Formula | None:
    if name == "abs":
        return lambda b, x: b.op(Opcode.ABS, type, *x) if type.is_signed else x[0]
    if name in _BIT_COUNTS:
        return lambda b, x: count_bits(Integers(b, type.family), _BIT_COUNTS[name], (x[0],))[0]
    if name == "rotate":
        return lambda b, x: funnel_shift(
            Integers(b, type.family), "fshl", (x[0],), (x[0],), (x[1],)
        )[0]
    if name == "upsample":
        return lambda b, x: b.join((x[1], x[0]))
    if name == "nan":
        quiet = constant(math.nan, FLOAT_TYPES[type.family])
        return lambda b, x: b.op(Opcode.OR, type, x[0], quiet)
    return None


def _copy_sign(b: Emitter, values: Sequence[Value]) -> Value:
    magnitude, sign = values
    family: Family = magnitude.family
    bits = integer(family, signed=False)
    sign_bit = Constant(1 << family - 1, family)
    low = b.op(Opcode.AND, bits, magnitude, sign_bit.bits - 1)
    return b.op(Opcode.OR, bits, low, b.op(Opcode.AND, bits, sign, sign_bit))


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


def _float_test(name: str, type: Type) -> Formula | None:
    if name in _PREDICATES:
        return lambda b, x: float_comparison(b, _PREDICATES[name], type, *x)
    if name in _TESTS:
        return lambda b, x: _TESTS[name](b, type, *x)
    return None
