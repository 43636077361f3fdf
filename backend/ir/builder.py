"""A short way to write instructions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from backend.base.provenance import Origin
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
