"""Where each field lies in the 128-bit instruction, and what its values stand for.

The encoder, the decoder and the bit view all read this table. Fields that are the same on every
target are constants. A `Gen12Layout` holds the others.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from backend.encode import numbering
from backend.encode.bitfield import BitRun, Enumerated, Number, hexadecimal, mask_of, toggle
from backend.encode.numbering import File
from backend.isa.instruction import EXEC_SIZES, Condition, Option
from backend.isa.opcodes import MACRO_FUNCTIONS, Opcode, SyncFunction
from backend.isa.operands import NO_MACRO_REGISTER, Flag, Register
from backend.isa.printer import format_flag, format_macro_register, format_register
from backend.isa.regions import HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.targets import Target
from backend.isa.truth_tables import format_truth_table
from backend.isa.types import Type

_MOVED_UP = range(0x01, 0x20)  # Gen9's moves and logic, which lie 0x60 higher
# fmt: off
_OPCODES = {
    **{n + 0x60 if n in _MOVED_UP else n: opcode for n, opcode in numbering.OPCODES.items()
       if opcode is not Opcode.NOP},
    0x01: Opcode.SYNC, 0x52: Opcode.ADD3, 0x53: Opcode.MACL, 0x54: Opcode.SRND,
    0x58: Opcode.DP4A, 0x59: Opcode.DPAS, 0x5A: Opcode.DPASW, 0x60: Opcode.NOP,
    0x6B: Opcode.BFN, 0x6E: Opcode.ROR, 0x6F: Opcode.ROL,
}
_SYNC_FUNCTIONS = {
    0: SyncFunction.NOP, 2: SyncFunction.ALLRD, 3: SyncFunction.ALLWR, 12: SyncFunction.FLUSH,
    13: SyncFunction.FENCE, 14: SyncFunction.BAR, 15: SyncFunction.HOST,
}
# Bits 1:0 are the logarithm of the size, bit 2 says signed, and bit 3 float.
_TYPES = {
    0: Type.UB, 1: Type.UW, 2: Type.UD, 3: Type.UQ, 4: Type.B, 5: Type.W, 6: Type.D, 7: Type.Q,
    9: Type.HF, 10: Type.F, 11: Type.DF,
}
# fmt: on
_MATRIX_FLOATS = {8: Type.BF8, 13: Type.BF, 14: Type.TF32}
_IMMEDIATE_TYPES = _TYPES | {0: Type.UV, 4: Type.V, 8: Type.VF}  # no immediate is a byte
_FLOAT_BIT = 8
_SUB_BYTE_TYPES = {0b01_000: Type.U4, 0b01_100: Type.S4, 0b10_000: Type.U2, 0b10_100: Type.S2}
_REGISTER_FILES = {0: File.ARF, 1: File.GRF}
_ARCHITECTURE_REGISTERS = numbering.architecture_registers(accumulators=8, macro_registers=8)

ByKind = Mapping[bool, Enumerated[Type]]  # by whether the instruction computes on floats


def _type(name: str, *bits: BitRun, values: Mapping[int, Type]) -> Enumerated[Type]:
    return Enumerated(name, *bits, values=values, show=lambda type: f":{type.suffix}")


def _short_type(name: str, bits: BitRun, types: Mapping[int, Type]) -> ByKind:
    """With three sources, a type's float bit is stored once, with dst's."""
    return {
        is_float: _type(
            name,
            bits,
            values={n % _FLOAT_BIT: type for n, type in types.items() if type.is_float == is_float},
        )
        for is_float in (False, True)
    }


def _choice(name: str, *bits: BitRun, values: Iterable[int]) -> Enumerated[int]:
    return Enumerated(name, *bits, values=dict(enumerate(values)))


def _condition(
    bits: BitRun, values: Mapping[int, Condition | None]
) -> Enumerated[Condition | None]:
    return Enumerated("condition", bits, values=values, show=lambda each: each or "none")


# The header.

PREDICATE_INVERTED = toggle("predicate inverted", 28)
NO_MASK = toggle("ignore mask (W)", 31)
BRANCH_CONTROL = toggle("branch control", 33)
SATURATE = toggle("saturate", 34)
CONDITION = _condition((95, 92), numbering.CONDITIONS)
BFN_CONDITION = _condition((45, 44), {0: None, 1: Condition.EQ, 2: Condition.GT, 3: Condition.LT})
TRUTH_TABLE = Number("truth table", (95, 92), (87, 84), show=format_truth_table)

# Operands.

IMMEDIATE_32 = Number("immediate", (127, 96), show=hexadecimal)
IMMEDIATE_64 = Number("immediate", (95, 64), (127, 96), show=hexadecimal)
DST_STRIDE = _choice("dst stride", (49, 48), values=HORIZONTAL_STRIDES)
TERNARY_DST_STRIDE = _choice("dst stride", 48, values=(1, 2))
SYSTOLIC_DEPTH = _choice("systolic depth", (49, 48), values=(1, 2, 4, 8))
REPEAT_COUNT = _choice("repeat count", (45, 43), values=range(1, 9))

# Sends. The descriptors are scattered over whatever bits three register numbers leave free.

MESSAGE_IN_REGISTER = toggle("message descriptor in a0.0", 48)
MESSAGE_DESCRIPTOR = Number(
    "message descriptor", (123, 122), (71, 67), (55, 51), (121, 113), (91, 81),
    show="0x{:08X}".format,
)  # fmt: skip
EXTENDED_IN_REGISTER = toggle("extended descriptor in a0", 49)
EXTENDED_ADDRESS = Number("extended descriptor register", (42, 40), show="a0.{}".format)
_EXTENDED_TOP = ((127, 124), (97, 96), (65, 64))
EXTENDED_HIGH = Number(
    "extended descriptor 31:11", *_EXTENDED_TOP, (47, 35), unit=1 << 11, show=hexadecimal
)
# With the descriptor in a0, Xe2 keeps an offset in those of its bits that are still free.
OFFSET_HIGH = Number("offset 31:19", *_EXTENDED_TOP, (47, 43), unit=1 << 19, show=hexadecimal)
OFFSET_LOW = {  # by whether bit 39 is free of ExBSO
    False: Number("offset 14:11", (38, 35), unit=1 << 11, show=hexadecimal),
    True: Number("offset 15:11", (39, 35), unit=1 << 11, show=hexadecimal),
}
BINDLESS_OFFSET = toggle("ExBSO", 39)
COARSE_PIXELS = toggle("CPS", 35)
SRC1_LENGTH = Number("src1 length", (103, 99))

# Branches.

JIP = Number("JIP", (127, 96), signed=True, show="{:+} bytes".format)
UIP = Number("UIP", (95, 64), signed=True, show="{:+} bytes".format)
HAS_JIP = toggle("target kind", 46, "a register", "a JIP")
HAS_UIP = toggle("UIP present", 47)


@dataclass(frozen=True, slots=True, eq=False)
class PlaceFields:
    """The fields that say which register an operand is, and where in it the operand starts."""

    name: str
    file: Enumerated[File]
    grf: Number
    arf: Enumerated[Register]
    subregister: Number
    macro_register: Enumerated[int]  # in the subregister's bits
    always_counts_elements: bool  # in assembly; before Xe2, some registers count bytes


@dataclass(frozen=True, slots=True, eq=False)
class IndirectFields:
    """These lie over the `PlaceFields`."""

    is_indirect: Enumerated[bool]
    address: Number
    offset: Number


@dataclass(frozen=True, slots=True, eq=False)
class DestinationFields:
    type: Enumerated[Type]
    place: PlaceFields
    indirect: IndirectFields | None
    stride: Enumerated[int]
    mask: int  # of the bits that the operand depends on


@dataclass(frozen=True, slots=True, eq=False)
class SourceFields:
    is_immediate: Enumerated[bool]
    type: Enumerated[Type]
    immediate_type: Enumerated[Type]
    place: PlaceFields
    indirect: IndirectFields
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    hstride: Enumerated[int]
    width: Enumerated[int]
    vstride: Enumerated[int | None]
    mask: int  # of the bits that a register source depends on


@dataclass(frozen=True, slots=True, eq=False)
class TernarySourceFields:
    is_immediate: Enumerated[bool] | None  # src1 cannot be one
    immediate: Number
    type: ByKind
    precision: ByKind  # the type on `dpas`, where the modifiers' bits tell parts of a byte
    place: PlaceFields
    absolute: Enumerated[bool]
    negate: Enumerated[bool]
    hstride: Enumerated[int]
    vstride: Enumerated[int] | None  # src2 has none
    mask: int


class Gen12Layout:
    """The fields that differ by target. Xe2's registers are twice as large, and it has 32 tokens.

    So it counts subregisters in words, and makes room for the scoreboard in the header.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self._is_wide = target.grf_bytes > 32
        self._types = _TYPES | {
            n: each for n, each in _MATRIX_FLOATS.items() if each in target.types
        }
        self._add_header(target)
        self._add_operands()
        self.shared_function = Enumerated(
            "shared function",
            (95, 92),
            values={each.number: each for each in target.shared_functions},
            show=lambda each: f"{each.mnemonic}, {each.title}",
        )

    def _add_header(self, target: Target) -> None:
        is_wide = self._is_wide
        self.opcodes = {n: each for n, each in _OPCODES.items() if each in target.opcodes}
        self.opcode = Enumerated("opcode", (6, 0), values=self.opcodes, show=lambda op: op.mnemonic)
        self.scoreboard_bits = (17, 8) if is_wide else (15, 8)
        self.exec_size = _choice(
            "execution size", (20, 18) if is_wide else (18, 16), values=EXEC_SIZES
        )
        self.channel_offset = Number(
            "lane offset",
            (25, 24) if is_wide else (21, 19),
            unit=target.channel_group,
            show="M{}".format,
        )
        self.flag = Enumerated(
            "flag",
            (23, 21) if is_wide else (23, 22),
            values={raw: Flag(*divmod(raw, 2)) for raw in range(target.flag_subregisters)},
            show=format_flag,
        )
        self.predicate: Enumerated[str | None] = Enumerated(
            "predicate",
            (27, 26) if is_wide else (27, 24),
            values=dict(enumerate((None, "", *target.reductions))),
            show=lambda reduction: "none" if reduction is None else reduction or "by lane",
        )
        functions = target.math_functions | MACRO_FUNCTIONS  # Xe-LP has their bits, but no madm
        self.math_functions = {n: f for n, f in numbering.MATH_FUNCTIONS.items() if f in functions}
        self.math_function = Enumerated(
            "math function", (95, 92), values=self.math_functions, show=lambda each: each.mnemonic
        )
        self.sync_function = Enumerated(
            "sync function",
            (95, 92),
            values={
                n: each for n, each in _SYNC_FUNCTIONS.items() if each in target.sync_functions
            },
            show=lambda each: each.mnemonic,
        )
        self.option_bits = {
            Option.BREAKPOINT: toggle("Breakpoint", 30),
            Option.ATOMIC: toggle("Atomic", 32),
        }
        self.arithmetic_option_bits = dict(self.option_bits)
        self.send_option_bits = self.option_bits | {
            Option.END_OF_THREAD: toggle("end of thread", 34)
        }
        if not is_wide:  # where bit 33 is not the lowest of dst's subregister
            self.arithmetic_option_bits[Option.ACCUMULATOR_WRITE] = toggle("AccWrEn", 33)
            self.send_option_bits[Option.SERIALIZE] = toggle("Serialize", 33)
        self.header_mask = mask_of((95, 92), (45, 44), (34, 0)) & ~mask_of(self.scoreboard_bits)

    def _add_operands(self) -> None:
        dst_type = _type("dst type", (39, 36), values=self._types)
        dst_mask = mask_of((63, 48), (39, 35), 33)
        self.dst = DestinationFields(
            dst_type,
            self._place("dst", 50, odd_byte=33),
            self._indirect("dst", 35, 50, odd_byte=33),
            DST_STRIDE,
            dst_mask,
        )
        self.call_dst = self._place("dst", 50)
        ternary_place = self.call_dst
        if self.target.aligns_ternary_dst:
            offset = Number("dst byte offset", (55, 54), unit=8, show="byte {}".format)
            ternary_place = replace(ternary_place, subregister=offset)
        self.ternary_dst = DestinationFields(
            dst_type, ternary_place, None, TERNARY_DST_STRIDE, dst_mask
        )
        self.sources = (
            self._source("src0", 64, is_immediate=46, type=40, modifiers=44, odd_byte=87),
            self._source("src1", 96, is_immediate=47, type=88, modifiers=120, odd_byte=None),
        )
        self.ternary_sources = (
            self._ternary_source(
                "src0", 64, is_immediate=46, type=40, modifiers=44, vstride=(43, 35)
            ),
            self._ternary_source(
                "src1", 96, is_immediate=None, type=88, modifiers=86, vstride=(91, 83)
            ),
            self._ternary_source("src2", 112, is_immediate=47, type=80, modifiers=84, vstride=None),
        )

    def _bytes(self, name: str, bits: BitRun, odd_byte: int | None, is_offset: bool) -> Number:
        """Where the field counts words, some operands have a bit elsewhere for an odd byte."""
        show = "{:+}".format if is_offset else "byte {}".format
        if self._is_wide and odd_byte:
            return Number(name, bits, odd_byte, signed=is_offset, show=show)
        return Number(name, bits, unit=2 if self._is_wide else 1, signed=is_offset, show=show)

    def _place(self, name: str, low: int, odd_byte: int | None = None) -> PlaceFields:
        """From `low` up: the file, five bits of subregister, and eight of register."""
        number = (low + 13, low + 6)
        macro_registers = {each: each for each in range(NO_MACRO_REGISTER + 1)}
        return PlaceFields(
            name,
            Enumerated(f"{name} file", low, values=_REGISTER_FILES),
            Number(f"{name} register", number, show="r{}".format),
            Enumerated(
                f"{name} register", number, values=_ARCHITECTURE_REGISTERS, show=format_register
            ),
            self._bytes(f"{name} byte offset", (low + 5, low + 1), odd_byte, is_offset=False),
            Enumerated(
                f"{name} macro register",
                (low + 4, low + 1),
                values=macro_registers,
                show=format_macro_register,
            ),
            always_counts_elements=self._is_wide,
        )

    def _indirect(self, name: str, mode: int, low: int, odd_byte: int | None) -> IndirectFields:
        return IndirectFields(
            toggle(f"{name} addressing", mode, "direct", "indirect"),
            Number(f"{name} address register", (low + 13, low + 10), show="a0.{}".format),
            self._bytes(f"{name} indirect offset", (low + 9, low), odd_byte, is_offset=True),
        )

    def _source(
        self,
        name: str,
        low: int,
        is_immediate: int,
        type: int,
        modifiers: int,
        odd_byte: int | None,
    ) -> SourceFields:
        vstride_bits = 3 if self._is_wide else 4
        vstrides: dict[int, int | None] = dict(enumerate(VERTICAL_STRIDES))
        vstrides[(1 << vstride_bits) - 1] = None
        return SourceFields(
            is_immediate=toggle(f"{name} kind", is_immediate, "a register", "an immediate"),
            type=_type(f"{name} type", (type + 3, type), values=self._types),
            immediate_type=_type(
                f"{name} immediate type", (type + 3, type), values=_IMMEDIATE_TYPES
            ),
            place=self._place(name, low + 2, odd_byte),
            indirect=self._indirect(name, low + 16, low + 2, odd_byte),
            absolute=toggle(f"{name} absolute", modifiers),
            negate=toggle(f"{name} negate", modifiers + 1),
            hstride=_choice(f"{name} horizontal stride", (low + 1, low), values=HORIZONTAL_STRIDES),
            width=_choice(f"{name} width", (low + 19, low + 17), values=WIDTHS),
            vstride=Enumerated(
                f"{name} vertical stride",
                (low + 19 + vstride_bits, low + 20),
                values=vstrides,
                show=lambda stride: "an address for each row" if stride is None else str(stride),
            ),
            mask=mask_of((low + 23, low), (type + 3, type), (modifiers + 1, modifiers)),
        )

    def _ternary_source(
        self,
        name: str,
        low: int,
        is_immediate: int | None,
        type: int,
        modifiers: int,
        vstride: tuple[int, int] | None,
    ) -> TernarySourceFields:
        type_bits = (type + 2, type)
        modifier_bits = (modifiers + 1, modifiers)
        integers = {0: Type.UB, 4: Type.B} | _SUB_BYTE_TYPES
        floats = {n % _FLOAT_BIT: each for n, each in self._types.items() if each.is_float}
        return TernarySourceFields(
            is_immediate=toggle(f"{name} kind", is_immediate, "a register", "an immediate")
            if is_immediate
            else None,
            immediate=Number(f"{name} immediate", (low + 15, low), show=hexadecimal),
            type=_short_type(f"{name} type", type_bits, self._types),
            precision={
                is_float: _type(f"{name} type", modifier_bits, type_bits, values=values)
                for is_float, values in ((False, integers), (True, floats))
            },
            place=self._place(name, low + 2),
            absolute=toggle(f"{name} absolute", modifiers),
            negate=toggle(f"{name} negate", modifiers + 1),
            hstride=_choice(f"{name} horizontal stride", (low + 1, low), values=HORIZONTAL_STRIDES),
            vstride=_choice(f"{name} vertical stride", *vstride, values=(0, 1, 4, 8))
            if vstride
            else None,
            mask=mask_of(
                (low + 15, low), type_bits, modifier_bits, *(vstride or ()), is_immediate or low
            ),
        )
