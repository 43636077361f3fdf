"""The shape of a region, and how far an operand may reach."""

from backend.base.wording import counted
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Region, Register
from backend.isa.regions import DST_STRIDES, HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.rules.repairs.copies import copy_source, write_through_temporary
from backend.isa.rules.repairs.guesses import choose_stride, move_into_bounds
from backend.isa.rules.repairs.in_place import (
    carry_subregister,
    restride_one_channel,
    reword_region,
)
from backend.isa.rules.repairs.splitting import split
from backend.isa.rules.rule import EVERY_FORM, Family, Fault, Faults
from backend.isa.rules.subject import AnyAccess, Subject
from backend.isa.rules.wording import one_of
from backend.isa.targets import GRF_BYTES, GRF_COUNT

FAMILY = Family("Regions")
MAX_SPAN = 2  # GRFs


@FAMILY.rule("width-le-exec-size", "A source's width is at most the execution size.", reword_region)
def width_le_exec_size(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        width = source.operand.region.width
        if width > subject.exec_size:
            yield Fault(
                f"{source.name} has a width of {width}, "
                f"but the instruction runs only {counted(subject.exec_size, 'channel')}",
                source.name,
            )


@FAMILY.rule(
    "vstride-single-row",
    "If the width equals the execution size and the horizontal stride is not 0, "
    "the vertical stride is their product.",
    reword_region,
)
def vstride_single_row(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        region = source.operand.region
        row = region.width * region.hstride
        if region.width == subject.exec_size and row and region.vstride not in (row, None):
            yield Fault(
                f"one row of {source.name} serves every channel, so its vertical stride must be "
                f"width * horizontal stride = {row}, not {region.vstride}",
                source.name,
            )


_SPELT_BY_INTEL = Region(4, 1, 4)  # its compiler takes the low word of each qword this way


@FAMILY.rule(
    "width1-hstride0",
    "A width of 1 needs a horizontal stride of 0. A `mov` may also read `<4;1,4>`.",
    reword_region,
)
def width1_hstride0(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        region = source.operand.region
        is_exempt = subject.opcode is Opcode.MOV and region == _SPELT_BY_INTEL
        if region.width == 1 and region.hstride and not is_exempt:
            yield Fault(
                f"{source.name} has a width of 1, "
                f"so its horizontal stride must be 0, not {region.hstride}",
                source.name,
            )


@FAMILY.rule(
    "scalar-region", "With one channel and a width of 1, the vertical stride is 0.", reword_region
)
def scalar_region(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        region = source.operand.region
        if subject.exec_size == 1 and region.width == 1 and region.vstride:
            yield Fault(
                f"{source.name} has a width of 1 and only one channel runs, "
                f"so its vertical stride must be 0, not {region.vstride}",
                source.name,
            )


@FAMILY.rule("broadcast-width1", "If both strides are 0, the width is 1.", reword_region)
def broadcast_width1(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        region = source.operand.region
        if region.vstride == 0 and region.hstride == 0 and region.width != 1:
            yield Fault(
                f"both strides of {source.name} are 0, so every channel reads the same element "
                f"and its width must be 1, not {region.width}",
                source.name,
            )


@FAMILY.rule(
    "row-crosses-grf",
    "Each row of a source lies in one GRF: only the vertical stride may move to the next.",
    reword_region,
    split,
    copy_source,
)
def row_crosses_grf(subject: Subject) -> Faults:
    for source in subject.align1_sources:
        width = max(source.operand.region.width, 1)
        grfs = source.grfs
        strays = [lane for lane, grf in enumerate(grfs) if grf != grfs[lane - lane % width]]
        if strays:
            yield Fault(
                f"a row of {source.name} runs into the next GRF at channel {strays[0]}, "
                f"but each row of {width} elements must lie in one GRF",
                source.name,
                source.addresses(strays),
            )


@FAMILY.rule(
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
def region_encoding(subject: Subject) -> Faults:
    def unless_among(name: str, part: str, value: int, values: tuple[int, ...]) -> Faults:
        if value not in values:
            message = f"{name} has a {part} of {value}, but only {one_of(values)} can be encoded"
            yield Fault(message, name)

    if subject.align1_dst and subject.align1_dst.operand.stride:  # 0 has a rule of its own
        yield from unless_among("dst", "stride", subject.align1_dst.operand.stride, DST_STRIDES)
    for source in subject.align1_sources:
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


@FAMILY.rule(
    "subreg-range", "A subregister starts inside its GRF.", carry_subregister, forms=EVERY_FORM
)
def subreg_range(subject: Subject) -> Faults:
    for access in subject.accesses:
        if isinstance(access.register, Register) and access.offsets[0] >= GRF_BYTES:
            yield Fault(
                f"{access.name} starts at element {access.operand.subregister}, but a register "
                f"holds only elements 0 to {GRF_BYTES // access.type.size - 1} "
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


@FAMILY.rule("src-span", "A direct source stays within two adjacent GRFs.", split, copy_source)
def src_span(subject: Subject) -> Faults:
    for source in subject.placed_sources:
        if not source.is_indirect:
            yield from _span_faults(source)


@FAMILY.rule(
    "dst-span",
    "The destination stays within two adjacent GRFs, except in `smov`.",
    split,
    write_through_temporary,
)
def dst_span(subject: Subject) -> Faults:
    if subject.placed_dst and not subject.is_scatter:
        yield from _span_faults(subject.placed_dst)


@FAMILY.rule(
    "exec-size-bytes",
    "The execution size times the widest operand type is at most 64 bytes, except in `smov`.",
    split,
)
def exec_size_bytes(subject: Subject) -> Faults:
    has_null_dst = subject.dst is not None and subject.dst.is_null
    types = subject.source_types if has_null_dst else subject.types
    if not types or subject.is_scatter:
        return
    widest = max(types, key=lambda name: types[name].size)
    size = types[widest].size
    limit = MAX_SPAN * GRF_BYTES
    if subject.exec_size * size > limit:
        access = subject.access(widest)
        yield Fault(
            f"{subject.exec_size} channels of {size}-byte elements make "
            f"{subject.exec_size * size} bytes, but one instruction handles at most {limit}",
            widest,
            access.addresses(range(limit // size, subject.exec_size)) if access else (),
        )


@FAMILY.rule(
    "grf-bounds",
    "No operand, payload or response runs past r127.",
    move_into_bounds,
    confirmed=False,
    forms=EVERY_FORM,
)
def grf_bounds(subject: Subject) -> Faults:
    for access in subject.accesses:
        if not (isinstance(access.register, Register) and access.is_direct_grf):
            continue
        last = max(access.extent.start, access.extent.stop - 1) // GRF_BYTES
        if last >= GRF_COUNT:
            yield Fault(
                f"{access.name} reaches r{last}, but the last GRF is r{GRF_COUNT - 1}",
                access.name,
                tuple(at for at in access.addresses() if at >= GRF_COUNT * GRF_BYTES),
            )
