"""The results of every instruction that neither branches nor touches memory.

Every rounding is the simulator's.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial

import llvmlite.binding as llvm
import numpy as np

from backend.base.errors import InternalError
from backend.diagnose.interpreter.lanes import Lanes, Mask, OperationContext, bits_dtype, dtype_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, PRESCANS, REDUCTIONS, Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import negation_zero
from backend.isa.opcodes import MathFunction
from backend.sim.cache import warm_up

_COMPARISONS: dict[Opcode, np.ufunc] = {
    Opcode.EQ: np.equal,
    Opcode.NE: np.not_equal,
    Opcode.LT: np.less,
    Opcode.LE: np.less_equal,
    Opcode.GT: np.greater,
    Opcode.GE: np.greater_equal,
}
_WRAPPING: dict[Opcode, np.ufunc] = {
    Opcode.ADD: np.add,
    Opcode.SUB: np.subtract,
    Opcode.MUL: np.multiply,
    Opcode.AND: np.bitwise_and,
    Opcode.OR: np.bitwise_or,
    Opcode.XOR: np.bitwise_xor,
    Opcode.MIN: np.minimum,
    Opcode.MAX: np.maximum,
}
_ON_ROWS_OF_BITS: dict[Opcode, Callable[[Lanes], Lanes]] = {  # each row has its lowest bit first
    Opcode.BFREV: lambda rows: np.packbits(rows[:, ::-1], bitorder="little").view(np.uint32),
    Opcode.CBIT: lambda rows: rows.sum(axis=1),
    Opcode.FBL: lambda rows: np.where(rows.any(axis=1), rows.argmax(axis=1), -1),
    Opcode.LZD: lambda rows: np.where(rows.any(axis=1), rows[:, ::-1].argmax(axis=1), 32),
}
_PLAIN: dict[Opcode, Callable[..., Lanes]] = {
    Opcode.ADD: np.add,
    Opcode.SUB: np.subtract,
    Opcode.MUL: np.multiply,
    Opcode.RNDD: np.floor,
    Opcode.RNDE: np.rint,
    Opcode.RNDU: np.ceil,
    Opcode.RNDZ: np.trunc,
}
_MATH_UNIT: dict[Opcode, Callable[..., Lanes]] = {
    Opcode.DIV: lambda a, b: a * (1 / b),
    Opcode.RCP: lambda a: 1 / a,
    Opcode.SQR: np.sqrt,
    Opcode.RSQ: lambda a: 1 / np.sqrt(a.astype(np.float64)),
}
_LIBRARY_NAMES = {
    Opcode.SIN: "sin",
    Opcode.COS: "cos",
    Opcode.LOG: "log2",
    Opcode.EXP: "exp2",
    Opcode.POW: "pow",
}
_EXPANDED = {Opcode.DIV: MathFunction.FDIV, Opcode.POW: MathFunction.POW}
_SMALLEST_NORMAL = np.finfo(np.float32).smallest_normal


def evaluate(c: OperationContext, i: Instruction, sources: list[Lanes]) -> list[Lanes]:
    return _bitcast(i, sources) if i.opcode is Opcode.BITCAST else [_result(c, i, sources)]


def _result(c: OperationContext, i: Instruction, sources: list[Lanes]) -> Lanes:
    opcode = i.opcode
    if opcode is Opcode.MOV:
        return sources[0]
    if opcode in _COMPARISONS:
        a, b = (_as_floats(c, i.type, each) for each in sources)
        return np.asarray(_COMPARISONS[opcode](a, b)).view(np.uint8)
    if opcode is Opcode.SEL:
        return np.where(sources[0].view(np.bool_), *sources[1:])
    if opcode is Opcode.CVT or opcode is Opcode.SAT_CVT:
        has_float = i.type.is_float or (i.source_type and i.source_type.is_float)
        return _convert(c, i, *sources) if has_float else _resize(i, *sources)
    if opcode is Opcode.SIMD_SHUFFLE:
        return _shuffle(c, i, *sources)
    if opcode in ACROSS_LANES:
        return _combine_lanes(c, i, *sources)
    if opcode is Opcode.SUB and i.type.is_float and i.sources[0] == negation_zero(i.type):
        return sources[1] ^ sign_bit(i.type)
    return _arithmetic(c, i, opcode, *sources)


def _arithmetic(c: OperationContext, i: Instruction, opcode: Opcode, *sources: Lanes) -> Lanes:
    if i.type.is_float:
        return float_operation(c, i.type, opcode, *sources)
    return _integer_operation(c, i, opcode, *sources)


def _shuffle(c: OperationContext, i: Instruction, value: Lanes, lane: Lanes) -> Lanes:
    chosen = np.arange(value.size) // c.simd * c.simd + lane % c.simd
    return c.unspecified(i, value[chosen], ~c.mask[chosen], "a shuffle from a lane that is off")


def _identity(i: Instruction, opcode: Opcode) -> Lanes:
    dtype = dtype_of(i.type)
    if opcode is Opcode.ADD:
        return np.zeros(1, dtype)
    if i.type.is_float:
        return np.array([np.inf if opcode is Opcode.MIN else -np.inf], dtype)
    return np.array([np.iinfo(dtype).max if opcode is Opcode.MIN else np.iinfo(dtype).min], dtype)


def _combine_lanes(c: OperationContext, i: Instruction, value: Lanes) -> Lanes:
    """A float sum depends on its order, so these keep to the trees that Gen code uses."""
    opcode = Opcode[i.opcode.name.rpartition("_")[2]]
    identity = _identity(i, opcode).view(value.dtype)
    rows = np.where(c.mask, value, identity).reshape(-1, c.simd)
    if i.opcode in REDUCTIONS:
        while half := rows.shape[1] // 2:
            rows = _arithmetic(c, i, opcode, rows[:, half:], rows[:, :half])
        return np.repeat(rows, c.simd)
    if i.opcode in PRESCANS:
        rows = np.roll(rows, 1, axis=1)
        rows[:, 0] = identity
    for half in (1 << power for power in range(c.simd.bit_length() - 1)):
        blocks = rows.reshape(-1, 2, half)
        blocks[:, 1] = _arithmetic(c, i, opcode, blocks[:, 0, -1:], blocks[:, 1])
    return rows.reshape(-1)


def _integer_operation(
    c: OperationContext, i: Instruction, opcode: Opcode, *sources: Lanes
) -> Lanes:
    dtype = dtype_of(i.type)
    bits = sources[0].dtype
    a = sources[0].view(dtype)
    b = sources[-1].view(dtype)
    result: Lanes
    if opcode in _WRAPPING:
        result = _WRAPPING[opcode](a, b)
    elif opcode in (Opcode.SHL, Opcode.SHR, Opcode.ASR):
        result = _shift(c, i, *sources)
    elif opcode in (Opcode.DIV, Opcode.REM):
        result = _divide(c, i, a, b)
    elif opcode is Opcode.ABS:
        result = np.abs(a.view(dtype_of(integer(i.type.family))))
    elif opcode is Opcode.MUL_HI:
        result = (_exact(a) * _exact(b) >> int(i.type.family)).astype(dtype)
    elif opcode in (Opcode.ADDSAT, Opcode.SUBSAT):
        exact = _exact(a) + _exact(b) if opcode is Opcode.ADDSAT else _exact(a) - _exact(b)
        result = _clamped(exact, i.type)
    else:
        rows = np.unpackbits(np.ascontiguousarray(a).view(np.uint8), bitorder="little")
        result = _ON_ROWS_OF_BITS[opcode](rows.reshape(-1, 32)).astype(bits)
    return result.view(bits)


def _resize(i: Instruction, value: Lanes) -> Lanes:
    """CVT and SAT_CVT between integers."""
    number = value.view(dtype_of(i.source_type or i.type))
    if i.opcode is Opcode.SAT_CVT:
        number = _clamped(_exact(number), i.type)
    return number.astype(bits_dtype(i.type.family))


def _bitcast(i: Instruction, sources: list[Lanes]) -> list[Lanes]:
    parts = np.stack(sources, axis=1).view(bits_dtype(i.type.family))
    return [np.ascontiguousarray(column) for column in parts.T]


def _exact(numbers: Lanes) -> Lanes:
    """In a type where a sum or product of two cannot overflow."""
    return numbers.astype(np.int64 if numbers.itemsize < 4 else object)


def _clamped(exact: Lanes, type: Type) -> Lanes:
    limits = np.iinfo(dtype_of(type))
    most = limits.max if exact.dtype == object else min(limits.max, np.iinfo(np.int64).max)
    return np.asarray(np.clip(exact, limits.min, most)).astype(limits.dtype)


def _shift(c: OperationContext, i: Instruction, value: Lanes, count: Lanes) -> Lanes:
    family = i.type.family
    number = value.view(dtype_of(integer(family, signed=i.opcode is Opcode.ASR)))
    places = (count & max(family, Family.DWORD) - 1).astype(number.dtype)
    result = (number << places if i.opcode is Opcode.SHL else number >> places).view(value.dtype)
    return c.unspecified(i, result, count >= int(family), "a shift by the type's width or more")


def _divide(c: OperationContext, i: Instruction, a: Lanes, b: Lanes) -> Lanes:
    """The quotient is rounded toward zero."""
    bits = bits_dtype(i.type.family)
    by_zero = b == 0
    whole, rest = np.divmod(np.abs(a).view(bits), np.abs(b).view(bits) | by_zero)
    if i.opcode is Opcode.DIV:
        result = np.where(by_zero, ~np.zeros_like(whole), np.where((a ^ b) < 0, -whole, whole))
    else:
        result = np.where(by_zero, a.view(bits), np.where(a < 0, -rest, rest))
    result = c.unspecified(i, result, by_zero, "an integer division by zero")
    if i.type.is_signed:
        overflows = (a == np.iinfo(a.dtype).min) & (b == -1)
        result = c.unspecified(i, result, overflows, "a division of the lowest integer by -1")
    return result


def float_operation(c: OperationContext, type: Type, opcode: Opcode, *sources: Lanes) -> Lanes:
    if opcode is Opcode.ABS:
        return sources[0] & sign_bit(type) - 1
    if opcode in (Opcode.MIN, Opcode.MAX):
        return _extreme(c, type, opcode, *sources)
    if opcode in _EXPANDED and type is not Type.DOUBLE and _lacks(c, opcode):
        return _in_steps(c, type, opcode, *sources)
    numbers = [_as_floats(c, type, source) for source in sources]
    if opcode is Opcode.MAD:
        result = _multiply_add(c.mask, *numbers)
    elif opcode is Opcode.DIV and type is Type.DOUBLE:  # a math macro, which rounds correctly
        result = numbers[0] / numbers[1]
    elif opcode in _PLAIN:
        result = _PLAIN[opcode](*numbers)
    else:
        result = _math(c.mask, opcode, numbers)
    return _as_bits(c, type, result)


def _lacks(c: OperationContext, opcode: Opcode) -> bool:
    return _EXPANDED[opcode] not in c.target.math_functions


def _in_steps(c: OperationContext, type: Type, opcode: Opcode, *sources: Lanes) -> Lanes:
    """Each step rounds, so the bits depend on whether the math unit has the function."""
    step = partial(float_operation, c, Type.FLOAT)
    x, y = (each.view(dtype_of(type)).astype(np.float32).view(np.uint32) for each in sources)
    if opcode is Opcode.DIV:
        result = step(Opcode.MUL, x, step(Opcode.RCP, y))
    else:
        result = step(Opcode.EXP, step(Opcode.MUL, step(Opcode.LOG, x), y))
    return _as_bits(c, type, result.view(np.float32))


def sign_bit(type: Type) -> int:
    return 1 << type.family - 1


def _as_floats(c: OperationContext, type: Type, bits: Lanes) -> Lanes:
    """As arithmetic and comparisons read them."""
    numbers = bits.view(dtype_of(type))
    return _flushed(numbers) if c.flushes_denormals and type is Type.FLOAT else numbers


def _convert(c: OperationContext, i: Instruction, value: Lanes) -> Lanes:
    """CVT and SAT_CVT from or to a float. Those from or to a half keep denormals in every mode."""
    old = i.source_type or i.type
    new = i.type
    saturates = i.opcode is Opcode.SAT_CVT
    if old is new and not saturates:
        return value
    number = value.view(dtype_of(old)) if new is Type.HALF else _as_floats(c, old, value)
    if not new.is_float:
        result, fits = _to_integer(number, new)
        what = f"a conversion to {new.text} of a float that is out of its range"
        return result if saturates else c.unspecified(i, result, ~fits, what)
    if saturates:
        number = np.where(number > 0, np.minimum(number, 1), 0)
    return _as_bits(c, new, number)


def _flushed(numbers: Lanes) -> Lanes:
    return np.where(np.abs(numbers) < _SMALLEST_NORMAL, numbers * 0, numbers)


def _as_bits(c: OperationContext, type: Type, numbers: Lanes) -> Lanes:
    rounded = _as_floats(c, type, numbers.astype(dtype_of(type), copy=False))
    return _with_chosen_nans(c, type, rounded)


def _with_chosen_nans(c: OperationContext, type: Type, numbers: Lanes) -> Lanes:
    bits = numbers.view(bits_dtype(type.family))
    sets = c.choices.sets_free_bits
    if sets is None:
        return bits
    plain = np.array(np.nan, numbers.dtype).view(bits.dtype)
    return np.where(np.isnan(numbers), plain | type.family.mask if sets else plain, bits)


def _extreme(c: OperationContext, type: Type, opcode: Opcode, first: Lanes, second: Lanes) -> Lanes:
    a = first.view(dtype_of(type))
    b = second.view(dtype_of(type))
    wins = (a < b if opcode is Opcode.MIN else a >= b) | (np.isnan(b) & ~np.isnan(a))
    result = np.where(wins, first, second)
    if c.choices.sets_free_bits is not None:  # 0 and -0 are equal, so either may win
        chosen = first | second if c.choices.sets_free_bits else first & second
        result = np.where(a == b, chosen, result)
    return _with_chosen_nans(c, type, result.view(a.dtype))


def _to_integer(number: Lanes, type: Type) -> tuple[Lanes, Mask]:
    """Truncated and clamped, with 0 for a NaN; and the lanes where truncating was enough."""
    whole = np.trunc(number.astype(np.float64))
    limits = np.iinfo(dtype_of(type))
    too_low = whole < limits.min
    too_high = whole >= float(limits.max + 1)
    fits = ~(too_low | too_high | np.isnan(whole))
    result = np.where(fits, whole, 0).astype(limits.dtype)
    result[too_low] = limits.min
    result[too_high] = limits.max
    return result.view(bits_dtype(type.family)), fits


def _multiply_add(mask: Mask, a: Lanes, b: Lanes, addend: Lanes) -> Lanes:
    """A double that rounds to the sources' type as the exact result would."""
    if a.dtype == np.float64:
        return _call("fma", mask, a, b, addend)
    product = a.astype(np.float64) * b
    addend = addend.astype(np.float64)
    total = product + addend
    share = total - product
    lost = (product - (total - share)) + (addend - share)
    # If the sum was rounded, its odd neighbour cannot lie halfway between two narrower numbers.
    is_even = total.view(np.uint64) & 1 == 0
    must_move = is_even & np.isfinite(total) & (lost != 0)
    return np.where(must_move, np.nextafter(total, lost * np.inf), total)


def _math(mask: Mask, opcode: Opcode, numbers: list[Lanes]) -> Lanes:
    """The math unit has no halves: they pass through floats."""
    precision = np.promote_types(numbers[0].dtype, np.float32)
    first, *rest = (each.astype(precision, copy=False) for each in numbers)
    if opcode in _MATH_UNIT:
        return _MATH_UNIT[opcode](first, *rest).astype(precision)
    first = np.abs(first) if opcode is Opcode.POW else first
    return _call(_LIBRARY_NAMES[opcode], mask, first, *rest).astype(precision)


def _call(name: str, mask: Mask, *numbers: Lanes) -> Lanes:
    result = np.zeros(mask.size)
    function = _library_function(name, len(numbers))
    result[mask] = [*map(function, *(each[mask].tolist() for each in numbers))]
    return result


@cache
def _library_function(name: str, source_count: int) -> Callable[..., float]:
    """The very function that the simulator's core is linked to. numpy's may differ in a bit."""
    warm_up()
    address = llvm.address_of_symbol(name)
    if not address:
        raise InternalError(f"the simulator's math function {name} cannot be found")
    return ctypes.PYFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * source_count)(address)
