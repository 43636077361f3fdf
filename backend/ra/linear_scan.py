"""Linear scan over a heap of bytes, as in GBE. It places registers, and slots in scratch."""

import heapq
from collections import deque
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cache

from backend.base.errors import Error
from backend.isa.operands import VirtualRegister
from backend.isa.targets import Target
from backend.ra.intervals import LiveInterval

_UNIT = 4  # the heap is a bit mask, with one bit for each dword
_SEND_DELAY = 16  # instructions, for which a send is taken to go on reading its payload


@dataclass(slots=True)
class Scan:
    addresses: dict[VirtualRegister, int] = field(default_factory=dict)
    # These found no room, each at the start of the interval that goes with it.
    evicted: dict[LiveInterval, LiveInterval] = field(default_factory=dict)


@cache
def _aligned_starts(alignment: int, units: int) -> int:
    return sum(1 << start for start in range(0, units, max(alignment // _UNIT, 1)))


def _mask(address: int, size: int) -> int:
    return (1 << -(-size // _UNIT)) - 1 << address // _UNIT


def _starts_of_runs(free: int, register: VirtualRegister, units: int) -> int:
    length = -(-register.size // _UNIT)
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        free &= free >> shift
        covered += shift
    return free & _aligned_starts(register.alignment, units)


def scan(
    intervals: Sequence[LiveInterval],
    size: int,
    target: Target,
    pinned: Container[VirtualRegister] = (),
    *,
    avoids_sends: bool = False,
) -> Scan:
    """`pinned` registers, and those with a fixed address, are never evicted.

    With `avoids_sends`, what a send has just read is taken last, since a write there must wait.
    """
    result = Scan()
    units = size // _UNIT
    free = (1 << units) - 1
    active: dict[LiveInterval, int] = {}  # with the mask of each
    endings: list[tuple[int, int, LiveInterval]] = []
    sent: deque[tuple[int, int]] = deque()  # the end and the mask of each that is free again
    for number, interval in enumerate(intervals):
        while endings and endings[0][0] < interval.first:
            ended = heapq.heappop(endings)[2]
            mask = active.pop(ended, 0)
            free |= mask
            if avoids_sends and ended.ends_in_send:
                sent.append((ended.last, mask))
        while sent and sent[0][0] + _SEND_DELAY < interval.first:
            sent.popleft()
        register = interval.register
        address = register.fixed_address
        if address is None:
            if not _starts_of_runs(free, register, units):
                victims = _cheapest_victims(interval, active, free, units, pinned)
                result.evicted |= dict.fromkeys(victims, interval)
                if interval in victims:
                    continue
                for victim in victims:
                    free |= active.pop(victim)
            idle = free
            for _, mask in sent:
                idle &= ~mask
            starts = _starts_of_runs(idle, register, units) or _starts_of_runs(
                free, register, units
            )
            # Scalars gather at the top, so that they do not break up room for vectors.
            chosen = starts if register.size < target.grf_bytes else starts & -starts
            address = (chosen.bit_length() - 1) * _UNIT
        result.addresses[register] = address
        active[interval] = _mask(address, register.size)
        free &= ~active[interval]
        heapq.heappush(endings, (interval.last, number, interval))
    return result


def _cheapest_victims(
    needy: LiveInterval,
    active: dict[LiveInterval, int],
    free: int,
    units: int,
    pinned: Container[VirtualRegister],
) -> list[LiveInterval]:
    """Evicting costs a message at each mention, and frees bytes for the rest of the interval."""

    def cost(interval: LiveInterval) -> float:
        return interval.weight / (interval.last - needy.first + 1)

    def is_evictable(interval: LiveInterval) -> bool:
        return interval.register.fixed_address is None and interval.register not in pinned

    passed: list[LiveInterval] = []
    for candidate in sorted(filter(is_evictable, (needy, *active)), key=cost):
        if candidate is needy:
            return [needy]
        passed.append(candidate)
        free |= active[candidate]
        if starts := _starts_of_runs(free, needy.register, units):
            window = _mask((starts.bit_length() - 1) * _UNIT, needy.register.size)
            return [each for each in passed if active[each] & window]
    raise Error("one instruction needs more registers than the kernel's arguments leave free")
