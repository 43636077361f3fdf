"""The estimate for a whole launch: one subslice is replayed, and the exact counts scale it up."""

import math
import weakref
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from backend.abi.launch import KernelLaunch
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.timing.activity import Activity, Counts, ThreadTrace
from backend.timing.devices import Device, device_of
from backend.timing.layout import Port
from backend.timing.occupancy import eu_threads, needs_whole_groups, occupancy
from backend.timing.replay import Floats, Replay, replay, timeline_of
from backend.timing.results import Bound, Estimate, Occupancy, State, Unit
from backend.timing.timings import Table, Timings, timings_of, with_traffic

# A wave is as many groups as a subslice holds. One is always replayed, and more if cheap.
_MAX_WAVES = 12
_REPLAYED_SHARE = 0.05  # of the run's instructions, which take a tenth as long each
_REPLAYED_INSTRUCTIONS = range(30_000, 150_000)
_SATURATED = 0.7  # a unit that is busy for this share of the time bounds the kernel

_PORT_UNITS = {
    Port.CACHE: Unit.CACHE,
    Port.LOCAL_MEMORY: Unit.LOCAL_MEMORY,
    Port.SAMPLER: Unit.SAMPLER,
}
_WAITS = {
    State.ISSUING: "issuing",
    State.PIPE: "waiting for a busy pipe",
    State.DEPENDENCY: "waiting for results",
    State.MEMORY: "waiting for messages",
    State.BARRIER: "waiting at barriers",
    State.BRANCH: "waiting for branches",
}

_kept: dict[int, tuple[bytes, Timings]] = {}  # by the id of an executable


class _Load(NamedTuple):
    """The work of the busiest subslice. Threads that need not start together are groups of one."""

    groups: Sequence[Sequence[ThreadTrace]]  # the traced ones
    group_count: int
    at_once: int
    share: float  # of the launch
    subslices: int  # that have any work


def estimate(executable: Executable, launch: KernelLaunch | None, activity: Activity) -> Estimate:
    """The run must have finished."""
    target = executable.target
    device = device_of(target)
    resident = occupancy(target, executable.interface, launch)
    load = _load_of(executable, launch, activity, resident)
    timings = _timings(executable, activity.executions)
    rows = with_traffic(timings, activity, load.subslices)
    count = _replayed_count(load, int(activity.executions.sum()))
    replayed = replay(timings, rows, load.groups, count, load.at_once)

    executions = activity.executions.astype(np.float64) * load.share
    costs = _scaled_costs(replayed, rows, executions)
    demands = _demands(timings, rows, executions)
    busiest, busy = _busiest(demands, device)
    total = max(_scaled_time(replayed, costs, load.at_once), busy.sum(), 1)
    utilization = {unit: float(demand.sum() / total) for unit, demand in demands.items()}
    # Waits that other threads' work hides cost nothing, so the busiest unit's time comes first.
    shares = busy + (total - busy.sum()) * costs / costs.sum()

    cycles = round(total)
    waited = sum(replayed.states.values()) or 1
    states = {state: time / waited for state, time in replayed.states.items()}
    bound, reason = _verdict(busiest, busy.sum() / total, states)
    if load.subslices < device.subslices:
        reason += f" The launch has work for {load.subslices} of the {device.subslices} subslices."
    if bound is Bound.LATENCY and load.group_count < load.at_once:
        threads = load.group_count * resident.threads // load.at_once
        reason += f" The launch gives a subslice only {threads} of its {resident.threads} threads."
    return Estimate(
        cycles=cycles,
        device=device.title,
        microseconds=cycles / device.megahertz,
        by_instruction=_rounded(shares, cycles),
        bound=bound,
        reason=reason,
        utilization=utilization,
        states=states,
        occupancy=resident,
        make_timeline=partial(timeline_of, replayed.issues, eu_threads(target)),
    )


def _timings(executable: Executable, executions: Counts) -> Timings:
    """Those of the last estimate serve again if the same instructions ran."""
    positions = np.flatnonzero(executions)
    key, timings = _kept.get(id(executable), (b"", None))
    if timings is None:
        weakref.finalize(executable, _kept.pop, id(executable), None)
    if timings is None or key != positions.tobytes():
        code = instructions_of(executable.code)
        timings = timings_of(code, positions.tolist(), executable.target)
        _kept[id(executable)] = positions.tobytes(), timings
    return timings


