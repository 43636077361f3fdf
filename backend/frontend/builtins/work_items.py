"""Work-item functions, barriers and fences, and the two extensions for sub-groups."""

from collections.abc import Callable
from dataclasses import replace

from backend.abi.interface import PayloadKind
from backend.base.marks import GLOBAL_MEM_FENCE
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.llvm import types
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum, from_elements
from backend.frontend.translate.emitter import Emitter
from backend.ir.function import Input, ThreadInput
from backend.ir.instruction import Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

WORK_ITEMS = Handlers()

_BARRIERS = ("barrier", "work_group_barrier")  # a sub-group is one thread, and needs none

# What each function reads, and what it gives for a dimension past the third.
_SOURCES: dict[str, tuple[PayloadKind | ThreadInput, int]] = {
    "local_id": (ThreadInput.LOCAL_ID, 0),
    "group_id": (ThreadInput.GROUP_ID, 0),
    "global_offset": (PayloadKind.GLOBAL_OFFSET, 0),
    "local_size": (PayloadKind.LOCAL_SIZE, 1),
    "global_size": (PayloadKind.GLOBAL_SIZE, 1),
    "num_groups": (PayloadKind.GROUP_COUNT, 1),
}

# A sub-group is the lanes of one thread.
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


def _read(b: Emitter, name: str, dimension: int) -> Value:
    kind = _SOURCES[name][0]
    family = Family.WORD if kind is ThreadInput.LOCAL_ID else Family.DWORD
    register = b.input(Input(kind, position=dimension), family, f"{name}_{'xyz'[dimension]}")
    return b.resize(register, Family.DWORD)


def _by_dimension(call: Call, read: Callable[[int], Value], beyond: int) -> Datum:
    b = call.b
    dimension = call.value(0)
    result: Value = Constant(beyond, Family.DWORD)
    for known in range(3):
        if not isinstance(dimension, Constant):
            is_asked = b.op(Opcode.EQ, Type.UINT32, dimension, known)
            result = b.op(Opcode.SEL, Type.INT32, is_asked, read(known), result)
        elif dimension.bits == known:
            result = read(known)
    return call.result(b.resize(result, Family.QWORD))


@WORK_ITEMS.of(*(f"get_{name}" for name in _SOURCES), "get_enqueued_local_size")
def _from_payload(call: Call) -> Datum:
    name = call.name.removeprefix("get_").removeprefix("enqueued_")
    return _by_dimension(call, lambda each: _read(call.b, name, each), _SOURCES[name][1])


def _multiply_add(b: Emitter, type: Type, x: Value, y: Value, addend: Value) -> Value:
    return b.op(Opcode.ADD, type, b.op(Opcode.MUL, type, x, y), addend)


def _global_position(b: Emitter, dimension: int, offset: Value) -> Value:
    """No register holds it. The part that a group shares is added up first, in one channel."""
    group, size, local = (_read(b, n, dimension) for n in ("group_id", "local_size", "local_id"))
    return b.op(Opcode.ADD, Type.INT32, _multiply_add(b, Type.INT32, group, size, offset), local)


@WORK_ITEMS.of("get_global_id")
def _global_id(call: Call) -> Datum:
    b = call.b
    return _by_dimension(call, lambda d: _global_position(b, d, _read(b, "global_offset", d)), 0)


@WORK_ITEMS.of("get_global_linear_id")
def _global_linear_id(call: Call) -> Datum:
    b = call.b
    no_offset = Constant(0, Family.DWORD)
    total: Value = Constant(0, Family.QWORD)
    for dimension in reversed(range(3)):
        parts = _read(b, "global_size", dimension), _global_position(b, dimension, no_offset)
        size, position = (b.resize(part, Family.QWORD) for part in parts)
        total = _multiply_add(b, Type.INT64, total, size, position)
    return call.result(total)


def _position_in_group(b: Emitter) -> Value:
    total = _read(b, "local_id", 2)
    for dimension in (1, 0):
        size = _read(b, "local_size", dimension)
        position = _read(b, "local_id", dimension)
        total = _multiply_add(b, Type.INT32, total, size, position)
    return total


def _group_size(b: Emitter) -> Value:
    x, y, z = (_read(b, "local_size", dimension) for dimension in range(3))
    return b.op(Opcode.MUL, Type.INT32, b.op(Opcode.MUL, Type.INT32, x, y), z)


@WORK_ITEMS.of("get_local_linear_id")
def _local_linear_id(call: Call) -> Datum:
    return call.result(call.b.resize(_position_in_group(call.b), Family.QWORD))


