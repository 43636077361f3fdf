"""A run's buffers, before and after. A line is made only when it comes into view."""

from collections.abc import Sequence
from functools import partial

from backend.abi.signature import Parameter
from backend.base.wording import counted
from gbetui.debug.records import MemoryView
from gbetui.document.folders import folders_of, without_folders
from gbetui.model.elements import (
    ElementField,
    buffer_memory,
    element_name,
    element_size,
    fields_of,
    is_of_structs,
)
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, joined
from gbetui.model.spans import Page, Span, Spans, clickable, paragraph, paragraphs, width_of
from gbetui.run.buffers import UNDEFINED, Buffer, differing, format_number
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec
from gbetui.views.inspectors.findings import finding_lines
from gbetui.views.inspectors.structs import StructTable

_LABEL_COLUMNS = 8
_SAMPLED = 64  # elements whose text decides the width of a column
_MAX_LISTED = 20
_DRAW = "inspect('PICTURE')"


def run_sheet(
    result: Result,
    parameters: Sequence[Parameter],
    area: Viewport,
    is_whole: bool,
    has_debugger: bool,
) -> Sheet:
    """Unless `is_whole`, each buffer gets a share of the height, from its first change on."""
    head = [*_verdict(result, area.width)]
    if has_debugger and result.findings:
        words = f"  {keys_for('next_finding(1)')} opens the debugger at each finding"
        head.append([Span(words, "comment", "next_finding(1)")])
    buffers = sorted(result.buffers, key=lambda buffer: not buffer.change_count)
    share = None if is_whole else (area.height - len(head)) // max(len(buffers), 1) - 1
    tables: list[Page] = []
    longest = max((buffer.after.size for buffer in buffers), default=0)
    for buffer in buffers:
        memory = buffer_memory(buffer, parameters)
        may_ask = has_debugger and result.registers is None and not buffer.image
        if is_of_structs(memory):
            type_name = next(each.type_name for each in parameters if each.name == buffer.name)
            tables += _struct_pages(buffer, memory, type_name, area.width, share)
        else:
            tables.append(_Table(buffer, memory if may_ask else None, area.width, share, longest))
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
    return lines


def _option_lines(label: str, spec: LaunchSpec, folders: list[str], width: int) -> list[Spans]:
    """An option stays on one line with its value."""
    lines = [[Span(f"{label}:", "accent")]]
    for option in (without_folders(each, folders) for each in spec.options()):
        if width_of(lines[-1]) + len(option) >= width:
            lines.append([Span(" ")])
        lines[-1].append(Span(f" {option}", "muted", "arguments"))
    return lines


def _title(name: str, summary: str, is_cut: bool) -> Spans:
    title = [Span(name, "accent bold"), Span(f"  {summary}", "muted")]
    if is_cut:
        title.append(
            Span(f"  ({keys_for('zoom_inspector')} shows all)", "comment", "zoom_inspector")
        )
    return title


def _writer_call(memory: MemoryView, index: int, field: ElementField) -> str:
    return f"debug_element({element_name(memory, index) + field.path!r})"


def _struct_pages(
    buffer: Buffer, memory: MemoryView, type_name: str, width: int, height: int | None
) -> list[Page]:
    call = partial(_writer_call, memory)
    table = StructTable(memory, buffer.before, width, call, shows_before=True)
    count = len(table.bands)
    if height is not None:
        shown = min(max(height // table.band_lines, 1), count)
        start = min(table.first_change // table.per_band, count - shown)
        table.bands = table.bands[start : start + shown]
    changes = "changed" if buffer.change_count else "unchanged"
    summary = f"{type_name.removesuffix('*').strip()}[{table.count}], {changes}"
    return [[_title(buffer.name, summary, len(table.bands) < count)], table]


class _Table:
    """A title, then the elements: a line of them before, and if any changed, one after."""

    def __init__(
        self,
        buffer: Buffer,
        memory: MemoryView | None,
        width: int,
        height: int | None,
        longest: int,
    ) -> None:
        """With `memory`, a click on a value asks who wrote it.

        `longest` is the most elements of any table, so that their rows line up.
        """
        self._memory = memory
        self._fields = fields_of(memory) if memory else []
        self._buffer = buffer
        self._width = width
        self._before = buffer.before.reshape(-1)
        self._after = buffer.after.reshape(-1)
        size = self._after.size
        first_change = buffer.first_change
        self._index_columns = len(f"[{longest}] ")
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
            title = _title(buffer.name, buffer.summary, len(self._rows) < self._row_count)
            link = Span(f"  ({keys_for(_DRAW)} draws it)", "comment", _DRAW)
            return [*title, link] if buffer.image else title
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
        changes = differing(before, after)
        for at, (number, is_changed) in enumerate(zip(numbers, changes, strict=True), start):
            role = "changed" if is_after and is_changed else "muted" if buffer.change_count else ""
            line.append(Span(f" {format_number(number)} ".rjust(self._cell), role, self._call(at)))
        return line

    def _call(self, index: int) -> str:
        if self._memory is None:
            return ""
        element, part = divmod(index, element_size(self._memory) // self._after.itemsize)
        fields = self._fields[part : part + 1]
        return _writer_call(self._memory, element, *fields) if fields else ""
