"""The margin of a pane: a run's counts and costs, the breakpoints and the program counter."""

from collections.abc import Mapping, Sequence

from gbetui.document.settings import Stage
from gbetui.model.breakpoints import Point
from gbetui.model.cost_map import CHANGE_COLUMNS, CostMap
from gbetui.model.explorer import Explorer
from gbetui.model.figures import ABRIDGED_COLUMNS, abridged
from gbetui.model.listings import SourceLine
from gbetui.model.spans import Span

_BLANK = Span(" ")
_COUNTER = Span("→", "warning bold reverse")
_MARKED = Span("┃", "accent bold")
_IDLE_BREAKPOINT = "○"
_SHARE_COLUMNS = 5
_TALLY_COLUMNS = ABRIDGED_COLUMNS + _SHARE_COLUMNS + 1
_SHORT_BAR_COLUMNS = 6
_BAR_COLUMNS = 7


class Margins:
    """A position counts the instructions of `running`: Regs, or Select before allocation."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self.running = Stage.REGS
        self.is_debugging = False
        self.counter: Mapping[Stage, Sequence[int]] = {}  # the rows of the program counter
        self.marked = range(0)  # positions
        self.shows_counts = True
        self.shows_cost_shares = False  # and longer bars, in place of the executions and lanes
        self.costs: CostMap | None = None  # of the last run
        self._breakpoints: dict[Stage, dict[int, tuple[Point, str]]] = {}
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

    def set_costs(self, costs: CostMap | None) -> None:
        self.costs = costs
        self._tallies = {}

    @property
    def is_profiled(self) -> bool:
        return bool(self.costs and self.shows_counts and self.shows_cost_shares)

    def costliest_rows(self) -> Mapping[Stage, Sequence[int]]:
        """Those of the costliest instruction at the cursor, in other stages."""
        position = self.costs.costliest() if self.costs else None
        code = self._explorer.code(Stage.REGS)
        if position is None or code is None:
            return {}
        row = code.row_of[position]
        rows = self._explorer.links_of(Stage.REGS, range(row, row + 1)) | {Stage.REGS: [row]}
        return rows | {Stage.SOURCE: [], self._explorer.stage: []}

    def header(self, stage: Stage) -> str:
        """As wide as the margin."""
        return self._costs_header(stage) + "  " * self.is_debugging

    def _costs_header(self, stage: Stage) -> str:
        if not (self.costs and self.shows_counts):
            return ""
        is_estimated = self.costs.profile.estimate is not None
        if not self.shows_cost_shares:
            return "runs lanes ≈cost" if is_estimated else "runs lanes instr"
        header = " est. cycles" if is_estimated else "instructions"
        return header + "change".rjust(CHANGE_COLUMNS) * self._shows_change(stage)

    def _shows_change(self, stage: Stage) -> bool:
        return stage is Stage.SOURCE and bool(self.costs and self.costs.baseline)

    def _cost_spans(self, stage: Stage, rows: range) -> tuple[Span, ...]:
        costs = self.costs
        if not (costs and self.shows_counts):
            return ()
        if not self.shows_cost_shares:
            return *self._tally(stage, rows), costs.bar(stage, rows, _SHORT_BAR_COLUMNS)
        share = Span(f"{costs.share(stage, rows)} ".rjust(_SHARE_COLUMNS))
        change = [costs.change(rows.start)] if self._shows_change(stage) else []
        return share, costs.bar(stage, rows, _BAR_COLUMNS), *change

    def spans(self, stage: Stage, rows: range) -> tuple[Span, ...]:
        """For one line of a pane. A folded line has many rows."""
        counts = self._cost_spans(stage, rows)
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
        assert self.costs
        counts = self.costs.profile.counts
        shares = self.costs.profile.shares
        runs = [(int(counts[n]), float(shares[n])) for n in positions if counts[n]]
        if not runs:
            text = "0".rjust(ABRIDGED_COLUMNS) if positions else ""
            return (Span(text.ljust(_TALLY_COLUMNS), "muted"),)
        share = sum(count * share for count, share in runs) / sum(count for count, _ in runs)
        percent = 100 if share > 1 - 1e-9 else min(round(share * 100), 99)
        role = "muted" if percent == 100 else "warning" if percent >= 50 else "error"
        count = abridged(max(runs)[0]).rjust(ABRIDGED_COLUMNS)
        return Span(count, "number"), Span(f"{percent}%".rjust(_SHARE_COLUMNS) + " ", role)
