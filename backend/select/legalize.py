"""Rewrite the instructions whose regions Gen does not allow, so that patterns need not care."""

from collections.abc import Callable
from dataclasses import replace

from backend.abi.interface import AddressPart
from backend.base.errors import InternalError
from backend.base.provenance import derive
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Region,
    Source,
    VirtualRegister,
    ternary_region,
)
from backend.isa.printer import format_instruction
from backend.isa.regions import execution_size, extent, is_raw_byte_move, lane_offsets
from backend.isa.targets import Target
from backend.isa.types import Type, integer_type
from backend.select.slices import RegisterSlice, Temporaries

_INTEGER_DIVISION = (MathFunction.IQOT, MathFunction.IREM)
_MAX_REWRITES = 12  # of one instruction, each of the result of the last
_NARROW_LANES = 8  # nothing that patterns make is too wide at this size


def max_qword_lanes(target: Target) -> int:
    """As many as fill the two registers that an operand may touch."""
    return 2 * target.grf_bytes // Type.Q.size


def legalize_regions(selected: Executable, new: Temporaries) -> Executable:
    """Splits and packs the instructions whose regions Gen does not allow.

    Needs selected code. Afterwards it breaks no rule, wherever its registers are placed.
    """
    repair = _repair_for(new)
    legal: list[Instruction | Label] = []

    def add(instruction: Instruction, depth: int) -> None:
        if depth > _MAX_REWRITES:
            message = f"no legal form was found for {format_instruction(instruction)}"
            raise InternalError(message, instruction.origin.location)
        parts = _rewritten(instruction, new)
        if parts is None:
            legal.extend(repair(_with_usual_stride(instruction)))
        for part in parts or ():
            add(part, depth + 1)

    for item in selected.code:
        if isinstance(item, Label) or item.opcode.form not in (Form.BASIC, Form.TERNARY):
            legal.append(item)
        else:
            add(item, 0)
    return replace(selected, code=tuple(legal))


def _rewritten(instruction: Instruction, new: Temporaries) -> list[Instruction] | None:
    """One step towards legal code, or None if none is due."""
    if instruction.opcode is Opcode.MUL and instruction.dst and instruction.dst.type.size == 1:
        return _widen_byte_product(instruction, new)
    if _moves_missing_qwords(instruction, new.target):
        return [_dword_move(instruction, which) for which in (0, 1)]
    if _has_crowded_destination(instruction):
        return _through_strided_temporary(instruction, new)
    if reason := _why_too_wide(instruction, new.target):
        return [_half(instruction, which, reason) for which in (0, 1)]
    return None


def _repair_for(new: Temporaries) -> Callable[[Instruction], list[Instruction]]:
    """What is left once the steps here are done is for the target's own rules."""
    target = new.target
    if target.suits_patterns:
        return lambda instruction: [instruction]
    from backend.select.repairing import Repairer  # it loads all the rules

    repairer = Repairer(new)
    return lambda instruction: repairer.legal_form(_in_own_form(instruction, target))


def _in_own_form(instruction: Instruction, target: Target) -> Instruction:
    """In Align1, three sources have fewer ways to write a stride than two have."""
    if not target.is_align1_ternary(instruction.opcode):
        return instruction
    sources = list(instruction.sources)
    for position, source in enumerate(sources):
        if isinstance(source, Source) and source.macro_register is None:
            step = source.region.step
            if step == 1 and position < 2 and not target.packs_by_rows:
                sources[position] = replace(source, region=ternary_region(8, 1))
            elif step == 2 and position < 2:
                sources[position] = replace(source, region=ternary_region(4, 2))
            elif step is not None:
                sources[position] = replace(source, region=Region(step, 1, 0))
    return replace(instruction, sources=tuple(sources), align1_ternary=True)


def _moves_missing_qwords(instruction: Instruction, target: Target) -> bool:
    dst = instruction.dst
    if instruction.opcode is not Opcode.MOV or dst is None or dst.type not in (Type.Q, Type.UQ):
        return False
    return not target.has_qwords and instruction.sources[0].type is dst.type


def _dword_move(move: Instruction, which: int) -> Instruction:
    """The low (0) or high (1) half of a copy of qwords."""
    dst = move.dst
    (source,) = move.sources
    assert dst is not None
    if isinstance(source, Immediate):
        part = (AddressPart.LOW, AddressPart.HIGH)[which]
        relocation = source.relocation and replace(source.relocation, part=part)
        source = Immediate(source.bits >> 32 * which & 0xFFFF_FFFF, Type.UD, relocation)
    else:
        region = Region(2 * (source.region.step or 0), 1, 0)
        source = Source(source.register, Type.UD, 2 * source.subregister + which, region)
    reason = "the target has no 64-bit integers, so each half is copied by itself"
    return replace(
        move,
        dst=Destination(dst.register, Type.UD, 2 * dst.subregister + which, 2 * dst.stride),
        sources=(source,),
        origin=derive("move_as_dwords", move.origin, reason=reason),
    )


