"""The comparisons that can be made from one build."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error
from backend.diagnose.faults import FAULTS
from backend.frontend.options import parse_options
from backend.isa.targets import TARGETS, find_target
from backend.pipeline import ALL_OPTIONAL, optional_passes
from gbetui.app.dispatcher import CommandScreen
from gbetui.document import ocloc
from gbetui.document.model import Document, FileKind
from gbetui.document.settings import Settings, join_options, pass_names, split_options
from gbetui.document.targets import with_target
from gbetui.model.builds import BuildSpec, BuildSpecs
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt


class Offer(NamedTuple):
    name: str  # as the command line's --with takes it
    label: str
    description: str
    specs: BuildSpecs | None = None  # None until a question is answered


class Start(NamedTuple):
    """What the comparisons vary."""

    document: Document  # as it is now
    settings: Settings  # the user's own
    simd: int | None  # the width that the kernel got
    earlier: Document | None = None  # before the last save

    @property
    def spec(self) -> BuildSpec:
        return BuildSpec(self.document.path, self.settings)


def offers(start: Start) -> Iterator[Offer]:
    document, _, simd, earlier = start
    own = start.spec
    kind = document.kind

    def varied(**changes: object) -> BuildSpec:
        return own._replace(settings=own.settings._replace(**changes))  # type: ignore[arg-type]

    def two_widths(name: str, low: int, high: int) -> Offer:
        about = f"The same source for {low} and for {high} work-items a thread."
        return Offer(
            name, f"SIMD{low} and SIMD{high}", about, (varied(simd=low), varied(simd=high))
        )

    widths = document.target.simd_widths
    if kind.is_compiled:
        yield two_widths("simd", *widths[:2])
        yield Offer("target", "Two targets…", "The same source for a second GPU.")
    if kind is FileKind.OPENCL:
        yield Offer("options", "Other build options…", "Such as -cl-mad-enable or -DN=4.")
    if earlier:
        about = "What your last save changed."
        yield Offer("saved", "Before the last save", about, (own._replace(frozen=earlier), own))
    about = "A stays as the file is now, and B follows each save. e opens $EDITOR."
    yield Offer("edit", "Before and after an edit", about, (own._replace(frozen=document), own))
    if kind in ocloc.INPUT_KINDS:
        lack = "" if ocloc.is_installed() else "Not installed. "
        ours = varied(fault=None)
        alike = varied(fault=None, simd=simd)
        about = f"{lack}Intel's compiler, at the width that it chooses."
        free = varied(fault=None, simd=None, without=())._replace(by_ocloc=True)
        yield Offer("ocloc", "ocloc", about, (ours, free))
        if simd:
            about = f"{lack}Intel's compiler, held at our width."
            pair = alike, varied(fault=None, simd=simd, without=())._replace(by_ocloc=True)
            yield Offer("ocloc-same-width", f"ocloc at SIMD{simd}", about, pair)
    if kind.is_compiled:
        if len(widths) > 2:
            yield two_widths("simd32", *widths[-2:])
        if off := ", ".join(own.settings.without):
            about = f"With and without {off}."
            yield Offer("without", "What is turned off", about, (varied(without=()), own))
        yield Offer("pass", "Without a pass or pattern…", "What one optimisation does.")
        about = "Buffers by the binding table, and by 64-bit addresses."
        pair = varied(addressing="auto"), varied(addressing="a64")
        yield Offer("a64", "A64 addressing", about, pair)
        for name, fault in FAULTS.items():
            pair = varied(fault=None), varied(fault=name)
            yield Offer(name, f"Fault {name}", fault.description_on(document.target), pair)
    yield Offer("file", "Another file…", "Another version of the source, or a binary.")


def with_options(own: BuildSpec, text: str) -> BuildSpecs:
    """Raises ValueError with a message for the user."""
    words = split_options(text)
    try:
        parse_options(words)
    except Error as error:
        raise ValueError(error.message) from None
    return own, own._replace(settings=own.settings._replace(options=words))


def for_target(own: BuildSpec, name: str) -> BuildSpecs:
    """Raises ValueError with a message for the user."""
    try:
        target = find_target(name)
    except Error as error:
        raise ValueError(error.message) from None
    if not target.can_compile:
        raise ValueError(f"gbetui does not compile for {target.name}")
    return own, own._replace(settings=with_target(own.settings, target.name))


def without_pass(own: BuildSpec, name: str) -> BuildSpecs:
    """Whatever else is turned off stays so on both sides, unless that is everything."""
    kept = () if name == ALL_OPTIONAL else {*own.settings.without} - {name, ALL_OPTIONAL}
    on = own.settings._replace(without=pass_names(kept))
    off = own.settings._replace(without=pass_names([*kept, name]))
    return own._replace(settings=on), own._replace(settings=off)


def with_file(own: BuildSpec, path: str) -> BuildSpecs:
    """Build options go only to a file that is compiled here."""
    path = os.path.expanduser(path.strip())
    if not os.path.isfile(path):
        raise ValueError(f"{path} is no file.")
    is_alike = PurePath(path).suffix == PurePath(own.path).suffix
    settings = (
        own.settings._replace(linked=()) if is_alike else Settings(target=own.settings.target)
    )
    return own, BuildSpec(path, settings)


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
