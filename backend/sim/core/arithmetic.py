"""Two switches over the arithmetic routines: each case loads its sources, operates and stores."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from backend.sim.cases import CASE_NUMBERS, Case
from backend.sim.core.operations import emit_operation, lane_type
from backend.sim.core.raw import I64, load, primitive, splat, store
from backend.sim.core.step_emitter import BIT, StepEmitter, as_lanes, merge_bits
from backend.sim.core.structure import switch
from backend.sim.layout import SourceMode
from backend.sim.routines import FLAG, ROUTINES, Routine


def _aligned(step: StepEmitter, name: str, type: Any) -> tuple[Any, Any]:
    """The address of the aligned lanes that hold a strided operand's, and the bits before those.

    The host is slow to load what straddles its recent stores.
    """
    builder, place = step.builder, step.place(name)
    skipped = builder.and_(place, I64(type.element.width // 8 - 1))
    bits = builder.trunc(builder.shl(skipped, I64(3)), type.element)
    return builder.sub(place, skipped), splat(builder, bits, type.count)


def _low_parts(step: StepEmitter, type: Any) -> Any:
    """The source of a truncation."""

    def strided() -> Any:
        address, bits = _aligned(step, "src0", type)
        return step.builder.lshr(load(step.builder, address, type), bits)

    return step.load_vector("src0", type, strided)


def _emit_merge(step: StepEmitter, type: Any) -> None:
    builder, (address, bits) = step.builder, _aligned(step, "dst", type)
    sources = step.load_vector("src0", type), step.load_scalar("src1", type)
    new, mask = (builder.shl(each, bits) for each in sources)
    step.store_vector(merge_bits(builder, load(builder, address, type), new, mask), address)


def _emit_vector_routine(context: Any, step: StepEmitter, routine: Routine, count: int) -> None:
    builder = step.builder
    if routine.operation == "move_flag":
        step.store_flag(as_lanes(builder, step.flag_bits("src2"), count))
        return
    source, type = (
        ir.VectorType(lane_type(kind), count) for kind in (routine.source, routine.result)
    )
    if routine.operation == "merge":
        _emit_merge(step, type)
        return
    if routine.operation == "truncate":
        sources = [_low_parts(step, source)]
    else:
        sources = [step.load_vector(f"src{n}", source) for n in range(routine.source_count)]
    if routine.operation == "select":
        result = builder.select(as_lanes(builder, step.flag_bits("src2"), count), *sources)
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


def _run_case(builder: Any, number: Any, cases: Mapping[int, Callable[[], None]]) -> Any:
    """Gives whether the number was one of the cases."""

    def handled(emit: Callable[[], None]) -> Any:
        emit()
        return BIT(1)

    return switch(builder, number, {n: partial(handled, cases[n]) for n in cases}, BIT(0))


@primitive(types.boolean, types.int64, types.int64)
def run_vector_routine(context: Any, builder: Any, address: Any, state: Any) -> Any:
    def emit(case: Case) -> None:
        step = StepEmitter(builder, address, state, case.modes)
        _emit_vector_routine(context, step, ROUTINES[case.routine], case.lanes)

    cases = {number: partial(emit, case) for case, number in CASE_NUMBERS.items()}
    return _run_case(builder, StepEmitter(builder, address, state).field("case"), cases)


@primitive(types.boolean, types.int64, types.int64)
def run_lane_routine(context: Any, builder: Any, address: Any, state: Any) -> Any:
    step = StepEmitter(builder, address, state)
    cases = {
        number: partial(_emit_lane_routine, context, step, routine)
        for number, routine in enumerate(ROUTINES)
        if not routine.is_vector
    }
    return _run_case(builder, step.field("routine"), cases)
