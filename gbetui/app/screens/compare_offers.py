"""Asking which comparison to make."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from backend.isa.targets import TARGETS
from backend.pipeline import ALL_OPTIONAL, optional_passes
from gbetui.app.dispatcher import CommandScreen
from gbetui.document.settings import join_options
from gbetui.model.builds import BuildSpecs
from gbetui.model.offers import Start, for_target, offers, with_file, with_options, without_pass
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt


def choose_specs(screen: CommandScreen, start: Start, then: Callable[[BuildSpecs], None]) -> None:
    def prompt(title: str, hint: str, text: str, read: Callable[[str], BuildSpecs]) -> None:
        def answered(answer: str) -> None:
            with suppress(ValueError):  # a file may have gone since the prompt checked it
                then(read(answer))

        screen.ask(Prompt(title, hint, text, read), answered)

    def chosen(name: str) -> None:
        if specs := offered[name].specs:
            then(specs)
        elif name == "options":
            hint = "for side B, such as -cl-mad-enable, -cl-opt-disable or -DN=4"
            text = join_options(own.settings.options)
            prompt("Build options", hint, text, partial(with_options, own))
        elif name == "target":
            others = (each for each in TARGETS.values() if each is not start.document.target)
            names = [Choice(t.name, t.name, t.products) for t in others if t.can_compile]
            screen.ask(Picker("Side B is for", names), lambda n: then(for_target(own, n)))
        elif name == "pass":
            passes = {ALL_OPTIONAL: "every optional pass and pattern", **optional_passes()}
            names = [Choice(each, each, summary) for each, summary in passes.items()]
            screen.ask(Picker("Side B is without", names), lambda n: then(without_pass(own, n)))
        else:
            prompt("File", "for side B", "", partial(with_file, own))

    own = start.spec
    offered = {each.name: each for each in offers(start)}
    choices = [Choice(each.name, each.label, each.description) for each in offered.values()]
    screen.ask(Picker("Compare", choices), chosen)
