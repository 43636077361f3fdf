"""What each opcode computes from float sources."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import SCALAR, Region, Source
from backend.sim.predecode.floats import Floats
from backend.sim.predecode.integers import extreme_of, from_bits
from backend.sim.predecode.operands import read_accumulator
from backend.sim.predecode.steps import Refusal, Value
from backend.sim.routines import F64


def _sources(floats: Floats) -> list[Value]:
    return [floats.load(source) for source in floats.lanes.instruction.sources]


def _routine(operation: str, floats: Floats) -> Value:
    return floats.lanes.apply(operation, *_sources(floats))


def _extreme(floats: Floats) -> Value:
    return _routine("f" + extreme_of(floats.lanes.instruction.condition), floats)


def _mad(floats: Floats) -> Value:
    addend, a, b = _sources(floats)
    return floats.fma(a, b, addend)


def _multiply_accumulate(floats: Floats) -> Value:
    lanes = floats.lanes
    dst = floats.lanes.instruction.dst
    if not (dst and dst.type.is_float):
        raise Refusal("its accumulator and its sources are of different kinds")
    bits = from_bits(lanes, read_accumulator(lanes, dst), dst.type).value
    a, b = _sources(floats)
    return floats.fma(a, b, floats.from_bits(bits, dst.type))


def _fraction(floats: Floats) -> Value:
    (value,) = _sources(floats)
    return floats.subtract(value, floats.lanes.apply("floor", value))


def _interpolate(floats: Floats) -> Value:
    share, a, b = _sources(floats)
    return floats.fma(share, a, floats.multiply(floats.subtract(floats.constant(1), share), b))


def _dot_product(length: int, floats: Floats) -> Value:
    """Each channel gets the result of its group of four."""
    a, b = floats.lanes.instruction.sources

    def component(source: int, index: int) -> Value:
        return floats.load((a, b)[source], lambda channel: channel & ~3 | index)

    total = floats.multiply(component(0, 0), component(1, 0))
    for index in range(1, length):
        total = floats.fma(component(0, index), component(1, index), total)
    if floats.lanes.instruction.opcode is Opcode.DPH:
        total = floats.add(total, component(1, 3))
    return total


def _register_source(floats: Floats, position: int) -> Source:
    source = floats.lanes.instruction.sources[position]
    if not isinstance(source, Source):
        raise Refusal(f"src{position} must be a register")
    return source


def _coefficient(floats: Floats, index: int) -> Value:
    source = _register_source(floats, 0)
    return floats.load(replace(source, subregister=source.subregister + index, region=SCALAR))


def _line(floats: Floats) -> Value:
    x = floats.load(floats.lanes.instruction.sources[1])
    return floats.fma(_coefficient(floats, 0), x, _coefficient(floats, 3))


def _plane(floats: Floats) -> Value:
    """src1's registers hold eight x, then eight y, and so on."""
    points = replace(_register_source(floats, 1), region=Region(16, 8, 1))
    x = floats.load(points)
    y = floats.load(replace(points, subregister=points.subregister + 8))
    partial_sum = floats.fma(_coefficient(floats, 0), x, _coefficient(floats, 3))
    return floats.fma(_coefficient(floats, 1), y, partial_sum)


def _reciprocal(floats: Floats, value: Value) -> Value:
    return floats.lanes.apply("fdiv", floats.constant(1, value.kind), value)


def _in_doubles(operation: str, floats: Floats) -> Value:
    """The math unit's own bits are not public, so this gives the nearest value."""
    doubles = [floats.resize(value, F64) for value in _sources(floats)]
    if operation == "pow":
        magnitude = floats.lanes.with_constant("and", floats.lanes.bits_of(doubles[0]), 2**63 - 1)
        doubles[0] = magnitude.viewed_as(F64)
    return floats.lanes.apply(operation, *doubles)


def _reciprocal_root(floats: Floats) -> Value:
    return _reciprocal(floats, _in_doubles("sqrt", floats))


def _divide(floats: Floats) -> Value:
    a, b = _sources(floats)
    return floats.multiply(a, _reciprocal(floats, b))


def _whole_macro(operation: str, floats: Floats) -> Value:
    """invm and rsqtm may exit early with the final result. Here they always do."""
    if floats.is_directed:
        raise Refusal("math macros are simulated only when cr0 rounds to nearest")
    return _routine(operation, floats)


FLOAT_OPCODES: dict[Opcode | MathFunction, Callable[[Floats], Value]] = {
    Opcode.SEL: _extreme,
    Opcode.ADD: lambda floats: floats.add(*_sources(floats)),
    Opcode.MUL: lambda floats: floats.multiply(*_sources(floats)),
    Opcode.MAD: _mad,
    Opcode.MADM: _mad,
    Opcode.MAC: _multiply_accumulate,
    Opcode.FRC: _fraction,
    Opcode.RNDD: partial(_routine, "floor"),
    Opcode.RNDU: partial(_routine, "ceil"),
    Opcode.RNDE: partial(_routine, "rint"),
    Opcode.RNDZ: partial(_routine, "trunc"),
    Opcode.LRP: _interpolate,
    Opcode.DP2: partial(_dot_product, 2),
    Opcode.DP3: partial(_dot_product, 3),
    Opcode.DPH: partial(_dot_product, 3),
    Opcode.DP4: partial(_dot_product, 4),
    Opcode.LINE: _line,
    Opcode.PLN: _plane,
    MathFunction.INV: lambda floats: _reciprocal(floats, *_sources(floats)),
    MathFunction.SQT: partial(_routine, "sqrt"),
    MathFunction.RSQT: _reciprocal_root,
    MathFunction.LOG: partial(_in_doubles, "log2"),
    MathFunction.EXP: partial(_in_doubles, "exp2"),
    MathFunction.SIN: partial(_in_doubles, "sin"),
    MathFunction.COS: partial(_in_doubles, "cos"),
    MathFunction.POW: partial(_in_doubles, "pow"),
    MathFunction.FDIV: _divide,
    MathFunction.INVM: partial(_whole_macro, "fdiv"),
    MathFunction.RSQTM: partial(_whole_macro, "sqrt"),
}
