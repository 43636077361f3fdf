"""Register allocation: linear scan, with spills until all fits."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of
from backend.isa.operands import VirtualRegister
from backend.isa.targets import Target
from backend.ra.intervals import LiveInterval, find_intervals
from backend.ra.linear_scan import Scan, scan
from backend.ra.operands import at_addresses, with_bases_in_a0
from backend.ra.placement import Placement
from backend.ra.spilling import Spiller


@dataclass(frozen=True, slots=True)
class Allocation:
    executable: Executable
    placements: tuple[Placement, ...]
    spilled: Mapping[VirtualRegister, int]  # the registers that live in scratch, and where


@dataclass(frozen=True, slots=True)
class Peak:
    """Where the selected code needs the most registers."""

    registers: int
    instruction: Instruction


def find_peak(selected: Executable) -> Peak:
    instructions = instructions_of(selected.code)
    changes = [0] * (len(instructions) + 1)
    for interval in find_intervals(selected.code):
        changes[max(interval.first, 0)] += interval.register.size
        changes[interval.last + 1] -= interval.register.size
    totals = list(itertools.accumulate(changes))
    most = max(totals)
    return Peak(-(-most // selected.target.grf_bytes), instructions[totals.index(most)])


def allocate_registers(
    selected: Executable, *, may_spill: bool, after_spilling: Callable[[Executable], Executable]
) -> Allocation | None:
    """Places the virtual registers by linear scan, with spills until everything fits.

    Needs legal code with real flags. Afterwards no virtual register is left. Returns None if the
    code does not fit and may not spill.
    """
    target = selected.target
    code = selected.code
    intervals = find_intervals(code)
    header = next(each.register for each in intervals if each.register.fixed_address == 0)
    spiller = Spiller(header, code, target)
    while (found := _place(intervals, target, spiller.copies)).evicted:
        if not may_spill:
            return None
        spilled = replace(selected, code=tuple(spiller.spill(code, found.evicted)))
        code = after_spilling(spilled).code
        intervals = find_intervals(code)

    address_of = found.addresses.__getitem__
    placed = tuple(i if isinstance(i, Label) else at_addresses(i, address_of, target) for i in code)
    assert selected.interface is not None
    interface = replace(selected.interface, scratch_memory=spiller.scratch_size)
    return Allocation(
        replace(selected, code=with_bases_in_a0(placed), interface=interface),
        tuple(_placement(each, address_of(each.register), target) for each in intervals),
        spiller.spilled,
    )


def _place(intervals: list[LiveInterval], target: Target, pinned: set[VirtualRegister]) -> Scan:
    """Where each wait costs an annotation, registers are reused later, unless room runs out."""
    size = target.grf_file_bytes
    if target.has_scoreboard:
        spread = scan(intervals, size, target, pinned, avoids_sends=True)
        if not spread.evicted:
            return spread
    return scan(intervals, size, target, pinned)


def _placement(interval: LiveInterval, address: int, target: Target) -> Placement:
    register = interval.register
    is_last_message = address >= target.grf_file_bytes - target.grf_bytes
    is_payload = register.fixed_address is not None and not is_last_message
    first = max(interval.first, 0)
    return Placement(
        register.name, address, register.size, first, interval.last, is_payload, register
    )
