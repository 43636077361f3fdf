"""The calls that reach memory: vector loads and stores, atomics, and LLVM's copies."""

from dataclasses import replace

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.llvm import types
from backend.frontend.translate import atomics, memory
from backend.frontend.translate.datum import Datum
from backend.ir.types import Family
from backend.ir.values import TRUE

ACCESSES = Handlers()

VECTOR_WIDTHS = (2, 3, 4, 8, 16)


def _vector_place(call: Call, type: types.Type) -> memory.Place:
    """The last two arguments: a count of whole vectors, and a pointer to their elements."""
    size = types.element_of(type).size
    start = replace(call.arguments[-1].place(), alignment=size)
    return start.moved(call.b, call.value(-2), size * types.count_of(type))


@ACCESSES.of(*(f"vload{width}" for width in VECTOR_WIDTHS))
def _load_vector(call: Call) -> Datum:
    return memory.load(call.b, _vector_place(call, call.type), call.type)


@ACCESSES.of(*(f"vstore{width}" for width in VECTOR_WIDTHS))
def _store_vector(call: Call) -> Datum:
    vector = call.arguments[0].datum()
    memory.store(call.b, _vector_place(call, vector.type), vector)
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
    place, operation = call.arguments[0].place(), atomics.OPERATIONS[name]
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
