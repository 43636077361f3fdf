"""The mask before and after a branch: lane by lane in a run, and otherwise in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backend.isa.instruction import Instruction
from backend.isa.printer import format_flag
from backend.isa.targets import Target
from gbetui.model.branches import mask_change
from gbetui.model.spans import Span, Spans, fill, paragraph

if TYPE_CHECKING:
    from gbetui.debug.records import Effect  # it would bring numpy before the stages show

_LEAD_COLUMNS = 8
_NOTE_COLUMNS = 22
_RUNS = "■"
_IDLE = "·"


def mask_words(branch: Instruction, target: Target, width: int) -> list[Spans]:
    change = mask_change(branch, target)
    if change is None:
        return []
    rows = (
        ("before", change.before, "src0"),
        ("after", change.after, "good"),
        ("parks", change.parked, "warning"),
        ("jumps", change.jump, "label"),
    )
    lines: list[Spans] = []
    for title, text, colour in rows:
        lead = [Span(f" {title}".ljust(_LEAD_COLUMNS), f"{colour} bold")]
        lines += paragraph(text, width, lead=lead, hanging=True) if text else []
    return lines


def mask_lines(branch: Instruction, effect: Effect, lanes: int, width: int) -> list[Spans]:
    """Empty unless the simulator has run the branch."""
    if effect.masks is None:
        return []
    before, after = effect.masks
    lanes = max(lanes, (before | after).bit_length())
    columns = 3 if _LEAD_COLUMNS + 3 * lanes + _NOTE_COLUMNS <= width else 2
    step = 1 if columns > 2 else 2  # of the ruler
    ticks = "".join(f"{lane:<{columns * step}}" for lane in range(0, lanes, step))
    has_notes = _LEAD_COLUMNS + columns * lanes + _NOTE_COLUMNS <= width

    def row(title: str, mask: int, colour: str, note: str) -> Spans:
        line = [Span(f" {title}".ljust(_LEAD_COLUMNS), f"{colour} bold")]
        for lane in range(lanes):
            is_set = mask >> lane & 1
            role = f"{colour} {fill(colour, 18)}" if is_set else "muted"
            line.append(Span((_RUNS if is_set else _IDLE).ljust(columns), role))
        count = f" {mask.bit_count()} {note}" if has_notes else f" {mask.bit_count()}"
        return [*line, Span(count, "muted")]

    lines = [[Span(" lane".ljust(_LEAD_COLUMNS) + ticks, "muted")]]
    lines.append(row("before", before, "src0", "running"))
    if branch.predicate:
        test = f"{'~' * branch.predicate.inverted}{format_flag(branch.flag)}"
        lines.append(row("pass", effect.enabled, "type", f"pass ({test})"))
    lines.append(row("after", after, "good", "running"))
    if parked := before & ~after:
        lines.append(row("parks", parked, "warning", "now wait"))
    if woken := after & ~before:
        lines.append(row("wakes", woken, "label", "were waiting"))
    return lines
