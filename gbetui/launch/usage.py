"""What a kernel's code shows about the launch that it expects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from backend.abi.interface import GROUP_ID_DWORDS, KernelInterface
from backend.isa.instruction import Instruction
from backend.isa.messages import message_of
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import SCALAR
from backend.isa.targets import GRF_BYTES
from backend.isa.types import Type
from gbetui.document.operands import accesses, parameter_of


@dataclass
class Usage:
    """The sets hold indexes of parameters, as far as the binding table tells them."""

    dimensions: int = 1
    read: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    uses_floats: bool = False


def usage_of(instructions: Sequence[Instruction], interface: KernelInterface) -> Usage:
    usage = Usage(_dimensions(instructions, interface))
    for instruction in instructions:
        message = message_of(instruction)
        if message and (parameter := parameter_of(message, interface)) is not None:
            (usage.read if message.kind.reads else usage.written).add(parameter)
        elif instruction.opcode.form is not Form.SEND and instruction.opcode is not Opcode.MOV:
            usage.uses_floats |= any(source.type.is_float for source in instruction.sources)
    return usage


def inputs_of(
    instructions: Sequence[Instruction], counts: Callable[[Instruction], bool] = bool
) -> dict[int, Type]:
    """The GRF bytes that arithmetic reads before anything above it writes them."""
    inputs: dict[int, Type] = {}
    written: set[int] = set()
    for instruction in instructions:
        for name, type, addresses in accesses(instruction):
            if name == "dst":
                written |= addresses
            elif instruction.opcode.form is not Form.SEND and counts(instruction):
                inputs |= dict.fromkeys(addresses - written - inputs.keys(), type)
    return inputs


def _dimensions(instructions: Sequence[Instruction], interface: KernelInterface) -> int:
    # A copy by the whole group reads all three local ids, whatever the kernel is written for.
    inputs = inputs_of(instructions, lambda each: not each.origin.builtin.startswith("async_"))
    header_dwords = _header_dwords_read(instructions)
    for dimension in (2, 1):
        local_ids = interface.local_id_register(dimension) * GRF_BYTES
        if GROUP_ID_DWORDS[dimension] in header_dwords:
            return dimension + 1
        if interface.has_local_ids and local_ids in inputs:
            return dimension + 1
    return 1


def _header_dwords_read(instructions: Sequence[Instruction]) -> set[int]:
    """Which single dwords are read from r0, or from a whole copy of it."""
    holds = {address: address for address in range(GRF_BYTES)}  # address -> byte of r0
    read = set()
    for instruction in instructions:
        touched = {name: sorted(addresses) for name, _, addresses in accesses(instruction)}
        for position, source in enumerate(instruction.sources):
            addresses = touched.get(f"src{position}")
            is_scalar = instruction.exec_size == 1 or getattr(source, "region", None) == SCALAR
            if addresses and len(addresses) <= 4 and is_scalar and addresses[0] in holds:
                read.add(holds[addresses[0]] // 4)
        copied = [holds.get(address) for address in touched.get("src0", ())]
        for address in touched.get("dst", ()):
            holds.pop(address, None)
        if instruction.opcode is Opcode.MOV and copied == [*range(GRF_BYTES)]:
            holds |= dict(zip(touched.get("dst", ()), range(GRF_BYTES), strict=False))
    return read
