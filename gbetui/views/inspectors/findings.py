"""Errors, warnings and findings. The findings at the cursor are spelled out."""

from collections.abc import Sequence

from backend.base.errors import Error, Finding
from backend.base.wording import counted
from backend.isa.printer import format_operand
from gbetui.base.failures import headline
from gbetui.document.folders import folders_of, without_folders
from gbetui.document.model import Document, Unit
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.keys import PLAYGROUND_KEYS, keys_for
from gbetui.model.lexers import GEN, highlight
from gbetui.model.listings import instruction_spans
from gbetui.model.mending import describe_reader, moved_results
from gbetui.model.sheet import LazyPage, Sheet, Viewport, joined
from gbetui.model.spans import Span, Spans, clickable, paragraph, paragraphs
from gbetui.views.inspectors.waits import cited

_LEGAL = "  legal: "
_OR = "     or: "
_OTHER = "  other: "


def explanation(
    findings: Sequence[Finding],
    width: int,
    explorer: Explorer | None = None,
    *,
    is_editable: bool = False,
    is_brief: bool = False,
) -> list[Spans]:
    """One instruction's findings, and then the legal form that they share.

    With an explorer, a hazard also shows its other instruction, and a destination that another
    layout would mend has both ways. Of those, a brief explanation leaves out the longer one's code.
    """
    lines = []
    for finding in findings:
        lines += finding_lines(finding, width)
        if explorer and explorer.waits and finding.other_instruction is not None:
            other = cited(explorer, finding.other_instruction, "")
            lines.append([Span(_OTHER, "error bold"), *other])
    suggestion = next((finding.suggestion for finding in findings if finding.suggestion), "")
    code, _, caveats = suggestion.partition("//")
    indent = Span(" " * len(_LEGAL))
    if explorer and (moving := _moving_words(findings, explorer)):
        keeping = "the longer form keeps them in place"
        keeping += f"; {caveats.strip()}" if caveats else ""
        for label, call, words in ((_LEGAL, "fix", moving), (_OR, "fix(True)", keeping)):
            lead = [Span(label, "good bold")]
            if is_editable:
                lead = [Span(f"{PLAYGROUND_KEYS.keys_for(call):>10}: ", "good bold", call)]
            lines += paragraph(words, width, "", lead, hanging=True)
        shown = [] if is_brief else code.splitlines()
        return lines + [[indent, *highlight(GEN, text)] for text in shown]
    for number, text in enumerate(code.splitlines()):
        lines.append([indent if number else Span(_LEGAL, "good bold"), *highlight(GEN, text)])
    if caveats:
        lines += paragraph(caveats.strip(), width, "comment", [indent])
    return lines


def _moving_words(findings: Sequence[Finding], explorer: Explorer) -> str:
    """Empty unless another destination mends the instruction."""
    unit = explorer.unit
    finding = next((each for each in findings if each.suggestion), None)
    # A finding on virtual registers has its position in other code.
    position = finding.instruction if unit and finding and finding in unit.findings else None
    if unit is None or position is None:
        return ""
    moved = moved_results(unit.instructions, position, findings, unit.target)
    if moved is None:
        return ""
    words = f"{format_operand(moved.instruction, 'dst')} moves the results"
    if moved.reader is not None:
        words += f"; {describe_reader(unit.instructions, moved.reader)}"
    return words


def error_lines(error: Error, width: int, folders: Sequence[str] = ()) -> list[Spans]:
    """Files are named without those folders, and without the error's own."""
    hidden = [*folders, *folders_of([error.location.file] if error.location else [])]
    lines = paragraph(without_folders(headline(error), hidden), width, "error bold")
    detail = without_folders(error.detail, hidden)
    if not error.line:  # advice, such as a command, and no excerpt whose columns matter
        return lines + paragraphs(detail, width)
    return lines + [[Span(line.expandtabs())] for line in detail.splitlines()]


def warning_lines(document: Document, width: int) -> list[Spans]:
    if document.error:
        return []
    return paragraphs(without_folders(document.warnings, document.folders), width, "warning")


def finding_lines(finding: Finding, width: int) -> list[Spans]:
    lead = [Span("!", "error bold reverse"), Span(f" {finding.rule}: ", "error bold")]
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    return paragraph(finding.message + times, width, lead=lead)


def findings_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    document = explorer.document
    head = error_lines(explorer.error, area.width, document.folders) if explorer.error else []
    if not explorer.error and not explorer.findings and explorer.unit:
        unit = explorer.unit
        checked = counted(len(unit.instructions), "instruction")
        head = [[Span(f"✓ {checked} checked for {unit.target.name}, no findings", "good")]]
    for unit in document.units.values():
        if unit.build.error and unit is not explorer.unit:
            problem = without_folders(headline(unit.build.error), document.folders)
            head += paragraph(f"{unit.name}: {problem}", area.width, "warning")
    head += warning_lines(document, area.width)
    caption = [Span(f"{keys_for('next_finding(1)')} next", "muted")] if explorer.findings else []
    focus = explorer.focus(Stage.REGS)
    current = focus.findings if focus else ()
    details = [[Span("  "), *line] for line in explanation(current, area.width - 2, explorer)]
    above = explorer.findings.index(current[0]) + 1 if current else 0  # lines above the details

    def line(number: int) -> Spans:
        finding = explorer.findings[number]
        spans = [Span("▶ " if finding in current else "  ", "bold")]
        spans.append(Span(f"{_place(finding, explorer.unit):<10}", "muted"))
        if focus and number == above - 1:
            spans += instruction_spans(focus.instruction, current)
        else:
            spans += [Span(f"{finding.rule}  ", "error bold"), Span(finding.message)]
        return clickable(spans, f"finding({number})")

    rest = LazyPage(len(explorer.findings) - above, lambda number: line(above + number))
    top = max(len(head) + above - 2, 0) if details else 0
    return Sheet(joined([head, LazyPage(above, line), details, rest]), caption, top)


def _place(finding: Finding, unit: Unit | None) -> str:
    if not finding.line and unit and finding.instruction is not None:
        return f"{unit.words[finding.instruction].offset:04x}"
    return f"line {finding.line}" if finding.line else "the kernel"
