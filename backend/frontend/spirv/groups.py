"""What the work-items of a work-group or of a sub-group do together."""

import re
from collections.abc import Callable

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.atomics import group_of
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.data_types import BOOL, EVENT, INT, VOID, DataType, TypeKind, integer
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import LlvmValue, by_address, by_value
from backend.frontend.spirv.writer import Effect, FunctionWriter, Translators

GROUPS = Translators()

_NUMBERS = (TypeKind.INTEGER, TypeKind.FLOAT)
_SCALARS = (*_NUMBERS, TypeKind.BOOL)
_BALLOT = INT.times(4)

_OPERATORS = {
    "IAdd": "add",
    "FAdd": "add",
    "IMul": "mul",
    "FMul": "mul",
    **{f"{kind}{name}": name.lower() for kind in "SUF" for name in ("Min", "Max")},
    **{f"Bitwise{name}": name.lower() for name in ("And", "Or", "Xor")},
    **{f"Logical{name}": f"logical_{name.lower()}" for name in ("And", "Or", "Xor")},
}
_COLLECTIVE = re.compile(r"OpGroup(NonUniform)?(\w+?)(KHR)?")
_SCANS = {"Reduce": "reduce", "InclusiveScan": "scan_inclusive", "ExclusiveScan": "scan_exclusive"}
_BIT_COUNTS = {
    "Reduce": "bit_count",
    "InclusiveScan": "inclusive_scan",
    "ExclusiveScan": "exclusive_scan",
}
# These take a value and then numbers of lanes, and give another lane's value.
_EXCHANGES = {
    "OpGroupNonUniformBroadcast": "non_uniform_broadcast",
    "OpGroupNonUniformBroadcastFirst": "broadcast_first",
    "OpGroupNonUniformShuffle": "shuffle",
    "OpGroupNonUniformShuffleXor": "shuffle_xor",
    "OpGroupNonUniformShuffleUp": "shuffle_up",
    "OpGroupNonUniformShuffleDown": "shuffle_down",
    "OpGroupNonUniformRotateKHR": "rotate",
}
_INTEL_SHUFFLES = {
    f"OpSubgroupShuffle{name}INTEL": f"intel_sub_group_shuffle_{name.lower()}".rstrip("_")
    for name in ("", "Xor", "Down", "Up")
}
_ON_BALLOTS = {
    "OpGroupNonUniformInverseBallot": "inverse_ballot",
    "OpGroupNonUniformBallotBitExtract": "ballot_bit_extract",
    "OpGroupNonUniformBallotFindLSB": "ballot_find_lsb",
    "OpGroupNonUniformBallotFindMSB": "ballot_find_msb",
}
_BLOCK_SUFFIXES = {8: "_uc", 16: "_us", 32: "", 64: "_ul"}


def _in_sub_group(w: FunctionWriter, i: SpirvInstruction) -> list[int]:
    """The operands after the scope."""
    if group_of(w, i.ids[0]) != "sub_group":
        raise UnsupportedError(f"{i.opcode} is supported only for the scope Subgroup")
    return [*i.ids[1:]]


def _by_component(
    w: FunctionWriter, value: LlvmValue, compute: Callable[[LlvmValue], LlvmValue]
) -> LlvmValue:
    """The builtins take scalars, and a boolean as an int."""
    if value.type.scalar == BOOL:
        return w.binary("icmp ne", _by_component(w, w.resize(value, 32), compute), 0)
    return w.assemble(value.type, [*map(compute, w.components(value))])


def _ask(w: FunctionWriter, name: str, *arguments: LlvmValue, is_signed: bool = True) -> LlvmValue:
    answer = w.builtin(name, INT, *arguments, effect=Effect.ANY, is_signed=is_signed)
    return w.binary("icmp ne", answer, 0)


def _predicate(w: FunctionWriter, id: int) -> LlvmValue:
    return w.resize(w.typed(id, BOOL), 32)


