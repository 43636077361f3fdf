"""The step of a bounds check or its filter: every enabled lane of src0 must lie in a range.

src1 is the lowest value, and src2 the distance to the highest. It skips `park` steps if all do,
and `displacement` steps if not. A check has CHECK_SURFACE, and its number in `jump`.
"""

from typing import Any

import numba
from numba import types

from backend.sim.core.faults import note_fault
from backend.sim.core.moves import DWORDS, QWORDS
from backend.sim.core.raw import (
    I64,
    Record,
    channel_of,
    compiled,
    enabled_lanes,
    inlined,
    lowest_bit,
    primitive,
    read_sized,
    splat,
)
from backend.sim.core.step_emitter import StepEmitter, as_bits
from backend.sim.core.structure import either
from backend.sim.layout import CHECK_SURFACE, STEP, SourceMode


@primitive(types.int64, numba.from_dtype(STEP), types.int64)
def _lanes_outside(context: Any, builder: Any, record: Any, state: Any) -> Any:
    step = StepEmitter(builder, builder.ptrtoint(record, I64), state)

    def outside(type: Any) -> Any:
        low = splat(builder, builder.trunc(step.field("src1"), type.element))
        span = splat(builder, builder.trunc(step.field("src2"), type.element))
        distances = builder.sub(step.load_vector("src0", type), low)
        return as_bits(builder, builder.icmp_unsigned(">", distances, span))

    is_narrow = step.field_is("element_size", 4)
    return either(builder, is_narrow, lambda: outside(DWORDS), lambda: outside(QWORDS))


@compiled
def _note_lanes(machine: Record, state: int, step: Record, lanes: int) -> None:
    """A fault has the check in the place of a region, and the lane's value for an offset."""
    size = step.element_size + 0
    pitch = size if step.src0_mode == SourceMode.PACKED else 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        value = step.src0
        if step.src0_mode != SourceMode.CONSTANT:
            value = read_sized(state + step.src0 + lane * pitch, size)
        note_fault(machine, step, step.variant, step.jump, value, channel_of(step, state, lane))


@inlined
def check_bounds(machine: Record, state: int, step: Record) -> Any:
    """Gives the number of steps to skip."""
    lanes = _lanes_outside(step, state) & enabled_lanes(step, state)
    if not lanes:
        return step.park
    if step.surface == CHECK_SURFACE:
        _note_lanes(machine, state, step, lanes)
    return step.displacement
