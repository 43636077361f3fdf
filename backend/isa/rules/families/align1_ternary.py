"""Three sources from Gen11 on, where they have strides, and the opcodes that came since."""

from collections.abc import Collection

from backend.base.wording import one_of
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import RegisterFile, ternary_region
from backend.isa.regions import HORIZONTAL_STRIDES, TERNARY_DST_BYTES
from backend.isa.rules.analysis import DWORDS, QWORDS, InstructionInfo
from backend.isa.rules.families.operand_types import dword_like, modified_factors, type_faults
from backend.isa.rules.repairs import stand_ins
from backend.isa.rules.repairs.conversions import (
    convert,
    modify_beforehand,
    reinterpret_as_integers,
)
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import compare_then_select, multiply_then_add
from backend.isa.rules.repairs.in_place import (
    choose_stride,
    narrow_immediate,
    restride_one_channel,
    reword_region,
    swap_factors,
)
from backend.isa.rules.rule import (
    FROM_GEN11,
    FROM_XE,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    storage_kind,
    targets_with,
    typed,
)
from backend.isa.types import Type

THREE_SOURCES = RuleFamily(
    "Three sources, from Gen11 on", (Form.TERNARY,), lambda info: info.is_align1_ternary
)
_DST_STRIDES = (1, 2)
_WORDS = frozenset({Type.W, Type.UW})


@THREE_SOURCES.rule(
    "ternary-registers",
    "The register operands of a 3-source instruction are direct GRFs. dst and src1 may be the "
    "accumulator; from xe-lp on so may src0, and dst may be null; from xe-lpg on, src2 too.",
    swap_factors,
    copy_source,
    write_through_temporary,
    targets=FROM_GEN11,
)
def ternary_registers(info: InstructionInfo) -> Faults:
    target = info.target
    for access in info.accesses:
        is_accumulator = access.file is RegisterFile.ACCUMULATOR
        if access.is_direct_grf or (is_accumulator and access.name in target.ternary_accumulators):
            continue
        if not (access.is_null and (access.name != "dst" or target.has_null_ternary_dst)):
            kind = storage_kind(access.operand)
            message = f"{access.name} is {kind}, which {info.mnemonic} cannot have there"
            yield Fault(message, access.name)


@THREE_SOURCES.rule(
    "ternary-immediate",
    "Either src0 or src2 of a 3-source instruction may be an immediate, of 16 bits.",
    narrow_immediate,
    swap_factors,
    copy_source,
    targets=FROM_GEN11,
)
def ternary_immediate(info: InstructionInfo) -> Faults:
    for name, immediate in info.immediates.items():
        type = immediate.type
        if name == "src1":
            yield Fault("src1 is an immediate, but of three sources only src0 or src2 can be", name)
        elif type.size > 2 or type.is_vector:
            need = f"{info.mnemonic} has room only for :w, :uw or :hf"
            yield Fault(f"{name} is a :{type.suffix} immediate, but {need}", name)
        elif name == "src2" and "src0" in info.immediates:
            yield Fault("src0 and src2 are both immediates, but only one of them can be", name)


