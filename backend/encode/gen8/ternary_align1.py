"""Instructions with three sources on Gen11, where each operand has its own type and strides."""

from dataclasses import dataclass, replace

from backend.encode.bitfield import (
    Enumerated,
    Number,
    UndecodableError,
    UnencodableError,
    hexadecimal,
    mask_of,
    toggle,
)
from backend.encode.gen8.basic import macro_number
from backend.encode.gen8.layout import (
    PlaceFields,
    direct_place,
    macro_field,
    stride_field,
    subregister_field,
    type_field,
)
from backend.encode.gen8.operands import pack_place, unpack_place
from backend.encode.numbering import File
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction
from backend.isa.literals import immediate_width
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Region,
    RegisterFile,
    Source,
    file_of,
    macro_region,
    ternary_region,
)
from backend.isa.types import Type

_IS_FLOAT = toggle("execution type", 35, "integer", "float")
_TYPES = {False: "UD D UW W UB B", True: "HF F DF"}  # by whether the execution type is float
_VERTICAL_STRIDES = (0, 2, 4, 8)
_IMMEDIATE_BITS = 16
_MACRO_REGION = ternary_region(4, 1)  # the hardware ignores it


def _types(name: str, low: int) -> dict[bool, Enumerated[Type]]:
    bits = (low + 2, low)
    return {key: type_field(f"{name} type", bits, types=types) for key, types in _TYPES.items()}


_DST_TYPE = _types("dst", 46)
_DST_FILE = Enumerated("dst file", 36, values={0: File.GRF, 1: File.ARF})
_DST_PLACE = direct_place("dst", _DST_FILE, (63, 56), subregister_field("dst", (55, 54), unit=8))
_DST_STRIDE = Enumerated("dst stride", 49, values={0: 1, 1: 2})
_DST_MACRO_REGISTER = macro_field("dst", (55, 52))


@dataclass(frozen=True, slots=True, eq=False)
class _Align1Source:
    file: Enumerated[File]
    type: dict[bool, Enumerated[Type]]
    place: PlaceFields
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    vstride: Enumerated[int] | None
    hstride: Enumerated[int]
    macro_register: Enumerated[int]
    immediate: Number  # in place of the register and the region, if the file allows it
    mask: int  # of the bits that the source depends on


def _source(position: int) -> _Align1Source:
    name = f"src{position}"
    low = 64 + 21 * position
    other_file = File.ARF if position == 1 else File.IMMEDIATE
    file = Enumerated(f"{name} file", 43 + position, values={0: File.GRF, 1: other_file})
    subregister = subregister_field(name, (low + 11, low + 7))
    vstrides = dict(enumerate(_VERTICAL_STRIDES))
    vstride = Enumerated(f"{name} vertical stride", (low + 4, low + 3), values=vstrides)
    return _Align1Source(
        file=file,
        type=_types(name, low),
        place=direct_place(name, file, (low + 19, low + 12), subregister),
        absolute=toggle(f"{name} absolute", 37 + 2 * position),
        negate=toggle(f"{name} negate", 38 + 2 * position),
        vstride=vstride if position < 2 else None,
        hstride=stride_field(f"{name} horizontal stride", (low + 6, low + 5)),
        macro_register=macro_field(name, (low + 11, low + 8)),
        immediate=Number(f"{name} immediate", (low + 18, low + 3), show=hexadecimal),
        mask=mask_of((45, 35), (low + 19, low)),
    )


_SOURCES = tuple(map(_source, range(3)))
IMMEDIATES = tuple(fields.immediate for fields in _SOURCES)


