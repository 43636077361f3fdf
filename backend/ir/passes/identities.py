"""Rules that fold constants and drop operations with no effect. None changes a float's value."""

import operator
from collections.abc import Callable

from backend.ir.builder import Rewriter, Rules
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMMUTATIVE, COMPARISONS, MIRRORED, Opcode
from backend.ir.types import Type
from backend.ir.values import FALSE, TRUE, Constant, Register, Value, constant, negation_zero

IDENTITIES = Rules()

ON_INTEGERS: dict[Opcode, Callable[[int, int], int]] = {
    Opcode.ADD: operator.add,
    Opcode.SUB: operator.sub,
    Opcode.MUL: operator.mul,
    Opcode.AND: operator.and_,
    Opcode.OR: operator.or_,
    Opcode.XOR: operator.xor,
    Opcode.MIN: min,
    Opcode.MAX: max,
    Opcode.SHL: lambda value, count: value << count % 64,
    Opcode.SHR: lambda value, count: value >> count % 64,
    Opcode.ASR: lambda value, count: value >> count % 64,
    Opcode.EQ: operator.eq,
    Opcode.NE: operator.ne,
    Opcode.LT: operator.lt,
    Opcode.LE: operator.le,
    Opcode.GT: operator.gt,
    Opcode.GE: operator.ge,
}
# x op NEUTRAL is x, and x op ABSORBING is ABSORBING.
_NEUTRAL = {Opcode.MUL: 1, Opcode.AND: -1} | dict.fromkeys(
    (Opcode.ADD, Opcode.OR, Opcode.XOR, Opcode.SHL, Opcode.SHR, Opcode.ASR), 0
)
_ABSORBING = {Opcode.MUL: 0, Opcode.AND: 0, Opcode.OR: -1}


@IDENTITIES.on(Opcode.MOV)
def copy(_: Rewriter, i: Instruction) -> Value:
    return i.sources[0]


@IDENTITIES.on(Opcode.PHI)
def phi_of_one_value(_: Rewriter, i: Instruction) -> Value | None:
    values = set(i.sources) - {i.dst}
    return values.pop() if len(values) == 1 else None


@IDENTITIES.on(*ON_INTEGERS)
def fold_constants(_: Rewriter, i: Instruction) -> Value | None:
    left, right = i.sources
    if i.type.is_float or isinstance(left, Register) or isinstance(right, Register):
        return None
    result = ON_INTEGERS[i.opcode](left.number(i.type), right.number(i.type))
    return constant(result, Type.BOOL if i.opcode in COMPARISONS else i.type)


@IDENTITIES.on(*COMMUTATIVE | COMPARISONS)
def constant_last(b: Rewriter, i: Instruction) -> Value | None:
    """Gen has room for an immediate in the last source only."""
    left, right = i.sources
    if isinstance(left, Register) or isinstance(right, Constant) or i.type is Type.POINTER:
        return None
    return b.op(MIRRORED.get(i.opcode, i.opcode), i.type, right, left, fusable=i.fusable)


@IDENTITIES.on(*_NEUTRAL)
def trivial_operand(_: Rewriter, i: Instruction) -> Value | None:
    left, right = i.sources
    if i.type.is_float or isinstance(right, Register):
        return None
    if right == constant(_NEUTRAL[i.opcode], i.type):
        return left
    if i.opcode in _ABSORBING and right == constant(_ABSORBING[i.opcode], i.type):
        return right
    return None


@IDENTITIES.on(Opcode.ADD, Opcode.XOR)
def gather_constants(b: Rewriter, i: Instruction) -> Value | None:
    """(x + 1) + 2 is x + 3."""
    inner = b.definition(i.sources[0], i.opcode)
    if not inner or inner.type is not i.type or i.type.is_float:
        return None
    match inner.sources, i.sources[1]:
        case (value, Constant() as first), Constant() as second:
            return b.op(i.opcode, i.type, value, b.op(i.opcode, i.type, first, second))
    return None


@IDENTITIES.on(Opcode.SHL, Opcode.SHR, Opcode.ASR)
def gather_shifts(b: Rewriter, i: Instruction) -> Value | None:
    """x >> 1 >> 2 is x >> 3."""
    inner = b.definition(i.sources[0], i.opcode)
    match inner and inner.sources, i.sources[1]:
        case (value, Constant(bits=first)), Constant(bits=second) if first + second < i.type.family:
            return b.op(i.opcode, i.type, value, first + second)
    return None


