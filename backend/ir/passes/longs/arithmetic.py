"""Rules that compute a 64-bit integer half by half.

Each rule splits its sources and joins its result. A split of a join is the halves themselves, so
only the joins that a message or a 64-bit instruction reads stay alive.
"""

from collections.abc import Callable
from typing import NamedTuple

from backend.ir.builder import Rewriter, Rule, Rules
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACCESSES, LOGIC, MIRRORED, Opcode
from backend.ir.passes.identities import IDENTITIES, resizes
from backend.ir.passes.longs.lengths import bit_length
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, TRUE, Constant, Value, constant
from backend.isa.targets import Target

SPLIT_LONGS = "split_longs"
BY_HALVES = Rules(IDENTITIES)

ZERO = Constant(0, Family.DWORD)

# What a target that has 64-bit types can always do with them.
SHIFTS = {Opcode.SHL, Opcode.SHR, Opcode.ASR}
_BASIC = SHIFTS | {Opcode.ADD, Opcode.SUB, Opcode.ABS, Opcode.CVT, Opcode.PHI}
_CONTAINERS = {Opcode.MOV, Opcode.LOADI, *ACCESSES}  # they only pass the bits on


class Halves(NamedTuple):
    low: Value
    high: Value


def is_long(type: Type | None) -> bool:
    return type is not None and type.family is Family.QWORD and not type.is_float


def must_split(target: Target, i: Instruction) -> bool:
    """For a target that lacks some operations on 64-bit integers."""
    if not (is_long(i.type) or is_long(i.source_type)) or i.opcode in _CONTAINERS:
        return False
    if i.opcode is Opcode.BITCAST:
        return len(i.dsts) + len(i.sources) > 3  # a qword and more than its two halves
    return not (target.has_qwords and i.opcode in _BASIC)


def follows_its_sources(i: Instruction) -> bool:
    """Whether it is cheaper by halves than whole, once a source would have to be joined for it."""
    if i.type not in (Type.INT64, Type.UINT64):
        return False
    if i.opcode in SHIFTS:
        count = i.sources[1]
        return isinstance(count, Constant) and count.bits >= 32  # so that only one half is read
    return i.opcode in (Opcode.ADD, Opcode.SUB, Opcode.PHI)


def is_join(i: Instruction | None) -> bool:
    return i is not None and i.opcode is Opcode.BITCAST and i.dst.family is Family.QWORD


def splitting(*opcodes: Opcode, rules: Rules = BY_HALVES) -> Callable[[Rule], Rule]:
    """Registers a rule for those of the instructions that are to be split."""

    def register(rule: Rule) -> Rule:
        def guarded(b: Rewriter, i: Instruction) -> Value | tuple[Value, ...] | None:
            writers = (b.writer(source) for source in i.registers_read())
            is_cheaper = follows_its_sources(i) and any(map(is_join, writers))
            return rule(b, i) if is_cheaper or must_split(b.target, i) else None

        rules.on(*opcodes)(guarded)
        return rule

    return register


def because(b: Rewriter, lack: str, remedy: str) -> None:
    b.explain(SPLIT_LONGS, f"{b.target.name} has no 64-bit {lack}, so {remedy}")


def cause_of_basic_split(target: Target) -> str:
    if target.has_qwords:
        return "a 64-bit source lies in two halves, and joining them would cost more"
    return f"{target.name} has no 64-bit integers"


def _by_halves(b: Rewriter, remedy: str) -> None:
    b.explain(SPLIT_LONGS, f"{cause_of_basic_split(b.target)}, so {remedy}")


def halves(b: Rewriter, value: Value) -> Halves:
    extension = b.definition(value, Opcode.CVT)
    if extension and (narrow := resizes(extension)):
        return _extended(b, extension.sources[0], narrow)
    return Halves(*b.split(value, Family.DWORD))


def _extended(b: Rewriter, value: Value, type: Type) -> Halves:
    low = b.resize(value, Family.DWORD, type.is_signed)
    return Halves(low, _sign_of(b, low) if type.is_signed else ZERO)


