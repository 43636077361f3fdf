"""What each opcode computes from integers. A source is first extended by its type, and modified.

Hardware computes with more bits than any operand has. Here the lanes are only as wide as it
takes: wide enough for the exact value where that matters, and else as wide as dst.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

from backend.isa.accumulators import gives_low_half, writes_accumulator
from backend.isa.instruction import Condition, TruthTable
from backend.isa.opcodes import LOGIC_OPCODES, MathFunction, Opcode
from backend.isa.operands import Destination, Immediate, Source
from backend.isa.types import Type
from backend.sim.layout import SourceMode
from backend.sim.predecode.micro_ops import LaneBuilder, NotSimulated, Value, constant
from backend.sim.predecode.operands import (
    LaneMap,
    enclosing,
    has_excess,
    immediate_bits,
    implicit_accumulator,
    read,
    read_accumulator,
    read_extended,
    read_wide_accumulator,
)
from backend.sim.predecode.truth_tables import apply_truth_table
from backend.sim.routines import FLAG, I32, I64, I128, INTEGER_KINDS, LaneType, wrapped


class Bounds(NamedTuple):
    low: int
    high: int


class IntLanes(NamedTuple):
    value: Value
    signed: bool


def _bounds(size: int, signed: bool) -> Bounds:
    low = -(1 << 8 * size - 1) if signed else 0
    return Bounds(low, low + (1 << 8 * size) - 1)


def bounds_of(lanes: LaneBuilder, source: Source | Immediate) -> Bounds:
    type = source.type
    low, high = _bounds(type.size, type.is_signed)
    if isinstance(source, Immediate):
        number = wrapped(immediate_bits(lanes.context, source), type.size, type.is_signed)
        return Bounds(low, high) if type.is_vector else Bounds(number, number)
    if source.absolute:
        high = max(-low, high)
        low = 0
    return Bounds(-high, -low) if source.negate else Bounds(low, high)


def holding(*all_bounds: Bounds) -> tuple[LaneType, bool]:
    """The narrowest lanes that hold all these numbers, and whether they are signed."""
    low = min(each.low for each in all_bounds)
    high = max(each.high for each in all_bounds)
    for kind, signed in ((I32, True), (I32, False), (I64, True), (I64, False), (I128, True)):
        room = _bounds(kind.size, signed)
        if room.low <= low and high <= room.high:
            return kind, signed
    raise NotSimulated("its exact result is too wide")


def natural_kind(type: Type) -> LaneType:
    return I64 if type.size == 8 else I32


def load(
    lanes: LaneBuilder, source: Source | Immediate, kind: LaneType, lane_map: LaneMap | None = None
) -> Value:
    is_plain = lane_map is None and not (isinstance(source, Source) and source.absolute)
    extended = read_extended(lanes, source, kind) if is_plain else None
    value = extended or read(lanes, source, lane_map)
    signed = source.type.is_signed
    if isinstance(source, Immediate):
        return lanes.resize(value, kind, signed)
    if source.absolute and signed:
        value = lanes.apply("abs", lanes.resize(value, natural_kind(source.type), signed))
        signed = False
    value = lanes.resize(value, kind, signed)
    if not source.negate:
        return value
    if lanes.instruction.opcode in LOGIC_OPCODES:
        return lanes.with_constant("xor", value, -1)
    return lanes.apply("sub", lanes.resize(constant(I32, 0), kind), value)


def load_exactly(lanes: LaneBuilder, *sources: Source | Immediate) -> list[IntLanes]:
    """In lanes of one kind."""
    kind, signed = holding(*(bounds_of(lanes, source) for source in sources))
    return [IntLanes(load(lanes, source, kind), signed) for source in sources]


def from_bits(lanes: LaneBuilder, bits: Value, type: Type) -> IntLanes:
    """The number that a register of this type would hold."""
    narrow = lanes.resize(bits, INTEGER_KINDS[type.size], type.is_signed)
    return IntLanes(lanes.resize(narrow, natural_kind(type), type.is_signed), type.is_signed)


def saturated(lanes: LaneBuilder, number: IntLanes, type: Type) -> IntLanes:
    value, signed = number
    room = _bounds(value.kind.size, signed)
    wanted = _bounds(type.size, type.is_signed)
    if room.low < wanted.low:
        value = lanes.with_constant("smax", value, wanted.low)
    if room.high > wanted.high:
        value = lanes.with_constant("smin" if signed else "umin", value, wanted.high)
    return IntLanes(value, signed)


# Each condition as a relation that the core has, and whether the operands change places.
RELATIONS = {
    Condition.EQ: ("eq", False),
    Condition.NE: ("ne", False),
    Condition.LT: ("lt", False),
    Condition.LE: ("le", False),
    Condition.GT: ("lt", True),
    Condition.GE: ("le", True),
}


def extreme_of(condition: Condition | None) -> str:
    """What `sel` computes under this condition."""
    if condition in (Condition.LT, Condition.LE):
        return "min"
    if condition in (Condition.GT, Condition.GE):
        return "max"
    raise NotSimulated("sel takes only the conditions lt, le, gt and ge")


def compare(lanes: LaneBuilder, condition: Condition, left: IntLanes, right: IntLanes) -> Value:
    if condition not in RELATIONS:
        raise NotSimulated(f"the condition ({condition}) is not simulated here")
    a = left.value
    b = right.value
    if a.kind is I128:  # only the sign of the difference matters
        difference = saturated(lanes, IntLanes(lanes.apply("sub", a, b), True), Type.D)
        a = lanes.resize(difference.value, I32)
        b = constant(I32, 0)
    relation, swapped = RELATIONS[condition]
    if relation in ("lt", "le"):
        relation = ("s" if left.signed else "u") + relation
    return lanes.apply(relation, *((b, a) if swapped else (a, b)), to=FLAG)


class IntegerResult(NamedTuple):
    value: Value
    signed: bool
    accumulator: Value | None = None  # what the opcode leaves there, if not the number
    remainder: Value | None = None  # of math.idiv


def _dst(lanes: LaneBuilder) -> Destination:
    assert lanes.instruction.dst
    return lanes.instruction.dst


def _must_be_exact(lanes: LaneBuilder) -> bool:
    instruction = lanes.instruction
    is_overflow_tested = instruction.condition is Condition.OVERFLOW
    return instruction.saturate or _dst(lanes).type.is_float or is_overflow_tested


def _wrapping_kind(lanes: LaneBuilder) -> LaneType:
    """The lanes that hold as many bits of the result as anything keeps."""
    dst = _dst(lanes)
    if writes_accumulator(lanes.instruction, lanes.target):
        dst = implicit_accumulator(lanes, dst)
    return I64 if has_excess(lanes, dst) else natural_kind(dst.type)


def _sources(lanes: LaneBuilder, kind: LaneType) -> list[Value]:
    return [load(lanes, source, kind) for source in lanes.instruction.sources]


def _kind_for(lanes: LaneBuilder, function: Callable[..., int]) -> tuple[LaneType, bool]:
    """The lanes for a function that is at its extremes where its sources are."""
    if not _must_be_exact(lanes):
        return _wrapping_kind(lanes), True
    bounds = [bounds_of(lanes, source) for source in lanes.instruction.sources]
    corners = [function(*corner) for corner in product(*bounds)]
    return holding(*bounds, Bounds(min(corners), max(corners)))


def moved(lanes: LaneBuilder, position: int = 0) -> IntLanes:
    source = lanes.instruction.sources[position]
    if _must_be_exact(lanes):
        return load_exactly(lanes, source)[0]
    return IntLanes(load(lanes, source, _wrapping_kind(lanes)), True)


def _multiply(lanes: LaneBuilder) -> IntegerResult:
    kind, signed = _kind_for(lanes, lambda a, b: a * b)
    first, second = lanes.instruction.sources
    if kind is I32 and (dwords := _with_low_word(lanes, second)):
        return IntegerResult(lanes.apply("mul_low_word", load(lanes, first, I32), dwords), signed)
    if kind is I64 and (operation := _widening_product(lanes)):
        return IntegerResult(lanes.apply(operation, *_sources(lanes, I32), to=I64), signed)
    return IntegerResult(lanes.apply("mul", *_sources(lanes, kind)), signed)


def _with_low_word(lanes: LaneBuilder, source: Source | Immediate) -> Value | None:
    """The dwords whose unsigned low words the source names, if it does."""
    if not (lanes.may_fuse and isinstance(source, Source)) or source.is_modified:
        return None
    found = enclosing(lanes, source, I32) if source.type is Type.UW else None
    return found[0] if found and found[1] == 0 else None


def _widening_product(lanes: LaneBuilder) -> str | None:
    """The routine that multiplies the two sources as dwords, if both fit the same kind of those."""
    sources = lanes.instruction.sources
    if not lanes.may_fuse or any(source.type.size == 8 for source in sources):
        return None
    kind, signed = holding(*(bounds_of(lanes, source) for source in sources))
    return None if kind is not I32 else "signed_product" if signed else "unsigned_product"


def _add(lanes: LaneBuilder) -> IntegerResult:
    """Gen subtracts by negating a source, which need not be a micro-op of its own."""
    kind, signed = _kind_for(lanes, lambda a, b: a + b)
    for other, source in permutations(lanes.instruction.sources):
        if isinstance(source, Source) and source.negate and not lanes.instruction.align16:
            operands = load(lanes, other, kind), load(lanes, replace(source, negate=False), kind)
            return IntegerResult(lanes.apply("sub", *operands), signed)
    return IntegerResult(lanes.apply("add", *_sources(lanes, kind)), signed)


def _add_three(lanes: LaneBuilder) -> IntegerResult:
    kind, signed = _kind_for(lanes, lambda a, b, c: a + b + c)
    a, b, c = _sources(lanes, kind)
    if kind is I32 and lanes.may_fuse:
        return IntegerResult(lanes.apply("add3", a, b, c), signed)
    return IntegerResult(lanes.apply("add", lanes.apply("add", a, b), c), signed)


def _multiply_add(lanes: LaneBuilder) -> IntegerResult:
    if not lanes.target.has_align1_ternary:
        raise NotSimulated("it takes no integer sources")
    kind, signed = _kind_for(lanes, lambda a, b, c: a + b * c)
    a, b, c = _sources(lanes, kind)
    if kind is I32 and lanes.may_fuse:
        return IntegerResult(lanes.apply("mad", a, b, c), signed)
    return IntegerResult(lanes.apply("add", a, lanes.apply("mul", b, c)), signed)


def field_of(lanes: LaneBuilder, dwords: Value, low: int, width: int, signed: bool) -> Value:
    """Some bits of each dword, extended."""
    on_top = lanes.with_constant("shl", dwords, 32 - low - width) if low + width < 32 else dwords
    return lanes.with_constant("asr" if signed else "shr", on_top, 32 - width)


def _dot_product_of_bytes(lanes: LaneBuilder) -> IntegerResult:
    addend, *factors = lanes.instruction.sources
    if addend.type.size == 8 or any(each.type.size != 4 for each in factors):
        raise NotSimulated("it takes only dword sources")
    packed = [(load(lanes, each, I32), each.type.is_signed) for each in factors]
    total = constant(I32, 0)
    for low in range(0, 32, 8):
        pair = (field_of(lanes, dwords, low, 8, signed) for dwords, signed in packed)
        total = lanes.apply("add", total, lanes.apply("mul", *pair))
    kind = I64 if _must_be_exact(lanes) else I32
    total = lanes.resize(total, kind, signed=True)
    return IntegerResult(lanes.apply("add", load(lanes, addend, kind), total), True)


def _bit_function(lanes: LaneBuilder) -> IntegerResult:
    table = lanes.instruction.subfunction
    if not isinstance(table, TruthTable):
        raise NotSimulated("it lacks a truth table")
    signed = any(source.type.is_signed for source in lanes.instruction.sources)
    return IntegerResult(apply_truth_table(lanes, table.bits, _dwords(lanes, I32)), signed)


def _rotate(first: str, second: str, lanes: LaneBuilder) -> IntegerResult:
    """Shifts one way, and brings back the lost bits by a shift the other way."""
    source, count_source = lanes.instruction.sources
    kind = natural_kind(source.type)
    bits = 8 * source.type.size
    value = load(lanes, source, kind)
    count = load(lanes, count_source, kind)
    if source.type.size < kind.size:
        value = lanes.with_constant("and", value, (1 << bits) - 1)
        count = lanes.with_constant("and", count, bits - 1)
    if count.mode is SourceMode.CONSTANT:
        rest = constant(kind, bits - count.place)
    else:
        rest = lanes.apply("sub", constant(kind, bits), count)
    if source.type.size == I32.size and lanes.may_fuse:
        rotated = lanes.apply("rotate_left", value, count if first == "shl" else rest)
    else:
        parts = lanes.apply(first, value, count), lanes.apply(second, value, rest)
        rotated = lanes.apply("or", *parts)
    if source.type.size < _dst(lanes).type.size or _must_be_exact(lanes):
        return IntegerResult(*from_bits(lanes, rotated, source.type))
    return IntegerResult(rotated, source.type.is_signed)


def _logic(operation: str, lanes: LaneBuilder) -> IntegerResult:
    sources = lanes.instruction.sources
    kind = _wrapping_kind(lanes)
    if _must_be_exact(lanes) and any(source.type.size == 8 for source in sources):
        kind = I64
    a, b = [*_sources(lanes, kind), constant(kind, -1)][:2]  # `not` is xor with all ones
    signed = any(source.type.is_signed for source in sources)
    return IntegerResult(lanes.apply(operation, a, b), signed)


def _shift(lanes: LaneBuilder) -> IntegerResult:
    opcode = lanes.instruction.opcode
    source, count_source = lanes.instruction.sources
    kind = I64 if 8 in (source.type.size, _dst(lanes).type.size) else I32
    count = load(lanes, count_source, kind)
    longest = 8 * kind.size - 1
    signed = bounds_of(lanes, source).low < 0
    if opcode is Opcode.SHL and _must_be_exact(lanes):
        low, high = bounds_of(lanes, source)
        wide, signed = holding(Bounds(low, high), Bounds(low << longest, high << longest))
        count = lanes.resize(lanes.with_constant("and", count, longest), wide)
        return IntegerResult(lanes.apply("shl", load(lanes, source, wide), count), signed)
    signed &= opcode is not Opcode.SHR
    operation = "shl" if opcode is Opcode.SHL else "asr" if signed else "shr"
    return IntegerResult(lanes.apply(operation, load(lanes, source, kind), count), signed)


def _extreme(lanes: LaneBuilder) -> IntegerResult:
    a, b = load_exactly(lanes, *lanes.instruction.sources)
    operation = ("s" if a.signed else "u") + extreme_of(lanes.instruction.condition)
    return IntegerResult(lanes.apply(operation, a.value, b.value), a.signed)


def _dwords(lanes: LaneBuilder, kind: LaneType) -> list[Value]:
    if any(source.type.size == 8 for source in lanes.instruction.sources):
        raise NotSimulated("it takes no 64-bit sources")
    return _sources(lanes, kind)


def _average(lanes: LaneBuilder) -> IntegerResult:
    total = lanes.with_constant("add", lanes.apply("add", *_dwords(lanes, I64)), 1)
    return IntegerResult(lanes.with_constant("asr", total, 1), True)


def _with_carry(operation: str, lanes: LaneBuilder) -> IntegerResult:
    a, b = _dwords(lanes, I32)
    if lanes.may_fuse and not _must_be_exact(lanes) and _dst(lanes).type.size <= I32.size:
        result = lanes.apply(operation, a, b)
        return IntegerResult(
            result, False, lanes.apply("carry" if operation == "add" else "borrow", a, b)
        )
    a, b = (lanes.resize(value, I64) for value in (a, b))
    wide = lanes.apply(operation, a, b)
    carry = lanes.with_constant("and", lanes.with_constant("shr", wide, 32), 1)
    return IntegerResult(wide, True, carry)


def _multiply_accumulate(lanes: LaneBuilder) -> IntegerResult:
    product = lanes.apply("mul", *_dwords(lanes, I64))
    total = lanes.apply("add", read_wide_accumulator(lanes, _dst(lanes)), product)
    return IntegerResult(total, True)


def _finish_product(lanes: LaneBuilder) -> IntegerResult:
    """The `mul` before it left src0 times the low word of src1 in the accumulator."""
    signed = any(source.type.is_signed for source in lanes.instruction.sources)
    is_low = gives_low_half(lanes.instruction, lanes.target)
    widening = None if is_low else _widening_product(lanes)
    a, b = _dwords(lanes, I32 if is_low or widening else I64)
    if is_low:
        first = lanes.resize(read_accumulator(lanes, _dst(lanes)), I32)
        if lanes.may_fuse:
            return IntegerResult(lanes.apply("mad_high_word", first, a, b), signed)
        rest = lanes.apply("mul", a, lanes.with_constant("and", b, ~0xFFFF))
        return IntegerResult(lanes.apply("add", first, rest), signed)
    rest = lanes.apply(widening or "mul", a, lanes.with_constant("and", b, ~0xFFFF), to=I64)
    whole = lanes.apply("add", read_wide_accumulator(lanes, _dst(lanes)), rest)
    high = lanes.with_constant("asr" if signed else "shr", whole, 32)
    return IntegerResult(high, True, whole)


def _absolute_differences(lanes: LaneBuilder) -> IntegerResult:
    """Both channels of a pair get the sum; hardware defines only the first."""
    total = constant(I64, 0)
    if lanes.instruction.opcode is Opcode.SADA2:
        total = read_wide_accumulator(lanes, _dst(lanes))
    for lane_map in (lambda n: n & ~1, lambda n: n | 1):
        a, b = (load(lanes, source, I64, lane_map) for source in lanes.instruction.sources)
        total = lanes.apply("add", total, lanes.apply("abs", lanes.apply("sub", a, b)))
    return IntegerResult(total, True)


def _count(operation: str, lanes: LaneBuilder) -> IntegerResult:
    return IntegerResult(lanes.apply(operation, *_dwords(lanes, I32)), False)


def _find_bit(operation: str, lanes: LaneBuilder) -> IntegerResult:
    (value,) = _dwords(lanes, I32)
    if operation == "leading_zeros" and lanes.instruction.sources[0].type.is_signed:
        value = lanes.apply("xor", value, lanes.with_constant("asr", value, 31))
    is_absent = lanes.apply("eq", value, constant(I32, 0), to=FLAG)
    position = lanes.select(is_absent, constant(I32, -1), lanes.apply(operation, value))
    return IntegerResult(position, False)


def _low_bits(lanes: LaneBuilder, width: Value) -> Value:
    return lanes.with_constant("sub", lanes.apply("shl", constant(I32, 1), width), 1)


def _extract_field(lanes: LaneBuilder) -> IntegerResult:
    width, offset, value = _dwords(lanes, I32)
    signed = lanes.instruction.sources[2].type.is_signed
    mask = _low_bits(lanes, width)
    field = lanes.apply("and", lanes.apply("asr" if signed else "shr", value, offset), mask)
    if signed:
        sign = lanes.apply("xor", mask, lanes.with_constant("shr", mask, 1))
        field = lanes.apply("sub", lanes.apply("xor", field, sign), sign)
    return IntegerResult(field, signed)


def _field_mask(lanes: LaneBuilder) -> IntegerResult:
    width, offset = _dwords(lanes, I32)
    return IntegerResult(lanes.apply("shl", _low_bits(lanes, width), offset), False)


def _insert_field(lanes: LaneBuilder) -> IntegerResult:
    mask, field, base = _dwords(lanes, I32)
    placed = lanes.apply("shl", field, lanes.apply("trailing_zeros", mask))
    changes = lanes.apply("and", lanes.apply("xor", placed, base), mask)
    return IntegerResult(lanes.apply("xor", base, changes), False)


def _divide(lanes: LaneBuilder) -> IntegerResult:
    function = lanes.instruction.function
    sources = _dwords(lanes, I64)
    remainder = lanes.apply("remainder", *sources) if function is MathFunction.IDIV else None
    operation = "remainder" if function is MathFunction.IREM else "quotient"
    return IntegerResult(lanes.apply(operation, *sources), True, remainder=remainder)


INTEGER_OPCODES: dict[Opcode | MathFunction, Callable[[LaneBuilder], IntegerResult]] = {
    **dict.fromkeys((Opcode.MOV, Opcode.MOVI), lambda lanes: IntegerResult(*moved(lanes))),
    Opcode.SEL: _extreme,
    Opcode.ADD: _add,
    Opcode.MUL: _multiply,
    Opcode.NOT: partial(_logic, "xor"),
    Opcode.AND: partial(_logic, "and"),
    Opcode.OR: partial(_logic, "or"),
    Opcode.XOR: partial(_logic, "xor"),
    Opcode.SHL: _shift,
    Opcode.SHR: _shift,
    Opcode.ASR: _shift,
    Opcode.AVG: _average,
    Opcode.ADDC: partial(_with_carry, "add"),
    Opcode.SUBB: partial(_with_carry, "sub"),
    Opcode.MAC: _multiply_accumulate,
    Opcode.MACH: _finish_product,
    Opcode.MACL: _finish_product,
    Opcode.MAD: _multiply_add,
    Opcode.ADD3: _add_three,
    Opcode.DP4A: _dot_product_of_bytes,
    Opcode.BFN: _bit_function,
    Opcode.ROL: partial(_rotate, "shl", "shr"),
    Opcode.ROR: partial(_rotate, "shr", "shl"),
    Opcode.SAD2: _absolute_differences,
    Opcode.SADA2: _absolute_differences,
    Opcode.LZD: partial(_count, "leading_zeros"),
    Opcode.CBIT: partial(_count, "count_bits"),
    Opcode.BFREV: partial(_count, "reverse_bits"),
    Opcode.FBH: partial(_find_bit, "leading_zeros"),
    Opcode.FBL: partial(_find_bit, "trailing_zeros"),
    Opcode.BFE: _extract_field,
    Opcode.BFI1: _field_mask,
    Opcode.BFI2: _insert_field,
    MathFunction.IDIV: _divide,
    MathFunction.IQOT: _divide,
    MathFunction.IREM: _divide,
}
