"""The results of every instruction that neither branches nor touches memory."""

import numpy as np

from backend.diagnose.interpreter import floats, integers
from backend.diagnose.interpreter.lanes import Context, Lanes, dtype_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, PRESCANS, REDUCTIONS, Opcode
from backend.ir.values import negation_zero

_COMPARISONS: dict[Opcode, np.ufunc] = {
    Opcode.EQ: np.equal,
    Opcode.NE: np.not_equal,
    Opcode.LT: np.less,
    Opcode.LE: np.less_equal,
    Opcode.GT: np.greater,
    Opcode.GE: np.greater_equal,
}


def evaluate(c: Context, i: Instruction, sources: list[Lanes]) -> list[Lanes]:
    if i.opcode is Opcode.BITCAST:
        return integers.bitcast(i, sources)
    return [_result(c, i, sources)]


def is_negation(i: Instruction) -> bool:
    return i.opcode is Opcode.SUB and i.type.is_float and i.sources[0] == negation_zero(i.type)


def _result(c: Context, i: Instruction, sources: list[Lanes]) -> Lanes:
    opcode = i.opcode
    if opcode is Opcode.MOV:
        return sources[0]
    if opcode in _COMPARISONS:
        a, b = (floats.as_floats(c, i.type, each) for each in sources)
        return np.asarray(_COMPARISONS[opcode](a, b)).view(np.uint8)
    if opcode is Opcode.SEL:
        return np.where(sources[0].view(np.bool_), *sources[1:])
    if opcode is Opcode.CVT or opcode is Opcode.SAT_CVT:
        has_float = i.type.is_float or (i.source_type and i.source_type.is_float)
        return floats.convert(c, i, *sources) if has_float else integers.resize(i, *sources)
    if opcode is Opcode.SIMD_SHUFFLE:
        return _shuffle(c, i, *sources)
    if opcode in ACROSS_LANES:
        return _combine_lanes(c, i, *sources)
    if is_negation(i):
        return sources[1] ^ floats.sign_bit(i.type)
    return _arithmetic(c, i, opcode, *sources)


def _arithmetic(c: Context, i: Instruction, opcode: Opcode, *sources: Lanes) -> Lanes:
    if i.type.is_float:
        return floats.float_operation(c, i.type, opcode, *sources)
    return integers.integer_operation(c, i, opcode, *sources)


def _shuffle(c: Context, i: Instruction, value: Lanes, lane: Lanes) -> Lanes:
    chosen = np.arange(value.size) // c.simd * c.simd + lane % c.simd
    return c.unspecified(i, value[chosen], ~c.mask[chosen], "a shuffle from a lane that is off")


def _identity(i: Instruction, opcode: Opcode) -> Lanes:
    dtype = dtype_of(i.type)
    if opcode is Opcode.ADD:
        return np.zeros(1, dtype)
    if i.type.is_float:
        return np.array([np.inf if opcode is Opcode.MIN else -np.inf], dtype)
    return np.array([np.iinfo(dtype).max if opcode is Opcode.MIN else np.iinfo(dtype).min], dtype)


def _combine_lanes(c: Context, i: Instruction, value: Lanes) -> Lanes:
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
