"""Which buffer arguments each pointer may point into."""

from backend.abi.interface import PayloadKind
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

ANYWHERE = -1  # among the parameter indexes: a pointer that was loaded, or made from an integer
NULL_POINTER = Constant(0, Family.QWORD)


def pointer_sources(instruction: Instruction) -> tuple[Value, ...] | None:
    """The sources whose buffer the result shares, or None if the result is a new pointer."""
    match instruction.opcode:
        case Opcode.ADD if instruction.type is Type.POINTER and instruction.address != NULL_POINTER:
            return instruction.sources[:1]
        case Opcode.SEL:
            return instruction.sources[1:]
        case Opcode.PHI | Opcode.MOV:
            return instruction.sources
    return None


class PointerOrigins:
    def __init__(self, function: Function) -> None:
        self._origins: dict[Register, frozenset[int]] = {}
        self._untraced: dict[Value, Instruction] = {}
        for register, input in function.inputs.items():
            is_buffer = input.kind is PayloadKind.BUFFER_ADDRESS and input.parameter is not None
            self._origins[register] = frozenset({input.parameter or 0 if is_buffer else ANYWHERE})
        users = function.users()
        pending = list(function.instructions())[::-1]
        while pending:
            instruction = pending.pop()
            for dst in instruction.dsts:
                if dst.family is Family.QWORD and (found := self.merge(instruction)) != self[dst]:
                    self._origins[dst] = found
                    pending += users.get(dst, ())

    def merge(self, instruction: Instruction) -> frozenset[int]:
        sources = pointer_sources(instruction)
        if sources is None:
            self._untraced.update(dict.fromkeys(instruction.dsts, instruction))
            return frozenset({ANYWHERE})
        if known := next(filter(None, map(self.untraced, sources)), None):
            self._untraced[instruction.dst] = known
        return frozenset().union(*(self[source] for source in sources))

    def untraced(self, pointer: Value) -> Instruction | None:
        """An instruction that makes this pointer out of something other than a buffer's address."""
        return self._untraced.get(pointer)

    def __getitem__(self, pointer: Value) -> frozenset[int]:
        if isinstance(pointer, Constant):
            # No access goes through a null pointer, so it adds no origin to a select or phi.
            return frozenset() if pointer == NULL_POINTER else frozenset({ANYWHERE})
        return self._origins.get(pointer, frozenset())
