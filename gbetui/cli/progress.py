"""Waiting for the simulator, with a line of progress."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

from backend.base.errors import Error
from backend.sim.cache import is_compiled, warm_up
from backend.sim.control import RunControl
from gbetui.base.background import Answer, in_background
from gbetui.base.termination import raising_on_ctrl_c
from gbetui.cli.output import complain
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from gbetui.run.result import Result

_TICK_SECONDS = 0.5


def run_showing(
    work: Callable[[], Answer], control: RunControl, describe: Callable[[], str]
) -> Answer:
    """Ctrl-C stops the work, which may still tell how far it came."""
    running = in_background(work)
    try:
        return _wait_showing(running, describe)
    except KeyboardInterrupt:
        control.stop()
        with suppress(Error):  # a driver that was stopped has nothing to tell
            return running.result()
        raise


def compile_simulator(observed: bool, profiled: bool = False) -> None:
    if not is_compiled(observed, profiled):
        complain("gbetui: compiling the simulator, once for this installation...")
        _wait_showing(in_background(partial(warm_up, observed, profiled)), lambda: "compiling")


def execute_showing(code: KernelCode, launch: Launch, options: RunOptions) -> Result:
    compile_simulator(options.check, options.profile)
    return run_showing(partial(execute, code, launch, options), options.control, options.activity)


def _wait_showing(future: Future[Answer], describe: Callable[[], str]) -> Answer:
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
