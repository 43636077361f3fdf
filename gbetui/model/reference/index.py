"""Every topic, for looking one up by name, and the topics of rules and findings."""

from backend.base.errors import Finding
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.registry import RULES
from backend.isa.rules.rule import Rule
from backend.isa.targets import Target
from backend.isa.types import Type
from gbetui.model.reference import languages, messages, syntax, xe_syntax
from gbetui.model.reference.bit_fields import FIELDS
from gbetui.model.reference.by_target import fitted
from gbetui.model.reference.instructions import function_topic, opcode_topic
from gbetui.model.reference.topics import Topic, sentence

_UNDEFINED = "Hardware reports no error for code that breaks it: the result is undefined."


def all_topics(target: Target) -> list[Topic]:
    topics = [
        *(opcode_topic(each, target) for each in Opcode),
        *(function_topic(each, target) for each in MathFunction),
        *syntax.PARTS,
        *xe_syntax.PARTS,
        *(syntax.type_topic(each, target) for each in Type),
        *(syntax.register_topic(file, target) for file in RegisterFile),
        *syntax.CONDITIONS.values(),
        *syntax.OPTIONS.values(),
        *(messages.DESCRIPTOR, messages.EXTENDED_DESCRIPTOR, messages.MESSAGE_OPERAND),
        *(messages.message_topic(kind, target.messages) for kind in target.messages.kinds),
        *(messages.LOAD_STORE_CACHE, messages.BINDLESS),
        *(_listed_rule(rule, target) for rule in RULES.values()),
        *FIELDS.values(),
        languages.GBE_REGISTER,
        *languages.GBE.values(),
        *languages.LLVM.values(),
        *languages.OPENCL.values(),
        *languages.SPIRV.values(),
    ]
    return [fitted(topic, target) for topic in topics]


def _listed_rule(rule: Rule, target: Target) -> Topic:
    topic = rule_topic(rule)
    holds = any(each.name == target.name for each in rule.targets)
    return topic if holds else topic._replace(text=f"Not on {target.name}. {topic.text}")


def rule_topic(rule: Rule) -> Topic:
    facts = [("Holds on", ", ".join(target.name for target in rule.targets))]
    if not rule.confirmed:
        facts.append(("Unconfirmed", "no public source states this rule in full"))
    return Topic(rule.id, "rule", f"{rule.statement.replace('`', '')} {_UNDEFINED}", facts)


def finding_topic(finding: Finding) -> Topic:
    """What is no rule of the instruction set, such as a fault in a run, explains itself."""
    if finding.rule not in RULES:
        return Topic(finding.rule, "finding", sentence(finding.message))
    legal = (finding.suggestion or "").splitlines()
    forms = (("" if number else "Legal", line) for number, line in enumerate(legal))
    return rule_topic(RULES[finding.rule]).at(("Here", finding.message), *forms)
