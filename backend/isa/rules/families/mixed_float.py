"""Instructions that have both f and hf operands."""

from itertools import pairwise

from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Opcode
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.conversions import convert, widen_halves
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.in_place import restride_one_channel
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import FROM_GEN9, Fault, Faults, RuleFamily, targets_between
from backend.isa.targets import GEN8
from backend.isa.types import Type

FAMILY = RuleFamily("Mixed float", applies_to=lambda info: info.is_mixed_float)
MIXED_FLOAT_CHANNELS = 8
_BEFORE_XE2 = targets_between("gen9", "xe-lpg")


def _is_too_wide(info: InstructionInfo) -> bool:
    is_spared = info.opcode is Opcode.MOV and info.target.converts_halves_at_any_width
    return (
        info.exec_size > MIXED_FLOAT_CHANNELS and info.target.usual in _BEFORE_XE2 and not is_spared
    )


@FAMILY.rule(
    "mixed-float-simd16",
    "Mixed float with an f destination has at most 8 lanes. From gen11 on, `mov` may have more.",
    split,
    widen_halves,
    targets=_BEFORE_XE2,
)
def mixed_float_simd16(info: InstructionInfo) -> Faults:
    dst = info.dst
    limit = MIXED_FLOAT_CHANNELS
    if dst and dst.type is Type.F and _is_too_wide(info):
        yield Fault(
            f"with an :hf source and an :f dst, {info.mnemonic} runs at most {limit} lanes, "
            f"not {info.exec_size}",
            "dst",
            dst.addresses(range(limit, info.exec_size)),
        )


@FAMILY.rule(
    "mixed-float-packed-dst",
    "In mixed float with several lanes, an hf destination of stride 1 is 16-byte aligned "
    "and has at most 8 lanes. It may have more in a `mov` from gen11 on, and on xe2.",
    split,
    write_through_temporary,
    convert,
    targets=FROM_GEN9,
)
def mixed_float_packed_dst(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    limit = MIXED_FLOAT_CHANNELS
    if not (dst and dst.type is Type.HF and dst.is_packed):
        return
    if info.exec_size == 1:  # Intel's compiler converts a scalar into any word of a GRF
        return
    what = "a packed :hf dst computed from :f"
    if dst.first_byte % OWORD_BYTES:
        message = f"{what} must be 16-byte aligned, but it starts at byte {dst.first_byte}"
        yield Fault(message, "dst", better_type=Type.F)
    elif _is_too_wide(info):
        message = f"{what} allows at most {limit} lanes, not {info.exec_size}"
        yield Fault(message, "dst", dst.addresses(range(limit, info.exec_size)), Type.F)


@FAMILY.rule(
    "mixed-float-indirect", "Mixed float has no indirect source.", copy_source, targets=FROM_GEN9
)
def mixed_float_indirect(info: InstructionInfo) -> Faults:
    for source in info.sources:
        if source.is_indirect:
            message = f"{source.name} is indirect, which is not allowed where :f and :hf mix"
            yield Fault(message, source.name)


@FAMILY.rule(
    "mixed-float-acc",
    "Mixed float that reads the accumulator, as `mac` does, into an hf destination needs stride 2.",
    restride_one_channel,
    write_through_temporary,
    targets=FROM_GEN9,
)
def mixed_float_acc(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    if dst and dst.type is Type.HF and info.reads_accumulator and dst.operand.stride != 2:
        yield Fault(
            f"this {info.mnemonic} mixes :f and :hf and reads the accumulator, "
            f"so its :hf dst needs stride 2, not {dst.operand.stride}",
            "dst",
        )


@FAMILY.rule(
    "mixed-float-math-stride",
    "Mixed-float `math` needs its hf sources strided, not packed.",
    copy_source,
    convert,
    targets=FROM_GEN9,
)
def mixed_float_math_stride(info: InstructionInfo) -> Faults:
    if info.opcode is not Opcode.MATH:
        return
    for source in info.align1_sources:
        has_neighbours = any(b - a == source.type.size for a, b in pairwise(source.offsets))
        if source.type is Type.HF and has_neighbours:
            yield Fault(
                f"{source.name} is packed :hf, "
                "but math that mixes :f and :hf needs a stride of 2 or more",
                source.name,
                better_type=Type.F,
            )


@FAMILY.rule(
    "mixed-float-unsupported",
    "Only `mov` may mix f and hf.",
    convert,
    targets=(GEN8,),
    confirmed=False,
)
def mixed_float_unsupported(info: InstructionInfo) -> Faults:
    if info.opcode is Opcode.MOV:
        return
    for name, type in info.types.items():
        if type is Type.HF:
            yield Fault(
                f"{name} is :hf beside an :f operand, "
                f"and on {info.target.products} only mov can mix the two",
                name,
                better_type=Type.F,
            )
