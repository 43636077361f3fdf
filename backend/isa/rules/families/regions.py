"""The shape of a region, and how far an operand may reach."""

from dataclasses import replace

from backend.base.wording import counted, one_of
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Region, Register
from backend.isa.printer import format_operand
from backend.isa.regions import (
    DST_STRIDES,
    HORIZONTAL_STRIDES,
    VERTICAL_STRIDES,
    WIDTHS,
    is_raw_byte_move,
)
from backend.isa.rules.analysis import AnyAccess, InstructionInfo, OperandAccess
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.in_place import (
    carry_subregister,
    choose_stride,
    move_into_bounds,
    narrow_immediate,
    restride_one_channel,
    reword_region,
)
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import EVERY_FORM, Fault, Faults, RuleFamily
from backend.isa.types import Type

REGIONS = RuleFamily("Regions")
MAX_SPAN = 2  # GRFs


@REGIONS.rule(
    "width-le-exec-size", "A source's width is at most the execution size.", reword_region
)
def width_le_exec_size(info: InstructionInfo) -> Faults:
    for source in info.align1_sources:
        width = source.operand.region.width
        if width > info.exec_size:
            yield Fault(
                f"{source.name} has a width of {width}, "
                f"but the instruction runs only {counted(info.exec_size, 'lane')}",
                source.name,
            )


@REGIONS.rule(
    "vstride-single-row",
    "If the width equals the execution size and the horizontal stride is not 0, "
    "the vertical stride is their product.",
    reword_region,
)
def vstride_single_row(info: InstructionInfo) -> Faults:
    for source in info.align1_sources:
        region = source.operand.region
        row = region.width * region.hstride
        if region.width == info.exec_size and row and region.vstride not in (row, None):
            yield Fault(
                f"one row of {source.name} serves every lane, so its vertical stride must be "
                f"width * horizontal stride = {row}, not {region.vstride}",
                source.name,
            )


_SPELT_BY_INTEL = Region(4, 1, 4)  # its compiler takes the low word of each qword this way


@REGIONS.rule(
    "width1-hstride0",
    "A width of 1 needs a horizontal stride of 0. A `mov` may also read `<4;1,4>`.",
    reword_region,
)
def width1_hstride0(info: InstructionInfo) -> Faults:
    for source in info.align1_sources:
        region = source.operand.region
        is_exempt = info.opcode is Opcode.MOV and region == _SPELT_BY_INTEL
        if region.width == 1 and region.hstride and not is_exempt:
            yield Fault(
                f"{source.name} has a width of 1, "
                f"so its horizontal stride must be 0, not {region.hstride}",
                source.name,
            )


@REGIONS.rule(
    "scalar-region", "With one lane and a width of 1, the vertical stride is 0.", reword_region
)
def scalar_region(info: InstructionInfo) -> Faults:
    for source in info.align1_sources:
        region = source.operand.region
        if info.exec_size == 1 and region.width == 1 and region.vstride:
            yield Fault(
                f"{source.name} has a width of 1 and only one lane runs, "
                f"so its vertical stride must be 0, not {region.vstride}",
                source.name,
            )


@REGIONS.rule("broadcast-width1", "If both strides are 0, the width is 1.", reword_region)
def broadcast_width1(info: InstructionInfo) -> Faults:
    for source in info.align1_sources:
        region = source.operand.region
        if region.vstride == 0 and region.hstride == 0 and region.width != 1:
            yield Fault(
                f"both strides of {source.name} are 0, so every lane reads the same element "
                f"and its width must be 1, not {region.width}",
                source.name,
            )


@REGIONS.rule(
    "row-crosses-grf",
    "Each row of a source lies in one GRF: only the vertical stride may move to the next.",
    reword_region,
    split,
    copy_source,
)
def row_crosses_grf(info: InstructionInfo) -> Faults:
    for source in info.placed_sources if info.is_align1_ternary else info.align1_sources:
        width = max(source.operand.region.width, 1)
        grfs = source.grfs
        strays = [lane for lane, grf in enumerate(grfs) if grf != grfs[lane - lane % width]]
        if strays:
            yield Fault(
                f"a row of {source.name} runs into the next GRF at lane {strays[0]}, "
                f"but each row of {width} elements must lie in one GRF",
                source.name,
                source.addresses(strays),
            )


