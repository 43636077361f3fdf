"""An integer that is clamped to a narrower type's range, and then cut to it, is one `mov (sat)`."""

from backend.base.optional import optional
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import resizes
from backend.ir.rewriter import Rewriter, Rules
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

_CLAMPS = Rules()

_RANGES = {
    (0, 0xFF): Type.UINT8,
    (-0x80, 0x7F): Type.INT8,
    (0, 0xFFFF): Type.UINT16,
    (-0x8000, 0x7FFF): Type.INT16,
}
_HIGHEST = {high for _, high in _RANGES}


@optional("turns a clamp to the range of a char or short into a saturating conversion")
def fold_clamps(function: Function) -> Function:
    minima = (i for i in function.instructions() if i.opcode is Opcode.MIN)
    if _HIGHEST.isdisjoint(map(_bound, minima)):
        return function
    return Rewriter(function, _CLAMPS).rewrite()


def _bound(i: Instruction) -> int | None:
    limit = i.sources[1]
    return limit.number(i.type) if i.type.is_integer and isinstance(limit, Constant) else None


@_CLAMPS.on(Opcode.CVT)
def saturate_instead_of_clamp(b: Rewriter, i: Instruction) -> Value | None:
    outer = b.definition(i.sources[0], Opcode.MIN, Opcode.MAX)
    if not (resizes(i) and outer and outer.type.family is Family.DWORD):
        return None
    inner = b.definition(outer.sources[0], Opcode.MIN if outer.opcode is Opcode.MAX else Opcode.MAX)
    if inner is None or inner.type is not Type.INT32:
        return None
    lower, upper = (inner, outer) if outer.opcode is Opcode.MIN else (outer, inner)
    low = _bound(lower)
    high = _bound(upper)
    # Once negative numbers are gone, LLVM makes the minimum unsigned.
    if low is None or high is None or not (outer.type.is_signed or (lower is inner and low == 0)):
        return None
    narrow = _RANGES.get((low, high))
    if narrow is None or narrow.family is not i.type.family:
        return None
    b.explain("fold_clamps", f"saturation clamps to {low} and {high} at no cost")
    return b.saturate(narrow, integer(Family.DWORD), inner.sources[0])
