"""Sends, with one payload or with two."""

from dataclasses import replace
from functools import cache

from backend.encode.bitfield import (
    Enumerated,
    Number,
    UnencodableError,
    hexadecimal,
    toggle,
)
from backend.encode.gen8.layout import (
    END_OF_THREAD_BIT,
    EXTENDED_HIGH_SHIFT,
    REGISTER_FILES,
    SHARED_FUNCTION_BITS,
    Gen8Layout,
    PlaceFields,
    direct_place,
    offset_field,
)
from backend.encode.gen8.operands import (
    pack_destination,
    pack_place,
    unpack_destination,
    unpack_place,
)
from backend.encode.numbering import ADDRESS_REGISTER, File
from backend.encode.reading import Header, Word
from backend.isa.data_port import END_OF_THREAD, SECOND_PAYLOAD_LENGTH, SHARED_FUNCTION
from backend.isa.instruction import Instruction, Option
from backend.isa.messages import Descriptors
from backend.isa.opcodes import SPLIT_SEND_OPCODES
from backend.isa.operands import Destination, Source
from backend.isa.types import Type

_SPLIT_EXTENDED_IN_REGISTER = toggle("extended descriptor in a0", 61)
_SPLIT_MESSAGE_IN_REGISTER = toggle("message descriptor in a0.0", 77)
_SPLIT_EXTENDED_ADDRESS = Number("extended descriptor register", (82, 80), show="a0.{}".format)
_SPLIT_SECOND_LENGTH = Number("src1 length", (67, 64))
_SPLIT_EXTENDED_HIGH = Number("extended descriptor 31:16", (95, 80), show=hexadecimal)


@cache
def _split_places(layout: Gen8Layout) -> tuple[PlaceFields, ...]:
    """Of the dst and the two payloads of `sends`."""
    dst_file = Enumerated("dst file", 35, values=REGISTER_FILES)
    dst_offset = offset_field("dst", 62, (56, 52), unit=16)
    src0_offset = offset_field("src0", 78, (72, 68), unit=16)
    return (
        replace(layout.dst.place[True], file=dst_file, offset=dst_offset),
        replace(layout.sources[0].place[True], file=None, offset=src0_offset),
        direct_place("src1", Enumerated("src1 file", 36, values=REGISTER_FILES), (51, 44), None),
    )


def pack(layout: Gen8Layout, instruction: Instruction, dst: Destination) -> int:
    if instruction.descriptors is None:
        raise UnencodableError("a send needs its two descriptors")
    payloads = [source for source in instruction.sources if isinstance(source, Source)]
    if len(payloads) < len(instruction.sources):
        raise UnencodableError("a payload cannot be an immediate")
    if any(payload.is_modified for payload in payloads):
        raise UnencodableError("a payload has no bits for a modifier")
    if instruction.opcode in SPLIT_SEND_OPCODES:
        return _pack_split(layout, dst, payloads, instruction.descriptors)
    return _pack_plain(layout, dst, payloads[0], instruction.descriptors)


def _pack_plain(
    layout: Gen8Layout, dst: Destination, payload: Source, descriptors: Descriptors
) -> int:
    extended = descriptors.extended
    message = descriptors.main
    if isinstance(extended, Source):
        raise UnencodableError("only sends can take its extended descriptor from a register")
    if SECOND_PAYLOAD_LENGTH.read(extended):
        raise UnencodableError("the extended descriptor asks for a second payload: use sends")
    src0, src1 = layout.sources  # the descriptor is src1
    bits = pack_destination(layout.dst, dst) | _pack_extended_low(extended)
    bits |= src0.type.place(payload.type) | pack_place(src0.place[True], payload)
    if layout.send.extended_high:
        bits |= layout.send.extended_high.place(extended >> EXTENDED_HIGH_SHIFT)
    elif extended >> EXTENDED_HIGH_SHIFT:
        raise UnencodableError("the upper half of the extended descriptor came with gen9")
    if isinstance(message, Source):
        return bits | pack_place(src1.place[False], message)
    return bits | src1.file.place(File.IMMEDIATE) | layout.send.descriptor.place(message)


