"""The sources and modifiers that `mul` takes."""

from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.families.operand_types import dword_like
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import copy_source
from backend.isa.rules.repairs.expansions import multiply_by_halves, multiply_wide
from backend.isa.rules.repairs.guesses import drop_saturation
from backend.isa.rules.repairs.in_place import narrow_immediate, swap_sources
from backend.isa.rules.repairs.modifiers import compare_afterwards
from backend.isa.rules.rule import GEN8_TO_9, Family, Fault, Faults
from backend.isa.rules.subject import DWORDS, QWORDS, Subject
from backend.isa.rules.wording import typed

FAMILY = Family("Multiplication", forms=(Form.BASIC,))


@FAMILY.rule(
    "mul-dword-src0",
    "In a dword times a narrower integer, the dword is src0.",
    narrow_immediate,
    swap_sources,
)
def mul_dword_src0(subject: Subject) -> Faults:
    if subject.opcode is not Opcode.MUL or subject.types.get("src1") not in DWORDS:
        return
    if not subject.types["src0"].is_float and subject.types["src0"].size < 4:
        yield Fault(
            f"{typed(subject, 'src0')} and {typed(subject, 'src1')}, "
            "but mul needs the dword in src0",
            "src1",
        )


@FAMILY.rule(
    "mul-no-qword-src",
    "`mul` has no q or uq source.",
    narrow_immediate,
    multiply_by_halves,
    convert,
    targets=GEN8_TO_9,
)
def mul_no_qword_src(subject: Subject) -> Faults:
    for name, type in subject.source_types.items():
        if subject.opcode is Opcode.MUL and type in QWORDS:
            yield Fault(
                f"{typed(subject, name)}, but mul reads integers of at most 32 bits",
                name,
                better_type=dword_like(type),
            )


@FAMILY.rule(
    "mul-dword-sat-cmod",
    "A `mul` with a dword source and a word or dword destination takes no `(sat)` or condition.",
    multiply_wide,
    compare_afterwards,
    drop_saturation,
)
def mul_dword_sat_cmod(subject: Subject) -> Faults:
    instruction = subject.instruction
    dst = subject.dst
    if subject.opcode is not Opcode.MUL or DWORDS.isdisjoint(subject.source_types.values()):
        return
    if dst is None or dst.type.is_float or dst.type.size not in (2, 4):
        return
    if instruction.saturate or instruction.condition:
        yield Fault(
            f"a mul of a dword into :{dst.type.suffix} drops the product's high bits, "
            f"so it cannot {'saturate' if instruction.saturate else 'set a flag'}",
            "dst",
        )


@FAMILY.rule(
    "mul-int-acc-src",
    "`mul` does not read an integer accumulator (on gen7.5, any accumulator).",
    copy_source,
)
def mul_int_acc_src(subject: Subject) -> Faults:
    for source in subject.sources:
        if subject.opcode is not Opcode.MUL or source.file is not RegisterFile.ACCUMULATOR:
            continue
        if not (source.type.is_float and subject.target.multiplies_float_accumulator):
            yield Fault(
                f"{source.name} is the accumulator, which mul cannot read as :{source.type.suffix}",
                source.name,
            )
