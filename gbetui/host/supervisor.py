"""Running a host program with our platform as its only one, and hearing from its servers."""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import Error
from gbetui.base.termination import handling_signals, status_of
from gbetui.host.relay import relay_library
from gbetui.host.reports import Report, Topic
from gbetui.host.settings import Counters, ExecSettings, RunFolder

_COMMAND_VARIABLE = "GBETUI_EXEC_SERVER"  # relay.c reads it
_OTHER_PLATFORMS = ("OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH")
# A server gets these from `exec`. The program's own, such as LD_PRELOAD, could break it.
_SERVER_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "XDG_", "LANG", "LC_", "GBETUI_", "IGC_"),
    *("TERM", "COLORTERM", "NO_COLOR", "EDITOR", "VISUAL"),
)
# See spawn_server in relay.c for the fork.
_SERVER = (
    "import os, sys; os.fork() and os._exit(0); sys.path[:] = sys.argv[2:]; "
    "from gbetui.host.server import main; main(sys.argv[1])"
)
_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 5.0  # for the servers to end after the program has


class Ended(NamedTuple):
    status: int  # as a shell reports it
    signal: int | None  # that ended the program
    launches: int
    has_stragglers: bool  # processes that the program left running were still using the platform


def run_program(
    command: Sequence[str], settings: ExecSettings, on_report: Callable[[Report], None]
) -> Ended:
    with ExitStack() as stack:
        try:
            folder = RunFolder(Path(stack.enter_context(temporary_folder())).absolute())
            _fill(folder, settings)
        except OSError as problem:
            message = f"cannot write temporary files: {problem.strerror}"
            raise Error(message, detail="TMPDIR sets their folder.") from None
        counters = stack.enter_context(closing(Counters(folder.counters)))
        pipe = stack.enter_context(closing(_ReportPipe(folder.reports, on_report)))
        stack.enter_context(_adopting_orphans())
        program = _start(command, folder)
        with _passing_signals(program, counters):
            pipe.read_while_running(program)
            have_all_ended = pipe.read_rest()
        pipe.close()
        _reap(pipe.servers)
        number = -program.returncode if program.returncode < 0 else None
        status = status_of(number) if number else program.returncode
        return Ended(status, number, counters.launches, not have_all_ended)


def _fill(folder: RunFolder, settings: ExecSettings) -> None:
    folder.vendors.mkdir()
    (folder.vendors / "gbetui.icd").write_bytes(bytes(relay_library(folder.path)) + b"\n")
    folder.settings.write_text(settings.to_json())
    folder.counters.write_bytes(bytes(Counters.SIZE))
    os.mkfifo(folder.reports)
    paths = (str(Path(__file__).parents[2]), *map(os.path.abspath, filter(None, sys.path)))
    arguments = [sys.executable, "-I", "-c", _SERVER, str(folder.path), *paths]
    kept = (name for name in os.environ if name.startswith(_SERVER_VARIABLES))
    environment = [f"{name}={os.environ[name]}" for name in kept]
    environment.append("OPENBLAS_NUM_THREADS=1")  # or numpy starts threads that nothing uses
    strings = (*arguments, "", *environment, "")
    folder.command.write_bytes(b"".join(os.fsencode(each) + b"\0" for each in strings))


def _start(command: Sequence[str], folder: RunFolder) -> subprocess.Popen[bytes]:
    environment = {name: text for name, text in os.environ.items() if name not in _OTHER_PLATFORMS}
    environment["OCL_ICD_VENDORS"] = os.path.join(folder.vendors, "")
    environment[_COMMAND_VARIABLE] = str(folder.command)
    try:
        return start_child(command, env=environment, close_fds=False)
    except OSError as problem:
        is_here = os.path.isfile(command[0]) and os.sep not in command[0]
        advice = f"For the file in this folder, write ./{command[0]}." if is_here else ""
        raise Error(f"cannot start {command[0]}: {problem.strerror}", detail=advice) from None


@contextmanager
def _adopting_orphans() -> Iterator[None]:
    """The servers become our children. In a container, nothing else might ever reap them."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _reap_orphans(program: subprocess.Popen[bytes]) -> None:
    with suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == program.pid:
                return
            os.waitpid(ended.si_pid, 0)


def _reap(servers: Iterable[int]) -> None:
    """With the pipe closed, they are ending. One that is stuck is killed."""
    deadline = time.monotonic() + _GRACE_SECONDS
    for server in servers:
        with suppress(ChildProcessError):  # it has been reaped
            while not os.waitpid(server, os.WNOHANG)[0]:
                if time.monotonic() > deadline:
                    os.kill(server, signal.SIGKILL)
                time.sleep(0.001)


@contextmanager
def _passing_signals(program: subprocess.Popen[bytes], counters: Counters) -> Iterator[None]:
    """The program decides what a signal means. The running launch stops, so that it can."""

    def pass_on(number: int, _: FrameType | None) -> None:
        if not (number == signal.SIGINT and _is_in_foreground()):  # Ctrl-C has reached it too
            program.send_signal(number)
        counters.count_interrupt()

    previous = signal.getsignal(signal.SIGQUIT)
    with handling_signals(pass_on), ExitStack() as stack:
        with suppress(ValueError):  # only the main thread has handlers
            signal.signal(signal.SIGQUIT, pass_on)
            stack.callback(signal.signal, signal.SIGQUIT, previous)
        yield


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


class _ReportPipe:
    """When it closes, each server that is left sees that, and ends."""

    _POLL_SECONDS = 0.02

    def __init__(self, path: Path, on_report: Callable[[Report], None]) -> None:
        self._on_report = on_report
        self._reader = os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)
        self._writer = path.open("wb")  # without one, the pipe would end between two servers
        self._unfinished = b""
        self.servers: list[int] = []

    def read_while_running(self, program: subprocess.Popen[bytes]) -> None:
        while program.poll() is None:
            self._read(self._POLL_SECONDS)
            _reap_orphans(program)

    def read_rest(self) -> bool:
        """Whether all servers have ended."""
        self._writer.close()
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            if not self._read(self._POLL_SECONDS):
                return True
        return False

    def close(self) -> None:
        self._writer.close()
        self._reader.close()

    def _read(self, seconds: float) -> bool:
        """False at the end of the pipe."""
        if not select.select([self._reader], [], [], seconds)[0]:
            return True
        try:
            data = os.read(self._reader.fileno(), 1 << 16)
        except BlockingIOError:  # a server has opened it since
            return True
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in filter(None, lines):
            try:
                report = Report.from_line(line)
            except ValueError:  # its server was killed while writing it
                continue
            if report.topic is Topic.STARTED:
                self.servers.append(report.fields["process"])
            self._on_report(report)
        return bool(data)
