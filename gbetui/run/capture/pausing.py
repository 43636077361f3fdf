"""Showing a paused launch. The app is a process of its own, on the program's terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from backend.base.cleanup import start_child

TERMINAL = "/dev/tty"  # the program's own streams may be files or pipes
LAST_PAUSE = "last-pause"  # a file that the app leaves in the folder, to ask for no more pauses


def can_pause() -> bool:
    """Whether this process has a terminal, and is in its foreground."""
    try:
        with open(TERMINAL, "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except (OSError, AttributeError):  # only Unix has process groups
        return False


@contextmanager
def _turn_at_terminal() -> Iterator[None]:
    """A program's processes may pause at once. Their session's entry in /proc is the lock."""
    import fcntl

    with ExitStack() as stack:
        with suppress(OSError):
            session = os.open(f"/proc/{os.getsid(0)}", os.O_RDONLY)
            stack.callback(os.close, session)
            fcntl.flock(session, fcntl.LOCK_EX)
        yield


def show_paused(folder: Path) -> bool:
    """Returns when the user leaves the app: whether to pause again."""
    command = [sys.executable, "-P", "-m", "gbetui", "app", "--paused", str(folder)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with _turn_at_terminal(), open(TERMINAL, "r+b", buffering=0) as terminal:
        start_child(
            command,
            holds_terminal=True,
            process_group=os.tcgetpgrp(terminal.fileno()),
            env=environment,
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
        ).wait()
    return not (folder / LAST_PAUSE).exists()
