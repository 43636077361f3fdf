"""What has been proved safe for earlier launches of a kernel, since a program makes many alike.

A proof holds for all inputs within its intervals. So when inputs vary from launch to launch, one
proof for wider intervals can serve all that follow.
"""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from backend.bounds.intervals import Interval, whole
from backend.ir.types import Family
from backend.ir.values import Register

_KEPT_PROOFS = 8
_MAX_FAILURES = 4  # in a row, of proofs for wider intervals
_SPARE_BITS = 2

Inputs = Mapping[Register, Interval]


class _Proof(NamedTuple):
    inputs: Inputs
    limits: object  # all else that it depends on


class Proofs:
    def __init__(self) -> None:
        self._proofs: deque[_Proof] = deque(maxlen=_KEPT_PROOFS)  # the latest first
        self._failures = 0

    def covers(self, inputs: Inputs, limits: object) -> bool:
        return any(
            proof.limits == limits
            and all(own.lies_in(proof.inputs[register]) for register, own in inputs.items())
            for proof in tuple(self._proofs)  # another thread may add one
        )

    def add(self, inputs: Inputs, limits: object) -> None:
        self._proofs.appendleft(_Proof(inputs, limits))

    def widened(self, inputs: Inputs, limits: object) -> Inputs | None:
        """Intervals that are worth a try: they hold these, and those of the latest proof."""
        earlier = next((each.inputs for each in tuple(self._proofs) if each.limits == limits), None)
        if earlier is None or self._failures >= _MAX_FAILURES:
            return None
        return {each: _widened(earlier[each], own, each.family) for each, own in inputs.items()}

    def note_try(self, has_failed: bool) -> None:
        self._failures = self._failures + 1 if has_failed else 0


def _widened(earlier: Interval, own: Interval, family: Family) -> Interval:
    """It keeps its sign, as a stride that could be 0 would spoil the proof for a loop."""
    low, high = earlier
    limits = whole(family)
    if own.low < low:
        low = min(own.low, 1) if own.low >= 0 else max(-_beyond(own.low), limits.low)
    if own.high > high:
        high = min(_beyond(own.high), limits.high) if own.high > 0 else own.high
    return Interval(min(low, own.low), max(high, own.high))


def _beyond(number: int) -> int:
    return (1 << number.bit_length() + _SPARE_BITS) - 1
