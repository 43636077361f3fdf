"""The family's `WordFormat`."""

from collections.abc import Mapping, Sequence

from backend.encode.compaction import CompactField
from backend.encode.gen8 import compact_layout, layout, native
from backend.encode.numbering import MATH_FUNCTIONS, OPCODES
from backend.encode.reading import Word
from backend.encode.words import Meanings, size_of
from backend.isa.instruction import Instruction
from backend.isa.literals import format_literal
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Immediate
from backend.isa.targets import Target

_IMMEDIATES = (layout.IMMEDIATE_32, layout.IMMEDIATE_64)


class Gen8Format:
    title = "Gen9"  # the tables hold all that the newest of the family has
    opcode_numbers: Mapping[Opcode, int] = {each: n for n, each in OPCODES.items()}
    function_numbers: Mapping[MathFunction, int] = {each: n for n, each in MATH_FUNCTIONS.items()}

    def __init__(self, target: Target) -> None:
        self._target = target

    def pack(self, instruction: Instruction) -> int:
        return native.pack(instruction)

    def unpack(self, word: Word, is_compacted: bool) -> Instruction:
        return native.unpack(word, is_compacted)

    def compact_fields_for(self, word: int) -> Sequence[CompactField]:
        return compact_layout.fields_for(word)

    def compact_fields_of(self, compact_word: int) -> Sequence[CompactField]:
        return compact_layout.fields_of(compact_word)

    def is_worth_compacting(self, instruction: Instruction) -> bool:
        # No table entry fits a branch's usual encoding, and Intel's tools never compact a send.
        return instruction.opcode.form in (Form.BASIC, Form.TERNARY)

    def refine_meanings(self, meanings: Meanings, instruction: Instruction) -> None:
        for source in instruction.sources:
            if isinstance(source, Immediate):
                literal = f"{format_literal(source.bits, source.type)}:{source.type.suffix}"
                meanings.update({field: literal for field in _IMMEDIATES if field in meanings})
        if descriptors := instruction.descriptors:
            if descriptors.unit:
                meanings[layout.SHARED_FUNCTION] = descriptors.unit
            if isinstance(descriptors.main, int):
                sent = descriptors.lengths["src0"]
                returned = descriptors.lengths["dst"]
                meanings[layout.MESSAGE_DESCRIPTOR] += (
                    f": sends {sent}, returns {returned} registers"
                )

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        if instruction.opcode is Opcode.CALLA:
            return 0
        return offset + size_of(instruction) if instruction.opcode is Opcode.JMPI else offset