def pack(instruction: Instruction, dst: Destination) -> int:
    is_float = dst.type.is_float
    is_macro = instruction.opcode is Opcode.MADM
    if any(source.type.is_float != is_float for source in instruction.sources):
        raise UnencodableError("the operands of three sources are all floats or all integers")
    _require_accumulator(dst)
    bits = _IS_FLOAT.place(is_float) | _DST_TYPE[is_float].place(dst.type)
    bits |= pack_place(_place(_DST_PLACE, is_macro), dst) | _DST_STRIDE.place(dst.stride)
    if is_macro:
        bits |= _DST_MACRO_REGISTER.place(macro_number(dst))
    for fields, source in zip(_SOURCES, instruction.sources, strict=True):
        bits |= fields.type[is_float].place(source.type)
        if isinstance(source, Immediate):
            bits |= _pack_immediate(fields, source)
        else:
            bits |= _pack_source(fields, source, is_macro)
    return bits


def _place(place: PlaceFields, is_macro: bool) -> PlaceFields:
    """A macro register takes the bits of the subregister."""
    return replace(place, subregister=None) if is_macro else place


def _require_accumulator(operand: Destination | Source) -> None:
    if file_of(operand) not in (None, RegisterFile.GRF, RegisterFile.ACCUMULATOR):
        raise UnencodableError("three sources reach no architecture register but an accumulator")


def _pack_immediate(fields: _Align1Source, immediate: Immediate) -> int:
    if immediate_width(immediate.type) != _IMMEDIATE_BITS or immediate.type.size != 2:
        raise UnencodableError("with three sources, an immediate has 16 bits")
    return fields.file.place(File.IMMEDIATE) | fields.immediate.place(immediate.bits)


def _pack_source(fields: _Align1Source, source: Source, is_macro: bool) -> int:
    _require_accumulator(source)
    bits = pack_place(_place(fields.place, is_macro), source)
    bits |= fields.negate.place(source.negate) | fields.absolute.place(source.absolute)
    if not is_macro:
        return bits | _pack_region(fields, source.region)
    if not source.region.is_packed:
        raise UnencodableError("a math macro's sources are packed registers")
    bits |= fields.macro_register.place(macro_number(source))
    return bits | _pack_region(fields, _MACRO_REGION)


def _pack_region(fields: _Align1Source, region: Region) -> int:
    """There is no width: a row ends where the next one starts."""
    vstride = region.vstride
    step = region.step
    if fields.vstride and vstride is not None and region == ternary_region(vstride, region.hstride):
        return fields.vstride.place(vstride) | fields.hstride.place(region.hstride)
    if step is None:
        raise UnencodableError(f"{fields.place.name} has no field for the width of this region")
    bits = fields.hstride.place(step)
    return bits | fields.vstride.place(2 * step) if fields.vstride else bits


def unpack(word: Word, head: Header) -> Instruction:
    is_macro = head.opcode is Opcode.MADM
    type = word.read(_DST_TYPE[word.read(_IS_FLOAT)])
    register, subregister = unpack_place(word, _place(_DST_PLACE, is_macro), type)
    macro_register = word.read(_DST_MACRO_REGISTER) if is_macro else None
    dst = Destination(register, type, subregister, word.read(_DST_STRIDE), macro_register)
    sources = [word.read_part(fields.mask, _read_source, fields, is_macro) for fields in _SOURCES]
    return replace(head.with_operands(dst, sources), align1_ternary=True)


def _read_source(word: Word, fields: _Align1Source, is_macro: bool) -> Source | Immediate:
    type = word.read(fields.type[word.read(_IS_FLOAT)])
    if word.read(fields.file) is File.IMMEDIATE:
        if is_macro:
            raise UndecodableError("a source of madm is an immediate")
        return Immediate(word.read(fields.immediate), type)
    register, subregister = unpack_place(word, _place(fields.place, is_macro), type)
    negate = word.read(fields.negate)
    absolute = word.read(fields.absolute)
    if is_macro:
        number = word.read(fields.macro_register)
        return Source(register, type, 0, macro_region(type), negate, absolute, number)
    hstride = word.read(fields.hstride)
    if fields.vstride:
        region = ternary_region(word.read(fields.vstride), hstride)
    else:
        region = Region(hstride, 1, 0)
    return Source(register, type, subregister, region, negate, absolute)