def _sign_of(b: Rewriter, value: Value) -> Value:
    return ZERO if bit_length(b, value) < 32 else b.op(Opcode.ASR, Type.INT32, value, 31)


def _is_signed_dword(b: Rewriter, x: Halves) -> bool:
    """Whether the high half only repeats the sign of the low one."""
    if isinstance(x.low, Constant):
        return x.high == constant(x.low.signed >> 31, Type.INT32)
    if x.high == ZERO:
        return bit_length(b, x.low) < 32
    sign = b.definition(x.high, Opcode.ASR)
    return sign is not None and sign.sources == (x.low, constant(31, Type.INT32))


def _sum(b: Rewriter, *terms: Value) -> Value:
    total, *others = terms
    for term in others:
        total = b.op(Opcode.ADD, Type.INT32, total, term)
    return total


def _difference(b: Rewriter, left: Value, right: Value) -> Value:
    return left if right == ZERO else b.op(Opcode.SUB, Type.INT32, left, right)


def _compared(b: Rewriter, opcode: Opcode, type: Type, left: Value, right: Value) -> Value:
    """Halves are often equal, or at an end of their range, which decides the comparison."""
    if left == right:
        return TRUE if opcode in (Opcode.EQ, Opcode.LE, Opcode.GE) else FALSE
    if isinstance(left, Constant) and not isinstance(right, Constant):
        return _compared(b, MIRRORED[opcode], type, right, left)
    lowest = 1 << 31 if type.is_signed else 0
    if opcode in (Opcode.LT, Opcode.GE) and right == constant(lowest, type):
        return TRUE if opcode is Opcode.GE else FALSE
    if opcode in (Opcode.GT, Opcode.LE) and right == constant(lowest - 1, type):
        return TRUE if opcode is Opcode.LE else FALSE
    return b.op(opcode, type, left, right)


@splitting(Opcode.BITCAST)
def regroup_through_halves(b: Rewriter, i: Instruction) -> Value | tuple[Value, ...]:
    b.explain(SPLIT_LONGS, "the parts of a 64-bit integer pass through its halves")
    if len(i.sources) == 1:
        both = halves(b, i.sources[0])
        return tuple(part for half in both for part in b.split(half, i.type.family))
    middle = len(i.sources) // 2
    return b.join((b.join(i.sources[:middle]), b.join(i.sources[middle:])))


@splitting(Opcode.CVT)
def resize(b: Rewriter, i: Instruction) -> Value | None:
    if (old := resizes(i)) is None:
        return None
    (value,) = i.sources
    if old.family is not Family.QWORD:
        filling = "copies of the sign" if old.is_signed else "zeros"
        _by_halves(b, f"an extension is the value and a high half of {filling}")
        return b.join(_extended(b, value, old))
    _by_halves(b, "a truncation reads the low half")
    return value if is_long(i.type) else b.resize(halves(b, value).low, i.type.family)


@splitting(Opcode.ADD)
def add_with_carry(b: Rewriter, i: Instruction) -> Value:
    _by_halves(b, "the low halves are added first")
    x, y = (halves(b, source) for source in i.sources)
    low = _sum(b, x.low, y.low)
    _by_halves(b, "the carry is found by comparing: a sum that wrapped is below its terms")
    # Either term serves. A phi that is read after its update would need a copy.
    term = y.low if isinstance(y.low, Constant) or b.definition(x.low, Opcode.PHI) else x.low
    can_wrap = ZERO not in (x.low, y.low) and max(bit_length(b, x.low), bit_length(b, y.low)) == 32
    carries = _compared(b, Opcode.LT, Type.UINT32, low, term) if can_wrap else FALSE
    _by_halves(b, "the high halves are added with the carry of the low ones")
    return b.join((low, _sum(b, x.high, y.high, b.resize(carries, Family.DWORD))))


