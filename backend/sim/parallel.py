"""The work-groups of a large run, shared among threads of the host, the *workers*.

Each has a machine of its own, with registers and local, private and scratch memory. They share
only the buffers. The core lets go of Python's lock, so they run at the same time.
"""

import os
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from backend.sim.layout import FAULT, MAX_FAULTS, Status
from backend.sim.machine import Machine

SLICE_SECONDS = 0.01
_FIRST_BUDGET = 1 << 6
_MAX_BUDGET = 1 << 20
_MOST_GROWTH = 8  # from one slice to the next, since later instructions may be slower
BATCH_INSTRUCTIONS = 1 << 19  # a few milliseconds
THREADS_VARIABLE = "GBETUI_THREADS"
SHARE_INSTRUCTIONS = 1 << 20  # that a run takes alone at first, and that each worker must be given
_MAX_EXTRA_BYTES = 128 << 20  # in the machines of the further workers
_ATOMIC_ALIGNMENT = 8
_CRAWL = 1 << 10  # instructions a slice


class Slicer:
    """Runs a machine in slices so short that it can be watched and stopped between them."""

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


class _BatchResult(NamedTuple):
    groups: range
    status: Status  # RUNNING if it was stopped
    machine: Machine
    executed: int
    faults: NDArray[np.void]
    unlisted_faults: int


