"""What the top line says."""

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
