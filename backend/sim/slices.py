"""A run in slices so short that it can be watched and stopped between them."""

import time

from backend.sim.layout import Status
from backend.sim.machine import Machine

SLICE_SECONDS = 0.01
_FIRST_BUDGET = 1 << 6
_MAX_BUDGET = 1 << 20


class Slicer:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._budget = machine, _FIRST_BUDGET

    def advance(self) -> Status:
        started, before = time.monotonic(), self._machine.executed
        status = self._machine.advance(self._budget)
        if self._machine.executed - before == self._budget:
            is_quick = time.monotonic() - started < SLICE_SECONDS
            wanted = 2 * self._budget if is_quick else self._budget // 2
            self._budget = max(1, min(wanted, _MAX_BUDGET))
        return status
