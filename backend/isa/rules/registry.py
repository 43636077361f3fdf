"""Every rule, and the one loop that applies them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import groupby
from types import MappingProxyType

from backend.isa.opcodes import Form
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.families import (
    align1_ternary,
    availability,
    channels,
    crossbar,
    extended_math,
    hazards,
    load_store,
    matrices,
    mixed_float,
    modifiers,
    operand_types,
    other_parts,
    regions,
    sends,
    sources,
    ternary,
)
from backend.isa.rules.rule import Fault, Rule
from backend.isa.targets import Target

FAMILIES = (
    availability.FAMILY,
    regions.REGIONS,
    regions.DESTINATIONS,
    operand_types.TYPES,
    sources.SOURCES,
    modifiers.FAMILY,
    operand_types.MULTIPLICATION,
    mixed_float.FAMILY,
    crossbar.FAMILY,
    ternary.THREE_SOURCES,
    align1_ternary.THREE_SOURCES,
    align1_ternary.OPCODE_TYPES,
    matrices.FAMILY,
    extended_math.FAMILY,
    channels.FAMILY,
    sources.INDIRECT,
    sends.FAMILY,
    load_store.FAMILY,
    other_parts.SPLITS,
    other_parts.LOW_POWER,
    ternary.ALIGN16,
    hazards.FAMILY,
)

RULES: Mapping[str, Rule] = MappingProxyType(
    {rule.id: rule for family in FAMILIES for rule in family.rules}
)


Scope = Callable[[InstructionInfo], bool] | None
Stage = list[tuple[Scope, list[Rule]]]  # a family's rules share their scope, which is asked once


@cache
def _stages_for(target: Target, form: Form) -> tuple[Stage, Stage]:
    """The second means nothing for an opcode or a type that the target lacks."""
    rules = [rule for rule in RULES.values() if target.usual in rule.targets and form in rule.forms]
    first = [rule for rule in rules if rule.id in availability.OVERRIDING]
    return _by_scope(first), _by_scope([rule for rule in rules if rule not in first])


def _by_scope(rules: list[Rule]) -> Stage:
    return [(scope, list(run)) for scope, run in groupby(rules, lambda rule: rule.applies_to)]


def faults_of(info: InstructionInfo) -> Iterator[tuple[Rule, Fault]]:
    for stage in _stages_for(info.target, info.opcode.form):
        faults = [
            (rule, fault)
            for applies_to, rules in stage
            if applies_to is None or applies_to(info)
            for rule in rules
            for fault in rule.check(info)
        ]
        if faults:
            return iter(faults)
    return iter(())
