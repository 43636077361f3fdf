"""What may stand as a source: null, the accumulator and immediates."""

from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form
from backend.isa.operands import RegisterFile
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.guesses import read_zero
from backend.isa.rules.repairs.in_place import narrow_immediate, restride_one_channel, swap_sources
from backend.isa.rules.repairs.vectors import SKIPPING_CHANNELS, SKIPPING_STEP, copy_vector
from backend.isa.rules.rule import COMPUTING_FORMS, GEN8_TO_9, Family, Fault, Faults
from backend.isa.rules.subject import Subject
from backend.isa.rules.wording import spacing
from backend.isa.types import Type, integer_type

FAMILY = Family("Sources and immediates")


@FAMILY.rule(
    "src-null",
    "null is not a source, except as the second payload of `sends`.",
    read_zero,
    forms=(*COMPUTING_FORMS, Form.SEND),
)
def src_null(subject: Subject) -> Faults:
    for source in subject.sources:
        is_second_payload = subject.opcode.form is Form.SEND and source.name == "src1"
        if source.is_null and not is_second_payload:
            yield Fault(f"{source.name} is null, which has no value to read", source.name)


@FAMILY.rule("acc-src0-only", "An explicit accumulator source is src0.", swap_sources, copy_source)
def acc_src0_only(subject: Subject) -> Faults:
    for source in subject.sources:
        if source.file is RegisterFile.ACCUMULATOR and source.name != "src0":
            yield Fault(f"{source.name} is the accumulator, but only src0 may be", source.name)


@FAMILY.rule(
    "imm-last-src", "Of two sources, only src1 may be an immediate.", swap_sources, copy_source
)
def imm_last_src(subject: Subject) -> Faults:
    if len(subject.source_types) == 2 and "src0" in subject.immediates:
        yield Fault("src0 is an immediate, but of two sources only src1 can be one", "src0")


@FAMILY.rule(
    "imm64-one-src",
    "A 64-bit immediate needs a 1-source instruction.",
    narrow_immediate,
    copy_source,
    targets=GEN8_TO_9,
)
def imm64_one_src(subject: Subject) -> Faults:
    for name, immediate in subject.immediates.items():
        if immediate.type.size == 8 and len(subject.source_types) > 1:
            yield Fault(
                f"{name} is a 64-bit immediate, which fills the bits that a second source needs",
                name,
            )


@FAMILY.rule("imm-byte", "There are no byte immediates.", convert)
def imm_byte(subject: Subject) -> Faults:
    for name, immediate in subject.immediates.items():
        if immediate.type.size == 1:
            word = integer_type(2, immediate.type.is_signed)
            yield Fault(
                f"{name} is a :{immediate.type.suffix} immediate, "
                f"but the narrowest that can be encoded is :{word.suffix}",
                name,
                better_type=word,
            )


def _vector_type(subject: Subject) -> Type | None:
    return next((i.type for i in subject.immediates.values() if i.type.is_vector), None)


@FAMILY.rule(
    "vector-imm-align",
    "With a v, uv or vf immediate, the destination is 16-byte aligned.",
    copy_vector,
    write_through_temporary,
)
def vector_imm_align(subject: Subject) -> Faults:
    dst = subject.align1_dst
    vector = _vector_type(subject)
    if dst and vector and dst.first_byte % OWORD_BYTES:
        yield Fault(
            f"a :{vector.suffix} immediate needs a 16-byte aligned dst, "
            f"but it starts at byte {dst.first_byte}",
            "dst",
        )


@FAMILY.rule(
    "vector-imm-stride",
    "The destination steps by 4 bytes with a vf immediate, and by 2 with v or uv. "
    "Up to 4 channels may step by 4, and then get every second element.",
    restride_one_channel,
    copy_vector,
    write_through_temporary,
)
def vector_imm_stride(subject: Subject) -> Faults:
    dst = subject.align1_dst
    vector = _vector_type(subject)
    if not (dst and vector) or dst.step == vector.size:
        return
    if dst.step != SKIPPING_STEP or subject.exec_size > SKIPPING_CHANNELS:
        yield Fault(
            f"a :{vector.suffix} immediate needs a dst that steps by {vector.size} bytes, "
            f"but it {spacing(dst)}",
            "dst",
        )
