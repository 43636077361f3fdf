"""Register allocation: linear scan over a heap of bytes, as in GBE, with spills until all fits."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from backend.base.errors import Error
from backend.base.provenance import Origin, derive
from backend.isa.executable import Executable
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.messages import Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL, Destination, Source, VirtualRegister
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.intervals import LiveInterval, find_intervals
from backend.ra.operands import Mention, at_addresses, mentions, rebased, touched, with_bases_in_a0
from backend.ra.placement import Placement

_UNIT = 4  # the heap is a bit mask, with one bit for each dword

_WHY_FILL_FIRST = "this write may leave some of it as it was, so that is fetched first"
_FILL_CHANNELS = 16  # as in Intel's compiler, whatever the size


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
    spiller = Spiller(header, target)
    while (found := scan(intervals, target.grf_file_bytes, target, spiller.copies)).evicted:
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


def _placement(interval: LiveInterval, address: int, target: Target) -> Placement:
    register = interval.register
    is_last_message = address >= target.grf_file_bytes - target.grf_bytes
    is_payload = register.fixed_address is not None and not is_last_message
    first = max(interval.first, 0)
    return Placement(
        register.name, address, register.size, first, interval.last, is_payload, register
    )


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
) -> Scan:
    """`pinned` registers, and those with a fixed address, are never evicted."""
    result = Scan()
    units = size // _UNIT
    free = (1 << units) - 1
    active: dict[LiveInterval, int] = {}  # with the mask of each
    endings: list[tuple[int, int, LiveInterval]] = []
    for number, interval in enumerate(intervals):
        while endings and endings[0][0] < interval.first:
            free |= active.pop(heapq.heappop(endings)[2], 0)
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
            starts = _starts_of_runs(free, register, units)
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


class Spiller:
    """Keeps registers in scratch memory, with a short-lived copy at each mention.

    All scratch messages ignore the mask and move whole registers. A write may leave lanes or bytes
    as they were, so it too starts by fetching the old contents, unless nothing of them can matter.
    """

    def __init__(self, header: VirtualRegister, target: Target) -> None:
        self._target = target
        self._grf = target.grf_bytes
        self._header = header
        self.scratch_size = 0
        self.copies: set[VirtualRegister] = set()  # spilling one of these would gain nothing
        self.spilled: dict[VirtualRegister, int] = {}

    def spill(
        self, code: Code, victims: Mapping[LiveInterval, LiveInterval]
    ) -> list[Instruction | Label]:
        """Each victim comes with the interval for which there was no room."""
        self._slots = self._assign_slots(list(victims))
        instructions = instructions_of(code)
        self._reasons = {
            victim.register: _why_spilled(victim, needy, instructions[max(needy.first, 0)])
            for victim, needy in victims.items()
        }
        self.spilled |= self._slots
        # Lanes that have left a loop still need what earlier rounds wrote.
        self._revisited = {victim.register for victim in victims if victim.crosses_loop}
        self._writes: dict[tuple[VirtualRegister, int], int] = defaultdict(int)
        for instruction in instructions:
            for mention in mentions(instruction):
                if mention.writes and mention.register in self._slots:
                    for number in self._registers_touched(instruction, mention):
                        self._writes[mention.register, number] += 1
        expanded = ([item] if isinstance(item, Label) else self._expand(item) for item in code)
        return list(itertools.chain.from_iterable(expanded))

    def _registers_touched(self, instruction: Instruction, mention: Mention) -> range:
        span = touched(instruction, mention, self._target)
        return range(span.start // self._grf, -(-span.stop // self._grf))

    def _assign_slots(self, victims: Sequence[LiveInterval]) -> dict[VirtualRegister, int]:
        """Scratch is one more heap: registers that are never live together share a slot."""
        slots = {}
        for victim in victims:
            size = victim.register.size + -victim.register.size % self._grf
            slots[victim.register] = replace(victim, register=VirtualRegister("", size, self._grf))
        start = self.scratch_size
        limit = self._target.max_spill_bytes
        intervals = sorted(slots.values(), key=lambda slot: slot.first)
        found = scan(intervals, limit - start, self._target)
        if found.evicted:
            raise Error(f"the spills need more than {limit >> 10} KiB for each thread")
        self.scratch_size += max(at + slot.size for slot, at in found.addresses.items())
        return {register: start + found.addresses[s.register] for register, s in slots.items()}

    def _expand(self, instruction: Instruction) -> list[Instruction]:
        read: dict[VirtualRegister, set[int]] = defaultdict(set)
        written: dict[VirtualRegister, set[int]] = defaultdict(set)
        for mention in mentions(instruction):
            if mention.register in self._slots:
                numbers = self._registers_touched(instruction, mention)
                (written if mention.writes else read)[mention.register].update(numbers)
        before: list[Instruction] = []
        after: list[Instruction] = []
        copies: dict[VirtualRegister, tuple[VirtualRegister, int]] = {}
        for register in dict.fromkeys([*read, *written]):
            numbers_used = read[register] | written[register]
            first = min(numbers_used)
            count = max(numbers_used) - min(numbers_used) + 1
            copy = VirtualRegister(register.name, count * self._grf, self._grf)
            self.copies.add(copy)
            copies[register] = copy, first * self._grf
            kept = {n for n in written[register] if self._keeps_old(instruction, register, n)}
            slot = self._slots[register] + first * self._grf
            reason = self._reasons[register]
            why_fill = reason if read[register] else f"{reason}; {_WHY_FILL_FIRST}"
            fill = derive("fill", instruction.origin, reason=why_fill)
            spill = derive("spill", instruction.origin, reason=reason)
            filled = [(number - first) * self._grf for number in sorted(read[register] | kept)]
            spilled = [(number - first) * self._grf for number in sorted(written[register])]
            before += self._transfers(Kind.SCRATCH_READ, copy, slot, filled, fill)
            after += self._transfers(Kind.SCRATCH_WRITE, copy, slot, spilled, spill)

        def move(register: VirtualRegister, offset: int) -> tuple[VirtualRegister, int]:
            copy, start = copies.get(register, (register, 0))
            return copy, offset - start

        moved = rebased(instruction, move, self._target) if copies else instruction
        return [*before, moved, *after]

    def _keeps_old(self, instruction: Instruction, register: VirtualRegister, number: int) -> bool:
        is_only_write = self._writes[register, number] == 1 and register not in self._revisited
        is_partial = instruction.predicate is not None and instruction.opcode is not Opcode.SEL
        return is_partial or not is_only_write

    def _transfers(
        self, kind: Kind, copy: VirtualRegister, slot: int, offsets: list[int], origin: Origin
    ) -> Iterator[Instruction]:
        while offsets:
            start = offsets.pop(0)
            size = 2 * self._grf if offsets[:1] == [start + self._grf] else self._grf
            del offsets[: size // self._grf - 1]
            header = Source(self._header, Type.UD)
            data = Source(copy, Type.UD, start // 4)
            reply = Destination(copy, Type.UD, start // 4)
            message = Message(kind, element_size=size, scratch_offset=slot + start)
            yield Instruction(
                Opcode.SEND if kind.reads else Opcode.SENDS,
                _FILL_CHANNELS if kind.reads else size // 4,
                reply if kind.reads else Destination(NULL, Type.UD),
                (header,) if kind.reads else (header, data),
                no_mask=True,
                descriptors=self._target.messages.encode(message),
                origin=replace(origin),  # each instruction has an identity of its own
            )


def _why_spilled(victim: LiveInterval, needy: LiveInterval, at: Instruction) -> str:
    wanted = "it" if victim is needy else f"%{needy.register.name}"
    return (
        f"%{victim.register.name} lives in scratch: there was no room for {wanted}"
        f"{at.origin.at_line}, and it was among the values with the fewest uses for the time they "
        "still had to live"
    )
