"""Instructions with three sources, up to Gen9.

They are always Align16, with write masks and swizzles in place of regions. Like IGA, we show the
regions that those amount to, and keep the selects themselves only where none does.
"""

from dataclasses import replace

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen8.basic import macro_number
from backend.encode.gen8.layout import (
    IS_ALIGN16,
    TERNARY_DST_MACRO_REGISTER,
    TERNARY_DST_PLACE,
    TERNARY_WRITE_MASK,
    TernaryFields,
    TernarySourceFields,
)
from backend.encode.gen8.operands import pack_place, unpack_place
from backend.encode.reading import Header, Word
from backend.isa.instruction import FULL_WRITE_MASK, IDENTITY_SWIZZLE, Align16, Instruction
from backend.isa.opcodes import Opcode
from backend.isa.operands import PACKED_TERNARY, SCALAR, Destination, Source, macro_region
from backend.isa.types import Type

_MIXABLE_TYPES = (Type.F, Type.HF)
# The replicate bit copies a dword, so a scalar double is swizzled from its pair: .xyxy or .zwzw.
_DOUBLE_SWIZZLES = (0b01_00_01_00, 0b11_10_11_10)


def _one_channel_masks(type: Type) -> tuple[int, ...]:
    """Align16 has no execution size 1. It runs a whole group, and one of these masks writes."""
    return (0b0011, 0b1100) if type.size == 8 else (0b0001, 0b0010, 0b0100, 0b1000)


def encoded_exec_size(instruction: Instruction) -> int:
    if _is_one_channel(instruction) and instruction.dst:
        return len(_one_channel_masks(instruction.dst.type))
    return instruction.exec_size


def _is_one_channel(instruction: Instruction) -> bool:
    is_plain = instruction.align16 is None and instruction.opcode is not Opcode.MADM
    return is_plain and instruction.exec_size == 1


def pack(layout: TernaryFields, instruction: Instruction, dst: Destination) -> int:
    sources = [source for source in instruction.sources if isinstance(source, Source)]
    if len(sources) < len(instruction.sources):
        raise UnencodableError("a 3-source instruction has no room for an immediate")
    if dst.stride != 1:
        raise UnencodableError("a 3-source dst has no stride field: it is always packed")
    bits = layout.dst_type.place(dst.type) | _pack_types(layout, sources)
    if instruction.opcode is Opcode.MADM:
        return bits | _pack_macro(layout, instruction, dst, sources)
    if instruction.align16:
        selects = instruction.align16
    else:
        dst, sources, selects = _regions_as_selects(instruction, dst, sources)
    bits |= pack_place(TERNARY_DST_PLACE, dst)
    bits |= TERNARY_WRITE_MASK.place(selects.write_mask)
    for fields, source, swizzle in zip(layout.sources, sources, selects.swizzles, strict=True):
        bits |= _pack_source(fields, source) | fields.swizzle.place(swizzle)
    return bits


def _pack_types(layout: TernaryFields, sources: list[Source]) -> int:
    shared = sources[0].type
    bits = layout.sources[0].shared_type.place(shared)
    for fields, source in zip(layout.sources, sources, strict=True):
        if fields.float_type and shared in _MIXABLE_TYPES and source.type in _MIXABLE_TYPES:
            bits |= fields.float_type.place(source.type)
        elif source.type is not shared:
            exception = "; only :f and :hf can mix" if fields.float_type else ""
            raise UnencodableError(f"three sources share one type field{exception}")
    return bits


def _pack_source(fields: TernarySourceFields, source: Source) -> int:
    if not (source.region.is_scalar or source.region.is_packed):
        raise UnencodableError(f"{fields.place.name} must be packed or one replicated element")
    bits = pack_place(fields.place, source) | fields.replicate.place(source.region.is_scalar)
    return bits | fields.negate.place(source.negate) | fields.absolute.place(source.absolute)


def _pack_macro(
    layout: TernaryFields, instruction: Instruction, dst: Destination, sources: list[Source]
) -> int:
    if instruction.align16:
        raise UnencodableError("madm has macro registers in place of swizzles")
    bits = pack_place(TERNARY_DST_PLACE, dst)
    bits |= TERNARY_DST_MACRO_REGISTER.place(macro_number(dst))
    for fields, source in zip(layout.sources, sources, strict=True):
        if not source.region.is_packed:
            raise UnencodableError("a math macro's sources are packed registers")
        bits |= _pack_source(fields, source) | fields.macro_register.place(macro_number(source))
    return bits


