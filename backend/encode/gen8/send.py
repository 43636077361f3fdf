"""Sends, with one payload or with two."""

from dataclasses import replace

from backend.encode.bitfield import UnencodableError
from backend.encode.gen8 import layout
from backend.encode.gen8.layout import EXTENDED_HIGH_SHIFT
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

_PAYLOAD, _DESCRIPTOR = layout.SOURCES  # a plain send's descriptor is its src1
_DESCRIPTOR_PLACE = _DESCRIPTOR.place[False]


def pack(instruction: Instruction, dst: Destination) -> int:
    if instruction.descriptors is None:
        raise UnencodableError("a send needs its two descriptors")
    payloads = [source for source in instruction.sources if isinstance(source, Source)]
    if len(payloads) < len(instruction.sources):
        raise UnencodableError("a payload cannot be an immediate")
    if any(payload.is_modified for payload in payloads):
        raise UnencodableError("a payload has no bits for a modifier")
    if instruction.opcode in SPLIT_SEND_OPCODES:
        return _pack_split(dst, payloads, instruction.descriptors)
    return _pack_plain(dst, payloads[0], instruction.descriptors)


def _pack_plain(dst: Destination, payload: Source, descriptors: Descriptors) -> int:
    extended = descriptors.extended
    message = descriptors.main
    if isinstance(extended, Source):
        raise UnencodableError("only sends can take its extended descriptor from a register")
    if SECOND_PAYLOAD_LENGTH.read(extended):
        raise UnencodableError("the extended descriptor asks for a second payload: use sends")
    bits = pack_destination(dst) | _pack_extended_low(extended)
    bits |= _PAYLOAD.type.place(payload.type) | pack_place(layout.SEND_PAYLOAD_PLACE, payload)
    bits |= layout.SEND_EXTENDED_HIGH.place(extended >> EXTENDED_HIGH_SHIFT)
    if isinstance(message, Source):
        return bits | pack_place(_DESCRIPTOR_PLACE, message)
    return bits | _DESCRIPTOR.file.place(File.IMMEDIATE) | layout.MESSAGE_DESCRIPTOR.place(message)


def _pack_split(dst: Destination, payloads: list[Source], descriptors: Descriptors) -> int:
    extended = descriptors.extended
    message = descriptors.main
    bits = layout.DST_TYPE.place(dst.type) | pack_place(layout.SPLIT_DST_PLACE, dst)
    for fields, payload in zip(layout.SPLIT_PAYLOAD_PLACES, payloads, strict=True):
        bits |= pack_place(fields, payload)
    if isinstance(extended, int):
        bits |= _pack_extended_low(extended)
        bits |= layout.SPLIT_SECOND_LENGTH.place(SECOND_PAYLOAD_LENGTH.read(extended))
        bits |= layout.SPLIT_EXTENDED_HIGH.place(extended >> EXTENDED_HIGH_SHIFT)
    elif extended.register == ADDRESS_REGISTER and extended.type.size == 4:
        bits |= layout.SPLIT_EXTENDED_IN_REGISTER.place(True)
        bits |= layout.SPLIT_EXTENDED_ADDRESS.place(extended.subregister)
    else:
        raise UnencodableError("an extended descriptor in a register must be a dword of a0")
    if isinstance(message, int):
        return bits | layout.MESSAGE_DESCRIPTOR.place(message)
    if message.register != ADDRESS_REGISTER or message.subregister:
        raise UnencodableError("a message descriptor in a register must be a0.0")
    return bits | layout.SPLIT_MESSAGE_IN_REGISTER.place(True)


def _pack_extended_low(extended: int) -> int:
    known = SHARED_FUNCTION.mask | END_OF_THREAD.mask | SECOND_PAYLOAD_LENGTH.mask
    stray = extended % (1 << EXTENDED_HIGH_SHIFT) & ~known
    if stray:
        raise UnencodableError(f"the extended descriptor's bits 0x{stray:X} have no place")
    ends = layout.SEND_OPTION_BITS[Option.END_OF_THREAD].place(bool(END_OF_THREAD.read(extended)))
    return ends | layout.SHARED_FUNCTION.place(SHARED_FUNCTION.read(extended))


def unpack(word: Word, head: Header) -> Instruction:
    if head.opcode in SPLIT_SEND_OPCODES:
        return _unpack_split(word, head)
    type = word.read(_PAYLOAD.type)
    register, subregister = unpack_place(word, layout.SEND_PAYLOAD_PLACE, type)
    payload = Source(register, type, subregister)
    extended = word.read(layout.SEND_EXTENDED_HIGH) << EXTENDED_HIGH_SHIFT
    message: int | Source
    if word.read(_DESCRIPTOR.file) is File.IMMEDIATE:
        message = word.read(layout.MESSAGE_DESCRIPTOR)
    else:
        message = _unpack_dwords(word, _DESCRIPTOR_PLACE)
    descriptors = word.messages.decode(extended | _unpack_extended_low(word, head), message)
    dst = replace(unpack_destination(word), stride=1)
    return head.with_operands(dst, (payload,), descriptors)


def _unpack_split(word: Word, head: Header) -> Instruction:
    type = word.read(layout.DST_TYPE)
    register, subregister = unpack_place(word, layout.SPLIT_DST_PLACE, type)
    payloads = tuple(_unpack_dwords(word, fields) for fields in layout.SPLIT_PAYLOAD_PLACES)
    extended: int | Source
    if word.read(layout.SPLIT_EXTENDED_IN_REGISTER):
        extended = Source(ADDRESS_REGISTER, Type.UD, word.read(layout.SPLIT_EXTENDED_ADDRESS))
    else:
        extended = word.read(layout.SPLIT_EXTENDED_HIGH) << EXTENDED_HIGH_SHIFT
        extended |= SECOND_PAYLOAD_LENGTH.place(word.read(layout.SPLIT_SECOND_LENGTH))
        extended |= _unpack_extended_low(word, head)
    if word.read(layout.SPLIT_MESSAGE_IN_REGISTER):
        descriptors = word.messages.decode(extended, Source(ADDRESS_REGISTER, Type.UD))
    else:
        descriptors = word.messages.decode(extended, word.read(layout.MESSAGE_DESCRIPTOR))
    dst = Destination(register, type, subregister)
    return head.with_operands(dst, payloads, descriptors)


def _unpack_dwords(word: Word, fields: layout.PlaceFields) -> Source:
    """An operand that has no type field."""
    register, subregister = unpack_place(word, fields, Type.UD)
    return Source(register, Type.UD, subregister)


def _unpack_extended_low(word: Word, head: Header) -> int:
    ends = END_OF_THREAD.place(Option.END_OF_THREAD in head.options)
    return ends | SHARED_FUNCTION.place(word.read(layout.SHARED_FUNCTION))
