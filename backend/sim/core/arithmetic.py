"""Two switches over the arithmetic routines: each case loads its sources, operates and stores."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from backend.sim.cases import CASE_NUMBERS, Case
from backend.sim.core.operations import emit_operation, lane_type
from backend.sim.core.raw import I64, load, primitive, splat, store
from backend.sim.core.step_emitter import BIT, StepEmitter, as_lanes, merge_bits
from backend.sim.core.structure import SharedEnding, switch
from backend.sim.layout import SourceMode
from backend.sim.routines import ROUTINES, Routine


def _aligned(step: StepEmitter, name: str, type: Any) -> tuple[Any, Any]:
    """The address of the aligned lanes that hold a strided operand's, and the bits before those.

    The host is slow to load what straddles its recent stores.
    """
    builder = step.builder
    place = step.place(name)
    skipped = builder.and_(place, I64(type.element.width // 8 - 1))
    bits = builder.trunc(builder.shl(skipped, I64(3)), type.element)
    return builder.sub(place, skipped), splat(builder, bits, type.count)


def _low_parts(step: StepEmitter, type: Any) -> Any:
    """The source of a truncation."""

    def strided() -> Any:
        address, bits = _aligned(step, "src0", type)
        return step.builder.lshr(load(step.builder, address, type), bits)

    return step.load_vector("src0", type, strided)


def _merge(step: StepEmitter, type: Any) -> tuple[Any, Any]:
    builder = step.builder
    (address, bits) = _aligned(step, "dst", type)
    sources = step.load_vector("src0", type), step.load_scalar("src1", type)
    new, mask = (builder.shl(each, bits) for each in sources)
    return merge_bits(builder, load(builder, address, type), new, mask), address


def _compute(context: Any, builder: Any, address: Any, state: Any, case: Case) -> tuple[Any, Any]:
    """The result's lanes, and where they go."""
    step = StepEmitter(builder, address, state, case.modes)
    routine = ROUTINES[case.routine]
    if routine.operation == "move_flag":
        return as_lanes(builder, step.flag_bits("src2"), case.lanes), step.place("dst")
    source, type = (
        ir.VectorType(lane_type(kind), case.lanes) for kind in (routine.source, routine.result)
    )
    if routine.operation == "merge":
        return _merge(step, type)
    if routine.operation == "truncate":
        sources = [_low_parts(step, source)]
    else:
        sources = [step.load_vector(f"src{n}", source) for n in range(routine.source_count)]
    if routine.operation == "select":
        result = builder.select(as_lanes(builder, step.flag_bits("src2"), case.lanes), *sources)
    else:
        result = emit_operation(context, builder, routine, type, sources, step.field("variant"))
    return result, step.place("dst")


def _emit_lane_routine(context: Any, step: StepEmitter, routine: Routine) -> None:
    builder = step.builder
    with cgutils.for_range(builder, step.field("count")) as loop:
        names = [f"src{n}" for n in range(routine.source_count)]
        sources = [_load_lane(step, name, routine, loop.index) for name in names]
        type = lane_type(routine.result)
        variant = step.field("variant")
        result = emit_operation(context, builder, routine, type, sources, variant)
        offset = builder.mul(loop.index, I64(routine.result.size))
        store(builder, builder.add(step.place("dst"), offset), result)


def _load_lane(step: StepEmitter, name: str, routine: Routine, lane: Any) -> Any:
    builder = step.builder
    offset = builder.mul(lane, I64(routine.source.size))
    offset = builder.select(step.field_is(f"{name}_mode", SourceMode.PACKED), offset, I64(0))
    return load(builder, builder.add(step.source_address(name), offset), lane_type(routine.source))


@primitive(types.boolean, types.int64, types.int64)
def run_vector_routine(context: Any, builder: Any, address: Any, state: Any) -> Any:
    """Gives whether the step was one."""
    step = StepEmitter(builder, address, state)

    # With a copy of these in each case, LLVM would take twice as long.
    store_some = SharedEnding(builder, step.store_some)
    store_flag = SharedEnding(builder, step.store_flag)

    def run(case: Case) -> Any:
        result, place = _compute(context, builder, address, state, case)
        if result.type.element == BIT:
            store_flag.leave_if(BIT(1), result, place)
        else:
            if case.lanes > 1:
                store_some.leave_if(step.is_partial(), result, place)
            store(builder, place, result)
        return BIT(1)

    cases = {number: partial(run, case) for case, number in CASE_NUMBERS.items()}
    is_handled = switch(builder, step.field("case"), cases, BIT(0))
    for ending in (store_some, store_flag):
        ending.rejoin(is_handled, BIT(1))
    return is_handled


@primitive(types.boolean, types.int64, types.int64)
def run_lane_routine(context: Any, builder: Any, address: Any, state: Any) -> Any:
    """Gives whether the step was one."""
    step = StepEmitter(builder, address, state)

    def run(routine: Routine) -> Any:
        _emit_lane_routine(context, step, routine)
        return BIT(1)

    cases = {n: partial(run, each) for n, each in enumerate(ROUTINES) if not each.is_vector}
    return switch(builder, step.field("routine"), cases, BIT(0))
