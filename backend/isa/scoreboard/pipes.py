"""Where an instruction runs: in order in a pipe, or out of order in a unit that takes a token."""

from collections.abc import Mapping

from backend.isa.annotations import takes_token
from backend.isa.instruction import Instruction, Pipe
from backend.isa.messages import LOCAL_MEMORY_INDEX, SharedFunction
from backend.isa.opcodes import Form, Opcode
from backend.isa.targets import Target
from backend.isa.types import Type

# How many instructions of a pipe can be unfinished at once. Older ones need no wait.
DEPTHS: Mapping[Pipe, int] = {
    Pipe.ALL: 10,  # stands for the only pipe of Xe-LP
    Pipe.FLOAT: 10,
    Pipe.INTEGER: 10,
    Pipe.LONG: 14,
    Pipe.MATH: 18,
}
MATRIX_UNIT = "the matrix unit"
_MATH_UNIT = "the math unit"


def pipes_of(target: Target) -> tuple[Pipe, ...]:
    return tuple(pipe for pipe in target.pipes if pipe is not Pipe.ALL) or (Pipe.ALL,)


def unit_of(instruction: Instruction, target: Target) -> str | None:
    """The unit that runs it out of order, if one does."""
    if descriptors := instruction.descriptors:
        message = descriptors.meaning
        is_local = message is not None and message.surface == LOCAL_MEMORY_INDEX
        unit = descriptors.unit or "a shared function"
        is_shared = unit != SharedFunction.SLM.title  # local memory has its own queue in it
        return f"local memory in {unit}" if is_local and is_shared else unit
    if not takes_token(instruction, target):
        return None
    return MATRIX_UNIT if instruction.opcode.form is Form.MATRIX else _MATH_UNIT


def pipe_of(instruction: Instruction, target: Target) -> Pipe | None:
    """The pipe whose distances count it. None for what runs out of order, `sync` and `nop`."""
    if instruction.opcode.form is Form.BARE or takes_token(instruction, target):
        return None
    if not target.pipes:
        return Pipe.ALL
    if instruction.opcode is Opcode.MATH:
        return Pipe.MATH
    dst = instruction.dst
    if dst is None or instruction.opcode.form is Form.BRANCH:
        return Pipe.INTEGER
    if dst.type is Type.DF:
        return Pipe.LONG
    return Pipe.FLOAT if dst.type.is_float else Pipe.INTEGER


def implied_pipe(instruction: Instruction, target: Target) -> Pipe:
    """What a plain `@n` waits for. The types of the sources choose, not the instruction's pipe."""
    if not target.pipes or instruction.opcode.form is Form.SEND:
        return Pipe.ALL
    if instruction.opcode.form is Form.BRANCH:
        return Pipe.INTEGER
    types = [source.type for source in instruction.sources]
    if Type.DF in types:
        return Pipe.LONG
    return Pipe.FLOAT if all(type.is_float for type in types) else Pipe.INTEGER
