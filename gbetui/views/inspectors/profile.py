"""The Profile inspector: the estimate, the advice, the exact counts and the hottest rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice, zip_longest
from operator import attrgetter

from backend.base.wording import counted
from backend.timing.results import Estimate, Limit, Unit
from gbetui.document.settings import Stage
from gbetui.model.cost_map import CostMap
from gbetui.model.figures import abridged, bar, estimated, percent, relative_change
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import (
    Span,
    Spans,
    clickable,
    cut,
    fill,
    padded,
    paragraph,
    unindented,
    width_of,
)
from gbetui.run.launch import Launch
from gbetui.run.profile.data import Costs, Profile
from gbetui.run.result import Result

Block = list[Spans]

_GAP = 3  # between blocks
_LABEL_COLUMNS = 16
_MOST_EXACT_COLUMNS = 11  # a longer count is abridged
_METER_COLUMNS = 8
_LEAST_HOTTEST_COLUMNS = 28
_LEAST_HOTTEST_ROWS = 5
_ROWS_PER_ADVICE = 6
_ROWS_FOR_BLANKS = 16  # a lower inspector has no blank lines
_HEADING = "accent bold"
# Each count, and what must have happened for its row to show.
_COUNTS = (
    ("instructions", "instructions", "instructions"),
    ("idle lanes", "idle_share", "instructions"),
    ("messages", "messages", "messages"),
    ("bytes moved", "bytes", "bytes"),
    ("cache lines", "cache_lines", "global_messages"),
    (" fewest possible", "fewest_cache_lines", "global_messages"),
    ("bank conflicts", "bank_conflicts", "local_messages"),
    ("atomic conflicts", "atomic_conflicts", "atomics"),
    ("private accesses", "private_messages", "private_messages"),
    ("spills and fills", "scratch_messages", "scratch_messages"),
    ("barriers", "barriers", "barriers"),
)
_UNITS = {
    Unit.PIPES: "arithmetic",
    Unit.MATH: "math unit",
    Unit.CACHE: "cache",
    Unit.LOCAL_MEMORY: "local memory",
    Unit.SAMPLER: "sampler",
    Unit.MAIN_MEMORY: "main memory",
}


def estimate_caption(profile: Profile) -> Spans:
    """For the title of whatever shows an estimate."""
    if profile.estimate is None:
        return [Span("simulated in part", "warning bold")]
    is_sampled = profile.sampled_groups < profile.groups
    return [Span("≈ estimated" + ", sampled" * is_sampled, "warning bold")]


def profile_sheet(costs: CostMap, area: Viewport, result: Result) -> Sheet:
    """On a low screen, the later advice follows the counts."""
    profile = costs.profile
    advice = _advice(profile, area.width)
    first = max(area.height // _ROWS_PER_ADVICE, 1)
    lines = [*_headline(costs, area.width), *_doubts(result, area.width)]
    lines += _guess(result.launch, area.width)
    blank: Block = [[]] if area.height >= _ROWS_FOR_BLANKS else []
    blocks = [_counts(costs, has_cursor=True), *_meters(profile.estimate)]
    lines += chain(*advice[:first], blank)
    lines += _flowed(blocks, partial(_hottest, costs), area.width)
    lines += chain(blank, *advice[first:])
    lines += _explanations(profile, result.launch, area.width)
    return Sheet(lines, estimate_caption(profile))


def profile_summary(costs: CostMap, width: int, launch: Launch) -> Block:
    """For an export, which has no cursor and no keys."""
    profile = costs.profile
    blocks = [_counts(costs, has_cursor=False), *_meters(profile.estimate)]
    return [
        *_headline(costs, width),
        *chain(*_advice(profile, width)),
        *reduce(_beside, blocks),
        *_explanations(profile, launch, width),
    ]


def _advice(profile: Profile, width: int) -> list[Block]:
    lead = [Span("» ", "warning bold")]
    blocks = (paragraph(each.message, width, "warning", lead) for each in profile.advice)
    return [
        [clickable(line, f"advice({number})") for line in block]
        for number, block in enumerate(blocks)
    ]


def _headline(costs: CostMap, width: int) -> Block:
    estimate = costs.profile.estimate
    if estimate is None:
        words = "The run did not finish, so no cycles are estimated. Bars count instructions."
        return paragraph(words, width, "bold", [Span("■ ", "warning")])
    line = [
        Span(f"{estimated(estimate.cycles)} cycles", "bold"),
        Span(", bound by "),
        Span(estimate.bound, "bold"),
    ]
    if costs.baseline:
        before = costs.baseline.profile.totals.estimated_cycles
        change = _change(before, estimate.cycles)
        since = [
            Span(change.text or "no change", f"{change.role} bold"),
            Span(f" since {costs.baseline.since}"),
        ]
        if width_of(line + since) + _GAP > width:
            return [line, since]
        line += [Span(" " * _GAP), *since]
        extra = Span(f" (was {estimated(before)})", "muted")
    else:
        extra = Span(f"   {_duration(estimate.microseconds)} on {estimate.device}", "muted")
    return [[*line, extra] if width_of([*line, extra]) <= width else line]


def _duration(microseconds: float) -> str:
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if microseconds >= size:
            return f"≈{float(f'{microseconds / size:.2g}'):g} {unit}"
    return f"≈{float(f'{microseconds:.2g}'):g} µs"


def _doubts(result: Result, width: int) -> Block:
    """The costs of a faulty run must not look like those of a sound one."""
    if not (result.findings or result.undefined):
        return []
    fault = counted(len(result.findings), "finding") if result.findings else "a broken rule"
    words = f"This run has {fault}; {keys_for('next_finding(1)')} goes there."
    lines = paragraph(words, width, "error", [Span("! ", "error bold")])
    return [clickable(line, "next_finding(1)") for line in lines]


def _guess(launch: Launch, width: int) -> Block:
    """A guessed launch is small, and what bounds it need not bound a real one."""
    if not launch.inferred.global_size:
        return []
    items = counted(math.prod(launch.inferred.global_size), "work-item")
    words = f"For a guessed launch of {items}; {keys_for('arguments')} sets your own sizes."
    return [clickable(line, "arguments") for line in paragraph(words, width, "comment")]


def _change(before: int, now: int) -> Span:
    role = "error" if now > before else "good" if now < before else "muted"
    return Span(relative_change(before, now), role)


def _counts(costs: CostMap, has_cursor: bool) -> Block:
    stage, rows = costs.cursor
    line = costs.explorer.listings[stage].lines[rows.start]
    here = f"line {line[1]}" if stage is Stage.SOURCE and line else "this row"
    totals = costs.profile.totals
    before = costs.baseline.profile.totals if costs.baseline else None
    kernels = [totals, before] if before else [totals]
    shown = [row for row in _COUNTS if any(map(attrgetter(row[2]), kernels))]
    # The kernel's counts set the widths, so that the table stays still while the cursor moves.
    width = max(len("this row"), *(len(_count(totals, name)) for _, name, _ in _COUNTS)) + 1
    heading = here.rjust(width) * has_cursor + "kernel".rjust(width) + " change" * bool(before)
    block = [[Span("Counted exactly".ljust(_LABEL_COLUMNS), _HEADING), Span(heading, "muted")]]
    for label, name, _ in shown:
        row = [
            Span(label.ljust(_LABEL_COLUMNS), "muted" if label[0] == " " else ""),
            Span(_count(costs.costs(stage, rows), name).rjust(width) * has_cursor),
            Span(_count(totals, name).rjust(width), "number"),
        ]
        if before:
            counted_as = "idle_lanes" if name == "idle_share" else name
            change = _change(getattr(before, counted_as), getattr(totals, counted_as))
            row.append(change._replace(text=change.text.rjust(len(" change"))))
        block.append(row)
    return block


def _count(costs: Costs, name: str) -> str:
    value = getattr(costs, name)
    if isinstance(value, float):
        return percent(value)
    text = f"{value:,}"
    return text if len(text) <= _MOST_EXACT_COLUMNS else abridged(value)


def _meters(estimate: Estimate | None) -> Iterator[Block]:
    if estimate is None:
        return
    busiest = max(estimate.utilization.values(), default=0)
    block = [[Span("Busy, estimated", _HEADING)]]
    for unit, share in estimate.utilization.items():
        if share:
            role = "hot" if share == busiest and share > 1 / 2 else "cool"
            block.append(_meter(_UNITS[unit], share, role))
    occupancy = estimate.occupancy
    is_full = occupancy.limit is Limit.THREADS
    count = f"{occupancy.threads} of {occupancy.max_threads}"
    limit = "all that a subslice holds" if is_full else f"limited by {occupancy.limit}"
    yield [
        [Span("Threads resident ", _HEADING), Span(count)],
        [Span(limit, "muted" if is_full else "warning")],
        *block,
    ]


def _meter(label: str, share: float, role: str) -> Spans:
    track = Span(bar(share, _METER_COLUMNS), f"{role} {fill('rule', 45)}")
    columns = max(map(len, _UNITS.values())) + 1
    return [Span(label.ljust(columns)), track, Span(percent(share).rjust(5))]


def _hottest(costs: CostMap, width: int, rows: int) -> Block:
    stage = costs.ranked_stage
    listing = costs.explorer.listings[stage]
    title = "Hottest lines" if stage is Stage.SOURCE else f"Hottest in {stage.title}"
    block = [[Span(title, _HEADING), Span(", estimated" * bool(costs.profile.estimate), _HEADING)]]
    for hot in islice(costs.ranking(stage), max(rows - 1, _LEAST_HOTTEST_ROWS)):
        row = listing.row(hot.start)
        line = [
            Span("▶" if (stage, hot) == costs.cursor else " ", "bold"),
            Span(f"{costs.share(stage, hot):>4} "),
            costs.bar(stage, hot, 4),
            Span(f" {row.line_label:>{listing.line_digits}} ", "muted"),
            *unindented(row.spans),
        ]
        block.append(clickable(cut(line, width), f"place({stage.value}, {hot.start})"))
    return block


def _flowed(blocks: Sequence[Block], last: Callable[[int, int], Block], width: int) -> Block:
    """Side by side while they fit. `last` is made for the columns and rows that are left."""
    lines: Block = []
    band: Block = []
    for block in blocks:
        if band and _width(band) + _GAP + _width(block) > width:
            lines += band
            band = []
        band = _beside(band, block)
    left = width - _width(band) - _GAP
    if left >= _LEAST_HOTTEST_COLUMNS:
        return lines + _beside(band, last(left, len(band)))
    return [*lines, *band, *last(width, 0)]


def _width(block: Block) -> int:
    return max(map(width_of, block), default=0)


def _beside(left: Block, right: Block) -> Block:
    start = _width(left) + _GAP if left else 0
    nothing: Spans = []
    return [[*padded(a, start), *b] for a, b in zip_longest(left, right, fillvalue=nothing)]


def _explanations(profile: Profile, launch: Launch, width: int) -> Iterator[Spans]:
    texts = [("Launch", _launch_in_words(launch))] if launch.kernel else []
    if estimate := profile.estimate:
        model = f"Cycles come from a model of {estimate.device}, and are no measurement."
        texts += [("Bound", estimate.reason), ("Threads", estimate.occupancy.reason)]
        texts.append(("Model", model))
    texts += [("Note", f"{note[0].upper()}{note[1:]}.") for note in profile.notes]
    for label, text in texts:
        yield from paragraph(text, width, "muted", [Span(label.ljust(8), "accent")], hanging=True)


def _launch_in_words(launch: Launch) -> str:
    kernel = launch.kernel
    assert kernel
    items = "x".join(map(str, kernel.global_size[: kernel.dimensions]))
    group = "x".join(map(str, kernel.local_size[: kernel.dimensions]))
    guess = ", which is a guess" if launch.inferred.global_size else ""
    return f"{items} work-items in groups of {group}{guess}."
