"""One- and two-source instructions in Align16 mode. Only decoded bytes can be in it."""

from backend.isa.opcodes import Form
from backend.isa.rules.families.mixed_float import MIXED_FLOAT_CHANNELS
from backend.isa.rules.rule import EVERY_GEN9, GEN8_TO_9, Family, Fault, Faults
from backend.isa.rules.subject import Subject
from backend.isa.rules.wording import one_of, typed

# These name no repairs: the search starts by restating any Align16 instruction in Align1.
FAMILY = Family("Align16", forms=(Form.BASIC,))
ALIGN16_VSTRIDES = (0, 2, 4)


@FAMILY.rule("align16-dst-hstride", "In Align16, the destination's stride is 1.")
def align16_dst_hstride(subject: Subject) -> Faults:
    dst = subject.placed_dst
    if subject.instruction.align16 and dst and dst.operand.stride != 1:
        yield Fault(f"in Align16 dst needs stride 1, not {dst.operand.stride}", "dst")


@FAMILY.rule("align16-vstride", f"In Align16, a vertical stride is {one_of(ALIGN16_VSTRIDES)}.")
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


@FAMILY.rule(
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


@FAMILY.rule(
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