class _BatchQueue:
    """Hands out batches of groups in order, and adds up their results in that order too.

    So counts, findings and errors are those of a run on one thread, whenever the batches end.
    """

    def __init__(self, first_batch: range, group_count: int, group_cost: int, workers: int) -> None:
        self.status = Status.FINISHED
        self.failed_machine: Machine | None = None  # that of the first group that failed
        self.is_closed = False  # nothing that still runs will count
        self._group_count = group_count
        self._group_cost = group_cost
        self._workers = workers
        self._claimed = first_batch.stop
        self._added = 0
        self._ended = 0  # groups
        self._has_failure = False
        self._waiting: dict[int, _BatchResult] = {}  # by first group
        self._executed = 0
        self._unlisted_faults = 0
        self._faults: dict[tuple[int, ...], Any] = {}
        self._change = threading.Condition()

    @property
    def progress(self) -> float:
        return self._ended / self._group_count

    def claim(self) -> range:
        """The next batch; empty if there is none. They shrink, so that all workers end together."""
        with self._change:
            left = 0 if self._has_failure or self.is_closed else self._group_count - self._claimed
            size = min(BATCH_INSTRUCTIONS // self._group_cost, left // (2 * self._workers))
            batch = range(self._claimed, self._claimed + min(max(size, 1), left))
            self._claimed = batch.stop
            return batch

    def finish(self, groups: range, status: Status, machine: Machine) -> None:
        """Unless its batch has finished, the machine must not run again."""
        unlisted = int(machine.fields["unlisted_faults"])
        faults = machine.faults.copy()
        entry = _BatchResult(groups, status, machine, machine.executed, faults, unlisted)
        with self._change:
            self._ended += int(machine.fields["group"]) - groups.start
            self._group_cost = max(entry.executed // len(groups), 1)
            self._has_failure |= status not in (Status.FINISHED, Status.RUNNING)
            self._waiting[groups.start] = entry
            while self._added in self._waiting and not self.is_closed:
                self._add_up(self._waiting.pop(self._added))
            self._change.notify_all()

    def wait_until_first(self, groups: range, seconds: float) -> bool:
        """Gives whether all batches before this one have ended."""
        with self._change:
            return self._change.wait_for(lambda: self._added == groups.start, seconds)

    def _add_up(self, entry: _BatchResult) -> None:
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
        self._added = entry.groups.stop
        if entry.status is not Status.FINISHED:
            self.status = entry.status
        if entry.status not in (Status.FINISHED, Status.RUNNING):
            self.failed_machine = entry.machine
            self.is_closed = True

    def write_totals(self, machine: Machine) -> Status:
        """Gives the machine the totals, and says how the whole run ended."""
        faults = np.array([*self._faults.values()], FAULT)
        machine.set_totals(self._executed, faults, self._unlisted_faults)
        is_short = self.status is Status.FINISHED and self._added < self._group_count
        return Status.RUNNING if is_short else self.status


def host_threads() -> int:
    """As many as the user asks for, or else one for each core that this process may use."""
    text = os.environ.get(THREADS_VARIABLE)
    if not text:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(cores) if cores else os.cpu_count() or 1
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise Error(f"{THREADS_VARIABLE} must be a whole number from 1 up, not {text!r}")
    return int(text)


def worker_count(machine: Machine, threads: int) -> int:
    """How many should share the rest of the run. A small one stays on one thread."""
    done = int(machine.fields["group"])
    fields = machine.fields
    if threads == 1 or not done or machine.executed < SHARE_INSTRUCTIONS or not _may_share(machine):
        return 1
    groups = int(fields["end_group"]) - done
    shares = groups * _group_cost(machine) // SHARE_INSTRUCTIONS
    return max(1, min(threads, groups, shares, 1 + _MAX_EXTRA_BYTES // machine.own_bytes))


def _may_share(machine: Machine) -> bool:
    buffers = (each.data for each in machine.dispatch.memories if each.data.flags.writeable)
    return (
        not machine.is_observed
        and machine.dispatch.printf_buffer is None  # the output keeps its order
        and machine.fields["step_limit"] >= DEFAULT_STEP_LIMIT  # see `_WorkerPool._advance`
        and not any(each.ctypes.data % _ATOMIC_ALIGNMENT for each in buffers)
    )


def _group_cost(machine: Machine) -> int:
    """The instructions of an average group so far."""
    of_ended_groups = machine.executed - int(machine.fields["group_executed"])
    return max(of_ended_groups // int(machine.fields["group"]), 1)


def finish_together(machine: Machine, workers: int, control: RunControl) -> tuple[Status, Machine]:
    """How the run ended, and a machine that has its totals, and its error if there is one."""
    return _WorkerPool(machine, workers, control).run()


class _WorkerPool:
    def __init__(self, machine: Machine, workers: int, control: RunControl) -> None:
        self._machine = machine
        self._workers = workers
        self._control = control
        self._first_batch = range(int(machine.fields["group"]) + 1)  # all that has started
        group_count = int(machine.fields["end_group"])
        self._queue = _BatchQueue(self._first_batch, group_count, _group_cost(machine), workers)
        self._problems: list[BaseException] = []

    def run(self) -> tuple[Status, Machine]:
        machine = self._machine
        queue = self._queue
        helpers = []
        machine.fields["shares_memory"] = True
        machine.fields["end_group"] = self._first_batch.stop
        try:
            with suppress(RuntimeError):  # the system allows no more threads
                for clone in [machine.clone() for _ in range(self._workers - 1)]:
                    helper = threading.Thread(target=self._help, args=[clone], daemon=True)
                    helper.start()
                    helpers.append(helper)
            self._work(machine, self._first_batch)
        except BaseException:
            queue.is_closed = True
            raise
        finally:
            for helper in helpers:  # so that nothing writes to the buffers afterwards
                helper.join()
        for problem in self._problems:
            raise problem
        self._control.report(queue.progress)
        machine = queue.failed_machine or machine
        return queue.write_totals(machine), machine

    def _help(self, machine: Machine) -> None:
        try:
            self._work(machine, self._next_batch(machine))
        except BaseException as problem:
            self._problems.append(problem)
            self._queue.is_closed = True

    def _next_batch(self, machine: Machine) -> range:
        if batch := self._queue.claim():
            machine.start_batch(batch)
        return batch

    def _work(self, machine: Machine, batch: range) -> None:
        queue = self._queue
        control = self._control
        slicer = Slicer(machine)
        while batch:
            status = Status.RUNNING
            while status is Status.RUNNING and not (control.stop_requested or queue.is_closed):
                status = self._advance(machine, slicer, batch)
            queue.finish(batch, status, machine)
            if machine is self._machine:  # the caller's thread
                control.report(queue.progress)
            batch = self._next_batch(machine) if status is Status.FINISHED else range(0)

    def _advance(self, machine: Machine, slicer: Slicer, batch: range) -> Status:
        """A group may spin on the result of an earlier one, which one thread would have had ready.

        So that it does not reach the step limit that way, it crawls once it has used up half.
        """
        is_long = 2 * int(machine.fields["group_executed"]) > machine.fields["step_limit"]
        if is_long and not self._queue.wait_until_first(batch, SLICE_SECONDS):
            return machine.advance(_CRAWL)
        return slicer.advance()
