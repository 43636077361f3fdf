"""How many threads of a launch a subslice holds at once, and what keeps more off it."""

import math

from backend.abi.interface import KernelInterface
from backend.abi.launch import KernelLaunch
from backend.base.wording import counted
from backend.isa.targets import Target
from backend.timing.devices import device_of
from backend.timing.results import Limit, Occupancy


def eu_threads(target: Target) -> int:
    """A thread with the large register file takes the place of two."""
    return device_of(target).eu_threads * target.usual.grf_count // target.grf_count


def needs_whole_groups(interface: KernelInterface, launch: KernelLaunch) -> bool:
    """Threads that share neither a barrier nor local memory take any place that comes free."""
    return interface.has_barrier or launch.local_memory > 0


def occupancy(
    target: Target, interface: KernelInterface | None, launch: KernelLaunch | None
) -> Occupancy:
    """Bare code, which has neither an interface nor a launch, counts as groups of one thread."""
    device = device_of(target)
    most = device.eus * device.eu_threads
    places = device.eus * eu_threads(target)
    limit = Limit.THREADS
    reason = f"All {most} places for threads can be filled."
    if places < most:
        limit = Limit.REGISTERS
        reason = f"A thread with {target.grf_count} registers takes the place of two."
    if interface is None or launch is None:
        return Occupancy(places, most, places, 1, limit, reason)

    size = -(-math.prod(launch.local_size) // interface.simd)
    groups = max(places // size, 1)
    if not needs_whole_groups(interface, launch):
        return Occupancy(places, most, groups, size, limit, reason)

    if groups * size < places:
        limit = Limit.GROUP_SIZE
        left = counted(places - groups * size, "place")
        reason = f"Groups of {size} threads must fit whole, which leaves {left} of {places} empty."
    if interface.has_barrier and device.barriers < groups:
        groups = device.barriers
        limit = Limit.BARRIERS
        each = counted(size, "thread")
        reason = f"Each group of {each} takes one of the {device.barriers} barriers."
    if launch.local_memory:
        taken = next(each for each in device.local_sizes if each >= launch.local_memory)
        if device.local_memory // taken < groups:
            groups = device.local_memory // taken
            limit = Limit.LOCAL_MEMORY
            reason = (
                f"A group's {launch.local_memory:,} bytes of local memory take "
                f"{taken >> 10} KiB of the {device.local_memory >> 10} KiB."
            )
    return Occupancy(min(groups * size, places), most, groups, size, limit, reason)
