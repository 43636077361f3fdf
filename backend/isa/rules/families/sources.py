"""What may stand as a source: null, the accumulator and immediates."""

from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form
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
from backend.isa.rules.repairs.expansions import move_address
from backend.isa.rules.repairs.in_place import (
    choose_first_address,
    narrow_immediate,
    read_zero,
    restride_one_channel,
    swap_sources,
)
from backend.isa.rules.rule import COMPUTING_FORMS, GEN8_TO_9, Fault, Faults, RuleFamily, spacing
from backend.isa.types import Type, integer_type

SOURCES = RuleFamily("Sources and immediates")


@SOURCES.rule(
    "src-null",
    "null is not a source, except as the second payload of `sends`.",
    read_zero,
    forms=(*COMPUTING_FORMS, Form.SEND),
)
def src_null(info: InstructionInfo) -> Faults:
    for source in info.sources:
        is_second_payload = info.opcode.form is Form.SEND and source.name == "src1"
        if source.is_null and not is_second_payload:
            yield Fault(f"{source.name} is null, which has no value to read", source.name)


@SOURCES.rule("acc-src0-only", "An explicit accumulator source is src0.", swap_sources, copy_source)
def acc_src0_only(info: InstructionInfo) -> Faults:
    for source in info.sources:
        if source.file is RegisterFile.ACCUMULATOR and source.name != "src0":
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
    targets=GEN8_TO_9,
)
def imm64_one_src(info: InstructionInfo) -> Faults:
    for name, immediate in info.immediates.items():
        if immediate.type.size == 8 and len(info.source_types) > 1:
            yield Fault(
                f"{name} is a 64-bit immediate, which fills the bits that a second source needs",
                name,
            )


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
INDIRECT_OFFSETS = range(-512, 512)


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


@INDIRECT.rule("indirect-offset", "The offset of an indirect operand is -512 to 511.", move_address)
def indirect_offset(info: InstructionInfo) -> Faults:
    for access in info.accesses:
        if isinstance(access.register, Indirect) and access.register.offset not in INDIRECT_OFFSETS:
            yield Fault(
                f"{access.name} adds {access.register.offset} to its address, but only "
                f"{INDIRECT_OFFSETS[0]} to {INDIRECT_OFFSETS[-1]} can be encoded",
                access.name,
            )
