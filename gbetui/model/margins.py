"""Breakpoints, and the margin that shows them with the program counter and a run's counts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import Place, SourceLine
from gbetui.model.spans import Span

_BLANK = Span(" ")
_COUNTER = Span("→", "warning bold reverse")
_MARKED = Span("┃", "accent bold")
_COUNT_COLUMNS = 4
_SHARE_COLUMNS = 5
_TALLY_COLUMNS = _COUNT_COLUMNS + _SHARE_COLUMNS + 1
_MULTIPLES = ("k", "M", "G", "T")


_WORK_ITEM = re.compile(r"@\s*([^\s]*)\s*(?:if\b|and\b|&&)?")


class Point(NamedTuple):
    """A breakpoint has a place, and its text is a condition. A watchpoint's is what it watches."""

    text: str
    place: tuple[Stage, int] | None = None
    where: str = ""

    @property
    def work_item(self) -> tuple[int, ...] | None:
        found = _WORK_ITEM.match(self.text)
        return parse_work_item(found[1]) if found else None

    @property
    def condition(self) -> str:
        found = _WORK_ITEM.match(self.text)
        return self.text[found.end() if found else 0 :].strip()

    @property
    def description(self) -> str:
        if self.place is None:
            return f"◆ a write to {self.text}"
        return f"◐ {self.where}, if {self.text}" if self.text else f"● {self.where}"


def parse_work_item(text: str) -> tuple[int, ...]:
    words = text.strip("() ").replace(",", " ").split()
    if not 1 <= len(words) <= 3 or not all(re.fullmatch("[0-9]{1,10}", word) for word in words):
        raise ValueError("a work-item is its global id, such as 7 or 3,2")
    return tuple(map(int, words))


class Margins:
    """A position counts the instructions of `running`: Regs, or Select before allocation."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self.running = Stage.REGS
        self.is_debugging = False
        self.counter: Mapping[Stage, Sequence[int]] = {}  # the rows of the program counter
        self.marked = range(0)  # positions
        self.shows_counts = True
        self._breakpoints: dict[Stage, dict[int, str]] = {}
        self._counts: Sequence[int] = ()
        self._shares: Sequence[float] = ()
        self._tallies: dict[tuple[Stage, range], tuple[Span, ...]] = {}
        self._known_positions: dict[tuple[Stage, range, Stage], Sequence[int]] = {}

    def positions_at(self, stage: Stage, rows: range) -> Sequence[int]:
        """The instructions that those rows came from or became, in order."""
        return self._positions(stage, rows, self.running)

    def _positions(self, stage: Stage, rows: range, running: Stage) -> Sequence[int]:
        if (key := (stage, rows, running)) not in self._known_positions:
            self._known_positions[key] = self._find_positions(*key)
        return self._known_positions[key]

    def _find_positions(self, stage: Stage, rows: range, running: Stage) -> Sequence[int]:
        code = self._explorer.code(running)
        if code is None:
            return ()
        if stage is running:
            return code.positions_in(rows)
        if stage is not Stage.SOURCE:
            return code.positions_in(self._explorer.links_of(stage, rows)[running])
        line = self._line(rows.start)
        return code.positions_by_line.get(line, ()) if line else ()

    def rows_of(self, position: int) -> dict[Stage, list[int]]:
        """In every stage. In Source, only the instruction's own line counts."""
        explorer = self._explorer
        code = explorer.code(self.running)
        assert code
        row = code.row_of[position]
        rows = explorer.links_of(self.running, range(row, row + 1)) | {self.running: [row]}
        own = [n for n in rows[Stage.SOURCE] if self._line(n) == code.lines[row]]
        return rows | {Stage.SOURCE: own}

    def _line(self, row: int) -> SourceLine | None:
        return self._explorer.listings[Stage.SOURCE].lines[row]

    def sign_rows(self, place: Place) -> dict[Stage, int]:
        """A breakpoint shows where it was set, and at its first instruction in the other stages."""
        stage, row = place
        positions = self.positions_at(stage, range(row, row + 1))
        rows = (self.rows_of(positions[0]) if positions else {}) | {stage: [row]}
        return {each: found[0] for each, found in rows.items() if found}

    def set_breakpoints(self, points: Iterable[tuple[Place, bool]]) -> None:
        """Each place comes with whether its breakpoint has a condition."""
        self._breakpoints = {stage: {} for stage in Stage}
        for place, is_conditional in points:
            for stage, row in self.sign_rows(place).items():
                self._breakpoints[stage][row] = "◐" if is_conditional else "●"

    def set_profile(self, counts: Sequence[int], shares: Sequence[float]) -> None:
        """By position in Regs: executions, and the share of lanes that were active."""
        self._counts = counts
        self._shares = shares
        self._tallies = {}

    @property
    def has_profile(self) -> bool:
        return len(self._counts) > 0

    @property
    def width(self) -> int:
        counts = _TALLY_COLUMNS if self.has_profile and self.shows_counts else 0
        return counts + 2 if self.is_debugging else counts

    @property
    def header(self) -> str:
        """As wide as the margin."""
        counts = "runs lanes" if self.has_profile and self.shows_counts else ""
        return counts.ljust(self.width)

    def spans(self, stage: Stage, rows: range) -> tuple[Span, ...]:
        """For one line of a pane. A folded line has many rows."""
        counts = self._tally(stage, rows) if self.has_profile and self.shows_counts else ()
        if not self.is_debugging:
            return counts
        signs = (sign for row, sign in self._breakpoints.get(stage, {}).items() if row in rows)
        state = _BLANK
        if any(row in rows for row in self.counter.get(stage, ())):
            state = _COUNTER
        elif self.marked and any(n in self.marked for n in self.positions_at(stage, rows)):
            state = _MARKED
        return *counts, Span(next(signs, " "), "error bold"), state

    def _tally(self, stage: Stage, rows: range) -> tuple[Span, ...]:
        if (stage, rows) not in self._tallies:
            self._tallies[stage, rows] = self._count(self._positions(stage, rows, Stage.REGS))
        return self._tallies[stage, rows]

    def _count(self, positions: Sequence[int]) -> tuple[Span, ...]:
        """A row of several instructions counts as the one that ran most often."""
        runs = [(int(self._counts[n]), self._shares[n]) for n in positions if self._counts[n]]
        if not runs:
            text = "0".rjust(_COUNT_COLUMNS) if positions else ""
            return (Span(text.ljust(_TALLY_COLUMNS), "muted"),)
        share = sum(count * share for count, share in runs) / sum(count for count, _ in runs)
        percent = 100 if share > 1 - 1e-9 else min(round(share * 100), 99)
        role = "muted" if percent == 100 else "warning" if percent >= 50 else "error"
        count = _abridged(max(runs)[0]).rjust(_COUNT_COLUMNS)
        return Span(count, "number"), Span(f"{percent}%".rjust(_SHARE_COLUMNS) + " ", role)


def _abridged(count: int) -> str:
    text = str(count)
    scaled = float(count)
    for multiple in _MULTIPLES:
        if len(text) > _COUNT_COLUMNS:
            scaled /= 1000
            text = f"{scaled:.1f}{multiple}" if scaled < 9.95 else f"{scaled:.0f}{multiple}"
    return text
