"""A short way to write instructions, and rewriting a function by named rules."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from backend.base.provenance import Origin, derive
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import TRUE, Constant, Register, Value, constant, negation_zero

Operand = Value | int | float  # a number stands for a constant of the instruction's type


class Builder(ABC):
    @abstractmethod
    def new_register(self, family: Family) -> Register: ...

    @abstractmethod
    def new_origin(self) -> Origin: ...

    @abstractmethod
    def add(self, instruction: Instruction) -> tuple[Value, ...]:
        """Append the instruction, and return the values of its results."""

    def op(self, opcode: Opcode, type: Type, *operands: Operand, fusable: bool = False) -> Value:
        dst = self.new_register(Family.BOOL if opcode in COMPARISONS else type.family)
        sources = tuple(
            operand if isinstance(operand, Register | Constant) else constant(operand, type)
            for operand in operands
        )
        origin = self.new_origin()
        return self.add(Instruction(opcode, type, (dst,), sources, origin, fusable=fusable))[0]

    def negate(self, type: Type, value: Value) -> Value:
        return self.op(Opcode.SUB, type, negation_zero(type), value)

    def invert(self, condition: Value) -> Value:
        return self.op(Opcode.XOR, Type.BOOL, condition, TRUE)

    def branch_to(self, labels: tuple[int, ...], *condition: Value) -> None:
        origin = self.new_origin()
        self.add(Instruction(Opcode.BRA, Type.BOOL, (), condition, origin, labels=labels))

    def convert(self, type: Type, source_type: Type, value: Value) -> Value:
        if type.family is source_type.family and type.is_float == source_type.is_float:
            return value
        return self._converted(Opcode.CVT, type, source_type, value)

    def saturate(self, type: Type, source_type: Type, value: Value) -> Value:
        return self._converted(Opcode.SAT_CVT, type, source_type, value)

    def _converted(self, opcode: Opcode, type: Type, source_type: Type, value: Value) -> Value:
        dsts = (self.new_register(type.family),)
        origin = self.new_origin()
        return self.add(Instruction(opcode, type, dsts, (value,), origin, source_type))[0]

    def resize(self, value: Value, family: Family, signed: bool = False) -> Value:
        """Extend or truncate an integer. Bools count as one bit."""
        if value.family is family:
            return value
        if value.family is Family.BOOL:
            return self.op(Opcode.SEL, integer(family), value, -1 if signed else 1, 0)
        if family is Family.BOOL:
            type = integer(value.family)
            return self.op(Opcode.NE, type, self.op(Opcode.AND, type, value, 1), 0)
        signed = signed or family < value.family
        return self.convert(integer(family, signed), integer(value.family, signed), value)

    def split(self, value: Value, family: Family) -> tuple[Value, ...]:
        """The value's bits in smaller registers, the low ones first."""
        return self._bitcast((value,), family, value.family // family)

    def join(self, parts: Sequence[Value]) -> Value:
        if len(parts) > 4:  # no destination stride reaches from byte to byte of a qword
            parts = [self.join(parts[:4]), self.join(parts[4:])]
        return self._bitcast(tuple(parts), Family(parts[0].family * len(parts)), 1)[0]

    def _bitcast(self, sources: tuple[Value, ...], family: Family, count: int) -> tuple[Value, ...]:
        if len(sources) == count:
            return sources
        dsts = tuple(self.new_register(family) for _ in range(count))
        type = integer(family)
        source_type = integer(sources[0].family)
        origin = self.new_origin()
        return self.add(Instruction(Opcode.BITCAST, type, dsts, sources, origin, source_type))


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
    """Rewrites a function one instruction at a time. What a rule adds meets the rules in turn."""

    def __init__(self, function: Function, rules: Rules) -> None:
        self._function = function
        self.target = function.target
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

    def writer(self, value: Register) -> Instruction | None:
        return self._definitions.get(value)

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
        return self.keep(instruction)

    def keep(self, instruction: Instruction) -> tuple[Value, ...]:
        """Adds the instruction as it is, past all rules."""
        self._body.append(instruction)
        for dst in instruction.dsts:
            self._definitions[dst] = instruction
        return instruction.dsts


def substituted(instruction: Instruction, replacements: Mapping[Register, Value]) -> Instruction:
    if not replacements or replacements.keys().isdisjoint(instruction.sources):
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
