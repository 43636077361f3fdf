"""The results of every instruction that neither branches nor touches memory."""

from collections.abc import Callable

import numpy as np

from backend.diagnose.interpreter.floats import as_floats, convert, float_operation, sign_bit
from backend.diagnose.interpreter.lanes import Lanes, OperationContext, bits_dtype, dtype_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, PRESCANS, REDUCTIONS, Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import negation_zero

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


def evaluate(c: OperationContext, i: Instruction, sources: list[Lanes]) -> list[Lanes]:
    if i.opcode is Opcode.BITCAST:
        return _bitcast(i, sources)
    return [_result(c, i, sources)]


def _is_negation(i: Instruction) -> bool:
    return i.opcode is Opcode.SUB and i.type.is_float and i.sources[0] == negation_zero(i.type)


def _result(c: OperationContext, i: Instruction, sources: list[Lanes]) -> Lanes:
    opcode = i.opcode
    if opcode is Opcode.MOV:
        return sources[0]
    if opcode in _COMPARISONS:
        a, b = (as_floats(c, i.type, each) for each in sources)
        return np.asarray(_COMPARISONS[opcode](a, b)).view(np.uint8)
    if opcode is Opcode.SEL:
        return np.where(sources[0].view(np.bool_), *sources[1:])
    if opcode is Opcode.CVT or opcode is Opcode.SAT_CVT:
        has_float = i.type.is_float or (i.source_type and i.source_type.is_float)
        return convert(c, i, *sources) if has_float else _resize(i, *sources)
    if opcode is Opcode.SIMD_SHUFFLE:
        return _shuffle(c, i, *sources)
    if opcode in ACROSS_LANES:
        return _combine_lanes(c, i, *sources)
    if _is_negation(i):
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
