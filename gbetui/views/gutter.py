"""The columns to the left of a stage's text: their widths and their headers."""

from typing import NamedTuple

from gbetui.model.rows import Rows
from gbetui.model.wait_arrows import ARROW_COLUMNS

MARK_COLUMNS = 2  # the cursor, and a finding
GAUGE_COLUMNS = 5
RANGE_COLUMNS = 4  # one for each operand
_OFFSET = " offset"


class Gutter(NamedTuple):
    """The widths, from the left. A column that is not shown has none."""

    number: int = 0
    margin: int = 0
    gauge: int = 0
    ranges: int = 0
    offset: int = 0
    jumps: int = 0
    waits: int = 0

    @property
    def width(self) -> int:
        return MARK_COLUMNS + sum(self) + 1

    def narrowed(self, width: int) -> "Gutter":
        """The code matters more than the live ranges and the offsets of Regs."""
        if self.width <= width or not self.ranges:
            return self
        narrower = self._replace(ranges=0, offset=max(self.offset, len(_OFFSET)))
        return narrower if narrower.width <= width else narrower._replace(offset=0)

    def without_registers(self) -> "Gutter":
        """Their gauge and live ranges would run into a profile's bars."""
        if not self.gauge:
            return self
        offset = 0 if self.number else max(self.offset, len(_OFFSET))
        return self._replace(gauge=0, ranges=0, offset=offset)

    def header(self, margin: str) -> str:
        number = ("line" if self.number else "").ljust(MARK_COLUMNS + self.number)
        live = " live" if self.gauge else ""
        offset = (_OFFSET if self.offset else "").rjust(self.ranges + self.offset)
        return f"{number}{margin}{live}{offset}".ljust(self.width)


def gutter_of(rows: Rows, margin_header: str) -> Gutter:
    """Each header has a blank before it. That of the offset reaches over the live ranges."""
    digits = max(rows.line_digits, 2 if margin_header[:1].strip() else 1)
    offset = max(rows.offset_digits + 1, 0 if rows.has_gauge else len(_OFFSET))
    return Gutter(
        number=digits + 1 if rows.line_digits else 0,
        margin=len(margin_header),
        gauge=GAUGE_COLUMNS if rows.has_gauge else 0,
        ranges=RANGE_COLUMNS if rows.has_gauge else 0,
        offset=offset if rows.offset_digits else 0,
        jumps=rows.jumps.width + 1 if rows.jumps.width else 0,
        waits=ARROW_COLUMNS + 1 if rows.has_waits else 0,
    )
