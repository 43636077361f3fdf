"""Branches. Here their targets are the numbers in their fields, and never labels.

A register that holds a target has the region SCALAR if it has the opcode's usual one.
"""

from dataclasses import replace
from typing import NamedTuple, TypeVar

from backend.encode.bitfield import Number, UndecodableError, UnencodableError
from backend.encode.gen8.layout import JIP, Gen8Layout, SourceFields
from backend.encode.gen8.operands import (
    pack_destination,
    pack_source,
    unpack_destination,
    unpack_source,
)
from backend.encode.numbering import File
from backend.encode.reading import Header, Word
from backend.isa.instruction import Instruction
from backend.isa.opcodes import CALL_OPCODES, REGISTER_TARGET_OPCODES, Opcode
from backend.isa.operands import NULL, SCALAR, Destination, Region, Register, RegisterFile, Source
from backend.isa.types import Type

RegisterOperand = TypeVar("RegisterOperand", Destination, Source)


class _Shape(NamedTuple):
    """A branch has the operands of a basic instruction, most of them fixed."""

    dst: Destination | None  # None if the instruction names its own
    src0: Source | None = None  # if the target is src1; otherwise src0 is the target
    target_region: Region = SCALAR  # of a register that holds the target


_IP = Register(RegisterFile.INSTRUCTION_POINTER)
_PAIR = Region(2, 2, 1)
_TARGET_IN_SRC0 = _Shape(Destination(NULL, Type.UD))
_TARGET_IN_SRC1 = _Shape(Destination(NULL, Type.UD), Source(NULL, Type.UD))
_CALL = _Shape(None, Source(NULL, Type.UD))
_FAR_OPCODES = CALL_OPCODES | {Opcode.JMPI}

_SHAPES = {
    Opcode.JMPI: _Shape(Destination(_IP, Type.UD), Source(_IP, Type.UD)),
    Opcode.BRD: _Shape(Destination(_IP, Type.D)),
    Opcode.BRC: _Shape(Destination(_IP, Type.D), target_region=_PAIR),
    Opcode.IF: _TARGET_IN_SRC0,
    Opcode.ELSE: _TARGET_IN_SRC0,
    Opcode.BREAK: _TARGET_IN_SRC0,
    Opcode.CONT: _TARGET_IN_SRC0,
    Opcode.HALT: _TARGET_IN_SRC0,
    Opcode.GOTO: _TARGET_IN_SRC0,
    Opcode.ENDIF: _TARGET_IN_SRC1,
    Opcode.WHILE: _TARGET_IN_SRC1,
    Opcode.JOIN: _TARGET_IN_SRC1,
    Opcode.CALL: _CALL,
    Opcode.CALLA: _CALL,
    Opcode.RET: _Shape(Destination(NULL, Type.UD), target_region=_PAIR),
}


def _target_fields(layout: Gen8Layout, shape: _Shape) -> SourceFields:
    return layout.sources[1 if shape.src0 else 0]


def _jip_field(layout: Gen8Layout, opcode: Opcode) -> Number:
    return JIP if opcode in _FAR_OPCODES else layout.branch.jip


def pack(layout: Gen8Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    shape = _SHAPES[opcode]
    if instruction.dst and not shape.dst:
        dst = replace(instruction.dst, type=_dword(instruction.dst.type))
    elif shape.dst and not instruction.dst:
        dst = shape.dst
    else:
        has = "has no" if shape.dst else "needs a"
        raise UnencodableError(f"{opcode.mnemonic} {has} destination")
    bits = pack_destination(layout.dst, dst)
    if shape.src0:
        region = layout.branch.call_regions.get(opcode, SCALAR)
        bits |= pack_source(layout.sources[0], replace(shape.src0, region=region))
    if instruction.sources or opcode is Opcode.RET:
        return bits | _pack_register_target(layout, instruction, shape)
    fields = _target_fields(layout, shape)
    type = Type.D if shape.src0 else layout.branch.target_type
    bits |= fields.file.place(File.IMMEDIATE) | fields.immediate_type.place(type)
    return bits | _pack_targets(layout, instruction)


def _pack_targets(layout: Gen8Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    jip = instruction.jip
    uip = instruction.uip
    if opcode in layout.branch.two_target_opcodes:
        if not (isinstance(jip, int) and isinstance(uip, int)):
            raise UnencodableError(f"{opcode.mnemonic} takes two targets")
        return layout.branch.jip.place(jip) | layout.branch.uip.place(uip)
    is_repeated = opcode is Opcode.ELSE and uip == jip  # as in Gen9 code that is checked for Gen7.5
    if not isinstance(jip, int) or not (uip is None or is_repeated):
        raise UnencodableError(f"{opcode.mnemonic} takes one target")
    return _jip_field(layout, opcode).place(jip)


def _dword(type: Type) -> Type:
    if type.size != 4:
        raise UnencodableError("the register operand of a branch holds dwords")
    return Type.D


def _pack_register_target(layout: Gen8Layout, instruction: Instruction, shape: _Shape) -> int:
    match instruction.sources:
        case [Source() as source] if instruction.opcode in layout.branch.register_target_opcodes:
            region = shape.target_region if source.region == SCALAR else source.region
            source = replace(source, type=_dword(source.type), region=region)
            return pack_source(_target_fields(layout, shape), source)
    raise UnencodableError(f"{instruction.opcode.mnemonic} cannot take these operands")


def unpack(layout: Gen8Layout, word: Word, head: Header) -> Instruction:
    opcode = head.opcode
    shape = _SHAPES[opcode]
    dst = None if shape.dst else _as_dwords(replace(unpack_destination(word, layout.dst), stride=1))
    fields = _target_fields(layout, shape)
    may_be_register = opcode in REGISTER_TARGET_OPCODES
    if opcode is Opcode.RET or (may_be_register and word.read(fields.file) is not File.IMMEDIATE):
        source = unpack_source(word, fields)
        if source.region == shape.target_region:
            source = replace(source, region=SCALAR)
        return head.with_operands(dst, (_as_dwords(source),))
    uip = word.read(layout.branch.uip) if opcode in layout.branch.two_target_opcodes else None
    return head.with_operands(dst, jip=word.read(_jip_field(layout, opcode)), uip=uip)


def _as_dwords(operand: RegisterOperand) -> RegisterOperand:
    if operand.type.size != 4:
        raise UndecodableError("the register operand of a branch is not made of dwords")
    return replace(operand, type=Type.D)
