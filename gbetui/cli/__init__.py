"""The command line. Every way out of it passes through `main`."""

import gc
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

import click

from gbetui.cli.commands import commands
from gbetui.cli.output import Status, complain
from gbetui.shadowing import shadowing_problem

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # A compilation makes many objects that live long. Looking them over took a fifth of its time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 20, 100)
    status = run_command_line(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    if status is not Status.CLEAN or threading.active_count() > 1:
        # Python's orderly shutdown would flush a broken stream again, and free LLVM under a
        # thread that is still compiling the simulator.
        os._exit(status)
    gc.freeze()  # or the shutdown would look every object over, and free those in cycles
    sys.exit(0)


def run_command_line(words: Sequence[str]) -> Status:
    if problem := shadowing_problem():
        complain(f"gbetui: error: {problem}")
        return Status.BAD_INPUT
    try:
        with commands.make_context("gbetui", [*words]) as context:
            return Status(commands.invoke(context))
    except click.exceptions.Exit as request:
        return Status(request.exit_code)
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        return Status.CLOSED_PIPE
    except Exception as failure:
        from gbetui.cli.errors import report_failure  # it needs `backend`, now known to be ours

        return report_failure(failure, as_json="--json" in words)
