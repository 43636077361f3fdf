"""A run in slices so short that it can be watched and stopped between them."""

import time

from backend.sim.layout import Status
from backend.sim.machine import Machine

SLICE_SECONDS = 0.01
_FIRST_BUDGET = 1 << 6
_MAX_BUDGET = 1 << 20
_MOST_GROWTH = 8  # from one slice to the next, since later instructions may be slower


class Slicer:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._budget = _FIRST_BUDGET

    def advance(self) -> Status:
        started = time.monotonic()
        before = self._machine.executed
        status = self._machine.advance(self._budget)
        if self._machine.executed - before == self._budget:
            taken = max(time.monotonic() - started, SLICE_SECONDS / _MOST_GROWTH)
            self._budget = max(1, min(int(self._budget * SLICE_SECONDS / taken), _MAX_BUDGET))
        return status
