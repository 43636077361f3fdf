"""The GPU that stands for each target, and what one of its subslices holds and can move.

From Xe on, a subslice is what Intel calls a dual subslice or an Xe-core.
"""

from dataclasses import dataclass, replace

from backend.isa.targets import Target

_KIB = 1 << 10
_REACHED_BANDWIDTH = 0.75  # of the nominal one; clpeak's results for the UHD 620 reach about that
_POWERS_OF_TWO = tuple(_KIB << power for power in range(7))


@dataclass(frozen=True, kw_only=True)
class Device:
    name: str
    subslices: int
    cache_banks: int  # each gives a line a cycle, to any subslice
    megahertz: int  # at the most
    gigabytes_a_second: float  # nominal, of the memory that it is usually sold with

    # A subslice
    eus: int
    eu_threads: int
    barriers: int
    local_memory: int
    local_sizes: tuple[int, ...]  # a group's local memory is rounded up to one of these
    port_bytes: int  # a cycle, to the cache and to local memory
    has_local_port: bool  # otherwise local memory shares the cache's port
    sampler_lanes: int  # a cycle

    @property
    def title(self) -> str:
        return f"{self.name} ({self.subslices * self.eus} EUs)"

    @property
    def memory_bytes(self) -> float:
        """What main memory delivers in a cycle."""
        return _REACHED_BANDWIDTH * self.gigabytes_a_second * 1000 / self.megahertz


_GEN9 = Device(
    name="UHD Graphics 620",
    subslices=3,
    cache_banks=4,
    megahertz=1150,
    gigabytes_a_second=38.4,
    eus=8,
    eu_threads=7,
    barriers=32,
    local_memory=64 * _KIB,
    local_sizes=_POWERS_OF_TWO,
    port_bytes=64,
    has_local_port=False,
    sampler_lanes=4,
)
_GEN8 = replace(
    _GEN9,
    name="HD Graphics 5500",
    megahertz=950,
    gigabytes_a_second=25.6,
    barriers=16,
    local_sizes=_POWERS_OF_TWO[2:],
)
_GEN11 = replace(
    _GEN9,
    name="Iris Plus Graphics G7",
    subslices=8,
    cache_banks=8,
    megahertz=1100,
    gigabytes_a_second=59.7,
    has_local_port=True,
)
_XE_LP = replace(
    _GEN11,
    name="Iris Xe Graphics",
    subslices=6,
    megahertz=1300,
    gigabytes_a_second=68.3,
    eus=16,
    local_memory=128 * _KIB,
    port_bytes=128,
    sampler_lanes=8,
)
_XE_HPG = replace(
    _XE_LP,
    name="Arc A770",
    subslices=32,
    cache_banks=32,
    megahertz=2100,
    gigabytes_a_second=560,
    eu_threads=8,
)
_DEVICES = {
    "gen7.5": replace(_GEN8, name="HD Graphics 4600", subslices=2, megahertz=1200, eus=10),
    "gen8": _GEN8,
    "gen9": _GEN9,
    "gen9lp": replace(
        _GEN9, name="HD Graphics 505", cache_banks=2, megahertz=750, eus=6, eu_threads=6
    ),
    "gen11": _GEN11,
    "xe-lp": _XE_LP,
    "xe-hpg": _XE_HPG,
    "xe-lpg": replace(
        _XE_HPG,
        name="Core Ultra's Arc",
        subslices=8,
        cache_banks=8,
        megahertz=2250,
        gigabytes_a_second=119.5,
    ),
    "xe2": replace(
        _XE_HPG,
        name="Arc 140V",
        subslices=8,
        cache_banks=8,
        megahertz=1950,
        gigabytes_a_second=136.5,
        eus=8,
        local_sizes=tuple(size * _KIB for size in (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128)),
    ),
}


def device_of(target: Target) -> Device:
    return _DEVICES[target.name]
