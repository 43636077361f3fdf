"""Two switches over the arithmetic routines: each case loads its sources, operates and stores."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from backend.sim.core.operations import constant, emit_operation, lane_type
from backend.sim.core.raw import I64, load, primitive, splat, store
from backend.sim.layout import ALL_LANES, LANES, STEP, THREAD, SourceMode, offset_of
from backend.sim.routines import FLAG, ROUTINES, Routine

_BIT = ir.IntType(1)
_WORD = ir.IntType(32)
_LANE_BITS = ir.IntType(LANES)


class StepEmitter:
    """Emits the code that reads a step's fields and operands."""

    def __init__(self, builder: Any, step: Any, state: Any) -> None:
        self.builder = builder
        self.step = step
        self.state = state

    def field(self, name: str) -> Any:
        address = self.builder.add(self.step, I64(offset_of(STEP, name)))
        value = load(self.builder, address, ir.IntType(8 * STEP[name].itemsize))
        return self.builder.sext(value, I64)

    def field_is(self, name: str, value: int) -> Any:
        return self.builder.icmp_signed("==", self.field(name), I64(int(value)))

    def place(self, name: str) -> Any:
        """The address of the part of the thread's state that the field names."""
        return self.builder.add(self.state, self.field(name))

    def source_address(self, name: str) -> Any:
        in_step = self.builder.add(self.step, I64(offset_of(STEP, name)))
        is_constant = self.field_is(f"{name}_mode", SourceMode.CONSTANT)
        return self.builder.select(is_constant, in_step, self.place(name))

    def load_vector(self, name: str, element: Any) -> Any:
        builder, type = self.builder, ir.VectorType(element, LANES)
        with builder.if_else(self.field_is(f"{name}_mode", SourceMode.PACKED)) as (packed, scalar):
            with packed:
                loaded = load(builder, self.place(name), type), builder.block
            with scalar:
                repeated = splat(builder, load(builder, self.source_address(name), element))
                repeated_in = builder.block
        vector = builder.phi(type)
        vector.add_incoming(*loaded)
        vector.add_incoming(repeated, repeated_in)
        return vector

    def flag_bits(self, name: str) -> Any:
        word = self.builder.zext(load(self.builder, self.place(name), _WORD), I64)
        return self.builder.lshr(word, self.field("flag_bit"))

    def enabled(self) -> Any:
        """As `raw.enabled_lanes`."""
        builder = self.builder
        mask = load(builder, builder.add(self.state, I64(offset_of(THREAD, "mask"))), I64)
        running = builder.lshr(builder.or_(mask, self.field("unmasked")), self.field("channel"))
        passing = builder.xor(self.flag_bits("predicate"), self.field("inverted"))
        return builder.and_(builder.and_(running, passing), self.field("lanes"))

    def as_lanes(self, bits: Any) -> Any:
        return self.builder.bitcast(
            self.builder.trunc(bits, _LANE_BITS), ir.VectorType(_BIT, LANES)
        )

    def as_bits(self, lanes: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(lanes, _LANE_BITS), I64)

    def store_vector(self, vector: Any) -> None:
        builder, address, enabled = self.builder, self.place("dst"), self.enabled()
        is_whole = builder.icmp_unsigned("==", enabled, I64(ALL_LANES))
        with builder.if_else(is_whole, likely=True) as (whole, partly):
            with whole:
                store(builder, address, vector)
            with partly:
                self._store_some(vector, address, enabled)

    def _store_some(self, vector: Any, address: Any, enabled: Any) -> None:
        builder = self.builder
        with builder.if_else(builder.icmp_unsigned("==", enabled, I64(1))) as (single, masked):
            with single:
                store(builder, address, builder.extract_element(vector, _WORD(0)))
            with masked:
                old = load(builder, address, vector.type)
                store(builder, address, builder.select(self.as_lanes(enabled), vector, old))

    def store_flag(self, lanes: Any) -> None:
        builder, address, shift = self.builder, self.place("dst"), self.field("flag_bit")
        changed = builder.trunc(builder.shl(self.enabled(), shift), _WORD)
        new = builder.trunc(builder.shl(self.as_bits(lanes), shift), _WORD)
        store(builder, address, _merge(builder, load(builder, address, _WORD), new, changed))


def _merge(builder: Any, old: Any, new: Any, mask: Any) -> Any:
    return builder.xor(old, builder.and_(builder.xor(old, new), mask))


def _emit_vector_routine(context: Any, step: StepEmitter, routine: Routine) -> None:
    builder = step.builder
    if routine.operation == "move_flag":
        step.store_flag(step.as_lanes(step.flag_bits("src2")))
        return
    element = lane_type(routine.source)
    sources = [step.load_vector(f"src{n}", element) for n in range(routine.source_count)]
    type = ir.VectorType(lane_type(routine.result), LANES)
    if routine.operation == "select":
        result = builder.select(step.as_lanes(step.flag_bits("src2")), *sources)
    elif routine.operation == "merge":
        result = _merge(builder, load(builder, step.place("dst"), type), *sources)
    else:
        result = emit_operation(context, builder, routine, type, sources, None)
    if routine.result is FLAG:
        step.store_flag(result)
    else:
        step.store_vector(result)


def _emit_lane_routine(context: Any, step: StepEmitter, routine: Routine) -> None:
    builder = step.builder
    with cgutils.for_range(builder, step.field("count")) as loop:
        names = [f"src{n}" for n in range(routine.source_count)]
        sources = [_load_lane(step, name, routine, loop.index) for name in names]
        type, variant = lane_type(routine.result), step.field("variant")
        result = emit_operation(context, builder, routine, type, sources, variant)
        offset = builder.mul(loop.index, I64(routine.result.size))
        store(builder, builder.add(step.place("dst"), offset), result)


def _load_lane(step: StepEmitter, name: str, routine: Routine, lane: Any) -> Any:
    builder = step.builder
    offset = builder.mul(lane, I64(routine.source.size))
    offset = builder.select(step.field_is(f"{name}_mode", SourceMode.PACKED), offset, I64(0))
    return load(builder, builder.add(step.source_address(name), offset), lane_type(routine.source))


def _emit_switch(context: Any, step: StepEmitter, vector: bool) -> Any:
    """Gives whether the step's routine was one of the cases."""
    builder = step.builder
    number = step.field("routine")
    start, done = builder.block, builder.append_basic_block("done")
    switch = builder.switch(number, done)
    builder.position_at_end(done)
    handled = builder.phi(_BIT)
    handled.add_incoming(constant(_BIT, 0), start)
    for case, routine in enumerate(ROUTINES):
        if routine.is_vector == vector:
            builder.position_at_end(builder.append_basic_block(routine.operation))
            switch.add_case(I64(case), builder.block)
            (_emit_vector_routine if vector else _emit_lane_routine)(context, step, routine)
            handled.add_incoming(constant(_BIT, 1), builder.block)
            builder.branch(done)
    builder.position_at_end(done)
    return handled


@primitive(types.boolean, types.int64, types.int64)
def run_vector_routine(context: Any, builder: Any, step: Any, state: Any) -> Any:
    return _emit_switch(context, StepEmitter(builder, step, state), vector=True)


@primitive(types.boolean, types.int64, types.int64)
def run_lane_routine(context: Any, builder: Any, step: Any, state: Any) -> Any:
    return _emit_switch(context, StepEmitter(builder, step, state), vector=False)
