"""`gbetui playground` and `gbetui compare`: the app with one of its other screens alone."""

import os
from collections.abc import Callable

import click
from textual.screen import Screen

from gbetui.app.application import SoloApplication
from gbetui.cli.output import ExitStatus, has_terminal
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.spec import LaunchSpec


def start_playground(
    path: str | None, kernel: str | None, settings: Settings, spec: LaunchSpec, theme: str
) -> ExitStatus:
    from backend.isa.targets import find_target
    from gbetui.app.screens.playground import Playground
    from gbetui.model.playground.draft import STARTER, draft_of_file

    target = find_target(settings.target).name
    draft = STARTER if path is None else draft_of_file(path, kernel, settings)
    return _run(lambda: Playground(draft, spec, target), theme)


def start_compare(
    path: str,
    other: str | None,
    offer: str | None,
    with_options: str | None,
    kernel: str | None,
    settings: Settings,
    theme: str,
) -> ExitStatus:
    from gbetui.app.screens import compare_offers as offers
    from gbetui.app.screens.compare import Compare
    from gbetui.model.builds import BuildSpec

    if sum(each is not None for each in (other, offer, with_options)) > 1:
        raise click.UsageError("give only one of OTHER, --with and --with-options")
    if not os.path.isfile(path) and os.path.exists(path):
        raise click.UsageError(f"{path} is no ordinary file")
    document = open_file(path, settings)
    own = BuildSpec(path, settings)
    unit = document.select(kernel)[0]
    start = offers.Start(document, settings, unit.build.simd)
    offered = {each.name: each.recipes for each in offers.offers(start) if each.recipes}
    usual = settings.fault or ("without" if settings.without else None)
    try:
        if other is not None:
            recipes = offers.with_file(own, other)
        elif with_options is not None:
            recipes = offers.with_options(own, with_options)
        elif (name := offer or usual or next(iter(offered))) in offered:
            recipes = offered[name]
        else:
            raise ValueError(f"for this file, --with takes one of {', '.join(offered)}")
    except ValueError as problem:
        raise click.UsageError(str(problem)) from None
    return _run(lambda: Compare(*recipes, unit.name, own), theme)


def _run(make_screen: Callable[[], Screen[None]], theme: str) -> ExitStatus:
    if not has_terminal():
        raise click.UsageError("this screen needs a terminal")
    SoloApplication(make_screen, theme).run_to_end()
    return ExitStatus.CLEAN
