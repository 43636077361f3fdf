"""Sends, which name their shared function and have two payloads."""

from backend.encode.bitfield import UnencodableError
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout, PlaceFields
from backend.encode.gen12.operands import Body, pack_register, unpack_register
from backend.encode.numbering import ADDRESS_REGISTER
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction, Option
from backend.isa.messages import SRC1_LENGTH, SendFields
from backend.isa.operands import Destination, Immediate, Operand, Source
from backend.isa.targets import Target
from backend.isa.types import Type

# These have a bit only while the extended descriptor is in a0.
DESCRIPTOR_OPTIONS = frozenset({Option.BINDLESS_OFFSET, Option.COARSE_PIXELS})


def pack(layout: Gen12Layout, instruction: Instruction, dst: Destination) -> int:
    descriptors = instruction.descriptors
    if descriptors is None or descriptors.fields is None:
        raise UnencodableError("a send needs a shared function and its two descriptors")
    fields = descriptors.fields
    bits = layout.shared_function.place(fields.shared_function)
    bits |= _pack_whole_register(layout.dst.place, dst)
    for source_fields, payload in zip(layout.sources, instruction.sources, strict=True):
        bits |= _pack_whole_register(source_fields.place, payload)
    options = instruction.options & DESCRIPTOR_OPTIONS
    if isinstance(descriptors.extended, int):
        if options or fields.offset:
            what = min(options) if options else "an offset"
            raise UnencodableError(f"{what} needs the extended descriptor in a0")
        bits |= _pack_extended(descriptors.extended, fields, layout.target)
    else:
        bits |= _pack_extended_address(descriptors.extended)
        bits |= _pack_beside_register(fields, options, layout.target)
    message = descriptors.main
    if isinstance(message, int):
        return bits | fixed.MESSAGE_DESCRIPTOR.place(message)
    if message.register != ADDRESS_REGISTER or message.subregister:
        raise UnencodableError("a message descriptor in a register must be a0.0")
    return bits | fixed.MESSAGE_IN_REGISTER.place(True)


def _pack_whole_register(fields: PlaceFields, operand: Operand) -> int:
    if isinstance(operand, Immediate):
        raise UnencodableError("a payload cannot be an immediate")
    if operand.subregister:
        raise UnencodableError(f"{fields.name} of a send has no subregister")
    if isinstance(operand, Source) and operand.is_modified:
        raise UnencodableError("a payload has no bits for a modifier")
    return pack_register(fields, operand)


def _pack_extended(extended: int, fields: SendFields, target: Target) -> int:
    length = fields.src1_length or 0
    if not target.has_src1_length:
        length = SRC1_LENGTH.read(extended)
        extended &= ~SRC1_LENGTH.mask
    if stray := extended % (2 << SRC1_LENGTH.high):
        raise UnencodableError(f"the extended descriptor's bits 0x{stray:X} have no place")
    return fixed.EXTENDED_HIGH.place(extended) | fixed.SRC1_LENGTH.place(length)


def _pack_extended_address(extended: Source) -> int:
    if extended.register != ADDRESS_REGISTER or extended.type.size != 4:
        raise UnencodableError("an extended descriptor in a register must be a dword of a0")
    return fixed.EXTENDED_IN_REGISTER.place(True) | fixed.EXTENDED_ADDRESS.place(
        extended.subregister
    )


def _pack_beside_register(fields: SendFields, options: frozenset[Option], target: Target) -> int:
    """What the instruction holds although the extended descriptor is in a0."""
    is_implied = target.implies_bindless_offset(fields.shared_function)
    has_option = Option.BINDLESS_OFFSET in options
    if has_option and not target.has_src1_length:
        raise UnencodableError(f"{target.name} has no bit for {Option.BINDLESS_OFFSET}")
    if (has_option or is_implied) != (fields.src1_length is not None):
        raise UnencodableError(
            "with the extended descriptor in a0, a length such as r10:2 and {ExBSO} go together"
        )
    bits = fixed.SRC1_LENGTH.place(fields.src1_length or 0)
    bits |= fixed.BINDLESS_OFFSET.place(has_option and not is_implied)
    if Option.COARSE_PIXELS in options:
        if not has_option or target.has_send_offset:
            raise UnencodableError("CPS has a bit only beside ExBSO, and not on xe2")
        bits |= fixed.COARSE_PIXELS.place(True)
    if not fields.offset:
        return bits
    if not target.has_send_offset:
        raise UnencodableError(f"a send of {target.name} has no offset")
    low = fields.offset % (1 << 19)
    bits |= fixed.OFFSET_HIGH.place(fields.offset - low)
    return bits | fixed.OFFSET_LOW[is_implied].place(low)


def unpack(word: Word, layout: Gen12Layout, head: Header) -> Body:
    target = layout.target
    unit = word.read(layout.shared_function)
    options: set[Option] = set()
    length = None
    offset = 0
    extended: int | Source
    if not word.read(fixed.EXTENDED_IN_REGISTER):
        extended = word.read(fixed.EXTENDED_HIGH)
        if target.has_src1_length:
            length = word.read(fixed.SRC1_LENGTH)
        else:
            extended |= SRC1_LENGTH.place(word.read(fixed.SRC1_LENGTH))
    else:
        extended = Source(ADDRESS_REGISTER, Type.UD, word.read(fixed.EXTENDED_ADDRESS))
        is_implied = target.implies_bindless_offset(unit)
        if target.has_src1_length and not is_implied and word.read(fixed.BINDLESS_OFFSET):
            options.add(Option.BINDLESS_OFFSET)
        if options or is_implied:
            length = word.read(fixed.SRC1_LENGTH)
        if target.has_send_offset:
            offset = word.read(fixed.OFFSET_HIGH) | word.read(fixed.OFFSET_LOW[is_implied])
        elif Option.BINDLESS_OFFSET in options and word.read(fixed.COARSE_PIXELS):
            options.add(Option.COARSE_PIXELS)
    message: int | Source
    if word.read(fixed.MESSAGE_IN_REGISTER):
        message = Source(ADDRESS_REGISTER, Type.UD)
    else:
        message = word.read(fixed.MESSAGE_DESCRIPTOR)
    return Body(
        Destination(unpack_register(word, layout.dst.place), Type.UD),
        tuple(Source(unpack_register(word, each.place), Type.UD) for each in layout.sources),
        word.messages.decode(extended, message, SendFields(unit, length, offset)),
        options=frozenset(options),
    )
