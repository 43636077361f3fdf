"""Work-item functions, barriers and fences, and a sub-group's ids."""

from collections.abc import Callable

from backend.abi.interface import PayloadKind
from backend.base.marks import Mark, Order, Purpose, Scope, order_mark
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.orders import sync_for
from backend.ir.function import Input, ThreadInput
from backend.ir.instruction import Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Value

WORK_ITEMS = Handlers()

_BARRIERS = ("barrier", "work_group_barrier")  # a sub-group is one thread, and needs none
_FENCES = {
    "mem_fence": Order.ACQUIRES | Order.RELEASES,
    "read_mem_fence": Order.ACQUIRES,
    "write_mem_fence": Order.RELEASES,
}

# What each function reads, and what it gives for a dimension past the third.
_SOURCES: dict[str, tuple[PayloadKind | ThreadInput, int]] = {
    "local_id": (ThreadInput.LOCAL_ID, 0),
    "group_id": (ThreadInput.GROUP_ID, 0),
    "global_offset": (PayloadKind.GLOBAL_OFFSET, 0),
    "local_size": (PayloadKind.LOCAL_SIZE, 1),
    "enqueued_local_size": (PayloadKind.ENQUEUED_LOCAL_SIZE, 1),
    "global_size": (PayloadKind.GLOBAL_SIZE, 1),
    "num_groups": (PayloadKind.GROUP_COUNT, 1),
}

# A sub-group is the lanes of one thread.
_UINT = Type.UINT32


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


def local_id(b: Emitter, dimension: int) -> Value:
    return _read(b, "local_id", dimension)


def _enqueued_sizes(call: Call) -> str:
    """What holds the size of a full group. Where all are full, the kernel needs only one field."""
    return "local_size" if call.options.has_uniform_groups else "enqueued_local_size"


@WORK_ITEMS.of(*(f"get_{name}" for name in _SOURCES))
def _from_payload(call: Call) -> Datum:
    name = call.name.removeprefix("get_")
    name = _enqueued_sizes(call) if name == "enqueued_local_size" else name
    return _by_dimension(call, lambda each: _read(call.b, name, each), _SOURCES[name][1])


def _multiply_add(b: Emitter, type: Type, x: Value, y: Value, addend: Value) -> Value:
    return b.op(Opcode.ADD, type, b.op(Opcode.MUL, type, x, y), addend)


def _global_position(call: Call, dimension: int, offset: Value) -> Value:
    """No register holds it. The part that a group shares is added up first, in one channel."""
    b = call.b
    names = "group_id", _enqueued_sizes(call), "local_id"
    group, size, local = (_read(b, name, dimension) for name in names)
    return b.op(Opcode.ADD, Type.INT32, _multiply_add(b, Type.INT32, group, size, offset), local)


@WORK_ITEMS.of("get_global_id")
def _global_id(call: Call) -> Datum:
    b = call.b
    return _by_dimension(call, lambda d: _global_position(call, d, _read(b, "global_offset", d)), 0)


@WORK_ITEMS.of("get_global_linear_id")
def _global_linear_id(call: Call) -> Datum:
    b = call.b
    no_offset = Constant(0, Family.DWORD)
    total: Value = Constant(0, Family.QWORD)
    for dimension in reversed(range(3)):
        parts = _read(b, "global_size", dimension), _global_position(call, dimension, no_offset)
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


def _group_size(b: Emitter, sizes: str = "local_size") -> Value:
    x, y, z = (_read(b, sizes, dimension) for dimension in range(3))
    return b.op(Opcode.MUL, Type.INT32, b.op(Opcode.MUL, Type.INT32, x, y), z)


@WORK_ITEMS.of("get_local_linear_id")
def _local_linear_id(call: Call) -> Datum:
    return call.result(call.b.resize(_position_in_group(call.b), Family.QWORD))


@WORK_ITEMS.of("get_work_dim")
def _dimension_count(call: Call) -> Datum:
    return call.result(call.b.input(Input(PayloadKind.WORK_DIMENSIONS), Family.DWORD, "work_dim"))


@WORK_ITEMS.of(*_BARRIERS, "sub_group_barrier", *_FENCES)
def _synchronise(call: Call) -> Datum:
    flags = call.value(0)
    sync = sync_for(flags) | (Sync.BARRIER if call.name in _BARRIERS else Sync(0))
    if call.probes:
        call.probes.synchronise(sync, flags, _mark_of(call))
    else:
        call.b.synchronise(sync)
    return call.result()


def _mark_of(call: Call) -> Mark:
    """From OpenCL C 2.0 on, the old fences have an order, within the work-group."""
    if call.name == "sub_group_barrier":
        return Mark(Purpose.SUB_GROUP_BARRIER)
    if call.name in _FENCES and call.options.standard >= "CL2.0":
        return order_mark(Purpose.FENCE, _FENCES[call.name], Scope.WORK_GROUP)
    return Mark(Purpose.FENCE)


def lane_id(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_ID, _UINT)


def simd_width(b: Emitter) -> Value:
    return b.op(Opcode.SIMD_SIZE, _UINT)


def _in_threads(b: Emitter, work_items: Value) -> Value:
    return b.op(Opcode.SHR, _UINT, work_items, b.op(Opcode.FBL, _UINT, simd_width(b)))


@WORK_ITEMS.of("get_sub_group_local_id")
def _local_id(call: Call) -> Datum:
    return call.result(lane_id(call.b))


@WORK_ITEMS.of("get_max_sub_group_size")
def _largest_size(call: Call) -> Datum:
    return call.result(simd_width(call.b))


def sub_group_id(b: Emitter) -> Value:
    """A driver fills the threads in the order of the ids. Hardware that makes them may not."""
    if not b.target.loads_own_payload:
        return _in_threads(b, _position_in_group(b))
    index = b.input(Input(ThreadInput.THREAD_INDEX), Family.DWORD, "thread_index")
    return b.op(Opcode.AND, Type.INT32, index, b.target.thread_index_mask)


def sub_group_count(b: Emitter, sizes: str = "local_size") -> Value:
    last = _in_threads(b, b.op(Opcode.ADD, _UINT, _group_size(b, sizes), -1))
    return b.op(Opcode.ADD, _UINT, last, 1)


def sub_group_size(b: Emitter) -> Value:
    """The last thread of a group may not be full."""
    if b.target.loads_own_payload:
        first = b.op(Opcode.MUL, _UINT, sub_group_id(b), simd_width(b))
    else:
        first = b.op(Opcode.SUB, _UINT, _position_in_group(b), lane_id(b))
    left = b.op(Opcode.SUB, _UINT, _group_size(b), first)
    return b.op(Opcode.MIN, _UINT, left, simd_width(b))


@WORK_ITEMS.of("get_sub_group_id")
def _id(call: Call) -> Datum:
    return call.result(sub_group_id(call.b))


@WORK_ITEMS.of("get_num_sub_groups")
def _count(call: Call) -> Datum:
    return call.result(sub_group_count(call.b))


@WORK_ITEMS.of("get_enqueued_num_sub_groups")
def _enqueued_count(call: Call) -> Datum:
    return call.result(sub_group_count(call.b, _enqueued_sizes(call)))


@WORK_ITEMS.of("get_sub_group_size")
def _size(call: Call) -> Datum:
    return call.result(sub_group_size(call.b))
