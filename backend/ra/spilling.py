"""Spills: the registers that found no room live in scratch memory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from backend.base.errors import Error
from backend.base.provenance import derive
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Source, VirtualRegister
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.intervals import LiveInterval
from backend.ra.linear_scan import scan
from backend.ra.operands import Mention, mentions, rebased, touched
from backend.ra.scratch import Scratch, scratch_of, writes_a0

_WHY_FILL_FIRST = "this write may leave some of it as it was, so that is fetched first"


class Spiller:
    """Keeps registers in scratch memory, with a short-lived copy at each mention.

    All scratch messages ignore the mask and move whole registers. A write may leave lanes or bytes
    as they were, so it too starts by fetching the old contents, unless nothing of them can matter.
    """

    def __init__(self, header: VirtualRegister, code: Code, target: Target) -> None:
        self._target = target
        self._grf = target.grf_bytes
        self._header = header
        self._code = code
        self.scratch_size = 0
        self.copies: set[VirtualRegister] = set()  # spilling one of these would gain nothing
        self.spilled: dict[VirtualRegister, int] = {}

    @cached_property
    def _scratch(self) -> Scratch:
        return scratch_of(self._header, self._code, self._target)

    def spill(self, code: Code, victims: Mapping[LiveInterval, LiveInterval]) -> Code:
        """Each victim comes with the interval for which there was no room."""
        is_first_round = not self.spilled
        self.copies.update(self._scratch.own_registers)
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
        result: list[Instruction | Label] = []
        for item in code:
            if isinstance(item, Label):
                result.append(item)
                continue
            fills, moved, spills = self._expand(item)
            start = len(result)
            while fills and writes_a0(fills[0]) and writes_a0(result[start - 1]):
                start -= 1  # these fills need a0, and this instruction reads what is there now
            result[start:start] = fills
            result += (moved, *spills)
        return self._scratch.set_up(result) if is_first_round else result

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

    def _expand(
        self, instruction: Instruction
    ) -> tuple[list[Instruction], Instruction, list[Instruction]]:
        """The fills, the instruction on its copies, and the spills."""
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
            room = self._scratch.header_bytes if written[register] else 0
            start = first * self._grf - room  # of the copy, counted in the register
            copy = VirtualRegister(register.name, room + count * self._grf, self._grf)
            self.copies.add(copy)
            copies[register] = copy, start
            kept = {n for n in written[register] if self._keeps_old(instruction, register, n)}
            slot = self._slots[register] + start
            reason = self._reasons[register]
            why_fill = reason if read[register] else f"{reason}; {_WHY_FILL_FIRST}"
            fill = derive("fill", instruction.origin, reason=why_fill)
            spill = derive("spill", instruction.origin, reason=reason)
            for at, size in self._runs(read[register] | kept, start):
                before += self._scratch.fill(
                    Destination(copy, Type.UD, at // 4), size, slot + at, fill
                )
            for at, size in self._runs(written[register], start):
                after += self._scratch.spill(Source(copy, Type.UD, at // 4), size, slot + at, spill)
        for messages in filter(None, (before, after)):
            messages[:0] = self._scratch.select(messages[0].origin)

        def move(register: VirtualRegister, offset: int) -> tuple[VirtualRegister, int]:
            copy, start = copies.get(register, (register, 0))
            return copy, offset - start

        moved = rebased(instruction, move, self._target) if copies else instruction
        return before, moved, after

    def _keeps_old(self, instruction: Instruction, register: VirtualRegister, number: int) -> bool:
        is_only_write = self._writes[register, number] == 1 and register not in self._revisited
        is_partial = instruction.predicate is not None and instruction.opcode is not Opcode.SEL
        return is_partial or not is_only_write

    def _runs(self, numbers: set[int], start: int) -> Iterator[tuple[int, int]]:
        """Those registers in ones and twos, lowest first: their bytes past `start`, and size."""
        left = sorted(numbers)
        while left:
            count = 2 if left[1:2] == [left[0] + 1] else 1
            yield left[0] * self._grf - start, count * self._grf
            del left[:count]


def _why_spilled(victim: LiveInterval, needy: LiveInterval, at: Instruction) -> str:
    wanted = "it" if victim is needy else f"%{needy.register.name}"
    return (
        f"%{victim.register.name} lives in scratch: there was no room for {wanted}"
        f"{at.origin.at_line}, and it was among the values with the fewest uses for the time they "
        "still had to live"
    )
