"""The Timeline inspector: the threads of one EU, as they issue and wait in the model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from statistics import median
from typing import NamedTuple

from backend.timing.results import Period, State, Timeline
from gbetui.document.settings import Stage
from gbetui.model.cost_map import CostMap
from gbetui.model.figures import percent
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, paragraph
from gbetui.views.inspectors.profile import estimate_caption
from gbetui.views.palette import TINT_COUNT

_LABEL_COLUMNS = 10
_SHARE_COLUMNS = 7
_TICK_COLUMNS = 20
_COLUMNS_OF_A_MESSAGE = 8  # in the close view, for the usual wait
_CLOSE_CYCLES = 8  # the least that a column of that view has
_LEVELS = "▁▂▃▄▅▆▇"  # a full block would join the row above
_WAITS = {  # the sign, its role, and what the thread waits for
    State.MEMORY: ("─", "cool", "message"),
    State.DEPENDENCY: ("·", "muted", "result"),
    State.PIPE: ("░", "muted", "busy pipe"),
    State.BARRIER: ("╎", "muted", "barrier"),
    State.BRANCH: ("~", "muted", "branch"),
}


class _Window(NamedTuple):
    start: int
    scale: int  # the cycles of a column
    columns: int

    @property
    def end(self) -> int:
        return self.start + self.scale * self.columns

    def overlaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Each column that those cycles reach, and how many of them it has."""
        start = max(start, self.start) - self.start
        end = min(end, self.end) - self.start
        for column in range(start // self.scale, -(-end // self.scale)) if start < end else ():
            yield column, min(end, (column + 1) * self.scale) - max(start, column * self.scale)


class _Chart(NamedTuple):
    """All that does not depend on the cursor."""

    head: list[Spans]
    rows: list[Spans]
    legend: Spans
    issued: list[set[int]]  # the positions, by column


def timeline_sheet(costs: CostMap, area: Viewport, is_whole: bool) -> Sheet:
    """The close view turns its pages to where the cursor's instructions first issue."""
    estimate = costs.profile.estimate
    if estimate is None or not estimate.timeline.cycles:
        return remark("The run did not finish, so it has no timeline.")
    timeline = estimate.timeline
    columns = max(area.width - _LABEL_COLUMNS - _SHARE_COLUMNS, 1)
    whole = -(-timeline.cycles // columns)
    close_scale, first_issues = _survey(costs)
    scale = whole if is_whole or whole <= 2 * close_scale else close_scale
    here = costs.positions(*costs.cursor)
    first = min((first_issues[n] for n in here if n in first_issues), default=0)
    window = _Window(first - first % (scale * columns), scale, columns)
    chart = _chart(costs, window)
    marks = "".join(" " if issued.isdisjoint(here) else "▲" for issued in chart.issued)
    cursor = [Span("▶ cursor".ljust(_LABEL_COLUMNS), "muted"), Span(marks, "accent")]
    lines = [*chart.head, *chart.rows, cursor, chart.legend]
    words = "One EU at the start of the launch, with long loops cut short. "
    if whole > 2 * close_scale:
        other = "a close view" if is_whole else f"all {timeline.cycles:,} cycles"
        words += f"{keys_for('zoom_timeline')} shows {other}. "
    words += "Issues have their line's colour, and a click goes to the instruction."
    lines += paragraph(words, area.width, "muted")
    return Sheet(lines, estimate_caption(costs.profile))


def _timeline(costs: CostMap) -> Timeline:
    assert costs.profile.estimate
    return costs.profile.estimate.timeline


@lru_cache(maxsize=1)
def _survey(costs: CostMap) -> tuple[int, dict[int, int]]:
    """The scale at which waits can be seen, and when each instruction first issues."""
    periods = sorted((each for row in _timeline(costs).rows for each in row), reverse=True)
    waits = [each.end - each.start for each in periods if each.state is State.MEMORY]
    scale = max(round(median(waits or [0]) / _COLUMNS_OF_A_MESSAGE), _CLOSE_CYCLES)
    return scale, {each.position: each.start for each in periods if each.state is State.ISSUING}


@lru_cache(maxsize=8)
def _chart(costs: CostMap, window: _Window) -> _Chart:
    timeline = _timeline(costs)
    threads = [
        [each for each in row if each.start < window.end and each.end > window.start]
        for row in timeline.rows
    ]
    cycles = min(window.end, timeline.cycles) - window.start
    issued: list[set[int]] = [set() for _ in range(window.columns)]
    issues = sorted(each for row in threads for each in row if each.state is State.ISSUING)
    for each in issues:
        for column, _ in window.overlaps(each.start, each.end):
            issued[column].add(each.position)

    rows = [_axis(window)]
    for number, periods in enumerate(threads):
        label = Span(f"thread {number}".ljust(_LABEL_COLUMNS), "muted")
        own = sum(_busy_cycles((p for p in periods if p.state is State.ISSUING), window))
        share = Span(percent(own / cycles).rjust(_SHARE_COLUMNS), "muted")
        idle = [Span("no thread is here", "comment")]
        rows.append([label, *([*_thread(costs, periods, window), share] if periods else idle)])
    busy = _busy_cycles(issues, window)
    levels = Span("".join(_level(each / window.scale) for each in busy), "text")
    any_share = percent(sum(busy) / cycles)
    label = Span("whole EU".ljust(_LABEL_COLUMNS), "bold")
    rows.append([label, levels, Span(any_share.rjust(_SHARE_COLUMNS), "bold")])
    states = {each.state for row in threads for each in row}
    width = window.columns + _LABEL_COLUMNS + _SHARE_COLUMNS
    words = "While one thread waits, others can issue. That is how an EU hides latency."
    return _Chart(paragraph(words, width), rows, _legend(states), issued)


def _axis(window: _Window) -> Spans:
    starts = range(0, window.columns, _TICK_COLUMNS)
    ticks = [f"▏{window.start + column * window.scale:,}" for column in starts]
    if starts[-1] + len(ticks[-1]) > window.columns:
        ticks.pop()
    ruler = "".join(tick.ljust(_TICK_COLUMNS) for tick in ticks)[: window.columns]
    text = f"{'≈cycle':<{_LABEL_COLUMNS}}{ruler:<{window.columns}}{'issues':>{_SHARE_COLUMNS}}"
    return [Span(text, "muted")]


def _level(share: float) -> str:
    return _LEVELS[min(int(share * len(_LEVELS)), len(_LEVELS) - 1)] if share else " "


def _busy_cycles(periods: Iterable[Period], window: _Window) -> list[int]:
    """By column. The periods come in order, and cycles that several have count once."""
    busy = [0] * window.columns
    reached = 0
    for each in periods:
        for column, cycles in window.overlaps(max(each.start, reached), each.end):
            busy[column] += cycles
        reached = max(reached, each.end)
    return busy


def _thread(costs: CostMap, periods: Sequence[Period], window: _Window) -> Spans:
    columns: list[Counter[tuple[State, int]]] = [Counter() for _ in range(window.columns)]
    for each in periods:
        for column, cycles in window.overlaps(each.start, each.end):
            columns[column][each.state, each.cause] += cycles
    cells = (_cell(costs, column, window.scale) for column in columns)
    return [
        Span("".join(cell.text for cell in run), role, action)
        for (role, action), run in groupby(cells, key=lambda cell: cell[1:])
    ]


def _cell(costs: CostMap, cycles: Counter[tuple[State, int]], scale: int) -> Span:
    """Any issue shows, as high as its share. Otherwise the longest wait does."""
    if not cycles:
        return Span(" ")
    issues = Counter({key: count for key, count in cycles.items() if key[0] is State.ISSUING})
    [((state, position), _)] = (issues or cycles).most_common(1)
    action = f"costly_instruction({position})"
    if not issues:
        sign, role, _ = _WAITS[state]
        return Span(sign, role, action)
    code = costs.explorer.code(Stage.REGS)
    assert code
    line = code.lines[code.row_of[position]]
    role = f"tint{code.tints[line] % TINT_COUNT}" if line else "text"
    return Span(_level(issues.total() / scale), role, action)


def _legend(states: set[State]) -> Spans:
    spans = [Span("▂▄▇", "tint0"), Span(" issues   waits for:", "muted")]
    for state, (sign, role, words) in _WAITS.items():
        if state in states:
            spans += [Span(f" {sign}", role), Span(f" {words}", "muted")]
    return spans
