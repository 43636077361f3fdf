"""Rewriting a function by named rules, one instruction at a time."""

from collections.abc import Callable, Hashable

from backend.base.fast_dataclasses import replace
from backend.base.provenance import Origin, derive
from backend.ir.analysis.flow import Dominance
from backend.ir.builder import Builder
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, Opcode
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
    """What a rule adds meets the rules in turn. A value computed twice is reused."""

    def __init__(self, function: Function, rules: Rules) -> None:
        self._function = function
        self._rules = rules.by_opcode
        self._dominance = Dominance(function)
        self._definitions: dict[Register, Instruction] = {}
        self._replacements: dict[Register, Value] = {}
        self._computed: dict[Hashable, tuple[int, Instruction]] = {}
        self._active: list[tuple[str, Origin]] = []  # the rules at work, and on what
        self._label = 0
        self._body: list[Instruction] = []

    def rewrite(self) -> Function:
        bodies = []
        for block in self._function.blocks:
            self._label, self._body = block.label, []
            for instruction in block.instructions:
                results = self.add(self._substituted(instruction))
                if results != instruction.dsts:
                    self._replacements.update(zip(instruction.dsts, results, strict=True))
            bodies.append(self._body)
        # A phi may read what a later block writes.
        function = self._function.with_bodies(
            [self._substituted(i) if i.opcode is Opcode.PHI else i for i in body] for body in bodies
        )
        return replace(function, stand_ins=(*function.stand_ins, self._replacements))

    def definition(self, value: Value, *opcodes: Opcode) -> Instruction | None:
        """The instruction that wrote the value, if it has one of these opcodes."""
        found = self._definitions.get(value) if isinstance(value, Register) else None
        return found if found and found.opcode in opcodes else None

    def new_register(self, family: Family) -> Register:
        return self._function.new_register(family)

    def new_origin(self) -> Origin:
        return derive(*self._active[-1])

    def add(self, instruction: Instruction) -> tuple[Value, ...]:
        for rule in self._rules[instruction.opcode]:
            self._active.append((rule.__name__, instruction.origin))
            results = rule(self, instruction)
            self._active.pop()
            if results is not None:
                return results if isinstance(results, tuple) else (results,)
        earlier = self._same_computation(instruction)
        if earlier is instruction:
            self._body.append(instruction)
            self._definitions.update(dict.fromkeys(instruction.dsts, instruction))
        return earlier.dsts

    def _same_computation(self, i: Instruction) -> Instruction:
        if i.access or i.has_effect or i.opcode is Opcode.PHI:
            return i
        # Only within a block can a bool stay in a flag, a product be fused, or the same lanes run.
        is_local = i.dst.family is Family.BOOL or i.fusable or i.opcode in ACROSS_LANES
        scope = self._label if is_local else None
        key = (i.opcode, i.type, i.source_type, i.sources, i.fusable, i.segment, scope)
        known = self._computed.get(key)
        if known and self._dominance.dominates(known[0], self._label):
            return known[1]
        self._computed[key] = (self._label, i)
        return i

    def _substituted(self, instruction: Instruction) -> Instruction:
        return instruction.reading(tuple(map(self._current, instruction.sources)))

    def _current(self, value: Value) -> Value:
        while isinstance(value, Register) and value in self._replacements:
            value = self._replacements[value]
        return value
