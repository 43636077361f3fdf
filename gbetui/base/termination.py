"""Ending the process on a signal, with no traceback and nothing left behind."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import NoReturn

from backend.base.cleanup import clean_up

_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]

Handler = Callable[[int, FrameType | None], object]


def status_of(number: int) -> int:
    """What a shell reports for a process that this signal ended."""
    return 128 + number


def end_on_signals() -> None:
    """An exception would not do: an import or a finaliser can swallow it, or print it."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, end_now)


def end_now(number: int, _: FrameType | None = None) -> NoReturn:
    ignore_signals()
    clean_up(is_ordinary_exit=False)
    os._exit(status_of(number))


def ignore_signals() -> None:
    """A closed terminal often sends two, and the second must not cut the cleaning short."""
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)


@contextmanager
def handling_signals(
    handler: Handler, numbers: list[signal.Signals] | None = None
) -> Iterator[None]:
    """Replaces `end_now` for a while. A program that only imports us keeps its own handlers."""
    is_main = threading.current_thread() is threading.main_thread()
    ours = [n for n in numbers or _ENDING_SIGNALS if is_main and signal.getsignal(n) is end_now]
    for number in ours:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number in ours:
            if signal.getsignal(number) is handler:
                signal.signal(number, end_now)


def raising_on_ctrl_c() -> AbstractContextManager[None]:
    """Around a wait for work that can stop early and tell how far it came."""
    return handling_signals(signal.default_int_handler, [signal.SIGINT])
