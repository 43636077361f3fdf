"""The builtins that ask which address space a generic pointer points into."""

from backend.base.marks import GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE
from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.spaces import is_local
from backend.ir.instruction import Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Type
from backend.ir.values import FALSE, TRUE, Value

GENERIC = Handlers()

# clang calls these for `to_global` and its kin. Their names are not mangled.
CASTS = {"__to_global": Space.GLOBAL, "__to_local": Space.LOCAL, "__to_private": Space.PRIVATE}


def _points_into(call: Call, wanted: Space) -> Value:
    """For a null pointer, either answer."""
    b = call.b
    place = call.arguments[0].place()
    if wanted not in place.spaces:
        return FALSE
    others = place.spaces - {wanted}
    if not others:
        return TRUE
    if wanted is Space.LOCAL:
        return is_local(b, place.pointer)
    if wanted is Space.PRIVATE:
        return call.storage.is_private(place.pointer)
    is_other: Value = FALSE
    for other in sorted(others):
        is_other = b.op(Opcode.OR, Type.BOOL, is_other, _points_into(call, other))
    return b.invert(is_other)


@GENERIC.of(*CASTS)
def _cast_if_inside(call: Call) -> Datum:
    is_inside = _points_into(call, CASTS[call.name])
    return call.result(call.b.op(Opcode.SEL, Type.POINTER, is_inside, call.value(0), 0))


@GENERIC.of("get_fence")
def _fence_flags(call: Call) -> Datum:
    is_inside = _points_into(call, Space.LOCAL)
    flags = call.b.op(Opcode.SEL, Type.INT32, is_inside, LOCAL_MEM_FENCE, GLOBAL_MEM_FENCE)
    return call.result(flags)
