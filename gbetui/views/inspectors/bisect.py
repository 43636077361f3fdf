"""A bisection as a page of the app."""

from dataclasses import replace

from backend.diagnose.verdict import State, VerdictKind
from gbetui.model.bisection import Bisection
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, paragraph

_HEADLINE_ROLES = {VerdictKind.SAME: "good bold", VerdictKind.DIFFERS: "error bold"}
_SIGNS = {
    State.REFERENCE: ("●", "accent", "the reference: every later result is compared with this one"),
    State.SAME: ("✓", "good", "the result is the same"),
    State.UNCHANGED: ("=", "muted", "the pass changed nothing"),
    State.DIFFERS: ("✗", "error bold", "the first pass that goes wrong"),
    State.NOT_RUN: ("·", "muted", "not run"),
}
SIGNS = [(sign, meaning) for sign, _, meaning in _SIGNS.values()]
_COLUMN_GAP = 3


def bisection_sheet(bisection: Bisection, area: Viewport) -> Sheet:
    verdict = bisection.verdict
    facts = [*bisection.facts()]
    headline = verdict.headline[0].upper() + verdict.headline[1:] + "."
    lines = paragraph(headline, area.width, _HEADLINE_ROLES.get(verdict.kind, "warning bold"))
    label_width = max((len(label) for label, _ in facts), default=0) + 2
    actions = {}
    if evidence := verdict.evidence:
        actions = {evidence.instruction.text: "go"}
        actions |= {evidence.writer.text: "go_to_writer"} if evidence.writer else {}
    if facts:
        lines.append([])
    for label, text in facts:
        lead = [Span(label.ljust(label_width), "label")]
        action = actions.get(text, "")
        wrapped = paragraph(text.expandtabs(), area.width, "bold" if action else "", lead, True)
        lines += [clickable(line, action) for line in wrapped]
    lines += [[], *_passes(bisection, area.width), []]
    launch = f"Launch: {replace(bisection.trial.launch.spec, step_limit=None)}"
    return Sheet(lines + paragraph(launch, area.width, "muted"))


def _passes(bisection: Bisection, width: int) -> list[Spans]:
    """In columns, which read downwards."""
    cells = [(f"{_SIGNS[state][0]} {name}", state) for name, state in bisection.verdict.passes]
    name_width = max(len(text) for text, _ in cells) + 1
    cell_width = name_width + max(map(len, State)) + _COLUMN_GAP
    rows = -(-len(cells) // max(min((width + _COLUMN_GAP) // cell_width, 2), 1))
    return [
        [
            span
            for text, state in cells[row::rows]
            for span in (
                Span(text.ljust(name_width), _SIGNS[state][1]),
                Span(state.ljust(cell_width - name_width), "muted"),
            )
        ]
        for row in range(rows)
    ]
