"""One value in every lane, each time that the thread came to a row."""

from functools import lru_cache

import numpy as np

from gbetui.model.sheet import Room, Sheet, remark
from gbetui.model.spans import Span, Spans, clickable
from gbetui.run.run import format_number
from gbetui.views.inspectors.lane_table import LaneRow, LaneTable
from gbetui.views.inspectors.state.lanes import ABSENT, heading, lane_count
from gbetui.views.inspectors.state.scene import History, Scene, Visit


def history_sheet(scene: Scene, history: History | None, chosen: str, room: Room) -> Sheet:
    if history is None:
        return remark("H lists the values of every lane, each time the cursor's row is reached.")
    names = history.names
    if not names:
        return remark(history.note or f"This thread never comes to {history.where} with a value.")
    name = chosen if chosen in names else names[0]
    is_here = history.work_items == scene.thread.work_items
    followed = scene.channel if is_here else 0
    rows = [heading(scene, history.work_items, followed), *_rows(history, name)]
    table = LaneTable(rows, lane_count(history.work_items), followed, room.width - 2)
    title = [Span(f"before {history.where}: ", "muted")]
    title += [
        Span(f" {n} ", "selected" if n == name else "label", f"look_at({n!r})") for n in names
    ]
    title.append(Span(f"  {history.note or 'v next'}", "comment"))
    past = sum(visit.moment <= scene.moment for visit in history.visits) if is_here else 0
    page = _Visits([title, [Span("  "), *table.line(rows[0], table.own_band)]], rows, table, past)
    return Sheet(page, table.caption(), max(past + 3 - room.height, 0), fixed=2)


@lru_cache(maxsize=4)
def _rows(history: History, name: str) -> list[LaneRow]:
    return [
        LaneRow(Span(f"#{number}", "muted", f"visit({visit.moment})"), _cells(history, visit, name))
        for number, visit in enumerate(history.visits, 1)
    ]


def _cells(history: History, visit: Visit, name: str) -> Spans:
    cells = [ABSENT] * len(history.work_items)
    for lane, value in enumerate(visit.values.get(name, ())[: len(cells)]):
        if visit.mask >> lane & 1 and value is not np.ma.masked:
            cells[lane] = Span(format_number(value))
    return cells


class _Visits:
    def __init__(self, head: list[Spans], rows: list[LaneRow], table: LaneTable, past: int) -> None:
        self._head = head
        self._rows = rows
        self._table = table
        self._past = past

    def __len__(self) -> int:
        return len(self._head) + len(self._rows) - 1

    def __getitem__(self, index: int) -> Spans:
        if index < len(self._head):
            return self._head[index]
        number = index - len(self._head) + 1
        row = self._rows[number]
        mark = Span("→", "warning bold reverse") if number == self._past else Span(" ")
        line = [mark, Span(" "), *self._table.line(row, self._table.own_band)]
        return clickable(line, row.label.action)
