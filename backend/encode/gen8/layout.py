"""Where each field lies in the 128-bit instruction, and what its values stand for.

The encoder, the decoder and the bit view all read this table.
"""

from dataclasses import dataclass, replace

from backend.encode.bitfield import BitRun, Enumerated, Number, toggle
from backend.encode.numbering import (
    CONDITIONS,
    MATH_FUNCTIONS,
    OPCODES,
    File,
    architecture_registers,
)
from backend.isa.instruction import EXEC_SIZES, REDUCTIONS, Condition, Option
from backend.isa.operands import NO_MACRO_REGISTER, Flag, Register
from backend.isa.printer import (
    format_flag,
    format_macro_register,
    format_register,
    format_swizzle,
    format_write_mask,
)
from backend.isa.regions import HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.types import Type

# Only the macros' own operand form reaches mme1 and up.
ARCHITECTURE_REGISTERS = architecture_registers(accumulators=2, macro_registers=1)


def _hexadecimal(value: int) -> str:
    return f"0x{value:X}"


def _mask(*runs: BitRun) -> int:
    return Number("", *runs).mask


# The header, which every form shares.

OPCODE = Enumerated("opcode", (6, 0), values=OPCODES, show=lambda op: op.mnemonic)
IS_ALIGN16 = toggle("access mode", 8, "Align1", "Align16")
CHANNEL_OFFSET = Number("lane offset", (13, 11), unit=4, show="M{}".format)
THREAD_CONTROL: Enumerated[Option | None] = Enumerated(
    "thread control",
    (15, 14),
    values={0: None, 1: Option.ATOMIC, 2: Option.SWITCH},
    show=lambda option: option or "normal",
)


def _predicate_control(*reductions: str) -> Enumerated[str | None]:
    return Enumerated(
        "predicate",
        (19, 16),
        values=dict(enumerate((None, "", *reductions))),
        show=lambda reduction: "none" if reduction is None else reduction or "by lane",
    )


PREDICATE = {  # by whether the access mode is Align16
    False: _predicate_control(*REDUCTIONS),
    True: _predicate_control("x", "y", "z", "w", "any4h", "all4h"),
}
PREDICATE_INVERTED = toggle("predicate inverted", 20)
EXEC_SIZE = Enumerated("execution size", (23, 21), values=dict(enumerate(EXEC_SIZES)))
CONDITION: Enumerated[Condition | None] = Enumerated(
    "condition",
    (27, 24),
    values=CONDITIONS,
    show=lambda condition: condition or "none",
)
MATH_FUNCTION = Enumerated(
    "math function", (27, 24), values=MATH_FUNCTIONS, show=lambda function: function.mnemonic
)
BRANCH_CONTROL = toggle("branch control", 28)
SATURATE = toggle("saturate", 31)
FLAG = Enumerated(
    "flag", (33, 32), values={raw: Flag(*divmod(raw, 2)) for raw in range(4)}, show=format_flag
)
NO_MASK = toggle("ignore mask (W)", 34)

OPTION_BITS = {
    Option.NO_DEPENDENCY_CLEAR: toggle("NoDDClr", 9),
    Option.NO_DEPENDENCY_CHECK: toggle("NoDDChk", 10),
    Option.BREAKPOINT: toggle("Breakpoint", 30),
}
ARITHMETIC_OPTION_BITS = OPTION_BITS | {Option.ACCUMULATOR_WRITE: toggle("AccWrEn", 28)}
SEND_OPTION_BITS = OPTION_BITS | {
    Option.NO_SOURCE_DEPENDENCY: toggle("NoSrcDepSet", 28),
    Option.END_OF_THREAD: toggle("end of thread", 127),
}
HEADER_MASK = _mask(127, (34, 0))


# Operands of instructions with one or two sources.


_REGISTER_FILES = {0: File.ARF, 1: File.GRF}
_SOURCE_FILES = _REGISTER_FILES | {3: File.IMMEDIATE}

_REGISTER_TYPES = "UD D UW W UB B DF F UQ Q HF"
_IMMEDIATE_TYPES = "UD D UW W UV VF V F UQ Q DF HF"
_TERNARY_TYPES = "F D UD DF HF"


