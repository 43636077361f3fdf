"""The fields of the 128-bit instruction from Gen7.5 to Gen11, and what their values stand for.

Those that never moved are constants here. A `Gen8Layout` holds the others, and generations.py has
one for each generation. The encoder, the decoder and the bit view all read them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from backend.encode.bitfield import BitRun, Enumerated, Number, hexadecimal, mask_of, toggle
from backend.encode.numbering import CONDITIONS, File, architecture_registers
from backend.isa.instruction import EXEC_SIZES, REDUCTIONS, Condition, Option
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import NO_MACRO_REGISTER, Flag, Region, Register
from backend.isa.printer import (
    format_macro_register,
    format_register,
    format_swizzle,
    format_write_mask,
)
from backend.isa.regions import HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.types import Type

# Only the macros' own operand form reaches mme1 and up.
ARCHITECTURE_REGISTERS = architecture_registers(accumulators=2, macro_registers=1)
REGISTER_FILES = {0: File.ARF, 1: File.GRF}
_SOURCE_FILES = REGISTER_FILES | {3: File.IMMEDIATE}


def type_field(name: str, *bits: BitRun, types: str) -> Enumerated[Type]:
    """`types` lists them by number, with a dash for a reserved one."""
    values = {raw: Type[each] for raw, each in enumerate(types.split()) if each != "-"}
    return Enumerated(name, *bits, values=values, show=lambda type: f":{type.suffix}")


def subregister_field(operand: str, *bits: BitRun, unit: int = 1) -> Number:
    return Number(f"{operand} byte offset", *bits, unit=unit, show="byte {}".format)


def stride_field(name: str, bits: BitRun) -> Enumerated[int]:
    return Enumerated(name, bits, values=dict(enumerate(HORIZONTAL_STRIDES)))


def macro_field(operand: str, bits: BitRun) -> Enumerated[int]:
    values = {number: number for number in range(NO_MACRO_REGISTER + 1)}
    return Enumerated(f"{operand} macro register", bits, values=values, show=format_macro_register)


def offset_field(operand: str, *bits: BitRun, unit: int = 1) -> Number:
    return Number(f"{operand} indirect offset", *bits, unit=unit, signed=True, show="{:+}".format)


# The header, which every form shares.


def _predicate_control(*reductions: str) -> Enumerated[str | None]:
    return Enumerated(
        "predicate",
        (19, 16),
        values=dict(enumerate((None, "", *reductions))),
        show=lambda reduction: "none" if reduction is None else reduction or "by lane",
    )


IS_ALIGN16 = toggle("access mode", 8, "Align1", "Align16")
PREDICATE = {  # by whether the access mode is Align16
    False: _predicate_control(*REDUCTIONS),
    True: _predicate_control("x", "y", "z", "w", "any4h", "all4h"),
}
PREDICATE_INVERTED = toggle("predicate inverted", 20)
EXEC_SIZE = Enumerated("execution size", (23, 21), values=dict(enumerate(EXEC_SIZES)))
CONDITION: Enumerated[Condition | None] = Enumerated(
    "condition", (27, 24), values=CONDITIONS, show=lambda condition: condition or "none"
)
BRANCH_CONTROL = toggle("branch control", 28)
SATURATE = toggle("saturate", 31)
END_OF_THREAD_BIT = toggle("end of thread", 127)


class FormFields(NamedTuple):
    """The fields of the header that differ from form to form."""

    flag: Enumerated[Flag]
    options: Mapping[Option, Enumerated[bool]]
    thread_control: Enumerated[Option | None] | None


@dataclass(frozen=True, slots=True, eq=False)
class HeaderFields:
    opcode: Enumerated[Opcode]
    math_function: Enumerated[MathFunction]
    channel_offset: Number
    no_mask: Enumerated[bool]
    forms: Mapping[Form, FormFields]
    branch_control_opcodes: frozenset[Opcode]
    has_align16: bool
    mask: int  # of the bits that the header depends on


# Operands of instructions with one or two sources.


@dataclass(frozen=True, slots=True, eq=False)
class PlaceFields:
    """The fields that say where an operand is. One that is None cannot be chosen."""

    name: str
    file: Enumerated[File] | None
    grf: Number
    arf: Enumerated[Register]
    subregister: Number | None
    is_indirect: Enumerated[bool] | None = None
    address: Number | None = None
    offset: Number | None = None


def direct_place(
    name: str, file: Enumerated[File] | None, number: BitRun, subregister: Number | None
) -> PlaceFields:
    arf = Enumerated(
        f"{name} register", number, values=ARCHITECTURE_REGISTERS, show=format_register
    )
    grf = Number(f"{name} register", number, show="r{}".format)
    return PlaceFields(name, file, grf, arf, subregister)


class OperandBits(NamedTuple):
    """What an operand keeps apart from its register and its region."""

    file: tuple[int, int]
    type: tuple[int, int]
    sign: int | None  # of an indirect offset. Without this bit, the address register has one less

    @property
    def mask(self) -> int:
        return mask_of(self.file, self.type) | (1 << self.sign if self.sign else 0)


def _place(
    name: str, file: Enumerated[File], low: int, sign: int | None, align16: bool
) -> PlaceFields:
    """Thirteen bits from `low` hold a register and a byte, or a word of a0 and an offset.

    Align16 takes the lowest four for channel selects, which leaves steps of 16 bytes.
    """
    first = low + 4 if align16 else low
    unit = 16 if align16 else 1
    subregister = subregister_field(name, (low + 4, first), unit=unit)
    address = (low + 12, low + 9 if sign else low + 10)
    return replace(
        direct_place(name, file, (low + 12, low + 5), subregister),
        is_indirect=toggle(f"{name} addressing", low + 15, "direct", "indirect"),
        address=Number(f"{name} address register", address, show="a0.{}".format),
        offset=offset_field(name, *_offset_runs(low, first, sign), unit=unit),
    )


def _offset_runs(low: int, first: int, sign: int | None) -> tuple[BitRun, ...]:
    return (sign, (low + 8, first)) if sign else ((low + 9, first),)


DST_WRITE_MASK = Number("dst write mask", (51, 48), show=format_write_mask)
DST_MACRO_REGISTER = macro_field("dst", (51, 48))
DST_STRIDE = stride_field("dst stride", (62, 61))


@dataclass(frozen=True, slots=True, eq=False)
class DestinationFields:
    type: Enumerated[Type]
    place: dict[bool, PlaceFields]  # by whether the access mode is Align16
    mask: int  # of the bits that it depends on


def destination_fields(bits: OperandBits, types: str) -> DestinationFields:
    file = Enumerated("dst file", bits.file, values=REGISTER_FILES)
    return DestinationFields(
        type_field("dst type", bits.type, types=types),
        {mode: _place("dst", file, 48, bits.sign, mode) for mode in (False, True)},
        bits.mask | mask_of((63, 48)),
    )


@dataclass(frozen=True, slots=True, eq=False)
class SourceFields:
    position: int
    file: Enumerated[File]
    type: Enumerated[Type]
    immediate_type: Enumerated[Type]
    place: dict[bool, PlaceFields]  # by whether the access mode is Align16
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    hstride: Enumerated[int]
    width: Enumerated[int]
    vstride: Enumerated[int | None]
    swizzle: Number
    macro_register: Enumerated[int]
    mask: int  # of the bits that a register source depends on


def source_fields(position: int, bits: OperandBits, types: str, immediates: str) -> SourceFields:
    name = f"src{position}"
    low = 64 + 32 * position
    file = Enumerated(f"{name} file", bits.file, values=_SOURCE_FILES)
    vstrides: dict[int, int | None] = dict(enumerate(VERTICAL_STRIDES))
    return SourceFields(
        position=position,
        file=file,
        type=type_field(f"{name} type", bits.type, types=types),
        immediate_type=type_field(f"{name} immediate type", bits.type, types=immediates),
        place={mode: _place(name, file, low, bits.sign, mode) for mode in (False, True)},
        absolute=toggle(f"{name} absolute", low + 13),
        negate=toggle(f"{name} negate", low + 14),
        hstride=stride_field(f"{name} horizontal stride", (low + 17, low + 16)),
        width=Enumerated(f"{name} width", (low + 20, low + 18), values=dict(enumerate(WIDTHS))),
        vstride=Enumerated(
            f"{name} vertical stride",
            (low + 24, low + 21),
            values=vstrides | {15: None},
            show=lambda stride: "an address for each row" if stride is None else str(stride),
        ),
        swizzle=Number(
            f"{name} swizzle", (low + 19, low + 16), (low + 3, low), show=format_swizzle
        ),
        macro_register=macro_field(name, (low + 3, low)),
        mask=bits.mask | mask_of((low + 24, low)),
    )


IMMEDIATE_32 = Number("immediate", (127, 96), show=hexadecimal)
IMMEDIATE_64 = Number("immediate", (127, 64), show=hexadecimal)
ALIGN16_WIDTH = 4


# Instructions with three sources, in Align16. Those in Align1 have their fields in their own file.

TERNARY_WRITE_MASK = Number("dst write mask", (52, 49), show=format_write_mask)
TERNARY_DST_MACRO_REGISTER = macro_field("dst", (52, 49))
TERNARY_DST_PLACE = direct_place("dst", None, (63, 56), subregister_field("dst", (55, 53), unit=4))


@dataclass(frozen=True, slots=True, eq=False)
class TernarySourceFields:
    place: PlaceFields
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    replicate: Enumerated[bool]
    swizzle: Number
    macro_register: Enumerated[int]
    shared_type: Enumerated[Type]  # of all three sources
    float_type: Enumerated[Type] | None  # how src1 and src2 choose, if the shared type is f or hf
    mask: int  # of the bits that the source depends on


class TernaryFields(NamedTuple):
    dst_type: Enumerated[Type]
    sources: tuple[TernarySourceFields, ...]


def ternary_fields(
    dst_type: BitRun, source_type: BitRun, types: str, modifiers: int, mixes_floats: bool
) -> TernaryFields:
    """`modifiers` is the first of six bits. With mixed floats came offsets in words."""
    shared_type = type_field("source type", source_type, types=types)

    def source(position: int) -> TernarySourceFields:
        name = f"src{position}"
        low = 64 + 21 * position
        subregister = subregister_field(name, (low + 11, low + 9), unit=4)
        float_type = None
        if mixes_floats:
            subregister = subregister_field(name, (low + 11, low + 9), low + 20, unit=2)
            float_type = type_field(f"{name} type", 37 - position, types="F HF")
        return TernarySourceFields(
            place=direct_place(name, None, (low + 19, low + 12), subregister),
            absolute=toggle(f"{name} absolute", modifiers + 2 * position),
            negate=toggle(f"{name} negate", modifiers + 2 * position + 1),
            replicate=toggle(f"{name} replicate", low),
            swizzle=Number(f"{name} swizzle", (low + 8, low + 1), show=format_swizzle),
            macro_register=macro_field(name, (low + 4, low + 1)),
            shared_type=shared_type,
            float_type=float_type if position else None,
            mask=mask_of((45, 35), (low + 20, low)),
        )

    return TernaryFields(type_field("dst type", dst_type, types=types), (*map(source, range(3)),))


# Sends. The extended descriptor is scattered over whatever bits the operands leave free.

SHARED_FUNCTION_BITS = Number("shared function", (27, 24), show=hexadecimal)
EXTENDED_HIGH_SHIFT = 16


class SendLayout(NamedTuple):
    descriptor: Number
    extended_high: Number | None  # of a send with one payload


# Branches. Their other bits are a basic instruction's operands.

JIP = Number("JIP", (127, 96), signed=True, show="{:+} bytes".format)


class BranchFields(NamedTuple):
    """jmpi and the calls always have `JIP`, as a dword. These are the other branches'."""

    jip: Number
    uip: Number
    target_type: Type  # of the immediate that the two stand in for
    two_target_opcodes: frozenset[Opcode]
    register_target_opcodes: frozenset[Opcode]
    call_regions: Mapping[Opcode, Region]  # of the null src0 of call and calla


@dataclass(frozen=True, slots=True, eq=False)
class Gen8Layout:
    title: str  # as in "no Gen9 instruction"
    header: HeaderFields
    dst: DestinationFields
    sources: tuple[SourceFields, SourceFields]
    ternary: TernaryFields | None  # None where three sources are in Align1
    send: SendLayout
    branch: BranchFields
    movi_source_count: int

    def source_count(self, opcode: Opcode, function: MathFunction | None) -> int:
        if opcode is Opcode.MOVI:
            return self.movi_source_count
        return (function or opcode).source_count
