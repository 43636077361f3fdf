"""Which instructions must keep the *excess*: the bits of an integer beyond the type of acc0.

From Xe on, an accumulator is a temporary like any register, and is simulated as one. Only `mac` and
the `mach` that gives a high half see the excess, and it is slow to compute.
"""

from collections.abc import Container

from backend.isa.accumulators import gives_low_half
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Opcode
from backend.isa.operands import Register, RegisterFile
from backend.isa.targets import Target
from backend.sim.predecode.branches import CodeMap

_FIRST = Register(RegisterFile.ACCUMULATOR)
_REACH = 64  # instructions, from a reader back to its writer


def positions_with_excess(code: CodeMap, target: Target) -> Container[int]:
    """For each reader, those since the write of all its lanes. If a branch may pass that, all."""
    instructions = code.instructions
    everywhere = range(len(instructions))
    if not target.has_plain_accumulators:
        return everywhere
    entries = code.entries
    positions = set()
    for position, reader in enumerate(instructions):
        if not _reads_excess(reader, target):
            continue
        for earlier in range(position - 1, max(position - _REACH, -1), -1):
            if entries is None or earlier + 1 in entries:
                return everywhere
            positions.add(earlier)
            if _covers(instructions[earlier], reader):
                break
        else:
            return everywhere
    return positions


def _reads_excess(instruction: Instruction, target: Target) -> bool:
    if instruction.opcode not in (Opcode.MAC, Opcode.MACH, Opcode.SADA2) or not instruction.dst:
        return False
    return not (instruction.dst.type.is_float or gives_low_half(instruction, target))


def _covers(writer: Instruction, reader: Instruction) -> bool:
    written = writer.dst
    read = reader.dst
    if not (written and read and written.register == _FIRST) or written.type.is_float:
        return False
    has_same_channels = writer.channel_offset == reader.channel_offset and not reader.no_mask
    has_lanes = writer.exec_size >= reader.exec_size and (writer.no_mask or has_same_channels)
    place = written.type.size, written.subregister, written.stride
    is_whole = writer.predicate is None and writer.align16 is None
    return has_lanes and is_whole and place == (read.type.size, read.subregister, 1)
