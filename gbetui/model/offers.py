"""The comparisons that can be made from one build."""

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error
from backend.diagnose.faults import FAULTS
from backend.frontend.options import parse_options
from backend.isa.targets import find_target
from backend.pipeline import ALL_OPTIONAL
from gbetui.document import ocloc
from gbetui.document.model import Document, FileKind
from gbetui.document.settings import (
    OCLOC,
    OWN_COMPILER,
    Settings,
    pass_names,
    split_options,
    with_compiler,
)
from gbetui.document.targets import with_target
from gbetui.model.builds import BuildSpec, BuildSpecs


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
    if document.can_use_ocloc:
        lack = "" if ocloc.is_installed() else "Not installed. "
        about = f"{lack}gbetui beside Intel's compiler, at the width that it chooses."
        yield Offer("ocloc", "ocloc", about, with_ocloc(own))
        if simd:
            about = f"{lack}gbetui beside Intel's compiler, both held at one width."
            yield Offer("ocloc-same-width", f"ocloc at SIMD{simd}", about, with_ocloc(own, simd))
    if kind.is_compiled and len(widths) > 2:
        yield two_widths("simd32", *widths[-2:])
    if document.is_compiled:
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


def with_ocloc(own: BuildSpec, simd: int | None = None) -> BuildSpecs:
    """gbetui on side A. Without `simd`, only the user's own compiler keeps a given width."""

    def built_by(compiler: str) -> BuildSpec:
        width = simd or (own.settings.simd if own.settings.compiler == compiler else None)
        settings = with_compiler(own.settings, compiler)._replace(fault=None, simd=width)
        return own._replace(settings=settings)

    return built_by(OWN_COMPILER), built_by(OCLOC)


def with_options(own: BuildSpec, text: str) -> BuildSpecs:
    """Raises ValueError with a message for the user."""
    words = split_options(text)
    try:
        if own.settings.compiler == OWN_COMPILER:  # ocloc has more, and judges them itself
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
