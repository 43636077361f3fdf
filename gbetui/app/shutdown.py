"""Ending the app on a signal: unsaved work first, then children and files, then the terminal."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from threading import Timer
from types import FrameType

from backend.base.cleanup import clean_up
from gbetui.app.outside_editor import end_editor
from gbetui.base.termination import end_now, ignore_signals, status_of

_PATIENCE_SECONDS = 3.0  # Textual can wait for ever on a terminal that is gone


class Shutdown:
    """A signal handler. `rescue` keeps unsaved work, and `leave` ends the app's loop."""

    def __init__(self, rescue: Callable[[], object], leave: Callable[[], object]) -> None:
        self.signal: int | None = None
        self._rescue = rescue
        self._leave = leave

    def __call__(self, number: int, _: FrameType | None) -> None:
        ignore_signals()
        self.signal = number
        self._rescue()
        end_editor()
        clean_up(is_ordinary_exit=False)
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon_threadsafe(self._leave)
            deadline = Timer(_PATIENCE_SECONDS, os._exit, [status_of(number)])
            deadline.daemon = True
            deadline.start()
            return
        end_now(number)  # with no loop, the terminal is as we found it
