"""A real process on a pseudo-terminal of 200x50, and the time that it takes to draw."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

ROWS = 50
COLUMNS = 200
KEY_DOWN = b"\x1b[B"
KEY_UP = b"\x1b[A"
PYTHON = [sys.executable, "-P"]
# As after `pip install`, bytecode is cached. So each measure starts with a run that is not timed.
ENVIRONMENT = {name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT["GBETUI_PREFERENCES"] = os.devnull

_PATIENCE_SECONDS = 120


class Terminal:
    """Times are in seconds since the start, or since the last key."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.process_id = 0
        self.output = b""
        self.started = time.perf_counter()

    def wait_for(self, text: bytes) -> float:
        while text not in self.output:
            if not self._read(_PATIENCE_SECONDS):
                sys.exit(f"the app never showed {text!r}")
        return time.perf_counter() - self.started

    def wait_for_last_frame(self, text: bytes, silence: float = 0.15) -> float:
        """Until the text has shown, and all that follows it without a pause has been drawn."""
        seconds = self.wait_for(text)
        while self._read(silence):
            seconds = time.perf_counter() - self.started
        return seconds

    def press(self, key: bytes, silence: float = 0.03) -> None:
        while self._read(silence):
            pass
        self.output = b""
        self.started = time.perf_counter()
        os.write(self.descriptor, key)

    def _read(self, patience: float) -> bool:
        is_ready = bool(select.select([self.descriptor], [], [], patience)[0])
        if is_ready:
            self.output += os.read(self.descriptor, 1 << 16)
        return is_ready


@contextmanager
def python_on_terminal(arguments: Sequence[str]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    size = {"TERM": "xterm-256color", "LINES": str(ROWS), "COLUMNS": str(COLUMNS)}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    terminal = Terminal(ours)
    process = subprocess.Popen([*PYTHON, *arguments], env=ENVIRONMENT | size, **streams)
    terminal.process_id = process.pid
    os.close(theirs)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(ours)
