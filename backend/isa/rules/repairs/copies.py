"""Moving an operand that lies badly into a temporary that lies well."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from backend.isa.instruction import Instruction
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Destination, Immediate, RegisterFile, Source, macro_region
from backend.isa.regions import DST_STRIDES
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.building import (
    changes_own_predicate,
    exactly,
    masked_move,
    read_back,
    temporary,
    unmasked,
    with_operand,
)
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type

# These touch elements that their regions do not name, so their operands cannot be moved.
BEYOND_THEIR_REGIONS = frozenset({Opcode.LINE, Opcode.PLN, Opcode.MOVI, Opcode.SMOV})


def can_move_operands(info: InstructionInfo) -> bool:
    two_results = info.instruction.function is MathFunction.IDIV
    return info.opcode not in BEYOND_THEIR_REGIONS and not two_results


def channels_read(info: InstructionInfo, name: str) -> int:
    """1 for a source that gives every lane the same value."""
    source = info.source(name)
    is_scalar = source.is_scalar if source else not info.types[name].is_vector
    return 1 if is_scalar else info.exec_size


def copy_into(info: InstructionInfo, name: str, copy: Destination) -> tuple[Instruction, Source]:
    """The mov that fills `copy` from a source, and what then stands for the source.

    Modifiers stay with the reader, since their meaning depends on its opcode.
    """
    channels = channels_read(info, name)
    operand = info.operands[name]
    stand_in = read_back(info, copy, channels)
    if isinstance(operand, Immediate):
        return unmasked(Opcode.MOV, channels, copy, operand), stand_in
    assert isinstance(operand, Source)
    plain = replace(operand, negate=False, absolute=False, macro_register=None)
    if operand.region.vstride is None:  # the addresses of idle lanes may be anything
        move = masked_move(info.instruction, copy, plain)
    else:
        move = unmasked(Opcode.MOV, channels, copy, plain)
    if operand.macro_register is not None and stand_in.region.is_packed:
        stand_in = replace(stand_in, region=macro_region(stand_in.type))
    return move, replace(
        stand_in,
        negate=operand.negate,
        absolute=operand.absolute,
        macro_register=operand.macro_register,
    )


def _layouts(info: InstructionInfo, type: Type, channels: int) -> Iterator[Destination]:
    """Places for a copy of a source: packed, laid out like the destination, or spread."""
    yield temporary(info, type, channels)
    dst = info.placed_dst
    if channels > 1 and dst and dst.first_byte % type.size == 0:
        stride = dst.operand.stride * dst.type.size // type.size
        if stride in DST_STRIDES and (stride, dst.first_byte) != (1, 0):
            yield temporary(info, type, channels, stride, dst.first_byte)
    if channels > 1:
        yield temporary(info, type, channels, stride=2)


def copy_source(info: InstructionInfo, fault: Fault) -> Rewrites:
    name = fault.operand
    if name is None or name == "dst" or not can_move_operands(info):
        return
    for copy in _layouts(info, info.types[name], channels_read(info, name)):
        move, stand_in = copy_into(info, name, copy)
        yield exactly(move, with_operand(info.instruction, name, stand_in))


def copy_narrow_source(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Into a dword for each lane, from the one that matches the start of dst."""
    source = info.source(fault.operand)
    dst = info.placed_dst
    if source and dst and dst.byte_stride and can_move_operands(info):
        first_byte = dst.first_byte // dst.byte_stride * 4 % info.target.grf_bytes
        copy = temporary(info, source.type, info.exec_size, 4 // source.type.size, first_byte)
        move, stand_in = copy_into(info, source.name, copy)
        yield exactly(move, with_operand(info.instruction, source.name, stand_in))


def broadcast_source(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Gives each lane its own copy of a scalar source."""
    source = info.source(fault.operand)
    if source is None:
        return
    channels = info.exec_size
    copy = temporary(info, source.type, channels)
    plain = replace(source.operand, negate=False, absolute=False)
    packed = read_back(info, copy)
    stand_in = replace(packed, negate=source.operand.negate, absolute=source.operand.absolute)
    move = unmasked(Opcode.MOV, channels, copy, plain)
    yield exactly(move, with_operand(info.instruction, source.name, stand_in))


def write_through_temporary(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Computes into an aligned temporary, and moves the result to where it belongs."""
    instruction = info.instruction
    dst = info.dst
    channels = info.exec_size
    if dst is None or not can_move_operands(info) or dst.operand.macro_register is not None:
        return
    starts = dict.fromkeys((0, dst.first_byte if info.implies_accumulator else 0))
    for first_byte, stride in product(starts, DST_STRIDES):
        result = temporary(info, dst.type, channels, stride, first_byte)
        compute = replace(instruction, dst=result)
        value = read_back(info, result)
        caveats = accumulator_caveats(info, result)
        if dst.is_null:
            yield Rewrite((compute,), caveats)
            continue
        if not changes_own_predicate(instruction):
            yield Rewrite((compute, masked_move(instruction, dst.operand, value)), caveats)
        # Starting from the old values lets the last move ignore the mask and the predicate.
        fetch = unmasked(Opcode.MOV, channels, result, read_back(info, dst.operand))
        yield Rewrite((fetch, compute, unmasked(Opcode.MOV, channels, dst.operand, value)), caveats)


def accumulator_caveats(info: InstructionInfo, result: Destination) -> tuple[str, ...]:
    """What becomes of the accumulator when `result` takes the place of dst."""
    dst = info.dst
    if dst and dst.file is RegisterFile.ACCUMULATOR and not dst.type.is_float:
        return ("loses the accumulator's extra bits",)
    if dst and info.implies_accumulator:
        place = (result.subregister, result.type)
        if place != (dst.first_byte // dst.type.size, dst.type):
            return (f"uses the accumulator as acc0.{result.subregister}:{result.type.suffix}",)
    return ()


# Vector immediates, whose elements go to lanes according to the step of dst.
#
# A v or uv expands to eight words that lie under dst. With a step of 4 bytes, lane i therefore
# meets element 2i. Repairs change the step freely, so the search works as if lane i always met
# element i, and translates on its way in and out.

SKIPPING_STRIDE = 4
SKIPPING_CHANNELS = 4  # as many as find an element at that step


def copy_vector(info: InstructionInfo, fault: Fault) -> Rewrites:
    for name, immediate in info.immediates.items():
        if immediate.type.is_vector:
            yield from copy_source(info, replace(fault, operand=name))


def by_channel(instruction: Instruction) -> Rewrite:
    if not _skips_elements(instruction):
        return exactly(instruction)
    if instruction.exec_size > SKIPPING_CHANNELS:
        return Rewrite((instruction,), ("gives each lane the next element of the vector",))
    return exactly(_rearranged(instruction, old_step=2, new_step=1))


def as_laid_out(instruction: Instruction) -> Instruction:
    """The inverse of `by_channel`, for a legal instruction."""
    if not _skips_elements(instruction):
        return instruction
    return _rearranged(instruction, old_step=1, new_step=2)


def _skips_elements(instruction: Instruction) -> bool:
    dst = instruction.dst
    has_nibbles = any(source.type in (Type.V, Type.UV) for source in instruction.sources)
    return has_nibbles and dst is not None and dst.stride * dst.type.size == SKIPPING_STRIDE


def _rearranged(instruction: Instruction, old_step: int, new_step: int) -> Instruction:
    """Moves each lane's value from element `channel * old_step` to `channel * new_step`."""
    routes = [(channel * old_step, channel * new_step) for channel in range(SKIPPING_CHANNELS)]
    sources = [
        replace(source, bits=sum((source.bits >> 4 * old & 0xF) << 4 * new for old, new in routes))
        if isinstance(source, Immediate) and source.type in (Type.V, Type.UV)
        else source
        for source in instruction.sources
    ]
    return replace(instruction, sources=tuple(sources))
