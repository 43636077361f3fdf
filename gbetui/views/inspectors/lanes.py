"""Tables with a column for each lane, and the debugger's: variables, addresses, history."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat, zip_longest
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from backend.isa.operands import VirtualFlag
from backend.variables.notes import NOT_SET
from gbetui.base.text import describe_numbers, describe_span
from gbetui.debug.records import Effect, VariableView, WorkItem
from gbetui.model.debug_state import DebugState, ValueHistory, Visit, spelled
from gbetui.model.flags import is_flag_unset
from gbetui.model.keys import keys_for
from gbetui.model.sheet import LazyPage, Sheet, Viewport, joined, remark
from gbetui.model.spans import Span, Spans, clickable, fill, fills_of, paragraph, shortened
from gbetui.model.values import (
    FLAG_BITS,
    UNSET,
    block_access,
    rounded,
    variable_texts,
)

_ABSENT = Span("·", "rule")
_GRAVE_STOPS = ("error", "finding", "step limit")
_STOPS_AT_ACCESSES = ("finding", "writer", "watchpoint")
_MAX_PRINTED_LINES = 2
_LONG_MESSAGE = 70  # a narrow status line would cut it
_LEAST_CELL = 4
_MAX_LABEL = 20
_WIDE_CELL = 7
_WANTED_LANES = 8
_FRACTION = re.compile(r"-?\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)")


class LaneRow(NamedTuple):
    label: Span
    cells: Sequence[Span]  # by lane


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


def _heading(state: DebugState, work_items: Sequence[WorkItem | None], followed: int) -> LaneRow:
    cells = [
        Span(f"[{text}]" if lane == followed else text, "accent bold", f"follow({text!r})")
        for lane, text in enumerate(map(spelled, work_items))
    ]
    return LaneRow(Span(state.noun, "accent bold"), cells)


def _lane_count(work_items: Sequence[WorkItem | None]) -> int:
    return max((lane + 1 for lane, item in enumerate(work_items) if item is not None), default=1)


def _access_rows(state: DebugState) -> list[LaneRow]:
    """Where each lane of the next message goes: its element, and its address."""
    effect = state.effect
    instruction = state.instruction
    lanes = len(state.thread.work_items)
    if not (effect and effect.accesses and instruction) or block_access(instruction, effect):
        return []
    if instruction.message and instruction.message.kind.is_for_image:
        return _texel_rows(effect, lanes)
    places = [_ABSENT] * lanes
    addresses = [_ABSENT] * lanes
    for access in effect.accesses:
        if access.channel < lanes:
            action = f"select_memory({access.memory!r}, {access.offset}, {access.size}, '')"
            inside = Span(access.text, "string", action)
            outside = Span(f"!{access.text.partition(', ')[0]}", "fault")  # without the length
            places[access.channel] = inside if access.is_inside else outside
            addresses[access.channel] = Span(f"{access.address:#x}", "muted")
    return [
        LaneRow(Span(effect.direction, "string bold"), places),
        LaneRow(Span("address", "muted"), addresses),
    ]


def _texel_rows(effect: Effect, lanes: int) -> list[LaneRow]:
    """A row for each texel that a lane blends. The message has coordinates, and no addresses."""
    cells: list[list[Span]] = [[] for _ in range(lanes)]
    for access in effect.accesses:
        action = f"select_memory({access.memory!r}, {access.offset}, {access.size}, '')"
        missed = Span(access.text, "muted" if effect.direction == "read" else "fault")
        if access.channel < lanes:
            cells[access.channel].append(
                Span(access.text, "string", action) if access.is_inside else missed
            )
    labels = chain([effect.direction], repeat("and"))
    rows = zip_longest(*cells, fillvalue=_ABSENT)
    return [
        LaneRow(Span(label, "string bold"), row) for label, row in zip(labels, rows, strict=False)
    ]


def lanes_sheet(state: DebugState, area: Viewport) -> Sheet:
    thread = state.thread
    letters = dict(zip(sorted(thread.parked), ascii_uppercase * len(thread.parked), strict=False))
    rows = [_heading(state, thread.work_items, state.channel), _mask_row(state, letters)]
    known = [each for each in state.variables if each.values is not None]
    rows += [row for each in known for row in _variable_rows(state, each)]
    rows += _flag_rows(state)
    if state.stop.reason in _STOPS_AT_ACCESSES:
        rows[2:2] = _access_rows(state)[:1]
    table = LaneTable(rows, _lane_count(thread.work_items), state.channel, area.width)
    head = []
    if state.stop.reason in _GRAVE_STOPS:
        lead = [Span("!", "error bold reverse"), Span(" ")]
        rule = f"{state.stop.finding.rule}: " if state.stop.finding else ""
        head = paragraph(rule + state.stop.message, area.width, "error bold", lead)
    elif len(state.stop.message) > _LONG_MESSAGE:
        head = paragraph(state.stop.message, area.width, "warning")
    foot = [*_waiting_lines(state, letters), *_note_lines(state, area.width)]
    foot += [
        [Span("printf ", "accent"), Span(line.expandtabs(), "string")]
        for line in state.output.rstrip("\n").rsplit("\n", _MAX_PRINTED_LINES)[-_MAX_PRINTED_LINES:]
        if state.output
    ]
    if len(head + foot) + (len(rows) + 1) * len(table.bands) - 1 > area.height:
        return Sheet([*head, *table.lines(table.own_band), *foot], table.caption())
    bands = [line for band in table.bands for line in [[], *table.lines(band)]]
    return Sheet([*head, *bands[1:], *foot])


def _mask_row(state: DebugState, letters: dict[int, str]) -> LaneRow:
    thread = state.thread
    cells = []
    for lane in range(len(thread.work_items)):
        waits_at = next((at for at, lanes in thread.parked.items() if lanes >> lane & 1), None)
        if thread.position is None:
            cells.append(Span("end", "muted"))
        elif thread.mask >> lane & 1:
            cells.append(Span("on", "good bold"))
        else:
            text = "off" if waits_at is None else f"→{letters[waits_at]}"
            cells.append(Span(text, "warning"))
    return LaneRow(Span("mask", "muted"), cells)


def _variable_rows(state: DebugState, variable: VariableView) -> Iterator[LaneRow]:
    """A parked lane is elsewhere in the code, where the register may hold something else."""
    for name, texts in variable_texts(variable):
        before = state.old_values.get(name, texts)
        cells = [_cell(text, old) for text, old in zip(texts, before, strict=True)]
        yield LaneRow(Span(name, "label bold", f"history({name!r})"), cells)


def _cell(text: str, before: str) -> Span:
    role = "muted" if text == UNSET else "" if text == before else "changed"
    return Span(text, role) if text else _ABSENT


def _flag_rows(state: DebugState) -> Iterator[LaneRow]:
    """The flags that the code names. In SIMD32, a flag's second half serves the upper lanes."""
    flags = state.thread.flags
    lanes = len(state.thread.work_items)
    for name in (each for each in _flags_in_use(state) if not is_flag_unset(state, each)):
        bits = flags[name]
        if lanes > FLAG_BITS and name.endswith(".0"):
            bits |= flags.get(f"{name[:-1]}1", 0) << FLAG_BITS
        elif lanes > FLAG_BITS:
            bits |= bits << FLAG_BITS
        cells = [Span("1", "type") if bits >> n & 1 else Span("0", "muted") for n in range(lanes)]
        if _is_uniform_flag(state, name):
            cells[1:] = [_ABSENT] * (lanes - 1)
        yield LaneRow(Span(f"flag {name}", "type"), cells)