def _load_of(
    executable: Executable, launch: KernelLaunch | None, activity: Activity, resident: Occupancy
) -> _Load:
    groups = [[each for each in group if len(each.positions)] for group in activity.groups]
    groups = sorted(filter(None, groups), key=_longest_thread, reverse=True)
    count = math.prod(launch.group_count) if launch else 1
    subslices = min(device_of(executable.target).subslices, count)
    own = -(-count // subslices)
    if executable.interface and launch and needs_whole_groups(executable.interface, launch):
        return _Load(groups, own, resident.groups, own / count, subslices)
    threads = [[thread] for group in groups for thread in group]
    return _Load(threads, own * resident.group_threads, resident.threads, own / count, subslices)


def _longest_thread(group: Sequence[ThreadTrace]) -> int:
    return max(int(thread.executions.sum()) for thread in group)


def _replayed_count(load: _Load, executed: int) -> int:
    limits = _REPLAYED_INSTRUCTIONS
    budget = min(max(executed * _REPLAYED_SHARE, limits.start), limits.stop)
    traced = sum(len(thread.positions) for group in load.groups for thread in group)
    wave = traced / len(load.groups) * load.at_once
    waves = min(max(int(budget / wave), 1), _MAX_WAVES)
    # A last wave that is not full takes longer than its share, so it is replayed if it is near.
    return (
        load.group_count if load.group_count < (waves + 1) * load.at_once else waves * load.at_once
    )


def _scaled_costs(replayed: Replay, rows: Table, executions: Floats) -> Floats:
    """Each instruction costs as much an execution as in the replay, or else the usual."""
    is_replayed = replayed.executions > 0
    usual = replayed.costs.sum() / (replayed.executions @ rows["issue"])
    each = np.where(
        is_replayed,
        replayed.costs / np.where(is_replayed, replayed.executions, 1),
        usual * rows["issue"],
    )
    costs: Floats = each * executions
    return costs if costs.any() else executions


def _scaled_time(replayed: Replay, costs: Floats, at_once: int) -> float:
    """No shorter than the slowest thread, nor than the groups take when so many run at once."""
    time = replayed.costs.sum()
    if not time:
        return replayed.cycles
    in_turn = replayed.lives.sum() / at_once
    scaled = max(time, in_turn) * costs.sum() / time
    return float(max(scaled, replayed.lives.max()) + replayed.tail)


def _demands(timings: Timings, rows: Table, executions: Floats) -> dict[Unit, Floats]:
    """For how long each instruction keeps each unit busy, over the whole launch."""
    in_pipes = rows["busy"] * executions / device_of(timings.target).eus
    first = rows["pipe"]
    last = rows["other_pipe"]
    is_plain = (rows["busy"] > 0) & ~timings.is_math
    # Work that may take either of two pipes shares them with all that needs just one of those.
    options = [np.zeros(len(rows))]
    for pipes in {*zip(first[is_plain].tolist(), last[is_plain].tolist(), strict=True)}:
        is_confined = np.isin(first, pipes) & np.isin(last, pipes)
        options.append(in_pipes * is_confined / len({*pipes}))
    demands = {Unit.PIPES: max(options, key=np.sum), Unit.MATH: in_pipes * timings.is_math}
    demands |= {unit: np.zeros(len(rows)) for unit in _PORT_UNITS.values()}
    at_ports = rows["port_busy"] * executions
    for position, request in timings.requests.items():
        if request.port is not None:
            demands[_PORT_UNITS[request.port]][position] = at_ports[position]
    demands[Unit.MAIN_MEMORY] = rows["memory_busy"] * executions
    return demands


def _busiest(demands: dict[Unit, Floats], device: Device) -> tuple[tuple[Unit, ...], Floats]:
    """One unit, or two that share a port, and the demand on it."""
    options: dict[tuple[Unit, ...], Floats] = {(unit,): each for unit, each in demands.items()}
    if not device.has_local_port:
        options[Unit.CACHE, Unit.LOCAL_MEMORY] = demands[Unit.CACHE] + demands[Unit.LOCAL_MEMORY]
    return max(options.items(), key=lambda option: option[1].sum())


def _verdict(
    busiest: tuple[Unit, ...], share: float, states: dict[State, float]
) -> tuple[Bound, str]:
    if share >= _SATURATED:
        bound = Bound.ARITHMETIC if busiest[0] in (Unit.PIPES, Unit.MATH) else Bound.MEMORY
        return bound, f"The kernel keeps {' and '.join(busiest)} busy for {share:.0%} of the time."
    longest = max(states, key=states.__getitem__)
    return Bound.LATENCY, (
        f"No unit is busy for more than {share:.0%} of the time, and threads spend "
        f"{states[longest]:.0%} of theirs {_WAITS[longest]}."
    )


def _rounded(shares: Floats, total: int) -> Counts:
    """Whole numbers with that sum, each within one of its share."""
    ends = np.cumsum(shares)
    rounded: Counts = np.diff(np.rint(ends * (total / ends[-1])).astype(np.int64), prepend=0)
    return rounded
