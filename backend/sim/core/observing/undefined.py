"""Undefined values, bit by bit: a micro-op's result inherits those that it depends on.

The threads' states and the fresh regions have a shadow, where a set bit is undefined. A *spot* is
an offset into it. Each undefined byte also has an origin: 1 plus the spot of the byte that nothing
wrote, or 0 if it is that byte itself.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types

from backend.sim.core.raw import (
    Record,
    bit_count,
    channel_of,
    compiled,
    compiled_for,
    enabled_lanes,
    fault_at,
    fill_bytes,
    inlined,
    lowest_bit,
    note_fault,
    observer_at,
    primitive,
    read8,
    read32,
    read_sized,
    thread_at,
    write8,
    write32,
    write_sized,
)
from backend.sim.emit.builder import as_bits, load
from backend.sim.layout import ALL_LANES, LANES, MACHINE, MICRO_OP, NO_REGION, FaultKind, SourceMode
from backend.sim.observer_layout import OBSERVER, Propagation

_OBSERVER = numba.from_dtype(OBSERVER)


def _nonzero_test(bits: int) -> Any:
    type = ir.VectorType(ir.IntType(bits), LANES)

    @primitive(types.int64, types.int64)
    def nonzero(context: Any, builder: Any, address: Any) -> Any:
        lanes = builder.icmp_unsigned("!=", load(builder, address, type), type(None))
        return as_bits(builder, lanes)

    return nonzero


_nonzero8 = _nonzero_test(8)
_nonzero16 = _nonzero_test(16)
_nonzero32 = _nonzero_test(32)
_nonzero64 = _nonzero_test(64)
_nonzero128 = _nonzero_test(128)


@compiled_for(numba.int64, numba.int64)
def _nonzero_lanes(address: int, size: int) -> Any:
    """A bit for each of the elements there that is not zero."""
    if size == 4:
        return _nonzero32(address)
    if size == 8:
        return _nonzero64(address)
    if size == 16:
        return _nonzero128(address)
    return _nonzero16(address) if size == 2 else _nonzero8(address)


@compiled_for(_OBSERVER, numba.int64, numba.int64)
def origin_of(observer: Record, spot: int, size: int) -> int:
    """The origin of the first undefined byte there, or 0 if there is none."""
    for byte in range(spot, spot + size):
        if read8(observer.undefined + byte):
            return read32(observer.origins + 4 * byte) or byte + 1
    return 0


@compiled_for(_OBSERVER, *[numba.int64] * 4)
def set_undefined(observer: Record, spot: int, size: int, bits: int, origin: int) -> None:
    for byte in range(size):
        write8(observer.undefined + spot + byte, bits >> min(8 * byte, 56))
        write32(observer.origins + 4 * (spot + byte), origin)


@inlined
def mark_unset(observer: Record, spot: int, size: int) -> None:
    """Marks the bytes as never written."""
    fill_bytes(observer.undefined + spot, -1, size)
    fill_bytes(observer.origins + 4 * spot, 0, 4 * size)


@compiled
def _copy_origins(observer: Record, to: int, source: int, size: int) -> None:
    for byte in range(size):
        origin = read32(observer.origins + 4 * (source + byte)) or source + byte + 1
        write32(observer.origins + 4 * (to + byte), origin)


@inlined
def copy_shadow(observer: Record, to: int, source: int, size: int) -> None:
    bits = read_sized(observer.undefined + source, size)
    if bits:
        _copy_origins(observer, to, source, size)
    write_sized(observer.undefined + to, size, bits)


@compiled_for(numba.from_dtype(MACHINE), numba.from_dtype(MICRO_OP), *[numba.int64] * 5)
def note_fault_with(
    machine: Record, op: Record, kind: int, region: int, offset: int, channel: int, other: int
) -> None:
    """`other` is the origin of an undefined value, or a stray index."""
    address = note_fault(machine, op, kind, region, offset, channel)
    if address:
        fault_at(address).other = other


@inlined
def doubtful_lanes(observer: Record, op: Record, state: int, base: int) -> Any:
    """The running lanes whose predicate is undefined. `base` is the spot of the thread's state."""
    running = (thread_at(state).mask | op.unmasked) >> op.channel & op.lanes
    return running & read32(observer.undefined + base + op.predicate) >> op.flag_bit


