"""A run's buffers, before and after. A line is made only when it comes into view."""

from backend.base.wording import counted
from gbetui.document.folders import folders_of, without_folders
from gbetui.model.sheet import Sheet, Viewport, joined
from gbetui.model.spans import Span, Spans, clickable, paragraph, paragraphs, width_of
from gbetui.run.buffers import UNDEFINED, Buffer, differing, format_number
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec
from gbetui.views.inspectors.findings import finding_lines

_LABEL_COLUMNS = 8
_SAMPLED = 64  # elements whose text decides the width of a column
_MAX_LISTED = 20


def run_sheet(result: Result, area: Viewport, is_whole: bool) -> Sheet:
    """Unless `is_whole`, each buffer gets a share of the height, from its first change on."""
    head = [*_verdict(result, area.width)]
    buffers = sorted(result.buffers, key=lambda buffer: not buffer.change_count)
    share = (area.height - len(head)) // max(len(buffers), 1) - 1
    tables = [_Table(buffer, area.width, None if is_whole else share) for buffer in buffers]
    tail = [[Span("printf", "accent bold")], *paragraphs(result.output, area.width)]
    caption = [Span("simulated", "warning bold")]
    if result.undefined:
        caption.append(Span(", undefined", "error bold"))
    return Sheet(joined([head, *tables, tail if result.output else []]), caption)


def _verdict(result: Result, width: int) -> list[Spans]:
    headline = result.headline
    mark = Span("✓ ", "good") if result.ending == "finished" else Span("■ ", "warning")
    if result.findings or result.undefined:
        mark = Span("! ", "error bold")
    if result.findings:
        headline += f", with {counted(len(result.findings), 'finding')}"
    lines = paragraph(headline, width, "bold", [mark])
    if result.undefined:
        lines += paragraph(UNDEFINED, width, "error bold")
    folders = folders_of([result.launch.file] if result.launch.file else [])
    if result.launch.file:
        name = without_folders(result.launch.file, folders)
        lines += paragraph(name, width, "muted", [Span("launch file: ", "accent")])
    for label, spec in (("given", result.launch.given), ("inferred", result.launch.inferred)):
        if str(spec):
            lines += _option_lines(label, spec, folders, width)
    for note in result.notes:
        lines += paragraph(note, width, "warning")
    for number, finding in enumerate(result.findings[:_MAX_LISTED]):
        words = finding_lines(finding, width)
        lines += [clickable(line, f"run_finding({number})") for line in words]
    if result.findings:
        lines.append([Span("  f opens the debugger at each finding", "comment", "next_finding(1)")])
    return lines


def _option_lines(label: str, spec: LaunchSpec, folders: list[str], width: int) -> list[Spans]:
    """An option stays on one line with its value."""
    lines = [[Span(f"{label}:", "accent")]]
    for option in (without_folders(each, folders) for each in spec.options()):
        if width_of(lines[-1]) + len(option) >= width:
            lines.append([Span(" ")])
        lines[-1].append(Span(f" {option}", "muted", "arguments"))
    return lines


class _Table:
    """A title, then the elements: a line of them before, and if any changed, one after."""

    def __init__(self, buffer: Buffer, width: int, height: int | None) -> None:
        self._buffer = buffer
        self._width = width
        self._before = buffer.before.reshape(-1)
        self._after = buffer.after.reshape(-1)
        size = self._after.size
        first_change = buffer.first_change
        self._index_columns = len(f"[{size}] ")
        sample = [*range(0, size, size // _SAMPLED + 1), *range(first_change, size)[:_SAMPLED]]
        texts = [format_number(each[n]) for each in (self._before, self._after) for n in sample]
        self._cell = max(map(len, texts), default=1) + 2
        fitting = max((width - _LABEL_COLUMNS - self._index_columns) // self._cell, 1)
        self._per_row = 1 << fitting.bit_length() - 1
        if 0 < buffer.row_length <= fitting:
            self._per_row = buffer.row_length
        self._lines_a_row = 2 if buffer.change_count else 1
        self._rows = range(-(-size // self._per_row))
        self._row_count = len(self._rows)
        if height is not None and (shown := max(height // self._lines_a_row, 1)) < len(self._rows):
            start = min(first_change // self._per_row, len(self._rows) - shown)
            self._rows = self._rows[start : start + shown]

    def __len__(self) -> int:
        return 1 + len(self._rows) * self._lines_a_row

    def __getitem__(self, index: int) -> Spans:
        buffer = self._buffer
        if index == 0:
            title = [Span(buffer.name, "accent bold"), Span(f"  {buffer.summary}", "muted")]
            if len(self._rows) < self._row_count:
                title.append(Span("  Z shows all", "comment", "zoom_inspector"))
            return title
        row, is_after = divmod(index - 1, self._lines_a_row)
        start = self._rows[row] * self._per_row
        label = ("after" if is_after else "before") if buffer.change_count else ""
        line = [
            Span(("" if is_after else f"[{start}]").rjust(self._index_columns), "muted"),
            Span(f" {label}".ljust(_LABEL_COLUMNS), "muted"),
        ]
        before = self._before[start : start + self._per_row]
        after = self._after[start : start + self._per_row]
        numbers = after if is_after else before
        for number, is_changed in zip(numbers, differing(before, after), strict=True):
            role = "changed" if is_after and is_changed else "muted" if buffer.change_count else ""
            line.append(Span(f" {format_number(number)} ".rjust(self._cell), role))
        return line
