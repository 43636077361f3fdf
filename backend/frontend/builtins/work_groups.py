"""The work-group functions of OpenCL C 2.0.

Each thread works out its own part, and leaves that in its *slot* of local memory. After a barrier
it reads the parts that it needs. A second barrier frees the slots for the next call.
"""

from collections.abc import Callable, Sequence

from backend.base.marks import LOCAL_MEM_FENCE, Mark, Purpose
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.sub_groups import KINDS, OPERATORS, VOTES, Collective, from_lane
from backend.frontend.builtins.work_items import (
    lane_id,
    local_id,
    sub_group_count,
    sub_group_id,
)
from backend.frontend.llvm import types
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.orders import sync_for
from backend.ir.instruction import Space, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import TRUE, Constant, Value, constant

WORK_GROUPS = Handlers()

_SLOT_BYTES = 8
_ZERO = Constant(0, Family.DWORD)


def _slot(call: Call, number: Value) -> memory.MemoryRef:
    storage = call.storage
    target = call.b.target
    if storage.thread_slots is None:
        count = target.max_work_group_size // min(target.compiled_widths)
        storage.thread_slots = storage.local_pointer(count * _SLOT_BYTES, _SLOT_BYTES)
    first = memory.MemoryRef(storage.thread_slots, Space.LOCAL, _SLOT_BYTES)
    return first.moved(call.b, number, _SLOT_BYTES)


def _barrier(call: Call) -> None:
    """The language does not promise that it orders the user's accesses, so the checks deny it."""
    sync = Sync.BARRIER | sync_for(constant(LOCAL_MEM_FENCE, Type.INT32))
    with call.b.marking(Mark(Purpose.SYNC) if call.probes else None):
        call.b.synchronise(sync)


def _share(
    call: Call,
    datum: Datum,
    is_writer: Value,
    number: Value,
    read: Callable[[], Sequence[Value]],
) -> Sequence[Value]:
    """The writers leave the datum in the slot of that number, and then all lanes read."""
    b = call.b
    with b.marking(Mark(Purpose.GROUP_FUNCTION) if call.probes else None):
        with b.when(is_writer):
            memory.store(b, _slot(call, number), datum)
        _barrier(call)
        results = read()
        _barrier(call)
    return results


def _over_group(call: Call, collective: Collective) -> Datum:
    b = call.b
    value = collective.widened(b, call.value(0))
    type = types.Integer(value.family)
    thread = from_lane(b, sub_group_id(b), _ZERO)  # so that it is known to be uniform
    part = collective._replace(kind="reduce").across_lanes(b, value)
    is_scan = collective.kind != "reduce"

    def take_in(number: Value, carried: Sequence[Value]) -> tuple[Value]:
        theirs = memory.load(b, _slot(call, number), type).value
        return (collective.combine(b, carried[0], theirs),)

    def read() -> Sequence[Value]:
        return b.repeat(thread if is_scan else sub_group_count(b), take_in, [collective.identity])

    is_first = b.op(Opcode.EQ, Type.UINT32, lane_id(b), 0)
    (result,) = _share(call, Datum(type, (part,)), is_first, thread, read)
    if is_scan:
        result = collective.combine(b, result, collective.across_lanes(b, value))
    return call.result(collective.narrowed(b, result))


@WORK_GROUPS.of(*(f"work_group_{kind}_{operator}" for kind in KINDS for operator in OPERATORS))
def _collective(call: Call) -> Datum:
    return _over_group(call, Collective.called(call))


@WORK_GROUPS.of(*(f"work_group_{vote}" for vote in VOTES))
def _vote(call: Call) -> Datum:
    opcode = Opcode.MAX if call.name.endswith("any") else Opcode.MIN
    return _over_group(call, Collective("reduce", opcode, Type.UINT32, is_logical=True))


@WORK_GROUPS.of("work_group_broadcast")
def _broadcast(call: Call) -> Datum:
    b = call.b
    datum, *ids = call.data()
    is_source: Value = TRUE
    for dimension in range(3):
        wanted = b.resize(ids[dimension].value, Family.DWORD) if dimension < len(ids) else _ZERO
        is_there = b.op(Opcode.EQ, Type.UINT32, local_id(b, dimension), wanted)
        is_source = b.op(Opcode.AND, Type.BOOL, is_source, is_there)

    def read() -> Sequence[Value]:
        return memory.load(b, _slot(call, _ZERO), datum.type).leaves

    return call.result(*_share(call, datum, is_source, _ZERO, read))
