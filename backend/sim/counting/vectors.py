"""Vector code for the counter, which compares all lanes of a message with each other at once."""

from functools import partial
from typing import Any

from llvmlite import ir

from backend.isa.memory import BANK_BYTES, CACHE_LINE_BYTES
from backend.sim.emit.builder import (
    BIT,
    DWORD,
    DWORDS,
    I64,
    QWORDS,
    as_bits,
    as_lanes,
    call_intrinsic,
    constant,
    either,
    load,
    splat,
    store,
)
from backend.sim.emit.micro_ops import OpEmitter
from backend.sim.layout import A64_MASK, CHANNELS, LANES, OFFSET_MASK, SourceMode

_SUMMARY = ir.ArrayType(I64, 4)
_LINE_SHIFT = CACHE_LINE_BYTES.bit_length() - 1
_FAR = 2 * CACHE_LINE_BYTES  # lanes that start so far apart share no line


def emit_addresses(builder: Any, address: Any, state: Any, place: Any) -> None:
    """Stores `memory.lane_address` for every lane of a micro-op, less the bits that it ignores."""
    op = OpEmitter(builder, address, state)
    source = op.place("src0")

    def addresses(type: Any, bits: int) -> Any:
        def of_block() -> Any:
            first = splat(builder, load(builder, source, type.element))
            return builder.add(first, type([4 * lane for lane in range(LANES)]))

        is_packed = op.field_is("src0_mode", SourceMode.PACKED)
        given = either(builder, is_packed, lambda: load(builder, source, type), of_block)
        kept = builder.and_(builder.neg(op.field("alignment")), I64(bits))
        displacement, mask = (
            splat(builder, builder.trunc(each, type.element))
            for each in (op.field("displacement"), kept)
        )
        return builder.zext(builder.and_(builder.add(given, displacement), mask), QWORDS)

    narrow = partial(addresses, DWORDS, OFFSET_MASK)
    wide = partial(addresses, QWORDS, A64_MASK)
    store(builder, place, either(builder, op.field_is("address_size", 4), narrow, wide))


def emit_summary(
    builder: Any, place: Any, lanes: Any, region: Any, size: Any, is_local: Any
) -> Any:
    """Of the addresses at `place`, where each lane moves `size` bytes, a power of two.

    `region` is its start and size. The result has a bit for the first lane in each line, and then
    the counts of distinct addresses, of distinct dwords, and of the most such dwords in one bank.
    The last two are only for local memory. All are 0 unless each lane is aligned and inside.
    """
    start, limit = (builder.extract_value(region, n) for n in range(2))

    def summary(width: int) -> Any:
        offsets = _offsets(builder, place, lanes, start, width)
        is_outside = builder.icmp_unsigned(">=", offsets, splat(builder, limit, width))
        offsets = builder.trunc(offsets, ir.VectorType(DWORD, width))
        low_bits = splat(builder, builder.trunc(builder.sub(size, I64(1)), DWORD), width)
        is_misaligned = builder.icmp_unsigned(
            "!=", builder.and_(offsets, low_bits), offsets.type(None)
        )
        strays = as_bits(builder, builder.or_(is_outside, is_misaligned))
        is_plain = builder.icmp_unsigned("==", strays, I64(0))
        compare = partial(_compared, builder, offsets, lanes, size, is_local)
        return either(builder, is_plain, compare, lambda: _SUMMARY(None))

    is_narrow = builder.icmp_unsigned("<", lanes, I64(1 << LANES))
    return either(builder, is_narrow, partial(summary, LANES), partial(summary, CHANNELS))


def emit_coverage(builder: Any, place: Any, lanes: Any, region: Any, size: Any) -> Any:
    """Like `emit_summary`, for any alignment and any size up to a line.

    `region` is the start of a line, and the bound of the offsets, under 2**31. The result has the
    counts of distinct lines and of distinct bytes, or 0 if a lane is outside.
    """
    start, limit = (builder.extract_value(region, n) for n in range(2))

    def coverage(width: int) -> Any:
        offsets = _offsets(builder, place, lanes, start, width)
        is_outside = builder.icmp_unsigned(">=", offsets, splat(builder, limit, width))
        is_inside = builder.icmp_unsigned("==", as_bits(builder, is_outside), I64(0))
        offsets = builder.trunc(offsets, ir.VectorType(DWORD, width))
        cover = partial(_covered, builder, offsets, lanes, size)
        return either(builder, is_inside, cover, lambda: _SUMMARY(None))

    is_narrow = builder.icmp_unsigned("<", lanes, I64(1 << LANES))
    return either(builder, is_narrow, partial(coverage, LANES), partial(coverage, CHANNELS))


