"""The app and `playground`. The first frame waits for what is imported up here."""

import gc
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from gbetui.cli.options import with_stored_settings
from gbetui.cli.output import ExitStatus, has_terminal, say
from gbetui.cli.records import report_error
from gbetui.document.settings import Settings
from gbetui.run.folders import entries_of, is_launch_folder
from gbetui.run.spec import LaunchSpec

if TYPE_CHECKING:
    from textual.screen import Screen


def start_app(
    path: str | None,
    kernel: str | None,
    settings: Settings,
    theme: str | None,
    is_paused: bool,
    **launch: Any,
) -> ExitStatus:
    if path is not None and os.path.isdir(path) and not is_launch_folder(path):
        entries = entries_of(path, kernel)
        if not (has_terminal() and sys.stdout.isatty()):
            width = max(len(each.path) for each in entries)
            say("\n".join(f"{each.path:{width}}  {each.description}" for each in entries))
            return ExitStatus.CLEAN
    elif path is not None and not (has_terminal() and os.path.exists(path)):
        given = {"path": path, "kernel": kernel, "settings": settings, "file": launch["file"]}
        stored = with_stored_settings(given)
        _refuse_bad_file(stored["path"], stored["kernel"], stored["settings"])
    if not has_terminal():
        raise click.UsageError("the app needs a terminal; `gbetui dump FILE` prints a stage")

    from gbetui.app.application import Application
    from gbetui.model.preferences import Preferences, users_file

    preferences = Preferences(users_file())
    gc.freeze()  # all that was imported stays to the end, so no collection need look at it
    has_compiler = click.get_current_context().params["compiler"] is not None
    spec = LaunchSpec(**launch)
    app = Application(path, kernel, settings, spec, theme, preferences, is_paused, has_compiler)
    app.run_to_end()
    return report_error(app.shown_error) if app.shown_error else ExitStatus.CLEAN


def start_playground(
    path: str | None, kernel: str | None, settings: Settings, theme: str | None, **launch: Any
) -> ExitStatus:
    from backend.isa.targets import DEFAULT_TARGET, find_target
    from gbetui.app.screens.playground import Playground
    from gbetui.model.playground.draft import draft_of_file, starter_for

    wanted = find_target(settings.target) if settings.target else None
    if path is None:
        draft = starter_for(wanted or DEFAULT_TARGET)
    else:
        draft = draft_of_file(path, kernel, settings)
    target = (wanted or (draft.source.target if draft.source else DEFAULT_TARGET)).name
    playground = partial(Playground, draft, LaunchSpec(**launch), target)
    return show_alone(playground, theme, path, kernel, settings)


def show_alone(
    make_screen: Callable[[], "Screen[None]"],
    theme: str | None,
    path: str | None,
    kernel: str | None,
    settings: Settings,
) -> ExitStatus:
    from gbetui.app.application import SoloApplication
    from gbetui.model.preferences import Preferences, users_file

    if not has_terminal():
        raise click.UsageError("this screen needs a terminal")
    preferences = Preferences(users_file())
    SoloApplication(make_screen, theme, path, kernel, settings, preferences).run_to_end()
    return ExitStatus.CLEAN


def _refuse_bad_file(path: str, kernel: str | None, settings: Settings) -> None:
    from gbetui.document.opening import open_file
    from gbetui.model.lessons.catalogue import is_lesson_name

    is_readable = os.path.exists(path) and not os.path.isdir(path)
    if is_readable and (has_terminal() or is_lesson_name(path)):
        return  # a pipe can be read only once, and a lesson is no kernel
    for unit in open_file(path, settings).select(kernel):
        if unit.build.error:
            raise unit.build.error
