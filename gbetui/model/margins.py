"""The margin of a pane: a run's counts, the breakpoints and the program counter."""

from collections.abc import Mapping, Sequence

from gbetui.document.settings import Stage
from gbetui.model.breakpoints import Point
from gbetui.model.explorer import Explorer
from gbetui.model.listings import SourceLine
from gbetui.model.spans import Span

_BLANK = Span(" ")
_COUNTER = Span("→", "warning bold reverse")
_MARKED = Span("┃", "accent bold")
_IDLE_BREAKPOINT = "○"
_COUNT_COLUMNS = 4
_SHARE_COLUMNS = 5
_TALLY_COLUMNS = _COUNT_COLUMNS + _SHARE_COLUMNS + 1
_MULTIPLES = ("k", "M", "G", "T")


class Margins:
    """A position counts the instructions of `running`: Regs, or Select before allocation."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self.running = Stage.REGS
        self.is_debugging = False
        self.counter: Mapping[Stage, Sequence[int]] = {}  # the rows of the program counter
        self.marked = range(0)  # positions
        self.shows_counts = True
        self._breakpoints: dict[Stage, dict[int, tuple[Point, str]]] = {}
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

    def set_breakpoints(self, stops: Mapping[Point, Sequence[int]]) -> None:
        """Each shows where it stops, in every stage. One that cannot stop shows where it is set."""
        self._breakpoints = {stage: {} for stage in Stage}
        for point, positions in stops.items():
            assert point.place
            own_stage, own_row = point.place
            if not positions:
                self._breakpoints[own_stage][own_row] = point, _IDLE_BREAKPOINT
            for position in positions:
                for stage, rows in self.rows_of(position).items():
                    is_own = stage is own_stage and own_row in rows
                    for row in [own_row] if is_own else rows[:1]:
                        self._breakpoints[stage][row] = point, point.sign

    def breakpoint_in(self, stage: Stage, rows: range) -> tuple[Point, str] | None:
        """One that shows on those rows, with its sign."""
        shown = self._breakpoints.get(stage, {})
        return next((found for row, found in shown.items() if row in rows), None)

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
        found = self.breakpoint_in(stage, rows)
        state = _BLANK
        if any(row in rows for row in self.counter.get(stage, ())):
            state = _COUNTER
        elif self.marked and any(n in self.marked for n in self.positions_at(stage, rows)):
            state = _MARKED
        return *counts, Span(found[1] if found else " ", "error bold"), state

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