def _widen_byte_product(product: Instruction, new: Temporaries) -> list[Instruction]:
    assert product.dst is not None
    words = new.shaped(Type.W.size, product.exec_size)
    reason = (
        "Intel's compiler never lets an integer mul write bytes, so it writes words "
        "and this takes the low byte of each"
    )
    copy = _copy(product, product.dst, words, "widen_byte_product", reason)
    return [replace(product, dst=words.destination(Type.W)), copy]


def _copy(
    maker: Instruction, dst: Destination, temporary: RegisterSlice, rule: str, reason: str
) -> Instruction:
    """Moves what `maker` now leaves in a temporary to where it belongs."""
    lanes = maker.exec_size
    source = temporary.source(dst.type, lanes)
    origin = derive(rule, maker.origin, reason=reason)
    return Instruction(Opcode.MOV, lanes, dst, (source,), no_mask=maker.no_mask, origin=origin)


def _has_crowded_destination(instruction: Instruction) -> bool:
    """Each result appears where its execution type would have it, however narrow it is."""
    dst = instruction.dst
    size = execution_size(instruction)
    if dst is None or not isinstance(dst.register, VirtualRegister) or dst.type.size >= size:
        return False
    if is_raw_byte_move(instruction):
        return False
    if instruction.exec_size > 1:
        return dst.stride * dst.type.size < size
    return size > 2 and (dst.register.alignment | dst.subregister * dst.type.size) % size > 0


def _with_usual_stride(instruction: Instruction) -> Instruction:
    """One lane never steps, yet Intel's compiler gives it the stride that several would need."""
    dst = instruction.dst
    if instruction.exec_size > 1 or dst is None or not isinstance(dst.register, VirtualRegister):
        return instruction
    stride = execution_size(instruction) // dst.type.size
    if stride <= dst.stride:
        return instruction
    return replace(instruction, dst=replace(dst, stride=stride))


def _through_strided_temporary(instruction: Instruction, new: Temporaries) -> list[Instruction]:
    dst = instruction.dst
    assert dst is not None
    temporary = new.shaped(execution_size(instruction), instruction.exec_size)
    raw = integer_type(dst.type.size, signed=False)
    reason = (
        f"an operation on {execution_size(instruction)} bytes must leave that much room for each "
        f"{dst.type.size}-byte result, so it writes a temporary and this packs it"
    )
    copy = _copy(instruction, replace(dst, type=raw), temporary, "pack_narrow_result", reason)
    return [replace(instruction, dst=temporary.destination(dst.type)), copy]


def _why_too_wide(instruction: Instruction, target: Target) -> str:
    size = instruction.exec_size
    if size <= _NARROW_LANES:
        return ""
    if instruction.function in _INTEGER_DIVISION:
        return f"integer division runs on at most {_NARROW_LANES} lanes"
    operands = list(instruction.operands())
    types = {operand.type for _, operand in operands}
    if types >= {Type.F, Type.HF} and not target.converts_halves_at_any_width:
        return f"an instruction that mixes float and half is kept to {_NARROW_LANES} lanes"
    floats = target.grf_bytes // Type.F.size
    if Type.F in types and size > floats and any(_is_packed_half(each) for _, each in operands):
        return f"Intel's compiler converts packed halves {floats} at a time, a register of floats"
    widest = max(type.size for type in types)
    lanes = 2 * target.grf_bytes // widest
    if size > lanes:
        return (
            f"with a {8 * widest}-bit operand it is kept to {lanes} lanes, "
            "which fill the two registers allowed"
        )
    for name, operand in operands:
        if not isinstance(operand, Immediate):
            span = extent(instruction, name, operand, target)
            if span.start % target.grf_bytes + len(span) > 2 * target.grf_bytes:
                return "an operand would span more than two registers"
    return ""


def _is_packed_half(operand: Destination | Source | Immediate) -> bool:
    if isinstance(operand, Immediate) or operand.type is not Type.HF:
        return False
    return operand.stride == 1 if isinstance(operand, Destination) else operand.region.is_packed


def _half(instruction: Instruction, which: int, reason: str) -> Instruction:
    lanes = instruction.exec_size // 2

    def start(operand: Destination | Source) -> int:
        if not isinstance(operand.register, VirtualRegister):
            return operand.subregister
        return lane_offsets(operand, instruction.exec_size)[which * lanes] // operand.type.size

    def half_source(source: Source | Immediate) -> Source | Immediate:
        if isinstance(source, Immediate):
            return source
        region = Region(lanes, lanes, 1) if source.region.width >= lanes else source.region
        return replace(source, subregister=start(source), region=region)

    dst = instruction.dst
    return replace(
        instruction,
        exec_size=lanes,
        channel_offset=instruction.channel_offset + which * lanes,
        dst=dst and replace(dst, subregister=start(dst)),
        sources=tuple(map(half_source, instruction.sources)),
        origin=derive("split_in_halves", instruction.origin, reason=reason),
    )
