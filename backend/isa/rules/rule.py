"""What a rule is: a statement, a check that yields faults, and the repairs worth trying."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from backend.base.wording import counted, listed
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Immediate, Operand, Register, RegisterFile
from backend.isa.printer import format_instruction
from backend.isa.rules.analysis import AnyAccess, InstructionInfo
from backend.isa.targets import TARGETS, Target
from backend.isa.types import Type

EVERY_TARGET = tuple(TARGETS.values())


def targets_between(first: str, last: str = EVERY_TARGET[-1].name) -> tuple[Target, ...]:
    names = list(TARGETS)
    return EVERY_TARGET[names.index(first) : names.index(last) + 1]


def targets_with(feature: Opcode | MathFunction | Type) -> tuple[Target, ...]:
    return tuple(t for t in EVERY_TARGET if feature in (*t.opcodes, *t.math_functions, *t.types))


def describe_targets(targets: tuple[Target, ...]) -> str:
    """Such as "all", "from gen11 on" or "gen8, gen9, gen9lp"."""
    if targets == EVERY_TARGET:
        return "all"
    if len(targets) > 2 and targets == targets_between(targets[0].name):
        return f"from {targets[0].name} on"
    return ", ".join(target.name for target in targets)


UP_TO_GEN9 = targets_between("gen7.5", "gen9lp")
GEN8_TO_9 = targets_between("gen8", "gen9lp")
EVERY_GEN9 = targets_between("gen9", "gen9lp")
FROM_GEN8 = targets_between("gen8")
FROM_GEN9 = targets_between("gen9")
FROM_GEN11 = targets_between("gen11")
FROM_XE = targets_between("xe-lp")
FROM_XE_HPG = targets_between("xe-hpg")
WITH_64_BITS = targets_with(Type.DF)

COMPUTING_FORMS = (Form.BASIC, Form.TERNARY)
EVERY_FORM = tuple(Form)


@dataclass(frozen=True, slots=True)
class Fault:
    message: str
    operand: str | None = None
    addresses: tuple[int, ...] | None = None  # None blames every byte of the operand
    better_type: Type | None = None  # for the repairs: a type that the operand could have


@dataclass(frozen=True, slots=True)
class Rewrite:
    instructions: tuple[Instruction, ...]
    caveats: tuple[str, ...] = ()  # how it differs from the original, or what it guessed

    @property
    def text(self) -> str:
        """Assembly, with the caveats in a comment at its end."""
        text = "\n".join(map(format_instruction, self.instructions))
        return f"{text}  // {'; '.join(self.caveats)}" if self.caveats else text


Faults = Iterator[Fault]
Rewrites = Iterator[Rewrite]
Check = Callable[[InstructionInfo], Faults]
Repair = Callable[[InstructionInfo, Fault], Rewrites]


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    id: str
    statement: str
    targets: tuple[Target, ...]
    confirmed: bool  # false if no public source states it in full
    forms: tuple[Form, ...] = field(repr=False)
    applies_to: Callable[[InstructionInfo], bool] | None = field(repr=False)
    check: Check = field(repr=False)
    repairs: tuple[Repair, ...] = field(repr=False)


@dataclass(eq=False)
class RuleFamily:
    title: str
    forms: tuple[Form, ...] = COMPUTING_FORMS
    applies_to: Callable[[InstructionInfo], bool] | None = None  # narrows `forms` further
    rules: list[Rule] = field(default_factory=list)

    def rule(
        self,
        id: str,
        statement: str,
        *repairs: Repair,
        targets: tuple[Target, ...] = EVERY_TARGET,
        confirmed: bool = True,
        forms: tuple[Form, ...] | None = None,
    ) -> Callable[[Check], Check]:
        """A decorator that adds a check to the family. Of equal repairs, the first one wins."""

        def add(check: Check) -> Check:
            scope = forms or self.forms
            rule = Rule(id, statement, targets, confirmed, scope, self.applies_to, check, repairs)
            self.rules.append(rule)
            return check

        return add

    def declare(self, id: str, statement: str, targets: tuple[Target, ...]) -> Rule:
        """Adds a rule that no instruction can break by itself, so that it has no check here."""
        rule = Rule(id, statement, targets, True, (), None, lambda _: iter(()), ())
        self.rules.append(rule)
        return rule


# Phrases that several rules' messages share.


def typed(info: InstructionInfo, *names: str) -> str:
    """Such as "src0 is :df", or "dst and src0 are :df"."""
    suffixes = [info.types[name].suffix for name in names]
    if len(names) > 1 and len(set(suffixes)) == 1:
        return f"{listed(names, 'and')} are :{suffixes[0]}"
    return listed((f"{n} is :{suffix}" for n, suffix in zip(names, suffixes, strict=True)), "and")


def storage_kind(operand: Operand) -> str:
    """What an operand is, where a direct GRF was wanted."""
    if isinstance(operand, Immediate):
        return "an immediate"
    register = operand.register
    if not isinstance(register, Register):
        return "indirect"
    special = {RegisterFile.NULL: "null", RegisterFile.ACCUMULATOR: "the accumulator"}
    return special.get(register.file, "an architecture register")


def spacing(access: AnyAccess) -> str:
    """Such as "steps by 8 bytes"."""
    stride = access.byte_stride
    return "steps unevenly" if stride is None else f"steps by {counted(stride, 'byte')}"