def _is_uniform_flag(state: DebugState, name: str) -> bool:
    """Whether only instructions of one lane use it, so that its other bits hold nothing."""
    for each in state.code.instructions:
        flag = each.flag
        if flag is None or (
            each.exec_size == 1 and not (each.predicate and each.predicate.reduction)
        ):
            continue
        if name == (
            f"%{flag.name}" if isinstance(flag, VirtualFlag) else f"f{flag.number}.{flag.half}"
        ):
            return False
    return state.code.unit.build.selection is not None  # other code may move bits in and out


def _flags_in_use(state: DebugState) -> list[str]:
    """Before allocation there are too many, so only those near the program counter count."""
    position = state.thread.position or 0
    near = state.code.instructions[max(position - 3, 0) : position + 2]
    names = {f"%{each.flag.name}" for each in near if isinstance(each.flag, VirtualFlag)}
    names |= {f"f{f.number}.{f.half}" for f in state.code.flags}
    return sorted(names & state.thread.flags.keys())


def _waiting_lines(state: DebugState, letters: dict[int, str]) -> Iterator[Spans]:
    for position, letter in letters.items():
        mask = state.thread.parked[position]
        lanes = [n for n in range(mask.bit_length()) if mask >> n & 1]
        who = f"{'lanes' if len(lanes) > 1 else 'lane'} {describe_numbers(lanes)}"
        yield [
            Span(f"→{letter} ", "warning"),
            Span(f"{who} ", "muted"),
            Span(f"parked until {state.where(position)}", "", f"show_position({position})"),
        ]


