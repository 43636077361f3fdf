"""Vector code for the *plain* lanes of a message: those that are aligned and inside one region."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba import types

from backend.sim.core.raw import (
    I64,
    call_intrinsic,
    constant,
    load,
    load_as_written,
    primitive,
    splat,
    store,
)
from backend.sim.core.step_emitter import StepEmitter, as_bits, as_lanes, store_lanes
from backend.sim.layout import A64_MASK, GARBAGE, LANES, STEP, SourceMode

_ELEMENT_SIZES = 4, 1, 2, 8
_DWORD = ir.IntType(32)
_DWORDS, _QWORDS = ir.VectorType(_DWORD, LANES), ir.VectorType(I64, LANES)
_NUMBER = types.int64


def _addresses(step: StepEmitter, type: Any) -> Any:
    """As `memory.lane_address`, for every lane."""
    builder, place = step.builder, step.place("src0")

    def of_block() -> Any:
        displacement = builder.trunc(step.field("displacement"), type.element)
        first = splat(builder, builder.add(load(builder, place, type.element), displacement))
        return builder.add(first, type([4 * lane for lane in range(LANES)]))

    is_packed = step.field_is("src0_mode", SourceMode.PACKED)
    addresses = step.either(is_packed, lambda: load(builder, place, type), of_block)
    return builder.and_(addresses, constant(type, A64_MASK)) if type == _QWORDS else addresses


@primitive(_NUMBER, numba.from_dtype(STEP), _NUMBER, types.UniTuple(_NUMBER, 2), _NUMBER, _NUMBER)
def list_offsets(
    context: Any, builder: Any, record: Any, state: Any, bounds: Any, lanes: Any, listed: Any
) -> Any:
    """Gives the plain lanes. `bounds` are a region's address and the last offset that fits.

    The offsets of `lanes` go into the dwords at `listed`. The others get 0, which is safe to read.
    """
    step = StepEmitter(builder, builder.ptrtoint(record, I64), state)

    def with_addresses_of(type: Any) -> Any:
        numbers = builder.extract_value(bounds, 0), builder.extract_value(bounds, 1)
        low_bits = builder.sub(step.field("alignment"), I64(1))
        start, last, low_bits = (
            splat(builder, builder.trunc(each, type.element)) for each in (*numbers, low_bits)
        )
        offsets = builder.sub(_addresses(step, type), start)
        wanted, dwords = as_lanes(builder, lanes, LANES), builder.trunc(offsets, _DWORDS)
        store(builder, listed, builder.select(wanted, dwords, _DWORDS(None)))
        is_inside = builder.icmp_unsigned("<=", offsets, last)
        is_aligned = builder.icmp_unsigned("==", builder.and_(offsets, low_bits), type(None))
        return as_bits(builder, builder.and_(is_inside, is_aligned))

    narrow, wide = (partial(with_addresses_of, type) for type in (_DWORDS, _QWORDS))
    return step.either(step.field_is("address_size", 4), narrow, wide)


@primitive(_NUMBER, _NUMBER, _NUMBER, _NUMBER)
def lanes_in_run(context: Any, builder: Any, listed: Any, first: Any, size: Any) -> Any:
    """Those whose offset is `first` plus `size` times their own number."""
    first, size = (splat(builder, builder.trunc(each, _DWORD)) for each in (first, size))
    expected = builder.add(first, builder.mul(size, _DWORDS([*range(LANES)])))
    return as_bits(builder, builder.icmp_unsigned("==", load(builder, listed, _DWORDS), expected))


def _for_each_size(builder: Any, size: Any) -> Iterator[Any]:
    """A switch. The loop's body emits each case, given the vector type of its elements."""
    done = builder.append_basic_block("moved")
    switch = builder.switch(size, done)
    for each in _ELEMENT_SIZES:
        builder.position_at_end(builder.append_basic_block(f"size{each}"))
        switch.add_case(I64(each), builder.block)
        yield ir.VectorType(ir.IntType(8 * each), LANES)
        builder.branch(done)
    builder.position_at_end(done)


def _deliver(builder: Any, registers: Any, elements: Any, lanes: Any) -> None:
    """A byte or word arrives in a dword whose other bytes are undefined."""
    if (bits := elements.type.element.width) < 32:
        undefined = constant(_DWORDS, GARBAGE >> bits << bits)
        elements = builder.or_(builder.zext(elements, _DWORDS), undefined)
    store_lanes(builder, registers, elements, lanes)


@primitive(types.void, *[_NUMBER] * 4)
def read_run(context: Any, builder: Any, registers: Any, host: Any, size: Any, lanes: Any) -> None:
    """Memory must hold an element for every lane, enabled or not."""
    for type in _for_each_size(builder, size):
        _deliver(builder, registers, load(builder, host, type), lanes)


@primitive(types.void, *[_NUMBER] * 3)
def write_run(context: Any, builder: Any, registers: Any, host: Any, size: Any) -> None:
    """Of every lane."""
    for type in _for_each_size(builder, size):
        slots = load(builder, registers, _QWORDS if type == _QWORDS else _DWORDS)
        store(builder, host, builder.trunc(slots, type))


@primitive(types.void, *[_NUMBER] * 5)
def read_scattered(
    context: Any, builder: Any, registers: Any, host: Any, size: Any, lanes: Any, listed: Any
) -> None:
    for type in _for_each_size(builder, size):
        elements = type(ir.Undefined)
        for lane in range(LANES):
            # Left to itself, LLVM would take each out of the vector, which is slower.
            offset = load_as_written(builder, builder.add(listed, I64(4 * lane)), _DWORD)
            element = load(builder, builder.add(host, builder.zext(offset, I64)), type.element)
            elements = builder.insert_element(elements, element, _DWORD(lane))
        _deliver(builder, registers, elements, lanes)


@primitive(types.void, _NUMBER, _NUMBER)
def prefetch_lanes(context: Any, builder: Any, host: Any, listed: Any) -> None:
    """For writing. Then the lanes wait for the host's memory together, and not each in turn."""
    for lane in range(LANES):
        offset = load_as_written(builder, builder.add(listed, I64(4 * lane)), _DWORD)
        pointer = builder.inttoptr(
            builder.add(host, builder.zext(offset, I64)), _DWORD.as_pointer()
        )
        call_intrinsic(builder, "prefetch.p0", ir.VoidType(), [pointer, *map(_DWORD, (1, 3, 1))])