@REGIONS.rule(
    "region-encoding",
    f"A vertical stride is {one_of(VERTICAL_STRIDES)}; a width is {one_of(WIDTHS)}; "
    f"a horizontal stride is {one_of(HORIZONTAL_STRIDES)}.",
    reword_region,
    restride_one_channel,
    split,
    copy_source,
    write_through_temporary,
    choose_stride,
)
def region_encoding(info: InstructionInfo) -> Faults:
    def unless_among(name: str, part: str, value: int, values: tuple[int, ...]) -> Faults:
        if value not in values:
            message = f"{name} has a {part} of {value}, but only {one_of(values)} can be encoded"
            yield Fault(message, name)

    if info.align1_dst and info.align1_dst.operand.stride:  # 0 has a rule of its own
        yield from unless_among("dst", "stride", info.align1_dst.operand.stride, DST_STRIDES)
    for source in info.align1_sources:
        name = source.name
        region = source.operand.region
        if region.vstride is not None:
            yield from unless_among(name, "vertical stride", region.vstride, VERTICAL_STRIDES)
        elif not source.is_indirect:
            yield Fault(
                f"{name} has no vertical stride, which only an indirect source may omit", name
            )
        yield from unless_among(name, "width", region.width, WIDTHS)
        yield from unless_among(name, "horizontal stride", region.hstride, HORIZONTAL_STRIDES)


@REGIONS.rule(
    "subreg-range", "A subregister starts inside its GRF.", carry_subregister, forms=EVERY_FORM
)
def subreg_range(info: InstructionInfo) -> Faults:
    target = info.target
    for access in info.accesses:
        if isinstance(access.register, Register) and access.offsets[0] >= target.grf_bytes:
            yield Fault(
                f"{access.name} starts at element {access.operand.subregister}, but a register "
                f"holds only elements 0 to {target.grf_bytes // access.type.size - 1} "
                f"of :{access.type.suffix}",
                access.name,
                access.addresses([0]),
            )


def _span_faults(access: AnyAccess) -> Faults:
    if access.grf_count > MAX_SPAN:
        verb = "writes" if isinstance(access.operand, Destination) else "reads"
        yield Fault(
            f"{access.name} {verb} across {access.grf_count} GRFs, but the limit is {MAX_SPAN}",
            access.name,
            access.addresses(lane for lane, grf in enumerate(access.grfs) if grf >= MAX_SPAN),
        )


@REGIONS.rule("src-span", "A direct source stays within two adjacent GRFs.", split, copy_source)
def src_span(info: InstructionInfo) -> Faults:
    for source in info.placed_sources:
        if not source.is_indirect:
            yield from _span_faults(source)


@REGIONS.rule(
    "dst-span",
    "The destination stays within two adjacent GRFs, except in `smov`.",
    split,
    write_through_temporary,
)
def dst_span(info: InstructionInfo) -> Faults:
    if info.placed_dst and not info.is_scatter:
        yield from _span_faults(info.placed_dst)


