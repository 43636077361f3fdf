"""Two switches over the arithmetic routines: each case loads its sources, operates and stores."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from backend.sim.core.operations import emit_operation, lane_type
from backend.sim.core.raw import I64, constant, load, primitive, store
from backend.sim.core.step_emitter import BIT, StepEmitter, as_lanes, merge_bits
from backend.sim.layout import LANES, SourceMode
from backend.sim.routines import FLAG, ROUTINES, Routine


def _emit_vector_routine(context: Any, step: StepEmitter, routine: Routine) -> None:
    builder = step.builder
    if routine.operation == "move_flag":
        step.store_flag(as_lanes(builder, step.flag_bits("src2")))
        return
    element = lane_type(routine.source)
    sources = [step.load_vector(f"src{n}", element) for n in range(routine.source_count)]
    type = ir.VectorType(lane_type(routine.result), LANES)
    if routine.operation == "select":
        result = builder.select(as_lanes(builder, step.flag_bits("src2")), *sources)
    elif routine.operation == "merge":
        result = merge_bits(builder, load(builder, step.place("dst"), type), *sources)
    else:
        result = emit_operation(context, builder, routine, type, sources, step.field("variant"))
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
    handled = builder.phi(BIT)
    handled.add_incoming(constant(BIT, 0), start)
    for case, routine in enumerate(ROUTINES):
        if routine.is_vector == vector:
            builder.position_at_end(builder.append_basic_block(routine.operation))
            switch.add_case(I64(case), builder.block)
            (_emit_vector_routine if vector else _emit_lane_routine)(context, step, routine)
            handled.add_incoming(constant(BIT, 1), builder.block)
            builder.branch(done)
    builder.position_at_end(done)
    return handled


@primitive(types.boolean, types.int64, types.int64)
def run_vector_routine(context: Any, builder: Any, step: Any, state: Any) -> Any:
    return _emit_switch(context, StepEmitter(builder, step, state), vector=True)


@primitive(types.boolean, types.int64, types.int64)
def run_lane_routine(context: Any, builder: Any, step: Any, state: Any) -> Any:
    return _emit_switch(context, StepEmitter(builder, step, state), vector=False)
