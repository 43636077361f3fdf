"""Branches. Here their targets are the numbers in their fields, and never labels."""

from dataclasses import replace

from backend.encode.bitfield import UnencodableError
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout, PlaceFields
from backend.encode.gen12.operands import Body, pack_place, unpack_place
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction
from backend.isa.opcodes import CALL_OPCODES, REGISTER_TARGET_OPCODES, TWO_TARGET_OPCODES, Opcode
from backend.isa.operands import Destination, Source
from backend.isa.types import Type


def pack(layout: Gen12Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    name = opcode.mnemonic
    if (instruction.dst is not None) != (opcode in CALL_OPCODES):
        raise UnencodableError(f"{name} {'has no' if instruction.dst else 'needs a'} destination")
    bits = _pack_dwords(layout.call_dst, instruction.dst) if instruction.dst else 0
    if instruction.sources or opcode is Opcode.RET:
        match instruction.sources:
            case [Source(is_modified=False) as source] if opcode in REGISTER_TARGET_OPCODES:
                return bits | _pack_dwords(layout.ternary_sources[0].place, source)
        raise UnencodableError(f"{name} cannot take these operands")
    jip = instruction.jip
    uip = instruction.uip
    bits |= fixed.HAS_JIP.place(True)
    if opcode in TWO_TARGET_OPCODES:
        if not (isinstance(jip, int) and isinstance(uip, int)):
            raise UnencodableError(f"{name} takes two targets")
        return bits | fixed.JIP.place(jip) | fixed.HAS_UIP.place(True) | fixed.UIP.place(uip)
    if not isinstance(jip, int) or uip is not None:
        raise UnencodableError(f"{name} takes one target")
    return bits | fixed.JIP.place(jip)


def _pack_dwords(fields: PlaceFields, operand: Destination | Source) -> int:
    """A branch's register has no type and no region."""
    if operand.type.size != 4:
        raise UnencodableError("the register operand of a branch holds dwords")
    return pack_place(fields, replace(operand, type=Type.D))


def unpack(word: Word, layout: Gen12Layout, head: Header) -> Body:
    opcode = head.opcode
    dst = None
    if opcode in CALL_OPCODES:
        place = unpack_place(word, layout.call_dst, Type.D)
        dst = Destination(place.register, Type.D, place.subregister)
    has_jip = opcode is not Opcode.RET and word.read(fixed.HAS_JIP)
    if opcode in REGISTER_TARGET_OPCODES and not has_jip:
        place = unpack_place(word, layout.ternary_sources[0].place, Type.D)
        return Body(dst, (Source(place.register, Type.D, place.subregister),))
    uip = None
    if opcode in TWO_TARGET_OPCODES:
        word.read(fixed.HAS_UIP)  # for the bit view
        uip = word.read(fixed.UIP)
    return Body(dst, jip=word.read(fixed.JIP), uip=uip)
