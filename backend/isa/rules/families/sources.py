"""What may stand as a source: null, the accumulator and immediates."""

from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Indirect, RegisterFile
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import (
    SKIPPING_CHANNELS,
    SKIPPING_STRIDE,
    copy_source,
    copy_vector,
    write_through_temporary,
)
from backend.isa.rules.repairs.expansions import build_from_dwords, move_address
from backend.isa.rules.repairs.in_place import (
    choose_first_address,
    narrow_immediate,
    read_zero,
    restride_one_channel,
    swap_sources,
)
from backend.isa.rules.rule import (
    COMPUTING_FORMS,
    WITH_64_BITS,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    targets_between,
)
from backend.isa.targets import GEN7_5
from backend.isa.types import Type, integer_type

SOURCES = RuleFamily("Sources and immediates")


@SOURCES.rule(
    "src-null",
    "null is not a source, except as the second payload of a send or the unused src1 of `movi`. "
    "From xe-lp on, an instruction with no result may read it.",
    read_zero,
    forms=(*COMPUTING_FORMS, Form.SEND),
)
def src_null(info: InstructionInfo) -> Faults:
    has_no_result = info.dst is not None and info.dst.is_null and not info.uses_flag
    if has_no_result and info.target.has_scoreboard and info.opcode.form is not Form.SEND:
        return  # Intel's compiler fills a pipe with these
    for source in info.sources:
        may_be_absent = info.opcode.form is Form.SEND or info.opcode is Opcode.MOVI
        if source.is_null and not (may_be_absent and source.name == "src1"):
            yield Fault(f"{source.name} is null, which has no value to read", source.name)


@SOURCES.rule(
    "acc-src0-only",
    "An explicit accumulator source is src0. Three sources have their own rule from gen11 on.",
    swap_sources,
    copy_source,
    targets=targets_between("gen7.5", "xe-lp"),
)
def acc_src0_only(info: InstructionInfo) -> Faults:
    for source in info.sources:
        is_misplaced = source.name != "src0" and not info.is_align1_ternary
        if source.file is RegisterFile.ACCUMULATOR and is_misplaced:
            yield Fault(f"{source.name} is the accumulator, but only src0 may be", source.name)


@SOURCES.rule(
    "imm-last-src", "Of two sources, only src1 may be an immediate.", swap_sources, copy_source
)
def imm_last_src(info: InstructionInfo) -> Faults:
    if len(info.source_types) == 2 and "src0" in info.immediates:
        yield Fault("src0 is an immediate, but of two sources only src1 can be one", "src0")


@SOURCES.rule(
    "imm64-one-src",
    "A 64-bit immediate needs a 1-source instruction.",
    narrow_immediate,
    copy_source,
    targets=tuple(each for each in WITH_64_BITS if each is not GEN7_5),
)
def imm64_one_src(info: InstructionInfo) -> Faults:
    for name, immediate in info.immediates.items():
        if immediate.type.size == 8 and len(info.source_types) > 1:
            yield Fault(
                f"{name} is a 64-bit immediate, which fills the bits that a second source needs",
                name,
            )


@SOURCES.rule(
    "imm64-unsupported", "There are no 64-bit immediates.", build_from_dwords, targets=(GEN7_5,)
)
def imm64_unsupported(info: InstructionInfo) -> Faults:
    for name, immediate in info.immediates.items():
        if immediate.type.size == 8:
            yield Fault(f"{name} is a 64-bit immediate, which {info.target.name} lacks", name)


@SOURCES.rule("imm-byte", "There are no byte immediates.", convert)
def imm_byte(info: InstructionInfo) -> Faults:
    for name, immediate in info.immediates.items():
        if immediate.type.size == 1:
            word = integer_type(2, immediate.type.is_signed)
            yield Fault(
                f"{name} is a :{immediate.type.suffix} immediate, "
                f"but the narrowest that can be encoded is :{word.suffix}",
                name,
                better_type=word,
            )


def _vector_type(info: InstructionInfo) -> Type | None:
    return next((i.type for i in info.immediates.values() if i.type.is_vector), None)


@SOURCES.rule(
    "vector-imm-align",
    "With a v, uv or vf immediate, the destination is 16-byte aligned.",
    copy_vector,
    write_through_temporary,
)
def vector_imm_align(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    vector = _vector_type(info)
    if dst and vector and dst.first_byte % OWORD_BYTES:
        yield Fault(
            f"a :{vector.suffix} immediate needs a 16-byte aligned dst, "
            f"but it starts at byte {dst.first_byte}",
            "dst",
        )


@SOURCES.rule(
    "vector-imm-stride",
    "The destination steps by 4 bytes with a vf immediate, and by 2 with v or uv. "
    "Up to 4 lanes may step by 4, and then get every second element.",
    restride_one_channel,
    copy_vector,
    write_through_temporary,
)
def vector_imm_stride(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    vector = _vector_type(info)
    if not (dst and vector) or dst.byte_stride == vector.size:
        return
    if dst.byte_stride != SKIPPING_STRIDE or info.exec_size > SKIPPING_CHANNELS:
        yield Fault(
            f"a :{vector.suffix} immediate needs a dst that steps by {vector.size} bytes, "
            f"but it {spacing(dst)}",
            "dst",
        )


# Operands addressed through a0.

INDIRECT = RuleFamily("Indirect addressing")


@INDIRECT.rule(
    "indirect-vxh-src0",
    "Only src0 may use one address for each row (`<W,H>`).",
    swap_sources,
    copy_source,
)
def indirect_vxh_src0(info: InstructionInfo) -> Faults:
    for source in info.sources:
        if source.is_indirect and source.rows_have_addresses and source.name != "src0":
            message = f"{source.name} takes an address for each row, which only src0 may do"
            yield Fault(message, source.name)


@INDIRECT.rule(
    "indirect-addr-count",
    "An operand's addresses end by a0.15 (on gen7.5, a0.7).",
    choose_first_address,
    confirmed=False,
)
def indirect_addr_count(info: InstructionInfo) -> Faults:
    for access in info.accesses:
        if not isinstance(access.register, Indirect):
            continue
        last = access.register.address + access.address_count - 1
        if last >= info.target.address_words:
            yield Fault(
                f"{access.name} takes its last address from a0.{last}, "
                f"but a0 ends at a0.{info.target.address_words - 1}",
                access.name,
            )


@INDIRECT.rule(
    "indirect-offset",
    "The offset of an indirect operand is -512 to 511 (on xe2, -1024 to 1023).",
    move_address,
)
def indirect_offset(info: InstructionInfo) -> Faults:
    offsets = info.target.indirect_offsets
    for access in info.accesses:
        if isinstance(access.register, Indirect) and access.register.offset not in offsets:
            yield Fault(
                f"{access.name} adds {access.register.offset} to its address, but only "
                f"{offsets[0]} to {offsets[-1]} can be encoded",
                access.name,
            )
