"""Which types an opcode takes, and which may meet in one instruction."""

from collections.abc import Callable, Sequence

from backend.isa.opcodes import LOGIC_OPCODES, Form, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.analysis import DWORDS, QWORDS, InstructionInfo
from backend.isa.rules.repairs.conversions import (
    compare_afterwards,
    convert,
    modify_beforehand,
    reinterpret_as_integers,
    widen_modified,
)
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import (
    compare_then_select,
    multiply_by_halves,
    multiply_wide,
)
from backend.isa.rules.repairs.in_place import (
    drop_saturation,
    move_negation,
    narrow_immediate,
    restride_one_channel,
    swap_sources,
)
from backend.isa.rules.repairs.qwords import multiply_by_words
from backend.isa.rules.rule import (
    FROM_GEN8,
    FROM_GEN11,
    FROM_XE,
    GEN8_TO_9,
    WITH_64_BITS,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    typed,
)
from backend.isa.targets import GEN7_5
from backend.isa.types import Type, integer_type

TYPES = RuleFamily("Types")
_WITH_HALVES_AND_64_BITS = tuple(each for each in WITH_64_BITS if Type.HF in each.types)

INTEGER_ONLY = LOGIC_OPCODES | {Opcode.SHL, Opcode.SHR, Opcode.ASR, Opcode.AVG}
FLOAT_ONLY = frozenset(
    {Opcode.RNDD, Opcode.RNDE, Opcode.RNDU, Opcode.RNDZ, Opcode.FRC, Opcode.LRP, Opcode.CSEL}
)
DWORD_ONLY = frozenset({Opcode.ADDC, Opcode.SUBB, Opcode.MACH, Opcode.MACL}) | {
    Opcode.BFE,
    Opcode.BFI1,
    Opcode.BFI2,
    Opcode.BFREV,
}
BIT_COUNTS = frozenset({Opcode.LZD, Opcode.CBIT, Opcode.FBL, Opcode.FBH})

# Where Intel's compiler reads a byte for a 64-bit result.
_BYTES_BESIDE_QWORDS = {
    Opcode.SEL: ("src0", "src1"),
    Opcode.SHL: ("src1",),
    Opcode.SHR: ("src1",),
    Opcode.ASR: ("src1",),
}


def dword_like(type: Type) -> Type:
    return integer_type(4, type.is_signed or type.is_float)


def _conversion_faults(
    info: InstructionInfo, is_narrow: Callable[[Type], bool], between: Callable[[Type], Type]
) -> Faults:
    """Conversions between a narrow type and a 64-bit one, which must go by a type in between."""
    if info.dst is None:
        return
    for name, type in info.source_types.items():
        for narrow, wide in ((name, info.dst.type), ("dst", type)):
            if is_narrow(info.types[narrow]) and wide.size == 8:
                middle = between(info.types[narrow])
                yield Fault(
                    f"{name} is :{type.suffix} and dst is :{info.dst.type.suffix}, but no "
                    f"instruction converts between the two; go by way of :{middle.suffix}",
                    narrow,
                    better_type=middle,
                )


@TYPES.rule(
    "byte-64bit-convert",
    "Nothing converts directly between a byte type and q, uq or df. "
    "A shift's count and the sources of a `sel` into q or uq may still be bytes.",
    convert,
    targets=WITH_64_BITS,
)
def byte_64bit_convert(info: InstructionInfo) -> Faults:
    exempt = _BYTES_BESIDE_QWORDS.get(info.opcode, ()) if info.types.get("dst") in QWORDS else ()
    faults = _conversion_faults(info, lambda type: type.size == 1, dword_like)
    return (fault for fault in faults if fault.operand not in exempt)


@TYPES.rule(
    "half-64bit-convert",
    "Nothing converts directly between hf and q, uq or df.",
    convert,
    targets=_WITH_HALVES_AND_64_BITS,
)
def half_64bit_convert(info: InstructionInfo) -> Faults:
    return _conversion_faults(info, lambda type: type is Type.HF, lambda _: Type.F)


