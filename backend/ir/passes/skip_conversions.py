"""Read a value as it was before it was widened, or a condition before it became a number."""

from backend.base.optional import optional
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, Opcode
from backend.ir.passes.identities import IDENTITIES, ON_INTEGERS, resizes
from backend.ir.rewriter import Rewriter, Rules
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Value, constant

_NAME = "skip_conversions"
_SKIPS = Rules(IDENTITIES)


@optional("reads an integer before its extension to 64 bits, and a condition before it is a mask")
def skip_conversions(function: Function) -> Function:
    extended: set[Value] = set()
    numbered: set[Value] = set()
    for i in function.instructions():
        if _extends(i):
            extended.add(i.dst)
        elif _chooses_numbers(i):
            numbered.add(i.dst)
        elif (i.opcode in COMPARISONS and i.sources[0] in numbered) or (
            (_makes_float(i) or _halves(i)) and i.sources[0] in extended
        ):
            return Rewriter(function, _SKIPS).rewrite()
    return function


def _extends(i: Instruction | None) -> Type | None:
    """The source type, if it makes a qword of a narrower integer."""
    return resizes(i) if i and i.type.family is Family.QWORD else None


def _chooses_numbers(i: Instruction) -> bool:
    return i.opcode is Opcode.SEL and all(isinstance(each, Constant) for each in i.sources[1:])


def _makes_float(i: Instruction) -> bool:
    return i.opcode is Opcode.CVT and i.type.is_float and i.source_type in (Type.INT64, Type.UINT64)


def _halves(i: Instruction) -> bool:
    return i.opcode is Opcode.BITCAST and len(i.dsts) == 2 and i.dst.family is Family.DWORD


@_SKIPS.on(Opcode.CVT)
def convert_unextended(b: Rewriter, i: Instruction) -> Value | None:
    """As in `(float)get_global_id(0)`."""
    inner = b.definition(i.sources[0], Opcode.CVT)
    narrow = _extends(inner)
    if not (inner and narrow and _makes_float(i)):
        return None
    if narrow.is_signed and i.source_type is Type.UINT64:
        return None
    b.explain(_NAME, "the 64-bit integer was only an extension of this one")
    return b.convert(i.type, narrow, inner.sources[0])


@_SKIPS.on(Opcode.BITCAST)
def halves_of_extension(b: Rewriter, i: Instruction) -> tuple[Value, ...] | None:
    inner = b.definition(i.sources[0], Opcode.CVT)
    narrow = _extends(inner)
    if not (inner and narrow and _halves(i)):
        return None
    b.explain(_NAME, "the 64-bit integer was only an extension of its low half")
    low = b.resize(inner.sources[0], Family.DWORD, narrow.is_signed)
    high = b.op(Opcode.ASR, Type.INT32, low, 31) if narrow.is_signed else constant(0, Type.INT32)
    return low, high


@_SKIPS.on(*COMPARISONS)
def condition_behind_mask(b: Rewriter, i: Instruction) -> Value | None:
    """A comparison of vectors gives -1 or 0, and `select` tests that again."""
    choice = b.definition(i.sources[0], Opcode.SEL)
    match choice and choice.sources, i.sources[1]:
        case (condition, Constant() as yes, Constant() as no), Constant() as other:
            if i.type.is_float:
                return None
            compare = ON_INTEGERS[i.opcode]
            number = other.number(i.type)
            outcomes = (constant(compare(x.number(i.type), number), Type.BOOL) for x in (yes, no))
            return b.op(Opcode.SEL, Type.BOOL, condition, *outcomes)
    return None
