"""`gbetui FILE`. Nothing slow may be imported here: the first frame waits for it."""

import gc
import os

import click

from gbetui.cli.output import ExitStatus, has_terminal
from gbetui.cli.records import report_error
from gbetui.document.settings import Settings
from gbetui.run.spec import LaunchSpec


def start_app(
    path: str | None, kernel: str | None, settings: Settings, spec: LaunchSpec, theme: str
) -> ExitStatus:
    if path is not None and not (has_terminal() and os.path.isfile(path)):
        _refuse_bad_file(path, kernel, settings)
    if not has_terminal():
        raise click.UsageError("the app needs a terminal; `gbetui dump FILE` prints a stage")

    from gbetui.app.application import Application

    gc.freeze()  # all that was imported stays to the end, so no collection need look at it
    app = Application(path, kernel, settings, spec, theme)
    app.run_to_end()
    return report_error(app.shown_error) if app.shown_error else ExitStatus.CLEAN


def _refuse_bad_file(path: str, kernel: str | None, settings: Settings) -> None:
    from gbetui.document.opening import open_file
    from gbetui.model.lessons.catalogue import is_lesson_name

    if (
        (has_terminal() or is_lesson_name(path))
        and os.path.exists(path)
        and not os.path.isdir(path)
    ):
        return  # a pipe can be read only once, and a lesson is no kernel
    for unit in open_file(path, settings).select(kernel):
        if unit.build.error:
            raise unit.build.error
