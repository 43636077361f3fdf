"""Errors on the terminal and in JSON."""

from contextlib import suppress

import click

from backend.base.errors import Error, InternalError
from gbetui.base.failures import as_error, headline
from gbetui.cli.output import Status, complain, say_json
from gbetui.cli.records import error_record


def report_error(error: Error) -> Status:
    complain(f"{headline(error)}\n{error.detail}")
    return Status.OUR_FAULT if isinstance(error, InternalError) else Status.BAD_INPUT


def report_failure(failure: Exception, as_json: bool) -> Status:
    if isinstance(failure, click.ClickException):
        hint = "See gbetui --help." if isinstance(failure, click.UsageError) else ""
        error = Error(failure.format_message(), detail=hint)
    else:
        error = as_error(failure)
    if as_json:
        with suppress(OSError, click.ClickException):
            say_json({"errors": [error_record(error)]})
    return report_error(error)
