"""The family's `WordFormat`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backend.base.wording import counted
from backend.encode.compaction import CompactField
from backend.encode.gen12 import compact_layout, native
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout
from backend.encode.reading import Word
from backend.encode.words import Meanings
from backend.isa.instruction import Instruction, Option
from backend.isa.literals import format_literal
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Immediate
from backend.isa.targets import XE2, XE_HPG, XE_LP, Target

# By `Target.encoding`: the title, the target that has all its opcodes and types, the compact forms.
_VARIANTS = {
    "gen12": ("Xe-LP", XE_LP, compact_layout.lp_forms),
    "gen12.5": ("Xe-HPG", XE_HPG, compact_layout.hpg_forms),
    "xe2": ("Xe2", XE2, compact_layout.xe2_forms),
}


class Gen12Format:
    def __init__(self, target: Target) -> None:
        self.title, fullest, make_forms = _VARIANTS[target.encoding]
        # What only this part of the family lacks still has bits, and is left to the rules.
        self._layout = Gen12Layout(replace(target, opcodes=fullest.opcodes, types=fullest.types))
        self._forms = make_forms()
        opcodes = self._layout.opcodes
        functions = self._layout.math_functions
        self.opcode_numbers: Mapping[Opcode, int] = {each: n for n, each in opcodes.items()}
        self.function_numbers: Mapping[MathFunction, int] = {f: n for n, f in functions.items()}

    def pack(self, instruction: Instruction) -> int:
        return native.pack(self._layout, instruction)

    def unpack(self, word: Word, is_compacted: bool) -> Instruction:
        return native.unpack(word, self._layout, is_compacted)

    def compact_fields_for(self, word: int) -> Sequence[CompactField]:
        return compact_layout.fields_for(word, self._layout, self._forms)

    def compact_fields_of(self, compact_word: int) -> Sequence[CompactField]:
        return compact_layout.fields_of(compact_word, self._layout, self._forms)

    def is_worth_compacting(self, instruction: Instruction) -> bool:
        # The form has a bit for a breakpoint, but IGA refuses to use it.
        is_marked = Option.BREAKPOINT in instruction.options
        return not is_marked and instruction.opcode.form not in (Form.SEND, Form.BRANCH)

    def refine_meanings(self, meanings: Meanings, instruction: Instruction) -> None:
        for source, ternary in zip(instruction.sources, self._layout.ternary_sources, strict=False):
            if isinstance(source, Immediate):
                literal = f"{format_literal(source.bits, source.type)}:{source.type.suffix}"
                fields = (fixed.IMMEDIATE_32, fixed.IMMEDIATE_64, ternary.immediate)
                meanings.update({field: literal for field in fields if field in meanings})
        descriptors = instruction.descriptors
        if descriptors and isinstance(descriptors.main, int):
            sent = descriptors.lengths["src0"]
            returned = counted(descriptors.lengths["dst"], "register")
            meanings[fixed.MESSAGE_DESCRIPTOR] += f": sends {sent}, returns {returned}"

    def branch_base(self, instruction: Instruction, offset: int) -> int:
        return 0 if instruction.opcode is Opcode.CALLA else offset