def _note_lines(state: DebugState, width: int) -> Iterator[Spans]:
    """Leaves out a parameter that still points to its own buffer."""
    names: dict[str, list[str]] = {}
    for variable in state.variables:
        if not (variable.name in state.memories and variable.note.endswith(f" {variable.name}")):
            note = UNSET if variable.note == NOT_SET else variable.note
            names.setdefault(note, []).append(variable.name)
    unset_flags = (name for name in _flags_in_use(state) if is_flag_unset(state, name))
    names.setdefault(UNSET, []).extend(unset_flags)
    notes = [f"{', '.join(own)}: {note}" for note, own in names.items() if note and own]
    yield from paragraph("; ".join(notes), width, "comment") if notes else ()


def address_lines(state: DebugState, width: int, has_every_band: bool = False) -> list[Spans]:
    instruction = state.instruction
    effect = state.effect
    if instruction and effect and (words := block_access(instruction, effect)):
        return paragraph(words, width, "string")
    if not (rows := _access_rows(state)):
        return []
    items = state.thread.work_items
    rows.insert(0, _heading(state, items, state.channel))
    table = LaneTable(rows, _lane_count(items), state.channel, width)
    bands = table.bands if has_every_band else [table.own_band]
    return [line for band in bands for line in table.lines(band)]


def history_sheet(
    state: DebugState, history: ValueHistory | None, chosen: str, area: Viewport
) -> Sheet:
    if history is None:
        return remark(f"{keys_for('history')} lists the values at each visit to the cursor's row.")
    names = history.names
    if not names:
        return remark(history.note or f"This thread never comes to {history.where}.")
    name = chosen if chosen in names else names[0]
    is_here = history.work_items == state.thread.work_items
    followed = state.channel if is_here else 0
    rows = [_heading(state, history.work_items, followed), *_visit_rows(history, name)]
    table = LaneTable(rows, _lane_count(history.work_items), followed, area.width - 2)
    title = [Span(f"at each visit to {history.where}: ", "muted")]
    title += [
        Span(f" {n} ", "selected" if n == name else "label", f"look_at({n!r})") for n in names
    ]
    title[1:1] = [Span(f"({history.note}) ", "comment")] if history.note else []
    past = sum(visit.moment <= state.moment for visit in history.visits) if is_here else 0
    head = [title, [Span("  "), *table.line(rows[0], table.own_band)]]

    def visit_line(index: int) -> Spans:
        row = rows[index + 1]
        mark = Span("→", "warning bold reverse") if index + 1 == past else Span(" ")
        return clickable([mark, Span(" "), *table.line(row, table.own_band)], row.label.action)

    page = joined([head, LazyPage(len(history.visits), visit_line)])
    further = Span(f"{keys_for('look_further')}: next value  ", "muted", "look_further")
    return Sheet(page, [further, *table.caption()], max(past + 3 - area.height, 0), fixed=2)


@lru_cache(maxsize=4)
def _visit_rows(history: ValueHistory, name: str) -> list[LaneRow]:
    return [
        LaneRow(
            Span(f"visit {number}", "muted", f"visit({visit.moment})"),
            _visit_cells(history, visit, name),
        )
        for number, visit in enumerate(history.visits, 1)
    ]


def _visit_cells(history: ValueHistory, visit: Visit, name: str) -> Spans:
    cells = [_ABSENT] * len(history.work_items)
    for lane, text in enumerate(visit.values.get(name, ())[: len(cells)]):
        if visit.mask >> lane & 1:
            cells[lane] = _cell(text, text)
    return cells
