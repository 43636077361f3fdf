"""One memory at a time, with the elements that the next message touches."""

import numpy as np

from backend.base.wording import counted
from gbetui.debug.records import LaneAccess, MemoryView
from gbetui.model.debug_state import DebugState
from gbetui.model.elements import ElementField, is_of_structs
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, joined
from gbetui.model.spans import Page, Span, Spans, width_of
from gbetui.model.values import HEX, UNSET, read_as, suffix_of, text_in, unset_elements
from gbetui.views.inspectors.lanes import address_lines
from gbetui.views.inspectors.structs import StructTable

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
        absence = [Span("This code uses no memory.", "muted")]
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
    if is_of_structs(memory) and not suffix:
        grid, focus, contents = _struct_grid(state, memory, area.width)
    else:
        numbers = _Grid(state, memory, suffix, area.width)
        grid, focus, contents = numbers, numbers.focus, numbers.contents
    about = f"  {memory.kind} memory, {contents}"
    addresses = address_lines(state, area.width, has_every_band=True)
    if len(tabs + addresses) + _LEAST_GRID_LINES >= area.height:
        addresses = address_lines(state, area.width)
    head = [*tabs[:-1], [*tabs[-1], Span(about, "muted")], *addresses]
    caption = [
        Span(f"{keys_for('look_further')}: next", "muted", "look_further"),
        Span(f"  {keys_for('choose_type')}: type", "muted", "choose_type"),
    ]
    spare = area.height - len(head)
    top = focus - spare // 3 if focus >= spare - 1 else 0
    top = focus if isinstance(grid, StructTable) else top
    return Sheet(joined([head, grid]), caption, top, fixed=len(head))


def _accesses(state: DebugState, memory: MemoryView) -> list[LaneAccess]:
    """Those of the next message, the followed lane's first."""
    accesses = state.effect.accesses if state.effect else ()
    own = (each for each in accesses if each.is_inside and each.memory == memory.name)
    return sorted(own, key=lambda access: access.channel != state.channel)


def _struct_grid(state: DebugState, memory: MemoryView, width: int) -> tuple[Page, int, str]:
    """The page, the line to show, and the contents in words."""

    def call(element: int, field: ElementField) -> str:
        place = memory.name, element * memory.element_size + field.offset, field.dtype.itemsize
        return f"select_memory{(*place, suffix_of(field.dtype))!r}"

    accesses = _accesses(state, memory)
    touched = {at for each in accesses for at in range(each.offset, each.offset + each.size)}
    table = StructTable(memory, state.old_contents.get(memory.name), width, call, touched=touched)
    element = accesses[0].offset // memory.element_size if accesses else table.first_change
    return table, element // table.per_band * table.band_lines, counted(table.count, "struct")


class _Grid:
    """A line is made only when it comes into view."""

    def __init__(self, state: DebugState, memory: MemoryView, chosen: str, width: int) -> None:
        is_untyped = memory.kind not in ("global", "constant") and memory.data.itemsize == 1
        self._suffix = chosen or (HEX if is_untyped else suffix_of(memory.data.dtype))
        self._name = memory.name
        self.values = read_as(memory.data, self._suffix)
        self._raw = memory.data.reshape(-1).view(np.uint8)
        self._may_be_unset = memory.kind not in ("global", "constant")
        kind = "dwords in hexadecimal" if self._suffix == HEX else f"of {self.values.dtype.name}"
        self.contents = f"{self.values.size:,} {kind}"
        old = state.old_contents.get(memory.name)
        size = self.values.itemsize
        self._changed = np.zeros(0, np.bool_)
        if old is not None and old.nbytes == memory.data.nbytes:
            bits = np.dtype(f"u{size}")
            self._changed = read_as(old, self._suffix).view(bits) != self.values.view(bits)
        own = _accesses(state, memory)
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
        size = self.values.itemsize
        around = self._raw[index * size // 4 * 4 :][: max(size, 4)]
        if self._may_be_unset and unset_elements(around, around.size).all():
            return UNSET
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
            role = role or ("muted" if text == UNSET else "")
            action = f"select_memory({self._name!r}, {index * size}, {size}, {self._suffix!r})"
            line += [Span(" " * max(self._cell - len(text), 1)), Span(text, role, action)]
        return line
