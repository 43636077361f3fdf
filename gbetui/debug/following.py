"""The work-item that a session follows, and how its moves end."""

from typing import Any

from backend.sim import naming
from backend.sim.layout import ALL_CHANNELS, Status
from backend.sim.observer_layout import TrapKind
from backend.sim.stepping.timeline import Trap
from gbetui.debug.paused import PausedRun
from gbetui.debug.records import Stop, WorkItem

STOPPED = Stop("stopped", "stopped")


class Follower:
    def __init__(self, run: PausedRun) -> None:
        self._run = run
        self.group = 0
        self.thread = 0  # within the group
        self.channel = 0

    @property
    def work_item(self) -> WorkItem:
        return naming.work_item_of(self._run.dispatch, self.group, self.thread, self.channel)

    @property
    def who(self) -> str:
        return naming.who(self._run.dispatch, self.work_item)

    @property
    def position(self) -> int | None:
        return self._run.position_of(self.thread)

    @property
    def executed(self) -> int:
        """Instructions, by its thread."""
        return int(self._run.machine.thread_record(self.thread)["executed"])

    @property
    def last_moment(self) -> int:
        """That of its thread's last instruction."""
        return int(self._run.machine.thread_record(self.thread)["last_moment"])

    def trap(self, kind: TrapKind, **fields: Any) -> Trap:
        """One that only its thread fires."""
        return Trap(kind, self.group, self.thread, **fields)

    def follow(self, group: int, thread: int, channel: int) -> None:
        self.group = group
        self.thread = thread
        self.channel = channel

    def follow_running(self) -> None:
        self.follow_thread(self._run.running_thread, ALL_CHANNELS)

    def follow_thread(self, index: int, channels: int) -> None:
        """In the machine's group. The followed channel stays, if it is one of these."""
        present = self._run.threads[index].mask
        channels = channels & present or present
        self.group = self._run.machine.group
        self.thread = index
        if not channels >> self.channel & 1:
            self.channel = (channels & -channels).bit_length() - 1

    def interruption(self) -> Stop | None:
        """Why the last move fell short. After an error, it follows the thread at fault."""
        timeline = self._run.timeline
        if timeline.status is Status.RUNNING:
            return STOPPED
        if timeline.has_failed:
            self.follow_running()
            return Stop("error", timeline.error.message)
        if timeline.status is Status.STEP_LIMIT:
            return Stop("step limit", "the work-group has reached the step limit")
        return None

    def end(self) -> Stop:
        """For a move that has met nothing."""
        message = f"the run has finished, after {self._run.machine.executed:,} instructions"
        return self.interruption() or Stop("finished", message)