@splitting(Opcode.SUB)
def subtract_with_borrow(b: Rewriter, i: Instruction) -> Value:
    _by_halves(b, "the low halves are subtracted first")
    x, y = (halves(b, source) for source in i.sources)
    low = _difference(b, x.low, y.low)
    _by_halves(b, "the borrow is found by comparing the low halves")
    borrows = _compared(b, Opcode.LT, Type.UINT32, x.low, y.low)
    _by_halves(b, "the high halves are subtracted with the borrow of the low ones")
    high = _difference(b, _difference(b, x.high, y.high), b.resize(borrows, Family.DWORD))
    return b.join((low, high))


@splitting(Opcode.MUL)
def multiply(b: Rewriter, i: Instruction) -> Value:
    because(b, "product", "its low half is the product of the low halves")
    x, y = (halves(b, source) for source in i.sources)
    low = b.op(Opcode.MUL, Type.INT32, x.low, y.low)
    because(b, "product", "its high half starts as the top of the low halves' product")
    if (x.high, y.high) != (ZERO, ZERO) and _is_signed_dword(b, x) and _is_signed_dword(b, y):
        return b.join((low, b.op(Opcode.MUL_HI, Type.INT32, x.low, y.low)))
    fits = bit_length(b, x.low) + bit_length(b, y.low) <= 32
    top = ZERO if fits else b.op(Opcode.MUL_HI, Type.UINT32, x.low, y.low)
    because(b, "product", "each high half times the other low half adds to its high half")
    first = b.op(Opcode.MUL, Type.INT32, x.high, y.low)
    second = b.op(Opcode.MUL, Type.INT32, x.low, y.high)
    return b.join((low, _sum(b, top, first, second)))


@splitting(*LOGIC)
def logic(b: Rewriter, i: Instruction) -> Value:
    because(b, i.opcode.name.lower(), "each half has its own")
    pairs = zip(*(halves(b, source) for source in i.sources), strict=True)
    return b.join([b.op(i.opcode, Type.INT32, *pair) for pair in pairs])


@splitting(Opcode.SEL)
def select(b: Rewriter, i: Instruction) -> Value:
    because(b, "sel", "each half has its own")
    condition, *choices = i.sources
    pairs = zip(*(halves(b, choice) for choice in choices), strict=True)
    return b.join([b.op(Opcode.SEL, Type.INT32, condition, *pair) for pair in pairs])


@splitting(Opcode.EQ, Opcode.NE)
def compare_for_equality(b: Rewriter, i: Instruction) -> Value:
    because(b, "comparison", "both halves are compared")
    pairs = zip(*(halves(b, source) for source in i.sources), strict=True)
    outcomes = [_compared(b, i.opcode, Type.INT32, *pair) for pair in pairs]
    return b.op(Opcode.AND if i.opcode is Opcode.EQ else Opcode.OR, Type.BOOL, *outcomes)


@splitting(Opcode.LT, Opcode.LE, Opcode.GT, Opcode.GE)
def compare_for_order(b: Rewriter, i: Instruction) -> Value:
    because(b, "comparison", "the high halves decide, or the low ones where those are equal")
    x, y = (halves(b, source) for source in i.sources)
    type = integer(Family.DWORD, i.type.is_signed)
    is_less = i.opcode in (Opcode.LT, Opcode.LE)
    strictly, loosely = (Opcode.LT, Opcode.LE) if is_less else (Opcode.GT, Opcode.GE)
    by_low = _compared(b, i.opcode, Type.UINT32, x.low, y.low)
    if by_low == TRUE:
        return _compared(b, loosely, type, x.high, y.high)
    by_low = b.op(Opcode.AND, Type.BOOL, by_low, _compared(b, Opcode.EQ, type, x.high, y.high))
    return b.op(Opcode.OR, Type.BOOL, by_low, _compared(b, strictly, type, x.high, y.high))


@splitting(Opcode.MIN, Opcode.MAX)
def minimum_or_maximum(b: Rewriter, i: Instruction) -> Value:
    because(b, i.opcode.name.lower(), "it compares, and then chooses")
    wins = b.op(Opcode.LT if i.opcode is Opcode.MIN else Opcode.GT, i.type, *i.sources)
    return b.op(Opcode.SEL, i.type, wins, *i.sources)


