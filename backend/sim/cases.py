"""The cases of the core's switch over the vector routines.

Each routine has a case for any step, and one for a step that needs only NARROW_LANES. A common
one has more, which need not ask how a source is given or which lanes are enabled.
"""

from collections.abc import Iterator
from typing import NamedTuple

from backend.sim.layout import LANES, NARROW_LANES, SourceMode
from backend.sim.routines import ROUTINES, Action, Routine

_COMMON = frozenset(
    {"move", "select", "zero_extend", "sign_extend", "truncate"}
    | {"add", "sub", "mul", "and", "or", "xor", "shl", "shr", "asr", "smin", "smax"}
    | {"eq", "ne", "slt", "sle", "ult", "fadd", "fmul", "fma", "flt", "fle"}
)

Modes = tuple[SourceMode, ...]


class Case(NamedTuple):
    routine: int
    lanes: int  # 1 only for a step that neither the mask nor a predicate can hold back
    modes: Modes | None = None  # of the sources; None serves for any


def _usual_modes(count: int) -> Iterator[Modes]:
    """At most one source is the same for all lanes."""
    packed = (SourceMode.PACKED,) * count
    yield packed
    for position in range(count):
        for mode in (SourceMode.SCALAR, SourceMode.CONSTANT):
            yield (*packed[:position], mode, *packed[position + 1 :])


def _further_cases(number: int, routine: Routine) -> Iterator[Case]:
    yield Case(number, NARROW_LANES)
    if routine.operation in _COMMON:
        yield Case(number, 1)
        # An operand spans at most two registers, so Gen takes 64-bit elements eight at a time.
        lanes = NARROW_LANES if 8 in (routine.source.size, routine.result.size) else LANES
        yield from (Case(number, lanes, modes) for modes in _usual_modes(routine.source_count))


_VECTOR_ROUTINES = {number: each for number, each in enumerate(ROUTINES) if each.is_vector}
_FURTHER = [case for each in _VECTOR_ROUTINES.items() for case in _further_cases(*each)]

# A routine's own number stands for its most general case.
CASE_NUMBERS = {Case(number, LANES): number for number in _VECTOR_ROUTINES} | {
    case: number for number, case in enumerate(_FURTHER, max(Action) + 1)
}