@REGIONS.rule(
    "exec-size-bytes",
    "The execution size times the widest operand type is at most two GRFs, except in `smov`.",
    split,
)
def exec_size_bytes(info: InstructionInfo) -> Faults:
    target = info.target
    has_null_dst = info.dst is not None and info.dst.is_null
    types = info.source_types if has_null_dst else info.types
    if not types or info.is_scatter:
        return
    widest = max(types, key=lambda name: types[name].size)
    size = types[widest].size
    limit = MAX_SPAN * target.grf_bytes
    if info.exec_size * size > limit:
        access = info.access(widest)
        yield Fault(
            f"{info.exec_size} lanes of {size}-byte elements make "
            f"{info.exec_size * size} bytes, but one instruction handles at most {limit}",
            widest,
            access.addresses(range(limit // size, info.exec_size)) if access else (),
        )


@REGIONS.rule(
    "grf-bounds",
    "No operand, payload or response runs past the last GRF.",
    move_into_bounds,
    confirmed=False,
    forms=EVERY_FORM,
)
def grf_bounds(info: InstructionInfo) -> Faults:
    target = info.target
    for access in info.accesses:
        if access.is_physical_grf and (last := access.last_grf) >= target.grf_count:
            yield Fault(
                f"{access.name} reaches r{last}, but the last GRF is r{target.grf_count - 1}",
                access.name,
                tuple(at for at in access.addresses() if at >= target.grf_file_bytes),
            )


# The destination's stride and alignment.

DESTINATIONS = RuleFamily("Destinations")


def _may_pack_bytes(info: InstructionInfo) -> bool:
    return is_raw_byte_move(info.instruction) or info.types["dst"] is Type.BF8


def _narrowing_dst(info: InstructionInfo) -> OperandAccess[Destination] | None:
    """The dst, if each of its elements must sit in a slot as wide as the execution type."""
    dst = info.align1_dst
    if dst is None or info.exec_size == 1 or dst.type.size >= info.execution_size:
        return None
    is_mixed = info.is_mixed_float and info.target.mixes_floats
    may_pack = is_mixed or dst.type in (Type.BF, Type.BF8)
    return None if may_pack or is_raw_byte_move(info.instruction) else dst


def _narrowing(info: InstructionInfo, dst: OperandAccess[Destination]) -> str:
    article = "an" if info.execution_size == 8 else "a"
    operation = f"{article} {info.execution_size}-byte {info.mnemonic}"
    return f"{operation} into {dst.type.size}-byte elements"


def _why_words(info: InstructionInfo) -> str:
    """For the reader who sees no 2-byte operand in a 2-byte operation."""
    has_only_bytes = all(type.size == 1 for type in info.source_types.values())
    return "bytes are computed as words, and " if has_only_bytes else ""


@DESTINATIONS.rule(
    "dst-hstride-zero",
    "The destination's stride is never 0, even with one lane.",
    restride_one_channel,
    choose_stride,
)
def dst_hstride_zero(info: InstructionInfo) -> Faults:
    if info.align1_dst and info.align1_dst.operand.stride == 0:
        if info.exec_size == 1:
            yield Fault("dst has stride 0, which is not allowed even with one lane", "dst")
        else:
            count = info.exec_size
            yield Fault(f"dst has stride 0, so all {count} lanes would write one element", "dst")


@DESTINATIONS.rule(
    "dst-stride-exec-type",
    "With several lanes, a destination narrower than the execution type steps by exactly "
    "that type's size. Bytes may also step by 4. Raw byte moves are exempt, "
    "and from gen9 on so is mixed float.",
    narrow_immediate,
    write_through_temporary,
    choose_stride,
)
def dst_stride_exec_type(info: InstructionInfo) -> Faults:
    dst = _narrowing_dst(info)
    if dst is None:
        return
    stride = info.execution_size // dst.type.size
    # Mesa allows no wider step. Intel's compiler uses one, but only for bytes.
    is_too_wide = dst.operand.stride > stride and dst.type.size > 1
    if is_too_wide or 0 < dst.operand.stride < stride:
        spread = replace(info.instruction, dst=replace(dst.operand, stride=stride), saturate=False)
        ending = f": {format_operand(spread, 'dst')}"
        if stride not in DST_STRIDES:
            ending = ", which cannot be encoded"
        needs = "needs exactly" if is_too_wide else "needs"
        need = f"{_narrowing(info, dst)} {needs} stride {stride}{ending}"
        yield Fault(_why_words(info) + need, "dst")


@DESTINATIONS.rule(
    "dst-align-exec-type",
    "With several lanes, a destination narrower than the execution type starts at a multiple "
    "of that type's size, or one byte higher if it holds bytes (on xe2, up to three). "
    "From gen9 on, mixed float is exempt.",
    narrow_immediate,
    write_through_temporary,
)
def dst_align_exec_type(info: InstructionInfo) -> Faults:
    dst = _narrowing_dst(info)
    if dst is None:
        return
    slack = info.target.byte_dst_slack if dst.type.size == 1 else 0
    leeway = ("", " or one byte higher")[slack] if slack < 2 else f" or up to {slack} bytes higher"
    if dst.first_byte % info.execution_size > slack:
        yield Fault(
            f"{_narrowing(info, dst)} must start at a multiple of "
            f"{counted(info.execution_size, 'byte')}{leeway}, "
            f"but dst starts at byte {dst.first_byte}",
            "dst",
        )


@DESTINATIONS.rule(
    "packed-byte-dst",
    "With several lanes, a byte destination of stride 1 needs a raw move: "
    "a `mov` from bytes with no modifier or `(sat)`.",
    write_through_temporary,
    choose_stride,
)
def packed_byte_dst(info: InstructionInfo) -> Faults:
    dst = info.align1_dst
    if dst and dst.byte_stride == 1 and info.exec_size > 1 and not _may_pack_bytes(info):
        is_move = info.opcode is Opcode.MOV
        need = "from :b or :ub with no modifier or (sat)" if is_move else "of bytes"
        yield Fault(f"dst is bytes with stride 1, which only a mov {need} can write", "dst")
