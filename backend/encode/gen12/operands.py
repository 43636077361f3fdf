"""Register and immediate operands, which the forms share."""

from typing import NamedTuple

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen12 import layout
from backend.encode.gen12.layout import DestinationFields, IndirectFields, PlaceFields, SourceFields
from backend.encode.numbering import File, subregister_unit
from backend.encode.reading import Word
from backend.isa.instruction import MatrixShape, Option, TruthTable
from backend.isa.literals import immediate_width
from backend.isa.messages import Descriptors
from backend.isa.opcodes import SyncFunction
from backend.isa.operands import (
    NO_MACRO_REGISTER,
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


class Body(NamedTuple):
    """What a form reads: all but the header and the annotation."""

    dst: Destination | None = None
    sources: tuple[Source | Immediate, ...] = ()
    descriptors: Descriptors | None = None
    jip: int | None = None
    uip: int | None = None
    subfunction: SyncFunction | TruthTable | MatrixShape | None = None
    options: frozenset[Option] = frozenset()


def pack_register(fields: PlaceFields, operand: Destination | Source) -> int:
    register = operand.register
    if isinstance(register, VirtualRegister):
        raise UnencodableError(f"{format_register(register)} has not been given a register")
    if isinstance(register, Indirect):
        raise UnencodableError(f"{fields.name} of this instruction cannot be indirect")
    if register.file is RegisterFile.GRF:
        return fields.file.place(File.GRF) | fields.grf.place(register.number)
    return fields.arf.place(register)


def unpack_register(word: Word, fields: PlaceFields) -> Register:
    if word.read(fields.file) is File.GRF:
        return Register(RegisterFile.GRF, word.read(fields.grf))
    return word.read(fields.arf)


def pack_place(
    fields: PlaceFields,
    operand: Destination | Source,
    indirect: IndirectFields | None = None,
    is_macro: bool = False,
) -> int:
    register = operand.register
    if indirect and isinstance(register, Indirect) and not is_macro:
        bits = indirect.is_indirect.place(True) | indirect.address.place(register.address)
        return bits | indirect.offset.place(register.offset)
    bits = pack_register(fields, operand)
    if is_macro:
        if operand.subregister:
            raise UnencodableError("a math macro's operands start at the start of a register")
        number = operand.macro_register
        return bits | fields.macro_register.place(NO_MACRO_REGISTER if number is None else number)
    if not operand.subregister:
        return bits
    assert isinstance(register, Register)
    offset, rest = divmod(operand.subregister * _unit_bits(fields, register, operand.type), 8)
    if rest:
        raise UnencodableError(f"{fields.name} starts inside a byte")
    return bits | fields.subregister.place(offset)


def _unit_bits(fields: PlaceFields, register: Register, type: Type) -> int:
    """What a subregister number counts in assembly."""
    if fields.always_counts_elements or type.bits < 8:
        return type.bits
    return 8 * subregister_unit(register, type)


class OperandPlace(NamedTuple):
    register: Register | Indirect
    subregister: int = 0
    macro_register: int | None = None


def unpack_place(
    word: Word,
    fields: PlaceFields,
    type: Type,
    indirect: IndirectFields | None = None,
    is_macro: bool = False,
) -> OperandPlace:
    if indirect and word.read(indirect.is_indirect):
        return OperandPlace(Indirect(word.read(indirect.address), word.read(indirect.offset)))
    register = unpack_register(word, fields)
    if is_macro:
        return OperandPlace(register, 0, word.read(fields.macro_register))
    offset = word.read(fields.subregister)
    subregister, rest = divmod(8 * offset, _unit_bits(fields, register, type))
    if rest and register.file is not RegisterFile.NULL:
        raise UndecodableError(f"{fields.name} starts at byte {offset}, inside a :{type.suffix}")
    return OperandPlace(register, subregister)


def pack_destination(fields: DestinationFields, dst: Destination, is_macro: bool = False) -> int:
    bits = fields.type.place(dst.type) | fields.stride.place(dst.stride)
    return bits | pack_place(fields.place, dst, fields.indirect, is_macro)


def unpack_destination(word: Word, fields: DestinationFields, is_macro: bool) -> Destination:
    return word.read_part(fields.mask, _read_destination, fields, is_macro)


def _read_destination(word: Word, fields: DestinationFields, is_macro: bool) -> Destination:
    type = word.read(fields.type)
    place = unpack_place(word, fields.place, type, fields.indirect, is_macro)
    stride = word.read(fields.stride)
    return Destination(place.register, type, place.subregister, stride, place.macro_register)


def pack_source(fields: SourceFields, source: Source, is_macro: bool = False) -> int:
    region = source.region
    return (
        fields.type.place(source.type)
        | pack_place(fields.place, source, fields.indirect, is_macro)
        | fields.negate.place(source.negate)
        | fields.absolute.place(source.absolute)
        | fields.vstride.place(region.vstride)
        | fields.width.place(region.width)
        | fields.hstride.place(region.hstride)
    )


def unpack_source(word: Word, fields: SourceFields, is_macro: bool = False) -> Source:
    return word.read_part(fields.mask, _read_source, fields, is_macro)


def _read_source(word: Word, fields: SourceFields, is_macro: bool) -> Source:
    type = word.read(fields.type)
    register, subregister, macro = unpack_place(word, fields.place, type, fields.indirect, is_macro)
    vstride = word.read(fields.vstride)
    if vstride is None and not isinstance(register, Indirect):
        raise UndecodableError("a direct source has the vertical stride of an indirect one")
    region = Region(vstride, word.read(fields.width), word.read(fields.hstride))
    negate = word.read(fields.negate)
    absolute = word.read(fields.absolute)
    return Source(register, type, subregister, region, negate, absolute, macro)


def pack_immediate(fields: SourceFields, immediate: Immediate) -> int:
    bits = fields.is_immediate.place(True) | fields.immediate_type.place(immediate.type)
    width = immediate_width(immediate.type)
    if not 0 <= immediate.bits < 1 << width:
        raise UnencodableError(f"the immediate {immediate.bits:#x} does not fit {width} bits")
    if width == 64:
        return bits | layout.IMMEDIATE_64.place(immediate.bits)
    both_halves = immediate.bits << 16 | immediate.bits
    return bits | layout.IMMEDIATE_32.place(both_halves if width == 16 else immediate.bits)


def unpack_immediate(word: Word, fields: SourceFields) -> Immediate:
    type = word.read(fields.immediate_type)
    width = immediate_width(type)
    if width == 64:
        return Immediate(word.read(layout.IMMEDIATE_64), type)
    return Immediate(word.read(layout.IMMEDIATE_32) % (1 << width), type)