def _regions_as_selects(
    instruction: Instruction, dst: Destination, sources: list[Source]
) -> tuple[Destination, list[Source], Align16]:
    write_mask = FULL_WRITE_MASK
    if _is_one_channel(instruction):
        masks = _one_channel_masks(dst.type)
        channel = dst.subregister % len(masks)
        write_mask = masks[channel]
        dst = replace(dst, subregister=dst.subregister - channel)
        if channel:  # it would read that same channel of a packed source, and not the first
            sources = [replace(s, region=SCALAR) if s.region.is_packed else s for s in sources]
    swizzled = [_swizzle_scalar_double(source) for source in sources]
    selects = Align16(write_mask, tuple(swizzle for _, swizzle in swizzled))
    return dst, [source for source, _ in swizzled], selects


def _swizzle_scalar_double(source: Source) -> tuple[Source, int]:
    if source.type is not Type.DF or not source.region.is_scalar:
        return source, IDENTITY_SWIZZLE
    half = source.subregister % 2
    pair = replace(source, subregister=source.subregister - half, region=PACKED_TERNARY)
    return pair, _DOUBLE_SWIZZLES[half]


def unpack(layout: TernaryFields, word: Word, head: Header) -> Instruction:
    if not word.read(IS_ALIGN16):
        raise UndecodableError("a 3-source instruction must be Align16")
    dst_type = word.read(layout.dst_type)
    register, subregister = unpack_place(word, TERNARY_DST_PLACE, dst_type)
    dst = Destination(register, dst_type, subregister)
    sources = [word.read_part(fields.mask, _unpack_source, fields) for fields in layout.sources]
    if head.opcode is Opcode.MADM:
        return _unpack_macro(layout, word, head, dst, sources)
    swizzles = tuple(word.read(fields.swizzle) for fields in layout.sources)
    selects = Align16(word.read(TERNARY_WRITE_MASK), swizzles)
    with_regions = _selects_as_regions(head, dst, sources, selects)
    return with_regions or head.with_operands(dst, sources, align16=selects)


def _unpack_source(word: Word, fields: TernarySourceFields) -> Source:
    type = word.read(fields.shared_type)
    if fields.float_type and type in _MIXABLE_TYPES:
        type = word.read(fields.float_type)
    register, subregister = unpack_place(word, fields.place, type)
    region = SCALAR if word.read(fields.replicate) else PACKED_TERNARY
    negate = word.read(fields.negate)
    absolute = word.read(fields.absolute)
    return Source(register, type, subregister, region, negate, absolute)


def _unpack_macro(
    layout: TernaryFields, word: Word, head: Header, dst: Destination, sources: list[Source]
) -> Instruction:
    if any(source.region.is_scalar for source in sources):
        raise UndecodableError("a source of madm is replicated")
    named = tuple(
        replace(s, region=macro_region(s.type), macro_register=word.read(fields.macro_register))
        for fields, s in zip(layout.sources, sources, strict=True)
    )
    dst = replace(dst, macro_register=word.read(TERNARY_DST_MACRO_REGISTER))
    return head.with_operands(dst, named)


def _selects_as_regions(
    head: Header, dst: Destination, sources: list[Source], selects: Align16
) -> Instruction | None:
    """The inverse of `_regions_as_selects`, or None if no regions mean the same."""
    plain = []
    for source, swizzle in zip(sources, selects.swizzles, strict=True):
        is_double = source.type is Type.DF
        if source.region.is_scalar:  # replication ignores the swizzle
            if is_double:
                return None
        elif is_double and swizzle in _DOUBLE_SWIZZLES and source.subregister % 2 == 0:
            subregister = source.subregister + _DOUBLE_SWIZZLES.index(swizzle)
            source = replace(source, subregister=subregister, region=SCALAR)
        elif swizzle != IDENTITY_SWIZZLE:
            return None
        plain.append(source)
    if selects.write_mask == FULL_WRITE_MASK and head.exec_size > 1:
        return head.with_operands(dst, plain)
    masks = _one_channel_masks(dst.type)
    is_one_group = head.exec_size == len(masks) and dst.subregister % len(masks) == 0
    if not is_one_group or selects.write_mask not in masks:
        return None
    channel = masks.index(selects.write_mask)
    if channel and any(source.region.is_packed for source in plain):
        return None
    dst = replace(dst, subregister=dst.subregister + channel)
    return head._replace(exec_size=1).with_operands(dst, plain)
