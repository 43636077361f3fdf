"""The calls that reach memory: vector loads and stores, atomics and copies."""

from dataclasses import replace

from backend.base.marks import GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, Mark, Purpose
from backend.frontend.builtins.call import Call, CallArgument, Handlers
from backend.frontend.builtins.conversions import ROUNDINGS, rounding_of, to_float
from backend.frontend.builtins.overloads import inline_library
from backend.frontend.llvm import types
from backend.frontend.mangling import VECTOR_WIDTHS, CType, Overload
from backend.frontend.translate import atomics, memory
from backend.frontend.translate.datum import Datum, from_bits
from backend.ir.instruction import Space, Sync
from backend.ir.types import Family, Type
from backend.ir.values import TRUE, constant

ACCESSES = Handlers()

_HALF_FORMS = [f"{aligned}_half{width}" for aligned in ("", "a") for width in ("", *VECTOR_WIDTHS)]


def _vector_place(call: Call, type: types.Type) -> memory.MemoryRef:
    """The last two arguments: a count of whole vectors, and a pointer to their elements."""
    size = types.element_of(type).size
    start = replace(call.arguments[-1].place(), alignment=size)
    if call.name.partition("_")[0].endswith("a"):  # vloada and vstorea, where 3 take the room of 4
        return replace(start, alignment=type.size).moved(call.b, call.value(-2), type.size)
    return start.moved(call.b, call.value(-2), size * types.count_of(type))


@ACCESSES.of(*(f"vload{width}" for width in VECTOR_WIDTHS))
def _load_vector(call: Call) -> Datum:
    return memory.load(call.b, _vector_place(call, call.type), call.type)


@ACCESSES.of(*(f"vstore{width}" for width in VECTOR_WIDTHS))
def _store_vector(call: Call) -> Datum:
    vector = call.arguments[0].datum()
    memory.store(call.b, _vector_place(call, vector.type), vector)
    return call.result()


@ACCESSES.of(*(f"vload{form}" for form in _HALF_FORMS))
def _load_halves(call: Call) -> Datum:
    type = types.shaped_like(call.type, types.Float(16))
    halves = memory.load(call.b, _vector_place(call, type), type).leaves
    return call.result(*(call.b.convert(Type.FLOAT, Type.HALF, half) for half in halves))


@ACCESSES.of(*(f"vstore{form}{rounding}" for form in _HALF_FORMS for rounding in ROUNDINGS))
def _store_halves(call: Call) -> Datum:
    vector = call.arguments[0].datum()
    rounding = rounding_of(call.name)
    type = types.shaped_like(vector.type, types.Float(16))
    halves = (to_float(call.b, Type.HALF, call.scalar(), x, rounding) for x in vector.leaves)
    memory.store(call.b, _vector_place(call, type), Datum(type, tuple(halves)))
    return call.result()


@ACCESSES.of("async_work_group_copy", "async_work_group_strided_copy")
def _copy_as_group(call: Call) -> Datum:
    to, source, count, *stride, event = call.arguments
    one = CallArgument.holding(from_bits(count.type, 1))
    strides = [one, *(stride or [one])]  # the stride is that of the global end
    if to.place().space is not Space.LOCAL:
        strides.reverse()
    pointer = CType(call.scalar(), call.overload.parameters[0].width, True)
    size = CType(Type.UINT64)
    overload = Overload("__copy_as_group", (pointer, pointer, size, size, size))
    result = event.datum()
    if call.probes:
        for argument in (to, source, count, *stride):
            call.probes.group_argument(argument.datum().value)
        result = call.result(call.probes.start_copy(result.value))
    with call.b.marking(Mark(Purpose.GROUP_COPY) if call.probes else None):
        inline_library(call, overload, [to, source, count, *strides])
    return result


@ACCESSES.of("wait_group_events")
def _wait_for_copies(call: Call) -> Datum:
    sync = Sync.BARRIER | Sync.GLOBAL_FENCE | Sync.LOCAL_FENCE
    if call.probes:
        call.probes.group_argument(call.value(0))
        call.probes.synchronise(sync, constant(LOCAL_MEM_FENCE | GLOBAL_MEM_FENCE, Type.INT32))
        call.probes.end_copies(call.arguments[1].place(), call.value(0))
    else:
        call.b.synchronise(sync)
    return call.result()


@ACCESSES.of("prefetch")
def _prefetch(call: Call) -> Datum:
    """It is only a hint."""
    return call.result()


@ACCESSES.of(*(f"{prefix}_{name}" for prefix in ("atom", "atomic") for name in atomics.OPERATIONS))
def _atomic(call: Call) -> Datum | None:
    type = call.overload.parameters[0].scalar if call.overload.parameters else None
    if type is None or type.family < Family.DWORD:
        return None
    name = call.name.partition("_")[2]
    if name in ("min", "max") and not type.is_signed:
        name = f"u{name}"
    data = [argument.datum().value for argument in call.arguments[1:]]
    place = call.arguments[0].place()
    operation = atomics.OPERATIONS[name]
    return call.result(atomics.atomic(call.b, call.storage, operation, type.family, place, data))


@ACCESSES.of("llvm.memcpy", "llvm.memcpy.inline", "llvm.memmove")
def _copy(call: Call) -> Datum:
    volatile = call.value(3) == TRUE
    to, source = (replace(each.place(), volatile=volatile) for each in call.arguments[:2])
    copy = memory.copy_overlapping if "memmove" in call.name else memory.copy
    copy(call.b, to, source, call.value(2))
    return call.result()


@ACCESSES.of("llvm.memset", "llvm.memset.inline")
def _fill(call: Call) -> Datum:
    memory.fill(call.b, call.arguments[0].place(), call.value(1), call.value(2))
    return call.result()
