"""One memory at a time, with the elements that the next message touches."""

import numpy as np

from gbetui.debug.records import MemoryView
from gbetui.model.debug_state import DebugState
from gbetui.model.sheet import Sheet, Viewport, joined
from gbetui.model.spans import Span, Spans, width_of
from gbetui.model.values import HEX, read_as, suffix_of, text_in
from gbetui.views.inspectors.lanes import address_lines

PRINTF = "printf"
_SAMPLED = 64  # elements whose text decides the width of a column
_LEAST_GRID_LINES = 3


def memory_names(state: DebugState) -> list[str]:
    names = [name for name, memory in state.memories.items() if memory.data.size]
    return [*names, PRINTF] if state.output else names


def shown_memory(state: DebugState, chosen: str) -> str:
    """The user's choice; else what the next message touches, or what the last move changed."""
    names = memory_names(state)
    touched = [each.memory or "" for each in state.effect.accesses] if state.effect else []
    changed = (
        name
        for name, old in state.old_contents.items()
        if name in names and old.tobytes() != state.memories[name].data.tobytes()
    )
    found = next((name for name in (chosen, *touched) if name in names), None)
    return found or next(changed, names[0] if names else "")


def memory_sheet(state: DebugState, chosen: str, suffix: str, area: Viewport) -> Sheet:
    name = shown_memory(state, chosen)
    if not name:
        absence = [Span("This code has no memory.", "muted")]
        return Sheet([absence, *address_lines(state, area.width)])
    tabs: list[Spans] = [[]]
    for each in memory_names(state):
        if width_of(tabs[-1]) + len(each) + 2 > area.width:
            tabs.append([])
        role = "selected" if each == name else "label"
        tabs[-1].append(Span(f" {each} ", role, f"look_at({each!r})"))
    if name not in state.memories:
        lines = [[Span(line.expandtabs())] for line in state.output.splitlines()]
        return Sheet([*tabs, *lines], top=len(lines), fixed=len(tabs))
    memory = state.memories[name]
    grid = _Grid(state, memory, suffix, area.width)
    about = f"  {memory.kind}, {grid.values.dtype.name}[{grid.values.size}]"
    addresses = address_lines(state, area.width, has_every_band=True)
    if len(tabs + addresses) + _LEAST_GRID_LINES >= area.height:
        addresses = address_lines(state, area.width)
    head = [*tabs[:-1], [*tabs[-1], Span(about, "muted")], *addresses]
    caption = [Span("v next", "muted", "look_further"), Span("  y type", "muted", "choose_type")]
    spare = area.height - len(head)
    top = grid.focus - spare // 3 if grid.focus >= spare - 1 else 0
    return Sheet(joined([head, grid]), caption, top, fixed=len(head))


class _Grid:
    """A line is made only when it comes into view."""

    def __init__(self, state: DebugState, memory: MemoryView, chosen: str, width: int) -> None:
        is_untyped = memory.kind not in ("global", "constant") and memory.data.itemsize == 1
        self._suffix = chosen or (HEX if is_untyped else suffix_of(memory.data.dtype))
        self._name = memory.name
        self.values = read_as(memory.data, self._suffix)
        old = state.old_contents.get(memory.name)
        size = self.values.itemsize
        self._changed = np.zeros(0, np.bool_)
        if old is not None and old.nbytes == memory.data.nbytes:
            bits = np.dtype(f"u{size}")
            self._changed = read_as(old, self._suffix).view(bits) != self.values.view(bits)
        accesses = [a for a in (state.effect.accesses if state.effect else ()) if a.is_inside]
        own = [access for access in accesses if access.memory == memory.name]
        own.sort(key=lambda access: access.channel != state.channel)
        self._touched = {
            index for a in own for index in range(a.offset // size, -(-(a.offset + a.size) // size))
        }
        start = int(self._changed.argmax()) if self._changed.size else 0
        start = own[0].offset // size if own else start
        count = self.values.size
        sample = [*range(0, count, count // _SAMPLED + 1), *range(start, count)[:_SAMPLED]]
        self._cell = max((len(self._text(index)) for index in sample), default=1) + 2
        self._index_columns = len(f"[{count}]")
        fitting = max((width - self._index_columns) // self._cell, 1)
        row_length = state.row_lengths.get(memory.name, 0)
        is_matrix = 0 < row_length <= fitting and not chosen
        self._per_row = row_length if is_matrix else min(1 << fitting.bit_length() - 1, 16)
        self.focus = start // self._per_row

    def _text(self, index: int) -> str:
        return text_in(self.values[index], self._suffix)

    def __len__(self) -> int:
        return -(-self.values.size // self._per_row)

    def __getitem__(self, row: int) -> Spans:
        start = row * self._per_row
        size = self.values.itemsize
        line = [Span(f"[{start}]".rjust(self._index_columns), "muted")]
        for index in range(start, min(start + self._per_row, self.values.size)):
            text = self._text(index)
            is_changed = index < self._changed.size and self._changed[index]
            role = "touched" if index in self._touched else "changed" if is_changed else ""
            action = f"select_memory({self._name!r}, {index * size}, {size}, {self._suffix!r})"
            line += [Span(" " * max(self._cell - len(text), 1)), Span(text, role, action)]
        return line
