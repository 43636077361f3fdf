"""What a comparison shows besides the code: the source with its counts, and the totals."""

from collections import Counter
from collections.abc import Sequence

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.base.failures import brief, headline
from gbetui.model import lexers
from gbetui.model.comparison import SIDES, BuildComparison, Group, Match
from gbetui.model.jumps import Jumps
from gbetui.model.listings import TAB_COLUMNS
from gbetui.model.rows import Row, TextWidths
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, paragraph

SIDE_COLOURS = ("dst", "src0")
_SIGNS = "-+"
_NAME_COLUMNS = 18
_NUMBER_COLUMNS = 8


def change(before: int, after: int, width: int = 0) -> Span:
    """In the colour of the side that has more."""
    text = f"{after - before:+,}" if after != before else ""
    return Span(text.rjust(width), f"{SIDE_COLOURS[after > before]} bold")


def side_badge(side: int) -> Span:
    return Span(f" {SIDES[side]} ", f"{SIDE_COLOURS[side]} bold reverse", f"pane({side})")


def match_mark(comparison: BuildComparison, side: int, rows: range) -> tuple[Span, ...]:
    match = comparison.matches[side].get(rows.start)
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

    def __init__(self, comparison: BuildComparison) -> None:
        self._comparison = comparison
        self._groups = comparison.groups
        self.line_digits = comparison.line_digits
        self.texts_to_wrap: Sequence[str] = [g.text.expandtabs(TAB_COLUMNS) for g in self._groups]
        self._columns = len(f"{max(n for group in self._groups for n in group.counts):,}") + 2
        self.margin_header = "".join(side.rjust(self._columns) for side in SIDES)
        self.margin_header += "B-A".rjust(self._columns + 1) + "  "
        self.widths = TextWidths(*[max(map(len, self.texts_to_wrap))] * 3)
        self._lexer = lexers.BY_KIND.get(comparison.builds[0].document.kind, lexers.OPENCL)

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
        edited = group.place and (group.old_text or None in group.places)
        sign = Span(" ✎" if edited else "  ", "warning")
        return (*(Span(text.rjust(width), role) for text in counts), difference, sign)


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


def verdict(comparison: BuildComparison, is_brief: bool) -> Spans:
    a, b = comparison.totals
    if comparison.is_identical:
        size = "" if is_brief else f", {counted(a, 'instruction')}"
        return [Span(f" identical code{size} ", "good", "totals")]
    noun = "" if is_brief else "instructions "
    difference = change(a, b)._replace(action="totals")
    return [Span(f" {a:,} → {b:,} {noun}", "bold", "totals"), difference, Span(" ")]


def error_line(error: Error) -> Spans:
    badge = Span(" ✗ last good builds ", "error bold reverse", "show_error")
    message = brief(error) if error.line else headline(error)
    return [badge, Span(f" {message}", "error", "show_error")]


def totals_sheet(comparison: BuildComparison, area: Viewport) -> Sheet:
    first, second = comparison.measures
    lines = [[Span(" " * _NAME_COLUMNS), *_letters(_NUMBER_COLUMNS)]]
    lines += [_total_line(name, "", first[name], second[name]) for name in first]
    if first["SIMD width"] != second["SIMD width"]:
        advice = "The counts are of one thread's code, and a wider thread runs more work-items."
        lines += paragraph(advice, area.width, "comment")
    size_a, size_b = (each.unit.target.grf_bytes for each in comparison.builds)
    if size_a != size_b:
        advice = f"A register has {size_a} bytes in A, and {size_b} in B."
        lines += paragraph(advice, area.width, "comment")
    a, b = comparison.opcodes
    names = sorted(a | b, key=lambda name: (-abs(a[name] - b[name]), -a[name], name))
    lines += [[], *(_total_line(name, "keyword", a[name], b[name]) for name in names)]
    return Sheet(lines, fixed=1)


def _total_line(name: str, role: str, a: int, b: int) -> Spans:
    numbers = (Span(f"{n:>{_NUMBER_COLUMNS},}", "muted" if a == b else "") for n in (a, b))
    return [Span(name.ljust(_NAME_COLUMNS), role), *numbers, change(a, b, _NUMBER_COLUMNS)]
