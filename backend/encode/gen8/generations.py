"""Where each generation keeps the fields that moved. Each is told by how it differs from Gen9."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from backend.encode.bitfield import BitRun, Enumerated, Number, hexadecimal, mask_of, toggle
from backend.encode.gen8.layout import (
    END_OF_THREAD_BIT,
    JIP,
    BranchFields,
    DestinationFields,
    FormFields,
    Gen8Layout,
    HeaderFields,
    OperandBits,
    SendLayout,
    SourceFields,
    destination_fields,
    source_fields,
    ternary_fields,
)
from backend.encode.numbering import BRANCH_CONTROL_OPCODES, MATH_FUNCTIONS, OPCODES
from backend.isa.instruction import Option
from backend.isa.opcodes import REGISTER_TARGET_OPCODES, TWO_TARGET_OPCODES, Form, Opcode
from backend.isa.operands import SCALAR, Flag, Region
from backend.isa.printer import format_flag
from backend.isa.targets import Target
from backend.isa.types import Type

_OPCODES = OPCODES | {
    0x0E: Opcode.ROR,
    0x0F: Opcode.ROL,
    0x13: Opcode.F32TO16,
    0x14: Opcode.F16TO32,
}
_PAIR = Region(2, 2, 1)


class _HeaderBits(NamedTuple):
    channel_offset: tuple[BitRun, ...] = ((13, 11),)
    no_mask: int = 34
    flag: BitRun = (33, 32)
    ternary_flag: BitRun = (33, 32)
    no_dependency_clear: int = 9  # NoDDChk is the next
    thread_controls: tuple[Option, ...] = (Option.ATOMIC, Option.SWITCH)
    sends_have_options: bool = True  # other than Breakpoint and EOT
    branch_control_opcodes: frozenset[Opcode] = BRANCH_CONTROL_OPCODES


class _Operands(NamedTuple):
    dst: OperandBits = OperandBits(file=(36, 35), type=(40, 37), sign=47)
    src0: OperandBits = OperandBits(file=(42, 41), type=(46, 43), sign=95)
    src1: OperandBits = OperandBits(file=(90, 89), type=(94, 91), sign=121)
    types: str = "UD D UW W UB B DF F UQ Q HF"
    immediate_types: str = "UD D UW W UV VF V F UQ Q DF HF"


def gen9_layout(target: Target) -> Gen8Layout:
    extended = ((94, 91), (88, 85), (83, 80), (67, 64))
    return Gen8Layout(
        "Gen9",
        _header(_HeaderBits(), target),
        *_operands(_Operands()),
        ternary=ternary_fields((48, 46), (45, 43), "F D UD DF HF", 37, target.mixes_floats),
        send=SendLayout(
            _descriptor((126, 96)), Number("extended descriptor 31:16", *extended, show=hexadecimal)
        ),
        branch=BranchFields(
            JIP,
            Number("UIP", (95, 64), signed=True, show=JIP.show),
            Type.D,
            TWO_TARGET_OPCODES,
            REGISTER_TARGET_OPCODES,
            {Opcode.CALL: _PAIR, Opcode.CALLA: _PAIR},
        ),
        movi_source_count=target.movi_source_count,
    )


def gen8_layout(target: Target) -> Gen8Layout:
    """Sends have shorter descriptors, and three sources cannot mix floats."""
    gen9 = gen9_layout(target)
    return replace(
        gen9,
        title="Gen8",
        header=_header(_HeaderBits(sends_have_options=False), target),
        send=SendLayout(_descriptor((124, 96)), None),
        branch=gen9.branch._replace(call_regions={Opcode.CALL: SCALAR, Opcode.CALLA: _PAIR}),
    )


def gen7_5_layout(target: Target) -> Gen8Layout:
    """Types have three bits, so all operands' files and types fit the second dword."""
    header = _HeaderBits(
        channel_offset=((13, 12), 47),
        no_mask=9,
        flag=(90, 89),
        ternary_flag=(34, 33),
        no_dependency_clear=10,
        sends_have_options=False,
        branch_control_opcodes=frozenset(),
    )
    operands = _Operands(
        dst=OperandBits(file=(33, 32), type=(36, 34), sign=None),
        src0=OperandBits(file=(38, 37), type=(41, 39), sign=None),
        src1=OperandBits(file=(43, 42), type=(46, 44), sign=None),
        types="UD D UW W UB B DF F",
        immediate_types="UD D UW W UV VF V F",
    )
    return Gen8Layout(
        "Gen7.5",
        _header(header, target),
        *_operands(operands),
        ternary=ternary_fields((45, 44), (43, 42), "F D UD DF", 36, target.mixes_floats),
        send=SendLayout(_descriptor((124, 96)), None),
        branch=BranchFields(
            Number("JIP", (111, 96), unit=8, signed=True, show=JIP.show),
            Number("UIP", (127, 112), unit=8, signed=True, show=JIP.show),
            Type.W,
            TWO_TARGET_OPCODES - {Opcode.ELSE},
            REGISTER_TARGET_OPCODES - {Opcode.BRD, Opcode.BRC},
            {Opcode.CALL: _PAIR, Opcode.CALLA: _PAIR},
        ),
        movi_source_count=target.movi_source_count,
    )


