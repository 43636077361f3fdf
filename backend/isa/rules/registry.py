"""Every rule, and the one loop that applies them."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import MappingProxyType

from backend.isa.opcodes import Form
from backend.isa.rules.families import (
    align16,
    channels,
    destinations,
    extended_math,
    indirect,
    low_power,
    mixed_float,
    modifiers,
    multiply,
    operand_types,
    regions,
    sends,
    sources,
    splits,
    ternary,
)
from backend.isa.rules.rule import Fault, Rule
from backend.isa.rules.subject import Subject
from backend.isa.targets import Target

FAMILIES = (
    regions.FAMILY,
    destinations.FAMILY,
    operand_types.FAMILY,
    sources.FAMILY,
    modifiers.FAMILY,
    multiply.FAMILY,
    mixed_float.FAMILY,
    ternary.FAMILY,
    extended_math.FAMILY,
    channels.FAMILY,
    indirect.FAMILY,
    sends.FAMILY,
    splits.FAMILY,
    low_power.FAMILY,
    align16.FAMILY,
)

RULES: Mapping[str, Rule] = MappingProxyType(
    {rule.id: rule for family in FAMILIES for rule in family.rules}
)


@cache
def _rules_for(target: Target, form: Form) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES.values() if target in rule.targets and form in rule.forms)


def faults_of(subject: Subject) -> Iterator[tuple[Rule, Fault]]:
    for rule in _rules_for(subject.target, subject.opcode.form):
        for fault in rule.check(subject):
            yield rule, fault
