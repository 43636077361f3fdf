"""`convert_*`, with every rounding and saturation."""

from backend.base.errors import UnsupportedError
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.overloads import scalar_builtin
from backend.frontend.llvm import types
from backend.frontend.mangling import C_NAMES, VECTOR_WIDTHS
from backend.frontend.translate.datum import FLOAT_TYPES, Datum, family_holding
from backend.frontend.translate.emitter import Emitter
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Value

CONVERSIONS = Handlers()

# Each suffix, and the builtin that rounds so to a whole number. A plain conversion truncates.
ROUNDINGS = {"": None, "_rtz": None, "_rte": "rint", "_rtp": "ceil", "_rtn": "floor"}

_MAGNITUDE_BITS = 0x7FFF_FFFF  # of a float
_LEAST_NORMAL_BITS = 0x0080_0000

_RESULT_TYPES = {
    f"convert_{name}{width}{saturation}{rounding}": type
    for type, name in C_NAMES.items()
    for width in ("", *VECTOR_WIDTHS)
    for saturation in ("", "_sat")
    for rounding in ROUNDINGS
}


def rounding_of(name: str) -> str:
    return name[-4:] if name[-4:] in ROUNDINGS else ""


@CONVERSIONS.of(*_RESULT_TYPES)
def _convert(call: Call) -> Datum:
    b = call.b
    new = _RESULT_TYPES[call.name]
    old = call.scalar()
    rounding = rounding_of(call.name)

    def convert(x: Value) -> Value:
        if new.is_float:
            return to_float(b, new, old, x, rounding)
        if old.is_float and (to_whole := ROUNDINGS[rounding]):
            x = scalar_builtin(call, to_whole, old, x)
        if "_sat" in call.name:
            return _saturated(b, new, old, x)
        return b.convert(new, old, x) if old.is_float else b.resize(x, new.family, old.is_signed)

    return call.result(*map(convert, call.data()[0].leaves))


@CONVERSIONS.of("llvm.fptosi.sat", "llvm.fptoui.sat")
def _saturating_intrinsic(call: Call) -> Datum:
    b = call.b
    (operand,) = call.data()
    bits = types.element_of(call.type).bits
    if not 1 < bits <= Family.QWORD:
        raise UnsupportedError(f"converting between floats and {bits}-bit integers is unsupported")
    old = FLOAT_TYPES[operand.element.bits]
    new = integer(family_holding(bits), "si" in call.name)

    def convert(x: Value) -> Value:
        x = _saturated(b, new, old, x)
        largest = (1 << bits - new.is_signed) - 1
        if bits == new.family:
            return x
        smallest = ~largest if new.is_signed else 0
        x = b.op(Opcode.MAX, new, b.op(Opcode.MIN, new, x, largest), smallest)
        return b.op(Opcode.AND, new, x, (1 << bits) - 1)

    return call.result(*map(convert, operand.leaves))


def _saturated(b: Emitter, new: Type, old: Type, x: Value) -> Value:
    """`new` is an integer type."""
    if old is Type.HALF:
        x = b.convert(Type.FLOAT, old, x)
        old = Type.FLOAT
    if old.is_integer and _value_bits(new) >= _value_bits(old):
        x = b.op(Opcode.MAX, old, x, 0) if old.is_signed and not new.is_signed else x
        return b.resize(x, new.family, old.is_signed)
    # Intel's compiler trusts `mov (sat)` with a negative float only for uchar and ushort.
    if old.is_float and not new.is_signed and max(old.family, 2 * new.family) > Family.DWORD:
        x = b.op(Opcode.MAX, old, x, 0)
    if old.family is Family.QWORD and new.family < Family.DWORD:  # too far for one move
        middle = integer(Family.DWORD, new.is_signed)
        x = b.saturate(middle, old, x)
        old = middle
    return b.saturate(new, old, x)


def _value_bits(type: Type) -> int:
    return type.family - type.is_signed


def _made_normal(b: Emitter, x: Value) -> Value:
    """A denormal float may be flushed. A tiny normal one rounds to the same half, and is not."""
    magnitude = b.op(Opcode.AND, Type.UINT32, x, _MAGNITUDE_BITS)
    one_less = b.op(Opcode.SUB, Type.UINT32, magnitude, 1)  # zero wraps to the largest
    is_denormal = b.op(Opcode.LT, Type.UINT32, one_less, _LEAST_NORMAL_BITS - 1)
    normal = b.op(Opcode.OR, Type.UINT32, x, _LEAST_NORMAL_BITS)
    return b.op(Opcode.SEL, Type.UINT32, is_denormal, normal, x)


def to_float(b: Emitter, new: Type, old: Type, x: Value, rounding: str) -> Value:
    """Gen rounds to nearest. If that went the wrong way, the result is the float next to it."""
    is_exact = old.family < new.family or old is new
    if is_exact or rounding in ("", "_rte"):
        return b.convert(new, old, x)
    if new is Type.HALF and old is not Type.FLOAT:  # rounding twice in one direction does no harm
        single = to_float(b, Type.FLOAT, old, x, rounding)
        single = _made_normal(b, single) if old.is_float else single
        return to_float(b, new, Type.FLOAT, single, rounding)
    nearest = b.convert(new, old, x)
    bits = integer(new.family)
    back = b.convert(old, new, nearest) if old.is_float else _saturated(b, old, new, nearest)
    grew, shrank = (b.op(opcode, old, back, x) for opcode in (Opcode.GT, Opcode.LT))
    if old.is_integer:  # the largest integers round to a float that cannot be converted back
        is_beyond = b.op(Opcode.GE, new, nearest, 2.0 ** _value_bits(old))
        grew = b.op(Opcode.OR, Type.BOOL, grew, is_beyond)
    # Adding to a float's bits moves it away from zero.
    upwards = b.op(Opcode.OR, bits, b.op(Opcode.ASR, bits, nearest, new.family - 1), 1)
    if rounding == "_rtp":
        is_wrong = shrank
        nudge = upwards
    elif rounding == "_rtn":
        is_wrong = grew
        nudge = b.negate(bits, upwards)
    else:
        is_negative = b.op(Opcode.LT, bits, nearest, 0)
        is_wrong = b.op(Opcode.SEL, Type.BOOL, is_negative, shrank, grew)
        nudge = b.op(Opcode.MOV, bits, -1)
    return b.op(Opcode.SEL, bits, is_wrong, b.op(Opcode.ADD, bits, nearest, nudge), nearest)
