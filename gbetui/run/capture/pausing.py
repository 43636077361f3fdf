"""Showing a paused launch. The app is a process of its own, on the program's terminal."""

import os
import sys
from pathlib import Path
from typing import Any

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


def show_paused(folder: Path) -> bool:
    """Returns when the user leaves the app: whether to pause again."""
    command = [sys.executable, "-P", "-m", "gbetui", "app", "--paused", str(folder)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    with open(TERMINAL, "r+b", buffering=0) as terminal:
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        foreground = os.tcgetpgrp(terminal.fileno())
        start_child(command, process_group=foreground, env=environment, **streams).wait()
    return not (folder / LAST_PAUSE).exists()
