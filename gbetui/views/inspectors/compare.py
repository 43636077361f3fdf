"""What a comparison shows besides the code: the source with its counts, and the totals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.base.failures import brief, headline
from gbetui.model import lexers
from gbetui.model.comparison import SIDES, BuildComparison, Group, Match
from gbetui.model.figures import ESTIMATE_DIGITS, estimated, rounded
from gbetui.model.jumps import Jumps
from gbetui.model.listings import TAB_COLUMNS
from gbetui.model.paired_runs import EXACT_COSTS, PairedRuns
from gbetui.model.rows import Row, TextWidths
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, paragraph
from gbetui.run.profile.data import Costs

SIDE_COLOURS = ("dst", "src0")
_SIGNS = "-+"
_NAME_COLUMNS = 18
_NUMBER_COLUMNS = 8
_AGREEMENTS = {
    True: ("✓", "agree", "good bold"),
    False: ("✗", "differ", "error bold"),
    None: ("?", "not compared", "warning bold"),
}
_BRIEF_COSTS = ("messages", "cache_lines", "bank_conflicts", "scratch_messages")

LineCosts = Sequence[Mapping[Group, Costs]]  # by side, or empty before a run


def change(before: int, after: int, width: int = 0) -> Span:
    """In the colour of the side that has more."""
    text = f"{after - before:+,}" if after != before else ""
    return Span(text.rjust(width), f"{SIDE_COLOURS[after > before]} bold")


def _rounded(cycles: int) -> int:
    return rounded(cycles, ESTIMATE_DIGITS)


def side_badge(side: int) -> Span:
    return Span(f" {SIDES[side]} ", f"{SIDE_COLOURS[side]} bold reverse", f"pane({side})")


def match_mark(comparison: BuildComparison, side: int, rows: range) -> tuple[Span, ...]:
    match = comparison.matches[side].get(rows.start) if comparison.refused is None else None
    if match is Match.NONE:
        return (Span(_SIGNS[side], f"{SIDE_COLOURS[side]} bold reverse"),)
    return (Span("~" if match is Match.ALTERED else " ", "muted"),)


class SourceRows:
    """A row for each group, as a stage's pane takes them."""

    folds: Sequence[range] = ()
    jumps = Jumps()
    offset_digits = 0
    has_gauge = False
    has_waits = False

    def __init__(self, comparison: BuildComparison, costs: LineCosts) -> None:
        self._comparison = comparison
        self._costs = costs
        self._groups = comparison.groups
        self.line_digits = comparison.line_digits
        self.texts_to_wrap: Sequence[str] = [g.text.expandtabs(TAB_COLUMNS) for g in self._groups]
        self._columns = len(f"{max(n for group in self._groups for n in group.counts):,}") + 2
        self.margin_header = "".join(side.rjust(self._columns) for side in SIDES)
        self.margin_header += "B-A".rjust(self._columns + 1)
        cycles = (each.estimated_cycles for side in costs for each in side.values())
        self._cycle_columns = max(len(f"{_rounded(max(cycles, default=0)):,}"), 2) + 2
        for side in SIDES if costs else "":
            self.margin_header += f"≈{side}".rjust(self._cycle_columns)
        self.margin_header += "  "
        self.widths = TextWidths(*[max(map(len, self.texts_to_wrap))] * 3)
        self._lexer = lexers.BY_KIND.get(comparison.builds[0].document.source_kind, lexers.OPENCL)

    def __len__(self) -> int:
        return len(self._groups)

    def row(self, index: int) -> Row:
        group = self._groups[index]
        text = self.texts_to_wrap[index]
        if group.place is None:
            return Row([Span(text, "comment")])
        spans = lexers.highlight(self._lexer, text, group.starts_in_comment)
        if not group.places[1]:
            spans = [Span(text, "muted strike")]
        return Row(spans, group.place[1], self._comparison.tints.get(group))

    def margin(self, rows: range) -> tuple[Span, ...]:
        """Each side's count, their difference, and what an edit did to the line."""
        group = self._groups[rows.start]
        width = self._columns
        role = "bold" if group.differs else "muted"
        zero = "·" if any(group.counts) else ""
        counts = (f"{n:,}" if n else zero for n in group.counts)
        difference = change(*group.counts, width + 1)
        if group.differs and not difference.text.strip():
            difference = Span("~".rjust(width + 1), "muted")
        if self._comparison.refused is not None:
            difference = Span(" " * (width + 1))
        cycles = (each[group].estimated_cycles if each else 0 for each in self._costs)
        estimates = (
            Span((f"{_rounded(n):,}" if n else "").rjust(self._cycle_columns), SIDE_COLOURS[side])
            for side, n in enumerate(cycles)
        )
        edited = group.place and (group.old_text or None in group.places)
        sign = Span(" ✎" if edited else "  ", "warning")
        return (*(Span(text.rjust(width), role) for text in counts), difference, *estimates, sign)


def _letters(columns: int) -> Spans:
    return [Span(SIDES[side].rjust(columns), f"{SIDE_COLOURS[side]} bold") for side in (0, 1)]


def group_line(group: Group) -> Spans:
    """How the cursor's source line differs."""
    a, b = group.counts
    where = f" line {group.place[1]}: " if group.place else " no source line: "
    if not a and not b:
        return [Span(f"{where}no instructions", "muted")] if group.place else []
    line = [Span(where, "muted"), Span(f"{a:,} → {b:,}", "bold")]
    for side, extra in enumerate(group.extras):
        if extra:
            line += [Span(f"  only {SIDES[side]}: ", SIDE_COLOURS[side]), Span(_listed(extra))]
    if group.altered:
        line.append(Span(f"  {group.altered:,} in another form", "muted"))
    if not group.differs:
        line.append(Span("  the same instructions", "muted"))
    if group.old_text:
        line += [Span("  A reads: ", SIDE_COLOURS[0]), Span(group.old_text.strip(), "comment")]
    return line


