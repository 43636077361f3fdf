"""A run's costs on the rows of every stage, and how they changed since an earlier run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gbetui.document.revisions import paired_lines, split_lines
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.figures import abridged, bar, percent, rounded
from gbetui.model.listings import SourceLine, source_line
from gbetui.model.spans import Span

if TYPE_CHECKING:
    from gbetui.run.profile.data import Costs, Profile

CHANGE_COLUMNS = 7
_LEAST_CHANGE = 0.005  # of the kernel's cycles
_LEAST_FULL_BAR = 1 / 5  # of the kernel's weight
_HOT = 2 / 3  # of a full bar
_WARM = 1 / 4


class Baseline(NamedTuple):
    """An earlier run of the kernel, which finished."""

    profile: Profile
    sources: Mapping[str, str]
    since: str  # such as "the last save"


class CostMap:
    """A row costs what its instructions cost: those that it came from or became.

    Its weight is its estimated cycles. Without an estimate, it is the instructions executed.
    """

    def __init__(
        self, explorer: Explorer, profile: Profile, baseline: Baseline | None = None
    ) -> None:
        self.explorer = explorer
        self.profile = profile
        self.baseline = baseline if profile.estimate else None
        self.weights = [
            each.estimated_cycles if profile.estimate else each.instructions
            for each in profile.instructions
        ]
        self.total = sum(self.weights)
        self._positions: dict[Stage, dict[int, list[int]]] = {}
        self._rankings: dict[Stage, tuple[Sequence[range], dict[range, int]]] = {}
        self._costs: dict[tuple[Stage, range], Costs] = {}

    def positions(self, stage: Stage, rows: range) -> list[int]:
        """Of the instructions that ran."""
        by_row = self._by_row(stage)
        return sorted({position for row in rows for position in by_row.get(row, ())})

    def _by_row(self, stage: Stage) -> Mapping[int, list[int]]:
        if stage not in self._positions:
            by_row = defaultdict(list)
            for position, costs in enumerate(self.profile.instructions):
                for row in self.rows_of(position, stage) if costs.instructions else ():
                    by_row[row].append(position)
            self._positions[stage] = by_row
        return self._positions[stage]

    def rows_of(self, position: int, stage: Stage) -> Sequence[int]:
        """In Source, only the instruction's own line counts."""
        code = self.explorer.code(Stage.REGS)
        assert code
        row = code.row_of[position]
        if stage is Stage.REGS:
            return [row]
        if stage is Stage.SOURCE:
            line = code.lines[row]
            return [self._source_rows[line]] if line in self._source_rows else []
        return self.explorer.links_of(Stage.REGS, range(row, row + 1))[stage]

    @cached_property
    def _source_rows(self) -> Mapping[SourceLine | None, int]:
        source = self.explorer.listings.get(Stage.SOURCE)
        return {line: row for row, line in enumerate(source.lines if source else ()) if line}

    def ranking(self, stage: Stage) -> Mapping[range, int]:
        """The weight of each row or fold that has any, the hottest first."""
        listing = self.explorer.listings[stage]
        if stage not in self._rankings or self._rankings[stage][0] is not listing.folds:
            weights = {
                rows: sum(self.weights[position] for position in self.positions(stage, rows))
                for rows in {listing.fold_at(row) for row in self._by_row(stage)}
            }
            ranked = sorted(filter(weights.get, weights), key=lambda r: (-weights[r], r.start))
            self._rankings[stage] = listing.folds, {rows: weights[rows] for rows in ranked}
        return self._rankings[stage][1]

    @property
    def ranked_stage(self) -> Stage:
        """The cursor's, unless the code has no links to it."""
        return self.explorer.stage if self.ranking(self.explorer.stage) else Stage.REGS

    @property
    def cursor(self) -> tuple[Stage, range]:
        explorer = self.explorer
        return explorer.stage, explorer.listings[explorer.stage].fold_at(explorer.row)

    def costliest(self) -> int | None:
        """The position of that instruction, among those at the cursor."""
        return max(self.positions(*self.cursor), key=self.weights.__getitem__, default=None)

    def costs(self, stage: Stage, rows: range) -> Costs:
        from gbetui.run.profile.data import Costs  # the stages are drawn without numpy

        if (stage, rows) not in self._costs:
            each = (self.profile.instructions[n] for n in self.positions(stage, rows))
            self._costs[stage, rows] = sum(each, Costs())
        return self._costs[stage, rows]

    def bar(self, stage: Stage, rows: range, columns: int) -> Span:
        """The hottest row of the stage fills it, unless no row stands out."""
        ranking = self.ranking(stage)
        full = max(next(iter(ranking.values()), 1), _LEAST_FULL_BAR * self.total)
        heat = ranking.get(rows, 0) / full
        role = "hot" if heat >= _HOT else "warm" if heat >= _WARM else "cool"
        return Span(bar(heat, columns), role)

    def share(self, stage: Stage, rows: range) -> str:
        """Of the whole kernel's weight."""
        weight = self.ranking(stage).get(rows)
        return percent(weight / self.total) if weight else ""

    def change(self, row: int) -> Span:
        """Of a row of Source, in estimated cycles."""
        assert self.baseline
        now = self.ranking(Stage.SOURCE).get(range(row, row + 1), 0)
        change = now - self._earlier_cycles.get(row, 0)
        if abs(change) <= _LEAST_CHANGE * max(self.total, 1):
            return Span(" " * CHANGE_COLUMNS)
        text = f"{'▲' if change > 0 else '▼'}{abridged(rounded(abs(change), 2))}".rjust(
            CHANGE_COLUMNS
        )
        return Span(text, "error" if change > 0 else "good")

    @cached_property
    def _earlier_cycles(self) -> Mapping[int, int]:
        """By today's rows, since lines move in an edit."""
        assert self.baseline
        moved = dict(_moved_lines(self.baseline.sources, self.explorer.document.sources))
        cycles: dict[int, int] = defaultdict(int)
        for location, costs in self.baseline.profile.lines.items():
            line = source_line(location)
            if line and (row := self._source_rows.get(moved.get(line))) is not None:
                cycles[row] += costs.estimated_cycles
        return cycles


def _moved_lines(
    old: Mapping[str, str], new: Mapping[str, str]
) -> Iterator[tuple[SourceLine, SourceLine]]:
    for file in old.keys() & new.keys():
        for before, after in paired_lines(split_lines(old[file]), split_lines(new[file])):
            if before and after:
                yield (file, before), (file, after)
