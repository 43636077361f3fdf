"""The Why and Graph inspectors."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

from backend.base.provenance import Origin
from backend.base.wording import counted
from gbetui.document.settings import Stage
from gbetui.model import lexers
from gbetui.model.explorer import Explorer
from gbetui.model.reasons import Reason
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, clickable, marked, paragraph, width_of

MAX_EXPLAINED = 30  # instructions at once
_MAX_HEADLINES = 3

_NOT_COMPILED = remark("This code was not compiled here, so no decision was recorded.")
_TOPIC_ROLES = {"because": "good", "declined": "warning"}


class _Graph(NamedTuple):
    rows: list[Spans]
    block_of: dict[Origin, int]


_graphs: WeakKeyDictionary[Explorer, _Graph] = WeakKeyDictionary()


def why_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    if not (explorer.is_compiled and explorer.unit):
        return _NOT_COMPILED
    stage, rows = _rows_to_explain(explorer)
    if not rows:
        return remark("No instruction belongs to this row.")
    listing = explorer.listings[stage]
    origins = {row: origin for row in rows[:MAX_EXPLAINED] if (origin := listing.origins[row])}
    lexer = lexers.GBE if stage is Stage.GBE else lexers.GEN
    page: list[Spans] = []
    refusals: dict[Reason, None] = {}
    # What one pattern emitted shares its reasons.
    reasons = partial(explorer.reasons.of, with_waits=stage is Stage.REGS)
    for facts, group in groupby(origins, lambda row: reasons(origins[row])):
        for row in group:
            text = lexers.highlight(lexer, listing.text(row).strip())
            page.append(clickable(text, f"place({stage.value}, {row})"))
        named = [*map(explorer.names.in_reason, facts)] if explorer.names else facts
        page += _fact_lines(named, area.width)
        refusals |= dict.fromkeys(fact for fact in facts if fact.topic == "declined")
    # What was not done is what one asks about, so it must not lie below the panel's edge.
    if refusals and len(page) > area.height:
        page[:0] = _refusal_lines([*refusals][:_MAX_HEADLINES], area.width)
    if len(rows) > MAX_EXPLAINED:
        page.append([Span(f"and {len(rows) - MAX_EXPLAINED:,} more", "muted")])
    return Sheet(page, [Span(counted(len(rows), "instruction"), "muted")] if len(rows) > 1 else [])


def _refusal_lines(refusals: Sequence[Reason], width: int) -> Iterator[Spans]:
    for refusal in refusals:
        lead = [Span("Not done: ", "warning bold")]
        yield from paragraph(f"{refusal.name}: {refusal.text}", width, "warning", lead)


def _rows_to_explain(explorer: Explorer) -> tuple[Stage, list[int]]:
    """Gen instructions if there are any. Only the allocated code has the spills."""
    late = [Stage.REGS] if explorer.stage in (Stage.REGS, Stage.BINARY) else []
    for stage in (*late, Stage.SELECT, Stage.GBE):
        listing = explorer.listings.get(stage)
        rows = explorer.rows_at_cursor(stage) if listing else ()
        if listing and (found := [row for row in rows if listing.origins[row]]):
            return stage, found
    return Stage.GBE, []


def _fact_lines(facts: Sequence[Reason], width: int) -> Iterator[Spans]:
    for topic, group in groupby(facts, lambda fact: fact.topic):
        for number, fact in enumerate(group):
            lead = [Span(f"  {'' if number else topic:<10}", "accent")]
            if topic in ("covers", "serves"):
                yield [*lead, *lexers.highlight(lexers.GBE, fact.text)]
                continue
            text = ": ".join(filter(None, (fact.name, fact.text)))
            first, *rest = paragraph(text, width, _TOPIC_ROLES.get(topic, ""), lead, hanging=True)
            start = width_of(lead)
            yield from (marked(first, start, start + len(fact.name), "bold"), *rest)


def graph_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    from gbetui.model.graph import ROWS_PER_BLOCK

    graph = _graph_of(explorer)
    if graph is None:
        return remark("Only a kernel that was compiled here has a graph of GBE IR's blocks.")
    origins = explorer.listings[Stage.GBE].origins
    here = (origins[row] for row in explorer.rows_at_cursor(Stage.GBE))
    blocks = sorted({graph.block_of[each] for each in here if each in graph.block_of})
    page = [*graph.rows]
    for row in (ROWS_PER_BLOCK * block for block in blocks):
        page[row] = [Span("▶", "accent bold"), *page[row][1:]]
    top = ROWS_PER_BLOCK * blocks[0] - area.height // 2 if blocks else 0
    return Sheet(page, [Span(counted(len(page) // ROWS_PER_BLOCK, "block"), "muted")], top)


def _graph_of(explorer: Explorer) -> _Graph | None:
    from gbetui.model.graph import ROWS_PER_BLOCK, drawing, nodes_of

    selection = explorer.unit.build.selection if explorer.unit else None
    if selection and explorer not in _graphs:
        blocks = selection.function.blocks
        row_of = {origin: row for row, origin in enumerate(explorer.listings[Stage.GBE].origins)}
        rows = []
        for number, spans in enumerate(drawing(nodes_of(selection.function))):
            block, is_branch = divmod(number, ROWS_PER_BLOCK)
            row = row_of[blocks[block].instructions[-1 if is_branch else 0].origin]
            rows.append(clickable([Span(" "), *spans], f"place({Stage.GBE.value}, {row})"))
        block_of = {each.origin: block.label for block in blocks for each in block.instructions}
        _graphs[explorer] = _Graph(rows, block_of)
    return _graphs.get(explorer)
