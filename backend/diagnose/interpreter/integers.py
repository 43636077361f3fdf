"""What each opcode computes from integers."""

from collections.abc import Callable

import numpy as np

from backend.diagnose.interpreter.lanes import Context, Lanes, bits_dtype, dtype_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer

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


def integer_operation(c: Context, i: Instruction, opcode: Opcode, *sources: Lanes) -> Lanes:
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


def resize(i: Instruction, value: Lanes) -> Lanes:
    """CVT and SAT_CVT between integers."""
    number = value.view(dtype_of(i.source_type or i.type))
    if i.opcode is Opcode.SAT_CVT:
        number = _clamped(_exact(number), i.type)
    return number.astype(bits_dtype(i.type.family))


def bitcast(i: Instruction, sources: list[Lanes]) -> list[Lanes]:
    parts = np.stack(sources, axis=1).view(bits_dtype(i.type.family))
    return [np.ascontiguousarray(column) for column in parts.T]


def _exact(numbers: Lanes) -> Lanes:
    """In a type where a sum or product of two cannot overflow."""
    return numbers.astype(np.int64 if numbers.itemsize < 4 else object)


def _clamped(exact: Lanes, type: Type) -> Lanes:
    limits = np.iinfo(dtype_of(type))
    most = limits.max if exact.dtype == object else min(limits.max, np.iinfo(np.int64).max)
    return np.asarray(np.clip(exact, limits.min, most)).astype(limits.dtype)


def _shift(c: Context, i: Instruction, value: Lanes, count: Lanes) -> Lanes:
    family = i.type.family
    number = value.view(dtype_of(integer(family, signed=i.opcode is Opcode.ASR)))
    places = (count & max(family, Family.DWORD) - 1).astype(number.dtype)
    result = (number << places if i.opcode is Opcode.SHL else number >> places).view(value.dtype)
    return c.unspecified(i, result, count >= int(family), "a shift by the type's width or more")


def _divide(c: Context, i: Instruction, a: Lanes, b: Lanes) -> Lanes:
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
