"""What a rule is: a statement, a check that yields faults, and the repairs worth trying."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.printer import format_instruction
from backend.isa.rules.subject import Subject
from backend.isa.targets import GEN7_5, GEN8, GEN9, GEN9_LP, Target
from backend.isa.types import Type

GEN7_5_TO_9 = (GEN7_5, GEN8, GEN9, GEN9_LP)
GEN8_TO_9 = (GEN8, GEN9, GEN9_LP)
EVERY_GEN9 = (GEN9, GEN9_LP)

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
Check = Callable[[Subject], Faults]
Repair = Callable[[Subject, Fault], Rewrites]


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    id: str
    statement: str
    targets: tuple[Target, ...]
    confirmed: bool  # false if no public source states it in full
    forms: tuple[Form, ...] = field(repr=False)
    check: Check = field(repr=False)
    repairs: tuple[Repair, ...] = field(repr=False)


@dataclass(eq=False)
class Family:
    title: str
    forms: tuple[Form, ...] = COMPUTING_FORMS
    rules: list[Rule] = field(default_factory=list)

    def rule(
        self,
        id: str,
        statement: str,
        *repairs: Repair,
        targets: tuple[Target, ...] = GEN7_5_TO_9,
        confirmed: bool = True,
        forms: tuple[Form, ...] | None = None,
    ) -> Callable[[Check], Check]:
        """A decorator that adds a check to the family. Of equal repairs, the first one wins."""

        def add(check: Check) -> Check:
            scope = forms or self.forms
            self.rules.append(Rule(id, statement, targets, confirmed, scope, check, repairs))
            return check

        return add
