"""Errors, warnings and findings. The findings at the cursor are spelled out."""

from collections.abc import Sequence

from backend.base.errors import Error
from backend.base.findings import Finding
from backend.base.wording import counted
from gbetui.base.failures import headline
from gbetui.document.folders import folders_of, without_folders
from gbetui.document.model import Document
from gbetui.document.stages import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.lexers import GEN, highlight
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, paragraph, paragraphs

_LEGAL = "  legal: "


def explanation(findings: Sequence[Finding], width: int) -> list[Spans]:
    """Of one instruction's findings, which share their legal form."""
    lines = [line for finding in findings for line in finding_lines(finding, width)]
    suggestion = next((finding.suggestion for finding in findings if finding.suggestion), "")
    code, _, caveats = suggestion.partition("//")
    for number, text in enumerate(code.splitlines()):
        lead = Span(" " * len(_LEGAL) if number else _LEGAL, "good bold")
        lines.append([lead, *highlight(GEN, text)])
    if caveats:
        lines += paragraph(caveats.strip(), width, "comment", [Span(" " * len(_LEGAL))])
    return lines


def error_lines(error: Error, width: int, folders: Sequence[str] = ()) -> list[Spans]:
    """Files are named without those folders, and without the error's own."""
    hidden = [*folders, *folders_of([error.location.file] if error.location else [])]
    lines = paragraph(without_folders(headline(error), hidden), width, "error bold")
    detail = without_folders(error.detail, hidden)
    return lines + [[Span(line.expandtabs())] for line in detail.splitlines()]


def warning_lines(document: Document, width: int) -> list[Spans]:
    if document.error:
        return []
    return paragraphs(without_folders(document.warnings, document.folders), width, "warning")


def finding_lines(finding: Finding, width: int) -> list[Spans]:
    lead = [Span("!", "error bold reverse"), Span(f" {finding.rule}: ", "error bold")]
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    return paragraph(finding.message + times, width, lead=lead)


def findings_sheet(explorer: Explorer, room: Viewport) -> Sheet:
    document = explorer.document
    head = error_lines(explorer.error, room.width, document.folders) if explorer.error else []
    if not explorer.error and not explorer.findings and explorer.unit:
        unit = explorer.unit
        checked = counted(len(unit.instructions), "instruction")
        head = [[Span(f"✓ {checked} checked for {unit.target.name}, no findings", "good")]]
    for unit in document.units.values():
        if unit.build.error and unit is not explorer.unit:
            problem = without_folders(headline(unit.build.error), document.folders)
            head += paragraph(f"{unit.name}: {problem}", room.width, "warning")
    head += warning_lines(document, room.width)
    page = _FindingsPage(explorer, head, room.width)
    caption = [Span("f next, F previous", "muted")] if explorer.findings else []
    return Sheet(page, caption, max(page.opened.start - 2, 0) if page.opened else 0)


class _FindingsPage:
    """`head`, then a line for each finding. Under the cursor's stands their explanation."""

    def __init__(self, explorer: Explorer, head: list[Spans], width: int) -> None:
        self._explorer = explorer
        self._head = head
        self._focus = focus = explorer.focus(Stage.REGS)
        self._current = focus.findings if focus else ()
        self._details = explanation(self._current, width - 2)
        first = explorer.findings.index(self._current[0]) if self._current else 0
        start = len(head) + first + 1
        self.opened = range(start, start + len(self._details))

    def __len__(self) -> int:
        return len(self._head) + len(self._explorer.findings) + len(self._details)

    def __getitem__(self, index: int) -> Spans:
        if index < len(self._head):
            return self._head[index]
        if index in self.opened:
            return [Span("  "), *self._details[index - self.opened.start]]
        number = index - len(self._head) - len(self._details) * (index >= self.opened.stop)
        finding = self._explorer.findings[number]
        unit = self._explorer.unit
        place = f"line {finding.line}" if finding.line else "the kernel"
        if not finding.line and unit and finding.instruction is not None:
            place = f"{unit.words[finding.instruction].offset:04x}"
        line = [Span("▶ " if finding in self._current else "  ", "bold")]
        line.append(Span(f"{place:<10}", "muted"))
        if self._focus and self._current and index == self.opened.start - 1:
            line += instruction_spans(self._focus.instruction, self._current)
        else:
            line += [Span(f"{finding.rule}  ", "error bold"), Span(finding.message)]
        return clickable(line, f"finding({number})")
