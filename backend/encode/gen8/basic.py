"""Instructions with a destination and one or two sources."""

from dataclasses import replace

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen8.layout import (
    ALIGN16_WIDTH,
    DST_MACRO_REGISTER,
    DST_WRITE_MASK,
    IS_ALIGN16,
    Gen8Layout,
    SourceFields,
)
from backend.encode.gen8.operands import (
    pack_destination,
    pack_immediate,
    pack_source,
    unpack_destination,
    unpack_immediate,
    unpack_source,
)
from backend.encode.numbering import File
from backend.encode.reading import Header, Word
from backend.isa.instruction import IDENTITY_SWIZZLE, Align16, Instruction
from backend.isa.opcodes import MACRO_FUNCTIONS
from backend.isa.operands import (
    NO_MACRO_REGISTER,
    PACKED_TERNARY,
    Destination,
    Immediate,
    Source,
    macro_region,
)


def pack(layout: Gen8Layout, instruction: Instruction, dst: Destination) -> int:
    if instruction.function in MACRO_FUNCTIONS:
        return _pack_macro(layout, instruction, dst)
    selects = instruction.align16
    bits = pack_destination(layout.dst, dst, bool(selects))
    if selects:
        bits |= DST_WRITE_MASK.place(selects.write_mask)
    for position, source in enumerate(instruction.sources):
        fields = layout.sources[position]
        if isinstance(source, Immediate):
            if position < len(instruction.sources) - 1:
                raise UnencodableError("of two sources, only src1 can be an immediate")
            bits |= pack_immediate(fields, source)
        elif selects:
            if (source.region.width, source.region.hstride) != (ALIGN16_WIDTH, 1):
                raise UnencodableError("an Align16 source has the region <V;4,1>")
            bits |= pack_source(fields, source, align16=True)
            bits |= fields.swizzle.place(selects.swizzles[position])
        else:
            bits |= pack_source(fields, source)
    return bits


def unpack(layout: Gen8Layout, word: Word, head: Header) -> Instruction:
    source_fields = layout.sources[: layout.source_count(head.opcode, head.function)]
    align16 = layout.header.has_align16 and word.read(IS_ALIGN16)
    if head.function in MACRO_FUNCTIONS:
        if align16 != layout.header.has_align16:
            raise UndecodableError("a math macro must be Align16")
        return _unpack_macro(layout, word, head, source_fields)
    sources: list[Source | Immediate] = []
    swizzles = []
    for fields in source_fields:
        if word.read(fields.file) is File.IMMEDIATE and fields is source_fields[-1]:
            sources.append(unpack_immediate(word, fields))
            swizzles.append(IDENTITY_SWIZZLE)
        else:
            sources.append(unpack_source(word, fields, align16))
            swizzles.append(word.read(fields.swizzle) if align16 else IDENTITY_SWIZZLE)
    selects = Align16(word.read(DST_WRITE_MASK), tuple(swizzles)) if align16 else None
    dst = unpack_destination(word, layout.dst, align16)
    return head.with_operands(dst, sources, align16=selects)


def macro_number(operand: Destination | Source) -> int:
    return NO_MACRO_REGISTER if operand.macro_register is None else operand.macro_register


def _pack_macro(layout: Gen8Layout, instruction: Instruction, dst: Destination) -> int:
    """A macro's operands are packed, and the bits of their channel selects name macro registers.

    Gen11 has no Align16, but keeps these operands as they were there.
    """
    if dst.stride != 1 or instruction.align16:
        raise UnencodableError("a math macro writes every element of a packed dst")
    is_align16 = layout.header.has_align16
    bits = pack_destination(layout.dst, replace(dst, stride=0 if is_align16 else 1), align16=True)
    bits |= DST_MACRO_REGISTER.place(macro_number(dst))
    for fields, source in zip(layout.sources, instruction.sources, strict=False):
        if isinstance(source, Immediate) or not source.region.is_packed:
            raise UnencodableError("a math macro's sources are packed registers")
        region = macro_region(source.type) if is_align16 else PACKED_TERNARY
        bits |= pack_source(fields, replace(source, region=region), align16=True)
        bits |= fields.macro_register.place(macro_number(source))
        if not is_align16:
            bits |= fields.width.place(region.width) | fields.hstride.place(region.hstride)
    return bits


def _unpack_macro(
    layout: Gen8Layout, word: Word, head: Header, source_fields: tuple[SourceFields, ...]
) -> Instruction:
    sources = []
    for fields in source_fields:
        source = unpack_source(word, fields, align16=True)
        region = macro_region(source.type)
        number = word.read(fields.macro_register)
        sources.append(replace(source, region=region, macro_register=number))
    dst = unpack_destination(word, layout.dst, align16=True)
    dst = replace(dst, stride=1, macro_register=word.read(DST_MACRO_REGISTER))
    return head.with_operands(dst, sources)
