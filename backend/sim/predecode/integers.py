"""Integer sources as numbers: each is extended by its own type, and modified, before any use.

Hardware computes with more bits than any operand has. Here the lanes are only as wide as it
takes: wide enough for the exact value where that matters, and else as wide as dst.
"""

from typing import NamedTuple

from backend.isa.instruction import Condition
from backend.isa.opcodes import LOGIC_OPCODES
from backend.isa.operands import Immediate, Source
from backend.isa.types import Type
from backend.sim.predecode.operands import LaneMap, immediate_bits, read
from backend.sim.predecode.steps import Lanes, Refusal, Value, constant, wrapped
from backend.sim.routines import FLAG, I32, I64, I128, INTEGER_KINDS, Kind


class Bounds(NamedTuple):
    low: int
    high: int


class Integer(NamedTuple):
    value: Value
    signed: bool


def _bounds(size: int, signed: bool) -> Bounds:
    low = -(signed << 8 * size - 1)
    return Bounds(low, low + (1 << 8 * size) - 1)


def bounds_of(lanes: Lanes, source: Source | Immediate) -> Bounds:
    type = source.type
    low, high = _bounds(type.size, type.is_signed)
    if isinstance(source, Immediate):
        number = wrapped(immediate_bits(lanes.context, source), type.size, type.is_signed)
        return Bounds(low, high) if type.is_vector else Bounds(number, number)
    if source.absolute:
        low, high = 0, max(-low, high)
    return Bounds(-high, -low) if source.negate else Bounds(low, high)


def holding(*all_bounds: Bounds) -> tuple[Kind, bool]:
    """The narrowest lanes that hold all these numbers, and whether they are signed."""
    low = min(each.low for each in all_bounds)
    high = max(each.high for each in all_bounds)
    for kind, signed in ((I32, True), (I32, False), (I64, True), (I64, False), (I128, True)):
        room = _bounds(kind.size, signed)
        if room.low <= low and high <= room.high:
            return kind, signed
    raise Refusal("its exact result is too wide")


def natural_kind(type: Type) -> Kind:
    return I64 if type.size == 8 else I32


def load(
    lanes: Lanes, source: Source | Immediate, kind: Kind, lane_map: LaneMap | None = None
) -> Value:
    value = read(lanes, source, lane_map)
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


def load_exactly(lanes: Lanes, *sources: Source | Immediate) -> list[Integer]:
    """In lanes of one kind."""
    kind, signed = holding(*(bounds_of(lanes, source) for source in sources))
    return [Integer(load(lanes, source, kind), signed) for source in sources]


def from_bits(lanes: Lanes, bits: Value, type: Type) -> Integer:
    """The number that a register of this type would hold."""
    narrow = lanes.resize(bits, INTEGER_KINDS[type.size], type.is_signed)
    return Integer(lanes.resize(narrow, natural_kind(type), type.is_signed), type.is_signed)


def saturated(lanes: Lanes, number: Integer, type: Type) -> Integer:
    value, signed = number
    room = _bounds(value.kind.size, signed)
    wanted = _bounds(type.size, type.is_signed)
    if room.low < wanted.low:
        value = lanes.with_constant("smax", value, wanted.low)
    if room.high > wanted.high:
        value = lanes.with_constant("smin" if signed else "umin", value, wanted.high)
    return Integer(value, signed)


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
    raise Refusal("sel takes only the conditions lt, le, gt and ge")


def compare(lanes: Lanes, condition: Condition, left: Integer, right: Integer) -> Value:
    if condition not in RELATIONS:
        raise Refusal(f"the condition ({condition}) is not simulated here")
    a = left.value
    b = right.value
    if a.kind is I128:  # only the sign of the difference matters
        difference = saturated(lanes, Integer(lanes.apply("sub", a, b), True), Type.D)
        a = lanes.resize(difference.value, I32)
        b = constant(I32, 0)
    relation, swapped = RELATIONS[condition]
    if relation in ("lt", "le"):
        relation = ("s" if left.signed else "u") + relation
    return lanes.apply(relation, *((b, a) if swapped else (a, b)), to=FLAG)
