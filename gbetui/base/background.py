"""Slow work, on threads that never hold up the end of the process."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Answer = TypeVar("Answer")


def in_background(work: Callable[[], Answer]) -> Future[Answer]:
    """The caller's thread stays free for keys and for Ctrl-C, also while native code runs."""
    future: Future[Answer] = Future()
    future.set_running_or_notify_cancel()  # a thread cannot be cancelled

    def fulfil() -> None:
        try:
            future.set_result(work())
        except BaseException as problem:
            future.set_exception(problem)

    # Textual finds its app in the context, also for a callback that comes after the app's end.
    Thread(target=copy_context().run, args=[fulfil], daemon=True).start()
    return future
