"""The builtins that are one Gen instruction, or a few. Each is given one component at a time."""

import math
from collections.abc import Sequence

from backend.frontend.builtins.integer_intrinsics import count_bits, funnel_shift
from backend.frontend.translate.datum import FLOAT_TYPES
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.integers import Integers
from backend.frontend.translate.operations import float_comparison
from backend.ir.opcodes import Opcode
from backend.ir.types import Type, integer
from backend.ir.values import Value, constant, smallest_normal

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


def apply_formula(b: Emitter, name: str, type: Type, x: Sequence[Value]) -> Value | None:
    """None, with nothing emitted, if the builtin has none. `type` is that of the first argument."""
    opcodes = _INTEGER
    if type.is_float:
        opcodes = _ANY_FLOAT if type is Type.DOUBLE else _ANY_FLOAT | _UP_TO_FLOAT
    if name in opcodes:
        return b.op(opcodes[name], type, *x)
    if name == "clamp":
        return _clamp(b, type, *x)
    if name == "__square":
        return b.op(Opcode.MUL, type, x[0], x[0])
    if name == "bitselect":
        return _select_bits(b, *x)
    return (_float_formula if type.is_float else _integer_formula)(b, name, type, x)


def _clamp(b: Emitter, type: Type, value: Value, low: Value, high: Value) -> Value:
    if type.is_float and (low, high) == (constant(0, type), constant(1, type)):
        return b.saturate(type, type, value)
    return b.op(Opcode.MIN, type, b.op(Opcode.MAX, type, value, low), high)


def _select_bits(b: Emitter, if_clear: Value, if_set: Value, mask: Value) -> Value:
    bits = integer(mask.family)
    changes = b.op(Opcode.AND, bits, b.op(Opcode.XOR, bits, if_clear, if_set), mask)
    return b.op(Opcode.XOR, bits, if_clear, changes)


def _integer_formula(b: Emitter, name: str, type: Type, x: Sequence[Value]) -> Value | None:
    if name == "abs":
        return b.op(Opcode.ABS, type, *x) if type.is_signed else x[0]
    if name in _BIT_COUNTS:
        return count_bits(Integers(b, type.family), _BIT_COUNTS[name], (x[0],))[0]
    if name == "rotate":
        return funnel_shift(Integers(b, type.family), "fshl", (x[0],), (x[0],), (x[1],))[0]
    if name == "upsample":
        return b.join((x[1], x[0]))
    if name == "nan":
        return b.op(Opcode.OR, type, x[0], constant(math.nan, FLOAT_TYPES[type.family]))
    return None


def _float_formula(b: Emitter, name: str, type: Type, x: Sequence[Value]) -> Value | None:
    def compare_magnitude(opcode: Opcode, limit: Value | float) -> Value:
        return b.op(opcode, type, b.op(Opcode.ABS, type, *x), limit)

    if name in _PREDICATES:
        return float_comparison(b, _PREDICATES[name], type, *x)
    match name:
        case "copysign":
            return _copy_sign(b, *x)
        case "signbit":
            return b.op(Opcode.LT, integer(type.family), *x, 0)
        case "isnan":
            return b.op(Opcode.NE, type, *x, *x)
        case "isinf" | "isfinite":
            return compare_magnitude(Opcode.EQ if name == "isinf" else Opcode.LT, math.inf)
        case "isnormal":
            is_large_enough = compare_magnitude(Opcode.GE, smallest_normal(type.family))
            is_finite = compare_magnitude(Opcode.LT, math.inf)
            return b.op(Opcode.AND, Type.BOOL, is_large_enough, is_finite)
    return None


def _copy_sign(b: Emitter, magnitude: Value, sign: Value) -> Value:
    bits = integer(magnitude.family, signed=False)
    sign_bit = 1 << magnitude.family - 1
    low = b.op(Opcode.AND, bits, magnitude, sign_bit - 1)
    return b.op(Opcode.OR, bits, low, b.op(Opcode.AND, bits, sign, sign_bit))
