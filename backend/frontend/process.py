"""Running the clang inside the ziglang package, within limits on time and memory."""

import contextlib
import errno
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from backend.base.cleanup import start_child
from backend.base.errors import Error
from backend.base.limits import CLANG_MEMORY_BYTES

_CLANG = ("clang", "-cc1", "-triple", "spir64-unknown-unknown", "-disable-free")
_POLL_SECONDS = 0.0005


@cache
def zig_path() -> Path:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise Error("the ziglang package, which holds clang, is not installed")
    return Path(package.origin).with_name("zig.exe" if os.name == "nt" else "zig")


class Clang:
    """A running clang. Its streams are files, so it never waits for us."""

    def __init__(self, child: subprocess.Popen[bytes], output: IO[bytes], log: IO[bytes]) -> None:
        self._child = child
        self._output = output
        self._log = log

    def finishes(self, seconds: float, max_output: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while self._child.poll() is None:
            if time.monotonic() > deadline or self.output_size > max_output:
                return False
            time.sleep(_POLL_SECONDS)
        return self.output_size <= max_output

    @property
    def output_size(self) -> int:
        return os.fstat(self._output.fileno()).st_size

    @property
    def status(self) -> int:
        return self._child.returncode

    def output(self) -> str:
        return _text(self._output)

    def binary_output(self) -> bytes:
        self._output.seek(0)
        return self._output.read()

    def log(self) -> str:
        return _text(self._log)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


@contextlib.contextmanager
def blaming_the_disk() -> Iterator[None]:
    """Around the use of temporary files."""
    try:
        yield
    except OSError as error:
        message = f"cannot write clang's temporary files: {error.strerror}"
        raise Error(message, detail="TMPDIR sets their folder.") from None


@contextlib.contextmanager
def running_clang(arguments: Sequence[str], input: bytes, folder: Path) -> Iterator[Clang]:
    command = [str(zig_path()), *_CLANG, *arguments, "-"]
    with (
        blaming_the_disk(),
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as log,
    ):
        source.write(input)
        source.seek(0)
        try:
            child = start_child(command, stdin=source, stdout=output, stderr=log, cwd=folder)
        except OSError as error:
            raise Error(f"cannot start clang: {error.strerror}") from None
        try:
            _limit_memory(child.pid)
            yield Clang(child, output, log)
            # With no room for its log, clang cannot say so itself.
            if child.returncode and not shutil.disk_usage(tempfile.gettempdir()).free:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        finally:
            child.kill()
            child.wait()


def _limit_memory(pid: int) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError):  # it has ended, or has a lower limit
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(pid, resource.RLIMIT_AS, (CLANG_MEMORY_BYTES, CLANG_MEMORY_BYTES))
