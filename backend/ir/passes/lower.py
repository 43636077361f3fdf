"""Express what Gen has no instruction for in operations that it has."""

from backend.base.errors import UnsupportedError
from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import FLOAT_ONLY, Opcode
from backend.ir.passes.divide import divide_in_line
from backend.ir.passes.simplify import SIMPLIFICATIONS, remove_dead_code
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value, constant

LOWERINGS = Rules(SIMPLIFICATIONS)


def lower_operations(function: Function) -> Function:
    """Expresses what Gen has no instruction for in operations that it has.

    Needs ordered SSA. Afterwards a pattern exists for each instruction. A branch may be decided.
    """
    function = remove_dead_code(Rewriter(function, LOWERINGS).rewrite())
    if not function.target.has_doubles:
        _refuse_doubles(function)
    return function


def _refuse_doubles(function: Function) -> None:
    """clang has refused those of OpenCL C. Other inputs get this far."""
    for i in function.instructions():
        if i.type is Type.DOUBLE or i.source_type is Type.DOUBLE:
            message = function.target.refusal_of_doubles
            raise UnsupportedError(message, i.origin.nearest_location or function.location)


@LOWERINGS.on(Opcode.DIV, *FLOAT_ONLY - {Opcode.MAD})
def half_through_float(b: Rewriter, i: Instruction) -> Value | None:
    if i.type is not Type.HALF:
        return None
    sources = (b.convert(Type.FLOAT, Type.HALF, source) for source in i.sources)
    return b.convert(Type.HALF, Type.FLOAT, b.op(i.opcode, Type.FLOAT, *sources))


@LOWERINGS.on(Opcode.CVT)
def double_to_half(b: Rewriter, i: Instruction) -> Value | None:
    """Through a float whose last bit says if any were lost, so that it rounds only once."""
    if (i.source_type, i.type) != (Type.DOUBLE, Type.HALF):
        return None
    nearest = b.convert(Type.FLOAT, Type.DOUBLE, i.sources[0])
    pair = (b.convert(Type.DOUBLE, Type.FLOAT, nearest), i.sources[0])
    rounded, exact = (b.op(Opcode.ABS, Type.DOUBLE, each) for each in pair)
    grew = b.op(Opcode.GT, Type.DOUBLE, rounded, exact)
    truncated = b.op(Opcode.ADD, Type.INT32, nearest, b.resize(grew, Family.DWORD, signed=True))
    lost = b.resize(b.op(Opcode.NE, Type.DOUBLE, rounded, exact), Family.DWORD)
    return b.convert(Type.HALF, Type.FLOAT, b.op(Opcode.OR, Type.INT32, truncated, lost))


@LOWERINGS.on(Opcode.CVT)
def convert_in_two_steps(b: Rewriter, i: Instruction) -> Value | None:
    """A half converts only to and from float, and a double to and from no byte or word."""
    assert i.source_type is not None
    ends = {i.type, i.source_type}
    if Type.HALF in ends and Type.FLOAT not in ends:
        middle = Type.FLOAT
    elif Type.DOUBLE in ends and min(end.family for end in ends) < Family.DWORD:
        middle = Type.INT32
    else:
        return None
    if i.source_type.is_integer and middle.is_integer:
        value = b.resize(i.sources[0], middle.family, i.source_type.is_signed)
    else:
        value = b.convert(middle, i.source_type, i.sources[0])
    return b.convert(i.type, middle, value)


@LOWERINGS.on(Opcode.DIV, Opcode.REM)
def divide_as_dwords(b: Rewriter, i: Instruction) -> Value | None:
    if i.type.is_float or i.type.family >= Family.DWORD:
        return None
    sources = (b.resize(source, Family.DWORD, i.type.is_signed) for source in i.sources)
    result = b.op(i.opcode, integer(Family.DWORD, i.type.is_signed), *sources)
    return b.resize(result, i.type.family)


@LOWERINGS.on(Opcode.DIV, Opcode.REM)
def divide_long_by_estimates(b: Rewriter, i: Instruction) -> Value | None:
    if i.type not in (Type.INT64, Type.UINT64):
        return None
    return divide_in_line(b, i)


