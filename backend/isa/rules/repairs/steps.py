"""Builds a sequence that computes in temporaries, and ends as the original instruction would."""

from dataclasses import replace

from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Destination, Immediate, Source
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.building import read_back, temporary, unmasked
from backend.isa.rules.repairs.copies import channels_read, copy_into
from backend.isa.rules.rule import Rewrite
from backend.isa.types import Type

Value = Source | Immediate


def has_one_result(info: InstructionInfo) -> bool:
    """No result but dst and the flag, so that other instructions can do the work."""
    return Option.ACCUMULATOR_WRITE not in info.instruction.options


def is_integer_work(info: InstructionInfo) -> bool:
    return has_one_result(info) and not any(type.is_float for type in info.types.values())


class Steps:
    def __init__(self, info: InstructionInfo) -> None:
        self.info = info
        self.code: list[Instruction] = []

    def source(self, name: str) -> Value:
        """The original's source, in a form that any step may read in every lane."""
        access = self.info.source(name)
        if access is None:
            return self.info.immediates[name]
        return self._copy(name) if access.rows_have_addresses else access.operand

    def sources(self) -> list[Value]:
        return [self.source(name) for name in self.info.source_types]

    def in_grf(self, name: str, type: Type) -> Source:
        """The value of the original's source as a plain GRF operand of that type."""
        access = self.info.source(name)
        is_plain = access and access.is_direct_grf and not access.operand.is_modified
        if access and is_plain and access.type is type:
            return access.operand
        lanes = channels_read(self.info, name)
        copy = temporary(self.info, type, lanes)
        self.code.append(unmasked(Opcode.MOV, lanes, copy, self.source(name)))
        return read_back(self.info, copy, lanes)

    def compute(self, operation: Opcode | MathFunction, type: Type, *sources: Value) -> Source:
        result = temporary(self.info, type, self.info.exec_size)
        if isinstance(operation, MathFunction):
            step = unmasked(Opcode.MATH, self.info.exec_size, result, *sources)
            self.code.append(replace(step, function=operation))
        else:
            self.code.append(unmasked(operation, self.info.exec_size, result, *sources))
        return read_back(self.info, result)

    def store(
        self, operation: Opcode | MathFunction, *sources: Value, dst: Destination | None = None
    ) -> None:
        """With the original's mask, predicate, condition and saturation; by default to its dst."""
        original = self.info.instruction
        step = replace(original, dst=dst or original.dst, sources=sources, subfunction=None)
        if isinstance(operation, MathFunction):
            self.code.append(replace(step, opcode=Opcode.MATH, function=operation))
        else:
            self.code.append(replace(step, opcode=operation, function=None))

    def rewrite(self, *caveats: str) -> Rewrite:
        return Rewrite(tuple(self.code), caveats)

    def _copy(self, name: str) -> Source:
        copy = temporary(self.info, self.info.types[name], channels_read(self.info, name))
        move, stand_in = copy_into(self.info, name, copy)
        self.code.append(move)
        return stand_in
