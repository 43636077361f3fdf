"""Sharing the screen's columns among the panes."""

from collections.abc import Sequence
from typing import NamedTuple

SIDE_BY_SIDE = 100  # columns. On a narrower screen, Source lies over the other stage
_SOURCE_COLUMNS = 40
_CODE_COLUMNS = 68


class ColumnNeed(NamedTuple):
    """The columns that a pane can be read in, that suit its code, and that leave nothing out."""

    least: int
    enough: int
    most: int


def code_panes(width: int, lacks_source: bool) -> int:
    """How many stages fit, besides Source."""
    if lacks_source:
        return max(width // _CODE_COLUMNS, 1)
    return max((width - _SOURCE_COLUMNS) // _CODE_COLUMNS, 1)


def shared_columns(total: int, needs: Sequence[ColumnNeed]) -> list[int]:
    """The earlier a pane is in `needs`, the sooner it is served."""
    widths = [min(need.least, need.enough) for need in needs]
    if sum(widths) > total:
        widths = [width * total // sum(widths) for width in widths]
    for number, need in enumerate(needs):
        widths[number] += min(need.enough - widths[number], total - sum(widths))
        if number == min(1, len(needs) - 1):  # the first pane grows before a third is served
            widths[0] += max(min(needs[0].most - widths[0], (total - sum(widths)) * 3 // 4), 0)
    while spare := total - sum(widths):
        wanting = [number for number, need in enumerate(needs) if widths[number] < need.most]
        for number in (wanting or range(len(needs)))[:spare]:
            widths[number] += 1
    return widths