@TYPES.rule(
    "half-int-dst",
    "Between hf and an integer, the destination is dword-aligned and steps by 4 bytes.",
    restride_one_channel,
    write_through_temporary,
    targets=FROM_GEN8,
)
def half_int_dst(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    sources = info.source_types.values()
    if dst is None:
        return
    to_half = dst.type is Type.HF and any(not type.is_float for type in sources)
    from_half = not dst.type.is_float and Type.HF in sources
    if not (to_half or from_half):
        return
    conversion = f"converting {'an integer to :hf' if to_half else ':hf to an integer'}"
    if dst.byte_stride != 4:
        yield Fault(f"{conversion} needs a dst that steps by 4 bytes, but it {spacing(dst)}", "dst")
    elif dst.first_byte % 4:
        message = f"{conversion} needs a dword-aligned dst, but it starts at byte {dst.first_byte}"
        yield Fault(message, "dst")


@TYPES.rule(
    "src-int-float-mix",
    "The sources are all integers or all floats, but for the lane mask of `smov`.",
    convert,
)
def src_int_float_mix(info: InstructionInfo) -> Faults:
    if info.opcode is Opcode.CSEL and info.is_align1_ternary:
        return  # csel-types says more
    floats = [name for name, type in info.source_types.items() if type.is_float]
    for name, type in info.source_types.items():
        if floats and not type.is_float:
            yield Fault(
                f"{typed(info, name)} and {typed(info, floats[0])}, "
                "but integer and float sources cannot mix",
                name,
                better_type=Type.DF if info.types[floats[0]] is Type.DF else Type.F,
            )


@TYPES.rule(
    "df-no-mix",
    "Except in `mov` and `smov`, if one operand is df then all are.",
    convert,
    targets=WITH_64_BITS,
)
def df_no_mix(info: InstructionInfo) -> Faults:
    doubles = [name for name, type in info.types.items() if type is Type.DF]
    if not doubles or info.opcode in (Opcode.MOV, Opcode.SMOV):
        return
    for name in info.types:
        if name not in doubles:
            yield Fault(
                f"{typed(info, name)} and {typed(info, doubles[0])}, "
                "but only mov can mix :df with another type",
                name,
                better_type=Type.DF,
            )


def type_faults(
    info: InstructionInfo,
    need: str,
    accepts: Callable[[str, Type], bool],
    better: Callable[[Type], Type],
) -> Faults:
    """One fault, at the first operand whose type is not accepted, that names them all."""
    wrong = [name for name, type in info.types.items() if not accepts(name, type)]
    if wrong:
        message = f"{info.mnemonic} {need}, but {typed(info, *wrong)}"
        yield Fault(message, wrong[0], better_type=better(info.types[wrong[0]]))


@TYPES.rule(
    "int-only-op",
    "`and`, `or`, `xor`, `not`, the shifts and `avg` take integer types.",
    reinterpret_as_integers,
    convert,
)
def int_only_op(info: InstructionInfo) -> Faults:
    if info.opcode in INTEGER_ONLY:
        yield from type_faults(
            info, "takes only integers", lambda _, type: not type.is_float, dword_like
        )


@TYPES.rule(
    "float-only-op",
    "`rndd`, `rnde`, `rndu`, `rndz`, `frc`, `lrp` and, before gen11, `csel` take only f.",
    compare_then_select,
    convert,
)
def float_only_op(info: InstructionInfo) -> Faults:
    if info.opcode in FLOAT_ONLY and not info.is_align1_ternary:
        yield from type_faults(
            info, "takes only :f", lambda _, type: type in (Type.F, Type.VF), lambda _: Type.F
        )


@TYPES.rule(
    "dword-only-op",
    "`addc`, `subb`, `mach`, `macl`, `bfe`, `bfi1`, `bfi2` and `bfrev` take dwords; "
    "from gen11 on, src1 of the first two may be a word. "
    "`lzd`, `cbit`, `fbl` and `fbh` write a dword from an integer no wider.",
    convert,
)
def dword_only_op(info: InstructionInfo) -> Faults:
    def suits_a_count(name: str, type: Type) -> bool:
        return type in DWORDS or (name != "dst" and not type.is_float and type.size < 4)

    def is_wide_enough(name: str, type: Type) -> bool:
        carries = info.opcode in (Opcode.ADDC, Opcode.SUBB) and info.target.carries_from_words
        # Three sources have room only for an immediate of 16 bits.
        may_be_word = (
            name in info.immediates if info.is_align1_ternary else carries and name == "src1"
        )
        return type in DWORDS or (may_be_word and type in (Type.W, Type.UW))

    if info.opcode in DWORD_ONLY:
        yield from type_faults(info, "takes only :d and :ud", is_wide_enough, dword_like)
    elif info.opcode in BIT_COUNTS:
        need = "needs a :d or :ud dst and an integer source of up to 4 bytes"
        yield from type_faults(info, need, suits_a_count, dword_like)


# The sources and modifiers that `mul` takes.

MULTIPLICATION = RuleFamily("Multiplication", (Form.BASIC,), lambda info: info.opcode is Opcode.MUL)


@MULTIPLICATION.rule(
    "mul-dword-src0",
    "In a dword times a narrower integer, the dword is src0.",
    narrow_immediate,
    swap_sources,
)
def mul_dword_src0(info: InstructionInfo) -> Faults:
    src0 = info.types.get("src0")
    if info.types.get("src1") in DWORDS and src0 and not src0.is_float and src0.size < 4:
        yield Fault(
            f"{typed(info, 'src0')} and {typed(info, 'src1')}, but mul needs the dword in src0",
            "src1",
        )


@MULTIPLICATION.rule(
    "mul-no-qword-src",
    "`mul` has no q or uq source.",
    narrow_immediate,
    multiply_by_halves,
    convert,
    targets=GEN8_TO_9,
)
def mul_no_qword_src(info: InstructionInfo) -> Faults:
    for name, type in info.source_types.items():
        if type in QWORDS:
            yield Fault(
                f"{typed(info, name)}, but mul reads integers of at most 32 bits",
                name,
                better_type=dword_like(type),
            )


@MULTIPLICATION.rule(
    "mul-dword-dword",
    "`mul` multiplies a dword by at most 16 bits. On gen7.5, two dwords may start a `mach`.",
    narrow_immediate,
    multiply_by_words,
    targets=(GEN7_5, *FROM_GEN11),
)
def mul_dword_dword(info: InstructionInfo) -> Faults:
    into_accumulator = info.dst is not None and info.dst.file is RegisterFile.ACCUMULATOR
    if into_accumulator and not info.target.has_align1_ternary:
        return
    if DWORDS.issuperset(info.source_types.values()):
        need = f"mul on {info.target.name} reads only 16 bits of src1"
        yield Fault(f"{typed(info, 'src0', 'src1')}, but {need}", "src1")


@MULTIPLICATION.rule(
    "mul-word-modifier",
    "In a dword times a narrower integer, neither factor takes a modifier.",
    modify_beforehand,
    move_negation,
    widen_modified,
    targets=FROM_XE,
)
def mul_word_modifier(info: InstructionInfo) -> Faults:
    return modified_factors(info, ("src0", "src1"))


def modified_factors(info: InstructionInfo, names: Sequence[str]) -> Faults:
    """Wa_1604601757."""
    types = [info.types[name] for name in names if name in info.types]
    has_dword = info.dst and not info.dst.type.is_float and info.execution_size == 4
    if not (has_dword and any(type.size < 4 and not type.is_float for type in types)):
        return
    for source in info.sources:
        if source.name in names and source.operand.is_modified:
            need = "a product of a dword and a narrower integer takes none"
            yield Fault(f"{source.name} has a modifier, but {need}", source.name)


@MULTIPLICATION.rule(
    "mul-dword-sat-cmod",
    "A `mul` with a dword source and a word or dword destination takes no `(sat)` or condition.",
    multiply_wide,
    compare_afterwards,
    drop_saturation,
)
def mul_dword_sat_cmod(info: InstructionInfo) -> Faults:
    instruction = info.instruction
    dst = info.dst
    if DWORDS.isdisjoint(info.source_types.values()):
        return
    if dst is None or dst.type.is_float or dst.type.size not in (2, 4):
        return
    if instruction.saturate or instruction.condition:
        yield Fault(
            f"a mul of a dword into :{dst.type.suffix} drops the product's high bits, "
            f"so it cannot {'saturate' if instruction.saturate else 'set a flag'}",
            "dst",
        )


@MULTIPLICATION.rule(
    "mul-int-acc-src",
    "`mul` does not read an integer accumulator (on gen7.5, any accumulator).",
    copy_source,
)
def mul_int_acc_src(info: InstructionInfo) -> Faults:
    for source in info.sources:
        is_allowed = source.type.is_float and info.target.multiplies_float_accumulator
        if source.file is RegisterFile.ACCUMULATOR and not is_allowed:
            yield Fault(
                f"{source.name} is the accumulator, which mul cannot read as :{source.type.suffix}",
                source.name,
            )
