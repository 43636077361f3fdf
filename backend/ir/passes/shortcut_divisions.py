"""Divide 64-bit integers with the math unit when both happen to fit 32 bits.

Most are indexes, which do. Only lanes with larger numbers take the long division, as a loop that
ends with their last digit.
"""

import itertools
from dataclasses import replace

from backend.base.optional import optional
from backend.base.provenance import derive
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes import long_division
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.order_blocks import order_blocks, relabelled
from backend.ir.rewriter import Rewriter
from backend.ir.types import Family, Type
from backend.ir.values import Value, constant

_RULE = "shortcut_divisions"
_REASON = "a 64-bit division takes the short way if both its sources fit 32 bits"
_LONG_REASON = "the long way of a 64-bit division finds 18 bits of the quotient in each round"
_ADDED_BLOCKS = 5


@optional("divides in 32 bits when the 64-bit operands turn out to fit")
def shortcut_divisions(function: Function) -> Function:
    if not any(map(_is_long_division, function.instructions())):
        return function
    b = Rewriter(function, IDENTITIES)
    labels = itertools.count()
    # Each division adds blocks, and the labels keep the order of the source.
    firsts = {}
    lasts = {}
    for block in function.blocks:
        count = _ADDED_BLOCKS * sum(map(_is_long_division, block.instructions))
        own = [*itertools.islice(labels, count + 1)]
        firsts[block.label] = own[0]
        lasts[block.label] = own[-1]

    blocks: list[Block] = []
    for block in function.blocks:
        label = firsts[block.label]
        body = list[Instruction]()
        for i in block.instructions:
            if _is_long_division(i):
                *new, body = _with_shortcut(b, i, label, body)
                blocks += (Block(label + n, tuple(each)) for n, each in enumerate(new))
                label += len(new)
            else:
                body.append(relabelled(i, lasts if i.opcode is Opcode.PHI else firsts))
        blocks.append(Block(label, tuple(body)))
    return order_blocks(replace(function, blocks=tuple(blocks)))


def _is_long_division(i: Instruction) -> bool:
    is_long = i.type.is_integer and i.type.family is Family.QWORD
    return is_long and i.opcode in (Opcode.DIV, Opcode.REM)


def _with_shortcut(
    b: Rewriter, i: Instruction, label: int, test: list[Instruction]
) -> list[list[Instruction]]:
    """The bodies of the test, the short way, the long way's three, and where the ways meet."""
    short: list[Instruction] = []
    with b.adding_to(test, _RULE, i.origin, _REASON):
        lows, highs = zip(*(b.split(source, Family.DWORD) for source in i.sources), strict=True)
        fits = b.op(Opcode.EQ, Type.INT32, b.op(Opcode.OR, Type.INT32, *highs), 0)
        _branch(b, (label + 1, label + 2), fits)
    with b.adding_to(short, _RULE, i.origin, _REASON):
        quick = b.resize(b.op(i.opcode, Type.UINT32, *lows), Family.QWORD)
        _branch(b, (label + _ADDED_BLOCKS,))
    long, slow = _long_way(b, i, label + 2)
    origin = derive(_RULE, i.origin, reason=_REASON)
    ways = (label + 1, label + 4)
    merge = Instruction(Opcode.PHI, i.type, i.dsts, (quick, slow), origin, labels=ways)
    return [test, short, *long, [merge]]


def _long_way(b: Rewriter, i: Instruction, label: int) -> tuple[list[list[Instruction]], Value]:
    """A loop with a block before it and one after, and its result."""
    before, loop, after = bodies = [list[Instruction]() for _ in range(3)]
    with b.adding_to(before, _RULE, i.origin, _LONG_REASON):
        dividend, divisor = long_division.magnitudes(b, i)
        reciprocal = long_division.low_reciprocal(b, divisor)
        # Dividing by zero may give anything, but must end.
        is_finite = b.op(Opcode.LT, Type.FLOAT, reciprocal, 1)
        reciprocal = b.op(Opcode.SEL, Type.FLOAT, is_finite, reciprocal, 0)
        _branch(b, (label + 1,))
    with b.adding_to(loop, _RULE, i.origin, _LONG_REASON):
        carried = b.new_register(Family.QWORD), b.new_register(Family.QWORD)
        so_far = long_division.Progress(*carried)
        estimate = long_division.estimate_digit(b, so_far, reciprocal)
        last = long_division.with_digit(b, so_far, estimate, divisor)
        goes_on = b.op(Opcode.GE, Type.FLOAT, estimate, long_division.LAST_DIGIT_BELOW)
        _branch(b, (label + 1, label + 2), goes_on)
        first = (constant(0, Type.INT64), dividend)
        ways = (label, label + 1)
        loop[:0] = (
            Instruction(Opcode.PHI, Type.INT64, (dst,), values, b.new_origin(), labels=ways)
            for dst, values in zip(carried, zip(first, last, strict=True), strict=True)
        )
    with b.adding_to(after, _RULE, i.origin, _LONG_REASON):
        result = long_division.result_of(b, i, last, divisor)
        _branch(b, (label + 3,))
    return bodies, result


def _branch(b: Rewriter, labels: tuple[int, ...], *condition: Value) -> None:
    b.add(Instruction(Opcode.BRA, Type.BOOL, (), condition, b.new_origin(), labels=labels))
