"""The virtual registers in an instruction, and how to put physical ones in their place."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

from backend.isa.executable import Executable
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.operands import (
    Destination,
    Flag,
    Immediate,
    Indirect,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.regions import extent
from backend.isa.targets import Target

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
        if not isinstance(operand, Immediate):
            place = operand.register
            register = place.base if isinstance(place, Indirect) else place
            if isinstance(register, VirtualRegister):
                yield Mention(name, operand, register)


def touched(instruction: Instruction, mention: Mention, target: Target) -> range:
    """The bytes of the register. With its descriptor in a0, a send may reach to the end."""
    if isinstance(mention.operand.register, Indirect):
        return range(mention.register.size)
    span = extent(instruction, mention.name, mention.operand, target)
    return span or range(span.start, mention.register.size)


def rebased(
    instruction: Instruction,
    move: Callable[[VirtualRegister, int], tuple[Register | VirtualRegister, int]],
    target: Target,
) -> Instruction:
    """`move` maps a virtual register and a byte offset to their replacements."""

    def moved(operand: Placed) -> Placed:
        if isinstance(place := operand.register, Indirect) and place.base:
            base, offset = move(place.base, place.offset)
            if isinstance(base, VirtualRegister):
                return replace(operand, register=Indirect(place.address, offset, base))
            address = base.number * target.grf_bytes + offset
            return replace(operand, register=Indirect(place.address, address))
        if not isinstance(operand.register, VirtualRegister):
            return operand
        register, offset = move(operand.register, operand.subregister * operand.type.size)
        return replace(operand, register=register, subregister=offset // operand.type.size)

    sources = tuple(s if isinstance(s, Immediate) else moved(s) for s in instruction.sources)
    return replace(instruction, dst=instruction.dst and moved(instruction.dst), sources=sources)


@cache
def _grf(number: int) -> Register:
    return Register(RegisterFile.GRF, number)


def at_addresses(
    instruction: Instruction, address_of: Callable[[VirtualRegister], int], target: Target
) -> Instruction:
    def place(register: VirtualRegister, offset: int) -> tuple[Register, int]:
        number, within = divmod(address_of(register) + offset, target.grf_bytes)
        return _grf(number), within

    return rebased(instruction, place, target)


def with_bases_in_a0(code: Code) -> tuple[Instruction | Label, ...]:
    """An indirect source cannot encode its base's address. The `add` that fills a0 takes it."""
    result = list(code)
    filling = 0
    for position, item in enumerate(code):
        if isinstance(item, Label) or not item.dst or not item.sources:
            continue
        if item.dst.register == Register(RegisterFile.ADDRESS):
            filling = position
        source = item.sources[0]
        if isinstance(source, Source) and isinstance(place := source.register, Indirect):
            add = result[filling]
            assert isinstance(add, Instruction) and isinstance(add.sources[1], Immediate)
            start = replace(add.sources[1], bits=add.sources[1].bits + place.offset)
            result[filling] = replace(add, sources=(add.sources[0], start))
            source = replace(source, register=Indirect(place.address))
            result[position] = replace(item, sources=(source, *item.sources[1:]))
    return tuple(result)


def spread(selected: Executable) -> Executable:
    """Gives every virtual register and flag a place of its own, to run code before allocation.

    The result is for the simulator alone: its files are larger than any hardware's.
    """
    addresses: dict[VirtualRegister, int] = {}
    flags: dict[VirtualFlag, Flag] = {}
    end = selected.target.grf_file_bytes
    for instruction in instructions_of(selected.code):
        for _, _, register in mentions(instruction):
            if register.fixed_address is not None:
                addresses[register] = register.fixed_address
            elif register not in addresses:
                addresses[register] = end + -end % register.alignment
                end = addresses[register] + register.size

    def placed(item: Instruction | Label) -> Instruction | Label:
        if isinstance(item, Label):
            return item
        if isinstance(item.flag, VirtualFlag):
            item = replace(item, flag=flags.setdefault(item.flag, Flag(len(flags))))
        return at_addresses(item, addresses.__getitem__, selected.target)

    return replace(selected, code=tuple(map(placed, selected.code)))