@GROUPS.of("OpGroupAll", "OpGroupAny")
def _vote(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return _ask(w, f"{group_of(w, i.ids[0])}_{i.opcode[-3:].lower()}", _predicate(w, i.ids[1]))


@GROUPS.of("OpGroupNonUniformAll", "OpGroupNonUniformAny")
def _vote_of_active(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (id,) = _in_sub_group(w, i)
    return _ask(w, f"sub_group_non_uniform_{i.opcode[-3:].lower()}", _predicate(w, id))


@GROUPS.of("OpGroupNonUniformElect")
def _elect(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _in_sub_group(w, i)
    return _ask(w, "sub_group_elect")


@GROUPS.of("OpGroupNonUniformAllEqual")
def _all_equal(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (id,) = _in_sub_group(w, i)
    value = w.of_kind(id, *_SCALARS)
    value = w.resize(value, 32) if value.type.scalar == BOOL else value
    first, *others = (_ask(w, "sub_group_non_uniform_all_equal", x) for x in w.components(value))
    for other in others:
        first = w.binary("and", first, other)
    return first


@GROUPS.of("OpGroupBroadcast")
def _broadcast(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    group = group_of(w, i.ids[0])
    if group == "sub_group":
        place = [w.integer(i.ids[2], 32)]
    else:
        place = w.components(w.resize(w.of_kind(i.ids[2], TypeKind.INTEGER), 64))
    if len(place) > 3:
        raise invalid("a local id has at most three components")
    return _exchanged(w, f"{group}_broadcast", i.ids[1], place)


def _exchanged(w: FunctionWriter, name: str, id: int, lanes: list[LlvmValue]) -> LlvmValue:
    def exchange(x: LlvmValue) -> LlvmValue:
        return w.builtin(name, x.type, x, *lanes, effect=Effect.ANY)

    return _by_component(w, w.of_kind(id, *_SCALARS), exchange)


@GROUPS.of(*_EXCHANGES)
def _exchange(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    value, *lanes = _in_sub_group(w, i)
    name = "clustered_rotate" if len(lanes) > 1 else _EXCHANGES[i.opcode]
    return _exchanged(w, f"sub_group_{name}", value, [w.integer(id, 32) for id in lanes])


@GROUPS.of(*_INTEL_SHUFFLES)
def _intel_shuffle(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    name = _INTEL_SHUFFLES[i.opcode]
    lane = w.integer(i.ids[-1], 32)
    if len(i.ids) == 2:
        return _exchanged(w, name, i.ids[0], [lane])
    type = w.result_type(*_NUMBERS)
    return w.builtin(name, type, *(w.typed(id, type) for id in i.ids[:2]), lane, effect=Effect.ANY)


@GROUPS.of(
    *(f"OpGroupNonUniform{name}" for name in _OPERATORS),
    *(f"OpGroup{name}{end}" for name in _OPERATORS for end in ("", "KHR")),
)
def _collective(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    match = _COLLECTIVE.fullmatch(i.opcode)
    assert match
    is_non_uniform, operator, is_extension = match.groups()
    group = group_of(w, i.ids[0])
    if is_non_uniform:
        _in_sub_group(w, i)
    operation = i.keywords[0]
    cluster = [w.integer(id, 32) for id in i.ids[2:]] if operation == "ClusteredReduce" else []
    if cluster:
        name = "sub_group_clustered_reduce"
    elif operation not in _SCANS:
        raise invalid(f"{i.opcode} cannot take the operation {operation} here")
    elif group == "sub_group" and (is_non_uniform or is_extension):
        name = f"sub_group_non_uniform_{_SCANS[operation]}"
    else:
        name = f"{group}_{_SCANS[operation]}"
    kinds = {"F": TypeKind.FLOAT, "L": TypeKind.BOOL}
    is_signed = operator[0] in "SL"

    def combine(x: LlvmValue) -> LlvmValue:
        builtin = f"{name}_{_OPERATORS[operator]}"
        return w.builtin(builtin, x.type, by_value(x, is_signed), *cluster, effect=Effect.ANY)

    return _by_component(w, w.of_kind(i.ids[1], kinds.get(operator[0], TypeKind.INTEGER)), combine)


@GROUPS.of("OpGroupNonUniformBallot")
def _ballot(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (id,) = _in_sub_group(w, i)
    return w.builtin(
        "sub_group_ballot", _BALLOT, _predicate(w, id), effect=Effect.ANY, is_signed=True
    )


@GROUPS.of(*_ON_BALLOTS, "OpGroupNonUniformBallotBitCount")
def _read_ballot(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    ballot, *lanes = _in_sub_group(w, i)
    if i.keywords and i.keywords[0] not in _BIT_COUNTS:
        raise invalid(f"{i.opcode} cannot take the operation {i.keywords[0]}")
    name = f"ballot_{_BIT_COUNTS[i.keywords[0]]}" if i.keywords else _ON_BALLOTS[i.opcode]
    arguments = (w.typed(ballot, _BALLOT), *(w.integer(id, 32) for id in lanes))
    if name in ("inverse_ballot", "ballot_bit_extract"):
        return _ask(w, f"sub_group_{name}", *arguments, is_signed=False)
    count = w.builtin(f"sub_group_{name}", INT, *arguments, effect=Effect.ANY)
    return w.resize(count, w.result_type(TypeKind.INTEGER).bits)


def block_name(stem: str, type: DataType, is_media: bool = False) -> tuple[str, DataType]:
    """The name of Intel's function for a block of such data, and the integers that it moves."""
    if type.bits not in _BLOCK_SUFFIXES or type.width == 3:
        raise UnsupportedError(f"blocks of {type} are not supported")
    suffix = _BLOCK_SUFFIXES[type.bits] or "_ui" * is_media
    width = type.width if type.width > 1 else ""
    name = f"intel_sub_group_{'media_' * is_media}block_{stem}{suffix}{width}"
    return name, integer(type.bits).times(type.width)


@GROUPS.of("OpSubgroupBlockReadINTEL")
def _read_block(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(*_NUMBERS)
    name, moved = block_name("read", type)
    source = by_address(w.of_kind(i.ids[0], TypeKind.POINTER), moved.scalar, "K")
    return w.cast("bitcast", w.builtin(name, moved, source, effect=Effect.ANY), type)


@GROUPS.of("OpSubgroupBlockWriteINTEL")
def _write_block(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    data = w.of_kind(i.ids[1], *_NUMBERS)
    name, moved = block_name("write", data.type)
    to = by_address(w.of_kind(i.ids[0], TypeKind.POINTER), moved.scalar)
    return w.builtin(name, VOID, to, w.cast("bitcast", data, moved), effect=Effect.ANY)


def _require_work_group(w: FunctionWriter, i: SpirvInstruction) -> None:
    if group_of(w, i.ids[0]) != "work_group":
        raise UnsupportedError(f"{i.opcode} is supported only for the scope Workgroup")


@GROUPS.of("OpGroupAsyncCopy")
def _copy(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _require_work_group(w, i)
    to, source = (w.of_kind(id, TypeKind.POINTER) for id in i.ids[1:3])
    element = w.types.pointee(to.type)
    ends = by_address(to, element), by_address(source, element, "K")
    count, stride = (w.integer(id, 64) for id in i.ids[3:5])
    event = w.typed(i.ids[5], EVENT)
    name = "async_work_group_strided_copy"
    return w.builtin(name, EVENT, *ends, count, stride, event, effect=Effect.ANY)


@GROUPS.of("OpGroupWaitEvents")
def _wait(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    _require_work_group(w, i)
    count = w.integer(i.ids[1], 32)
    events = by_address(w.of_kind(i.ids[2], TypeKind.POINTER), EVENT)
    return w.builtin("wait_group_events", VOID, count, events, effect=Effect.ANY, is_signed=True)