@IDENTITIES.on(Opcode.MUL)
def multiply_by_power_of_two(b: Rewriter, i: Instruction) -> Value | None:
    value, factor = i.sources
    if i.type.is_integer and isinstance(factor, Constant) and factor.bits.bit_count() == 1:
        return b.op(Opcode.SHL, i.type, value, factor.bits.bit_length() - 1)
    return None


@IDENTITIES.on(Opcode.SEL)
def decided_select(_: Rewriter, i: Instruction) -> Value | None:
    condition, if_true, if_false = i.sources
    if condition == TRUE or if_true == if_false:
        return if_true
    return if_false if condition == FALSE else None


@IDENTITIES.on(Opcode.SEL)
def select_as_logic(b: Rewriter, i: Instruction) -> Value | None:
    condition, if_true, if_false = i.sources
    if if_false == FALSE:
        return b.op(Opcode.AND, i.type, condition, if_true)
    if if_false == TRUE:
        return b.op(Opcode.OR, i.type, b.invert(condition), if_true)
    if if_true == TRUE:
        return b.op(Opcode.OR, i.type, condition, if_false)
    if if_true == FALSE:
        return b.op(Opcode.AND, i.type, b.invert(condition), if_false)
    return None


def resizes(instruction: Instruction | None) -> Type | None:
    """The source type, if the instruction extends or truncates an integer."""
    if instruction is None or instruction.opcode is not Opcode.CVT:
        return None
    old = instruction.source_type
    return old if old and old.is_integer and instruction.type.is_integer else None


@IDENTITIES.on(Opcode.CVT)
def resize_constant(_: Rewriter, i: Instruction) -> Value | None:
    source_type = resizes(i)
    (value,) = i.sources
    if source_type and isinstance(value, Constant):
        return constant(value.number(source_type), i.type)
    return None


@IDENTITIES.on(Opcode.CVT)
def resize_once(b: Rewriter, i: Instruction) -> Value | None:
    inner = b.definition(i.sources[0], Opcode.CVT)
    first = resizes(inner)
    middle = resizes(i)
    if not (inner and first and middle):
        return None
    truncates = i.type.family < middle.family
    # Zeros on top of copies of the sign are no single extension.
    extends_alike = first.family < middle.family and (middle.is_signed or not first.is_signed)
    if truncates or extends_alike:
        return b.resize(inner.sources[0], i.type.family, first.is_signed)
    return None


@IDENTITIES.on(Opcode.BITCAST)
def bitcast_constants(_: Rewriter, i: Instruction) -> tuple[Value, ...] | None:
    parts = [source for source in i.sources if isinstance(source, Constant)]
    if len(parts) < len(i.sources):
        return None
    bits = sum(part.bits << part.family * index for index, part in enumerate(parts))
    return tuple(constant(bits >> dst.family * index, i.type) for index, dst in enumerate(i.dsts))


@IDENTITIES.on(Opcode.BITCAST)
def bitcast_back(b: Rewriter, i: Instruction) -> tuple[Value, ...] | None:
    inner = b.definition(i.sources[0], Opcode.BITCAST)
    if inner and inner.dsts == i.sources and inner.sources[0].family is i.dst.family:
        return inner.sources
    return None


def _negated(b: Rewriter, value: Value, type: Type) -> Value | None:
    """x, if the value is -x."""
    writer = b.definition(value, Opcode.SUB)
    is_negation = writer and writer.type is type and writer.sources[0] == negation_zero(type)
    return writer.sources[1] if writer and is_negation else None


@IDENTITIES.on(Opcode.ADD)
def add_negation_as_subtract(b: Rewriter, i: Instruction) -> Value | None:
    """clang writes `a*b - c` as `a*b + -c`, and `c - a*b` as `-a*b + c`."""
    if not i.type.is_float:
        return None
    for term, other in (i.sources[::-1], i.sources):
        if subtrahend := _negated(b, term, i.type):
            return b.op(Opcode.SUB, i.type, other, subtrahend, fusable=i.fusable)
        product = b.definition(term, Opcode.MUL)
        if product and product.type is i.type and product.fusable and i.fusable:
            for factor, cofactor in (product.sources, product.sources[::-1]):
                if positive := _negated(b, factor, i.type):
                    subtrahend = b.op(Opcode.MUL, i.type, positive, cofactor, fusable=True)
                    return b.op(Opcode.SUB, i.type, other, subtrahend, fusable=True)
    return None
