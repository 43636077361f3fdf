"""The builtins that are one Gen instruction, or a few. Each is given one component at a time."""

import re
from collections.abc import Callable, Sequence

from backend.frontend.builtins.integer_intrinsics import count_bits, funnel_shift
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.integers import Integers
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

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
    "native_sqrt": Opcode.SQR,
    "native_rsqrt": Opcode.RSQ,
    "native_recip": Opcode.RCP,
    "native_divide": Opcode.DIV,
    "native_sin": Opcode.SIN,
    "native_cos": Opcode.COS,
    "native_log2": Opcode.LOG,
    "native_exp2": Opcode.EXP,
    "native_powr": Opcode.POW,
    "__divide": Opcode.DIV,
}
_INTEGER = {
    "min": Opcode.MIN,
    "max": Opcode.MAX,
    "add_sat": Opcode.ADDSAT,
    "sub_sat": Opcode.SUBSAT,
    "mul_hi": Opcode.MUL_HI,
}
_BIT_COUNTS = {"popcount": "ctpop", "clz": "ctlz", "ctz": "cttz"}
_PLAIN_CONVERSION = re.compile(r"convert_(u?)(char|short|int|long|half|float|double)\d*")
_CONVERTED = {"char": "INT8", "short": "INT16", "int": "INT32", "long": "INT64"}

Formula = Callable[[Emitter, Sequence[Value]], Value]


def formula_for(name: str, type: Type) -> Formula | None:
    """`type` is that of the first argument."""
    opcodes = _INTEGER
    if type.is_float:
        opcodes = _ANY_FLOAT if type is Type.DOUBLE else _ANY_FLOAT | _UP_TO_FLOAT
    if name in opcodes:
        return lambda b, x: b.op(opcodes[name], type, *x)
    if name == "clamp":
        return lambda b, x: b.op(Opcode.MIN, type, b.op(Opcode.MAX, type, x[0], x[1]), x[2])
    if conversion := _PLAIN_CONVERSION.fullmatch(name):
        new = Type[(conversion[1] + _CONVERTED.get(conversion[2], conversion[2])).upper()]
        if new.is_integer and type.is_integer:
            return lambda b, x: b.resize(x[0], new.family, type.is_signed)
        return lambda b, x: b.convert(new, type, x[0])
    if type.is_float:
        return _copy_sign if name == "copysign" else None
    return _integer_formula(name, type)


def _integer_formula(name: str, type: Type) -> Formula | None:
    if name == "abs":
        return lambda b, x: b.op(Opcode.ABS, type, *x) if type.is_signed else x[0]
    if name in _BIT_COUNTS:
        return lambda b, x: count_bits(Integers(b, type.family), _BIT_COUNTS[name], (x[0],))[0]
    if name == "rotate":
        return lambda b, x: funnel_shift(
            Integers(b, type.family), "fshl", (x[0],), (x[0],), (x[1],)
        )[0]
    return None


def _copy_sign(b: Emitter, values: Sequence[Value]) -> Value:
    magnitude, sign = values
    family: Family = magnitude.family
    bits, sign_bit = integer(family, signed=False), Constant(1 << family - 1, family)
    low = b.op(Opcode.AND, bits, magnitude, sign_bit.bits - 1)
    return b.op(Opcode.OR, bits, low, b.op(Opcode.AND, bits, sign, sign_bit))
