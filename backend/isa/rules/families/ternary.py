"""Instructions with three sources, and the Align16 mode in which they are encoded."""

from backend.base.wording import one_of
from backend.isa.messages import OWORD_BYTES
from backend.isa.opcodes import Form, Opcode
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.families.mixed_float import MIXED_FLOAT_CHANNELS
from backend.isa.rules.families.operand_types import type_faults
from backend.isa.rules.repairs.conversions import convert
from backend.isa.rules.repairs.copies import broadcast_source, copy_source, write_through_temporary
from backend.isa.rules.repairs.expansions import multiply_then_add
from backend.isa.rules.repairs.in_place import choose_stride, restride_one_channel, reword_region
from backend.isa.rules.rule import (
    EVERY_GEN9,
    GEN8_TO_9,
    UP_TO_GEN9,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    storage_kind,
    typed,
)
from backend.isa.targets import GEN8
from backend.isa.types import Type

THREE_SOURCES = RuleFamily("Three sources, up to Gen9", forms=(Form.TERNARY,))


@THREE_SOURCES.rule(
    "ternary-grf-only",
    "The operands of a 3-source instruction are direct GRFs: "
    "no immediate, accumulator or indirect operand.",
    copy_source,
    write_through_temporary,
    targets=UP_TO_GEN9,
)
def ternary_grf_only(info: InstructionInfo) -> Faults:
    for name, operand in info.operands.items():
        access = info.access(name)
        if access is None or not access.is_direct_grf:
            yield Fault(
                f"{name} is {storage_kind(operand)}, but {info.mnemonic} takes only direct GRFs",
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
    targets=UP_TO_GEN9,
)
def ternary_region(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    if dst and not dst.is_packed:
        yield Fault(
            f"dst has stride {dst.operand.stride}, but {info.mnemonic} needs stride 1", "dst"
        )
    for source in info.placed_sources:
        region = source.operand.region
        if not (region.is_scalar or (region.is_packed and region.width)):
            is_misspelt = source.is_packed or source.is_scalar
            yield Fault(
                f"{source.name} {'has an unusual region' if is_misspelt else spacing(source)}, "
                f"but {info.mnemonic} reads only packed elements or a single one",
                source.name,
            )


@THREE_SOURCES.rule(
    "ternary-64bit-scalar",
    "With several lanes, a 3-source instruction has no scalar source of 64 bits: "
    "replication works only up to 32.",
    broadcast_source,
    targets=UP_TO_GEN9,
)
def ternary_64bit_scalar(info: InstructionInfo) -> Faults:
    if info.exec_size == 1:
        return
    for source in info.placed_sources:
        if source.type.size == 8 and source.is_scalar:
            yield Fault(
                f"{source.name} is one :{source.type.suffix} for {info.exec_size} lanes, but "
                f"{info.mnemonic} cannot replicate 64 bits: most would read other data",
                source.name,
            )


@THREE_SOURCES.rule(
    "ternary-align",
    "With several lanes, a 3-source destination and each packed source are 16-byte aligned.",
    copy_source,
    write_through_temporary,
    targets=UP_TO_GEN9,
)
def ternary_align(info: InstructionInfo) -> Faults:
    if info.exec_size == 1:
        return
    for access in info.accesses:
        if not access.is_null and not access.is_scalar and access.first_byte % OWORD_BYTES:
            yield Fault(
                f"{access.name} starts at byte {access.first_byte}, "
                f"but {info.mnemonic} needs it 16-byte aligned",
                access.name,
            )


@THREE_SOURCES.rule(
    "ternary-half-source",
    "With several lanes, an hf source of a 3-source instruction is packed and starts a GRF: "
    "replication takes a pair of halves, and an offset gives wrong values.",
    broadcast_source,
    copy_source,
    targets=(GEN8,),
)
def ternary_half_source(info: InstructionInfo) -> Faults:
    for source in info.placed_sources if info.exec_size > 1 else ():
        if source.type is not Type.HF:
            continue
        if source.is_scalar:
            problem = f"{info.mnemonic} on {info.target.name} would replicate a pair of halves"
            yield Fault(f"{source.name} is one :hf, but {problem}", source.name)
        elif source.first_byte:
            need = f"halves for {info.mnemonic} on {info.target.name} must start a GRF"
            yield Fault(
                f"{source.name} starts at byte {source.first_byte}, but {need}", source.name
            )


@THREE_SOURCES.rule(
    "ternary-types",
    "The operands of a 3-source instruction share one type, except that f and hf may mix "
    "(not on gen8). `mad` takes only floats.",
    multiply_then_add,
    convert,
    targets=UP_TO_GEN9,
)
def ternary_types(info: InstructionInfo) -> Faults:
    types = info.types
    if info.opcode in (Opcode.MAD, Opcode.MADM) and not all(t.is_float for t in types.values()):
        yield from type_faults(
            info, "takes only floats", lambda _, type: type.is_float, lambda _: Type.F
        )
        return
    if not types or (info.target.mixes_floats and set(types.values()) == {Type.F, Type.HF}):
        return
    widest = max(types, key=lambda name: types[name].size)
    for name, type in types.items():
        if type is not types[widest]:
            yield Fault(
                f"{typed(info, name)} and {typed(info, widest)}, "
                f"but the operands of {info.mnemonic} must share one type",
                name,
                better_type=types[widest],
            )


# One- and two-source instructions in Align16 mode. Only decoded bytes can be in it.

# These name no repairs: the search starts by restating any Align16 instruction in Align1.
ALIGN16 = RuleFamily("Align16", (Form.BASIC,), lambda info: info.instruction.align16 is not None)
ALIGN16_VSTRIDES = (0, 2, 4)


@ALIGN16.rule(
    "align16-dst-hstride", "In Align16, the destination's stride is 1.", targets=UP_TO_GEN9
)
def align16_dst_hstride(info: InstructionInfo) -> Faults:
    dst = info.placed_dst
    if dst and dst.operand.stride != 1:
        yield Fault(f"in Align16 dst needs stride 1, not {dst.operand.stride}", "dst")


@ALIGN16.rule(
    "align16-vstride",
    f"In Align16, a vertical stride is {one_of(ALIGN16_VSTRIDES)}.",
    targets=UP_TO_GEN9,
)
def align16_vstride(info: InstructionInfo) -> Faults:
    for source in info.placed_sources:
        vstride = source.operand.region.vstride
        if vstride not in ALIGN16_VSTRIDES:
            found = "none" if vstride is None else vstride
            yield Fault(
                f"in Align16 a vertical stride is {one_of(ALIGN16_VSTRIDES)}, "
                f"but {source.name} has {found}",
                source.name,
            )


@ALIGN16.rule(
    "align16-qword-dst",
    "In Align16, a 64-bit destination with a narrower source allows at most 2 lanes.",
    targets=GEN8_TO_9,
)
def align16_qword_dst(info: InstructionInfo) -> Faults:
    dst = info.dst
    if not (dst and dst.type.size == 8):
        return
    narrow = [name for name, type in info.source_types.items() if type.size < 8]
    if narrow and info.exec_size > 2:
        yield Fault(
            f"{typed(info, 'dst')} and {typed(info, narrow[0])}, "
            f"which Align16 allows for at most 2 lanes, not {info.exec_size}",
            "dst",
            dst.addresses(range(2, info.exec_size)),
        )


@ALIGN16.rule(
    "align16-mixed-float",
    "Mixed float in Align16 has vertical strides of 4 and at most 8 lanes, "
    "and does not read the accumulator.",
    targets=EVERY_GEN9,
)
def align16_mixed_float(info: InstructionInfo) -> Faults:
    if not info.is_mixed_float:
        return
    what = "mixing :f and :hf in Align16"
    for source in info.placed_sources:
        if source.operand.region.vstride != 4:
            yield Fault(f"{what} needs {source.name} packed, with vertical stride 4", source.name)
    if info.exec_size > MIXED_FLOAT_CHANNELS:
        limit = MIXED_FLOAT_CHANNELS
        yield Fault(f"{what} allows at most {limit} lanes, not {info.exec_size}", "dst")
    if info.reads_accumulator:
        yield Fault(f"{what} rules out reading the accumulator")
