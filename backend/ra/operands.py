"""The virtual registers in an instruction, and how to put physical ones in their place."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from backend.isa.instruction import Instruction
from backend.isa.operands import (
    Destination,
    Immediate,
    Register,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.regions import extent
from backend.isa.targets import GRF_BYTES

Placed = TypeVar("Placed", Destination, Source)


class Mention(NamedTuple):
    name: str
    operand: Destination | Source
    register: VirtualRegister

    @property
    def writes(self) -> bool:
        return self.name == "dst"


def mentions(instruction: Instruction) -> Iterator[Mention]:
    for name, operand in instruction.operands():
        if not isinstance(operand, Immediate) and isinstance(operand.register, VirtualRegister):
            yield Mention(name, operand, operand.register)


def touched(instruction: Instruction, mention: Mention) -> range:
    """The bytes of the register. With its descriptor in a0, a send may reach to the end."""
    span = extent(instruction, mention.name, mention.operand)
    return span or range(span.start, mention.register.size)


def rebased(
    instruction: Instruction,
    move: Callable[[VirtualRegister, int], tuple[Register | VirtualRegister, int]],
) -> Instruction:
    """`move` maps a virtual register and a byte offset to their replacements."""

    def moved(operand: Placed) -> Placed:
        if not isinstance(operand.register, VirtualRegister):
            return operand
        register, offset = move(operand.register, operand.subregister * operand.type.size)
        return replace(operand, register=register, subregister=offset // operand.type.size)

    sources = tuple(s if isinstance(s, Immediate) else moved(s) for s in instruction.sources)
    return replace(instruction, dst=instruction.dst and moved(instruction.dst), sources=sources)


def at_addresses(
    instruction: Instruction, address_of: Callable[[VirtualRegister], int]
) -> Instruction:
    def place(register: VirtualRegister, offset: int) -> tuple[Register, int]:
        number, within = divmod(address_of(register) + offset, GRF_BYTES)
        return Register(RegisterFile.GRF, number), within

    return rebased(instruction, place)
