"""The debugger's session, and the commands that wait for it. One at a time runs on a worker."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.jobs import Job

if TYPE_CHECKING:
    from gbetui.app.probe import Probe
    from gbetui.model.debug_state import DebugState

_MAX_WAITING = 64
_QUICK_SECONDS = 0.03  # a command that ends this soon is drawn once, with its key


class Command(NamedTuple):
    """`work` runs on the worker. Then one of the others gets its answer or its error."""

    work: Callable[[Probe, RunControl], Any]
    then: Callable[[Any], object] | None = None
    otherwise: Callable[[Error], object] | None = None
    moves: bool = True  # whether the cursor goes to the program counter afterwards


class Debugger:
    def __init__(self, open_probe: Callable[[], Probe], wake: Callable[[], object]) -> None:
        self.probe: Probe | None = None
        self.scene: DebugState | None = None
        self._open_probe = open_probe
        self._wake = wake
        self._waiting: deque[Command] = deque()
        self._job: Job[Any] | None = None
        self._control = RunControl()

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def submit(self, command: Command) -> None:
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append(command)
        if self._job is None:
            self._start_next().wait(_QUICK_SECONDS)

    def _start_next(self) -> Job[Any]:
        self._control = RunControl()
        self._job = Job(partial(self._perform, self._waiting[0], self._control), self._wake)
        return self._job

    def _perform(self, command: Command, control: RunControl) -> tuple[Any, DebugState]:
        self.probe = self.probe or self._open_probe()
        return command.work(self.probe, control), self.probe.scene()

    def collect(self) -> tuple[Command, Any] | None:
        """The command that has just ended, with its answer or its error."""
        if not (self._job and self._job.is_done):
            return None
        command = self._waiting.popleft()
        outcome = self._job.outcome()
        self._job = None
        if isinstance(outcome, Error):
            self._waiting.clear()
        else:
            outcome, self.scene = outcome
        if self._waiting:
            self._start_next()
        return command, outcome

    def stop(self) -> None:
        """The command in progress still reports where it came to."""
        self._control.stop()
        while len(self._waiting) > 1:
            self._waiting.pop()

    def activity(self) -> str:
        if self._job is None or self._job.is_done:
            return ""
        if self.probe is None:
            return self._job.describe("starting the debugger")
        return self._job.describe(f"running, {self._control.progress:.0%} done, esc stops")
