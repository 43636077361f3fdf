"""The parent's side of the child process. Whatever happens to the child becomes an Error."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self

from backend.base.cleanup import start_child
from backend.base.errors import Error
from backend.device.includes import with_folders_as_options
from backend.device.modes import RECEIVER, is_remote_simulation
from backend.device.records import Activity, Device, DriverFailure, Execution, Submission

_LISTING_SECONDS = 30.0
_POLL_SECONDS = 0.02
_EXIT_SECONDS = 1.0
_LOG_BYTES = 4096
_LOG_LINES = 12
_LISTING = "listing the devices"
_GONE = object()


class DriverError(Error):
    """The driver refused, crashed or hung, or the user stopped it."""


class Driver:
    """All OpenCL drivers, in one child. After a failure, the next request starts another."""

    def __init__(self, is_stopped: Callable[[], bool] = lambda: False) -> None:
        self.activity = _LISTING
        self.is_working = False  # a request awaits its answer
        self._is_stopped = is_stopped
        self._child: _Child | None = None
        self._devices: list[Device] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        return child.process.pid if (child := self._child) else None

    def devices(self) -> list[Device]:
        if self._child is None:
            self.activity = _LISTING
            self._child = _Child()
            self._devices = self._answer(_LISTING_SECONDS)
        return self._devices

    def run(self, submission: Submission, time_limit: float) -> Execution | None:
        self.devices()
        assert self._child
        self.activity = "receiving the kernel"
        with with_folders_as_options(submission.program) as program:
            self._child.send(replace(submission, program=program))
            execution: Execution | None = self._answer(time_limit)
        return execution

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.end()

    def _answer(self, seconds: float) -> Any:
        self.is_working = True
        try:
            return self._wait(seconds)
        except BaseException:
            self.close()
            raise
        finally:
            self.is_working = False

    def _wait(self, seconds: float) -> Any:
        child = self._child
        deadline = time.monotonic() + seconds
        assert child
        while not self._is_stopped():
            if time.monotonic() > deadline:
                message = f"the driver was still {self.activity} after {seconds:g} s, and was ended"
                raise DriverError(message, detail=child.log())
            with suppress(Empty):
                answer = child.answers.get(timeout=_POLL_SECONDS)
                if answer is _GONE:
                    message = f"the driver {child.fate()} while {self.activity}"
                    raise DriverError(message, detail=child.log())
                if isinstance(answer, DriverFailure):
                    message = f"the driver failed while {self.activity}: {answer.cause}"
                    raise DriverError(message, detail=answer.log.strip() or child.log())
                if not isinstance(answer, Activity):
                    return answer
                self.activity = answer.description
        raise DriverError(f"stopped while the driver was {self.activity}")


class _Child:
    """Threads do its reading and writing. A process stuck in the kernel may never take a byte."""

    def __init__(self) -> None:
        if is_remote_simulation(os.environ):
            raise Error(f"{RECEIVER} sends Intel's driver to a remote simulator; unset it")
        self.answers: SimpleQueue[object] = SimpleQueue()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `end`)
        try:
            self.process = start_child(
                [sys.executable, "-P", "-m", "backend.device.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=_environment(),
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        except OSError as error:
            raise DriverError(f"cannot start the driver's process: {error.strerror}") from None
        Thread(target=self._read, daemon=True).start()

    def send(self, submission: Submission) -> None:
        Thread(target=self._write, args=(submission,), daemon=True).start()

    def _write(self, submission: Submission) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # the reader tells that it is gone
            pickle.dump(submission, self.process.stdin)
            self.process.stdin.flush()

    def _read(self) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(Exception), self.process.stdout as answers:
            while True:
                self.answers.put(pickle.load(answers))
        self.answers.put(_GONE)
        with suppress(OSError):
            self.process.stdin.close()

    def fate(self) -> str:
        status = self._status()
        if status is None or status >= 0:
            return "broke off" if status is None else f"exited with status {status}"
        verbs = {signal.SIGABRT: "aborted", signal.SIGKILL: "was killed", signal.SIGTERM: "ended"}
        verb = next((word for number, word in verbs.items() if number == -status), "crashed")
        return f"{verb} (signal {-status})"

    def log(self) -> str:
        """The end of its standard error."""
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        return "\n".join(self._log.read().decode(errors="replace").splitlines()[-_LOG_LINES:])

    def end(self) -> None:
        self.process.kill()
        self._status()
        self._log.close()

    def _status(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(_EXIT_SECONDS)
        return None


def _environment() -> dict[str, str]:
    """The child finds the modules that we found, and pyopencl adds nothing of its own."""
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    ours = {"PYTHONPATH": paths, "PYOPENCL_NO_CACHE": "1", "PYOPENCL_BUILD_OPTIONS": ""}
    return {**os.environ, **ours}
