"""The arrows between waiting instructions. The first frame imports this, so it has no analysis."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from gbetui.model.spans import Span

ARROW_COLUMNS = 2
_CORNERS = {(False, False): "╶", (False, True): "╭", (True, False): "╰", (True, True): "├"}


class Tie(Enum):
    """What another instruction is to the one at the cursor. The most urgent comes first."""

    HAZARD = "✗", "error bold"
    AWAITED = "►", "keyword bold"
    WAITER = "◦", "type bold"

    def __init__(self, sign: str, role: str) -> None:
        self.sign = sign
        self.role = role


class Partner(NamedTuple):
    tie: Tie
    position: int
    annotation: str  # the part that waits; empty for a hazard
    text: str  # what is awaited and why, or the finding's message
    is_needed: bool = True  # False if the checker knows no conflict between the two

    @property
    def short_label(self) -> str:
        return f"{self.tie.sign} {self.annotation or 'hazard'}"

    @property
    def label(self) -> str:
        """For the right edge of its row."""
        if self.tie is Tie.HAZARD:
            return "✗ a wait is missing"
        words = "awaited by" if self.tie is Tie.AWAITED else "waits with"
        return f"{self.tie.sign} {words} {self.annotation}"


class WaitArrows:
    """One line that joins the cursor's row to the rows of its partners."""

    def __init__(
        self,
        position: int | None = None,
        partners: Sequence[Partner] = (),
        row_of: Callable[[int], int] = int,
    ) -> None:
        others = (each for each in reversed(partners) if each.position != position)
        self._by_row = {row_of(each.position): each for each in others}
        self._own = row_of(position) if position is not None else -1
        self._rows = sorted({self._own, *self._by_row}) if self._by_row else []

    def partner_in(self, rows: range) -> Partner | None:
        ends = self._rows[bisect_left(self._rows, rows.start) : bisect_left(self._rows, rows.stop)]
        return next((self._by_row[row] for row in ends if row in self._by_row), None)

    def spans(self, rows: range, is_first_line: bool = True) -> tuple[Span, ...]:
        """For a line that shows those rows."""
        if not self._rows or self._rows[0] >= rows.stop or self._rows[-1] < rows.start:
            return ()
        goes_up = self._rows[0] < rows.start
        goes_down = self._rows[-1] >= rows.stop
        partner = self.partner_in(rows)
        if not is_first_line or not (partner or self._own in rows):
            return (Span("│", "keyword"),) if goes_down else ()
        tip = Span(partner.tie.sign, partner.tie.role) if partner else Span("─", "keyword")
        return Span(_CORNERS[goes_up, goes_down], "keyword"), tip