def gen11_layout(target: Target) -> Gen8Layout:
    """Align16 is gone, and the types have new numbers: even q and df, which no chip has."""
    gen9 = gen9_layout(target)
    header = _HeaderBits(thread_controls=(Option.ATOMIC, Option.SWITCH, Option.NO_PREEMPTION))
    dst, sources = _operands(
        _Operands(
            types="UD D UW W UB B UQ Q HF F DF", immediate_types="UD D UW W UV V UQ Q HF F DF VF"
        )
    )
    call_regions = {Opcode.CALL: Region(2, 4, 1), Opcode.CALLA: SCALAR}
    return replace(
        gen9,
        title="Gen11",
        header=_header(header, target),
        dst=dst,
        sources=sources,
        ternary=None,
        branch=gen9.branch._replace(call_regions=call_regions),
    )


def _descriptor(bits: BitRun) -> Number:
    return Number("message descriptor", bits, show="0x{:08X}".format)


def _operands(bits: _Operands) -> tuple[DestinationFields, tuple[SourceFields, SourceFields]]:
    src0 = source_fields(0, bits.src0, bits.types, bits.immediate_types)
    src1 = source_fields(1, bits.src1, bits.types, bits.immediate_types)
    return destination_fields(bits.dst, bits.types), (src0, src1)


def _header(bits: _HeaderBits, target: Target) -> HeaderFields:
    opcodes = {raw: each for raw, each in _OPCODES.items() if each in target.opcodes}
    functions = {raw: each for raw, each in MATH_FUNCTIONS.items() if each in target.math_functions}
    channel_offset = Number("lane offset", *bits.channel_offset, unit=4, show="M{}".format)
    return HeaderFields(
        Enumerated("opcode", (6, 0), values=opcodes, show=lambda each: each.mnemonic),
        Enumerated("math function", (27, 24), values=functions, show=lambda each: each.mnemonic),
        channel_offset,
        toggle("ignore mask (W)", bits.no_mask),
        _forms(bits),
        bits.branch_control_opcodes,
        target.has_align16,
        mask_of(127, (34, 0)) | channel_offset.mask | mask_of(bits.flag),
    )


def _forms(bits: _HeaderBits) -> Mapping[Form, FormFields]:
    """Bit 28 means something else in each form."""
    thread_control: Enumerated[Option | None] = Enumerated(
        "thread control",
        (15, 14),
        values=dict(enumerate((None, *bits.thread_controls))),
        show=lambda option: option or "normal",
    )
    stop = {Option.BREAKPOINT: toggle("Breakpoint", 30)}
    options = stop | {
        Option.NO_DEPENDENCY_CLEAR: toggle("NoDDClr", bits.no_dependency_clear),
        Option.NO_DEPENDENCY_CHECK: toggle("NoDDChk", bits.no_dependency_clear + 1),
    }
    plain = FormFields(_flag(bits.flag), options, thread_control)
    basic = plain._replace(options=options | {Option.ACCUMULATOR_WRITE: toggle("AccWrEn", 28)})
    ends = {Option.END_OF_THREAD: END_OF_THREAD_BIT}
    send = FormFields(plain.flag, stop | ends, None)
    if bits.sends_have_options:
        no_dependency = {Option.NO_SOURCE_DEPENDENCY: toggle("NoSrcDepSet", 28)}
        send = plain._replace(options=options | ends | no_dependency)
    return {
        Form.BASIC: basic,
        Form.TERNARY: basic._replace(flag=_flag(bits.ternary_flag)),
        Form.SEND: send,
        Form.BRANCH: plain,
        Form.BARE: plain,
    }


def _flag(bits: BitRun) -> Enumerated[Flag]:
    values = {raw: Flag(*divmod(raw, 2)) for raw in range(4)}
    return Enumerated("flag", bits, values=values, show=format_flag)
