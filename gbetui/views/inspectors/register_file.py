"""The bytes of the register file, in the type that the user chooses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from backend.isa.opcodes import Form
from gbetui.base.text import describe_span
from gbetui.debug.records import RegisterLabel
from gbetui.model.debug_state import DebugState
from gbetui.model.explorer import Explorer
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, paragraph, width_of
from gbetui.model.values import HEX, UNSET, is_unset, read_as, suffix_of, text_in, unset_elements
from gbetui.run.buffers import format_number
from gbetui.run.data.registers import DTYPES

_MAX_FILES = 3  # before allocation, registers are unbounded; this many files' worth are shown
_NAME_COLUMNS = 8
_WIDE_CELL = 9


class _Register(NamedTuple):
    data: bytes
    changed: bytes
    suffix: str
    note: str


def register_file_sheet(
    state: DebugState, explorer: Explorer, chosen: str, area: Viewport
) -> Sheet:
    """With no chosen type, a register has that of the value which lives in it."""
    thread = state.thread
    labels = _by_register(state, explorer)
    changed = np.flatnonzero(thread.changed.any(axis=1))
    used = [a for each in state.effect.operands for a in each.addresses[:1]] if state.effect else []
    focus = int(changed[0]) if len(changed) else min(used, default=0) // state.target.grf_bytes
    most = _MAX_FILES * state.target.grf_count
    first = max(focus - most // 2, 0)
    numbers = range(first, min(first + most, len(thread.registers)))

    def register(number: int) -> _Register:
        own = labels.get(number, ())
        suffixes = {suffix_of(np.dtype(each.dtype)) if each.dtype else HEX for each in own}
        if len(own) > 1:  # the note spells them out, and the bytes between them mean nothing
            suffixes = {HEX}
        if not suffixes and (usual := state.register_types.get(f"r{number}")):
            suffixes = {suffix_of(usual)}
        suffix = chosen or (suffixes.pop() if len(suffixes) == 1 else HEX)
        data = thread.registers[number].tobytes()
        marks = thread.changed[number].tobytes()
        return _Register(data, marks, suffix, _note(state, own))

    lines: list[Spans] = []
    top = 0
    for content, run in groupby(numbers, key=register):
        same = [*run]
        top = len(lines) if same[0] <= focus else top
        if not content.note and unset_elements(np.frombuffer(content.data, np.uint8), 4).all():
            names = describe_span(range(same[0], same[-1] + 1), "r")
            lines.append([Span(names, "register"), Span(f"  {UNSET}", "muted")])
            continue
        is_repeat = len(same) > 2 and not content.note
        for number in same[:1] if is_repeat else same:
            lines += _lines(number, content, area.width)
        if is_repeat:
            others = describe_span(range(same[1], same[-1] + 1), "r")
            lines.append([Span(f"{others} hold the same as r{same[0]}", "comment")])
    caption = [Span(f"{keys_for('choose_type')}: type", "muted", "choose_type")]
    return Sheet(lines, caption, 0 if top < area.height - 2 else top - area.height // 2)


def _by_register(state: DebugState, explorer: Explorer) -> Mapping[int, Sequence[RegisterLabel]]:
    size = state.target.grf_bytes
    found = defaultdict(list)
    for label in _live_labels(state, explorer):
        last = (label.address + label.size - 1) // size
        for number in range(label.address // size, last + 1):
            found[number].append(label)
    return found


def _live_labels(state: DebugState, explorer: Explorer) -> Iterator[RegisterLabel]:
    """A part of the payload keeps its name until its bytes are given to another value."""
    if not state.code.words:
        yield from state.labels
        return
    position = state.thread.position
    position = len(state.code.instructions) - 1 if position is None else position
    for label in state.labels:
        if explorer.first_writes.get(label.address, position) >= position:
            yield label
    for value in explorer.occupancy.live_at(position):
        writer = state.code.instructions[value.first]
        if not value.is_payload and value.first < position and writer.dst:
            is_typed = writer.opcode.form is not Form.SEND
            dtype = DTYPES[writer.dst.type.suffix].name if is_typed else ""
            name = explorer.value_name(value) if explorer.is_compiled else ""
            yield RegisterLabel(name, value.address, value.size, dtype)


def _note(state: DebugState, labels: Sequence[RegisterLabel]) -> str:
    """Where values share a register, each is spelled out."""
    named = [label for label in labels if label.name]
    if len(named) == 1 and named[0].size >= state.target.grf_bytes // 2:
        return named[0].name
    file = state.thread.registers.reshape(-1)
    parts = []
    for label in sorted(named, key=lambda each: each.address):
        suffix = suffix_of(np.dtype(label.dtype or "uint32"))
        values = read_as(file[label.address : label.address + label.size], suffix)
        is_short = 0 < len(values) <= 4
        texts = (UNSET if is_unset(each) else format_number(each) for each in values)
        spelled = f"={','.join(texts)}" if is_short else ""
        parts.append(label.name + spelled)
    return "  ".join(parts)


@lru_cache(maxsize=2048)
def _lines(number: int, register: _Register, width: int) -> list[Spans]:
    values = read_as(np.frombuffer(register.data, np.uint8), register.suffix)
    size = values.itemsize
    suffix = register.suffix
    unset = unset_elements(values, size)
    texts = [UNSET if no else text_in(x, suffix) for x, no in zip(values, unset, strict=True)]
    name = f"r{number}" if suffix == HEX else f"r{number}:{suffix}"
    lead = len(name) if suffix == HEX else max(len(name), _NAME_COLUMNS - 1)
    cell = max(map(len, texts)) + 1
    count = len(texts)
    while count > 1 and lead + count * cell > width:
        count //= 2
    lead = max(lead, min(_NAME_COLUMNS - 1, width - count * cell))
    cell = max(cell, min((width - lead - 12) // count, _WIDE_CELL * size // 4))
    cells: Spans = []
    for index, text in enumerate(texts):
        is_changed = any(register.changed[index * size :][:size])
        is_idle = text == UNSET or (suffix == HEX and not register.note)
        role = "changed" if is_changed else "muted" if is_idle else ""
        action = f"select_register({number * len(register.data) + index * size}, {suffix!r})"
        cells += [Span(" " * (cell - len(text))), Span(text, role, action)]
    lines = [
        [Span(("" if start else name).ljust(lead), "register"), *cells[start : start + 2 * count]]
        for start in range(0, len(cells), 2 * count)
    ]
    if width_of(lines[0]) + len(register.note) + 2 <= width:
        lines[0].append(Span(f"  {register.note}", "label"))
    elif register.note:
        lines += paragraph(register.note, width, "label", [Span("└ ".rjust(lead), "rule")], True)
    return lines
