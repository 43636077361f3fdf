"""The code of `backend/sim/emit`, as functions that numba code can call."""

from collections.abc import Callable
from typing import Any

from numba import types

from backend.sim.core.raw import primitive
from backend.sim.core.rounding import directed_fma
from backend.sim.emit.atomics import emit_sized_atomic
from backend.sim.emit.messages import emit_plain_message
from backend.sim.emit.micro_ops import emit_lane_routines, emit_range_test, emit_vector_routines

_INT = types.int64
_DIRECTED_FMA = types.float64(types.float64, types.float64, types.float64, _INT)


def _wrapped(emit: Callable[..., Any], result: Any, *parameters: Any) -> Any:
    return primitive(result, *parameters)(lambda context, *arguments: emit(*arguments))


run_vector_routine = _wrapped(emit_vector_routines, types.boolean, _INT, _INT)
lanes_outside = _wrapped(emit_range_test, _INT, _INT, _INT)
run_atomic = _wrapped(
    emit_sized_atomic, _INT, _INT, _INT, _INT, types.UniTuple(_INT, 2), types.boolean
)
_REGION = types.Tuple([_INT, _INT, _INT, types.boolean])
move_plain_lanes = _wrapped(emit_plain_message, types.boolean, _INT, _INT, _INT, _INT, _REGION)
fence = _wrapped(lambda builder: builder.fence("seq_cst"), types.void)


@primitive(types.boolean, _INT, _INT)
def run_lane_routine(context: Any, builder: Any, address: Any, state: Any) -> Any:
    def call_directed(arguments: list[Any]) -> Any:
        return context.compile_internal(builder, directed_fma, _DIRECTED_FMA, arguments)

    return emit_lane_routines(builder, address, state, call_directed)