@inlined
def flag_origin(observer: Record, word: int, bit: int) -> int:
    return origin_of(observer, word + bit // 8, 1)


@compiled
def check_predicate(machine: Record, state: int, op: Record) -> None:
    observer = observer_at(machine.observer)
    base = state - machine.threads
    lanes = doubtful_lanes(observer, op, state, base)
    while lanes and thread_at(state).mask:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        origin = flag_origin(observer, base + op.predicate, op.flag_bit + lane)
        kind = FaultKind.UNDEFINED_BRANCH.value
        channel = channel_of(op, state, lane)
        note_fault_with(machine, op, kind, NO_REGION, 0, channel, origin)


@inlined
def _undefined_lanes(shadow: int, place: int, mode: int, size: int) -> Any:
    if mode == SourceMode.PACKED:
        return _nonzero_lanes(shadow + place, size)
    if mode == SourceMode.SCALAR and read_sized(shadow + place, min(size, 8)):
        return ALL_LANES
    return 0


@compiled
def _source_lane(
    observer: Record, state: int, base: int, source: tuple[int, int], size: int, lane: int
) -> tuple[int, int, int]:
    """One lane of a source: its value, its undefined bits and their origin."""
    place, mode = source
    if mode == SourceMode.CONSTANT:
        return place, 0, 0
    place += lane * size if mode == SourceMode.PACKED else 0
    origin = origin_of(observer, base + place, size)
    if size > 8:
        return 0, -1 if origin else 0, origin
    bits = read_sized(observer.undefined + base + place, size)
    return read_sized(state + place, size), bits, origin


@compiled
def _propagate(propagation: int, size: int, a: int, in_a: int, b: int, in_b: int) -> int:
    """The undefined bits of a result, from its sources and theirs."""
    either = in_a | in_b
    unused = 64 - 8 * size
    if propagation == Propagation.SAME:
        return either
    if propagation == Propagation.SIGN:
        return in_a << unused >> unused
    if propagation == Propagation.AND:
        return (in_a & in_b) | (in_a & b) | (in_b & a)
    if propagation == Propagation.OR:
        return (in_a & in_b) | (in_a & ~b) | (in_b & ~a)
    if propagation == Propagation.PRODUCT and not (a | in_a and b | in_b):
        return 0
    if Propagation.UPWARD <= propagation <= Propagation.PRODUCT:
        return either | -either
    if propagation == Propagation.EQUALITY and (a ^ b) << unused & ~(either << unused):
        return 0
    if Propagation.LEFT <= propagation <= Propagation.SIGNED_RIGHT and not in_b & 8 * size - 1:
        count = b & 8 * size - 1
        if propagation == Propagation.LEFT:
            return in_a << count
        if propagation == Propagation.RIGHT:
            return in_a >> count & ~(-1 << 63 - count << 1)
        return in_a << unused >> unused >> count
    return -1 if either else 0


@compiled
def _result_lane(
    observer: Record, state: int, base: int, op: Record, routine: Record, lane: int
) -> tuple[int, int]:
    """One lane of the result: its undefined bits and their origin."""
    size = routine.source_size + 0
    propagation = routine.propagation + 0
    flag_bit = op.flag_bit + lane
    reads_flag = propagation >= Propagation.SELECT
    if reads_flag and read32(observer.undefined + base + op.src2) >> flag_bit & 1:
        return -1, flag_origin(observer, base + op.src2, flag_bit)
    if propagation == Propagation.FLAG:
        return 0, 0
    first = (op.src0, op.src0_mode + 0)
    second = (op.src1, op.src1_mode + 0)
    if propagation == Propagation.SELECT and not read32(state + op.src2) >> flag_bit & 1:
        first = second
    a, in_a, origin = _source_lane(observer, state, base, first, size, lane)
    if propagation == Propagation.SELECT:
        return in_a, origin
    if propagation == Propagation.MERGE:
        old = base + op.dst + lane * size
        replaced = bit_count(op.src1) // 8
        kept = read_sized(observer.undefined + old, size) & ~op.src1
        if not in_a & op.src1:
            origin = origin_of(observer, old + replaced, size - replaced)
        return in_a & op.src1 | kept, origin
    b = 0
    in_b = 0
    for position in range(1, routine.source_count):
        source = second if position == 1 else (op.src2, op.src2_mode + 0)
        b, bits, its_origin = _source_lane(observer, state, base, source, size, lane)
        in_b = in_b | bits
        origin = origin or its_origin
    return _propagate(propagation, size, a, in_a, b, in_b), origin


@inlined
def _suspect_lanes(shadow: int, op: Record, routine: Record) -> Any:
    """The lanes in which anything that the routine reads is undefined."""
    size = routine.source_size + 0
    count = routine.source_count
    lanes = 0
    if count > 0:
        lanes = _undefined_lanes(shadow, op.src0, op.src0_mode, size)
    if count > 1:
        lanes |= _undefined_lanes(shadow, op.src1, op.src1_mode, size)
    if count > 2:
        lanes |= _undefined_lanes(shadow, op.src2, op.src2_mode, size)
    if routine.propagation >= Propagation.SELECT:
        lanes |= read32(shadow + op.src2) >> op.flag_bit
    elif routine.propagation == Propagation.MERGE:
        lanes |= _nonzero_lanes(shadow + op.dst, size)
    return lanes & (1 << (op.count or LANES)) - 1


@compiled
def follow_routine(
    machine: Record, state: int, op: Record, routine: Record, reads_sources: bool
) -> None:
    """Does to the shadow what an arithmetic micro-op is about to do to the state."""
    observer = observer_at(machine.observer)
    base = state - machine.threads
    shadow = observer.undefined + base
    size = routine.result_size + 0
    doubtful = doubtful_lanes(observer, op, state, base)
    written = enabled_lanes(op, state) | doubtful
    suspect = doubtful | (written & _suspect_lanes(shadow, op, routine) if reads_sources else 0)

    lanes = suspect  # every source is read before dst is written
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        if doubtful >> lane & 1:
            bits = -1
            origin = flag_origin(observer, base + op.predicate, op.flag_bit + lane)
        else:
            bits, origin = _result_lane(observer, state, base, op, routine, lane)
        observer.results[lane] = bits
        observer.result_origins[lane] = origin

    if size:
        lanes = suspect | written & _nonzero_lanes(shadow + op.dst, size)
    else:
        write32(shadow + op.dst, read32(shadow + op.dst) & ~(written << op.flag_bit))
        lanes = suspect
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        bits = observer.results[lane] if suspect >> lane & 1 else 0
        origin = observer.result_origins[lane]
        if size:
            set_undefined(observer, base + op.dst + lane * size, size, bits, origin)
        elif bits:
            byte, bit = divmod(op.flag_bit + lane, 8)
            bits = read8(shadow + op.dst + byte) | 1 << bit
            set_undefined(observer, base + op.dst + byte, 1, bits, origin)


@compiled
def follow_reduction(machine: Record, state: int, op: Record) -> None:
    """One defined bit can settle `any` or `all` for its group."""
    observer = observer_at(machine.observer)
    base = state - machine.threads
    bits = read32(observer.undefined + base + op.src0)
    word = read32(state + op.src0)
    settling = (~word if op.variant else word) & ~bits
    result = 0
    group = (1 << op.element_size) - 1
    while group & 0xFFFF_FFFF:
        if bits & group and not settling & group:
            result |= group
        group <<= op.element_size
    origin = flag_origin(observer, base + op.src0, lowest_bit(bits & result)) if result else 0
    set_undefined(observer, base + op.dst, 4, result, origin)
