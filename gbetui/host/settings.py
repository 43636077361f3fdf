"""What `gbetui exec` was asked for, and the files through which its servers reach it."""

import fcntl
import json
import mmap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gbetui.document.settings import OWN_COMPILER
from gbetui.run.capture.options import CaptureOptions


class ExecSettings(NamedTuple):
    target: str
    compiler: str = OWN_COMPILER
    simd: int | None = None
    check: bool = False
    ignore: Sequence[str] = ()
    step_limit: int | None = None
    uses_cache: bool = True
    capture: CaptureOptions = CaptureOptions()

    def to_json(self) -> str:
        return json.dumps(self._asdict() | {"capture": self.capture._asdict()})

    @classmethod
    def from_json(cls, text: str) -> "ExecSettings":
        fields = json.loads(text)
        return cls(**fields | {"capture": CaptureOptions(**fields["capture"])})


class RunFolder:
    """The temporary folder of one `exec`. Each OpenCL process of the program has its own server."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.vendors = path / "vendors"  # for the loader
        self.command = path / "command"  # for the relay
        self.settings = path / "settings.json"
        self.counters = path / "counters"
        self.reports = path / "reports"  # a named pipe, from the servers to `exec`


@contextmanager
def locked(descriptor: int) -> Iterator[None]:
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class Counters:
    """Numbers that `exec` and all of its servers share."""

    _LAUNCHES = 0
    _INTERRUPTS = 1
    SIZE = 16

    def __init__(self, path: Path) -> None:
        self._file = path.open("r+b")
        self._numbers = memoryview(mmap.mmap(self._file.fileno(), self.SIZE)).cast("Q")

    @property
    def launches(self) -> int:
        return self._numbers[self._LAUNCHES]

    @property
    def interrupts(self) -> int:
        return self._numbers[self._INTERRUPTS]

    def count_launch(self) -> int:
        """Gives its number."""
        with locked(self._file.fileno()):
            self._numbers[self._LAUNCHES] += 1
            return self.launches

    def count_interrupt(self) -> None:
        self._numbers[self._INTERRUPTS] += 1

    def close(self) -> None:
        self._file.close()
