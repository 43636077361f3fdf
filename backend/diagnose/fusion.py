"""Carries selection's choice of which products to fuse back to every earlier form of the IR.

A `mad` rounds once where a MUL and an ADD round twice. Either is right, so every form must make
the same choice, or selection would be blamed for the last bit.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backend.base.provenance import Origin
from backend.ir.function import Function, replacements_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.values import Register, Value, negation_zero
from backend.isa import opcodes as gen
from backend.isa.instruction import Code, instructions_of


class Fusion(NamedTuple):
    factors: tuple[Value, ...]
    addend: Value
    negates_product: bool
    negates_addend: bool


class Fusions:
    def __init__(self, functions: Sequence[Function], selected: Code) -> None:
        """`functions` has each form in turn; `selected` is what selection made of the last."""
        # A mad is made for its sum, or for the saturation that follows that.
        covered = {
            mad.origin.parents[1 if mad.saturate else 0]: mad.origin.parents[1:]
            for mad in instructions_of(selected)
            if mad.opcode is gen.Opcode.MAD and mad.origin.parents
        }
        self._sides: dict[Origin, int] = {}  # which source of an ADD or SUB is the product
        self._final: dict[Instruction, Fusion] = {}
        for block in functions[-1].blocks:
            writers: dict[Value, Instruction] = {}
            for i in block.instructions:
                if _is_sum(i) and i.origin in covered:
                    self._note(i, writers, covered[i.origin])
                writers.update(dict.fromkeys(i.dsts, i))
        self._last_ssa = next((each for each in reversed(functions) if each.is_ssa), None)

    def _note(
        self, i: Instruction, writers: Mapping[Value, Instruction], covered: tuple[Origin, ...]
    ) -> None:
        for side, source in enumerate(i.sources):
            product = writers.get(source)
            if product and product.opcode is Opcode.MUL and product.origin in covered:
                self._sides[i.origin] = side
                self._final[i] = _fusion(i, side, product, False)
                return

    def of(self, function: Function) -> dict[Instruction, Fusion]:
        if not (function.is_ssa and self._last_ssa and self._sides):
            return self._final
        definitions = function.definitions()
        last = self._last_ssa.definitions()
        later = self._last_ssa.stand_ins[len(function.stand_ins) :]
        fusions = {}
        for i in filter(_is_sum, function.instructions()):
            result = replacements_of(i.dst, later)[-1]
            survivor = last.get(result) if isinstance(result, Register) else None
            if survivor is None or (fused := self._sides.get(survivor.origin)) is None:
                continue
            # Rules may have exchanged the two terms, or rewritten one of them.
            terms = [replacements_of(source, later)[-1] for source in i.sources]
            product = survivor.sources[fused]
            addend = survivor.sources[1 - fused]
            side = terms.index(product) if product in terms else int(terms[0] == addend)
            if found := _product_behind(i.sources[side], definitions):
                fusions[i] = _fusion(i, side, *found)
        return fusions


def _is_sum(i: Instruction) -> bool:
    return i.opcode in (Opcode.ADD, Opcode.SUB) and i.type.is_float


def _fusion(total: Instruction, side: int, product: Instruction, is_negated: bool) -> Fusion:
    subtracts = total.opcode is Opcode.SUB
    negates_product = is_negated != (subtracts and side == 1)
    return Fusion(product.sources, total.sources[1 - side], negates_product, subtracts and not side)


def _product_behind(
    value: Value, definitions: Mapping[Register, Instruction]
) -> tuple[Instruction, bool] | None:
    """The MUL that the value is a copy or negation of, and whether it is negated."""
    is_negated = False
    while isinstance(value, Register) and (writer := definitions.get(value)):
        if writer.opcode is Opcode.MUL:
            return writer, is_negated
        if _is_sum(writer) and writer.sources[0] == negation_zero(writer.type):
            is_negated = not is_negated
        elif writer.opcode not in (Opcode.MOV, Opcode.PHI) or len(set(writer.sources)) > 1:
            return None
        value = writer.sources[-1]
    return None
