"""What an instruction does with acc0 without naming it, which differs by target."""

from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import CARRYING, Opcode
from backend.isa.targets import Target


def gives_low_half(instruction: Instruction, target: Target) -> bool:
    if instruction.opcode is not Opcode.MACH:
        return instruction.opcode is Opcode.MACL
    return target.has_low_mach and Option.ACCUMULATOR_WRITE not in instruction.options


def writes_accumulator(instruction: Instruction, target: Target) -> bool:
    """Whether it does so besides writing dst."""
    if instruction.opcode is Opcode.MACH and not target.has_accumulator_write:
        return True
    return Option.ACCUMULATOR_WRITE in instruction.options or instruction.opcode in CARRYING
