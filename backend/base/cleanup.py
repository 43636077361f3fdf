"""Child processes and temporary files that must not outlast this process.

Work runs on daemon threads, whose `finally` blocks never run when the process ends. So each child
and each temporary name is also listed here, for whoever ends the process.
"""

import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from weakref import WeakSet

_EXIT_SECONDS = 1.0  # a process that is stuck in a driver may never end
_RESTORING_SECONDS = 4.0  # for a child to put the terminal back as it was

_lock = threading.RLock()
_children: dict[subprocess.Popen[bytes], bool] = {}  # and whether each may finish alone
_terminal_holders: WeakSet[subprocess.Popen[bytes]] = WeakSet()
_removals: list[Callable[[], object]] = []


def start_child(
    command: Sequence[str],
    *,
    may_finish_alone: bool = False,
    holds_terminal: bool = False,
    **options: Any,
) -> subprocess.Popen[bytes]:
    """`subprocess.Popen`. A child that may finish alone is left running at an ordinary exit."""
    with _lock:
        for ended in [child for child in _children if child.returncode is not None]:
            del _children[ended]
        child = subprocess.Popen(command, **options)
        _children[child] = may_finish_alone
        if holds_terminal:
            _terminal_holders.add(child)
    return child


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[str]:
    prefix = ".gbetui-" if parent else "gbetui-"
    with _lock:
        folder = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
        remove = folder.cleanup
        _removals.append(remove)
    try:
        yield folder.name
    finally:
        _remove_now(remove)


@contextmanager
def temporary_file(path: Path) -> Iterator[IO[bytes]]:
    """A new file of that name. It is removed at the end, unless it has been renamed."""

    def remove() -> None:
        path.unlink(missing_ok=True)

    with _lock:
        file = path.open("xb")
        _removals.append(remove)
    try:
        with file:
            yield file
    finally:
        _remove_now(remove)


def _remove_now(remove: Callable[[], object]) -> None:
    with _lock:
        remove()
        _removals.remove(remove)


def clean_up(is_ordinary_exit: bool) -> None:
    """For the thread that ends the process. From here on, no other can start anything."""
    _lock.acquire()
    doomed = [child for child, is_free in _children.items() if not (is_free and is_ordinary_exit)]
    for child in _terminal_holders:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_RESTORING_SECONDS)
    for child in doomed:
        child.kill()
    for child in doomed:  # until it has ended, it may write into its folder
        with suppress(subprocess.TimeoutExpired):
            child.wait(_EXIT_SECONDS)
    for remove in _removals:
        with suppress(OSError):
            remove()