@WORK_ITEMS.of("get_work_dim")
def _dimension_count(call: Call) -> Datum:
    return call.result(call.b.input(Input(PayloadKind.WORK_DIMENSIONS), Family.DWORD, "work_dim"))


@WORK_ITEMS.of(*_BARRIERS, "sub_group_barrier", "mem_fence", "read_mem_fence", "write_mem_fence")
def _synchronise(call: Call) -> Datum:
    """Gen9 keeps a thread's local accesses in order, so only global memory needs a fence."""
    flags = call.value(0)
    sync = Sync.BARRIER if call.name in _BARRIERS else Sync(0)
    if not isinstance(flags, Constant) or flags.bits & GLOBAL_MEM_FENCE:
        sync |= Sync.GLOBAL_FENCE
    if call.probes:
        call.probes.synchronise(sync, flags, call.name == "sub_group_barrier")
    else:
        call.b.synchronise(sync)
    return call.result()


def _lane(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_ID, _UINT)


def _width(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_SIZE, _UINT)


def _in_threads(b: Emitter, work_items: Value) -> Value:
    return b.op(Opcode.SHR, _UINT, work_items, b.op(Opcode.FBL, _UINT, _width(b)))


@WORK_ITEMS.of("get_sub_group_local_id")
def _local_id(call: Call) -> Datum:
    return call.result(_lane(call.b))


@WORK_ITEMS.of("get_max_sub_group_size")
def _largest_size(call: Call) -> Datum:
    return call.result(_width(call.b))


@WORK_ITEMS.of("get_sub_group_id")
def _id(call: Call) -> Datum:
    """Work-items fill the threads in the order of their ids."""
    return call.result(_in_threads(call.b, _position_in_group(call.b)))


@WORK_ITEMS.of("get_num_sub_groups", "get_enqueued_num_sub_groups")
def _count(call: Call) -> Datum:
    b = call.b
    last = _in_threads(b, b.op(Opcode.ADD, _UINT, _group_size(b), -1))
    return call.result(b.op(Opcode.ADD, _UINT, last, 1))


@WORK_ITEMS.of("get_sub_group_size")
def _size(call: Call) -> Datum:
    """The last thread of a group may not be full."""
    b = call.b
    first = b.op(Opcode.SUB, _UINT, _position_in_group(b), _lane(b))
    left = b.op(Opcode.SUB, _UINT, _group_size(b), first)
    return call.result(b.op(Opcode.MIN, _UINT, left, _width(b)))


@WORK_ITEMS.of(*_COLLECTIVES)
def _collective(call: Call) -> Datum:
    b = call.b
    type = call.scalar()
    wide = Type.FLOAT if type is Type.HALF else type
    result = b.op(_COLLECTIVES[call.name], wide, b.convert(wide, type, call.value(0)))
    return call.result(b.convert(type, wide, result))


@WORK_ITEMS.of("sub_group_any", "sub_group_all")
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


@WORK_ITEMS.of("sub_group_broadcast", "intel_sub_group_shuffle", "intel_sub_group_shuffle_xor")
def _shuffle(call: Call) -> Datum:
    b = call.b
    lane = call.value(1)
    if call.name.endswith("xor"):
        lane = b.op(Opcode.XOR, _UINT, _lane(b), lane)
    return call.result(*(_from_lane(b, x, lane) for x in call.arguments[0].datum().leaves))


@WORK_ITEMS.of("intel_sub_group_shuffle_down", "intel_sub_group_shuffle_up")
def _slide(call: Call) -> Datum:
    """A lane past either end of the current values reads from the next or the previous ones."""
    b = call.b
    current, beyond, distance = call.data()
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


def _block_places(call: Call, count: int) -> list[memory.MemoryRef]:
    """In a block the lanes' first dwords come first, then their second ones, and so on."""
    b = call.b
    size = call.scalar().family.size
    places = [replace(call.arguments[0].place(), alignment=size).moved(b, _lane(b), size)]
    while len(places) < count:
        places.append(places[-1].moved(b, _width(b), size))
    return places


@WORK_ITEMS.of(*(f"intel_sub_group_block_read{width}" for width in _BLOCK_WIDTHS))
def _read_block(call: Call) -> Datum:
    places = _block_places(call, types.count_of(call.type))
    element = types.element_of(call.type)
    return from_elements(call.type, (memory.load(call.b, at, element).leaves for at in places))


@WORK_ITEMS.of(*(f"intel_sub_group_block_write{width}" for width in _BLOCK_WIDTHS))
def _write_block(call: Call) -> Datum:
    data = call.arguments[1].datum()
    for place, value in zip(_block_places(call, len(data.leaves)), data.leaves, strict=True):
        memory.store(call.b, place, Datum(data.element, (value,)))
    return call.result()
