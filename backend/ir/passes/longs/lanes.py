"""Rules for reductions and scans of 64-bit integers.

They work on three digits: the high half, and the two words of the low one. A word leaves room in
its dword for carries, or for a rank.
"""

from backend.ir.builder import Rewriter, Rules
from backend.ir.instruction import Instruction
from backend.ir.opcodes import REDUCTIONS, Opcode
from backend.ir.passes.longs.arithmetic import because, halves, splitting
from backend.ir.types import Type
from backend.ir.values import Value

ACROSS_LANES = Rules()

_WORD_MASK = 0xFFFF
_SIGN_BIT = 1 << 63
# For each extreme: the maximum of the same kind, and whether the order is reversed.
_AS_MAXIMUM = {
    Opcode.REDUCE_MAX: (Opcode.REDUCE_MAX, False),
    Opcode.REDUCE_MIN: (Opcode.REDUCE_MAX, True),
    Opcode.SCAN_MAX: (Opcode.SCAN_MAX, False),
    Opcode.SCAN_MIN: (Opcode.SCAN_MAX, True),
    Opcode.PRESCAN_MAX: (Opcode.PRESCAN_MAX, False),
    Opcode.PRESCAN_MIN: (Opcode.PRESCAN_MAX, True),
}


def _digits(b: Rewriter, value: Value) -> tuple[Value, Value, Value]:
    """The highest first."""
    low, high = halves(b, value)
    middle = b.op(Opcode.SHR, Type.UINT32, low, 16)
    return high, middle, b.op(Opcode.AND, Type.INT32, low, _WORD_MASK)


def _low_half(b: Rewriter, middle: Value, lowest: Value) -> Value:
    lowest = b.op(Opcode.AND, Type.INT32, lowest, _WORD_MASK)
    return b.op(Opcode.OR, Type.INT32, b.op(Opcode.SHL, Type.INT32, middle, 16), lowest)


@splitting(Opcode.REDUCE_ADD, Opcode.SCAN_ADD, Opcode.PRESCAN_ADD, rules=ACROSS_LANES)
def sum_by_digits(b: Rewriter, i: Instruction) -> Value:
    because(b, "sum over lanes", "three digits are summed apart, and carried afterwards")
    high, middle, lowest = (b.op(i.opcode, Type.INT32, each) for each in _digits(b, i.sources[0]))
    middle = b.op(Opcode.ADD, Type.INT32, middle, b.op(Opcode.SHR, Type.UINT32, lowest, 16))
    high = b.op(Opcode.ADD, Type.INT32, high, b.op(Opcode.SHR, Type.UINT32, middle, 16))
    return b.join((_low_half(b, middle, lowest), high))


@splitting(*_AS_MAXIMUM, rules=ACROSS_LANES)
def extreme_by_digits(b: Rewriter, i: Instruction) -> Value:
    because(b, "extreme over lanes", "the lanes that lead in one digit compete for the next")
    opcode, is_reversed = _AS_MAXIMUM[i.opcode]
    # With these bits flipped, the extreme is an unsigned maximum.
    flips = (_SIGN_BIT if i.type.is_signed else 0) ^ (-1 if is_reversed else 0)
    value = b.op(Opcode.XOR, Type.INT64, i.sources[0], flips)
    maximum = _reduced(b, value) if opcode in REDUCTIONS else _scanned(b, opcode, value)
    return b.op(Opcode.XOR, Type.INT64, maximum, flips)


def _reduced(b: Rewriter, value: Value) -> Value:
    low, high = halves(b, value)
    best = b.op(Opcode.REDUCE_MAX, Type.UINT32, high)
    rivals = b.op(Opcode.SEL, Type.INT32, b.op(Opcode.EQ, Type.INT32, high, best), low, 0)
    return b.join((b.op(Opcode.REDUCE_MAX, Type.UINT32, rivals), best))


def _scanned(b: Rewriter, opcode: Opcode, value: Value) -> Value:
    """A lane that sets a record in the higher digits voids all lower digits before it. So each
    digit is scanned under a rank, which is the number of records so far."""
    key, *lower = _digits(b, value)
    keys = [key]
    leads: Value | None = None
    for digit in lower:
        before = b.op(Opcode.PRESCAN_MAX, Type.UINT32, key)
        is_record = b.op(Opcode.GT, Type.UINT32, key, before)
        rank = b.op(
            Opcode.SCAN_ADD, Type.INT32, b.op(Opcode.SEL, Type.INT32, is_record, 1 << 16, 0)
        )
        keeps_up = b.op(Opcode.GE, Type.UINT32, key, before)
        leads = keeps_up if leads is None else b.op(Opcode.AND, Type.BOOL, leads, keeps_up)
        key = b.op(Opcode.OR, Type.INT32, rank, b.op(Opcode.SEL, Type.INT32, leads, digit, 0))
        keys.append(key)
    high, middle, lowest = (b.op(opcode, Type.UINT32, each) for each in keys)
    return b.join((_low_half(b, middle, lowest), high))
