"""One line of progress on a terminal."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from backend.sim.cache import is_compiled, warm_up
from backend.sim.control import RunControl
from gbetui.base.background import Answer, in_background
from gbetui.base.termination import raising_on_ctrl_c
from gbetui.cli.output import complain

_TICK_SECONDS = 0.5


def simulate_showing(work: Callable[[], Answer], control: RunControl, observed: bool) -> Answer:
    if not is_compiled(observed=observed):
        complain("gbetui: compiling the simulator, once for this installation...")
        wait_showing(in_background(partial(warm_up, observed=observed)), lambda: "compiling")
    running = in_background(work)
    try:
        return wait_showing(running, lambda: f"simulating, {control.progress:.0%} done")
    except KeyboardInterrupt:  # the run still tells how far it came
        control.stop()
        return running.result()


def wait_showing(future: Future[Answer], describe: Callable[[], str]) -> Answer:
    started = time.monotonic()
    shown = ""
    try:
        with raising_on_ctrl_c():
            while not wait([future], _TICK_SECONDS).done:
                if sys.stderr.isatty():
                    line = f"{describe()}, {time.monotonic() - started:.0f} s; Ctrl-C stops"
                    shown = line.ljust(len(shown))
                    print(shown, end="\r", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(" " * len(shown), end="\r", file=sys.stderr, flush=True)
    return future.result()
