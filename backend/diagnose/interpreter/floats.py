"""What each opcode computes from floats. Every rounding is the simulator's."""

import ctypes
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm
import numpy as np

from backend.base.errors import InternalError
from backend.diagnose.interpreter.lanes import Lanes, Mask, OperationContext, bits_dtype, dtype_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Type
from backend.sim.cache import warm_up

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
_SMALLEST_NORMAL = np.finfo(np.float32).smallest_normal


def float_operation(c: OperationContext, type: Type, opcode: Opcode, *sources: Lanes) -> Lanes:
    if opcode is Opcode.ABS:
        return sources[0] & sign_bit(type) - 1
    if opcode in (Opcode.MIN, Opcode.MAX):
        return _extreme(c, type, opcode, *sources)
    numbers = [as_floats(c, type, source) for source in sources]
    if opcode is Opcode.MAD:
        result = _multiply_add(c.mask, *numbers)
    elif opcode is Opcode.DIV and type is Type.DOUBLE:  # a math macro, which rounds correctly
        result = numbers[0] / numbers[1]
    elif opcode in _PLAIN:
        result = _PLAIN[opcode](*numbers)
    else:
        result = _math(c.mask, opcode, numbers)
    return _as_bits(c, type, result)


def sign_bit(type: Type) -> int:
    return 1 << type.family - 1


def as_floats(c: OperationContext, type: Type, bits: Lanes) -> Lanes:
    """As arithmetic and comparisons read them."""
    numbers = bits.view(dtype_of(type))
    return _flushed(numbers) if c.flushes_denormals and type is Type.FLOAT else numbers


def convert(c: OperationContext, i: Instruction, value: Lanes) -> Lanes:
    """CVT and SAT_CVT from or to a float. Those from or to a half keep denormals in every mode."""
    old = i.source_type or i.type
    new = i.type
    saturates = i.opcode is Opcode.SAT_CVT
    if old is new and not saturates:
        return value
    number = value.view(dtype_of(old)) if new is Type.HALF else as_floats(c, old, value)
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
    rounded = as_floats(c, type, numbers.astype(dtype_of(type), copy=False))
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
        result = np.where(
            a == b, first | second if c.choices.sets_free_bits else first & second, result
        )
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
