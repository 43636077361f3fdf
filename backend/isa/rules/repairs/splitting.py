"""One instruction as two, each on half the lanes."""

from dataclasses import replace

from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Region,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.rules.analysis import InstructionInfo, OperandAccess
from backend.isa.rules.repairs.building import (
    Temporary,
    advanced,
    changes_own_predicate,
    exactly,
    masked_move,
    read_back,
    temporary,
)
from backend.isa.rules.repairs.copies import can_move_operands
from backend.isa.rules.repairs.in_place import regions_reading
from backend.isa.rules.rule import COMPUTING_FORMS, Fault, Rewrites
from backend.isa.types import Type

# Neighbouring lanes take part in each result of these.
_ACROSS_CHANNELS = frozenset({Opcode.DP2, Opcode.DP3, Opcode.DP4, Opcode.DPH, Opcode.SAD2})


def split(info: InstructionInfo, fault: Fault) -> Rewrites:
    halves = _halves(info)
    if halves is None or info.dst is None:
        return
    low, high = (InstructionInfo(half, info.target) for half in halves)
    if not _overwrites_source(low, high):
        yield exactly(*halves)
    elif not _overwrites_source(high, low):
        yield exactly(*reversed(halves))
    elif not changes_own_predicate(info.instruction):
        dst = info.dst.operand
        instruction = info.instruction
        result = temporary(info, dst.type, info.exec_size, dst.stride)
        compute = _halves(InstructionInfo(replace(instruction, dst=result), info.target))
        move = masked_move(instruction, dst, read_back(info, result))
        deliver = _halves(InstructionInfo(move, info.target))
        if compute and deliver:
            yield exactly(*compute, *deliver)


def _overwrites_source(earlier: InstructionInfo, later: InstructionInfo) -> bool:
    dst = earlier.dst
    return dst is not None and any(_may_overlap(dst, source) for source in later.sources)


def _may_overlap(dst: OperandAccess[Destination], source: OperandAccess[Source]) -> bool:
    registers = (dst.register, source.register)
    if dst.file is not RegisterFile.GRF or source.file is not RegisterFile.GRF:
        return False
    if dst.is_indirect or source.is_indirect:
        return not any(isinstance(register, Temporary) for register in registers)
    is_virtual = any(isinstance(register, VirtualRegister) for register in registers)
    is_same_space = source.register is dst.register or not is_virtual
    return is_same_space and not set(dst.addresses()).isdisjoint(source.addresses())


def _is_divisible(info: InstructionInfo) -> bool:
    instruction = info.instruction
    if info.opcode.form not in COMPUTING_FORMS or info.exec_size < 2:
        return False
    if info.opcode in _ACROSS_CHANNELS or not can_move_operands(info):
        return False
    if info.implies_accumulator:  # whose lanes do not follow the lane offset
        return False
    if instruction.predicate and instruction.predicate.reduction:
        return False
    return all(
        access.operand.macro_register is None
        and (access.file in (RegisterFile.GRF, RegisterFile.NULL) or access.is_scalar)
        for access in info.accesses
    )


def _halves(info: InstructionInfo) -> tuple[Instruction, Instruction] | None:
    instruction = info.instruction
    count = info.exec_size // 2
    needs_offset = info.uses_flag or not instruction.no_mask
    if not _is_divisible(info) or (needs_offset and count < info.target.channel_group):
        return None
    halves = []
    for first in (0, count):
        sources = [_source_half(info, name, first, count) for name in info.source_types]
        if None in sources:
            return None
        dst = instruction.dst
        if dst and info.placed_dst:
            dst = advanced(info.target, dst, first * dst.stride)
        half = replace(
            instruction,
            exec_size=count,
            channel_offset=instruction.channel_offset + first if needs_offset else 0,
            dst=dst,
            sources=tuple(filter(None, sources)),
        )
        halves.append(half)
    return halves[0], halves[1]


def _source_half(
    info: InstructionInfo, name: str, first: int, count: int
) -> Source | Immediate | None:
    """What lanes `first` to `first + count` read, or None if no one region does."""
    source = info.source(name)
    if source is None:
        return _immediate_half(info.immediates[name], first)
    if source.is_null:
        return source.operand
    if isinstance(source.register, Indirect) and source.rows_have_addresses:
        width = source.operand.region.width
        if not width or count % width:
            return None
        addresses = replace(source.register, address=source.register.address + first // width)
        return replace(source.operand, register=addresses)
    elements = source.elements[first : first + count]
    region = _region_half(source, elements)
    moved = advanced(info.target, source.operand, elements[0] - source.operand.subregister)
    return replace(moved, region=region) if region else None


def _region_half(source: OperandAccess[Source], elements: list[int]) -> Region | None:
    region = source.operand.region
    count = len(elements)
    whole_rows = region.width > 0 and count % region.width == 0
    if source.instruction.opcode.form is Form.TERNARY and whole_rows:
        return region
    encodable = list(regions_reading(elements))
    if encodable:
        return region if region in encodable else encodable[0]
    if whole_rows:
        return region
    if region.width >= 2 * count:  # one long row
        return Region(region.hstride, 1, 0)
    return None


def _immediate_half(immediate: Immediate, first: int) -> Immediate:
    """A vector's elements repeat, so starting later is a rotation of its bits."""
    if not immediate.type.is_vector:
        return immediate
    shift = first * (8 if immediate.type is Type.VF else 4) % 32
    bits = (immediate.bits >> shift | immediate.bits << 32 - shift) & 0xFFFF_FFFF
    return replace(immediate, bits=bits)