@THREE_SOURCES.rule(
    "ternary-strides",
    "A 3-source destination has stride 1 or 2. src0 and src1 are `<V;H>`, with V 0, 1, 4 or 8 "
    "(on gen11, 2 in place of 1) and a width of V / H. src2 has one stride, of 0, 1, 2 or 4.",
    restride_one_channel,
    reword_region,
    copy_source,
    write_through_temporary,
    choose_stride,
    targets=FROM_GEN11,
)
def ternary_strides(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    if dst and dst.operand.stride > max(_DST_STRIDES):
        need = f"{info.mnemonic} needs stride {one_of(_DST_STRIDES)}"
        yield Fault(f"dst has stride {dst.operand.stride}, but {need}", "dst")
    vstrides = info.target.ternary_vstrides
    for source in info.placed_sources:
        name = source.name
        region = source.operand.region
        if name == "src2":
            if region.step not in HORIZONTAL_STRIDES:
                need = f"it has one stride, of {one_of(HORIZONTAL_STRIDES)} elements"
                yield Fault(f"src2 {spacing(source)}, but {need}", name)
        elif region.vstride is None or region.vstride not in vstrides:
            need = f"{info.mnemonic} on {info.target.name} takes {one_of(vstrides)}"
            yield Fault(f"{name} has a vertical stride of {region.vstride or 0}, but {need}", name)
        elif region.hstride not in HORIZONTAL_STRIDES:
            need = f"only {one_of(HORIZONTAL_STRIDES)} can be encoded"
            yield Fault(f"{name} has a horizontal stride of {region.hstride}, but {need}", name)
        elif region != (implied := ternary_region(region.vstride, region.hstride)):
            need = f"with three sources its strides imply {implied.width}"
            yield Fault(f"{name} has a width of {region.width}, but {need}", name)


@THREE_SOURCES.rule(
    "ternary-dst-align",
    "A 3-source destination is 8-byte aligned; from xe-hpg on, 2-byte aligned.",
    write_through_temporary,
    targets=FROM_GEN11,
)
def ternary_dst_align(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    alignment = TERNARY_DST_BYTES if info.target.aligns_ternary_dst else 2
    if dst and dst.first_byte % alignment:
        need = f"{info.mnemonic} on {info.target.name} needs it {alignment}-byte aligned"
        yield Fault(f"dst starts at byte {dst.first_byte}, but {need}", "dst")


@THREE_SOURCES.rule(
    "ternary-src2-aligned",
    "A src2 that is not scalar has the destination's byte offset and, outside mixed float, "
    "its step.",
    swap_factors,
    copy_source,
    write_through_temporary,
    targets=FROM_GEN11,
)
def ternary_src2_aligned(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    source = info.source("src2")
    if not (dst and source in info.placed_sources) or source is None or source.is_scalar:
        return
    if source.first_byte != dst.first_byte:
        difference = f"starts at byte {source.first_byte} and dst at byte {dst.first_byte}"
    elif source.byte_stride != dst.byte_stride and not info.is_mixed_float:
        difference = f"{spacing(source)} and dst {spacing(dst)}"
    else:
        return
    yield Fault(f"src2 {difference}, but with three sources the two must match", "src2")


OPCODE_TYPES = RuleFamily("The types of later opcodes")


def _only_of(info: InstructionInfo, types: Collection[Type], need: str) -> Faults:
    return type_faults(info, need, lambda _, type: type in types, dword_like)


@OPCODE_TYPES.rule(
    "mad-types",
    "The operands of `mad` are all floats or all integers. Of integers, dst is a word or a dword, "
    "no source has 64 bits, and src2 is no dword.",
    narrow_immediate,
    swap_factors,
    multiply_then_add,
    convert,
    targets=FROM_GEN11,
)
def mad_types(info: InstructionInfo) -> Faults:
    types = info.types
    if info.opcode is not Opcode.MAD:
        return
    if any(type.is_float for type in types.values()):
        need = "takes only floats or only integers"
        yield from type_faults(info, need, lambda _, type: type.is_float, lambda _: Type.F)
    elif types["dst"].size == 1 or not QWORDS.isdisjoint(types.values()):
        yield from _only_of(info, _WORDS | DWORDS, "of integers takes words and dwords")
    elif types["src2"] in DWORDS:
        need = "mad multiplies by at most 16 bits there; a dword goes in src1"
        yield Fault(f"{typed(info, 'src2')}, but {need}", "src2")


@OPCODE_TYPES.rule(
    "mad-word-modifier",
    "In a `mad` on dwords with a narrower factor, neither factor takes a modifier.",
    modify_beforehand,
    multiply_then_add,
    targets=FROM_XE,
)
def mad_word_modifier(info: InstructionInfo) -> Faults:
    if info.opcode is Opcode.MAD:
        yield from modified_factors(info, ("src1", "src2"))


@OPCODE_TYPES.rule(
    "csel-types",
    "The operands of `csel` are all f, all hf, all dwords or all words.",
    compare_then_select,
    targets=FROM_GEN11,
)
def csel_types(info: InstructionInfo) -> Faults:
    if info.opcode is not Opcode.CSEL:
        return
    kinds = {(type.is_float, type.size) for type in info.types.values()}
    if len(kinds) > 1 or info.types["dst"].size not in (2, 4):
        need = "csel takes all :f, all :hf, all dwords or all words"
        yield Fault(f"{typed(info, *info.types)}, but {need}", "dst")


@OPCODE_TYPES.rule(
    "rotate-types",
    "`rol` and `ror` take words and dwords, and on xe2 qwords.",
    stand_ins.shift_both_ways,
    convert,
    targets=targets_with(Opcode.ROL),
)
def rotate_types(info: InstructionInfo) -> Faults:
    if info.opcode in (Opcode.ROL, Opcode.ROR):
        yield from _only_of(info, _WORDS | DWORDS | QWORDS, "takes only integers wider than a byte")


@OPCODE_TYPES.rule(
    "add3-bfn-types",
    "`add3` and `bfn` take words and dwords.",
    reinterpret_as_integers,
    stand_ins.add_twice,
    stand_ins.combine_bits,
    convert,
    targets=targets_with(Opcode.ADD3),
)
def add3_bfn_types(info: InstructionInfo) -> Faults:
    if info.opcode in (Opcode.ADD3, Opcode.BFN):
        yield from _only_of(info, _WORDS | DWORDS, "takes only words and dwords")


@OPCODE_TYPES.rule(
    "dp4a-operands",
    "`dp4a` takes dwords, and at most one of src0 and src1 is the accumulator.",
    convert,
    copy_source,
    targets=targets_with(Opcode.DP4A),
)
def dp4a_operands(info: InstructionInfo) -> Faults:
    if info.opcode is not Opcode.DP4A:
        return
    yield from _only_of(info, DWORDS, "takes only :d and :ud, which hold four bytes each")
    in_accumulator = {each.name for each in info.sources if each.file is RegisterFile.ACCUMULATOR}
    if in_accumulator >= {"src0", "src1"}:
        yield Fault("src0 and src1 are both the accumulator, but in dp4a only one may be", "src1")


@OPCODE_TYPES.rule(
    "srnd-types",
    "`srnd` rounds f to hf, or hf to bf8.",
    targets=targets_with(Opcode.SRND),
)
def srnd_types(info: InstructionInfo) -> Faults:
    roundings = ((Type.F, Type.HF), (Type.HF, Type.BF8))
    if info.opcode is Opcode.SRND and (info.types["src0"], info.types["dst"]) not in roundings:
        need = "srnd rounds only :f to :hf, or :hf to :bf8"
        yield Fault(f"{typed(info, 'dst', 'src0')}, but {need}", "dst")
