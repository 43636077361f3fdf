"""Vector code for the *plain* lanes of a message: those that are aligned and inside one region."""

from collections.abc import Iterator
from typing import Any

import numba
from llvmlite import ir
from numba import types

from backend.sim.core.raw import I64, constant, load, primitive, splat, store
from backend.sim.core.step_emitter import StepEmitter, as_bits, as_lanes
from backend.sim.layout import A64_MASK, A64_SURFACE, GARBAGE, LANES, OFFSET_MASK, STEP, SourceMode

_ELEMENT_SIZES = 4, 1, 2, 8
_DWORD = ir.IntType(32)
_DWORDS, _QWORDS = ir.VectorType(_DWORD, LANES), ir.VectorType(I64, LANES)
_NUMBER = types.int64


def _addresses(step: StepEmitter) -> Any:
    """As `memory.lane_address`, for every lane."""
    builder, place = step.builder, step.place("src0")

    def of_block() -> Any:
        size = builder.select(step.field_is("address_size", 4), I64(OFFSET_MASK), I64(-1))
        first = builder.and_(load(builder, place, I64), size)
        first = splat(builder, builder.add(first, step.field("displacement")))
        return builder.add(first, _QWORDS([4 * lane for lane in range(LANES)]))

    def packed() -> Any:
        return step.either(
            step.field_is("address_size", 4),
            lambda: builder.zext(load(builder, place, _DWORDS), _QWORDS),
            lambda: load(builder, place, _QWORDS),
        )

    addresses = step.either(step.field_is("src0_mode", SourceMode.PACKED), packed, of_block)
    mask = builder.select(step.field_is("surface", A64_SURFACE), I64(A64_MASK), I64(OFFSET_MASK))
    return builder.and_(addresses, splat(builder, mask))


@primitive(_NUMBER, numba.from_dtype(STEP), _NUMBER, _NUMBER, _NUMBER, _NUMBER)
def list_offsets(
    context: Any, builder: Any, record: Any, state: Any, start: Any, last: Any, listed: Any
) -> Any:
    """Gives the plain lanes, for a region at address `start` whose offsets go up to `last`.

    Each lane's offset goes into the dwords at `listed`. The other lanes get 0, which is safe to
    read, as `last` must not be negative.
    """
    step = StepEmitter(builder, builder.ptrtoint(record, I64), state)
    wide = builder.sub(_addresses(step), splat(builder, start))
    offsets = builder.trunc(wide, _DWORDS)
    low_bits = builder.trunc(builder.sub(step.field("alignment"), I64(1)), _DWORD)
    is_plain = builder.and_(
        builder.icmp_unsigned("<=", wide, splat(builder, last)),
        builder.icmp_unsigned("==", builder.and_(offsets, splat(builder, low_bits)), _DWORDS(None)),
    )
    store(builder, listed, builder.select(is_plain, offsets, _DWORDS(None)))
    return as_bits(builder, is_plain)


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
    old = load(builder, registers, elements.type)
    store(builder, registers, builder.select(as_lanes(builder, lanes), elements, old))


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
            # Atomic only so that LLVM keeps the load: taking lanes out of a vector is slower.
            place = builder.inttoptr(builder.add(listed, I64(4 * lane)), _DWORD.as_pointer())
            offset = builder.zext(builder.load_atomic(place, "monotonic", align=4), I64)
            element = load(builder, builder.add(host, offset), type.element)
            elements = builder.insert_element(elements, element, _DWORD(lane))
        _deliver(builder, registers, elements, lanes)
