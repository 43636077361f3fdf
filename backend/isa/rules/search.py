"""The search for a legal form.

Take one fault, try each repair that its rule names, and search again from every instruction that
the repair made. A form is accepted only when no rule objects to any part of it.
"""

from collections.abc import Hashable
from dataclasses import replace

from backend.isa.instruction import FULL_WRITE_MASK, IDENTITY_SWIZZLE, Align16, Instruction, Option
from backend.isa.opcodes import Form
from backend.isa.operands import NULL
from backend.isa.rules.analysis import DEPENDENCY_HINTS, InstructionInfo
from backend.isa.rules.families.regions import DESTINATIONS, REGIONS
from backend.isa.rules.registry import RULES, faults_of
from backend.isa.rules.repairs.building import exactly, with_operand
from backend.isa.rules.repairs.copies import as_laid_out, by_channel
from backend.isa.rules.repairs.in_place import regions_reading
from backend.isa.rules.rule import Fault, Rewrite, Rule
from backend.isa.targets import Target
from backend.isa.types import COMMON_TYPES

# Limits on the effort of one pass.
SETTLE_AFTER = 100  # from here on, the first legal form will do, though a shorter one may exist
GIVE_UP_AFTER = 300
READABLE_LENGTH = 20  # instructions

_LAYOUT_RULES = frozenset(REGIONS.rules + DESTINATIONS.rules)
# An opcode's own demand on its types outranks these, which would otherwise undo its repair.
_MIXING_RULES = frozenset(
    RULES[id] for id in ("df-no-mix", "src-int-float-mix", "ternary-types", "half-64bit-convert")
)

Broken = tuple[Rule, Fault]


def _restated(instruction: Instruction) -> Instruction | None:
    """In Align1, and without the options and the annotation that a rewrite could make untrue."""
    has_matrix_type = any(operand.type not in COMMON_TYPES for _, operand in instruction.operands())
    if has_matrix_type and instruction.opcode.form is not Form.MATRIX:
        return None  # no repair knows how those convert
    if instruction.align16:
        plain = Align16(FULL_WRITE_MASK, (IDENTITY_SWIZZLE,) * len(instruction.sources))
        # Align16 reads 64-bit elements in rows of two, which its Region does not show.
        has_wide_source = any(source.type.size == 8 for source in instruction.sources)
        has_reduction = instruction.predicate and instruction.predicate.reduction
        if instruction.align16 != plain or has_wide_source or has_reduction:
            return None
    dst = instruction.dst
    if dst and dst.register == NULL:
        dst = replace(dst, stride=1)  # no rule looks at the stride of null, but it is encoded
    options = instruction.options - DEPENDENCY_HINTS - {Option.COMPACTED}
    return replace(
        instruction, dst=dst, options=options, align16=None, annotation=None, unusual_bits=0
    )


def _urgency(broken: Broken) -> tuple[bool, bool, bool]:
    """Types come first and layout last, since mending anything else changes the layout."""
    rule, fault = broken
    return fault.better_type is None, rule in _MIXING_RULES, rule in _LAYOUT_RULES


def _difficulty(instruction: Instruction) -> Hashable:
    """What decides which repairs apply, apart from where the operands lie."""
    types = [operand.type for _, operand in instruction.operands()]
    controls = (instruction.no_mask, instruction.predicate, instruction.condition)
    return instruction.opcode, instruction.exec_size, *controls, *types


def _is_long(rewrite: Rewrite) -> bool:
    return len(rewrite.instructions) > READABLE_LENGTH


def _cost(rewrite: Rewrite) -> tuple[bool, int, int]:
    """Among forms that can be read at a glance, keeping the meaning counts most."""
    return _is_long(rewrite), len(rewrite.caveats), len(rewrite.instructions)


