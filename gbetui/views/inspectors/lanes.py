"""The debugger's tables with a column for each lane: variables, addresses and history."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from string import ascii_uppercase

import numpy as np

from backend.isa.operands import VirtualFlag
from gbetui.base.text import describe_numbers
from gbetui.debug.sights import Variable, WorkItem
from gbetui.model.debug_state import DebugState, ValueHistory, Visit, components, spelled
from gbetui.model.sheet import LazyPage, Sheet, Viewport, joined, remark
from gbetui.model.spans import Span, Spans, clickable, paragraph
from gbetui.model.values import FLAG_BITS, block_access
from gbetui.run.run import format_number
from gbetui.views.inspectors.lane_table import LaneRow, LaneTable

_ABSENT = Span("·", "rule")
_GRAVE_STOPS = ("error", "finding", "step limit")
_MAX_PRINTED_LINES = 2


def _heading(scene: DebugState, work_items: Sequence[WorkItem | None], followed: int) -> LaneRow:
    cells = [
        Span(f"[{text}]" if lane == followed else text, "accent bold", f"follow({text!r})")
        for lane, text in enumerate(map(spelled, work_items))
    ]
    return LaneRow(Span(scene.noun, "accent bold"), cells)


def _lane_count(work_items: Sequence[WorkItem | None]) -> int:
    return max((lane + 1 for lane, item in enumerate(work_items) if item is not None), default=1)


def _access_rows(scene: DebugState) -> list[LaneRow]:
    """Where each lane of the next message goes: its element, and its address."""
    effect = scene.effect
    instruction = scene.instruction
    lanes = len(scene.thread.work_items)
    if not (effect and effect.accesses and instruction) or block_access(instruction, effect):
        return []
    places = [_ABSENT] * lanes
    addresses = [_ABSENT] * lanes
    for access in effect.accesses:
        if access.channel < lanes:
            action = f"select_memory({access.memory!r}, {access.offset}, {access.size}, '')"
            inside = Span(access.text, "string", action)
            outside = Span(f"!{access.text}", "fault")
            places[access.channel] = inside if access.is_inside else outside
            addresses[access.channel] = Span(f"{access.address:#x}", "muted")
    return [
        LaneRow(Span(effect.direction, "string bold"), places),
        LaneRow(Span("address", "muted"), addresses),
    ]


def lanes_sheet(scene: DebugState, room: Viewport) -> Sheet:
    thread = scene.thread
    letters = dict(zip(sorted(thread.parked), ascii_uppercase * len(thread.parked), strict=False))
    rows = [_heading(scene, thread.work_items, scene.channel), _mask_row(scene, letters)]
    known = [each for each in scene.variables if each.values is not None]
    rows += [row for each in known for row in _variable_rows(scene, each)]
    rows += _flag_rows(scene)
    if scene.stop.reason == "finding":
        rows[2:2] = _access_rows(scene)[:1]
    table = LaneTable(rows, _lane_count(thread.work_items), scene.channel, room.width)
    head = []
    if scene.stop.reason in _GRAVE_STOPS:
        lead = [Span("!", "error bold reverse"), Span(" ")]
        head = paragraph(scene.stop.message, room.width, "error bold", lead)
    foot = [*_waiting_lines(scene, letters), *_note_lines(scene, room.width)]
    foot += [
        [Span("printf ", "accent"), Span(line.expandtabs(), "string")]
        for line in scene.output.rstrip("\n").rsplit("\n", _MAX_PRINTED_LINES)[-_MAX_PRINTED_LINES:]
        if scene.output
    ]
    if len(head + foot) + (len(rows) + 1) * len(table.bands) - 1 > room.height:
        return Sheet([*head, *table.lines(table.own_band), *foot], table.caption())
    bands = [line for band in table.bands for line in [[], *table.lines(band)]]
    return Sheet([*head, *bands[1:], *foot])


def _mask_row(scene: DebugState, letters: dict[int, str]) -> LaneRow:
    thread = scene.thread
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


def _variable_rows(scene: DebugState, variable: Variable) -> Iterator[LaneRow]:
    """A parked lane is elsewhere in the code, where the register may hold something else."""
    assert variable.values is not None
    old = scene.old_values.get(variable.name)
    before = dict(components(variable, old)) if old is not None else {}
    for name, values in components(variable, variable.values):
        cells = [_ABSENT] * len(scene.thread.work_items)
        for lane, value in enumerate(values[: len(cells)]):
            if scene.thread.mask >> lane & 1 and value is not np.ma.masked:
                is_new = name in before and str(before[name][lane]) != str(value)
                cells[lane] = Span(format_number(value), "changed" if is_new else "")
        yield LaneRow(Span(name, "label bold", f"history({name!r})"), cells)


def _flag_rows(scene: DebugState) -> Iterator[LaneRow]:
    """The flags that the code names. In SIMD32, a flag's second half serves the upper lanes."""
    flags = scene.thread.flags
    lanes = len(scene.thread.work_items)
    for name in _flags_in_use(scene):
        bits = flags[name]
        if lanes > FLAG_BITS and name.endswith(".0"):
            bits |= flags.get(f"{name[:-1]}1", 0) << FLAG_BITS
        elif lanes > FLAG_BITS:
            bits |= bits << FLAG_BITS
        cells = [Span("1", "type") if bits >> n & 1 else Span("0", "muted") for n in range(lanes)]
        yield LaneRow(Span(name, "type"), cells)


