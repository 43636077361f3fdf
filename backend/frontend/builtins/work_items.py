"""Work-item functions, barriers and fences."""

from collections.abc import Callable

from backend.abi.interface import PayloadKind
from backend.base.marks import GLOBAL_MEM_FENCE
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.emitter import Emitter
from backend.ir.function import Input, ThreadInput
from backend.ir.instruction import Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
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


def local_linear_id(b: Emitter) -> Value:
    total = _read(b, "local_id", 2)
    for dimension in (1, 0):
        size = _read(b, "local_size", dimension)
        position = _read(b, "local_id", dimension)
        total = _multiply_add(b, Type.INT32, total, size, position)
    return total


def group_size(b: Emitter) -> Value:
    x, y, z = (_read(b, "local_size", dimension) for dimension in range(3))
    return b.op(Opcode.MUL, Type.INT32, b.op(Opcode.MUL, Type.INT32, x, y), z)


@WORK_ITEMS.of("get_local_linear_id")
def _local_linear_id(call: Call) -> Datum:
    return call.result(call.b.resize(local_linear_id(call.b), Family.QWORD))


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
