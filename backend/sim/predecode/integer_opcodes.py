"""What each opcode computes from integer sources."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

from backend.isa.instruction import Condition, Option
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Destination, RegisterFile, Source
from backend.sim.predecode.integers import (
    Bounds,
    Integer,
    bounds_of,
    extreme_of,
    holding,
    load,
    load_exactly,
    natural_kind,
)
from backend.sim.predecode.operands import file_of, read_accumulator
from backend.sim.predecode.steps import Lanes, Refusal, Value, constant
from backend.sim.routines import FLAG, I32, I64, Kind


class Result(NamedTuple):
    number: Integer
    accumulator: Value | None = None  # what the opcode leaves there, if not the number
    remainder: Value | None = None  # of math.idiv


def _dst(lanes: Lanes) -> Destination:
    assert lanes.instruction.dst
    return lanes.instruction.dst


def _must_be_exact(lanes: Lanes) -> bool:
    instruction = lanes.instruction
    is_overflow_tested = instruction.condition is Condition.OVERFLOW
    return instruction.saturate or _dst(lanes).type.is_float or is_overflow_tested


def _wrapping_kind(lanes: Lanes) -> Kind:
    """The lanes that hold as many bits of the result as anything keeps."""
    accumulates = Option.ACCUMULATOR_WRITE in lanes.instruction.options
    if accumulates or file_of(_dst(lanes)) is RegisterFile.ACCUMULATOR:
        return I64
    return natural_kind(_dst(lanes).type)


def _sources(lanes: Lanes, kind: Kind) -> list[Value]:
    return [load(lanes, source, kind) for source in lanes.instruction.sources]


def _kind_for(lanes: Lanes, function: Callable[..., int]) -> tuple[Kind, bool]:
    """The lanes for a function that is at its extremes where its sources are."""
    if not _must_be_exact(lanes):
        return _wrapping_kind(lanes), True
    bounds = [bounds_of(lanes, source) for source in lanes.instruction.sources]
    corners = [function(*corner) for corner in product(*bounds)]
    return holding(*bounds, Bounds(min(corners), max(corners)))


def moved(lanes: Lanes, position: int = 0) -> Result:
    source = lanes.instruction.sources[position]
    if _must_be_exact(lanes):
        return Result(load_exactly(lanes, source)[0])
    return Result(Integer(load(lanes, source, _wrapping_kind(lanes)), True))


def _multiply(lanes: Lanes) -> Result:
    kind, signed = _kind_for(lanes, lambda a, b: a * b)
    return Result(Integer(lanes.apply("mul", *_sources(lanes, kind)), signed))


def _add(lanes: Lanes) -> Result:
    """Gen subtracts by negating a source, which need not be a step of its own."""
    kind, signed = _kind_for(lanes, lambda a, b: a + b)
    for other, source in permutations(lanes.instruction.sources):
        if isinstance(source, Source) and source.negate and not lanes.instruction.align16:
            operands = load(lanes, other, kind), load(lanes, replace(source, negate=False), kind)
            return Result(Integer(lanes.apply("sub", *operands), signed))
    return Result(Integer(lanes.apply("add", *_sources(lanes, kind)), signed))


def _logic(operation: str, lanes: Lanes) -> Result:
    sources = lanes.instruction.sources
    kind = _wrapping_kind(lanes)
    if _must_be_exact(lanes) and any(source.type.size == 8 for source in sources):
        kind = I64
    a, b = [*_sources(lanes, kind), constant(kind, -1)][:2]  # `not` is xor with all ones
    signed = any(source.type.is_signed for source in sources)
    return Result(Integer(lanes.apply(operation, a, b), signed))


def _shift(lanes: Lanes) -> Result:
    opcode = lanes.instruction.opcode
    (source, count_source) = lanes.instruction.sources
    kind = I64 if 8 in (source.type.size, _dst(lanes).type.size) else I32
    count = load(lanes, count_source, kind)
    longest = 8 * kind.size - 1
    signed = bounds_of(lanes, source).low < 0
    if opcode is Opcode.SHL and _must_be_exact(lanes):
        low, high = bounds_of(lanes, source)
        wide, signed = holding(Bounds(low, high), Bounds(low << longest, high << longest))
        count = lanes.resize(lanes.with_constant("and", count, longest), wide)
        return Result(Integer(lanes.apply("shl", load(lanes, source, wide), count), signed))
    signed &= opcode is not Opcode.SHR
    operation = "shl" if opcode is Opcode.SHL else "asr" if signed else "shr"
    return Result(Integer(lanes.apply(operation, load(lanes, source, kind), count), signed))


def _extreme(lanes: Lanes) -> Result:
    a, b = load_exactly(lanes, *lanes.instruction.sources)
    operation = ("s" if a.signed else "u") + extreme_of(lanes.instruction.condition)
    return Result(Integer(lanes.apply(operation, a.value, b.value), a.signed))


def _dwords(lanes: Lanes, kind: Kind) -> list[Value]:
    if any(source.type.size == 8 for source in lanes.instruction.sources):
        raise Refusal("it takes no 64-bit sources")
    return _sources(lanes, kind)


def _average(lanes: Lanes) -> Result:
    total = lanes.with_constant("add", lanes.apply("add", *_dwords(lanes, I64)), 1)
    return Result(Integer(lanes.with_constant("asr", total, 1), True))


def _with_carry(operation: str, lanes: Lanes) -> Result:
    a, b = (lanes.resize(value, I64) for value in _dwords(lanes, I32))
    wide = lanes.apply(operation, a, b)
    carry = lanes.with_constant("and", lanes.with_constant("shr", wide, 32), 1)
    return Result(Integer(wide, True), carry)


def _multiply_accumulate(lanes: Lanes) -> Result:
    product = lanes.apply("mul", *_dwords(lanes, I64))
    return Result(Integer(lanes.apply("add", read_accumulator(lanes, _dst(lanes)), product), True))


def _multiply_high(lanes: Lanes) -> Result:
    """The `mul` before it left src0 times the low word of src1 in the accumulator."""
    a, b = _dwords(lanes, I64)
    rest = lanes.apply("mul", a, lanes.with_constant("and", b, ~0xFFFF))
    whole = lanes.apply("add", read_accumulator(lanes, _dst(lanes)), rest)
    signed = any(source.type.is_signed for source in lanes.instruction.sources)
    high = lanes.with_constant("asr" if signed else "shr", whole, 32)
    return Result(Integer(high, True), whole)


def _absolute_differences(lanes: Lanes) -> Result:
    """Both channels of a pair get the sum; hardware defines only the first."""
    total = constant(I64, 0)
    if lanes.instruction.opcode is Opcode.SADA2:
        total = read_accumulator(lanes, _dst(lanes))
    for lane_map in (lambda n: n & ~1, lambda n: n | 1):
        a, b = (load(lanes, source, I64, lane_map) for source in lanes.instruction.sources)
        total = lanes.apply("add", total, lanes.apply("abs", lanes.apply("sub", a, b)))
    return Result(Integer(total, True))


def _count(operation: str, lanes: Lanes) -> Result:
    return Result(Integer(lanes.apply(operation, *_dwords(lanes, I32)), False))


def _find_bit(operation: str, lanes: Lanes) -> Result:
    (value,) = _dwords(lanes, I32)
    if operation == "leading_zeros" and lanes.instruction.sources[0].type.is_signed:
        value = lanes.apply("xor", value, lanes.with_constant("asr", value, 31))
    is_absent = lanes.apply("eq", value, constant(I32, 0), to=FLAG)
    position = lanes.select(is_absent, constant(I32, -1), lanes.apply(operation, value))
    return Result(Integer(position, False))


def _low_bits(lanes: Lanes, width: Value) -> Value:
    return lanes.with_constant("sub", lanes.apply("shl", constant(I32, 1), width), 1)


def _extract_field(lanes: Lanes) -> Result:
    width, offset, value = _dwords(lanes, I32)
    signed = lanes.instruction.sources[2].type.is_signed
    mask = _low_bits(lanes, width)
    field = lanes.apply("and", lanes.apply("asr" if signed else "shr", value, offset), mask)
    if signed:
        sign = lanes.apply("xor", mask, lanes.with_constant("shr", mask, 1))
        field = lanes.apply("sub", lanes.apply("xor", field, sign), sign)
    return Result(Integer(field, signed))


def _field_mask(lanes: Lanes) -> Result:
    width, offset = _dwords(lanes, I32)
    return Result(Integer(lanes.apply("shl", _low_bits(lanes, width), offset), False))


def _insert_field(lanes: Lanes) -> Result:
    mask, field, base = _dwords(lanes, I32)
    placed = lanes.apply("shl", field, lanes.apply("trailing_zeros", mask))
    changes = lanes.apply("and", lanes.apply("xor", placed, base), mask)
    return Result(Integer(lanes.apply("xor", base, changes), False))


def _divide(lanes: Lanes) -> Result:
    function = lanes.instruction.function
    sources = _dwords(lanes, I64)
    remainder = lanes.apply("remainder", *sources) if function is MathFunction.IDIV else None
    operation = "remainder" if function is MathFunction.IREM else "quotient"
    return Result(Integer(lanes.apply(operation, *sources), True), remainder=remainder)


INTEGER_OPCODES: dict[Opcode | MathFunction, Callable[[Lanes], Result]] = {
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
    Opcode.MACH: _multiply_high,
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
