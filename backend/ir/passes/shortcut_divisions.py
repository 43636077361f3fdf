"""Divide 64-bit integers with the math unit when both happen to fit 32 bits.

Most are indexes, which do. Only lanes with larger numbers take the long division, which is some
hundred instructions.
"""

import itertools

from backend.base.fast_dataclasses import replace
from backend.base.optional import optional
from backend.base.provenance import Origin, derive
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.order_blocks import order_blocks, relabelled
from backend.ir.rewriter import Rewriter
from backend.ir.types import Family, Type

_RULE = "shortcut_divisions"
_REASON = "a 64-bit division takes the short way if both its sources fit 32 bits"


@optional("divides in 32 bits when the 64-bit operands turn out to fit")
def shortcut_divisions(function: Function) -> Function:
    if not any(map(_is_long_division, function.instructions())):
        return function
    b, labels = Rewriter(function, IDENTITIES), itertools.count()
    # Each division adds three blocks, and the labels keep the order of the source.
    firsts, lasts = {}, {}
    for block in function.blocks:
        count = 3 * sum(map(_is_long_division, block.instructions))
        own = [*itertools.islice(labels, count + 1)]
        firsts[block.label], lasts[block.label] = own[0], own[-1]

    blocks: list[Block] = []
    for block in function.blocks:
        label, body = firsts[block.label], list[Instruction]()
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
    """The bodies of the test, the two ways, and the block where they meet."""

    def origin() -> Origin:
        return derive(_RULE, i.origin, reason=_REASON)

    short: list[Instruction] = []
    with b.adding_to(test, _RULE, i.origin, _REASON):
        lows, highs = zip(*(b.split(source, Family.DWORD) for source in i.sources), strict=True)
        fits = b.op(Opcode.EQ, Type.INT32, b.op(Opcode.OR, Type.INT32, *highs), 0)
    with b.adding_to(short, _RULE, i.origin, _REASON):
        quick = b.resize(b.op(i.opcode, Type.UINT32, *lows), Family.QWORD)
    long = [replace(i, dsts=(b.new_register(Family.QWORD),), origin=origin())]
    ways = label + 1, label + 2
    merge = Instruction(Opcode.PHI, i.type, i.dsts, (quick, long[0].dst), origin(), labels=ways)
    test.append(Instruction(Opcode.BRA, Type.BOOL, (), (fits,), origin(), labels=ways))
    for way in (short, long):
        way.append(Instruction(Opcode.BRA, Type.BOOL, (), (), origin(), labels=(label + 3,)))
    return [test, short, long, [merge]]
