"""A memory of structs: a column for each element, and a line for each member."""

from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from backend.abi.triples import Array
from gbetui.debug.records import MemoryView
from gbetui.model.elements import ElementField, column, fields_of
from gbetui.model.spans import Span, Spans
from gbetui.model.values import UNSET, is_unset
from gbetui.run.buffers import differing, format_number

_SAMPLED = 16  # elements whose text decides the width of a column


class _Line(NamedTuple):
    label: str
    field: ElementField
    values: Array
    changed: Array | None = None  # for each element
    role: str = ""


class StructTable:
    """Its lines come in bands of so many elements. One is made only when it comes into view."""

    def __init__(
        self,
        memory: MemoryView,
        before: Array | None,
        width: int,
        action_of: Callable[[int, ElementField], str],
        *,
        shows_before: bool = False,
        touched: Container[int] = (),
    ) -> None:
        """`touched` holds bytes of the memory."""
        self._memory = memory
        self._action_of = action_of
        self._touched = touched
        self._lines: list[_Line] = []
        for field in fields_of(memory):
            values = column(memory.data, memory.element_size, field)
            old = values if before is None else column(before, memory.element_size, field)
            changed = differing(old, values)
            label = field.path
            if shows_before and changed.any():
                self._lines.append(_Line(f"{label} before", field, old, role="muted"))
                label += " after"
            self._lines.append(_Line(label, field, values, changed))
        self.count = memory.data.nbytes // memory.element_size
        changes = (line.changed for line in self._lines if line.changed is not None)
        self.first_change = min((int(c.argmax()) for c in changes if c.any()), default=0)
        sample = [*range(0, self.count, self.count // _SAMPLED + 1)]
        sample += range(self.first_change, self.count)[:_SAMPLED]
        texts = [self._text(line.values[n]) for line in self._lines for n in sample]
        self._cell = max(map(len, [*texts, f"[{self.count}]"])) + 2
        self._label = max(len(line.label) for line in self._lines) + 1
        fitting = max((width - self._label) // self._cell, 1)
        self.per_band = 1 << fitting.bit_length() - 1
        self.band_lines = len(self._lines) + 1
        self.bands = range(-(-self.count // self.per_band))  # those that are shown

    def _text(self, value: np.generic) -> str:
        return UNSET if self._memory.kind == "local" and is_unset(value) else format_number(value)

    def __len__(self) -> int:
        return len(self.bands) * self.band_lines

    def __getitem__(self, index: int) -> Spans:
        band, number = divmod(index, self.band_lines)
        start = self.bands[band] * self.per_band
        elements = range(start, min(start + self.per_band, self.count))
        if number == 0:
            heading = "".join(f"[{each}]".rjust(self._cell) for each in elements)
            return [Span(" " * self._label + heading, "muted")]
        line = self._lines[number - 1]
        spans = [Span(f" {line.label}".ljust(self._label), line.role or "label")]
        for element in elements:
            text = self._text(line.values[element])
            role = "changed" if line.changed is not None and line.changed[element] else line.role
            if element * self._memory.element_size + line.field.offset in self._touched:
                role = "touched"
            gap = Span(" " * max(self._cell - len(text), 1))
            spans += [gap, Span(text, role, self._action_of(element, line.field))]
        return spans
