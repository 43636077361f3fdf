"""Every rule, and the one loop that applies them."""

from collections.abc import Iterator, Mapping
from functools import cache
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


@cache
def _stages_for(target: Target, form: Form) -> tuple[list[Rule], list[Rule]]:
    """The other rules mean nothing for an opcode or a type that the target lacks."""
    rules = [rule for rule in RULES.values() if target.usual in rule.targets and form in rule.forms]
    first = [rule for rule in rules if rule.id in availability.OVERRIDING]
    return first, [rule for rule in rules if rule not in first]


def faults_of(info: InstructionInfo) -> Iterator[tuple[Rule, Fault]]:
    for rules in _stages_for(info.target, info.opcode.form):
        is_broken = False
        for rule in rules:
            if rule.applies_to is None or rule.applies_to(info):
                for fault in rule.check(info):
                    is_broken = True
                    yield rule, fault
        if is_broken:
            return
