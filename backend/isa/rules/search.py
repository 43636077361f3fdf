"""The search for a legal form.

Take one fault, try each repair that its rule names, and search again from every instruction that
the repair made. A form is accepted only when no rule objects to any part of it.
"""

from collections.abc import Hashable
from dataclasses import replace

from backend.isa.instruction import IDENTITY_SWIZZLE, Align16, Instruction, Option
from backend.isa.rules.families import destinations, regions
from backend.isa.rules.registry import RULES, faults_of
from backend.isa.rules.repairs.building import exactly
from backend.isa.rules.rule import Fault, Rewrite, Rule
from backend.isa.rules.subject import DEPENDENCY_HINTS, Subject
from backend.isa.targets import Target

# Limits on a search's effort.
SETTLE_AFTER = 100  # from here on, the first legal form will do, though a shorter one may exist
GIVE_UP_AFTER = 1000

_LAYOUT_RULES = frozenset(regions.FAMILY.rules + destinations.FAMILY.rules)
# An opcode's own demand on its types outranks these, which would otherwise undo its repair.
_MIXING_RULES = frozenset(
    RULES[id] for id in ("df-no-mix", "src-int-float-mix", "ternary-types", "half-64bit-convert")
)
_WRITES_EVERY_CHANNEL = 0b1111

Broken = tuple[Rule, Fault]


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


def _urgency(broken: Broken) -> tuple[bool, bool, bool]:
    """Types come first and layout last, since mending anything else changes the layout."""
    rule, fault = broken
    return fault.better_type is None, rule in _MIXING_RULES, rule in _LAYOUT_RULES


def _cost(rewrite: Rewrite) -> tuple[int, int]:
    """Keeping the meaning counts for more than being short."""
    return len(rewrite.caveats), len(rewrite.instructions)


class Search:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._faults: dict[Instruction, list[Broken]] = {}
        self.effort = 0  # how many instructions it has looked at

    def legal_form(self, instruction: Instruction) -> Rewrite | None:
        start = _restated(instruction)
        return self._legalize(start, frozenset()) if start else None

    def _faults_of(self, instruction: Instruction) -> list[Broken]:
        faults = self._faults.get(instruction)
        if faults is None:
            self.effort += 1
            faults = self._faults[instruction] = list(faults_of(Subject(instruction, self._target)))
        return faults

    def _promise(self, candidate: Rewrite) -> tuple[int, int]:
        """A guess at the final cost: each rule still broken takes one more instruction."""
        caveats, length = _cost(candidate)
        steps = candidate.instructions
        return caveats, length + sum(len({r for r, _ in self._faults_of(step)}) for step in steps)

    def _legalize(self, instruction: Instruction, tried: frozenset[Hashable]) -> Rewrite | None:
        """`tried` holds the repairs that led here: to repeat one would be to go in a circle."""
        broken = self._faults_of(instruction)
        if not broken:
            return exactly(instruction)
        self.effort += 1
        if self.effort > GIVE_UP_AFTER:
            return None
        rule, fault = min(broken, key=_urgency)
        subject = Subject(instruction, self._target)
        candidates: list[tuple[Rewrite, Hashable]] = []
        for repair in rule.repairs:
            attempt = (rule, repair, fault.operand, instruction.opcode, instruction.exec_size)
            if attempt not in tried:
                candidates += [(candidate, attempt) for candidate in repair(subject, fault)]
        best = None
        for candidate, step in sorted(candidates, key=lambda pair: self._promise(pair[0])):
            if best and (self.effort > SETTLE_AFTER or _cost(candidate) >= _cost(best)):
                continue
            legal = self._legalize_all(candidate, tried | {step})
            if legal and (best is None or _cost(legal) < _cost(best)):
                best = legal
        return best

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
