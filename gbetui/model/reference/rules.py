"""The rules that a finding can name."""

from backend.base.findings import Finding
from backend.isa.rules.registry import RULES
from backend.isa.rules.rule import Rule
from gbetui.model.reference.topics import Topic, sentence

_UNDEFINED = "Hardware reports no error for code that breaks it: the result is undefined."


def rule_entry(rule: Rule) -> Topic:
    facts = [("Holds on", ", ".join(target.name for target in rule.targets))]
    if not rule.confirmed:
        facts.append(("Unconfirmed", "no public source states this rule in full"))
    return Topic(rule.id, "rule", f"{rule.statement.replace('`', '')} {_UNDEFINED}", facts)


def finding_entry(finding: Finding) -> Topic:
    """What is no rule of the instruction set, such as a fault in a run, explains itself."""
    if finding.rule not in RULES:
        return Topic(finding.rule, "finding", sentence(finding.message))
    legal = (finding.suggestion or "").splitlines()
    forms = (("" if number else "Legal", line) for number, line in enumerate(legal))
    return rule_entry(RULES[finding.rule]).at(("Here", finding.message), *forms)
