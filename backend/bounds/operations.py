"""The IR's integer operations and comparisons, as expressions of bounds checks."""

from collections.abc import Callable

from backend.bounds.expressions import Expressions
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, MIRRORED, Opcode
from backend.ir.passes.identities import resizes
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

_SIGNLESS = {
    Opcode.ADD: "add",
    Opcode.SUB: "sub",
    Opcode.MUL: "mul",
    Opcode.AND: "and",
    Opcode.OR: "or",
    Opcode.XOR: "xor",
    Opcode.SHL: "shl",
    Opcode.SHR: "shr",
}


class Unavailable(Exception):
    """The code does not have a value, and it cannot be computed again."""


def size_of(family: Family) -> int:
    return max(family.size, 4)


def is_scaling(i: Instruction) -> bool:
    """A check can take such an instruction into its limits, which costs nothing."""
    if i.type.is_float or i.dsts[0].family < Family.DWORD:
        return False
    if source_type := resizes(i):
        return source_type.family is Family.DWORD
    scalings = (Opcode.MUL, Opcode.SHL) if i.type.family is Family.QWORD else ()
    return i.opcode in (Opcode.ADD, *scalings) and isinstance(i.sources[1], Constant)


def computed(
    e: Expressions,
    i: Instruction,
    dst: Register,
    value: Callable[[Value], int],
    keeps_denormals: bool,
) -> int:
    """One result of the instruction. `value` gives the sources."""
    if i.opcode is Opcode.MOV:
        return value(i.sources[0])
    if i.opcode is Opcode.SEL:
        return e.select(*map(value, i.sources))
    if i.opcode is Opcode.BITCAST:
        return _bitcast(e, i, dst, value)
    if source_type := resizes(i):
        source = _filled(e, value(i.sources[0]), source_type.family, source_type.is_signed)
        return _resized(e, source, dst.family, source_type.is_signed)
    if i.opcode in COMPARISONS:
        if i.type is Type.HALF or (i.type.is_float and not keeps_denormals):
            raise Unavailable
        return _comparison(e, i, value)
    if i.type.is_float:
        raise Unavailable
    is_signed = i.type.is_signed or i.opcode is Opcode.ASR
    operations = _SIGNLESS | {
        Opcode.ASR: "asr",
        Opcode.MIN: "smin" if is_signed else "umin",
        Opcode.MAX: "smax" if is_signed else "umax",
    }
    if i.opcode not in operations:
        raise Unavailable
    needs_sign = is_signed and i.opcode not in _SIGNLESS
    sources = [_filled(e, value(source), i.type.family, needs_sign) for source in i.sources]
    return _resized(e, e.binary(operations[i.opcode], *sources), dst.family)


def _filled(e: Expressions, expression: int, family: Family, is_signed: bool) -> int:
    """With copies of the sign on top of a byte or a word."""
    if not is_signed or family >= Family.DWORD:
        return expression
    spare = e.constant(Family.DWORD - family, 4)
    return e.binary("asr", e.binary("shl", expression, spare), spare)


def _resized(e: Expressions, expression: int, family: Family, is_signed: bool = False) -> int:
    if e.size(expression) < size_of(family):
        return e.extended(expression, is_signed)
    if e.size(expression) > size_of(family):
        expression = e.truncated(expression)
    if family >= Family.DWORD:
        return expression
    return e.binary("and", expression, e.constant(family.mask, 4))


def _bitcast(e: Expressions, i: Instruction, dst: Register, value: Callable[[Value], int]) -> int:
    if len(i.sources) == 1:
        whole = value(i.sources[0])
        if start := i.dsts.index(dst) * dst.family:
            whole = e.binary("shr", whole, e.constant(start, e.size(whole)))
        return _resized(e, whole, dst.family)
    parts = [
        (_resized(e, value(source), max(dst.family, Family.DWORD)), 1 << index * source.family)
        for index, source in enumerate(i.sources)
    ]
    return e.sum(size_of(dst.family), *parts)


def _comparison(e: Expressions, i: Instruction, value: Callable[[Value], int]) -> int:
    relation = i.opcode
    sources = [_filled(e, value(source), i.type.family, i.type.is_signed) for source in i.sources]
    if relation in (Opcode.GT, Opcode.GE):
        relation = MIRRORED[relation]
        sources.reverse()
    prefix = "s" if i.type.is_signed else "u"
    if i.type.is_float:
        prefix = "f"
    elif relation in (Opcode.EQ, Opcode.NE):
        prefix = ""
    return e.make(prefix + relation.name.lower(), 4, *sources)
