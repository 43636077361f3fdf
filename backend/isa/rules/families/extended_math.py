"""The `math` instruction."""

from backend.base.wording import one_of
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, MathFunction, Opcode
from backend.isa.rules.analysis import DWORDS, InstructionInfo
from backend.isa.rules.families.operand_types import dword_like, type_faults
from backend.isa.rules.families.other_parts import uneven_grf_split
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import broadcast_source, copy_source, write_through_temporary
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import (
    FROM_GEN8,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    storage_kind,
    targets_between,
    targets_with,
    typed,
)
from backend.isa.targets import GEN7_5, XE2
from backend.isa.types import Type

FAMILY = RuleFamily("Extended math", (Form.BASIC,), lambda info: info.opcode is Opcode.MATH)
NARROW_MATH_CHANNELS = 8


@FAMILY.rule(
    "math-types",
    "Float `math` takes f or hf (hf from gen9 on; df only in `invm` and `rsqtm`). "
    "Integer division reads two d or two ud, and writes a dword.",
    convert,
)
def math_types(info: InstructionInfo) -> Faults:
    if info.is_integer_division:
        yield from _division_type_faults(info)
    else:
        taken = [Type.F]
        if info.target.has_half_math:
            taken.append(Type.HF)
        if info.instruction.function in MACRO_FUNCTIONS:
            taken.append(Type.DF)
        need = f"takes only {one_of(f':{type.suffix}' for type in taken)}"
        yield from type_faults(info, need, lambda _, type: type in taken, lambda _: Type.F)


def _division_type_faults(info: InstructionInfo) -> Faults:
    types = info.source_types
    if not DWORDS.issuperset(info.types.values()):
        need = "takes only :d and :ud"
        # A narrow source follows the other, so that the two end up alike.
        shared = next((type for type in types.values() if type in DWORDS), None)
        yield from type_faults(
            info, need, lambda _, type: type in DWORDS, lambda type: shared or dword_like(type)
        )
    elif len(set(types.values())) > 1:
        yield Fault(
            f"{typed(info, 'src0')} and {typed(info, 'src1')}, "
            "but the sources of a division are both signed or both unsigned",
            "src1",
            better_type=types["src0"],
        )


@FAMILY.rule(
    "math-grf-direct",
    "The register operands of `math` are direct GRFs.",
    copy_source,
    write_through_temporary,
)
def math_grf_direct(info: InstructionInfo) -> Faults:
    for access in info.accesses:
        if not (access.is_direct_grf or access.is_null):
            kind = storage_kind(access.operand)
            yield Fault(f"{access.name} is {kind}, but math takes only direct GRFs", access.name)


@FAMILY.rule(
    "math-same-region",
    "A `math` source that is not scalar has the destination's byte offset and, "
    "outside mixed float, its step.",
    copy_source,
    write_through_temporary,
    targets=FROM_GEN8,
)
def math_same_region(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    if dst is None or dst.is_indirect:
        return
    for source in info.align1_sources:
        if source.is_scalar or source.is_indirect:
            continue
        if source.first_byte != dst.first_byte:
            difference = f"starts at byte {source.first_byte} and dst at byte {dst.first_byte}"
        elif source.byte_stride != dst.byte_stride and not info.is_mixed_float:
            difference = f"{spacing(source)} and dst {spacing(dst)}"
        else:
            continue
        yield Fault(f"{source.name} {difference}, but for math the two must match", source.name)


@FAMILY.rule(
    "math-dst-even-split",
    "A `math` destination that spans two GRFs has half its lanes in each.",
    write_through_temporary,
    split,
)
def math_dst_even_split(info: InstructionInfo) -> Faults:
    return uneven_grf_split(info)


def _too_many_channels(info: InstructionInfo, what: str) -> Faults:
    limit = NARROW_MATH_CHANNELS
    if info.dst and info.exec_size > limit:
        message = f"{what} runs at most {limit} lanes, not {info.exec_size}"
        yield Fault(message, "dst", info.dst.addresses(range(limit, info.exec_size)))


@FAMILY.rule(
    "math-intdiv-simd8",
    "Integer division has at most 8 lanes.",
    split,
    targets=targets_with(MathFunction.IQOT),
)
def math_intdiv_simd8(info: InstructionInfo) -> Faults:
    if info.is_integer_division:
        yield from _too_many_channels(info, "integer division")


@FAMILY.rule(
    "math-half-simd8",
    "`math` on hf has at most 8 lanes.",
    split,
    targets=targets_between("gen9", "xe-lpg"),
)
def math_half_simd8(info: InstructionInfo) -> Faults:
    if Type.HF in info.types.values():
        yield from _too_many_channels(info, "math on :hf")


@FAMILY.rule("math-immediate", "`math` has no immediate.", copy_source, targets=(GEN7_5,))
def math_immediate(info: InstructionInfo) -> Faults:
    for name in info.immediates:
        yield Fault(f"{name} is an immediate, which math on {info.target.name} cannot read", name)


@FAMILY.rule(
    "math-half-scalar",
    "With several lanes, `math` has no scalar hf source.",
    broadcast_source,
    targets=(XE2,),
)
def math_half_scalar(info: InstructionInfo) -> Faults:
    for source in info.placed_sources:
        if source.type is Type.HF and source.is_scalar and info.exec_size > 1:
            need = f"math on {info.target.name} cannot replicate it"
            yield Fault(
                f"{source.name} is one :hf for {info.exec_size} lanes, but {need}", source.name
            )