def _listed(opcodes: Counter[str]) -> str:
    return ", ".join(name if n == 1 else f"{n:,} {name}" for name, n in opcodes.most_common())


def cost_line(group: Group, costs: LineCosts) -> Spans:
    """What the cursor's source line did in the run."""
    where = f" line {group.place[1]} ran: " if group.place else " code with no line ran: "
    line = [Span(where, "muted")]
    for field, name in EXACT_COSTS.items():
        values = [getattr(each[group], field) for each in costs if each]
        if field == "instructions" or (any(values) and field in _BRIEF_COSTS):
            numbers = " → ".join(f"{each:,}" for each in values)
            line += [Span(numbers, "bold"), Span(f" {name}  ", "muted")]
    cycles = [each[group].estimated_cycles for each in costs if each]
    if any(cycles):
        line += [Span(" → ".join(map(estimated, cycles))), Span(" cycles, estimated", "muted")]
    return line


def verdict(comparison: BuildComparison, runs: PairedRuns | None, is_brief: bool) -> Spans:
    a, b = comparison.totals
    if comparison.refused is not None:
        return [Span(f" ✗ {SIDES[comparison.refused]} has no code ", "error bold", "show_error")]
    agreement = []
    if runs:
        sign, words, role = _AGREEMENTS[runs.agrees]
        noun = "" if is_brief else "results "
        agreement = [Span(f" {sign} {noun}{words} ", role, "totals")]
        if findings := sum(len(result.findings) for _, result in runs.ran):
            count = findings if is_brief else counted(findings, "finding")
            agreement.append(Span(f" ! {count} ", "error bold reverse", "totals"))
        if is_brief:
            return agreement
    if comparison.is_identical:
        size = "" if is_brief else f", {counted(a, 'instruction')}"
        return [*agreement, Span(f" identical code{size} ", "good", "totals")]
    noun = "" if is_brief else "instructions "
    difference = change(a, b)._replace(action="totals")
    return [*agreement, Span(f" {a:,} → {b:,} {noun}", "bold", "totals"), difference, Span(" ")]


def error_line(error: Error) -> Spans:
    badge = Span(" ✗ last good builds ", "error bold reverse", "show_error")
    message = brief(error) if error.line else headline(error)
    return [badge, Span(f" {message}", "error", "show_error")]


def totals_sheet(comparison: BuildComparison, runs: PairedRuns | None, area: Viewport) -> Sheet:
    def of_builds(values: Sequence[Mapping[str, int]], name: str) -> list[int | None]:
        pairs = zip(comparison.builds, values, strict=True)
        return [None if build.error else each[name] for build, each in pairs]

    measures = comparison.measures
    cycles = [each and _rounded(each) for each in runs.estimates()] if runs else []
    executed = [*runs.cost_rows(), ("≈ cycles", cycles)] if runs else []
    widest = max((len(f"{n or 0:,}") for _, values in executed for n in values), default=0)
    columns = max(widest + 2, _NUMBER_COLUMNS)
    row = partial(_total_line, columns=columns)
    lines = [[Span(" " * _NAME_COLUMNS), *_letters(columns)]]
    if runs:
        lines += _agreement(runs, area.width)
        lines += [[], _title("Counted in the run"), *(row(*each) for each in executed[:-1])]
        lines += [[], _title("Estimated, not measured"), row(*executed[-1])]
        for note in runs.estimate_notes():
            lines += paragraph(note, area.width, "comment")
        lines += [[], _title("The code")]
    lines += [row(name, of_builds(measures, name)) for name in measures[0]]
    if comparison.refused is None and measures[0]["SIMD width"] != measures[1]["SIMD width"]:
        advice = "The counts are of one thread's code, and a wider thread runs more work-items."
        lines += paragraph(advice, area.width, "comment")
    size_a, size_b = (each.unit.target.grf_bytes for each in comparison.builds)
    if size_a != size_b:
        advice = f"A register has {size_a} bytes in A, and {size_b} in B."
        lines += paragraph(advice, area.width, "comment")
    a, b = comparison.opcodes
    names = sorted(a | b, key=lambda name: (-abs(a[name] - b[name]), -a[name], name))
    lines += [[], *(row(name, of_builds((a, b), name), "keyword") for name in names)]
    return Sheet(lines, fixed=1)


def _title(text: str) -> Spans:
    return [Span(text, "accent bold")]


def _agreement(runs: PairedRuns, width: int) -> list[Spans]:
    sign, _, role = _AGREEMENTS[runs.agrees]
    lines = paragraph(f"{sign} {runs.headline}", width, role)
    for text in runs.lines():
        indent = Span(" " * (2 + len(text) - len(text.lstrip())))
        lines += paragraph(text.lstrip(), width, "", [indent])
    for side, result in runs.ran:
        for finding in result.findings:
            text = f"! {SIDES[side]}: {finding.rule}: {finding.message}"
            lines += paragraph(text, width, "error")
    if launch := str(runs.ran[0][1].launch.spec):
        lines += paragraph(f"simulated with {launch}", width, "comment")
    return lines


def _total_line(name: str, values: Sequence[int | None], role: str = "", *, columns: int) -> Spans:
    a, b = values
    texts = ("-" if each is None else f"{each:,}" for each in values)
    numbers = (Span(text.rjust(columns), "muted" if a == b else "") for text in texts)
    difference = [] if a is None or b is None else [change(a, b, columns)]
    return [Span(name.ljust(_NAME_COLUMNS), role), *numbers, *difference]
