"""The family's `WordFormat`."""

from collections.abc import Mapping, Sequence

from backend.encode.bitfield import UndecodableError
from backend.encode.compaction import CompactField
from backend.encode.gen8 import compact_layout, generations, native, ternary_align1
from backend.encode.gen8.layout import IMMEDIATE_32, IMMEDIATE_64, SHARED_FUNCTION_BITS
from backend.encode.numbering import File
from backend.encode.reading import Word
from backend.encode.words import Meanings, size_of
from backend.isa.instruction import Instruction
from backend.isa.literals import format_literal
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Immediate
from backend.isa.targets import Target

GENERATIONS = {  # by a target's `encoding`
    "gen7.5": (generations.gen7_5_layout, compact_layout.gen7_5_compaction),
    "gen8": (generations.gen8_layout, compact_layout.gen8_compaction),
    "gen9": (generations.gen9_layout, compact_layout.gen8_compaction),
    "gen11": (generations.gen11_layout, compact_layout.gen11_compaction),
}


class Gen8Format:
    def __init__(self, target: Target) -> None:
        make_layout, make_compaction = GENERATIONS[target.encoding]
        self.layout = make_layout(target)
        self.compaction = make_compaction()
        self.title = self.layout.title
        header = self.layout.header
        self.opcode_numbers: Mapping[Opcode, int] = header.opcode.numbers()
        self.function_numbers: Mapping[MathFunction, int] = header.math_function.numbers()
        self._immediate_files = [each.file.place(File.IMMEDIATE) for each in self.layout.sources]

    def pack(self, instruction: Instruction) -> int:
        return native.pack(self.layout, instruction)

    def unpack(self, word: Word, is_compacted: bool) -> Instruction:
        return native.unpack(self.layout, word, is_compacted)

    def compact_fields_for(self, word: int) -> Sequence[CompactField]:
        """The opcode and the sources' files decide."""
        if self.layout.header.opcode.read(word).form is Form.TERNARY:
            return self.compaction.ternary
        has_immediate = any(word & bits == bits for bits in self._immediate_files)
        return self.compaction.with_immediate if has_immediate else self.compaction.with_registers

    def compact_fields_of(self, compact_word: int) -> Sequence[CompactField]:
        if fields := self.compact_fields_for(self.compaction.opcode_and_files(compact_word)):
            return fields
        raise UndecodableError("three sources have no compact form")

    def is_worth_compacting(self, instruction: Instruction) -> bool:
        # No table entry fits a branch's usual encoding, and Intel's tools never compact a send.
        return instruction.opcode.form in (Form.BASIC, Form.TERNARY)

    def refine_meanings(self, meanings: Meanings, instruction: Instruction) -> None:
        for source, own_field in zip(instruction.sources, ternary_align1.IMMEDIATES, strict=False):
            if isinstance(source, Immediate):
                literal = f"{format_literal(source.bits, source.type)}:{source.type.suffix}"
                fields = (IMMEDIATE_32, IMMEDIATE_64, own_field)
                meanings.update({field: literal for field in fields if field in meanings})
        if descriptors := instruction.descriptors:
            if descriptors.unit:
                meanings[SHARED_FUNCTION_BITS] = descriptors.unit
            if isinstance(descriptors.main, int):
                sent = descriptors.lengths["src0"]
                returned = descriptors.lengths["dst"]
                meanings[self.layout.send.descriptor] += (
                    f": sends {sent}, returns {returned} registers"
                )

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        if instruction.opcode is Opcode.CALLA:
            return 0
        return offset + size_of(instruction) if instruction.opcode is Opcode.JMPI else offset
