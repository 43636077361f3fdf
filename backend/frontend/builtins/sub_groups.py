"""cl_khr_subgroups and cl_intel_subgroups. A sub-group is the lanes of one thread."""

from dataclasses import replace

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.work_items import group_size, local_linear_id
from backend.frontend.llvm import types
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum, from_elements
from backend.frontend.translate.emitter import Emitter
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Value

SUB_GROUPS = Handlers()

_UINT = Type.UINT32
_COLLECTIVES = {
    f"sub_group_{name}_{operation}": Opcode[f"{kind}_{operation.upper()}"]
    for name, kind in (
        ("reduce", "REDUCE"),
        ("scan_inclusive", "SCAN"),
        ("scan_exclusive", "PRESCAN"),
    )
    for operation in ("add", "min", "max")
}
_BLOCK_WIDTHS = ("", 2, 4, 8)


def _lane(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_ID, _UINT)


def _width(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_SIZE, _UINT)


def _in_threads(b: Emitter, work_items: Value) -> Value:
    return b.op(Opcode.SHR, _UINT, work_items, b.op(Opcode.FBL, _UINT, _width(b)))


@SUB_GROUPS.of("get_sub_group_local_id")
def _local_id(call: Call) -> Datum:
    return call.result(_lane(call.b))


@SUB_GROUPS.of("get_max_sub_group_size")
def _largest_size(call: Call) -> Datum:
    return call.result(_width(call.b))


@SUB_GROUPS.of("get_sub_group_id")
def _id(call: Call) -> Datum:
    """Work-items fill the threads in the order of their ids."""
    return call.result(_in_threads(call.b, local_linear_id(call.b)))


@SUB_GROUPS.of("get_num_sub_groups", "get_enqueued_num_sub_groups")
def _count(call: Call) -> Datum:
    b = call.b
    last = _in_threads(b, b.op(Opcode.ADD, _UINT, group_size(b), -1))
    return call.result(b.op(Opcode.ADD, _UINT, last, 1))


@SUB_GROUPS.of("get_sub_group_size")
def _size(call: Call) -> Datum:
    """The last thread of a group may not be full."""
    b = call.b
    first = b.op(Opcode.SUB, _UINT, local_linear_id(b), _lane(b))
    left = b.op(Opcode.SUB, _UINT, group_size(b), first)
    return call.result(b.op(Opcode.MIN, _UINT, left, _width(b)))


@SUB_GROUPS.of(*_COLLECTIVES)
def _collective(call: Call) -> Datum:
    b = call.b
    type = call.scalar()
    wide = Type.FLOAT if type is Type.HALF else type
    result = b.op(_COLLECTIVES[call.name], wide, b.convert(wide, type, call.value(0)))
    return call.result(b.convert(type, wide, result))


@SUB_GROUPS.of("sub_group_any", "sub_group_all")
def _vote(call: Call) -> Datum:
    b = call.b
    opcode = Opcode.REDUCE_MAX if call.name.endswith("any") else Opcode.REDUCE_MIN
    return call.result(b.op(opcode, _UINT, b.op(Opcode.MIN, _UINT, call.value(0), 1)))


def _from_lane(b: Emitter, value: Value, lane: Value) -> Value:
    """Lanes exchange dwords. The lane's number wraps at the SIMD width."""
    if value.family is Family.QWORD:
        return b.join([_from_lane(b, half, lane) for half in b.split(value, Family.DWORD)])
    moved = b.op(Opcode.SIMD_SHUFFLE, _UINT, b.resize(value, Family.DWORD), lane)
    return b.resize(moved, value.family)


@SUB_GROUPS.of("sub_group_broadcast", "intel_sub_group_shuffle", "intel_sub_group_shuffle_xor")
def _shuffle(call: Call) -> Datum:
    b = call.b
    lane = call.value(1)
    if call.name.endswith("xor"):
        lane = b.op(Opcode.XOR, _UINT, _lane(b), lane)
    return call.result(*(_from_lane(b, x, lane) for x in call.arguments[0].datum().leaves))


@SUB_GROUPS.of("intel_sub_group_shuffle_down", "intel_sub_group_shuffle_up")
def _slide(call: Call) -> Datum:
    """A lane past either end of the current values reads from the next or the previous ones."""
    b = call.b
    (current, beyond, distance) = call.data()
    opcode = Opcode.ADD
    if call.name.endswith("up"):
        current, beyond = beyond, current
        opcode = Opcode.SUB
    lane = b.op(opcode, Type.INT32, _lane(b), distance.value)
    is_inside = b.op(Opcode.LT, _UINT, lane, _width(b))

    def slid(*values: Value) -> Value:
        both = (_from_lane(b, value, lane) for value in values)
        return b.op(Opcode.SEL, integer(values[0].family), is_inside, *both)

    return call.result(*map(slid, current.leaves, beyond.leaves))


def _block_places(call: Call, count: int) -> list[memory.Place]:
    """In a block the lanes' first dwords come first, then their second ones, and so on."""
    b = call.b
    size = call.scalar().family.size
    places = [replace(call.arguments[0].place(), alignment=size).moved(b, _lane(b), size)]
    while len(places) < count:
        places.append(places[-1].moved(b, _width(b), size))
    return places


@SUB_GROUPS.of(*(f"intel_sub_group_block_read{width}" for width in _BLOCK_WIDTHS))
def _read_block(call: Call) -> Datum:
    places = _block_places(call, types.count_of(call.type))
    element = types.element_of(call.type)
    return from_elements(call.type, (memory.load(call.b, at, element).leaves for at in places))


@SUB_GROUPS.of(*(f"intel_sub_group_block_write{width}" for width in _BLOCK_WIDTHS))
def _write_block(call: Call) -> Datum:
    data = call.arguments[1].datum()
    for place, value in zip(_block_places(call, len(data.leaves)), data.leaves, strict=True):
        memory.store(call.b, place, Datum(data.element, (value,)))
    return call.result()
