"""One line of progress on a terminal."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from gbetui.background import Answer

_TICK_SECONDS = 0.5


def wait_showing(future: Future[Answer], describe: Callable[[], str]) -> Answer:
    started, shown = time.monotonic(), ""
    try:
        while not wait([future], _TICK_SECONDS).done:
            if sys.stderr.isatty():
                line = f"{describe()}, {time.monotonic() - started:.0f} s; Ctrl-C stops"
                shown = line.ljust(len(shown))
                print(shown, end="\r", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(" " * len(shown), end="\r", file=sys.stderr, flush=True)
    return future.result()
