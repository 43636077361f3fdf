"""Run code before allocation: every virtual register and flag gets a place of its own."""

from dataclasses import replace

from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of
from backend.isa.operands import Flag, VirtualFlag, VirtualRegister
from backend.ra.operands import at_addresses, mentions


def spread(selected: Executable) -> Executable:
    """The result is for the simulator alone: its files are larger than any hardware's."""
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
