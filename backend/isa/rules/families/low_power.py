"""Broxton's and Gemini Lake's limits on 64-bit work, which includes dword times dword."""

from backend.isa.instruction import Option
from backend.isa.opcodes import Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import move_as_dwords
from backend.isa.rules.repairs.in_place import narrow_immediate, reword_region
from backend.isa.rules.rule import Family, Fault, Faults
from backend.isa.rules.subject import DEPENDENCY_HINTS, DWORDS, Subject
from backend.isa.rules.wording import spacing, storage_kind
from backend.isa.targets import GEN9_LP

FAMILY = Family("64-bit work on low-power parts")


def _wide_work(subject: Subject) -> str | None:
    """What makes this a 64-bit instruction, if anything does."""
    if any(type.size == 8 for type in subject.types.values()):
        return f"a 64-bit instruction on {subject.target.name}"
    if subject.opcode is Opcode.MUL and DWORDS.issuperset(subject.source_types.values()):
        return f"a mul of two dwords on {subject.target.name}"
    return None


@FAMILY.rule(
    "lp-64bit-region",
    "With a 64-bit type or a dword times dword `mul`, a source that is not scalar has a vertical "
    "stride of width times horizontal stride, and the destination's offset and step, "
    "which is a multiple of 8 bytes.",
    reword_region,
    narrow_immediate,
    move_as_dwords,
    copy_source,
    write_through_temporary,
    targets=(GEN9_LP,),
)
def lp_64bit_region(subject: Subject) -> Faults:
    work = _wide_work(subject)
    dst = subject.align1_dst
    for source in subject.align1_sources:
        if not work or source.is_scalar or source.is_indirect:
            continue
        name = source.name
        region = source.operand.region
        row = region.width * region.hstride
        if dst and dst.operand.stride * dst.type.size % 8:
            yield Fault(f"{work} needs a step of 8 bytes or more, but dst {spacing(dst)}", "dst")
            return
        if region.vstride != row:
            need = f"a vertical stride of width * horizontal stride = {row}"
            yield Fault(f"{work} needs {need} in {name}, not {region.vstride}", name)
        elif dst is None:
            if region.hstride * source.type.size % 8:
                need = "a step of 8 bytes or more"
                yield Fault(f"{work} needs {need}, but {name} {spacing(source)}", name)
        elif source.step != dst.step:
            found = f"{name} {spacing(source)} and dst {spacing(dst)}"
            yield Fault(f"{work} needs equal steps, but {found}", name)
        elif source.first_byte != dst.first_byte and not dst.is_indirect:
            found = f"{name} starts at byte {source.first_byte} and dst at byte {dst.first_byte}"
            yield Fault(f"{work} needs equal offsets, but {found}", name)


@FAMILY.rule(
    "lp-64bit-indirect",
    "With a 64-bit type or a dword times dword `mul`, no operand is indirect.",
    move_as_dwords,
    copy_source,
    write_through_temporary,
    targets=(GEN9_LP,),
)
def lp_64bit_indirect(subject: Subject) -> Faults:
    for access in subject.accesses:
        if access.is_indirect and (work := _wide_work(subject)):
            yield Fault(f"{access.name} is indirect, which {work} does not allow", access.name)


@FAMILY.rule(
    "lp-64bit-arf",
    "With a 64-bit type or a dword times dword `mul`, no architecture register but null is used, "
    "so neither is `mac` or AccWrEn.",
    copy_source,
    write_through_temporary,
    targets=(GEN9_LP,),
)
def lp_64bit_arf(subject: Subject) -> Faults:
    work = _wide_work(subject)
    if not work:
        return
    for access in subject.accesses:
        if access.file not in (RegisterFile.GRF, RegisterFile.NULL):
            kind = storage_kind(access.operand)
            yield Fault(f"{access.name} is {kind}, which {work} cannot use", access.name)
    if subject.opcode is Opcode.MAC:
        yield Fault(f"mac reads the accumulator, which {work} cannot use")
    elif Option.ACCUMULATOR_WRITE in subject.instruction.options:
        yield Fault(f"AccWrEn writes the accumulator, which {work} cannot use")


@FAMILY.rule(
    "lp-64bit-depctrl",
    "With a 64-bit type or a dword times dword `mul`, neither NoDDClr nor NoDDChk is used.",
    targets=(GEN9_LP,),  # it needs no repair, as every suggestion leaves these hints out
)
def lp_64bit_depctrl(subject: Subject) -> Faults:
    hints = sorted(subject.instruction.options & DEPENDENCY_HINTS)
    if hints and (work := _wide_work(subject)):
        yield Fault(f"{work} cannot use {' or '.join(hints)}")
