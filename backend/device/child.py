"""The child process. It sends the list of devices, then answers each submission."""

import ctypes
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from backend.device.records import Activity, DriverFailure, Submission

_MAX_OUTPUT_BYTES = 64 << 20


class _Streams:
    """Drivers print a kernel's output on descriptor 1, so the answers move to another."""

    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(1), "wb")
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (for the process's life)
        os.dup2(self._output.fileno(), 1)

    def send(self, message: object) -> None:
        pickle.dump(message, self._answers)
        self._answers.flush()

    def announce(self, activity: str) -> None:
        self.send(Activity(activity))

    def printed(self) -> str:
        with suppress(OSError, TypeError):
            ctypes.CDLL(None).fflush(None)
        size = self._output.tell()
        self._output.seek(0)
        data = self._output.read(min(size, _MAX_OUTPUT_BYTES))
        self._output.seek(0)
        return data.decode(errors="surrogateescape")


def _listen(submissions: SimpleQueue[Submission]) -> None:
    """When the parent is gone, so is this process, even in the middle of an endless kernel."""
    try:
        while True:
            submissions.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _serve(streams: _Streams, submissions: SimpleQueue[Submission]) -> None:
    try:
        from backend.device import opencl
    except ImportError as error:
        streams.send(DriverFailure(f"pyopencl cannot be loaded: {error}"))
        return
    try:
        runtime = opencl.Runtime()
        streams.send(runtime.devices)
        while True:
            submission = submissions.get()
            streams.send(runtime.run(submission, streams.announce, streams.printed))
    except opencl.RefusedError as refusal:
        streams.send(DriverFailure(*refusal.args))
    except Exception as error:
        streams.send(DriverFailure(opencl.cause_of(error)))


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash leaves no file behind
    submissions: SimpleQueue[Submission] = SimpleQueue()
    Thread(target=_listen, args=(submissions,), daemon=True).start()
    _serve(_Streams(), submissions)
    os._exit(0)  # a driver that has failed may also fail to unload


if __name__ == "__main__":
    main()
