"""What sampling costs in accuracy: the estimate, beside a replay of every instruction that ran."""

import math

import gbetui
from backend.abi.copies import with_copied_buffers
from backend.abi.launch import KernelLaunch, make_launch
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.sim.counter import Sampling
from backend.sim.run import simulate
from backend.timing.activity import TRACED_GROUPS, TRACED_REPEATS, Activity
from backend.timing.devices import device_of
from backend.timing.model import estimate
from backend.timing.occupancy import needs_whole_groups, occupancy
from backend.timing.replay import replay
from backend.timing.timings import timings_of, with_traffic
from gbetui.run.code import KernelCode
from gbetui.run.profile.summing import activity_of

_ALL_REPEATS = 4096


def sampled_over_whole(kernel: gbetui.Kernel, sizes: tuple, arguments: list) -> float:
    executable = KernelCode(kernel._unit).executable
    launch = make_launch(executable.interface, *sizes, arguments, target=executable.target)
    everything = Sampling(math.prod(launch.group_count), _ALL_REPEATS)
    whole = _whole_replay(executable, launch, _activity(executable, launch, everything))
    sample = _activity(executable, launch, Sampling(TRACED_GROUPS, TRACED_REPEATS))
    return estimate(executable, launch, sample).cycles / whole


def _activity(executable: Executable, launch: KernelLaunch, sampling: Sampling) -> Activity:
    outcome = simulate(executable, with_copied_buffers(launch, writable=True), counting=sampling)
    return activity_of(outcome.recording)


def _whole_replay(executable: Executable, launch: KernelLaunch, activity: Activity) -> float:
    """The groups are dealt to the subslices in turn, and the slowest subslice counts."""
    assert sum(len(each.positions) for group in activity.groups for each in group) == sum(
        activity.executions
    ), "the traces are not whole"
    target = executable.target
    subslices = min(device_of(target).subslices, len(activity.groups))
    positions = activity.executions.nonzero()[0].tolist()
    timings = timings_of(instructions_of(executable.code), positions, target)
    rows = with_traffic(timings, activity, subslices)
    resident = occupancy(target, executable.interface, launch)
    cycles = []
    for first in range(subslices):
        groups = activity.groups[first::subslices]
        at_once = resident.groups
        if not needs_whole_groups(executable.interface, launch):
            groups = [[thread] for group in groups for thread in group]
            at_once = resident.threads
        cycles.append(replay(timings, rows, groups, len(groups), at_once).cycles)
    return max(cycles)
