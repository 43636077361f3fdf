"""What a stage's pane shows."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gbetui.model.jumps import Jumps
from gbetui.model.spans import Span, Spans


class Row(NamedTuple):
    """One row of a stage."""

    spans: Spans
    line: int = 0  # of the source; 0 if it has none
    tint: int | None = None
    note: str = ""  # shown at the right edge
    is_faulty: bool = False
    gauge: Sequence[Span] = ()  # the registers in use
    offset: str = ""  # in the code
    file_letter: str = ""  # tells a header's lines from those of the first file

    @property
    def line_label(self) -> str:
        return f"{self.line}{self.file_letter}" if self.line else ""

    @property
    def spans_with_offset(self) -> Spans:
        return [Span(f"{self.offset} ", "muted"), *self.spans] if self.offset else self.spans


class LiveRange(NamedTuple):
    """The rows over which an operand's value lives."""

    operand: str
    first: int
    last: int


class TextWidths(NamedTuple):
    """The columns that suit most rows, nearly all, and all with their notes and comments."""

    usual: int
    long: int
    longest: int


class Rows(Protocol):
    line_digits: int
    offset_digits: int
    has_gauge: bool
    has_waits: bool
    jumps: Jumps
    texts_to_wrap: Sequence[str]  # empty if only the rows at the cursor wrap
    folds: Sequence[range]  # each is shown as its first row

    def __len__(self) -> int: ...
    def row(self, index: int) -> Row: ...
    @property
    def widths(self) -> TextWidths: ...
