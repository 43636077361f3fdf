"""Finding registers for the temporaries of a suggestion."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from backend.isa.instruction import Instruction
from backend.isa.operands import (
    Destination,
    Immediate,
    Register,
    RegisterFile,
    Source,
    Storage,
    VirtualRegister,
)
from backend.isa.rules.repairs.building import advanced, with_operand
from backend.isa.rules.repairs.sends import MAX_RESPONSE_LENGTH
from backend.isa.rules.subject import Subject
from backend.isa.targets import GRF_BYTES, GRF_COUNT, Target

Homes = dict[VirtualRegister, Storage]


def virtual_registers(instructions: Iterable[Instruction]) -> list[VirtualRegister]:
    """In the order of their first use."""
    operands = (operand for instruction in instructions for _, operand in instruction.operands())
    registers = (o.register for o in operands if isinstance(o, Destination | Source))
    return list(dict.fromkeys(r for r in registers if isinstance(r, VirtualRegister)))


def named_grfs(instructions: Iterable[Instruction], target: Target) -> set[int]:
    """The GRFs that the instructions' direct operands cover."""
    numbers: set[int] = set()
    for instruction in instructions:
        descriptors = instruction.descriptors
        for access in Subject(instruction, target).accesses:
            if not (isinstance(access.register, Register) and access.is_direct_grf):
                continue
            start = access.extent.start
            stop = access.extent.stop
            if descriptors and access.name not in descriptors.lengths:
                stop = start + MAX_RESPONSE_LENGTH * GRF_BYTES  # known only at run time
            numbers.update(range(start // GRF_BYTES, -(-stop // GRF_BYTES)))
    return numbers


def virtual_homes(temporaries: Sequence[VirtualRegister]) -> Homes:
    return {register: replace(register, name=f"tmp{n}") for n, register in enumerate(temporaries)}


def physical_homes(temporaries: Sequence[VirtualRegister], taken: set[int]) -> Homes | None:
    """The highest free GRFs, which also suit the payload of an EOT message."""
    homes: Homes = {}
    taken = set(taken)
    for register in temporaries:
        count = register.size // GRF_BYTES
        runs = (range(first, first + count) for first in range(GRF_COUNT - count, 0, -1))
        run = next((run for run in runs if taken.isdisjoint(run)), None)
        if run is None:
            return None
        taken.update(run)
        homes[register] = Register(RegisterFile.GRF, run.start)
    return homes


def rehoused(instruction: Instruction, homes: Homes) -> Instruction:
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate) or not isinstance(operand.register, VirtualRegister):
            continue
        if home := homes.get(operand.register):
            moved = advanced(replace(operand, register=home), 0)
            instruction = with_operand(instruction, name, moved)
    return instruction
