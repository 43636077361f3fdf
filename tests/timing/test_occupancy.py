"""The figures follow from the limits in Intel's driver."""

import pytest

from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.isa.targets import GEN8, GEN9, TARGETS, XE2, XE_HPG, XE_LP
from backend.timing.occupancy import occupancy
from backend.timing.results import Limit


@pytest.mark.parametrize(
    ("target", "items", "has_barrier", "local_memory", "threads", "limit"),
    [
        (GEN9, 256, False, 0, 56, Limit.THREADS),
        (GEN9, 256, True, 0, 48, Limit.GROUP_SIZE),
        (GEN9, 128, True, 1024, 56, Limit.THREADS),
        (GEN9, 16, True, 0, 32, Limit.BARRIERS),
        (GEN8, 32, True, 0, 32, Limit.BARRIERS),
        (GEN9, 128, True, 16 << 10, 32, Limit.LOCAL_MEMORY),
        (GEN9, 128, True, 17 << 10, 16, Limit.LOCAL_MEMORY),  # it is rounded up to 32 KiB
        (GEN8, 16, False, 4, 16, Limit.LOCAL_MEMORY),  # and here to 4 KiB
        (XE_LP, 128, True, 17 << 10, 32, Limit.LOCAL_MEMORY),
        (XE2, 128, True, 17 << 10, 40, Limit.LOCAL_MEMORY),  # to 24 KiB
        (XE_HPG, 256, True, 0, 128, Limit.THREADS),
        (XE_HPG.with_grf_count(256), 256, True, 0, 64, Limit.REGISTERS),
    ],
)
def test_resident_threads(target, items, has_barrier, local_memory, threads, limit):
    interface = KernelInterface("k", 16, has_barrier=has_barrier, local_memory=local_memory)
    found = occupancy(target, interface, make_launch(interface, items, items, [], target=target))
    assert (found.threads, found.limit) == (threads, limit)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_largest_group_fits_every_target(target):
    interface = KernelInterface("k", target.simd_widths[0], local_memory=target.max_local_memory)
    items = target.max_work_group_size
    found = occupancy(target, interface, make_launch(interface, items, items, [], target=target))
    assert found.groups >= 1 and found.group_threads <= found.threads <= found.max_threads
