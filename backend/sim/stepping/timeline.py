"""Moves along the moments of one run. Its order is that of a whole run, wherever it pauses."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.sim.control import RunControl
from backend.sim.layout import ALL_CHANNELS, Status, ThreadState
from backend.sim.machine import Machine
from backend.sim.observer import Observer
from backend.sim.observer_layout import ACCESS, ANY, NEVER, TRAP, TrapKind
from backend.sim.predecode.program import Observed
from backend.sim.reports import error_of
from backend.sim.stepping.history import Checkpoint, History

FIRST_MOMENT = 1
_SHORTEST_GAP = 1 << 10
_LONGEST_GAP = 1 << 15  # between two checkpoints, when they are made
_PAUSES = (Status.ARRIVED, Status.TRAPPED, Status.FINISHED, Status.STEP_LIMIT, Status.RUNNING)
_MAX_ACCESSES = 512  # of one instruction: 8 texels for each of 32 lanes, or a block by bytes


@dataclass(frozen=True, slots=True, eq=False)
class Trap:
    """See TRAP. `test` is called where the trap fired, and gives the channels that count."""

    kind: TrapKind
    group: int = ANY
    thread: int = ANY
    channels: int = ALL_CHANNELS
    span: range = range(0)
    count: int = 0
    members: NDArray[np.bool_] | None = None
    test: Callable[[int], int] | None = None

    def row(self) -> tuple[int, ...]:
        members = 0 if self.members is None else self.members.ctypes.data
        whom = self.group, self.thread, self.channels
        return self.kind, *whom, self.span.start, self.span.stop, min(self.count, NEVER), members


class Hit(NamedTuple):
    trap: Trap
    moment: int
    thread: int
    channels: int


class Edit(NamedTuple):
    moment: int
    group: int
    apply: Callable[[], None]
    hosts: range  # the addresses of the bytes that it writes


class Timeline:
    """After each move the machine stands before an instruction, or after a group's last one.

    `status` says how the latest move ended: RUNNING if it was stopped. `error` goes with a status
    that is no pause, and the machine then stands before the instruction at fault.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.observer = Observer(machine)
        machine.program.observed = Observed.MICRO_OPS  # a watchpoint may be set at any time
        self.history = History(self.observer)
        self.edits: list[Edit] = []
        self._edit_count = 0  # how many of them the present includes
        self.status = Status.ARRIVED
        self.error = Error("")
        self.seek(FIRST_MOMENT)

    @property
    def has_failed(self) -> bool:
        return self.status not in _PAUSES

    def seek(self, moment: int, control: RunControl | None = None) -> None:
        moment = min(max(moment, FIRST_MOMENT), NEVER)
        if moment < self.machine.moment:
            self._go_back_before(moment + 1)
        self._arm(())
        self._run(moment, control or RunControl())

    def back_to_before_group(self, group: int) -> None:
        self._go_back(lambda checkpoint: checkpoint.group < group)

    def recover(self) -> None:
        """Restores a checkpoint after an exception, which may have come between any two changes."""
        self._go_back(lambda _: True)
        self.seek(self.machine.moment)

    def restart(self) -> None:
        self.edits.clear()
        self.back_to_before_group(0)
        self.seek(FIRST_MOMENT)

    def edit(self, apply: Callable[[], None], hosts: range = range(0)) -> None:
        """Applies an edit now, and whenever the run passes this moment. Later edits are dropped."""
        del self.edits[self._edit_count :]
        self.edits.append(Edit(self.machine.moment, self.machine.group, apply, hosts))
        self._apply_edits()

    @property
    def past_edits(self) -> list[Edit]:
        return self.edits[: self._edit_count]

    def next_hit(
        self, traps: Sequence[Trap], control: RunControl | None, from_now: bool = False
    ) -> Hit | None:
        """Runs to the next hit. Unless `from_now`, the present instruction fires no trap."""
        hit = next(self._hits(traps, NEVER, control or RunControl(), from_now), None)
        if hit and hit.trap.kind is TrapKind.WRITE:
            self.seek(hit.moment)
        return hit

    def previous_hit(
        self, traps: Sequence[Trap], control: RunControl | None, first_group: int = 0
    ) -> Hit | None:
        """Goes back to the latest hit. With none, it ends at the start, or near `first_group`."""
        origin = self.machine.moment
        end = origin
        scans = not any(trap.test for trap in traps)
        while end > FIRST_MOMENT:
            start = self._go_back_before(end)
            part = (control or RunControl()).part(1 - end / origin, 1 - start.moment / origin)
            last = deque(self._hits(traps, end, part, from_now=True, scans=scans), maxlen=1)
            if self.status is Status.RUNNING:
                return None
            if last:
                self.seek(last[0].moment)
                return last[0]
            if start.group < first_group:
                break
            end = start.moment
        if not first_group:
            self.seek(FIRST_MOMENT)
        return None

    @contextmanager
    def dry_run(self, thread: int) -> Iterator[tuple[bool, NDArray[np.void]]]:
        """Runs the thread's next instruction, out of turn if need be, and then takes it back.

        Gives whether it completed, and where its lanes reached memory.
        """
        machine = self.machine
        observer = self.observer
        self._arm(())
        self.history.save(self._edit_count)
        accesses = np.zeros(_MAX_ACCESSES, ACCESS)
        moment = machine.moment
        observer.set(accesses=accesses, access_count=0, until=moment + 1)
        machine.fields["thread"] = thread
        machine.fields["turn"] = 2
        record = machine.thread_record(thread)
        is_ready = record["state"] == ThreadState.READY
        executed = int(record["executed"])
        try:
            while is_ready and machine.moment == moment and machine.advance(1) is Status.RUNNING:
                pass
            yield record["executed"] > executed, accesses[: observer.fields["access_count"]]
        finally:
            observer.set(accesses=0)
            self._go_back(lambda _: True)

    def _go_back(self, suits: Callable[[Checkpoint], bool]) -> Checkpoint:
        checkpoint = self.history.go_back(suits)
        self._edit_count = checkpoint.edit_count
        return checkpoint

    def _go_back_before(self, moment: int) -> Checkpoint:
        return self._go_back(lambda checkpoint: checkpoint.moment < moment)

    def _arm(self, traps: Sequence[Trap], scans: bool = False) -> None:
        writes = sum(trap.kind is TrapKind.WRITE for trap in traps)
        rows = np.array([trap.row() for trap in traps], TRAP)
        self.observer.set(traps=rows, trap_count=len(rows), write_trap_count=writes)
        self.observer.set(scans=scans, hit_moment=0, first_trap=0)

    def _hits(
        self,
        traps: Sequence[Trap],
        until: int,
        control: RunControl,
        from_now: bool,
        scans: bool = False,
    ) -> Iterator[Hit]:
        """With `scans`, only the last. A write has already happened when it is given."""
        traps = sorted(traps, key=lambda trap: trap.kind is TrapKind.WRITE)
        fields = self.observer.fields
        self._arm(traps, scans)
        fields["first_moment"] = self.machine.moment
        fields["first_trap"] = 0 if from_now else NEVER
        while True:
            self._run(until, control)
            moment = int(fields["hit_moment"])
            index = int(fields["hit_trap"])
            if not moment or self.has_failed:
                return
            trap = traps[index]
            channels = int(fields["hit_channels"])
            passing = trap.test(channels) if trap.test else channels
            if passing or not trap.test:
                yield Hit(trap, moment, int(fields["hit_thread"]), passing)
            if scans:
                return
            fields["hit_moment"] = 0
            fields["first_moment"] = moment
            fields["first_trap"] = index + 1

    def _run(self, until: int, control: RunControl) -> None:
        status = self._run_with_edits(until, control)
        self.status = status
        if status is Status.RUNNING:  # it was cut off anywhere
            self.observer.set(trap_count=0)
            self._run_with_edits(max(self.machine.moment, FIRST_MOMENT), RunControl())
        elif self.has_failed:  # the instruction may be half done
            machine = self.machine
            self.error = error_of(machine, status)
            is_past_end = machine.failed_op["instruction"] == len(machine.program.instructions)
            moment = max(machine.moment - 1 if is_past_end else machine.moment, FIRST_MOMENT)
            self._go_back_before(moment)
            self._arm(())
            self._run_with_edits(moment, RunControl())

    def _run_with_edits(self, until: int, control: RunControl) -> Status:
        machine = self.machine
        fields = self.observer.fields
        while True:
            pending = self.edits[self._edit_count :][:1]
            fields["until"] = min(until, pending[0].moment) if pending else until
            status = self._run_with_checkpoints(until, control)
            is_edit_due = pending and pending[0].moment <= machine.moment
            if status is Status.RUNNING or not is_edit_due:
                return status
            self._apply_edits()
            if fields["hit_moment"] and not fields["scans"]:
                return status

    def _run_with_checkpoints(self, goal: int, control: RunControl) -> Status:
        """Checkpoints come closer together towards the goal, where the next move will start."""
        machine = self.machine
        status = Status.RUNNING
        start = self.machine.moment
        while not control.stop_requested:
            now = machine.moment
            gap = min(max((goal - now) // 2, _SHORTEST_GAP), _LONGEST_GAP)
            if status is Status.NEEDS_PAGES or now - self.history.latest.moment >= gap:
                self.history.save(self._edit_count)
                share = machine.progress if goal == NEVER else (now - start) / (goal - start + 1)
                control.report(share)
            status = machine.advance(gap)
            if status not in (Status.RUNNING, Status.NEEDS_PAGES):
                return status
        return Status.RUNNING

    def _apply_edits(self) -> None:
        for edit in self.edits[self._edit_count :]:
            if edit.moment <= self.machine.moment:
                edit.apply()
                self._edit_count += 1
