"""What can be told, without a run, of code that loads its own payload."""

from bisect import bisect_left

from backend.abi.interface import SEGMENT_SURFACES, KernelInterface, PayloadField, PayloadKind
from backend.encode.encoder import instruction_offsets
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.messages import BINDLESS_INDEX, STATELESS_INDEXES
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Register, RegisterFile, Source, file_of
from backend.isa.regions import base_address, extent
from backend.isa.targets import Target

_DWORD = 4
_A0 = Register(RegisterFile.ADDRESS)
_A0_START = -1 << 12  # the address that stands for it, below those of the GRF


def entry_position(code: Code, interface: KernelInterface) -> int:
    """Where a thread starts that has its local ids. What comes before only loads those."""
    if not interface.skip_offset:
        return 0
    return bisect_left(instruction_offsets(code), interface.skip_offset)


def surface_fields(
    code: Code, interface: KernelInterface, target: Target
) -> dict[int, PayloadField]:
    """By position, the field of the payload that names a bindless message's surface.

    It follows plain copies in the order of the code, and takes no notice of branches.
    """
    holders = {
        target.cross_thread_address(interface, each.offset): each
        for each in interface.payload
        if each.kind is PayloadKind.BINDLESS_SURFACE or each.kind in SEGMENT_SURFACES
    }
    if not holders:
        return {}
    fields = {}
    entry = entry_position(code, interface)
    for position, instruction in enumerate(instructions_of(code)):
        message = instruction.message
        extended = instruction.descriptors.extended if instruction.descriptors else 0
        is_bindless = message and message.surface == BINDLESS_INDEX
        if is_bindless and isinstance(extended, Source) and _address(extended, target) in holders:
            fields[position] = holders[_address(extended, target)]
        is_payload_load = (
            message and message.surface in STATELESS_INDEXES and not message.kind.is_a64
        )
        if position >= entry and not is_payload_load:  # those put the fields in place
            _follow(instruction, holders, target)
    return fields


def _address(operand: Destination | Source, target: Target) -> int:
    start = _A0_START if operand.register == _A0 else base_address(operand, target)
    return start + operand.subregister * operand.type.size


def _is_followed(operand: Destination | Source) -> bool:
    return file_of(operand) in (RegisterFile.GRF, RegisterFile.ADDRESS)


def _follow(instruction: Instruction, holders: dict[int, PayloadField], target: Target) -> None:
    dst = instruction.dst
    if dst is None or not _is_followed(dst):
        return
    start = _address(dst, target)
    end = start + len(extent(instruction, "dst", dst, target))
    source = instruction.sources[0] if instruction.sources else None
    copied = {}
    if isinstance(source, Source) and _is_plain_copy(instruction, dst, source):
        shift = start - _address(source, target)
        copied = {at + shift: each for at, each in holders.items() if start <= at + shift < end}
    for address in [each for each in holders if start - _DWORD < each < end]:
        del holders[address]
    holders |= copied


def _is_plain_copy(instruction: Instruction, dst: Destination, source: Source) -> bool:
    is_move = instruction.opcode is Opcode.MOV and not (instruction.predicate or source.is_modified)
    keeps_bits = (
        source.type.size == dst.type.size == _DWORD and source.type.is_float == dst.type.is_float
    )
    is_packed = instruction.exec_size == 1 or (source.region.is_packed and dst.stride == 1)
    return is_move and keeps_bits and is_packed and _is_followed(source)
