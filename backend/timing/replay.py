"""Lays out traces for the engine, runs it, and reads what it found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.sim.cache import CorePart, load
from backend.sim.layout import Status
from backend.timing import layout
from backend.timing.activity import ThreadTrace
from backend.timing.devices import device_of
from backend.timing.occupancy import eu_threads
from backend.timing.results import Period, State, Timeline
from backend.timing.timings import Table, Timings

_TIMELINE_INSTRUCTIONS = 3000
_STATES = tuple(State)

Floats = NDArray[np.float64]


class Replay(NamedTuple):
    """All but `cycles` count the executions that the traces leave out, too."""

    cycles: float
    tail: float  # from the start of the last instruction
    costs: Floats  # by position: its part of the subslice's time
    executions: Floats  # by position
    lives: Floats  # of each group's slowest thread
    states: dict[State, float]  # threads' time in each
    issues: Table


def replay(
    timings: Timings,
    rows: Table,
    groups: Sequence[Sequence[ThreadTrace]],
    group_count: int,
    max_groups: int,
) -> Replay:
    """Runs `group_count` groups, taking those given in turn, and at most `max_groups` at once."""
    eu_count = device_of(timings.target).eus
    places = eu_count * eu_threads(timings.target)
    events, traces = _events([thread for group in groups for thread in group])
    sizes = np.array([len(group) for group in groups])
    queue = np.zeros(group_count, layout.GROUP)
    queue["first_trace"] = np.resize(np.cumsum(sizes) - sizes, group_count)
    queue["size"] = np.resize(np.minimum(sizes, places), group_count)
    threads = np.zeros(places, layout.THREAD)
    threads["group"] = layout.NONE
    threads["ready"] = layout.NEVER
    tables = {
        "timings": rows,
        "waits": timings.waits,
        "marks": timings.marks,
        "events": events,
        "traces": traces,
        "groups": queue,
        "threads": threads,
        "signals": np.zeros(places * timings.signal_count, layout.SIGNAL),
        "eus": np.zeros(eu_count, layout.EU),
        "costs": np.zeros(len(rows), layout.COST),
        "issues": np.zeros(_TIMELINE_INSTRUCTIONS, layout.ISSUE),
    }
    record = np.zeros(1, layout.SUBSLICE)
    subslice = record[0]
    for name, table in tables.items():
        subslice[name] = table.ctypes.data
    subslice["version"] = layout.VERSION
    subslice["eu_count"] = eu_count
    subslice["eu_threads"] = places // eu_count
    subslice["signal_count"] = timings.signal_count
    subslice["group_count"] = group_count
    subslice["max_groups"] = max_groups
    subslice["max_issues"] = _TIMELINE_INSTRUCTIONS
    if load(CorePart.TIMING).run(record.ctypes.data) is not Status.FINISHED:
        raise Error("gbetui's files changed while it was running; start it again")
    return Replay(
        cycles=float(subslice["end"]),
        tail=float(subslice["end"] - subslice["now"]),
        costs=tables["costs"]["cycles"],
        executions=tables["costs"]["executions"],
        lives=queue["longest"],
        states=dict(zip(State, subslice["phases"].tolist(), strict=True)),
        issues=tables["issues"][: subslice["issue_count"]],
    )


def _events(threads: Sequence[ThreadTrace]) -> tuple[Table, Table]:
    """And where each thread's lie. Threads that did the same share them."""
    parts = []
    spans = []
    known: dict[bytes, tuple[int, int]] = {}
    count = 0
    for thread in threads:
        positions = thread.positions
        key = positions.tobytes() + thread.executions.tobytes()
        if key not in known:
            events = np.zeros(len(positions), layout.EVENT)
            events["position"] = positions
            events["weight"] = thread.executions[positions] / np.bincount(positions)[positions]
            parts.append(events)
            known[key] = count, count + len(events)
            count += len(events)
        spans.append(known[key])
    return np.concatenate(parts), np.array(spans, layout.TRACE)


def timeline_of(issues: Table, places: int) -> Timeline:
    """Of the EU whose instructions the engine recorded."""
    is_cut = len(issues) == _TIMELINE_INSTRUCTIONS
    rows: list[list[Period]] = [[] for _ in range(places)]
    for place, position, cause, stall, *times in issues.tolist():
        free, ready, start, end = map(round, times)
        periods = (
            Period(free, ready, _STATES[stall], position, cause),
            Period(ready, start, State.PIPE, position, position),
            Period(start, end, State.ISSUING, position, position),
        )
        rows[place] += [each for each in periods if each.end > each.start]
    ends = [row[-1].end for row in rows if row]
    cycles = max(ends, default=0)
    if is_cut:
        # A thread's last stall is recorded only when it ends, so keep to what is known of all.
        cycles = max(min(ends), cycles // 2)
        rows = [
            [each._replace(end=min(each.end, cycles)) for each in row if each.start < cycles]
            for row in rows
        ]
    return Timeline(tuple(map(tuple, rows)), cycles)
