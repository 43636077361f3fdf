"""Keep registers in scratch memory, with a short-lived copy at each mention.

All scratch messages ignore the mask and move whole registers. A write may leave lanes or bytes as
they were, so it too starts by fetching the old contents, unless nothing of them can matter.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from backend.base.errors import Error
from backend.base.provenance import Origin, derive
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.messages import Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL, Destination, Source, VirtualRegister
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.intervals import Interval
from backend.ra.linear_scan import scan
from backend.ra.operands import Mention, mentions, rebased, touched

_WHY_FILL_FIRST = "this write may leave some of it as it was, so that is fetched first"
_FILL_CHANNELS = 16  # as in Intel's compiler, whatever the size


class Spiller:
    def __init__(self, header: VirtualRegister, target: Target) -> None:
        self._target = target
        self._grf = target.grf_bytes
        self._header = header
        self.scratch_size = 0
        self.copies: set[VirtualRegister] = set()  # spilling one of these would gain nothing
        self.spilled: list[VirtualRegister] = []

    def spill(self, code: Code, victims: Mapping[Interval, Interval]) -> list[Instruction | Label]:
        """Each victim comes with the interval for which there was no room."""
        self._slots = self._assign_slots(list(victims))
        instructions = instructions_of(code)
        self._reasons = {
            victim.register: _why_spilled(victim, needy, instructions[max(needy.first, 0)])
            for victim, needy in victims.items()
        }
        self.spilled += self._slots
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

    def _assign_slots(self, victims: Sequence[Interval]) -> dict[VirtualRegister, int]:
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

        return [
            *before,
            rebased(instruction, move, self._target) if copies else instruction,
            *after,
        ]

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


def _why_spilled(victim: Interval, needy: Interval, at: Instruction) -> str:
    wanted = "it" if victim is needy else f"%{needy.register.name}"
    return (
        f"%{victim.register.name} lives in scratch: there was no room for {wanted}"
        f"{at.origin.at_line}, and it was among the values with the fewest uses for the time they "
        "still had to live"
    )
