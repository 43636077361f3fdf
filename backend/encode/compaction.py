"""Choosing the instructions that take 8 bytes instead of 16."""

from dataclasses import replace

from backend.encode import compact_layout, words
from backend.encode.bitfield import UnencodableError
from backend.isa.instruction import Code, Instruction, Label, Option, instructions_of
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Immediate
from backend.isa.targets import GEN9, Target


def compact(code: Code, target: Target = GEN9) -> Code:
    """Add Option.COMPACTED wherever a compact form exists.

    Code that jumps by a number of bytes is left as it is, since its targets would move.
    """
    if any(map(_counts_bytes, instructions_of(code))):
        return code
    return tuple(
        item
        if isinstance(item, Label) or not can_compact(item)
        else replace(item, options=item.options | {Option.COMPACTED})
        for item in code
    )


def can_compact(instruction: Instruction) -> bool:
    # No table entry fits the usual encoding of a branch, and Intel's tools never compact a send.
    if instruction.opcode.form not in (Form.BASIC, Form.TERNARY):
        return False
    if any(isinstance(source, Immediate) and source.relocation for source in instruction.sources):
        return False
    try:
        return compact_layout.compress(words.full_word(instruction)) is not None
    except UnencodableError:
        return False


def _counts_bytes(instruction: Instruction) -> bool:
    if instruction.opcode.form is not Form.BRANCH or instruction.opcode is Opcode.RET:
        return False
    return not isinstance(instruction.jip, Label) or isinstance(instruction.uip, int)
