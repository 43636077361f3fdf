"""The parts that rewrites are made of. Temporaries are virtual until a suggestion is complete."""

from dataclasses import replace
from typing import TypeVar

from backend.isa.instruction import Condition, Instruction
from backend.isa.literals import float_bits
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Operand,
    Region,
    Register,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.regions import DST_STRIDES, WIDTHS, strided_region
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.rule import Rewrite
from backend.isa.targets import Target
from backend.isa.types import Type

InRegister = TypeVar("InRegister", bound=Destination | Source)

COMPARISONS = frozenset({Opcode.CMP, Opcode.CMPN})
_SELECTIONS = frozenset({Opcode.SEL, Opcode.CSEL})
_VECTOR_ELEMENTS = {Type.V: Type.W, Type.UV: Type.UW, Type.VF: Type.F}


class Temporary(VirtualRegister):
    """A register that a repair brings in. No indirect operand can reach it."""


def exactly(*instructions: Instruction) -> Rewrite:
    return Rewrite(instructions)


def with_operand(instruction: Instruction, name: str, operand: Operand) -> Instruction:
    if isinstance(operand, Destination):
        return replace(instruction, dst=operand)
    sources = list(instruction.sources)
    sources[int(name.removeprefix("src"))] = operand
    return replace(instruction, sources=tuple(sources))


def element_type(type: Type) -> Type:
    """The register type that holds one lane of `type`."""
    return _VECTOR_ELEMENTS.get(type, type)


def advanced(target: Target, operand: InRegister, elements: int) -> InRegister:
    """The operand some elements further on, named from the GRF in which it then starts."""
    register = operand.register
    size = operand.type.size
    if isinstance(register, Indirect):
        moved = replace(register, offset=register.offset + elements * size)
        return replace(operand, register=moved)
    subregister = operand.subregister + elements
    if isinstance(register, Register) and register.file is RegisterFile.GRF:
        carry, subregister = divmod(subregister, target.grf_bytes // size)
        register = replace(register, number=register.number + carry)
    return replace(operand, register=register, subregister=subregister)


def part_of(info: InstructionInfo, operand: InRegister, type: Type, index: int) -> InRegister:
    """One piece of each element, such as the high dword (1) of each qword."""
    ratio = operand.type.size // type.size
    pieces = replace(operand, type=type, subregister=ratio * operand.subregister)
    if isinstance(pieces, Destination):
        return advanced(info.target, replace(pieces, stride=ratio * pieces.stride), index)
    old = pieces.region
    region = replace(old, vstride=old.vstride and ratio * old.vstride, hstride=ratio * old.hstride)
    return advanced(info.target, replace(pieces, region=region), index)


def temporary(
    info: InstructionInfo, type: Type, channels: int, stride: int = 1, first_byte: int = 0
) -> Destination:
    grf_bytes = info.target.grf_bytes
    size = first_byte + ((channels - 1) * stride + 1) * type.size
    register = Temporary("tmp", size + -size % grf_bytes, grf_bytes)
    return Destination(register, element_type(type), first_byte // type.size, stride)


def read_back(info: InstructionInfo, dst: Destination, channels: int | None = None) -> Source:
    """The source that reads what `dst` wrote; by default, in all the instruction's lanes."""
    target = info.target
    channels = channels or info.exec_size
    region = strided_region(dst.type, dst.stride, channels, target)
    if channels > 1 and dst.stride in DST_STRIDES:
        # Rows as wide as fit their GRFs: a vertical stride alone is refused on low-power parts.
        byte_stride = dst.stride * dst.type.size
        first_byte = dst.subregister * dst.type.size
        widths = (w for w in WIDTHS[1:] if w <= channels and w * byte_stride <= target.grf_bytes)
        width = max((w for w in widths if first_byte % (w * byte_stride) < byte_stride), default=1)
        region = Region(width * dst.stride, width, dst.stride if width > 1 else 0)
    return Source(dst.register, dst.type, dst.subregister, region)


def unmasked(
    opcode: Opcode, channels: int, dst: Destination, *sources: Source | Immediate
) -> Instruction:
    """An instruction that ignores the mask, and so can be split as finely as need be."""
    return Instruction(opcode, channels, dst, sources, no_mask=True)


def masked_move(like: Instruction, dst: Destination, source: Source | Immediate) -> Instruction:
    """A mov that writes the lanes that `like` writes."""
    predicate = None if like.opcode is Opcode.SEL else like.predicate  # sel writes them all
    return Instruction(
        Opcode.MOV,
        like.exec_size,
        dst,
        (source,),
        like.channel_offset,
        like.no_mask,
        predicate,
        flag=like.flag if predicate else None,
    )


def by_way_of(
    info: InstructionInfo, instruction: Instruction, middle: Destination
) -> tuple[Instruction, Instruction]:
    """The instruction computing into `middle`, and the mov that converts that to its dst.

    A condition on the result goes to the mov, so that it still sees the value as dst gets it.
    """
    assert instruction.dst
    move = masked_move(instruction, instruction.dst, read_back(info, middle))
    compute = replace(instruction, dst=middle)
    if tests_its_result(instruction):
        move = replace(move, condition=instruction.condition, flag=instruction.flag)
        flag = instruction.flag if instruction.predicate else None
        compute = replace(compute, condition=None, flag=flag)
    return compute, move


def tests_its_result(instruction: Instruction) -> bool:
    """Overflow and early-out are facts about the operation, which its result does not show."""
    is_of_the_result = instruction.condition not in (None, Condition.OVERFLOW, Condition.EARLY_OUT)
    return is_of_the_result and instruction.opcode not in COMPARISONS | _SELECTIONS


def changes_own_predicate(instruction: Instruction) -> bool:
    """If so, a later mov cannot tell from the flag which lanes it wrote."""
    writes_flag = instruction.opcode not in _SELECTIONS
    return bool(instruction.predicate and instruction.condition and writes_flag)


# The numbers that immediates and types stand for.

_SIGNIFICAND_BITS = {Type.VF: 5, Type.HF: 11, Type.F: 24, Type.DF: 53}


def _integers(type: Type) -> range:
    """The integers that the type holds without a gap."""
    if type.is_float:
        limit = 1 << _SIGNIFICAND_BITS[type]
        return range(-limit, limit + 1)
    count = 1 << 8 * type.size
    return range(-count // 2, count // 2) if type.is_signed else range(count)


def holds(wide: Type, narrow: Type) -> bool:
    """Whether `wide` has every value of `narrow`."""
    if narrow.is_float:
        return wide.is_float and _SIGNIFICAND_BITS[wide] >= _SIGNIFICAND_BITS[narrow]
    return _integers(narrow)[0] in _integers(wide) and _integers(narrow)[-1] in _integers(wide)


def integer_value(immediate: Immediate) -> int | None:
    """None unless the immediate is one integer, known now."""
    type = immediate.type
    if type.is_float or type.is_vector or immediate.relocation:
        return None
    return immediate.bits if immediate.bits in _integers(type) else immediate.bits - 256**type.size


def integer_immediate(value: int, type: Type) -> Immediate | None:
    """The integer as an immediate of that type, if it is sure to be exact."""
    if value not in _integers(type):
        return None
    bits = float_bits(value, type) if type.is_float else value % 256**type.size
    return None if bits is None else Immediate(bits, type)
