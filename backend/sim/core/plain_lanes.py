"""Vector code for a message whose lanes are all *plain*: aligned, and inside one region."""

from functools import partial
from typing import Any

import numba
from numba import types

from backend.sim.core.moves import DWORD, DWORDS, QWORDS, Move
from backend.sim.core.raw import I64, call_intrinsic, constant, load, primitive, splat
from backend.sim.core.step_emitter import BIT, StepEmitter, as_bits
from backend.sim.core.structure import either, switch
from backend.sim.layout import A64_MASK, LANES, MACHINE, OFFSET_MASK, PIECES, STEP, SourceMode
from backend.sim.routines import Action

_NUMBER = types.int64


def _offsets(step: StepEmitter, start: Any, type: Any) -> Any:
    """`memory.lane_address` less `start`, for every lane. One that fits no dword is all ones."""
    builder = step.builder
    place = step.place("src0")

    def of_block() -> Any:
        displacement = builder.trunc(step.field("displacement"), type.element)
        first = splat(builder, builder.add(load(builder, place, type.element), displacement))
        return builder.add(first, type([4 * lane for lane in range(LANES)]))

    is_packed = step.field_is("src0_mode", SourceMode.PACKED)
    addresses = either(builder, is_packed, lambda: load(builder, place, type), of_block)
    starts = splat(builder, builder.trunc(start, type.element))
    if type == DWORDS:
        return builder.sub(addresses, starts)
    offsets = builder.sub(builder.and_(addresses, constant(type, A64_MASK)), starts)
    bounded = call_intrinsic(builder, "umin.v16i64", type, [offsets, constant(type, OFFSET_MASK)])
    return builder.trunc(bounded, DWORDS)


def _none_of(builder: Any, lanes: Any, among: Any) -> Any:
    return builder.icmp_unsigned("==", builder.and_(as_bits(builder, lanes), among), I64(0))


def _is_run(move: Move, last: Any, low_bits: Any) -> Any:
    """Whether the elements lie side by side and are plain, in all lanes: enabled or not."""
    builder = move.builder
    first = move.first_offset
    size = move.piece.size
    distances = DWORDS([size * lane for lane in range(LANES)])
    run = builder.add(splat(builder, builder.trunc(first, DWORD)), distances)
    strays = builder.icmp_unsigned("!=", move.offsets, run)
    fits = builder.icmp_signed("<=", builder.add(first, I64(size * (LANES - 1))), last)
    is_aligned = builder.icmp_unsigned("==", builder.and_(first, low_bits), I64(0))
    is_plain = builder.and_(fits, is_aligned)
    return builder.and_(is_plain, _none_of(builder, strays, move.step.field("lanes")))


def _are_plain(move: Move, last: Any, low_bits: Any) -> Any:
    builder = move.builder
    offsets = move.offsets
    last, low_bits = (splat(builder, builder.trunc(each, DWORD)) for each in (last, low_bits))
    is_outside = builder.icmp_unsigned(">", offsets, last)
    is_misaligned = builder.icmp_unsigned("!=", builder.and_(offsets, low_bits), DWORDS(None))
    return _none_of(builder, builder.or_(is_outside, is_misaligned), move.lanes)


def _move_if_plain(move: Move, last: Any, is_shared: Any) -> Any:
    builder = move.builder
    step = move.step
    reads = step.field_is("routine", Action.READ)
    low_bits = builder.sub(step.field("alignment"), I64(1))

    def as_run() -> Any:
        either(builder, reads, move.read_run, move.write_run)
        return BIT(1)

    def by_lane() -> Any:
        are_plain = _are_plain(move, last, low_bits)
        with builder.if_then(are_plain, likely=True):
            if move.piece.is_atomic:
                move.update(is_shared)
            else:
                either(builder, reads, move.gather, move.scatter)
        return are_plain

    if not move.piece.may_run:
        return by_lane()
    return either(builder, _is_run(move, last, low_bits), as_run, by_lane)


@primitive(
    types.boolean,
    numba.from_dtype(MACHINE),
    numba.from_dtype(STEP),
    _NUMBER,
    _NUMBER,
    types.Tuple([_NUMBER, _NUMBER, _NUMBER, types.boolean]),
)
def move_plain_lanes(
    context: Any, builder: Any, machine: Any, record: Any, state: Any, lanes: Any, region: Any
) -> Any:
    """Moves nothing and gives False unless every lane is plain.

    `region` holds its place in the host, its address, the last offset that fits, and whether
    other threads of the host may be using it.
    """
    step = StepEmitter(builder, builder.ptrtoint(record, I64), state)
    host, start, last, is_shared = (builder.extract_value(region, n) for n in range(4))
    narrow, wide = (partial(_offsets, step, start, type) for type in (DWORDS, QWORDS))
    offsets = either(builder, step.field_is("address_size", 4), narrow, wide)
    room = builder.ptrtoint(machine, I64)
    moves = (Move(step, room, piece, host, offsets, lanes) for piece in PIECES)
    cases = {n: partial(_move_if_plain, move, last, is_shared) for n, move in enumerate(moves)}
    return switch(builder, step.field("piece"), cases, BIT(0))
