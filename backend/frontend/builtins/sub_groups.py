"""The builtins in which the lanes of a thread, a *sub-group*, use each other's values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.work_items import lane_id, simd_width, sub_group_size
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value, constant

SUB_GROUPS = Handlers()

_UINT = Type.UINT32
_ZERO = Constant(0, Family.DWORD)
_ALL_LANES = Constant(Family.DWORD.mask, Family.DWORD)
# With the start of the name of each one's opcodes.
KINDS = {"reduce": "REDUCE", "scan_inclusive": "SCAN", "scan_exclusive": "PRESCAN"}
VOTES = ("any", "all")
_WITH_OPCODES = (Opcode.ADD, Opcode.MIN, Opcode.MAX)
_BITWISE = ("and", "or", "xor")
OPERATORS = ("add", "min", "max", "mul", *_BITWISE, *(f"logical_{name}" for name in _BITWISE))


class Collective(NamedTuple):
    """A reduction or scan. Lanes exchange no less than a dword, so narrow types are widened."""

    kind: str
    opcode: Opcode
    type: Type
    is_logical: bool = False

    @staticmethod
    def called(call: Call) -> "Collective":
        kind = next(each for each in KINDS if each in call.name)
        opcode = Opcode[call.name.rpartition("_")[2].upper()]
        return Collective(kind, opcode, call.scalar(), "logical" in call.name)

    @property
    def wide(self) -> Type:
        if self.type.family >= Family.DWORD:
            return self.type
        return Type.FLOAT if self.type.is_float else integer(Family.DWORD, self.type.is_signed)

    @property
    def identity(self) -> Constant:
        type = self.type
        highest = math.inf if type.is_float else (1 << type.family - type.is_signed) - 1
        lowest = -math.inf if type.is_float else -(highest + 1) * type.is_signed
        ones = 1 if self.is_logical else -1
        numbers = {Opcode.MUL: 1, Opcode.AND: ones, Opcode.MIN: highest, Opcode.MAX: lowest}
        return constant(numbers.get(self.opcode, 0), self.wide)

    def widened(self, b: Emitter, value: Value) -> Value:
        return _truth(b, value) if self.is_logical else b.convert(self.wide, self.type, value)

    def narrowed(self, b: Emitter, value: Value) -> Value:
        return b.convert(self.type, self.wide, value)

    def combine(self, b: Emitter, x: Value, y: Value) -> Value:
        return b.op(self.opcode, self.wide, x, y)

    def across_lanes(self, b: Emitter, value: Value) -> Value:
        """Over the lanes that are running. Both values are wide."""
        if self.opcode not in _WITH_OPCODES:
            return self.within(b, value, _ALL_LANES, simd_width(b))
        result = b.op(Opcode[f"{KINDS[self.kind]}_{self.opcode.name}"], self.wide, value)
        is_narrow = self.type.is_integer and self.type is not self.wide
        if self.kind == "scan_exclusive" and is_narrow and self.opcode is not Opcode.ADD:
            return self.combine(b, result, self.identity)  # the first lane has the wide type's
        return result

    def within(self, b: Emitter, value: Value, members: Value, size: Value) -> Value:
        """Over the running lanes among at most `size` members, which differ from lane to lane.

        Each lane links to the running one before it. In each round it takes in that lane's value,
        and then links to where that lane does. So it never reads a lane that is not running.
        """
        lane = lane_id(b)
        running = b.op(Opcode.AND, _UINT, _running_lanes(b), members)
        before = _highest_bit(b, b.op(Opcode.AND, _UINT, running, _lanes_below(b, lane)))

        def through(link: Value, own: Value, otherwise: Value) -> Value:
            is_linked = b.op(Opcode.GE, Type.INT32, link, 0)
            theirs = from_lane(b, own, b.op(Opcode.SEL, Type.INT32, is_linked, link, lane))
            return b.op(Opcode.SEL, integer(own.family), is_linked, theirs, otherwise)

        def double_reach(_: Value, carried: Sequence[Value]) -> tuple[Value, Value]:
            total, link = carried
            earlier = through(link, total, self.identity)
            return self.combine(b, earlier, total), through(link, link, link)

        scanned, _ = b.repeat(b.op(Opcode.FBL, _UINT, size), double_reach, (value, before))
        if self.kind == "reduce":
            return from_lane(b, scanned, _highest_bit(b, running))
        return through(before, scanned, self.identity) if "exclusive" in self.kind else scanned


def from_lane(b: Emitter, value: Value, lane: Value) -> Value:
    """Lanes exchange dwords. The lane's number wraps at the SIMD width."""
    if value.family is Family.QWORD:
        return b.join([from_lane(b, half, lane) for half in b.split(value, Family.DWORD)])
    moved = b.op(Opcode.SIMD_SHUFFLE, _UINT, b.resize(value, Family.DWORD), lane)
    return b.resize(moved, value.family)


