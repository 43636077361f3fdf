"""Instructions with one or two sources, and `sync`, which is laid out like one of them."""

from dataclasses import replace

from backend.encode.bitfield import UndecodableError, UnencodableError
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout
from backend.encode.gen12.operands import (
    Body,
    pack_destination,
    pack_immediate,
    pack_source,
    unpack_destination,
    unpack_immediate,
    unpack_source,
)
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction
from backend.isa.opcodes import MACRO_FUNCTIONS, MathFunction, Opcode, SyncFunction
from backend.isa.operands import NULL, SCALAR, Destination, Immediate, Region, Source, macro_region
from backend.isa.types import Type

_PACKED = Region(1, 1, 0)


def source_count(layout: Gen12Layout, opcode: Opcode, function: MathFunction | None) -> int:
    return function.source_count if function else layout.target.source_count(opcode)


def _usual_macro_region(exec_size: int) -> Region:
    """The bits of the region that a macro's source has if its text gives none."""
    return SCALAR if exec_size == 1 else _PACKED


def pack(layout: Gen12Layout, instruction: Instruction, dst: Destination) -> int:
    is_macro = instruction.function in MACRO_FUNCTIONS
    bits = pack_destination(layout.dst, dst, is_macro)
    last = len(instruction.sources) - 1
    for position, source in enumerate(instruction.sources):
        fields = layout.sources[position]
        if isinstance(source, Source):
            if is_macro and source.region == macro_region(source.type):
                source = replace(source, region=_usual_macro_region(instruction.exec_size))
            bits |= pack_source(fields, source, is_macro)
        elif position < last:
            raise UnencodableError("of two sources, only src1 can be an immediate")
        elif is_macro:
            raise UnencodableError("a math macro's sources are registers")
        elif source.type.size == 8 and position:
            raise UnencodableError("a 64-bit immediate leaves no room for a second source")
        elif source.type.size == 8 and (instruction.condition or instruction.function):
            raise UnencodableError("a 64-bit immediate leaves no room for a condition or function")
        else:
            bits |= pack_immediate(fields, source)
    return bits


def has_wide_immediate(word: Word, layout: Gen12Layout) -> bool:
    """Whether src0 takes the condition's bits."""
    fields = layout.sources[0]
    return word.read(fields.is_immediate) and word.read(fields.immediate_type).size == 8


def unpack(word: Word, layout: Gen12Layout, head: Header) -> Body:
    is_macro = head.function in MACRO_FUNCTIONS
    sources: list[Source | Immediate] = []
    for fields in layout.sources[: source_count(layout, head.opcode, head.function)]:
        if word.read(fields.is_immediate):
            sources.append(unpack_immediate(word, fields))
            continue
        source = unpack_source(word, fields, is_macro)
        if is_macro and source.region == _usual_macro_region(head.exec_size):
            source = replace(source, region=macro_region(source.type))
        sources.append(source)
    return Body(unpack_destination(word, layout.dst, is_macro), tuple(sources))


def pack_sync(layout: Gen12Layout, instruction: Instruction) -> int:
    if not isinstance(instruction.subfunction, SyncFunction):
        raise UnencodableError("sync needs a function")
    bits = layout.sync_function.place(instruction.subfunction) | fixed.DST_STRIDE.place(1)
    (source,) = instruction.sources
    if isinstance(source, Immediate):
        return bits | pack_immediate(layout.sources[0], replace(source, type=Type.UD))
    if source.register == NULL:
        return bits
    return bits | pack_source(layout.sources[0], source)


def unpack_sync(word: Word, layout: Gen12Layout) -> Body:
    function = word.read(layout.sync_function)
    fields = layout.sources[0]
    source: Source | Immediate
    if word.read(fields.is_immediate):
        source = unpack_immediate(word, fields)
        if source.type.size == 8:
            raise UndecodableError("a 64-bit immediate leaves no room for sync's function")
        source = replace(source, type=Type.UD)
    else:
        source = unpack_source(word, fields)
        if source.register == NULL:
            source = Source(NULL, Type.UD)
    return Body(sources=(source,), subfunction=function)
