"""The job service: a screen's slow work, its status line, and cancelling it."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from textual.widget import Widget

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.base.background import Answer, in_background
from gbetui.base.failures import as_error

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK_SECONDS = 1 / 8


@dataclass
class _Job:
    future: Future[Any]
    control: RunControl
    done: Callable[[Any], object]
    status: str | Callable[[RunControl], str]
    escape: Callable[[], object] | None
    is_awaited: bool
    started: float = field(default_factory=time.monotonic)

    def describe(self) -> str:
        activity = self.status if isinstance(self.status, str) else self.status(self.control)
        seconds = time.monotonic() - self.started
        spinner = _SPINNER[int(seconds / _TICK_SECONDS) % len(_SPINNER)]
        return f"{spinner} {activity}, {seconds:.0f} s" if activity else ""


class Jobs:
    """The jobs of one screen, by name. All callbacks run on the app's thread.

    `changed` is called after each result is handed over, and `tick` while a job shows a status.
    """

    def __init__(
        self, screen: Widget, changed: Callable[[], object], tick: Callable[[], object]
    ) -> None:
        self._screen = screen
        self._changed = changed
        self._tick = tick
        self._jobs: dict[str, _Job] = {}

    def start(
        self,
        name: str,
        work: Callable[[RunControl], Answer],
        done: Callable[[Answer | Error], object],
        status: str | Callable[[RunControl], str] = "",
        *,
        control: RunControl | None = None,
        escape: Callable[[], object] | None = None,
        is_awaited: bool = True,
    ) -> None:
        """Run `work` on a thread, in place of any job of that name, and give `done` its outcome.

        `escape` is what the escape key does in place of cancelling. A job that the user does not
        await neither makes the screen busy nor answers that key.
        """
        self.cancel(name)
        control = control or RunControl()
        # The process would wait at its end for Textual's own threads, and for native code on them.
        future = in_background(partial(_outcome, work, control))
        job = _Job(future, control, done, status, escape, is_awaited)
        self._jobs[name] = job
        watch: Callable[[], Any] = partial(self._watch, name, job)
        self._screen.run_worker(watch, name, description=name)

    async def _watch(self, name: str, job: _Job) -> None:
        ended = asyncio.wrap_future(job.future)
        try:
            while self._jobs.get(name) is job and not ended.done():
                if job.describe():
                    self._tick()
                await asyncio.wait([ended], timeout=_TICK_SECONDS)
            if self._hand_over(name, job):
                self._changed()
        finally:
            ended.cancel()
            if self._jobs.get(name) is job:  # the screen has closed
                self.cancel(name)

    def _hand_over(self, name: str, job: _Job) -> bool:
        is_due = self._jobs.get(name) is job and job.future.done()
        if is_due:
            del self._jobs[name]
            job.done(job.future.result())
        return is_due

    def finish_within(self, name: str, seconds: float) -> None:
        """Block for a job that is usually quick, so that its key is drawn only once."""
        job = self._jobs[name]
        wait([job.future], seconds)
        self._hand_over(name, job)

    async def finished(self, name: str) -> None:
        """Wait until no job has that name, even one that a callback starts."""
        while name in self._jobs:
            await asyncio.sleep(0.005)

    def is_running(self, name: str) -> bool:
        return name in self._jobs

    @property
    def is_busy(self) -> bool:
        return any(job.is_awaited for job in self._jobs.values())

    def status(self) -> str:
        """Of the newest job that has something to say."""
        return next(filter(None, (job.describe() for job in reversed(self._jobs.values()))), "")

    def stop(self, name: str) -> None:
        """Ask a job to end early. Its callback still gets what it came to."""
        if job := self._jobs.get(name):
            job.control.stop()

    def cancel(self, *names: str) -> None:
        """Stop jobs, and drop their outcomes."""
        for name in names:
            self.stop(name)
            self._jobs.pop(name, None)

    def interrupt(self) -> bool:
        """The escape key, for the newest job. Whether there was one."""
        for name, job in reversed(self._jobs.items()):
            if job.is_awaited:
                (job.escape or partial(self.cancel, name))()
                return True
        return False


def _outcome(work: Callable[[RunControl], Answer], control: RunControl) -> Answer | Error:
    try:
        return work(control)
    except Exception as failure:
        return as_error(failure)
