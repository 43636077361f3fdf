"""The table of inspectors that follow the cursor, and Trail: its row in all stages at once."""

from collections.abc import Mapping, Sequence

from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import (
    Span,
    Spans,
    clickable,
    cut,
    paragraph,
    spread,
    unindented,
)
from gbetui.views.inspectors.bits import bits_sheet
from gbetui.views.inspectors.findings import findings_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_map import register_sheet
from gbetui.views.inspectors.waits import waits_sheet
from gbetui.views.inspectors.why import graph_sheet, why_sheet

_STAGES_WITH_RULES = (Stage.GBE, Stage.SELECT, Stage.REGS)


def trail_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    rows = {
        stage: sorted({listing.fold_at(row).start for row in explorer.rows_at_cursor(stage)})
        for stage, listing in explorer.listings.items()
    }
    lines: list[Spans] = []
    origins = "; ".join(explorer.pointer_origins())
    lead = Span(" Points to ", "accent")
    footer = paragraph(origins, area.width, "string", [lead]) if origins else []
    for stage, share in _shares(rows, area.height - len(footer)).items():
        is_current = stage is explorer.stage
        title = f"{'▶' if is_current else ' '}{stage.title:<7}"
        lead = Span(title, "accent bold" if is_current else "accent")
        if not rows[stage]:
            lines.append([lead, Span("no linked row", "comment")])
        for number, row in enumerate(rows[stage][:share], 1):
            left_out = len(rows[stage]) - share if number == share else 0
            line = _line(explorer, stage, row, lead, left_out, area.width)
            lines.append(clickable(line, f"place({stage.value}, {row})"))
            lead = Span(" " * len(title))
    return Sheet([*lines, *footer])


def _shares(rows: Mapping[Stage, Sequence[int]], height: int) -> dict[Stage, int]:
    """Each stage gets a line, and spare lines are dealt out in turn."""
    shares = dict.fromkeys(rows, 1)
    while wanting := [stage for stage in rows if shares[stage] < len(rows[stage])]:
        spare = height - sum(shares.values())
        if spare <= 0:
            break
        shares |= {stage: shares[stage] + 1 for stage in wanting[:spare]}
    return shares


def _line(explorer: Explorer, stage: Stage, row: int, lead: Span, more: int, width: int) -> Spans:
    listing = explorer.listings[stage]
    spans = unindented(listing.row(row).spans_with_offset)
    if more:
        count = Span(f" +{more:,} more", "warning")
        return spread([lead, *cut(spans, width - len(lead.text + count.text) - 2)], [count], width)
    is_folded = len(listing.fold_at(row)) > 1
    has_rule = stage in _STAGES_WITH_RULES and explorer.is_compiled and not is_folded
    origin = listing.origins[row] if has_rule else None
    return spread([lead, *spans], [Span(origin.rule, "comment")] if origin else [], width)


SHEETS = {
    Inspector.TRAIL: trail_sheet,
    Inspector.REGIONS: regions_sheet,
    Inspector.REGISTERS: register_sheet,
    Inspector.BITS: bits_sheet,
    Inspector.FINDINGS: findings_sheet,
    Inspector.WAITS: waits_sheet,
    Inspector.WHY: why_sheet,
    Inspector.GRAPH: graph_sheet,
}
