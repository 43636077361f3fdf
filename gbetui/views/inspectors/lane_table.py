"""Rows of values with a column for each lane, for the debugger and the playground."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbetui.base.text import describe_span
from gbetui.model.spans import Span, Spans, fill, fills_of, shortened
from gbetui.model.values import rounded

_LEAST_CELL = 4
_MAX_LABEL = 20
_WIDE_CELL = 7
_WANTED_LANES = 8
_FRACTION = re.compile(r"-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)")


class LaneRow(NamedTuple):
    label: Span
    cells: Sequence[Span]  # by channel


class LaneTable:
    """As many lanes side by side as fit: all, or a half, or a quarter."""

    def __init__(
        self,
        rows: Sequence[LaneRow],
        lanes: int,
        followed: int | None,
        width: int,
        rounds: bool = True,
    ) -> None:
        self._rows = rows
        self._followed = followed
        self._rounds = rounds
        self._label = min(max(len(row.label.text) for row in rows), _MAX_LABEL)
        free = width - self._label - 1
        self._digits = max(free // min(lanes, _WANTED_LANES), _WIDE_CELL) - 1
        texts = {cell.text for row in rows for cell in row.cells[:lanes]}
        cell = max([_LEAST_CELL, *(len(self._fitted(text)) + 1 for text in texts)])
        count = lanes
        while count > 1 and count * cell > free:
            count = 1 << (count - 1).bit_length() - 1
        self._cell = max(cell, min(free // count, max(_WIDE_CELL, cell + 1)))
        self.bands = [range(n, min(n + count, lanes)) for n in range(0, lanes, count)]
        self.own_band = self.bands[min((followed or 0) // count, len(self.bands) - 1)]

    def _fitted(self, text: str) -> str:
        """A long fraction gives up digits, so that eight lanes fit. Integers stay whole."""
        is_long = self._rounds and len(text) > self._digits and _FRACTION.fullmatch(text)
        return rounded(np.float64(text), self._digits) if is_long else text

    def line(self, row: LaneRow, band: range) -> Spans:
        label = shortened(row.label.text, self._label).ljust(self._label + 1)
        line = [row.label._replace(text=label)]
        for lane in band:
            whole, role, action = row.cells[lane]
            if (text := self._fitted(whole)) != whole:
                action = f"spell_out({f'{row.label.text} = {whole}'!r})"
            shade = fill("accent", 16) if lane == self._followed else ""
            gap = Span(" " * (self._cell - len(text)), f"{shade} {fills_of(role)}", action)
            line += [gap, Span(text, f"{shade} {role}", action)]
        return line

    def lines(self, band: range) -> list[Spans]:
        return [self.line(row, band) for row in self._rows]

    def caption(self) -> Spans:
        if len(self.bands) == 1:
            return []
        words = f"lanes {describe_span(self.own_band)} of {self.bands[-1].stop}"
        return [Span(words, "muted", f"next_work_item({len(self.own_band)})")]