def _flags_in_use(scene: DebugState) -> list[str]:
    """Before allocation there are too many, so only those near the program counter count."""
    position = scene.thread.position or 0
    near = scene.code.instructions[max(position - 3, 0) : position + 2]
    names = {f"%{each.flag.name}" for each in near if isinstance(each.flag, VirtualFlag)}
    names |= {f"f{f.number}.{f.half}" for f in scene.code.flags}
    return sorted(names & scene.thread.flags.keys())


def _waiting_lines(scene: DebugState, letters: dict[int, str]) -> Iterator[Spans]:
    for position, letter in letters.items():
        mask = scene.thread.parked[position]
        lanes = [n for n in range(mask.bit_length()) if mask >> n & 1]
        who = f"{'lanes' if len(lanes) > 1 else 'lane'} {describe_numbers(lanes)}"
        yield [
            Span(f"→{letter} ", "warning"),
            Span(f"parked until {scene.where(position)}", "", f"show_position({position})"),
            Span(f": {who}", "muted"),
        ]


def _note_lines(scene: DebugState, width: int) -> Iterator[Spans]:
    """Leaves out a parameter that still points to its own buffer."""
    names: dict[str, list[str]] = {}
    for variable in scene.variables:
        if not (variable.name in scene.memories and variable.note.endswith(f" {variable.name}")):
            names.setdefault(variable.note, []).append(variable.name)
    notes = [f"{', '.join(own)}: {note}" for note, own in names.items() if note]
    yield from paragraph("; ".join(notes), width, "comment") if notes else ()


def address_lines(scene: DebugState, width: int, has_every_band: bool = False) -> list[Spans]:
    instruction = scene.instruction
    effect = scene.effect
    if instruction and effect and (words := block_access(instruction, effect)):
        return paragraph(words, width, "string")
    if not (rows := _access_rows(scene)):
        return []
    items = scene.thread.work_items
    rows.insert(0, _heading(scene, items, scene.channel))
    table = LaneTable(rows, _lane_count(items), scene.channel, width)
    bands = table.bands if has_every_band else [table.own_band]
    return [line for band in bands for line in table.lines(band)]


def history_sheet(
    scene: DebugState, history: ValueHistory | None, chosen: str, room: Viewport
) -> Sheet:
    if history is None:
        return remark("H lists the values of every lane, each time the cursor's row is reached.")
    names = history.names
    if not names:
        return remark(history.note or f"This thread never comes to {history.where} with a value.")
    name = chosen if chosen in names else names[0]
    is_here = history.work_items == scene.thread.work_items
    followed = scene.channel if is_here else 0
    rows = [_heading(scene, history.work_items, followed), *_visit_rows(history, name)]
    table = LaneTable(rows, _lane_count(history.work_items), followed, room.width - 2)
    title = [Span(f"before {history.where}: ", "muted")]
    title += [
        Span(f" {n} ", "selected" if n == name else "label", f"look_at({n!r})") for n in names
    ]
    title.append(Span(f"  {history.note or 'v next'}", "comment"))
    past = sum(visit.moment <= scene.moment for visit in history.visits) if is_here else 0
    head = [title, [Span("  "), *table.line(rows[0], table.own_band)]]

    def visit_line(index: int) -> Spans:
        row = rows[index + 1]
        mark = Span("→", "warning bold reverse") if index + 1 == past else Span(" ")
        return clickable([mark, Span(" "), *table.line(row, table.own_band)], row.label.action)

    page = joined([head, LazyPage(len(history.visits), visit_line)])
    return Sheet(page, table.caption(), max(past + 3 - room.height, 0), fixed=2)


@lru_cache(maxsize=4)
def _visit_rows(history: ValueHistory, name: str) -> list[LaneRow]:
    return [
        LaneRow(
            Span(f"#{number}", "muted", f"visit({visit.moment})"),
            _visit_cells(history, visit, name),
        )
        for number, visit in enumerate(history.visits, 1)
    ]


def _visit_cells(history: ValueHistory, visit: Visit, name: str) -> Spans:
    cells = [_ABSENT] * len(history.work_items)
    for lane, value in enumerate(visit.values.get(name, ())[: len(cells)]):
        if visit.mask >> lane & 1 and value is not np.ma.masked:
            cells[lane] = Span(format_number(value))
    return cells
