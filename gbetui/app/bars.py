"""What the top and bottom lines say."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from backend.base.wording import counted
from gbetui.document.settings import Stage
from gbetui.model.spans import Span, Spans, shortened, width_of
from gbetui.model.workspace import PaneLayout

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_HINTS = (  # a narrow screen loses the later ones first
    ("help", "help"),
    ("app.quit", "quit"),
    ("run", "run"),
    ("debug", "debug"),
    ("inspect('WHY')", "why"),
    ("reference", "explain"),
    ("run_on_gpu", "GPU"),
    ("reload", "reload"),
    ("next_finding(1)", "finding"),
    ("slide(1)", "stage", "[ ]"),
    ("next_inspector", "inspector"),
    ("search", "find"),
    ("zoom", "zoom"),
    ("passes", "passes"),
    ("pick_passes", "turn off"),
    ("compare", "compare"),
    ("playground", "playground"),
    ("open_editor", "edit"),
    ("switch_width", "SIMD"),
    ("pick_kernel", "kernel"),
    ("arguments", "arguments"),
    ("checks", "checks"),
    ("pin", "pin"),
    ("hide", "hide"),
    ("pick_sample", "samples"),
    ("palette", "commands"),
)
_DEBUGGER_HINTS = (
    ("help", "help"),
    ("debug", "leave"),
    ("step(1)", "step"),
    ("step(-1)", "back"),
    ("resume(1)", "continue"),
    ("breakpoint", "break"),
    ("history", "history"),
    ("next_finding(1)", "finding"),
    ("run_to_cursor", "to cursor"),
    ("resume(-1)", "reverse"),
    ("next_inspector", "inspector"),
    ("who_wrote", "who wrote"),
    ("next_work_item(1)", "work-item"),
    ("watch", "watch"),
    ("edit", "edit"),
    ("mark", "mark"),
    ("restart", "restart"),
    ("palette", "commands"),
)


def top_line(
    explorer: Explorer, layout: PaneLayout, shown: Sequence[Stage], width: int
) -> tuple[Spans, Spans]:
    """The fullest form that fits."""
    for brevity in range(4):
        left = [*_title(explorer, brevity), *_stage_tabs(explorer, layout, shown, brevity)]
        right = [_verdict(explorer, brevity)]
        if width_of(left + right) <= width:
            break
    return left, right


def _title(explorer: Explorer, brevity: int) -> Spans:
    document = explorer.document
    unit = explorer.unit
    longest = (40, 24, 12, 12)[brevity]
    spans = []
    if brevity < 2 or unit is None:
        spans.append(Span(f" {shortened(PurePath(document.path).name, longest)} ", "bold"))
    if unit:
        name = shortened(unit.name, longest) + (" ▾" if len(document.units) > 1 else "")
        spans.append(Span(f" {name} ", "accent bold", "pick_kernel"))
        target = f" {unit.target.name} " if brevity < 2 or not unit.target.can_compile else ""
        spans += [Span(target, "muted"), Span(f"SIMD{unit.build.simd} ", "label", "switch_width")]
    if fault := document.settings.fault:
        spans.append(Span(" fault " if brevity else f" fault: {fault} ", "found", "pick_fault"))
    if without := document.settings.without:
        is_short = len(without) == 1 and (not brevity or without == ("all",))
        what = without[0] if is_short else len(without)
        spans.append(Span(f" {what} off ", "found", "pick_passes"))
    return [*spans, Span("  " if brevity == 0 else "")]


def _stage_tabs(
    explorer: Explorer, layout: PaneLayout, shown: Sequence[Stage], brevity: int
) -> Spans:
    tabs = []
    for stage in explorer.document.kind.stages:
        is_current = stage is explorer.stage and stage in explorer.listings
        role = "selected" if is_current else "text bold" if stage in shown else "muted"
        if stage in layout.hidden or stage not in explorer.listings:
            role = "muted strike"
        name = f"{stage.value} {stage.title}" if brevity < 3 or is_current else str(stage.value)
        tabs.append(Span(f"[{name}]" if is_current else f" {name} ", role, f"stage({stage.value})"))
    return tabs


def _verdict(explorer: Explorer, brevity: int) -> Span:
    count = len(explorer.findings)
    action = "inspect('FINDINGS')"
    if explorer.error:
        return Span(" ✗ error ", "error bold reverse", action)
    if count:
        words = counted(count, "finding") if brevity < 2 else count
        return Span(f" ! {words} ", "error bold reverse", action)
    if explorer.document.warnings:
        return Span(" warnings " if brevity < 2 else " warn ", "warning bold", action)
    return Span(" ✓ no findings " if brevity < 2 else " ✓ ", "good", action)


def key_hints(explorer: Explorer | None, is_debugging: bool) -> list[tuple[str, ...]]:
    is_of_use = {
        "switch_width": explorer and explorer.is_compiled and explorer.unit,
        "pick_passes": explorer and explorer.is_compiled,
        "pick_kernel": explorer and len(explorer.document.units) > 1,
        "next_finding(1)": explorer and explorer.findings,
        "reload": explorer and explorer.error,
        "run": explorer and not explorer.error,
        "run_on_gpu": explorer and not explorer.error,
        "debug": explorer and not explorer.error,
    }
    return [
        hint
        for hint in (_DEBUGGER_HINTS if is_debugging else _HINTS)
        if is_of_use.get(hint[0], explorer or hint[0] in ("help", "app.quit"))
    ]
