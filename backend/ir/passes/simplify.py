"""Simplification: the identities, dead code, and the 32-bit values in LLVM's index arithmetic."""

from dataclasses import replace
from typing import NamedTuple

from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, MIRRORED, Opcode
from backend.ir.passes.identities import IDENTITIES, resizes
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Register, Value

SIMPLIFICATIONS = Rules(IDENTITIES)

_SEARCH_DEPTH = 6


def simplify(function: Function) -> Function:
    """Folds constants, drops what has no effect, and removes dead code.

    Needs ordered SSA. Afterwards no copy is left, and a commutative operation has its constant
    last.
    """
    return remove_dead_code(Rewriter(function, SIMPLIFICATIONS).rewrite())


def remove_dead_code(function: Function) -> Function:
    definitions = function.definitions()
    pending = [instruction for instruction in function.instructions() if instruction.has_effect]
    needed = set(pending)
    read: set[Register] = set()
    while pending:
        for source in pending.pop().sources:
            if isinstance(source, Register) and source not in read:
                read.add(source)
                if writer := definitions.get(source):
                    needed.add(writer)
                    pending.append(writer)

    def without_unread_results(instruction: Instruction) -> Instruction:
        if instruction.opcode is Opcode.ATOMIC and instruction.dsts and instruction.dst not in read:
            return replace(instruction, dsts=())
        is_texel = instruction.opcode in (Opcode.SAMPLE, Opcode.TEXEL_LOAD)
        if is_texel and function.target.shortens_samples:  # only the last ones can be left out
            last = max(n for n, dst in enumerate(instruction.dsts) if dst in read)
            if last < len(instruction.dsts) - 1:
                return replace(instruction, dsts=instruction.dsts[: last + 1])
        return instruction

    kept = function.with_bodies(
        [without_unread_results(i) for i in block.instructions if i in needed]
        for block in function.blocks
    )
    inputs = {r: input for r, input in function.inputs.items() if r in read}
    return kept if len(inputs) == len(function.inputs) else replace(kept, inputs=inputs)


class Extension(NamedTuple):
    """Which extensions of its low dword give a 64-bit value back."""

    by_zeros: bool
    by_sign: bool


def _extension(b: Rewriter, value: Value) -> Extension:
    if value.family is not Family.QWORD:
        return Extension(False, False)
    if isinstance(value, Constant):
        return Extension(value.bits < 1 << 32, -(1 << 31) <= value.signed < 1 << 31)
    source_type = resizes(b.definition(value, Opcode.CVT))
    if source_type is None:
        return Extension(False, False)
    is_signed = source_type.is_signed
    return Extension(not is_signed, is_signed or source_type.family < Family.DWORD)


def _low(b: Rewriter, value: Value) -> Value:
    return b.resize(value, Family.DWORD)


@SIMPLIFICATIONS.on(Opcode.AND)
def mask_in_32_bits(b: Rewriter, i: Instruction) -> Value | None:
    if not any(_extension(b, source).by_zeros for source in i.sources):
        return None
    return b.resize(b.op(Opcode.AND, Type.INT32, *(_low(b, s) for s in i.sources)), Family.QWORD)


@SIMPLIFICATIONS.on(
    Opcode.DIV, Opcode.REM, Opcode.MIN, Opcode.MAX, Opcode.SHR, Opcode.OR, Opcode.XOR
)
def unsigned_in_32_bits(b: Rewriter, i: Instruction) -> Value | None:
    """These never turn two zero-extended dwords into more than a dword."""
    if i.type.is_float or not all(_extension(b, source).by_zeros for source in i.sources):
        return None
    count = i.sources[1]
    if i.opcode is Opcode.SHR and not (isinstance(count, Constant) and count.bits < 32):
        return None
    return b.resize(b.op(i.opcode, Type.UINT32, *(_low(b, s) for s in i.sources)), Family.QWORD)


@SIMPLIFICATIONS.on(*COMPARISONS)
def compare_in_32_bits(b: Rewriter, i: Instruction) -> Value | None:
    left, right = (_extension(b, source) for source in i.sources)
    if i.type.is_float or not (any(left) and any(right)):
        return None
    opcode = i.opcode
    first, second = (_low(b, source) for source in i.sources)
    if left.by_zeros and right.by_zeros:
        return b.op(opcode, Type.UINT32, first, second)
    if left.by_sign and right.by_sign:
        return b.op(opcode, integer(Family.DWORD, i.type.is_signed), first, second)

    # A size_t against an int. A negative int lies below every size_t, or as unsigned above it.
    if right.by_zeros:
        opcode = MIRRORED[opcode]
        first, second = second, first
    holds_if_negative = (Opcode.GT, Opcode.GE) if i.type.is_signed else (Opcode.LT, Opcode.LE)
    as_dwords = b.op(opcode, Type.UINT32, first, second)
    if opcode is Opcode.NE or opcode in holds_if_negative:
        return b.op(Opcode.OR, Type.BOOL, b.op(Opcode.LT, Type.INT32, second, 0), as_dwords)
    return b.op(Opcode.AND, Type.BOOL, b.op(Opcode.GE, Type.INT32, second, 0), as_dwords)


@SIMPLIFICATIONS.on(Opcode.ASR)
def shifts_as_sign_extension(b: Rewriter, i: Instruction) -> Value | None:
    """LLVM writes `(long)(int)x` as `x << 32 >> 32`, and moves arithmetic between the shifts."""
    value, count = i.sources
    if i.type.family is not Family.QWORD or not isinstance(count, Constant):
        return None
    if count.bits >= 64 or not _low_dword_is_zero(b, value, _SEARCH_DEPTH):
        return None
    high = b.op(Opcode.ASR, Type.INT32, _high_dword(b, value), max(count.bits - 32, 0))
    extended = b.resize(high, Family.QWORD, signed=True)
    return b.op(Opcode.SHL, Type.INT64, extended, max(32 - count.bits, 0))


def _low_dword_is_zero(b: Rewriter, value: Value, depth: int) -> bool:
    if isinstance(value, Constant):
        return value.bits & Family.DWORD.mask == 0
    writer = b.definition(value, Opcode.SHL, Opcode.MUL, Opcode.ADD, Opcode.SUB, Opcode.OR)
    if writer is None or writer.type.is_float or depth == 0:
        return False
    last = writer.sources[1]
    if writer.opcode is Opcode.SHL:
        return isinstance(last, Constant) and 32 <= last.bits < 64
    if writer.opcode is Opcode.MUL:
        return _low_dword_is_zero(b, last, depth - 1)
    return all(_low_dword_is_zero(b, source, depth - 1) for source in writer.sources)


def _high_dword(b: Rewriter, value: Value) -> Value:
    """The high half of a value whose low dword is known to be zero."""
    if isinstance(value, Constant):
        return Constant(value.bits >> 32, Family.DWORD)
    writer = b.definition(value, *Opcode)
    assert writer is not None
    first, last = writer.sources
    if writer.opcode is Opcode.SHL:
        count = b.op(Opcode.SUB, Type.INT32, _low(b, last), 32)
        return b.op(Opcode.SHL, Type.INT32, _low(b, first), count)
    first = _low(b, first) if writer.opcode is Opcode.MUL else _high_dword(b, first)
    return b.op(writer.opcode, Type.INT32, first, _high_dword(b, last))
