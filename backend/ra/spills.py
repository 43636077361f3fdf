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
from backend.isa.targets import GEN9, GRF_BYTES
from backend.isa.types import Type
from backend.ra.intervals import Interval
from backend.ra.linear_scan import scan
from backend.ra.operands import mentions, rebased, touched

MAX_SCRATCH_BYTES = 128 << 10  # the reach of the offset in a scratch message
_FILL_CHANNELS = 16  # as in Intel's compiler, whatever the size
_MESSAGE_BYTES = 2 * GRF_BYTES


def _whole_registers(start: int, stop: int) -> range:
    return range(start // GRF_BYTES, -(-stop // GRF_BYTES))


class Spiller:
    def __init__(self, header: VirtualRegister) -> None:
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
                    span = touched(instruction, mention)
                    for number in _whole_registers(span.start, span.stop):
                        self._writes[mention.register, number] += 1
        expanded = ([item] if isinstance(item, Label) else self._expand(item) for item in code)
        return list(itertools.chain.from_iterable(expanded))

    def _assign_slots(self, victims: Sequence[Interval]) -> dict[VirtualRegister, int]:
        """Scratch is one more heap: registers that are never live together share a slot."""
        slots = {
            victim.register: replace(
                victim, register=VirtualRegister("", victim.register.size, GRF_BYTES)
            )
            for victim in victims
        }
        for slot in slots.values():
            size = len(_whole_registers(0, slot.register.size)) * GRF_BYTES
            slot.register = replace(slot.register, size=size)
        start = self.scratch_size
        found = scan(sorted(slots.values(), key=lambda slot: slot.first), MAX_SCRATCH_BYTES - start)
        if found.evicted:
            raise Error(f"the spills need more than {MAX_SCRATCH_BYTES >> 10} KiB for each thread")
        self.scratch_size += max(at + slot.size for slot, at in found.addresses.items())
        return {register: start + found.addresses[s.register] for register, s in slots.items()}

    def _expand(self, instruction: Instruction) -> list[Instruction]:
        read: dict[VirtualRegister, set[int]] = defaultdict(set)
        written: dict[VirtualRegister, set[int]] = defaultdict(set)
        for mention in mentions(instruction):
            if mention.register in self._slots:
                span = touched(instruction, mention)
                numbers = _whole_registers(span.start, span.stop)
                (written if mention.writes else read)[mention.register].update(numbers)
        before: list[Instruction] = []
        after: list[Instruction] = []
        copies: dict[VirtualRegister, tuple[VirtualRegister, int]] = {}
        for register in dict.fromkeys([*read, *written]):
            numbers_used = read[register] | written[register]
            first = min(numbers_used)
            count = max(numbers_used) - min(numbers_used) + 1
            copy = VirtualRegister(register.name, count * GRF_BYTES, GRF_BYTES)
            self.copies.add(copy)
            copies[register] = copy, first * GRF_BYTES
            kept = {n for n in written[register] if self._keeps_old(instruction, register, n)}
            slot = self._slots[register] + first * GRF_BYTES
            reason = self._reasons[register]
            keeps = "; this write may leave some of it as it was, so that is fetched first"
            fill = derive("fill", instruction.origin, reason=reason + keeps * (not read[register]))
            spill = derive("spill", instruction.origin, reason=reason)
            before += self._transfers(
                Kind.SCRATCH_READ, copy, slot, _from(first, read[register] | kept), fill
            )
            after += self._transfers(
                Kind.SCRATCH_WRITE, copy, slot, _from(first, written[register]), spill
            )

        def move(register: VirtualRegister, offset: int) -> tuple[VirtualRegister, int]:
            copy, start = copies.get(register, (register, 0))
            return copy, offset - start

        return [*before, rebased(instruction, move) if copies else instruction, *after]

    def _keeps_old(self, instruction: Instruction, register: VirtualRegister, number: int) -> bool:
        is_only_write = self._writes[register, number] == 1 and register not in self._revisited
        is_partial = instruction.predicate is not None and instruction.opcode is not Opcode.SEL
        return is_partial or not is_only_write

    def _transfers(
        self, kind: Kind, copy: VirtualRegister, slot: int, offsets: list[int], origin: Origin
    ) -> Iterator[Instruction]:
        while offsets:
            start = offsets.pop(0)
            size = _MESSAGE_BYTES if offsets[:1] == [start + GRF_BYTES] else GRF_BYTES
            del offsets[: size // GRF_BYTES - 1]
            header = Source(self._header, Type.UD)
            data = Source(copy, Type.UD, start // 4)
            message = Message(kind, element_size=size, scratch_offset=slot + start)
            yield Instruction(
                Opcode.SEND if kind.reads else Opcode.SENDS,
                _FILL_CHANNELS if kind.reads else size // 4,
                Destination(copy, Type.UD, start // 4)
                if kind.reads
                else Destination(NULL, Type.UD),
                (header,) if kind.reads else (header, data),
                no_mask=True,
                descriptors=GEN9.messages.encode(message),
                origin=replace(origin),  # each instruction has an identity of its own
            )


def _why_spilled(victim: Interval, needy: Interval, at: Instruction) -> str:
    wanted = "it" if victim is needy else f"%{needy.register.name}"
    return (
        f"%{victim.register.name} lives in scratch: there was no room for {wanted}"
        f"{at.origin.at_line}, and it was among the values with the fewest uses for the time they "
        "still had to live"
    )


def _from(first: int, numbers: set[int]) -> list[int]:
    return [(number - first) * GRF_BYTES for number in sorted(numbers)]