def _type(name: str, bits: BitRun, names: str) -> Enumerated[Type]:
    values = dict(enumerate(Type[name] for name in names.split()))
    return Enumerated(name, bits, values=values, show=lambda type: f":{type.suffix}")


def _subregister(operand: str, *bits: BitRun, unit: int = 1) -> Number:
    return Number(f"{operand} byte offset", *bits, unit=unit, show="byte {}".format)


def _indirect_offset(operand: str, *bits: BitRun, unit: int = 1) -> Number:
    return Number(f"{operand} indirect offset", *bits, unit=unit, signed=True, show="{:+}".format)


def _stride(name: str, bits: BitRun) -> Enumerated[int]:
    return Enumerated(name, bits, values=dict(enumerate(HORIZONTAL_STRIDES)))


def _macro_register(operand: str, bits: BitRun) -> Enumerated[int]:
    values = {number: number for number in range(NO_MACRO_REGISTER + 1)}
    return Enumerated(f"{operand} macro register", bits, values=values, show=format_macro_register)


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


def _direct_place(
    name: str, file: Enumerated[File] | None, number: BitRun, subregister: Number | None
) -> PlaceFields:
    arf = Enumerated(
        f"{name} register", number, values=ARCHITECTURE_REGISTERS, show=format_register
    )
    grf = Number(f"{name} register", number, show="r{}".format)
    return PlaceFields(name, file, grf, arf, subregister)


def _place(
    name: str, file: Enumerated[File], low: int, mode_bit: int, sign_bit: int, align16: bool
) -> PlaceFields:
    """Thirteen bits from `low` hold a register and a byte, or a word of a0 and an offset.

    Align16 takes the lowest four for channel selects, which leaves steps of 16 bytes.
    """
    first = low + 4 if align16 else low
    unit = 16 if align16 else 1
    subregister = _subregister(name, (low + 4, first), unit=unit)
    return replace(
        _direct_place(name, file, (low + 12, low + 5), subregister),
        is_indirect=toggle(f"{name} addressing", mode_bit, "direct", "indirect"),
        address=Number(f"{name} address register", (low + 12, low + 9), show="a0.{}".format),
        offset=_indirect_offset(name, sign_bit, (low + 8, first), unit=unit),
    )


DST_FILE = Enumerated("dst file", (36, 35), values=_REGISTER_FILES)
DST_TYPE = _type("dst type", (40, 37), _REGISTER_TYPES)
DST_PLACE = {mode: _place("dst", DST_FILE, 48, 63, 47, mode) for mode in (False, True)}
DST_WRITE_MASK = Number("dst write mask", (51, 48), show=format_write_mask)
DST_MACRO_REGISTER = _macro_register("dst", (51, 48))
DST_STRIDE = _stride("dst stride", (62, 61))
DST_MASK = _mask((40, 35), (63, 47))


@dataclass(frozen=True, slots=True, eq=False)
class SourceFields:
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


def _source(name: str, file_low: int, low: int, sign_bit: int) -> SourceFields:
    file = Enumerated(f"{name} file", (file_low + 1, file_low), values=_SOURCE_FILES)
    type_bits = (file_low + 5, file_low + 2)
    vstrides: dict[int, int | None] = dict(enumerate(VERTICAL_STRIDES))
    return SourceFields(
        file=file,
        type=_type(f"{name} type", type_bits, _REGISTER_TYPES),
        immediate_type=_type(f"{name} immediate type", type_bits, _IMMEDIATE_TYPES),
        place={mode: _place(name, file, low, low + 15, sign_bit, mode) for mode in (False, True)},
        absolute=toggle(f"{name} absolute", low + 13),
        negate=toggle(f"{name} negate", low + 14),
        hstride=_stride(f"{name} horizontal stride", (low + 17, low + 16)),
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
        macro_register=_macro_register(name, (low + 3, low)),
        mask=_mask((file_low + 5, file_low), (low + 24, low), sign_bit),
    )


SOURCES = (_source("src0", 41, 64, sign_bit=95), _source("src1", 89, 96, sign_bit=121))
IMMEDIATE_32 = Number("immediate", (127, 96), show=_hexadecimal)
IMMEDIATE_64 = Number("immediate", (127, 64), show=_hexadecimal)
ALIGN16_WIDTH = 4


# Instructions with three sources, which are always Align16.

