"""Instructions with a destination and one or two sources."""

from dataclasses import replace

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen8 import layout
from backend.encode.gen8.layout import SourceFields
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
from backend.isa.operands import NO_MACRO_REGISTER, Destination, Immediate, Source, macro_region


def pack(instruction: Instruction, dst: Destination) -> int:
    if instruction.function in MACRO_FUNCTIONS:
        return _pack_macro(instruction, dst)
    selects = instruction.align16
    bits = pack_destination(dst, bool(selects))
    if selects:
        bits |= layout.DST_WRITE_MASK.place(selects.write_mask)
    for position, source in enumerate(instruction.sources):
        fields = layout.SOURCES[position]
        if isinstance(source, Immediate):
            if position < len(instruction.sources) - 1:
                raise UnencodableError("of two sources, only src1 can be an immediate")
            bits |= pack_immediate(fields, source)
        elif selects:
            if (source.region.width, source.region.hstride) != (layout.ALIGN16_WIDTH, 1):
                raise UnencodableError("an Align16 source has the region <V;4,1>")
            bits |= pack_source(fields, source, align16=True)
            bits |= fields.swizzle.place(selects.swizzles[position])
        else:
            bits |= pack_source(fields, source)
    return bits


def unpack(word: Word, head: Header) -> Instruction:
    source_fields = layout.SOURCES[: (head.function or head.opcode).source_count]
    align16 = word.read(layout.IS_ALIGN16)
    if head.function in MACRO_FUNCTIONS:
        if not align16:
            raise UndecodableError("a math macro must be Align16")
        return _unpack_macro(word, head, source_fields)
    sources: list[Source | Immediate] = []
    swizzles = []
    for fields in source_fields:
        if word.read(fields.file) is File.IMMEDIATE and fields is source_fields[-1]:
            sources.append(unpack_immediate(word, fields))
            swizzles.append(IDENTITY_SWIZZLE)
        else:
            sources.append(unpack_source(word, fields, align16))
            swizzles.append(word.read(fields.swizzle) if align16 else IDENTITY_SWIZZLE)
    selects = Align16(word.read(layout.DST_WRITE_MASK), tuple(swizzles)) if align16 else None
    dst = unpack_destination(word, align16)
    return head.with_operands(dst, sources, align16=selects)


def macro_number(operand: Destination | Source) -> int:
    return NO_MACRO_REGISTER if operand.macro_register is None else operand.macro_register


def _pack_macro(instruction: Instruction, dst: Destination) -> int:
    """A macro's operands are packed, and their channel selects name macro registers."""
    if dst.stride != 1 or instruction.align16:
        raise UnencodableError("a math macro writes every element of a packed dst")
    bits = pack_destination(replace(dst, stride=0), align16=True)
    bits |= layout.DST_MACRO_REGISTER.place(macro_number(dst))
    for fields, source in zip(layout.SOURCES, instruction.sources, strict=False):
        if isinstance(source, Immediate) or not source.region.is_packed:
            raise UnencodableError("a math macro's sources are packed registers")
        bits |= pack_source(fields, replace(source, region=macro_region(source.type)), align16=True)
        bits |= fields.macro_register.place(macro_number(source))
    return bits


def _unpack_macro(word: Word, head: Header, source_fields: tuple[SourceFields, ...]) -> Instruction:
    sources = []
    for fields in source_fields:
        source = unpack_source(word, fields, align16=True)
        region = macro_region(source.type)
        number = word.read(fields.macro_register)
        sources.append(replace(source, region=region, macro_register=number))
    number = word.read(layout.DST_MACRO_REGISTER)
    dst = replace(unpack_destination(word, align16=True), stride=1, macro_register=number)
    return head.with_operands(dst, sources)
