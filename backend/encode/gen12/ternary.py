"""Instructions with three sources, and the matrix products, which are laid out much like them."""

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout, TernarySourceFields
from backend.encode.gen12.operands import (
    Body,
    pack_destination,
    pack_place,
    unpack_destination,
    unpack_place,
)
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction, MatrixShape, TruthTable
from backend.isa.literals import immediate_width
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Region,
    Source,
    macro_region,
    ternary_region,
)

_IMMEDIATE_BITS = 16
_USUAL_MACRO_REGION = ternary_region(4, 1)  # as stored, whatever the type


def _check_kinds(instruction: Instruction, dst: Destination) -> None:
    if any(source.type.is_float != dst.type.is_float for source in instruction.sources):
        raise UnencodableError("with three sources, the operands are all floats or all integers")


def pack(layout: Gen12Layout, instruction: Instruction, dst: Destination) -> int:
    _check_kinds(instruction, dst)
    opcode = instruction.opcode
    is_macro = opcode is Opcode.MADM
    bits = pack_destination(layout.ternary_dst, dst, is_macro)
    for fields, source in zip(layout.ternary_sources, instruction.sources, strict=True):
        if isinstance(source, Immediate):
            bits |= _pack_immediate(fields, source, is_macro)
            continue
        if opcode is Opcode.BFN and source.is_modified:
            raise UnencodableError("bfn has no modifiers: those bits hold its truth table")
        bits |= fields.type[source.type.is_float].place(source.type)
        bits |= pack_place(fields.place, source, is_macro=is_macro)
        bits |= fields.negate.place(source.negate) | fields.absolute.place(source.absolute)
        bits |= (
            _pack_macro_region(fields, source) if is_macro else _pack_region(fields, source.region)
        )
    if opcode is Opcode.BFN:
        if not isinstance(instruction.subfunction, TruthTable):
            raise UnencodableError("bfn needs a truth table")
        bits |= fixed.TRUTH_TABLE.place(instruction.subfunction.bits)
    return bits


def _pack_immediate(fields: TernarySourceFields, immediate: Immediate, is_macro: bool) -> int:
    if fields.is_immediate is None or is_macro:
        raise UnencodableError(f"{fields.place.name} of this instruction cannot be an immediate")
    if immediate_width(immediate.type) != _IMMEDIATE_BITS:
        raise UnencodableError("with three sources, an immediate has 16 bits")
    bits = fields.is_immediate.place(True) | fields.immediate.place(immediate.bits)
    return bits | fields.type[immediate.type.is_float].place(immediate.type)


def _pack_region(fields: TernarySourceFields, region: Region) -> int:
    name = fields.place.name
    if fields.vstride is None:
        if region.step is None:
            raise UnencodableError(f"{name} has one stride, so it must step evenly")
        return fields.hstride.place(region.step)
    if region.vstride is None or region != ternary_region(region.vstride, region.hstride):
        raise UnencodableError(f"{name} has no width: its region is written <V;H>")
    return fields.vstride.place(region.vstride) | fields.hstride.place(region.hstride)


def _pack_macro_region(fields: TernarySourceFields, source: Source) -> int:
    is_usual = source.region == macro_region(source.type)
    return _pack_region(fields, _USUAL_MACRO_REGION if is_usual else source.region)


def unpack(word: Word, layout: Gen12Layout, head: Header) -> Body:
    opcode = head.opcode
    dst = unpack_destination(word, layout.ternary_dst, opcode is Opcode.MADM)
    sources = tuple(
        word.read_part(fields.mask, _read_source, fields, opcode, dst.type.is_float)
        for fields in layout.ternary_sources
    )
    table = TruthTable(word.read(fixed.TRUTH_TABLE)) if opcode is Opcode.BFN else None
    return Body(dst, sources, subfunction=table)


def _read_source(
    word: Word, fields: TernarySourceFields, opcode: Opcode, is_float: bool
) -> Source | Immediate:
    type = word.read(fields.type[is_float])
    if fields.is_immediate and word.read(fields.is_immediate):
        if immediate_width(type) != _IMMEDIATE_BITS:
            raise UndecodableError(f"{fields.place.name} is an immediate of :{type.suffix}")
        return Immediate(word.read(fields.immediate), type)
    is_macro = opcode is Opcode.MADM
    register, subregister, macro = unpack_place(word, fields.place, type, is_macro=is_macro)
    hstride = word.read(fields.hstride)
    vstride = word.read(fields.vstride) if fields.vstride else None
    if is_macro and hstride == 1 and vstride in (None, _USUAL_MACRO_REGION.vstride):
        region = macro_region(type)
    else:
        region = Region(hstride, 1, 0) if vstride is None else ternary_region(vstride, hstride)
    has_modifiers = opcode is not Opcode.BFN
    negate = has_modifiers and word.read(fields.negate)
    absolute = has_modifiers and word.read(fields.absolute)
    return Source(register, type, subregister, region, negate, absolute, macro)


def pack_matrix(layout: Gen12Layout, instruction: Instruction, dst: Destination) -> int:
    _check_kinds(instruction, dst)
    shape = instruction.subfunction
    if not isinstance(shape, MatrixShape):
        raise UnencodableError(f"{instruction.opcode.mnemonic} needs a shape")
    bits = fixed.SYSTOLIC_DEPTH.place(shape.depth) | fixed.REPEAT_COUNT.place(shape.rows)
    bits |= layout.ternary_dst.type.place(dst.type) | pack_place(layout.ternary_dst.place, dst)
    for position, source in enumerate(instruction.sources):
        fields = layout.ternary_sources[position]
        if isinstance(source, Immediate) or source.is_modified:
            raise UnencodableError("a matrix is held in registers, and has no modifiers")
        types = fields.precision if position else fields.type
        bits |= types[dst.type.is_float].place(source.type) | pack_place(fields.place, source)
    return bits


def unpack_matrix(word: Word, layout: Gen12Layout, head: Header) -> Body:
    shape = MatrixShape(word.read(fixed.SYSTOLIC_DEPTH), word.read(fixed.REPEAT_COUNT))
    dst_type = word.read(layout.ternary_dst.type)
    place = unpack_place(word, layout.ternary_dst.place, dst_type)
    dst = Destination(place.register, dst_type, place.subregister)
    sources = []
    for position, fields in enumerate(layout.ternary_sources):
        type = word.read((fields.precision if position else fields.type)[dst_type.is_float])
        place = unpack_place(word, fields.place, type)
        sources.append(Source(place.register, type, place.subregister))
    return Body(dst, tuple(sources), subfunction=shape)