@LOWERINGS.on(Opcode.SUBSAT)
def saturating_subtract(b: Rewriter, i: Instruction) -> Value:
    """Not `add (sat) a, -b`: hardware negates in the source's width, where -INT_MIN is INT_MIN."""
    left, right = i.sources
    if not i.type.is_signed:
        return b.op(Opcode.SUB, i.type, b.op(Opcode.MAX, i.type, left, right), right)
    half = b.op(Opcode.ASR, i.type, right, 1)
    partial = b.op(Opcode.ADDSAT, i.type, left, b.negate(i.type, half))
    return b.op(Opcode.ADDSAT, i.type, partial, b.op(Opcode.SUB, i.type, half, right))


@LOWERINGS.on(Opcode.ADDSAT)
def saturating_add_of_longs(b: Rewriter, i: Instruction) -> Value | None:
    if i.type.family is not Family.QWORD:
        return None
    left, right = i.sources
    total = b.op(Opcode.ADD, Type.INT64, left, right)
    if not i.type.is_signed:
        return b.op(Opcode.SEL, i.type, b.op(Opcode.LT, i.type, total, left), -1, total)
    # The sum overflowed if its sign differs from that of both sources.
    flips = (b.op(Opcode.XOR, i.type, total, source) for source in i.sources)
    overflowed = b.op(Opcode.LT, i.type, b.op(Opcode.AND, i.type, *flips), 0)
    limit = b.op(Opcode.XOR, i.type, b.op(Opcode.ASR, i.type, left, 63), (1 << 63) - 1)
    return b.op(Opcode.SEL, i.type, overflowed, limit, total)


@LOWERINGS.on(Opcode.OR)
def rotate_by_adding(b: Rewriter, i: Instruction) -> Value | None:
    target = b.target
    adds_only = target.has_qwords and not target.has_all_qword_operations
    if i.type.family is not Family.QWORD or not adds_only:
        return None
    for left, right in (i.sources, i.sources[::-1]):
        up = b.definition(left, Opcode.SHL)
        down = b.definition(right, Opcode.SHR)
        if up and down and _share_no_bit(b, up, down):
            reason = (
                f"{target.name} has no 64-bit or, but these shifts share no bit, so a sum serves"
            )
            b.explain("lower_operations", reason)
            return b.op(Opcode.ADD, Type.INT64, left, right)
    return None


def _share_no_bit(b: Rewriter, up: Instruction, down: Instruction) -> bool:
    """The counts add up to 64. One that is not known goes down by 1, and then by 63 less it."""
    count = up.sources[1]
    value, other = down.sources
    if isinstance(count, Constant) and isinstance(other, Constant):
        return count.bits + other.bits == 64
    step = b.definition(value, Opcode.SHR)
    rest = b.definition(other, Opcode.SUB)
    if step is None or rest is None:
        return False
    return step.sources[1] == constant(1, up.type) and rest.sources == (
        constant(63, up.type),
        count,
    )


@LOWERINGS.on(Opcode.MUL_HI)
def high_product_by_widening(b: Rewriter, i: Instruction) -> Value | None:
    widest = Family.DWORD if b.target.multiplies_dwords else Family.WORD  # else there is `mach`
    if i.type.family > widest:
        return None
    wide = Family(i.type.family * 2)
    sources = (b.resize(source, wide, i.type.is_signed) for source in i.sources)
    return b.split(b.op(Opcode.MUL, integer(wide), *sources), i.type.family)[1]


@LOWERINGS.on(Opcode.MUL_HI)
def high_product_of_longs(b: Rewriter, i: Instruction) -> Value | None:
    if i.type.family is not Family.QWORD:
        return None

    def halves(value: Value) -> list[Value]:
        return [b.resize(half, Family.QWORD) for half in b.split(value, Family.DWORD)]

    def add(left: Value, right: Value) -> Value:
        return b.op(Opcode.ADD, Type.INT64, left, right)

    def times(left: Value, right: Value) -> Value:
        return b.op(Opcode.MUL, Type.INT64, left, right)

    (a_low, a_high), (b_low, b_high) = map(halves, i.sources)
    first_low, first_high = halves(add(times(a_high, b_low), halves(times(a_low, b_low))[1]))
    second_high = halves(add(times(a_low, b_high), first_low))[1]
    high = add(add(times(a_high, b_high), first_high), second_high)
    if i.type.is_signed:
        # Read as unsigned, a negative source is 2**64 too large.
        for source, other in (i.sources, i.sources[::-1]):
            excess = b.op(Opcode.AND, i.type, b.op(Opcode.ASR, i.type, source, 63), other)
            high = b.op(Opcode.SUB, i.type, high, excess)
    return high