def _pack_split(
    layout: Gen8Layout, dst: Destination, payloads: list[Source], descriptors: Descriptors
) -> int:
    extended = descriptors.extended
    message = descriptors.main
    dst_place, *payload_places = _split_places(layout)
    bits = layout.dst.type.place(dst.type) | pack_place(dst_place, dst)
    for fields, payload in zip(payload_places, payloads, strict=True):
        bits |= pack_place(fields, payload)
    if isinstance(extended, int):
        bits |= _pack_extended_low(extended)
        bits |= _SPLIT_SECOND_LENGTH.place(SECOND_PAYLOAD_LENGTH.read(extended))
        bits |= _SPLIT_EXTENDED_HIGH.place(extended >> EXTENDED_HIGH_SHIFT)
    elif extended.register == ADDRESS_REGISTER and extended.type.size == 4:
        bits |= _SPLIT_EXTENDED_IN_REGISTER.place(True)
        bits |= _SPLIT_EXTENDED_ADDRESS.place(extended.subregister)
    else:
        raise UnencodableError("an extended descriptor in a register must be a dword of a0")
    if isinstance(message, int):
        return bits | layout.send.descriptor.place(message)
    if message.register != ADDRESS_REGISTER or message.subregister:
        raise UnencodableError("a message descriptor in a register must be a0.0")
    return bits | _SPLIT_MESSAGE_IN_REGISTER.place(True)


def _pack_extended_low(extended: int) -> int:
    known = SHARED_FUNCTION.mask | END_OF_THREAD.mask | SECOND_PAYLOAD_LENGTH.mask
    stray = extended % (1 << EXTENDED_HIGH_SHIFT) & ~known
    if stray:
        raise UnencodableError(f"the extended descriptor's bits 0x{stray:X} have no place")
    ends = END_OF_THREAD_BIT.place(bool(END_OF_THREAD.read(extended)))
    return ends | SHARED_FUNCTION_BITS.place(SHARED_FUNCTION.read(extended))


def unpack(layout: Gen8Layout, word: Word, head: Header) -> Instruction:
    if head.opcode in SPLIT_SEND_OPCODES:
        return _unpack_split(layout, word, head)
    src0, src1 = layout.sources
    type = word.read(src0.type)
    register, subregister = unpack_place(word, src0.place[True], type)
    payload = Source(register, type, subregister)
    high = layout.send.extended_high
    extended = word.read(high) << EXTENDED_HIGH_SHIFT if high else 0
    message: int | Source
    if word.read(src1.file) is File.IMMEDIATE:
        message = word.read(layout.send.descriptor)
    else:
        message = _unpack_dwords(word, src1.place[False])
    descriptors = word.messages.decode(extended | _unpack_extended_low(word, head), message)
    dst = replace(unpack_destination(word, layout.dst), stride=1)
    return head.with_operands(dst, (payload,), descriptors)


def _unpack_split(layout: Gen8Layout, word: Word, head: Header) -> Instruction:
    dst_place, *payload_places = _split_places(layout)
    type = word.read(layout.dst.type)
    register, subregister = unpack_place(word, dst_place, type)
    payloads = tuple(_unpack_dwords(word, fields) for fields in payload_places)
    extended: int | Source
    if word.read(_SPLIT_EXTENDED_IN_REGISTER):
        extended = Source(ADDRESS_REGISTER, Type.UD, word.read(_SPLIT_EXTENDED_ADDRESS))
    else:
        extended = word.read(_SPLIT_EXTENDED_HIGH) << EXTENDED_HIGH_SHIFT
        extended |= SECOND_PAYLOAD_LENGTH.place(word.read(_SPLIT_SECOND_LENGTH))
        extended |= _unpack_extended_low(word, head)
    if word.read(_SPLIT_MESSAGE_IN_REGISTER):
        descriptors = word.messages.decode(extended, Source(ADDRESS_REGISTER, Type.UD))
    else:
        descriptors = word.messages.decode(extended, word.read(layout.send.descriptor))
    dst = Destination(register, type, subregister)
    return head.with_operands(dst, payloads, descriptors)


def _unpack_dwords(word: Word, fields: PlaceFields) -> Source:
    """An operand that has no type field."""
    register, subregister = unpack_place(word, fields, Type.UD)
    return Source(register, Type.UD, subregister)


def _unpack_extended_low(word: Word, head: Header) -> int:
    ends = END_OF_THREAD.place(Option.END_OF_THREAD in head.options)
    return ends | SHARED_FUNCTION.place(word.read(SHARED_FUNCTION_BITS))