def _covered(builder: Any, offsets: Any, lanes: Any, size: Any) -> Any:
    """All lanes move as much, so each adds what lies past the end of the next lower one."""
    type = offsets.type
    width = type.count
    one = constant(type, 1)
    sizes = splat(builder, builder.trunc(size, DWORD), width)
    is_new = builder.icmp_unsigned("!=", _least_differences(builder, offsets), type(None))
    first_lane = builder.and_(lanes, builder.neg(lanes))
    distinct = builder.or_(builder.and_(as_bits(builder, is_new), lanes), first_lane)

    def line_of(offset: Any) -> Any:
        return builder.ashr(offset, constant(type, _LINE_SHIFT))

    def total(values: Any) -> Any:
        own = builder.select(as_lanes(builder, distinct, width), values, type(None))
        added = call_intrinsic(builder, f"vector.reduce.add.v{width}i32", DWORD, [own])
        return builder.zext(added, I64)

    gaps = _gaps_below(builder, offsets)
    last_bytes = builder.sub(builder.add(offsets, sizes), one)
    befores = [builder.sub(line_of(offsets), one), line_of(builder.sub(last_bytes, gaps))]
    before = call_intrinsic(builder, f"smax.v{width}i32", type, befores)
    lines = total(builder.sub(line_of(last_bytes), before))
    new_bytes = total(call_intrinsic(builder, f"umin.v{width}i32", type, [gaps, sizes]))
    return builder.insert_value(builder.insert_value(_SUMMARY(None), lines, 0), new_bytes, 1)


def _gaps_below(builder: Any, offsets: Any) -> Any:
    """For each lane, the bytes down to the next lower offset, and at most _FAR."""
    type = offsets.type
    one = constant(type, 1)
    below = builder.sub(offsets, one)  # so that an equal offset wraps around, as a higher one does
    least = constant(type, _FAR - 1)
    for lane in range(type.count):
        difference = builder.sub(below, _lane_of(builder, offsets, lane))
        least = call_intrinsic(builder, f"umin.v{type.count}i32", type, [least, difference])
    return builder.add(least, one)


def _offsets(builder: Any, place: Any, lanes: Any, start: Any, width: int) -> Any:
    """An inactive lane takes that of the first active one, so that it adds nothing."""
    first_place = builder.add(place, builder.mul(builder.cttz(lanes, BIT(1)), I64(8)))
    first = splat(builder, load(builder, first_place, I64), width)
    addresses = load(builder, place, ir.VectorType(I64, width))
    addresses = builder.select(as_lanes(builder, lanes, width), addresses, first)
    return builder.sub(addresses, splat(builder, start, width))


def _compared(builder: Any, offsets: Any, lanes: Any, size: Any, is_local: Any) -> Any:
    differences = _least_differences(builder, offsets)
    first_lane = builder.and_(lanes, builder.neg(lanes))

    def first_in_each(unit: int) -> Any:
        is_new = builder.icmp_unsigned(">=", differences, constant(offsets.type, unit))
        return builder.or_(builder.and_(as_bits(builder, is_new), lanes), first_lane)

    new_dwords = first_in_each(BANK_BYTES)
    lane_dwords = builder.udiv(builder.add(size, I64(BANK_BYTES - 1)), I64(BANK_BYTES))
    fullest_bank = partial(_fullest_bank, builder, offsets, new_dwords)
    fields = (
        first_in_each(CACHE_LINE_BYTES),
        builder.ctpop(first_in_each(1)),
        builder.mul(builder.ctpop(new_dwords), lane_dwords),
        either(builder, is_local, fullest_bank, lambda: I64(0)),
    )
    summary = _SUMMARY(None)
    for index, field in enumerate(fields):
        summary = builder.insert_value(summary, field, index)
    return summary


def _least_differences(builder: Any, offsets: Any) -> Any:
    """For each lane, the least XOR with an earlier lane. Under 64, the two share a line."""
    type = offsets.type
    least = constant(type, -1)
    for lane in range(type.count - 1):
        not_later = type([-1 if other <= lane else 0 for other in range(type.count)])
        difference = builder.or_(builder.xor(offsets, _lane_of(builder, offsets, lane)), not_later)
        least = call_intrinsic(builder, f"umin.v{type.count}i32", type, [least, difference])
    return least


def _fullest_bank(builder: Any, offsets: Any, lanes: Any) -> Any:
    """The most of those lanes in one bank. Aligned lanes share all their banks or none."""
    width = offsets.type.count
    type = ir.VectorType(ir.IntType(8), width)
    banks = builder.and_(
        builder.trunc(offsets, type), constant(type, CACHE_LINE_BYTES - BANK_BYTES)
    )
    counted = builder.select(as_lanes(builder, lanes, width), banks, constant(type, -1))
    sharers = type(None)
    for lane in range(width):
        is_shared = builder.icmp_unsigned("==", banks, _lane_of(builder, counted, lane))
        sharers = builder.add(sharers, builder.zext(is_shared, type))
    most = call_intrinsic(builder, f"vector.reduce.umax.v{width}i8", type.element, [sharers])
    return builder.zext(most, I64)


def _lane_of(builder: Any, vector: Any, lane: int) -> Any:
    """That lane's value, in every lane."""
    order = constant(ir.VectorType(DWORD, vector.type.count), lane)
    return builder.shuffle_vector(vector, vector, order)
