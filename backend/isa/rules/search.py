"""The search for a legal form.

Take one fault, try each repair that its rule names, and search again from every instruction that
the repair made. A form is accepted only when no rule objects to any part of it.
"""

from collections.abc import Hashable
from dataclasses import replace

from backend.isa.instruction import IDENTITY_SWIZZLE, Align16, Instruction, Option
from backend.isa.rules.families import destinations, regions
from backend.isa.rules.registry import faults_of
from backend.isa.rules.repairs.building import exactly
from backend.isa.rules.rule import Fault, Rewrite, Rule
from backend.isa.rules.subject import DEPENDENCY_HINTS, Subject
from backend.isa.targets import Target

# Both count the instructions that a search has checked.
SETTLE_AFTER = 60  # from here on, the first legal form will do, though a shorter one may exist
GIVE_UP_AFTER = 400

_LAYOUT_RULES = frozenset(regions.FAMILY.rules + destinations.FAMILY.rules)
_WRITES_EVERY_CHANNEL = 0b1111


def find_legal_form(instruction: Instruction, target: Target) -> Rewrite | None:
    start = _restated(instruction)
    return _Search(target).legalize(start, frozenset()) if start else None


def _restated(instruction: Instruction) -> Instruction | None:
    """In Align1, and without the options that a rewrite could make untrue."""
    if instruction.align16:
        plain = Align16(_WRITES_EVERY_CHANNEL, (IDENTITY_SWIZZLE,) * len(instruction.sources))
        # Align16 reads 64-bit elements in rows of two, which its Region does not show.
        has_wide_source = any(source.type.size == 8 for source in instruction.sources)
        has_reduction = instruction.predicate and instruction.predicate.reduction
        if instruction.align16 != plain or has_wide_source or has_reduction:
            return None
    options = instruction.options - DEPENDENCY_HINTS - {Option.COMPACTED}
    return replace(instruction, options=options, align16=None, unusual_bits=0)


def _urgency(broken: tuple[Rule, Fault]) -> tuple[bool, bool]:
    """Types come first and layout last, since mending either of the others changes the layout."""
    rule, fault = broken
    return fault.better_type is None, rule in _LAYOUT_RULES


def _cost(rewrite: Rewrite) -> tuple[int, int]:
    """Keeping the meaning counts for more than being short."""
    return len(rewrite.caveats), len(rewrite.instructions)


class _Search:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._checked = 0

    def legalize(self, instruction: Instruction, tried: frozenset[Hashable]) -> Rewrite | None:
        """`tried` holds the repairs that led here: to repeat one would be to go in a circle."""
        self._checked += 1
        if self._checked > GIVE_UP_AFTER:
            return None
        subject = Subject(instruction, self._target)
        broken = list(faults_of(subject))
        if not broken:
            return exactly(instruction)
        rule, fault = min(broken, key=_urgency)
        best = None
        for repair in rule.repairs:
            attempt = (rule, repair, fault.operand, instruction.opcode, instruction.exec_size)
            if attempt in tried:
                continue
            for candidate in repair(subject, fault):
                if best and (self._checked > SETTLE_AFTER or _cost(candidate) >= _cost(best)):
                    continue
                legal = self._legalize_all(candidate, tried | {attempt})
                if legal and (best is None or _cost(legal) < _cost(best)):
                    best = legal
        return best

    def _legalize_all(self, candidate: Rewrite, tried: frozenset[Hashable]) -> Rewrite | None:
        instructions: list[Instruction] = []
        caveats = list(candidate.caveats)
        for instruction in candidate.instructions:
            legal = self.legalize(instruction, tried)
            if legal is None:
                return None
            instructions += legal.instructions
            caveats += legal.caveats
        return Rewrite(tuple(instructions), tuple(dict.fromkeys(caveats)))
