"""The line at the top of every mode: what is open, the modes, the buttons and the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import product
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from backend.base.wording import counted
from gbetui.document.settings import join_options
from gbetui.model.spans import Span, Spans, fill, shortened, width_of

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

SEPARATOR = Span("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "muted")  # of file and kernel
_MARGIN = 3  # columns at each side of the modes, if there are so many
_LONGEST_NAME = 32
_SHORT_NAME = 14
_SHORTEST_NAME = 9


class Mode(Enum):
    INSPECT = "Inspect"
    DEBUG = "Debug"
    PASSES = "Passes"
    COMPARE = "Compare"
    PLAYGROUND = "Playground"
    LEARN = "Learn"

    @property
    def call(self) -> str:
        return f"app.mode({self.name!r})"


class TopLine(NamedTuple):
    left: Spans
    right: Spans
    title: Spans  # the one that found room


def button(label: str, call: str) -> Spans:
    return [Span(f"[{label}]", f"good bold {fill('good', 18)}", call), Span(" ")]


RUN_BUTTON = button("Run", "run")
RUN_BUTTONS = [*RUN_BUTTON, *button("Run on GPU", "run_on_gpu")]


def top_line(
    width: int,
    mode: Mode | None,
    titles: Sequence[Spans],
    buttons: Spans,
    verdicts: Sequence[Spans] = ([],),
) -> TopLine:
    """Titles and verdicts come fullest first. The buttons stay, and the modes go last."""
    tight = _tabs(mode, is_roomy=False)
    roomy = [Span(" "), *_tabs(mode, is_roomy=True), Span(" ")]
    forms = [(titles[0], roomy, verdicts[0])]
    forms += product(titles, [tight], verdicts)
    alone = [tab._replace(action="menu") for tab in tight if tab.role == "selected"]
    forms += product(titles, [alone], verdicts)
    for title, tabs, verdict in forms:
        right = [*buttons, *verdict]
        spare = width - width_of(title) - width_of(tabs) - width_of(right)
        if spare >= 0:
            break
    to_centre = (width - width_of(tabs)) // 2 - width_of(title)
    margin = min(spare // 2, _MARGIN)
    gap = Span(" " * max(min(to_centre, spare - margin), margin))
    return TopLine([*title, gap, *tabs], right, title)


def _tabs(current: Mode | None, is_roomy: bool) -> Spans:
    tabs = []
    for mode in Mode:
        is_current = mode is current
        label = f"[{mode.value}]" if is_current else mode.value
        if is_roomy and not is_current:
            label = f" {label} "
        tabs.append(Span(label, "selected" if is_current else "muted", mode.call))
        tabs.append(Span("" if is_roomy else " "))
    return tabs


def file_title(path: str, longest: int = _LONGEST_NAME) -> Spans:
    return [Span(f" {shortened(PurePath(path).name, longest)} ", "bold")]


def kernel_titles(explorer: Explorer) -> list[Spans]:
    """From all that there is to say of the kernel down to its name."""
    path = explorer.document.path
    build = build_title(explorer, is_brief=False)
    brief = build_title(explorer, is_brief=True)
    if explorer.unit is None:
        return [[*file_title(path), *build], file_title(path, _SHORTEST_NAME - 1)]
    name = explorer.unit.name
    choice = "▾ " if len(explorer.document.units) > 1 else ""

    def kernel(longest: int) -> Span:
        return Span(f" {shortened(name, longest)} {choice}", "accent bold", "pick_kernel")

    def both(longest: int) -> Spans:
        return [*file_title(path, longest), SEPARATOR, kernel(longest)]

    return [
        [*both(_LONGEST_NAME), *build],
        [*both(_SHORT_NAME), *brief],
        [kernel(_SHORT_NAME), *brief],
        [kernel(_SHORT_NAME)],
        [kernel(_SHORTEST_NAME - 2 - len(choice))],
    ]


def build_title(explorer: Explorer, is_brief: bool) -> Spans:
    """The target, the width, and whatever makes the build unusual."""
    spans = []
    if unit := explorer.unit:
        spans.append(Span(f" {unit.target.name} ", "muted", "pick_target"))
        spans.append(Span(f"SIMD{unit.build.simd} ", "label", "switch_width"))
    settings = explorer.document.settings
    if settings.target and not unit:
        spans.append(Span(f" {explorer.target.name} ", "muted", "pick_target"))
    if explorer.document.is_by_ocloc:
        spans += [Span(" ocloc ", "found", "switch_compiler"), Span(" ")]
    if linked := settings.linked:
        is_named = len(linked) == 1 and not is_brief
        what = shortened(PurePath(linked[0]).name, _SHORT_NAME) if is_named else len(linked)
        spans += [Span(f" +{what} ", "found", "link_source"), Span(" ")]
    if settings.options:
        options = join_options(_folders_last(settings.options))
        words = shortened(options, _SHORT_NAME if is_brief else _LONGEST_NAME)
        spans += [Span(f" {words} ", "found", "build_options"), Span(" ")]
    if settings.fault:
        words = " fault " if is_brief else f" fault: {settings.fault} "
        spans += [Span(words, "found", "pick_fault"), Span(" ")]
    if without := settings.without:
        is_named = len(without) == 1 and (not is_brief or without == ("all",))
        what = without[0] if is_named else len(without)
        spans += [Span(f" {what} off ", "found", "pick_passes"), Span(" ")]
    return spans


def finding_verdicts(explorer: Explorer) -> list[Spans]:
    count = len(explorer.findings)
    role = "error bold reverse"
    if explorer.error:
        texts = "✗ error", "✗"
    elif count:
        texts = f"! {counted(count, 'finding')}", f"! {count}"
    elif explorer.document.warnings:
        texts = "⚠ warnings", "⚠"
        role = "warning bold"
    else:
        texts = "✓ no findings", "✓"
        role = "good"
    return [[Span(f" {text} ", role, "inspect('FINDINGS')")] for text in texts]


def _folders_last(options: Sequence[str]) -> list[str]:
    """One long path would crowd out the macros, which say more about a build."""
    before = ["", *options]
    is_folder = [word.startswith("-I") or before[n] == "-I" for n, word in enumerate(options)]
    return [options[n] for n in sorted(range(len(options)), key=is_folder.__getitem__)]
