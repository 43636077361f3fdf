"""Value numbering: what was computed on every way here is not computed again."""

from collections.abc import Hashable

from backend.base.optional import optional
from backend.base.provenance import Origin
from backend.ir.analysis.flow import Dominance
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, COMMUTATIVE, Opcode
from backend.ir.rewriter import substituted, with_replacements
from backend.ir.types import Family
from backend.ir.values import Register, Value


@optional("reuses a value that was computed before, instead of computing it again")
def number_values(function: Function) -> Function:
    dominance = Dominance(function)
    computed: dict[Hashable, tuple[int, Instruction]] = {}
    replacements: dict[Register, Value] = {}
    notes: dict[Origin, str] = {}
    bodies: list[list[Instruction]] = []
    for block in function.blocks:
        bodies.append([])
        for original in block.instructions:
            i = substituted(original, replacements)
            if not (i.access or i.has_effect):
                key = _computation(i, block.label)
                label, earlier = computed.get(key, (0, None))
                if earlier and dominance.dominates(label, block.label):
                    replacements.update(zip(i.dsts, earlier.dsts, strict=True))
                    notes[earlier.origin] = f"its result also serves a repeat{i.origin.at_line}"
                    continue
                computed[key] = block.label, i
            bodies[-1].append(i)
    if not replacements:
        return function
    return with_replacements(function, bodies, replacements).noting("number_values", notes)


def _computation(i: Instruction, label: int) -> Hashable:
    # Only within a block can a bool stay in a flag, a product be fused, or the same lanes run.
    # A phi chooses by the way into its own block.
    is_local = i.dst.family is Family.BOOL or i.fusable or i.opcode in ACROSS_LANES
    is_local |= i.opcode is Opcode.PHI
    commutes = i.type.is_integer and i.opcode in COMMUTATIVE
    sources = frozenset(i.sources) if commutes else i.sources
    operation = i.opcode, i.type, i.source_type, i.fusable, i.segment
    return operation, sources, i.labels, is_local and label