def _truth(b: Emitter, predicate: Value) -> Value:
    return b.op(Opcode.MIN, _UINT, predicate, 1)


def _ballot(b: Emitter, truth: Value) -> Value:
    """A bit for each running lane whose value is 1."""
    return b.op(Opcode.REDUCE_ADD, _UINT, b.op(Opcode.SHL, _UINT, truth, lane_id(b)))


def _running_lanes(b: Emitter) -> Value:
    return _ballot(b, Constant(1, Family.DWORD))


def _first_lane(b: Emitter) -> Value:
    return b.op(Opcode.REDUCE_MIN, _UINT, lane_id(b))


def _highest_bit(b: Emitter, mask: Value) -> Value:
    """-1 if there is none."""
    return b.op(Opcode.SUB, Type.INT32, 31, b.op(Opcode.LZD, _UINT, mask))


def _lanes_below(b: Emitter, lane: Value) -> Value:
    return b.op(Opcode.ADD, _UINT, b.op(Opcode.SHL, _UINT, 1, lane), -1)


def _first_lanes(b: Emitter, count: Value) -> Value:
    """The count is from 1 to 32."""
    return b.op(Opcode.SHR, _UINT, _ALL_LANES, b.op(Opcode.SUB, _UINT, 32, count))


# Reductions, scans and votes. Each counts only the lanes that are running, so the functions for
# divergent code are the same as the others.


@SUB_GROUPS.of(
    *(
        f"{prefix}_{kind}_{operator}"
        for prefix in ("sub_group", "intel_sub_group", "sub_group_non_uniform")
        for kind in KINDS
        for operator in OPERATORS
    )
)
def _collective(call: Call) -> Datum:
    b = call.b
    collective = Collective.called(call)
    result = collective.across_lanes(b, collective.widened(b, call.value(0)))
    return call.result(collective.narrowed(b, result))


@SUB_GROUPS.of(*(f"sub_group_clustered_reduce_{operator}" for operator in OPERATORS))
def _reduce_clusters(call: Call) -> Datum:
    b = call.b
    collective = Collective.called(call)
    size = b.op(Opcode.MIN, _UINT, call.value(1), simd_width(b))
    members = b.op(Opcode.SHL, _UINT, _first_lanes(b, size), _cluster_start(b, size))
    result = collective.within(b, collective.widened(b, call.value(0)), members, size)
    return call.result(collective.narrowed(b, result))


def _cluster_start(b: Emitter, size: Value) -> Value:
    return b.op(Opcode.AND, _UINT, lane_id(b), b.op(Opcode.SUB, _UINT, 0, size))


@SUB_GROUPS.of(*(f"sub_group{form}_{vote}" for form in ("", "_non_uniform") for vote in VOTES))
def _vote(call: Call) -> Datum:
    opcode = Opcode.REDUCE_MAX if call.name.endswith("any") else Opcode.REDUCE_MIN
    return call.result(call.b.op(opcode, _UINT, _truth(call.b, call.value(0))))


@SUB_GROUPS.of("sub_group_non_uniform_all_equal")
def _all_equal(call: Call) -> Datum:
    b = call.b
    value = call.value(0)
    is_equal = b.op(Opcode.EQ, call.scalar(), value, from_lane(b, value, _first_lane(b)))
    return call.result(b.op(Opcode.REDUCE_MIN, _UINT, b.resize(is_equal, Family.DWORD)))


@SUB_GROUPS.of("sub_group_elect")
def _elect(call: Call) -> Datum:
    b = call.b
    return call.result(b.resize(b.op(Opcode.EQ, _UINT, lane_id(b), _first_lane(b)), Family.DWORD))


# Ballots. A mask is four dwords, and no thread has more lanes than the first one has bits.


@SUB_GROUPS.of("sub_group_ballot")
def _cast_ballot(call: Call) -> Datum:
    return call.result(_ballot(call.b, _truth(call.b, call.value(0))), _ZERO, _ZERO, _ZERO)


@SUB_GROUPS.of(*(f"get_sub_group_{name}_mask" for name in ("eq", "ge", "gt", "le", "lt")))
def _relative_mask(call: Call) -> Datum:
    return call.result(_lanes_that_are(call.b, call.name.split("_")[3]), _ZERO, _ZERO, _ZERO)


