"""When commands run: each as soon as all that it waits for is done.

Only a user event can hold one up, so most run within the call that enqueues them.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from gbetui.host.api.constants import ApiError, Status
from gbetui.host.api.host import Callback, Host


class Stage(IntEnum):
    """A command's status counts down through these. A negative one is an error."""

    COMPLETE = 0
    RUNNING = 1
    SUBMITTED = 2
    QUEUED = 3


@dataclass(slots=True, eq=False)
class Progress:
    """How far a command or a user event has come."""

    status: int = Stage.QUEUED
    times: dict[int, int] = field(default_factory=dict)  # by stage, in nanoseconds
    # Each with the stage that it waits for. The status goes in after the first argument.
    listeners: list[tuple[Stage, Callback]] = field(default_factory=list)

    @property
    def has_ended(self) -> bool:
        return self.status <= Stage.COMPLETE


@dataclass(slots=True, eq=False)
class Command:
    progress: Progress
    action: Callable[[], object] | None
    needs: Sequence[Progress]  # its wait list: if one of them fails, so does this
    follows: Sequence[Progress]  # by the order of its queue
    queue: object
    is_barrier: bool = False

    @property
    def is_ready(self) -> bool:
        return all(each.has_ended for each in (*self.needs, *self.follows))


class Scheduler:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._waiting: list[Command] = []

    def waiting_in(self, queue: object) -> list[Command]:
        return [each for each in self._waiting if each.queue is queue]

    def submit(self, command: Command) -> None:
        """Raises the error of a command that fails at once."""
        self.reach(command.progress, Stage.QUEUED)
        if command.is_ready:
            self._run(command)
        else:
            self._waiting.append(command)

    def run_ready(self) -> None:
        """A command waits only for earlier ones, so one pass finds them all."""
        for command in [*self._waiting]:
            if command.is_ready:
                self._waiting.remove(command)
                try:
                    self._run(command)
                except ApiError as error:
                    if error.sentence:
                        self._host.launcher.note(f"a command failed: {error.sentence}")
                self._host.link.settle()  # the next command may use what this one copies

    def reach(self, progress: Progress, status: int) -> None:
        progress.status = status
        progress.times[status] = time.monotonic_ns()
        if progress.listeners:
            self.call_listeners(progress)

    def call_listeners(self, progress: Progress) -> None:
        status = progress.status
        for stage, (function, (event, user_data), subject) in progress.listeners:
            if status <= stage:
                shown = status if status < 0 else stage
                self._host.callbacks.append(Callback(function, (event, shown, user_data), subject))
        progress.listeners = [each for each in progress.listeners if status > each[0]]

    def _run(self, command: Command) -> None:
        progress = command.progress
        if any(each.status < 0 for each in command.needs):
            self.reach(progress, Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
            return
        self.reach(progress, Stage.SUBMITTED)
        self.reach(progress, Stage.RUNNING)
        status: int = Status.OUT_OF_RESOURCES
        try:
            if command.action:
                command.action()
            status = Stage.COMPLETE
        finally:
            self.reach(progress, status)


def block_on(host: Host, awaited: Sequence[Progress], passes_errors: bool = True) -> None:
    """The current call returns only when these have ended."""

    def outcome() -> Status | None:
        if not all(each.has_ended for each in awaited):
            return None
        has_failed = passes_errors and any(each.status < 0 for each in awaited)
        return Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if has_failed else Status.SUCCESS

    host.outcome = outcome
