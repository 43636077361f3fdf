"""Limits that Skylake lacks: those of the generations before it, and of the low-power parts."""

from backend.base.wording import counted
from backend.isa.instruction import Option
from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.analysis import DEPENDENCY_HINTS, DWORDS, InstructionInfo
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import move_as_dwords
from backend.isa.rules.repairs.in_place import narrow_immediate, reword_region
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import Fault, Faults, RuleFamily, spacing, storage_kind
from backend.isa.targets import GEN7_5, GEN8, GEN9_LP

SPLITS = RuleFamily("Operands that span two GRFs, before Skylake", forms=(Form.BASIC,))
_ORDINALS = ("first", "second")


@SPLITS.rule(
    "src-dst-span-mismatch",
    "If the destination spans two GRFs then so does each source, and each destination GRF is fed "
    "from one source GRF. Scalars are exempt, as is a packed word src0 going to packed dwords.",
    split,
    copy_source,
    write_through_temporary,
    targets=(GEN7_5,),
)
def src_dst_span_mismatch(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    if dst is None or dst.is_indirect or dst.grf_count != 2:
        return
    products = info.target.products
    for source in info.align1_sources:
        if source.is_scalar or source.is_indirect:
            continue
        packed_words = source.is_packed and source.type.size == 2 and not source.type.is_float
        widens = source.name == "src0" and packed_words and dst.is_packed and dst.type.size == 4
        pairs = enumerate(zip(source.grfs, dst.grfs, strict=True))
        strays = [lane for lane, (read, written) in pairs if read != written]
        if source.grf_count == 1 and not widens:
            message = (
                f"dst spans two GRFs and {source.name} only one, but on {products} it must span two"
            )
            yield Fault(message, source.name)
        elif source.grf_count == 2 and strays:
            yield Fault(
                f"lane {strays[0]} reads the {_ORDINALS[source.grfs[strays[0]]]} GRF of "
                f"{source.name} and writes the {_ORDINALS[dst.grfs[strays[0]]]} of dst, "
                f"but on {products} first goes to first and second to second",
                source.name,
                source.addresses(strays),
            )


def uneven_grf_split(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    if dst is None or dst.is_indirect or dst.grf_count != 2:
        return
    first = dst.grfs.count(0)
    half = info.exec_size // 2
    if first != half:
        yield Fault(
            f"dst has {counted(first, 'lane')} in its first GRF and "
            f"{info.exec_size - first} in its second, but needs {half} in each",
            "dst",
            dst.addresses(range(min(first, half), max(first, half))),
        )


@SPLITS.rule(
    "dst-even-split",
    "A destination that spans two GRFs has half its lanes in each.",
    split,
    write_through_temporary,
    targets=(GEN7_5, GEN8),
)
def dst_even_split(info: InstructionInfo) -> Faults:
    return uneven_grf_split(info)


@SPLITS.rule(
    "dst-oword-split",
    "With a source that spans two GRFs, a destination in one GRF lies in one 16-byte half of it, "
    "or is split evenly between the halves.",
    split,
    write_through_temporary,
    targets=(GEN7_5, GEN8),
)
def dst_oword_split(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    wide = [s.name for s in info.align1_sources if not s.is_indirect and s.grf_count == 2]
    if not wide or dst is None or dst.is_indirect or dst.grf_count != 1:
        return
    lower = sum(position % info.target.grf_bytes < OWORD_BYTES for position in dst.positions)
    upper = info.exec_size - lower
    if lower and upper and lower != upper:
        yield Fault(
            f"dst has {counted(lower, 'lane')} in the lower half of its GRF and {upper} in the "
            f"upper, but as {wide[0]} spans two GRFs it must split evenly or keep to one half",
            "dst",
        )


# Broxton's and Gemini Lake's limits on 64-bit work, which includes dword times dword.

LOW_POWER = RuleFamily("64-bit work on low-power parts")


def _wide_work(info: InstructionInfo) -> str | None:
    """What makes this a 64-bit instruction, if anything does."""
    if any(type.size == 8 for type in info.types.values()):
        return f"a 64-bit instruction on {info.target.name}"
    if info.opcode is Opcode.MUL and DWORDS.issuperset(info.source_types.values()):
        return f"a mul of two dwords on {info.target.name}"
    return None


@LOW_POWER.rule(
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
def lp_64bit_region(info: InstructionInfo) -> Faults:
    work = _wide_work(info)
    dst = info.align1_dst
    for source in info.align1_sources:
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
        elif source.byte_stride != dst.byte_stride:
            found = f"{name} {spacing(source)} and dst {spacing(dst)}"
            yield Fault(f"{work} needs equal steps, but {found}", name)
        elif source.first_byte != dst.first_byte and not dst.is_indirect:
            found = f"{name} starts at byte {source.first_byte} and dst at byte {dst.first_byte}"
            yield Fault(f"{work} needs equal offsets, but {found}", name)


@LOW_POWER.rule(
    "lp-64bit-indirect",
    "With a 64-bit type or a dword times dword `mul`, no operand is indirect.",
    move_as_dwords,
    copy_source,
    write_through_temporary,
    targets=(GEN9_LP,),
)
def lp_64bit_indirect(info: InstructionInfo) -> Faults:
    for access in info.accesses:
        if access.is_indirect and (work := _wide_work(info)):
            yield Fault(f"{access.name} is indirect, which {work} does not allow", access.name)


@LOW_POWER.rule(
    "lp-64bit-arf",
    "With a 64-bit type or a dword times dword `mul`, no architecture register but null is used, "
    "so neither is `mac` or AccWrEn.",
    copy_source,
    write_through_temporary,
    targets=(GEN9_LP,),
)
def lp_64bit_arf(info: InstructionInfo) -> Faults:
    work = _wide_work(info)
    if not work:
        return
    for access in info.accesses:
        if access.file not in (RegisterFile.GRF, RegisterFile.NULL):
            kind = storage_kind(access.operand)
            yield Fault(f"{access.name} is {kind}, which {work} cannot use", access.name)
    if info.opcode is Opcode.MAC:
        yield Fault(f"mac reads the accumulator, which {work} cannot use")
    elif Option.ACCUMULATOR_WRITE in info.instruction.options:
        yield Fault(f"AccWrEn writes the accumulator, which {work} cannot use")


@LOW_POWER.rule(
    "lp-64bit-depctrl",
    "With a 64-bit type or a dword times dword `mul`, neither NoDDClr nor NoDDChk is used.",
    targets=(GEN9_LP,),  # it needs no repair, as every suggestion leaves these hints out
)
def lp_64bit_depctrl(info: InstructionInfo) -> Faults:
    hints = sorted(info.instruction.options & DEPENDENCY_HINTS)
    if hints and (work := _wide_work(info)):
        yield Fault(f"{work} cannot use {' or '.join(hints)}")
