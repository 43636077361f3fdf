"""The account of a run whose work-groups several threads of the host share.

They take *batches* of groups in order. Batches are booked in that order too, whenever they end, so
counts, findings and errors are those of a run on one thread.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.sim.layout import FAULT, MAX_FAULTS, Status
from backend.sim.machine import Machine

_BATCH_INSTRUCTIONS = 1 << 19  # a few milliseconds


class _Entry(NamedTuple):
    groups: range
    status: Status  # RUNNING if it was stopped
    machine: Machine
    executed: int
    faults: NDArray[np.void]
    unlisted_faults: int


class Ledger:
    def __init__(self, first_batch: range, group_count: int, group_cost: int, workers: int) -> None:
        self.status = Status.FINISHED
        self.failed_machine: Machine | None = None  # that of the first group that failed
        self.is_closed = False  # nothing that still runs will count
        self._group_count = group_count
        self._group_cost = group_cost
        self._workers = workers
        self._claimed = first_batch.stop
        self._booked = 0
        self._ended = 0  # groups
        self._has_failure = False
        self._unbooked: dict[int, _Entry] = {}  # by first group
        self._executed = self._unlisted_faults = 0
        self._faults: dict[tuple[int, ...], Any] = {}
        self._change = threading.Condition()

    @property
    def progress(self) -> float:
        return self._ended / self._group_count

    def claim(self) -> range:
        """The next batch; empty if there is none. They shrink, so that all workers end together."""
        with self._change:
            left = 0 if self._has_failure or self.is_closed else self._group_count - self._claimed
            size = min(_BATCH_INSTRUCTIONS // self._group_cost, left // (2 * self._workers))
            batch = range(self._claimed, self._claimed + min(max(size, 1), left))
            self._claimed = batch.stop
            return batch

    def hand_in(self, groups: range, status: Status, machine: Machine) -> None:
        """Unless its batch has finished, the machine must not run again."""
        unlisted = int(machine.fields["unlisted_faults"])
        entry = _Entry(groups, status, machine, machine.executed, machine.faults.copy(), unlisted)
        with self._change:
            self._ended += int(machine.fields["group"]) - groups.start
            self._group_cost = max(entry.executed // len(groups), 1)
            self._has_failure |= status not in (Status.FINISHED, Status.RUNNING)
            self._unbooked[groups.start] = entry
            while self._booked in self._unbooked and not self.is_closed:
                self._book(self._unbooked.pop(self._booked))
            self._change.notify_all()

    def wait_until_first(self, groups: range, seconds: float) -> bool:
        """Gives whether all batches before this one have ended."""
        with self._change:
            return self._change.wait_for(lambda: self._booked == groups.start, seconds)

    def _book(self, entry: _Entry) -> None:
        entry.faults["moment"] += self._executed
        for fault in entry.faults:  # as the core's `note_fault`
            key = tuple(int(fault[name]) for name in ("kind", "instruction", "region", "surface"))
            if key in self._faults:
                self._faults[key]["count"] += fault["count"]
            elif len(self._faults) < MAX_FAULTS:
                self._faults[key] = fault
            else:
                self._unlisted_faults += int(fault["count"])
        self._executed += entry.executed
        self._unlisted_faults += entry.unlisted_faults
        self._booked = entry.groups.stop
        if entry.status is not Status.FINISHED:
            self.status = entry.status
        if entry.status not in (Status.FINISHED, Status.RUNNING):
            self.failed_machine = entry.machine
            self.is_closed = True

    def settle(self, machine: Machine) -> Status:
        """Gives the machine the totals, and says how the whole run ended."""
        faults = np.array([*self._faults.values()], FAULT)
        machine.set_totals(self._executed, faults, self._unlisted_faults)
        is_short = self.status is Status.FINISHED and self._booked < self._group_count
        return Status.RUNNING if is_short else self.status
