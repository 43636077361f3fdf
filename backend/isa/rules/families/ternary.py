"""Instructions with three sources, and the Align16 mode in which they are encoded."""

from backend.base.wording import one_of
from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form, Opcode
from backend.isa.rules.families.mixed_float import MIXED_FLOAT_CHANNELS
from backend.isa.rules.families.operand_types import type_faults
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import broadcast_source, copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import multiply_then_add
from backend.isa.rules.repairs.in_place import choose_stride, restride_one_channel, reword_region
from backend.isa.rules.rule import (
    EVERY_GEN9,
    GEN8_TO_9,
    Family,
    Fault,
    Faults,
    spacing,
    storage_kind,
    typed,
)
from backend.isa.rules.subject import Subject
from backend.isa.types import Type

THREE_SOURCES = Family("Three sources", forms=(Form.TERNARY,))


@THREE_SOURCES.rule(
    "ternary-grf-only",
    "The operands of a 3-source instruction are direct GRFs: "
    "no immediate, accumulator or indirect operand.",
    copy_source,
    write_through_temporary,
)
def ternary_grf_only(subject: Subject) -> Faults:
    for name, operand in subject.operands.items():
        access = subject.access(name)
        if access is None or not access.is_direct_grf:
            yield Fault(
                f"{name} is {storage_kind(operand)}, but {subject.mnemonic} takes only direct GRFs",
                name,
            )


@THREE_SOURCES.rule(
    "ternary-region",
    "A 3-source destination is packed, and each source is packed or one replicated element.",
    restride_one_channel,
    reword_region,
    copy_source,
    write_through_temporary,
    choose_stride,
)
def ternary_region(subject: Subject) -> Faults:
    dst = subject.placed_dst
    if dst and not dst.is_packed:
        yield Fault(
            f"dst has stride {dst.operand.stride}, but {subject.mnemonic} needs stride 1", "dst"
        )
    for source in subject.placed_sources:
        region = source.operand.region
        if not (region.is_scalar or (region.is_packed and region.width)):
            is_misspelt = source.is_packed or source.is_scalar
            yield Fault(
                f"{source.name} {'has an unusual region' if is_misspelt else spacing(source)}, "
                f"but {subject.mnemonic} reads only packed elements or a single one",
                source.name,
            )


@THREE_SOURCES.rule(
    "ternary-64bit-scalar",
    "With several channels, a 3-source instruction has no scalar source of 64 bits: "
    "replication works only up to 32.",
    broadcast_source,
)
def ternary_64bit_scalar(subject: Subject) -> Faults:
    if subject.exec_size == 1:
        return
    for source in subject.placed_sources:
        if source.type.size == 8 and source.is_scalar:
            yield Fault(
                f"{source.name} is one :{source.type.suffix} for {subject.exec_size} channels, but "
                f"{subject.mnemonic} cannot replicate 64 bits: most would read other data",
                source.name,
            )


@THREE_SOURCES.rule(
    "ternary-align",
    "With several channels, a 3-source destination and each packed source are 16-byte aligned.",
    copy_source,
    write_through_temporary,
)
def ternary_align(subject: Subject) -> Faults:
    if subject.exec_size == 1:
        return
    for access in subject.accesses:
        if not access.is_null and not access.is_scalar and access.first_byte % OWORD_BYTES:
            yield Fault(
                f"{access.name} starts at byte {access.first_byte}, "
                f"but {subject.mnemonic} needs it 16-byte aligned",
                access.name,
            )


@THREE_SOURCES.rule(
    "ternary-types",
    "The operands of a 3-source instruction share one type, except that f and hf may mix "
    "(not on gen8). `mad` takes only floats.",
    multiply_then_add,
    convert,
    targets=GEN8_TO_9,
)
def ternary_types(subject: Subject) -> Faults:
    types = subject.types
    if subject.opcode in (Opcode.MAD, Opcode.MADM) and not all(t.is_float for t in types.values()):
        yield from type_faults(
            subject, "takes only floats", lambda _, type: type.is_float, lambda _: Type.F
        )
        return
    if not types or (subject.target.mixes_floats and set(types.values()) == {Type.F, Type.HF}):
        return
    widest = max(types, key=lambda name: types[name].size)
    for name, type in types.items():
        if type is not types[widest]:
            yield Fault(
                f"{typed(subject, name)} and {typed(subject, widest)}, "
                f"but the operands of {subject.mnemonic} must share one type",
                name,
                better_type=types[widest],
            )


# One- and two-source instructions in Align16 mode. Only decoded bytes can be in it.

# These name no repairs: the search starts by restating any Align16 instruction in Align1.
ALIGN16 = Family("Align16", forms=(Form.BASIC,))
ALIGN16_VSTRIDES = (0, 2, 4)


@ALIGN16.rule("align16-dst-hstride", "In Align16, the destination's stride is 1.")
def align16_dst_hstride(subject: Subject) -> Faults:
    dst = subject.placed_dst
    if subject.instruction.align16 and dst and dst.operand.stride != 1:
        yield Fault(f"in Align16 dst needs stride 1, not {dst.operand.stride}", "dst")


@ALIGN16.rule("align16-vstride", f"In Align16, a vertical stride is {one_of(ALIGN16_VSTRIDES)}.")
def align16_vstride(subject: Subject) -> Faults:
    for source in subject.placed_sources:
        vstride = source.operand.region.vstride
        if subject.instruction.align16 and vstride not in ALIGN16_VSTRIDES:
            found = "none" if vstride is None else vstride
            yield Fault(
                f"in Align16 a vertical stride is {one_of(ALIGN16_VSTRIDES)}, "
                f"but {source.name} has {found}",
                source.name,
            )


@ALIGN16.rule(
    "align16-qword-dst",
    "In Align16, a 64-bit destination with a narrower source allows at most 2 channels.",
    targets=GEN8_TO_9,
)
def align16_qword_dst(subject: Subject) -> Faults:
    dst = subject.dst
    if not (subject.instruction.align16 and dst and dst.type.size == 8):
        return
    narrow = [name for name, type in subject.source_types.items() if type.size < 8]
    if narrow and subject.exec_size > 2:
        yield Fault(
            f"{typed(subject, 'dst')} and {typed(subject, narrow[0])}, "
            f"which Align16 allows for at most 2 channels, not {subject.exec_size}",
            "dst",
            dst.addresses(range(2, subject.exec_size)),
        )


@ALIGN16.rule(
    "align16-mixed-float",
    "Mixed float in Align16 has vertical strides of 4 and at most 8 channels, "
    "and does not read the accumulator.",
    targets=EVERY_GEN9,
)
def align16_mixed_float(subject: Subject) -> Faults:
    if not (subject.instruction.align16 and subject.is_mixed_float):
        return
    what = "mixing :f and :hf in Align16"
    for source in subject.placed_sources:
        if source.operand.region.vstride != 4:
            yield Fault(f"{what} needs {source.name} packed, with vertical stride 4", source.name)
    if subject.exec_size > MIXED_FLOAT_CHANNELS:
        limit = MIXED_FLOAT_CHANNELS
        yield Fault(f"{what} allows at most {limit} channels, not {subject.exec_size}", "dst")
    if subject.reads_accumulator:
        yield Fault(f"{what} rules out reading the accumulator")
