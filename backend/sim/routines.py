"""What a micro-op can do. The predecoder composes every instruction from these routines."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from backend.base.enums import KeyEnum
from backend.sim.layout import LANES, NARROW_LANES, SourceMode


class LaneType(KeyEnum):
    """What each lane of a value holds."""

    I8 = "i", 1
    I16 = "i", 2
    I32 = "i", 4
    I64 = "i", 8
    I128 = "i", 16
    F32 = "f", 4
    F64 = "f", 8
    FLAG = "flag", 4  # a bit for each lane, in one word

    def __init__(self, family: str, size: int) -> None:
        self.is_float = family == "f"
        self.size = size


I8, I16, I32, I64, I128, F32, F64, FLAG = LaneType
INTEGER_KINDS = {kind.size: kind for kind in (I8, I16, I32, I64, I128)}


def wrapped(number: int, size: int, signed: bool) -> int:
    """As an integer of `size` bytes holds it."""
    bias = 1 << 8 * size - 1 if signed else 0
    return (number + bias) % (1 << 8 * size) - bias


class Routine(NamedTuple):
    """An operation on lanes. Common ones are vector code; the rest loop, to compile quickly."""

    operation: str
    source_count: int
    source: LaneType
    result: LaneType
    is_vector: bool = True


def _same(names: str, count: int, *kinds: LaneType, vector: bool = True) -> list[Routine]:
    return [Routine(name, count, kind, kind, vector) for name in names.split() for kind in kinds]


def _comparisons(names: str, *kinds: LaneType) -> list[Routine]:
    return [Routine(name, 2, kind, FLAG) for name in names.split() for kind in kinds]


def _conversions(
    names: str, *pairs: tuple[LaneType, LaneType], vector: bool = True
) -> list[Routine]:
    return [Routine(name, 1, *pair, vector) for name in names.split() for pair in pairs]


# Each does the work of a few others. The observer could not follow unset bits through them exactly.
FUSED_ROUTINES = (
    *_same("add3 xor3 mad", 3, I32),  # mad is src0 + src1 * src2
    *_same("mad_high_word", 3, I32),  # the same, without the low word of src2
    *_same("mul_low_word carry borrow rotate_left", 2, I32),
    *(Routine(name, 2, I32, I64) for name in ("signed_product", "unsigned_product")),
    *_same("extend_low_half", 1, I64),  # by its sign
    Routine("merge_dword", 1, I32, I64),  # into the low half of each lane of dst
)

ROUTINES = (
    *_same("move", 1, I8, I16, I32, I64),
    *_same("select", 2, I32, I64),  # by the flag word in src2
    *_same("move_flag", 0, FLAG),  # from the flag word in src2
    *_same("merge", 2, I16, I32, I64),  # into dst, the bits of src0 that src1 has set
    *_same("add sub mul and or xor shl shr asr smin smax umin umax", 2, I32, I64),
    *_same("add sub mul shl smin smax", 2, I128, vector=False),
    *_same("abs", 1, I32, I64),
    *_same("quotient remainder", 2, I64),  # of extended dwords
    *_same("leading_zeros trailing_zeros count_bits reverse_bits", 1, I32),
    *_comparisons("eq ne slt sle ult ule", I32, I64),
    *_conversions("zero_extend sign_extend", (I8, I32), (I16, I32), (I32, I64)),
    *_conversions("zero_extend sign_extend", (I64, I128), vector=False),
    *_conversions("truncate", (I32, I8), (I32, I16), (I64, I32)),
    *_conversions("truncate", (I128, I64), vector=False),
    *_same("fadd fmul fdiv fmin fmax", 2, F32, F64),
    *_same("fma", 3, F32, F64),
    *_same("directed_fma", 3, F32),
    *_same("directed_fma", 3, F64, vector=False),
    *_same("sqrt floor ceil trunc rint", 1, F32),
    *_same("sqrt exp2", 1, F64),
    *_same("floor ceil trunc rint sin cos log2", 1, F64, vector=False),
    *_same("pow", 2, F64, vector=False),
    *_same("flush", 2, I32, I64),  # src1 is the mask of the exponent
    *_comparisons("feq fne flt fle unordered", F32, F64),
    *_conversions("resize_float", (F32, F64), (F64, F32)),
    *_conversions("from_signed from_unsigned", (I32, F32)),
    *_conversions("from_signed from_unsigned", (I64, F32), (I64, F64), vector=False),
    *_conversions("directed_from_signed directed_from_unsigned", (I32, F32)),
    *_conversions("to_signed to_unsigned", (F32, I32)),
    *_conversions("to_signed to_unsigned", (F64, I64), vector=False),
    *_conversions("directed_single", (F64, F32)),
    *_conversions("to_half", (F64, I32)),
    *_conversions("from_half", (I32, F32)),
    *FUSED_ROUTINES,
)


class OpAction(IntEnum):
    """The routines that are not arithmetic. They are numbered after ROUTINES."""

    # These may move the thread to another instruction.
    WAKE = len(ROUTINES)
    JOIN = auto()
    PARK = auto()
    LOOP = auto()
    JUMP = auto()
    JUMP_BY_REGISTER = auto()
    CALL = auto()
    RETURN = auto()
    CONTINUE = auto()  # looks up the micro-ops of an instruction, for the thread's float mode
    GUARD = auto()  # tests whether the micro-ops that follow suit a descriptor in a0
    # These may end the thread's turn.
    READ = auto()
    WRITE = auto()
    ATOMIC = auto()
    GATHER = auto()
    SCATTER = auto()
    TABLE = auto()
    REDUCE_FLAG = auto()
    ANY_ENABLED = auto()  # sets the word in dst to all ones or zero
    FENCE = auto()
    SIGNAL = auto()
    WAIT = auto()
    END = auto()
    REFUSE = auto()
    CHECK = auto()  # notes the lanes whose values lie outside a range
    OBSERVE = auto()  # tells the observer of the next micro-op; a plain run has none of these


_COMMON = frozenset(
    {"move", "select", "zero_extend", "sign_extend", "truncate"}
    | {"add", "sub", "mul", "and", "or", "xor", "shl", "shr", "asr", "smin", "smax"}
    | {"eq", "ne", "slt", "sle", "ult", "fadd", "fmul", "fma", "flt", "fle"}
)
# From Xe on, these are as common at either width.
_IN_ADDRESSES = frozenset(
    {"move", "add", "shl", "zero_extend", "truncate", "extend_low_half", "merge_dword"}
    | {"mul_low_word", "mad_high_word"}
)
Modes = tuple[SourceMode, ...]


class Case(NamedTuple):
    """One case of the core's switch over the vector routines.

    Each routine has a case for any micro-op, and one for a micro-op that needs only NARROW_LANES.
    A common one has more, which need not ask how a source is given or which lanes are enabled.
    """

    routine: int
    lanes: int  # 1 only for a micro-op that neither the mask nor a predicate can hold back
    modes: Modes | None = None  # of the sources; None serves for any


def _usual_modes(count: int) -> Iterator[Modes]:
    """At most one source is the same for all lanes."""
    packed = (SourceMode.PACKED,) * count
    yield packed
    for position in range(count):
        for mode in (SourceMode.SCALAR, SourceMode.CONSTANT):
            yield (*packed[:position], mode, *packed[position + 1 :])


def _usual_widths(routine: Routine) -> tuple[int, ...]:
    """An operand spans at most two registers, so Gen takes 64-bit elements eight at a time."""
    sizes = routine.source.size, routine.result.size
    if routine.operation in _IN_ADDRESSES and min(sizes) >= 4:
        return NARROW_LANES, LANES
    if routine.operation not in _COMMON:
        return ()
    return (NARROW_LANES if 8 in sizes else LANES,)


def _further_cases(number: int, routine: Routine) -> Iterator[Case]:
    yield Case(number, NARROW_LANES)
    if routine.operation in _COMMON or routine in FUSED_ROUTINES:
        yield Case(number, 1)
    for lanes in _usual_widths(routine):
        yield from (Case(number, lanes, modes) for modes in _usual_modes(routine.source_count))


_VECTOR_ROUTINES = {number: each for number, each in enumerate(ROUTINES) if each.is_vector}
_FURTHER = [case for each in _VECTOR_ROUTINES.items() for case in _further_cases(*each)]

# A routine's own number stands for its most general case. A plain tuple serves as a key too.
CASE_NUMBERS: dict[tuple[int, int, Modes | None], int] = {
    **{Case(number, LANES): number for number in _VECTOR_ROUTINES},
    **{case: number for number, case in enumerate(_FURTHER, max(OpAction) + 1)},
}
