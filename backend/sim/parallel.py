"""The work-groups of a large run, shared among threads of the host, the *workers*.

Each has a machine of its own, with registers and local, private and scratch memory. They share
only the buffers. The core lets go of Python's lock, so they run at the same time.
"""

import os
import threading
from contextlib import suppress

from backend.base.errors import Error
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from backend.sim.layout import Status
from backend.sim.ledger import Ledger
from backend.sim.machine import Machine
from backend.sim.slices import SLICE_SECONDS, Slicer

THREADS_VARIABLE = "GBETUI_THREADS"
SHARE_INSTRUCTIONS = 1 << 20  # that a run takes alone at first, and that each worker must be given
_MAX_EXTRA_BYTES = 128 << 20  # in the machines of the further workers
_ATOMIC_ALIGNMENT = 8
_CRAWL = 1 << 10  # instructions a slice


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
        not machine.fields["observer"]
        and machine.dispatch.printf_buffer is None  # the output keeps its order
        and machine.fields["step_limit"] >= DEFAULT_STEP_LIMIT  # see `_Crew._advance`
        and not any(each.ctypes.data % _ATOMIC_ALIGNMENT for each in buffers)
    )


def _group_cost(machine: Machine) -> int:
    """The instructions of an average group so far."""
    of_ended_groups = machine.executed - int(machine.fields["group_executed"])
    return max(of_ended_groups // int(machine.fields["group"]), 1)


def finish_together(machine: Machine, workers: int, control: RunControl) -> tuple[Status, Machine]:
    """How the run ended, and a machine that has its totals, and its error if there is one."""
    return _Crew(machine, workers, control).run()


class _Crew:
    def __init__(self, machine: Machine, workers: int, control: RunControl) -> None:
        self._machine = machine
        self._workers = workers
        self._control = control
        self._first_batch = range(int(machine.fields["group"]) + 1)  # all that has started
        group_count = int(machine.fields["end_group"])
        self._ledger = Ledger(self._first_batch, group_count, _group_cost(machine), workers)
        self._problems: list[BaseException] = []

    def run(self) -> tuple[Status, Machine]:
        machine = self._machine
        ledger = self._ledger
        helpers = []
        machine.fields["shares_memory"] = True
        machine.fields["end_group"] = self._first_batch.stop
        try:
            with suppress(RuntimeError):  # the system allows no more threads
                for twin in [machine.twin() for _ in range(self._workers - 1)]:
                    helper = threading.Thread(target=self._help, args=[twin], daemon=True)
                    helper.start()
                    helpers.append(helper)
            self._work(machine, self._first_batch)
        except BaseException:
            ledger.is_closed = True
            raise
        finally:
            for helper in helpers:  # so that nothing writes to the buffers afterwards
                helper.join()
        for problem in self._problems:
            raise problem
        self._control.report(ledger.progress)
        machine = ledger.failed_machine or machine
        return ledger.settle(machine), machine

    def _help(self, machine: Machine) -> None:
        try:
            self._work(machine, self._next_batch(machine))
        except BaseException as problem:
            self._problems.append(problem)
            self._ledger.is_closed = True

    def _next_batch(self, machine: Machine) -> range:
        if batch := self._ledger.claim():
            machine.start_batch(batch)
        return batch

    def _work(self, machine: Machine, batch: range) -> None:
        ledger = self._ledger
        control = self._control
        slicer = Slicer(machine)
        while batch:
            status = Status.RUNNING
            while status is Status.RUNNING and not (control.stop_requested or ledger.is_closed):
                status = self._advance(machine, slicer, batch)
            ledger.hand_in(batch, status, machine)
            if machine is self._machine:  # the caller's thread
                control.report(ledger.progress)
            batch = self._next_batch(machine) if status is Status.FINISHED else range(0)

    def _advance(self, machine: Machine, slicer: Slicer, batch: range) -> Status:
        """A group may spin on the result of an earlier one, which one thread would have had ready.

        So that it does not reach the step limit that way, it crawls once it has used up half.
        """
        is_long = 2 * int(machine.fields["group_executed"]) > machine.fields["step_limit"]
        if is_long and not self._ledger.wait_until_first(batch, SLICE_SECONDS):
            return machine.advance(_CRAWL)
        return slicer.advance()
