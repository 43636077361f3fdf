"""The text with its caret, its findings and its error."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message
from textual.strip import Strip

from backend.isa.targets import find_target
from gbetui.base.text import printable_line
from gbetui.model.lexers import GEN, highlight
from gbetui.model.playground.editor import Editor, row_before
from gbetui.model.playground.fields import EditableField, fields_in
from gbetui.model.playground.reading import Reading
from gbetui.model.spans import Span, Spans, fill, marked, padded
from gbetui.model.wait_arrows import ARROW_COLUMNS, WaitArrows
from gbetui.views.panel import Panel

_TAB = "    "
_SIDE_MARGIN = 6


class _Line(NamedTuple):
    text: str
    sign: str = " "
    faults: tuple[tuple[int, int], ...] = ()  # the columns to underline
    starts_in_comment: bool = False
    caret: tuple[int, int, str] | None = None  # its columns and its role
    arrow: tuple[Span, ...] = ()


def _cells(text: str) -> int:
    return cell_len(printable_line(text.replace("\t", _TAB)))


class EditorPane(Panel):
    @dataclass
    class Clicked(Message):
        row: int
        column: int

    def __init__(self, editor: Editor) -> None:
        super().__init__("editor")
        self.editor = editor
        self._latest = Reading((), "")
        self._good = self._latest
        self._selected: EditableField | None = None
        self._shown_caret: object = None
        self.wait_arrows: WaitArrows | None = None  # in rows of the last good reading

    @property
    def line_count(self) -> int:
        return len(self.editor.lines)

    @property
    def _gutter_width(self) -> int:
        return len(str(self.line_count)) + 4 + self._arrow_columns

    @property
    def _arrow_columns(self) -> int:
        return ARROW_COLUMNS + 1 if self.wait_arrows else 0

    def point(self, selected: EditableField | None, latest: Reading, good: Reading) -> None:
        """`good` is the latest reading without an error."""
        self._selected = selected
        self._latest = latest
        self._good = good
        self._follow_caret()

    def _follow_caret(self) -> None:
        """It scrolls only when the caret or the text has changed, so the wheel is left alone."""
        editor = self.editor
        height = self.body_height
        top = self.top
        caret = (editor.row, editor.column, editor.lines, self.size)
        if caret != self._shown_caret and self.height:
            self._shown_caret = caret
            margin = min(2, (height - 1) // 3)
            if not top - height <= editor.row < top + 2 * height:
                top = editor.row - height // 2
            top = min(max(top, editor.row + margin + 1 - height), editor.row - margin)
            x = _cells(editor.line[: editor.column])
            room = self.body_width - self._gutter_width
            least = x + _SIDE_MARGIN - room
            self.left = max(min(self.left, x - _SIDE_MARGIN), least) if least > 0 else 0
        self.scroll_to_line(top)

    def on_resize(self) -> None:
        self._follow_caret()

    def status(self) -> Spans:
        return [Span(f" line {self.editor.row + 1} of {self.line_count} ", "muted")]

    def line_key(self, index: int) -> Hashable:
        return index, self._gutter_width, self._line(index)

    def _line(self, row: int) -> _Line:
        editor = self.editor
        latest = self._latest
        good = self._good
        line = _Line(editor.lines[row])
        field = self._selected
        if row == editor.row:
            caret = editor.column, editor.column + 1, "text reverse"
            line = line._replace(caret=(field.start, field.end, "selected") if field else caret)
        read_as = row_before(row, editor.lines, latest.lines)
        line = line._replace(starts_in_comment=read_as in latest.rows_in_comments)
        earlier = row_before(row, editor.lines, good.lines)
        if self.wait_arrows and earlier is not None:
            line = line._replace(arrow=self.wait_arrows.spans(range(earlier, earlier + 1)))
        place = latest.error.location if latest.error else None
        if place and read_as == place.line - 1:
            word = line.text[max(place.column - 1, 0) :].partition(" ")[0]
            faults = ((place.column - 1, place.column - 1 + len(word)),) if place.column else ()
            return line._replace(sign="✗", faults=faults)
        checked = latest.rest or good
        checked_row = read_as if latest.rest else earlier
        positions = checked.positions.get(checked_row, ()) if checked_row is not None else ()
        findings = [each for position in positions for each in checked.findings_at(position)]
        if not findings:
            return line
        operands = {each.operand for each in findings if len(positions) == 1}
        fields = fields_in(line.text, find_target(checked.target))
        by_operand = groupby(fields, key=lambda field: field.operand)
        at_fault = [[*fields] for operand, fields in by_operand if operand in operands]
        return line._replace(sign="!", faults=tuple((x[0].start, x[-1].end) for x in at_fault))

    def draw_line(self, index: int, width: int) -> Strip:
        line = self._line(index)
        spans = [*highlight(GEN, line.text, line.starts_in_comment), Span(" ")]
        for start, end in line.faults:
            spans = marked(spans, start, end, "fault")
        if line.caret:
            spans = marked(spans, *line.caret)
        spans = [span._replace(text=span.text.replace("\t", _TAB)) for span in spans]
        base = fill("accent", 12) if line.caret else ""
        number = f"{index + 1:>{len(str(self.line_count))}} "
        gutter = [
            Span("▶" if line.caret else " ", "bold"),
            Span(line.sign, "" if line.sign == " " else "error bold reverse"),
            Span(number, "text bold" if line.caret else "muted"),
        ]
        start_of_line = self.palette.strip(gutter, fill("accent", 40) if line.caret else "")
        start_of_line += self.palette.strip(
            [Span(" "), *padded([*line.arrow], self._arrow_columns)], base
        )
        text = self.palette.strip(spans, base).crop(self.left)
        return start_of_line + self.fitted(text, width - self._gutter_width, base)

    def on_click(self, event: events.Click) -> None:  # type: ignore[override]
        if event.y > 0 and event.x < self.width - 1:
            row = min(self.top + event.y - 1, self.line_count - 1)
            line = self.editor.lines[row]
            x = event.x - self._gutter_width + self.left
            ends = accumulate(map(_cells, line))
            self.post_message(self.Clicked(row, sum(1 for _ in takewhile(lambda e: e <= x, ends))))
