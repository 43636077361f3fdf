"""The command line. Every way out of it passes through `main` or `gbetui/base/termination.py`.

Nothing slow is imported at the top: until `main` begins, Ctrl-C prints a traceback.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to clean up yet
    # A compilation makes many objects that live long. Looking them over took a fifth of its time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 20, 100)
    from gbetui.base.shadowing import shadowing_problem
    from gbetui.cli.output import ExitStatus, complain

    if problem := shadowing_problem():
        complain(f"gbetui: error: {problem}")
        sys.exit(ExitStatus.BAD_INPUT)
    from gbetui.base.termination import end_on_signals  # it needs `backend`, now known to be ours

    end_on_signals()
    _leave(run_command_line(sys.argv[1:]))


def run_command_line(words: Sequence[str]) -> int:
    """The exit status."""
    import click

    from gbetui.cli.commands import commands
    from gbetui.cli.output import ExitStatus

    try:
        with commands.make_context("gbetui", [*words]) as context:
            return int(commands.invoke(context))  # `exec` passes on its program's
    except click.exceptions.Exit as ending:
        return ExitStatus(ending.exit_code)
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except BrokenPipeError:
        return ExitStatus.CLOSED_PIPE
    except Exception as failure:
        from gbetui.cli.records import report_failure

        return report_failure(failure, as_json="--json" in words)


def _leave(status: int) -> None:
    import threading

    from backend.base.cleanup import clean_up
    from gbetui.cli.output import ExitStatus

    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    if status != ExitStatus.CLEAN or threading.active_count() > 1:
        clean_up(is_ordinary_exit=status != ExitStatus.INTERRUPTED)
        # Python's orderly shutdown would flush a broken stream again, and free LLVM under a
        # thread that is still compiling the simulator.
        os._exit(status)
    gc.freeze()  # or the shutdown would look every object over, and free those in cycles
    sys.exit(0)