def negated_where(b: Rewriter, value: Value, mask: Value) -> Value:
    """The 64-bit value, negated in the lanes where the dword `mask` is -1 and not 0."""
    low, high = (b.op(Opcode.XOR, Type.INT32, half, mask) for half in halves(b, value))
    return b.op(Opcode.SUB, Type.INT64, b.join((low, high)), b.join((mask, mask)))


@splitting(Opcode.ABS)
def absolute_value(b: Rewriter, i: Instruction) -> Value:
    because(b, "abs", "a negative number has its bits flipped, and gains 1")
    return negated_where(b, i.sources[0], _sign_of(b, halves(b, i.sources[0]).high))


class _Shift(NamedTuple):
    """Bits move from the `giving` half to the `taking` one, whichever way they go."""

    opcode: Opcode
    giving: Value
    taking: Value

    def of_taking(self, b: Rewriter, count: Value | int) -> Value:
        opcode = Opcode.SHL if self.opcode is Opcode.SHL else Opcode.SHR
        return _shifted(b, opcode, self.taking, count)

    @property
    def backwards(self) -> Opcode:
        return Opcode.SHR if self.opcode is Opcode.SHL else Opcode.SHL

    def filling(self, b: Rewriter) -> Value:
        return _sign_of(b, self.giving) if self.opcode is Opcode.ASR else ZERO

    def joined(self, b: Rewriter, giving: Value, taking: Value) -> Value:
        return b.join((giving, taking) if self.opcode is Opcode.SHL else (taking, giving))


def _shifted(b: Rewriter, opcode: Opcode, value: Value, count: Value | int) -> Value:
    type = integer(Family.DWORD, signed=opcode is not Opcode.SHR)
    is_emptied = opcode is Opcode.SHR and isinstance(count, int) and bit_length(b, value) <= count
    return ZERO if value == ZERO or is_emptied else b.op(opcode, type, value, count)


@splitting(Opcode.SHL, Opcode.SHR, Opcode.ASR)
def shift(b: Rewriter, i: Instruction) -> Value:
    _by_halves(b, "each half is shifted, and one takes in the bits that leave the other")
    x = halves(b, i.sources[0])
    count = halves(b, i.sources[1]).low
    both = _Shift(i.opcode, *x) if i.opcode is Opcode.SHL else _Shift(i.opcode, x.high, x.low)
    if not isinstance(count, Constant):
        return _shift_by_register(b, both, count)
    places = count.bits % 64
    if places == 0:
        return i.sources[0]
    if places >= 32:
        _by_halves(b, "one half moves to the place of the other")
        return both.joined(b, both.filling(b), _shifted(b, i.opcode, both.giving, places - 32))
    giving = _shifted(b, i.opcode, both.giving, places)
    if i.opcode is Opcode.SHL and x.high != ZERO and _is_signed_dword(b, x):
        return both.joined(b, giving, _shifted(b, Opcode.ASR, x.low, 32 - places))
    crossing = _shifted(b, both.backwards, both.giving, 32 - places)
    return both.joined(b, giving, b.op(Opcode.OR, Type.INT32, both.of_taking(b, places), crossing))


def _shift_by_register(b: Rewriter, both: _Shift, count: Value) -> Value:
    places = b.op(Opcode.AND, Type.INT32, count, 31)
    giving = _shifted(b, both.opcode, both.giving, places)
    # In two steps, since a dword cannot be shifted by 32.
    crossing = _shifted(b, both.backwards, both.giving, 1)
    crossing = _shifted(b, both.backwards, crossing, b.op(Opcode.XOR, Type.INT32, places, 31))
    taking = b.op(Opcode.OR, Type.INT32, both.of_taking(b, places), crossing)
    _by_halves(b, "with a count of 32 or more, one half moves to the place of the other")
    is_far = b.op(Opcode.NE, Type.INT32, b.op(Opcode.AND, Type.INT32, count, 32), 0)
    taking = b.op(Opcode.SEL, Type.INT32, is_far, giving, taking)
    giving = b.op(Opcode.SEL, Type.INT32, is_far, both.filling(b), giving)
    return both.joined(b, giving, taking)