TERNARY_SOURCE_TYPE = _type("source type", (45, 43), _TERNARY_TYPES)
TERNARY_DST_TYPE = _type("dst type", (48, 46), _TERNARY_TYPES)
TERNARY_WRITE_MASK = Number("dst write mask", (52, 49), show=format_write_mask)
TERNARY_DST_MACRO_REGISTER = _macro_register("dst", (52, 49))
TERNARY_DST_PLACE = _direct_place("dst", None, (63, 56), _subregister("dst", (55, 53), unit=4))


@dataclass(frozen=True, slots=True, eq=False)
class TernarySourceFields:
    place: PlaceFields
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    replicate: Enumerated[bool]
    swizzle: Number
    macro_register: Enumerated[int]
    float_type: Enumerated[Type] | None  # how src1 and src2 choose, if the source type is f or hf
    mask: int  # of the bits that the source depends on


def _ternary_source(
    name: str, low: int, modifier: int, type_bit: int | None
) -> TernarySourceFields:
    subregister = _subregister(name, (low + 11, low + 9), low + 20, unit=2)
    return TernarySourceFields(
        place=_direct_place(name, None, (low + 19, low + 12), subregister),
        absolute=toggle(f"{name} absolute", modifier),
        negate=toggle(f"{name} negate", modifier + 1),
        replicate=toggle(f"{name} replicate", low),
        swizzle=Number(f"{name} swizzle", (low + 8, low + 1), show=format_swizzle),
        macro_register=_macro_register(name, (low + 4, low + 1)),
        float_type=_type(f"{name} type", type_bit, "F HF") if type_bit else None,
        mask=_mask((45, 35), (low + 20, low)),
    )


TERNARY_SOURCES = (
    _ternary_source("src0", 64, modifier=37, type_bit=None),
    _ternary_source("src1", 85, modifier=39, type_bit=36),
    _ternary_source("src2", 106, modifier=41, type_bit=35),
)
MIXABLE_TYPES = (Type.F, Type.HF)

# The replicate bit copies a dword, so a scalar double is swizzled from its pair: .xyxy or .zwzw.
DOUBLE_SWIZZLES = (0b01_00_01_00, 0b11_10_11_10)


def one_channel_masks(type: Type) -> tuple[int, ...]:
    """Align16 has no execution size 1. It runs a whole group, and one of these masks writes."""
    return (0b0011, 0b1100) if type.size == 8 else (0b0001, 0b0010, 0b0100, 0b1000)


# Sends. The extended descriptor is scattered over whatever bits the operands leave free.

SHARED_FUNCTION = Number("shared function", (27, 24), show=_hexadecimal)
MESSAGE_DESCRIPTOR = Number("message descriptor", (126, 96), show="0x{:08X}".format)
SEND_PAYLOAD_PLACE = SOURCES[0].place[True]
SEND_EXTENDED_HIGH = Number(
    "extended descriptor 31:16", (94, 91), (88, 85), (83, 80), (67, 64), show=_hexadecimal
)
EXTENDED_HIGH_SHIFT = 16

SPLIT_DST_PLACE = replace(
    DST_PLACE[True],
    file=Enumerated("dst file", 35, values=_REGISTER_FILES),
    offset=_indirect_offset("dst", 62, (56, 52), unit=16),
)
SPLIT_PAYLOAD_PLACES = (
    replace(SEND_PAYLOAD_PLACE, file=None, offset=_indirect_offset("src0", 78, (72, 68), unit=16)),
    _direct_place("src1", Enumerated("src1 file", 36, values=_REGISTER_FILES), (51, 44), None),
)
SPLIT_EXTENDED_IN_REGISTER = toggle("extended descriptor in a0", 61)
SPLIT_MESSAGE_IN_REGISTER = toggle("message descriptor in a0.0", 77)
SPLIT_EXTENDED_ADDRESS = Number("extended descriptor register", (82, 80), show="a0.{}".format)
SPLIT_SECOND_LENGTH = Number("src1 length", (67, 64))
SPLIT_EXTENDED_HIGH = Number("extended descriptor 31:16", (95, 80), show=_hexadecimal)


# Branches. Their other bits are a basic instruction's operands.

JIP = Number("JIP", (127, 96), signed=True, show="{:+} bytes".format)
UIP = Number("UIP", (95, 64), signed=True, show="{:+} bytes".format)
