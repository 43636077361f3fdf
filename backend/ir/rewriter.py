"""Rewriting a function by named rules, one instruction at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from backend.base.provenance import Origin, derive
from backend.ir.builder import Builder
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register, Value

# A rule returns what replaces the instruction's results, or None, having added nothing, to decline.
Rule = Callable[["Rewriter", Instruction], Value | tuple[Value, ...] | None]


class Rules:
    """Rules by opcode, in the order in which they were declared."""

    def __init__(self, *inherited: "Rules") -> None:
        self.by_opcode: dict[Opcode, list[Rule]] = {
            opcode: [rule for rules in inherited for rule in rules.by_opcode[opcode]]
            for opcode in Opcode
        }

    def on(self, *opcodes: Opcode) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            for opcode in opcodes:
                self.by_opcode[opcode].append(rule)
            return rule

        return register


class Rewriter(Builder):
    """What a rule adds meets the rules in turn."""

    def __init__(self, function: Function, rules: Rules) -> None:
        self._function = function
        self._rules = rules.by_opcode
        self._definitions: dict[Register, Instruction] = {}
        self._replacements: dict[Register, Value] = {}
        self._active: list[tuple[str, Origin, str]] = []  # the rules at work, on what, and why
        self._body: list[Instruction] = []

    def rewrite(self) -> Function:
        bodies = []
        for block in self._function.blocks:
            self._body = []
            for instruction in block.instructions:
                results = self.add(substituted(instruction, self._replacements))
                if results != instruction.dsts:
                    self._replacements.update(zip(instruction.dsts, results, strict=True))
            bodies.append(self._body)
        return with_replacements(self._function, bodies, self._replacements)

    @contextmanager
    def adding_to(
        self, body: list[Instruction], rule: str, parent: Origin, reason: str
    ) -> Iterator[None]:
        """For a pass that walks the function by itself."""
        self._body = body
        self._active = [(rule, parent, reason)]
        yield
        self._active = []

    def explain(self, name: str, reason: str) -> None:
        """What the rule at work adds from now on gets the name of this pass, and this reason."""
        self._active[-1] = name, self._active[-1][1], reason

    def definition(self, value: Value, *opcodes: Opcode) -> Instruction | None:
        """The instruction that wrote the value, if it has one of these opcodes."""
        found = self._definitions.get(value) if isinstance(value, Register) else None
        return found if found and found.opcode in opcodes else None

    def new_register(self, family: Family) -> Register:
        return self._function.new_register(family)

    def new_origin(self) -> Origin:
        rule, parent, reason = self._active[-1]
        return derive(rule, parent, reason=reason)

    def add(self, instruction: Instruction) -> tuple[Value, ...]:
        for rule in self._rules[instruction.opcode]:
            self._active.append((rule.__name__, instruction.origin, ""))
            results = rule(self, instruction)
            self._active.pop()
            if results is not None:
                return results if isinstance(results, tuple) else (results,)
        self._body.append(instruction)
        for dst in instruction.dsts:
            self._definitions[dst] = instruction
        return instruction.dsts


def substituted(instruction: Instruction, replacements: Mapping[Register, Value]) -> Instruction:
    if replacements.keys().isdisjoint(instruction.sources):
        return instruction

    def current(value: Value) -> Value:
        while isinstance(value, Register) and value in replacements:
            value = replacements[value]
        return value

    return instruction.reading(tuple(map(current, instruction.sources)))


def with_replacements(
    function: Function, bodies: list[list[Instruction]], replacements: Mapping[Register, Value]
) -> Function:
    """Finishes a walk that substituted as it went: a phi may read what a later block writes."""
    function = function.with_bodies(
        [substituted(i, replacements) if i.opcode is Opcode.PHI else i for i in body]
        for body in bodies
    )
    return function.standing_in(replacements)
