"""Register allocation: flags, then registers, with spills until everything fits."""

import itertools
from dataclasses import dataclass, replace

from backend.base.provenance import derive
from backend.isa.executable import Executable
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.regions import extent
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from backend.ra.flags import allocate_flags, read_flags_before_end
from backend.ra.intervals import Interval, find_intervals
from backend.ra.linear_scan import scan
from backend.ra.operands import at_addresses, with_bases_in_a0
from backend.ra.placement import Placement
from backend.ra.spills import Spiller

FILE_BYTES = GRF_COUNT * GRF_BYTES
_WHY_PAUSE = "Intel's compiler never lets a two-register write follow math.fdiv or math.pow"


@dataclass(frozen=True, slots=True)
class Allocation:
    executable: Executable
    placements: tuple[Placement, ...]
    spilled: tuple[str, ...]  # the names of the registers that live in scratch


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
    return Peak(-(-max(totals) // GRF_BYTES), instructions[totals.index(max(totals))])


def allocate_registers(selected: Executable, *, may_spill: bool) -> Allocation | None:
    """None if the code does not fit and may not spill."""
    code = _with_pauses(read_flags_before_end(allocate_flags(selected.code)))
    intervals = find_intervals(code)
    spiller = Spiller(next(each.register for each in intervals if each.register.fixed_address == 0))
    while (found := scan(intervals, FILE_BYTES, spiller.copies)).evicted:
        if not may_spill:
            return None
        code = _with_pauses(spiller.spill(code, found.evicted))
        intervals = find_intervals(code)

    address_of = found.addresses.__getitem__
    placed = tuple(i if isinstance(i, Label) else at_addresses(i, address_of) for i in code)
    assert selected.interface is not None
    interface = replace(selected.interface, scratch_memory=spiller.scratch_size)
    return Allocation(
        replace(selected, code=with_bases_in_a0(placed), interface=interface),
        tuple(_placement(each, address_of(each.register)) for each in intervals),
        tuple(register.name for register in spiller.spilled),
    )


def _placement(interval: Interval, address: int) -> Placement:
    register = interval.register
    is_payload = register.fixed_address is not None and address < FILE_BYTES - GRF_BYTES
    first = max(interval.first, 0)
    return Placement(
        register.name, address, register.size, first, interval.last, is_payload, register
    )


def _with_pauses(code: Code) -> list[Instruction | Label]:
    result: list[Instruction | Label] = []
    previous: Instruction | None = None
    for item in code:
        if isinstance(item, Instruction):
            is_slow = previous and previous.function in (MathFunction.FDIV, MathFunction.POW)
            if previous and is_slow and item.dst and len(extent(item, "dst", item.dst)) > GRF_BYTES:
                origin = derive("pause_after_math", previous.origin, reason=_WHY_PAUSE)
                result.append(Instruction(Opcode.NOP, origin=origin))
            previous = item
        result.append(item)
    return result