def _lanes_that_are(b: Emitter, relation: str) -> Value:
    lane = lane_id(b)
    if relation == "eq":
        return b.op(Opcode.SHL, _UINT, 1, lane)
    if relation in ("lt", "le"):
        return b.op(Opcode.ADD, _UINT, b.op(Opcode.SHL, _UINT, 1 + (relation == "le"), lane), -1)
    upwards = b.op(Opcode.SHL, _UINT, -1 - (relation == "gt"), lane)
    return b.op(Opcode.AND, _UINT, upwards, _first_lanes(b, simd_width(b)))


@SUB_GROUPS.of("sub_group_inverse_ballot", "sub_group_ballot_bit_extract")
def _ballot_bit(call: Call) -> Datum:
    b = call.b
    lane = call.value(1) if call.name.endswith("extract") else lane_id(b)
    mask = call.data()[0].leaves[0]
    return call.result(b.op(Opcode.AND, _UINT, b.op(Opcode.SHR, _UINT, mask, lane), 1))


@SUB_GROUPS.of("sub_group_ballot_inclusive_scan", "sub_group_ballot_exclusive_scan")
def _scan_ballot(call: Call) -> Datum:
    b = call.b
    counted = _lanes_that_are(b, "le" if "inclusive" in call.name else "lt")
    mask = b.op(Opcode.AND, _UINT, call.data()[0].leaves[0], counted)
    return call.result(b.op(Opcode.CBIT, _UINT, mask))


@SUB_GROUPS.of(*(f"sub_group_ballot_{name}" for name in ("bit_count", "find_lsb", "find_msb")))
def _search_ballot(call: Call) -> Datum:
    """The bits past the sub-group's size do not count."""
    b = call.b
    mask = b.op(Opcode.AND, _UINT, call.data()[0].leaves[0], _first_lanes(b, sub_group_size(b)))
    if call.name.endswith("msb"):
        return call.result(_highest_bit(b, mask))
    return call.result(b.op(Opcode.FBL if call.name.endswith("lsb") else Opcode.CBIT, _UINT, mask))


# Broadcasts and shuffles


def _read_lane(call: Call, lane: Value) -> Datum:
    return call.result(*(from_lane(call.b, x, lane) for x in call.arguments[0].datum().leaves))


@SUB_GROUPS.of(
    "sub_group_broadcast",
    "sub_group_shuffle",
    "intel_sub_group_broadcast",
    "intel_sub_group_shuffle",
    "sub_group_non_uniform_broadcast",
)
def _shuffle(call: Call) -> Datum:
    return _read_lane(call, call.value(1))


@SUB_GROUPS.of("sub_group_broadcast_first")
def _broadcast_first(call: Call) -> Datum:
    return _read_lane(call, _first_lane(call.b))


_RELATIVE = {
    "intel_sub_group_shuffle_xor": Opcode.XOR,
    "sub_group_shuffle_xor": Opcode.XOR,
    "sub_group_shuffle_up": Opcode.SUB,
    "sub_group_shuffle_down": Opcode.ADD,
    "sub_group_rotate": Opcode.ADD,
}


@SUB_GROUPS.of(*_RELATIVE)
def _shuffle_relatively(call: Call) -> Datum:
    return _read_lane(call, call.b.op(_RELATIVE[call.name], _UINT, lane_id(call.b), call.value(1)))


@SUB_GROUPS.of("sub_group_clustered_rotate")
def _rotate_clusters(call: Call) -> Datum:
    b = call.b
    size = call.value(2)
    moved = b.op(Opcode.ADD, _UINT, lane_id(b), call.value(1))
    within = b.op(Opcode.AND, _UINT, moved, b.op(Opcode.ADD, _UINT, size, -1))
    return _read_lane(call, b.op(Opcode.OR, _UINT, _cluster_start(b, size), within))


@SUB_GROUPS.of("intel_sub_group_shuffle_down", "intel_sub_group_shuffle_up")
def _slide(call: Call) -> Datum:
    """A lane past either end of the current values reads from the next or the previous ones."""
    b = call.b
    current, beyond, distance = call.data()
    opcode = Opcode.ADD
    if call.name.endswith("up"):
        current, beyond = beyond, current
        opcode = Opcode.SUB
    lane = b.op(opcode, Type.INT32, lane_id(b), distance.value)
    is_inside = b.op(Opcode.LT, _UINT, lane, simd_width(b))

    def slid(*values: Value) -> Value:
        both = (from_lane(b, value, lane) for value in values)
        return b.op(Opcode.SEL, integer(values[0].family), is_inside, *both)

    return call.result(*map(slid, current.leaves, beyond.leaves))
