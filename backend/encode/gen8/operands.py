"""Register and immediate operands, which the forms share."""

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen8.layout import (
    ALIGN16_WIDTH,
    DST_STRIDE,
    IMMEDIATE_32,
    IMMEDIATE_64,
    DestinationFields,
    PlaceFields,
    SourceFields,
)
from backend.encode.numbering import File, subregister_unit
from backend.encode.reading import Word
from backend.isa.literals import immediate_width
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.printer import format_register
from backend.isa.types import Type


def pack_place(fields: PlaceFields, operand: Destination | Source) -> int:
    register = operand.register
    if isinstance(register, VirtualRegister):
        raise UnencodableError(f"{format_register(register)} has not been given a register")
    in_grf = fields.file.place(File.GRF) if fields.file else 0
    if isinstance(register, Indirect):
        if not (fields.is_indirect and fields.address and fields.offset):
            raise UnencodableError(f"{fields.name} of this instruction cannot be indirect")
        bits = in_grf | fields.is_indirect.place(True) | fields.address.place(register.address)
        return bits | fields.offset.place(register.offset)
    if register.file is RegisterFile.GRF:
        bits = in_grf | fields.grf.place(register.number)
    elif fields.file:
        bits = fields.file.place(File.ARF) | fields.arf.place(register)
    else:
        raise UnencodableError(f"{fields.name} of this instruction must be a general register")
    if not operand.subregister:
        return bits
    if fields.subregister is None:
        raise UnencodableError(f"{fields.name} of this instruction has no subregister")
    unit = subregister_unit(register, operand.type)
    return bits | fields.subregister.place(operand.subregister * unit)


def unpack_place(word: Word, fields: PlaceFields, type: Type) -> tuple[Register | Indirect, int]:
    """The register and the subregister."""
    file = word.read(fields.file) if fields.file else File.GRF
    if file is File.IMMEDIATE:
        raise UndecodableError(f"{fields.name} of this instruction cannot be an immediate")
    if fields.is_indirect and fields.address and fields.offset and word.read(fields.is_indirect):
        if file is File.ARF:
            raise UndecodableError(f"{fields.name} is an indirect architecture register")
        return Indirect(word.read(fields.address), word.read(fields.offset)), 0
    if file is File.GRF:
        register = Register(RegisterFile.GRF, word.read(fields.grf))
    else:
        register = word.read(fields.arf)
    offset = word.read(fields.subregister) if fields.subregister else 0
    subregister, rest = divmod(offset, subregister_unit(register, type))
    if rest and register.file is not RegisterFile.NULL:
        raise UndecodableError(f"{fields.name} starts at byte {offset}, inside a :{type.suffix}")
    return register, subregister


def pack_destination(fields: DestinationFields, dst: Destination, align16: bool = False) -> int:
    bits = fields.type.place(dst.type) | DST_STRIDE.place(dst.stride)
    return bits | pack_place(fields.place[align16], dst)


def unpack_destination(word: Word, fields: DestinationFields, align16: bool = False) -> Destination:
    return word.read_part(fields.mask, _read_destination, fields, align16)


def _read_destination(word: Word, fields: DestinationFields, align16: bool) -> Destination:
    type = word.read(fields.type)
    register, subregister = unpack_place(word, fields.place[align16], type)
    return Destination(register, type, subregister, word.read(DST_STRIDE))


def pack_source(fields: SourceFields, source: Source, align16: bool = False) -> int:
    """In Align16 the caller adds the swizzle, which lies where the width and the stride do."""
    region = source.region
    bits = fields.type.place(source.type) | pack_place(fields.place[align16], source)
    bits |= fields.negate.place(source.negate) | fields.absolute.place(source.absolute)
    bits |= fields.vstride.place(region.vstride)
    if align16:
        return bits
    return bits | fields.width.place(region.width) | fields.hstride.place(region.hstride)


def unpack_source(word: Word, fields: SourceFields, align16: bool = False) -> Source:
    return word.read_part(fields.mask, _read_source, fields, align16)


def _read_source(word: Word, fields: SourceFields, align16: bool) -> Source:
    type = word.read(fields.type)
    register, subregister = unpack_place(word, fields.place[align16], type)
    vstride = word.read(fields.vstride)
    if vstride is None and not isinstance(register, Indirect):
        raise UndecodableError("a direct source has the vertical stride of an indirect one")
    if align16:
        region = Region(vstride, ALIGN16_WIDTH, 1)
    else:
        region = Region(vstride, word.read(fields.width), word.read(fields.hstride))
    negate = word.read(fields.negate)
    absolute = word.read(fields.absolute)
    return Source(register, type, subregister, region, negate, absolute)


def pack_immediate(fields: SourceFields, immediate: Immediate) -> int:
    bits = fields.file.place(File.IMMEDIATE) | fields.immediate_type.place(immediate.type)
    width = immediate_width(immediate.type)
    if not 0 <= immediate.bits < 1 << width:
        raise UnencodableError(f"the immediate {immediate.bits:#x} does not fit {width} bits")
    if width == 64:
        if fields.position:
            raise UnencodableError("a 64-bit immediate leaves no room for a second source")
        return bits | IMMEDIATE_64.place(immediate.bits)
    both_halves = immediate.bits << 16 | immediate.bits
    return bits | IMMEDIATE_32.place(both_halves if width == 16 else immediate.bits)


def unpack_immediate(word: Word, fields: SourceFields) -> Immediate:
    type = word.read(fields.immediate_type)
    width = immediate_width(type)
    if width < 64:
        return Immediate(word.read(IMMEDIATE_32) % (1 << width), type)
    if fields.position:
        raise UndecodableError("src1 is a 64-bit immediate, for which there is no room")
    return Immediate(word.read(IMMEDIATE_64), type)
