"""Every rule, and the one loop that applies them."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import MappingProxyType

from backend.isa.opcodes import Form
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.families import (
    channels,
    extended_math,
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
    regions.REGIONS,
    regions.DESTINATIONS,
    operand_types.TYPES,
    sources.SOURCES,
    modifiers.FAMILY,
    operand_types.MULTIPLICATION,
    mixed_float.FAMILY,
    ternary.THREE_SOURCES,
    extended_math.FAMILY,
    channels.FAMILY,
    sources.INDIRECT,
    sends.FAMILY,
    other_parts.SPLITS,
    other_parts.LOW_POWER,
    ternary.ALIGN16,
)

RULES: Mapping[str, Rule] = MappingProxyType(
    {rule.id: rule for family in FAMILIES for rule in family.rules}
)


@cache
def _rules_for(target: Target, form: Form) -> tuple[Rule, ...]:
    return tuple(
        rule for rule in RULES.values() if target.usual in rule.targets and form in rule.forms
    )


def faults_of(info: InstructionInfo) -> Iterator[tuple[Rule, Fault]]:
    for rule in _rules_for(info.target, info.opcode.form):
        if rule.applies_to is None or rule.applies_to(info):
            for fault in rule.check(info):
                yield rule, fault