class Search:
    def __init__(self, target: Target, *, is_exact: bool = False) -> None:
        self._target = target
        self._is_exact = is_exact  # a form with a caveat will not do
        self._faults: dict[Instruction, list[Broken]] = {}
        self.effort = 0  # how many instructions it has looked at
        self._second_pass_start: int | None = None  # the effort at that point

    def legal_form(self, instruction: Instruction) -> Rewrite | None:
        restated = _restated(instruction)
        if restated is None:
            return None
        start = by_channel(restated)
        form = self._legalize_all(start, frozenset())
        if form is None or _is_long(form):
            # The second pass takes whatever looks shortest, even if it has to guess.
            self._second_pass_start = self.effort
            forms = filter(None, (form, self._legalize_all(start, frozenset())))
            form = min(forms, key=_cost, default=None)
        if form is None:
            return None
        parts = map(self._in_own_syntax, map(as_laid_out, form.instructions))
        if instruction.opcode.form is Form.TERNARY:
            parts = map(self._with_wide_rows, parts)
        return replace(form, instructions=tuple(parts))

    def is_legal(self, instruction: Instruction) -> bool:
        return not self._faults_of(instruction)

    def _faults_of(self, instruction: Instruction) -> list[Broken]:
        faults = self._faults.get(instruction)
        if faults is None:
            self.effort += 1
            faults = list(faults_of(InstructionInfo(instruction, self._target)))
            self._faults[instruction] = faults
        return faults

    def _estimated_cost(self, candidate: Rewrite) -> tuple[int, int]:
        """A guess at the final cost: each rule still broken takes one more instruction."""
        parts = candidate.instructions
        still_broken = sum(len({rule for rule, _ in self._faults_of(part)}) for part in parts)
        caveats = len(candidate.caveats) if self._second_pass_start is None else 0
        return caveats, len(parts) + still_broken

    def _legalize(self, instruction: Instruction, tried: frozenset[Hashable]) -> Rewrite | None:
        """`tried` holds the repairs that led here: to repeat one would be to go in a circle."""
        broken = self._faults_of(instruction)
        if not broken:
            return exactly(instruction)
        self.effort += 1
        if self.effort - (self._second_pass_start or 0) > GIVE_UP_AFTER:
            return None
        # A fault that nothing mends yet may go away with the next one.
        by_fault = (self._candidates(instruction, b, tried) for b in sorted(broken, key=_urgency))
        candidates = next((found for found in by_fault if found), [])
        best: Rewrite | None = None
        best_rank = None
        estimates = [self._estimated_cost(candidate) for candidate, _ in candidates]
        for order in sorted(range(len(candidates)), key=estimates.__getitem__):
            candidate, attempt = candidates[order]
            if best and (self.effort > SETTLE_AFTER or self._second_pass_start is not None):
                break
            if best_rank and (_cost(candidate), order) > best_rank:
                continue
            legal = self._legalize_all(candidate, tried | {attempt})
            if legal and (best_rank is None or (_cost(legal), order) < best_rank):
                best = legal
                best_rank = (_cost(legal), order)
        return best

    def _candidates(
        self, instruction: Instruction, broken: Broken, tried: frozenset[Hashable]
    ) -> list[tuple[Rewrite, Hashable]]:
        rule, fault = broken
        info = InstructionInfo(instruction, self._target)
        candidates: list[tuple[Rewrite, Hashable]] = []
        for repair in rule.repairs:
            attempt = (rule, repair, fault.operand, instruction.opcode, instruction.exec_size)
            if attempt not in tried:
                candidates += [
                    (candidate, attempt)
                    for candidate in repair(info, fault)
                    if not (self._is_exact and candidate.caveats)
                    and not self._gains_nothing(instruction, broken, candidate)
                ]
        return candidates

    def _gains_nothing(self, instruction: Instruction, broken: Broken, candidate: Rewrite) -> bool:
        """Whether the same fault remains, in an instruction that is no easier to mend."""
        rule, fault = broken
        return any(
            other_rule is rule and other.operand == fault.operand
            for part in candidate.instructions
            if _difficulty(part) == _difficulty(instruction)
            for other_rule, other in self._faults_of(part)
        )

    def _legalize_all(self, candidate: Rewrite, tried: frozenset[Hashable]) -> Rewrite | None:
        instructions: list[Instruction] = []
        caveats = list(candidate.caveats)
        for instruction in candidate.instructions:
            legal = self._legalize(instruction, tried)
            if legal is None:
                return None
            instructions += legal.instructions
            caveats += legal.caveats
        return Rewrite(tuple(instructions), tuple(dict.fromkeys(caveats)))

    def _in_own_syntax(self, instruction: Instruction) -> Instruction:
        """A repair may have changed the opcode, and with it how the regions are written."""
        is_align1 = self._target.is_align1_ternary(instruction.opcode)
        return replace(instruction, align1_ternary=is_align1)

    def _with_wide_rows(self, instruction: Instruction) -> Instruction:
        """A 3-source operand brings rows of two along, where people expect <8;8,1>."""
        for source in InstructionInfo(instruction, self._target).align1_sources:
            if not source.rows_have_addresses:
                spellings = (
                    with_operand(instruction, source.name, replace(source.operand, region=region))
                    for region in regions_reading(source.elements)
                )
                instruction = next(filter(self.is_legal, spellings), instruction)
        return instruction
