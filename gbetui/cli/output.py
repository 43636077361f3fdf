"""What the commands print, and the statuses that they end with."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import IntEnum

import click

from gbetui.base.text import printable

JSON_VERSION = 1


class ExitStatus(IntEnum):
    CLEAN = 0
    FINDINGS = 1
    BAD_INPUT = 2
    OUR_FAULT = 3
    INTERRUPTED = 130  # what a shell reports for SIGINT
    CLOSED_PIPE = 141  # and for SIGPIPE


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()  # Textual draws on stderr


def say(text: str) -> None:
    try:
        sys.stdout.write(_encodable(text, sys.stdout.encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as problem:
        raise click.ClickException(f"cannot write the output: {problem.strerror}") from None


def complain(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(_encodable(text, sys.stderr.encoding))
        sys.stderr.flush()


def _encodable(text: str, encoding: str | None) -> str:
    line = printable(text).removesuffix("\n") + "\n"
    return line.encode(encoding or "utf-8", "replace").decode(encoding or "utf-8")


def say_json(fields: Mapping[str, object]) -> None:
    import json

    say(json.dumps({"version": JSON_VERSION, **fields}, allow_nan=False))
