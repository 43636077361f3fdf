"""Which values are in the register file at each instruction."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

from backend.abi.interface import KernelInterface
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of, label_positions
from backend.isa.operands import Immediate
from backend.isa.regions import base_address
from backend.isa.targets import Target
from backend.ra.placement import Placement
from gbetui.document.registers import accesses, registers_of

REQUEST = "payload address"  # the name of a value that has no virtual register
_BUCKET = 32  # instructions; a look-up reads one bucket, however long the code is


class Occupancy:
    """`pressure` counts, for each instruction, the registers that hold some live value."""

    def __init__(self, placements: Sequence[Placement], length: int, target: Target) -> None:
        self._target = target
        self._buckets: dict[int, list[Placement]] = defaultdict(list)
        changes = [0] * (length + 1)
        taken_until: dict[int, int] = {}
        for placement in sorted(placements, key=lambda each: each.first):
            for bucket in range(placement.first // _BUCKET, placement.last // _BUCKET + 1):
                self._buckets[bucket].append(placement)
            for number in registers_of(placement, target):
                start = max(placement.first, taken_until.get(number, 0))
                stop = min(placement.last + 1, length)
                if start < stop:
                    changes[start] += 1
                    changes[stop] -= 1
                    taken_until[number] = stop
        self.pressure = [*accumulate(changes[:length])]
        self.peak = max(self.pressure, default=0)
        self.peak_position = self.pressure.index(self.peak) if length else 0

    def live_at(self, position: int) -> list[Placement]:
        """The oldest first."""
        near = self._buckets.get(position // _BUCKET, ())
        return [each for each in near if each.first <= position <= each.last]

    def operand_values(self, instruction: Instruction, position: int) -> dict[str, Placement]:
        """A result may take the place of a source that dies here, so there age decides."""
        live = self.live_at(position)
        values = {}
        operands = dict(instruction.operands())
        for name, _, addresses in accesses(instruction, self._target):
            operand = operands[name]
            assert not isinstance(operand, Immediate)
            # A send whose length is in a0 has no known addresses.
            start = min(addresses, default=base_address(operand, self._target))
            there = [each for each in live if each.address <= start < each.address + each.size]
            if there:
                values[name] = there[-1 if name == "dst" else 0]
        return values


def with_request(placements: Sequence[Placement], executable: Executable) -> list[Placement]:
    """While a thread loads its payload, the register kept for its last message holds addresses."""
    from backend.select.prologue import first_with_payload  # Gen code opens without the compiler

    start = first_with_payload(instructions_of(executable.code))
    split = []
    for each in placements:
        if each.first < start and not each.is_payload:
            split.append(Placement(REQUEST, each.address, each.size, each.first, start - 1))
            each = replace(each, first=start)
        split.append(each)
    return split


def apparent_placements(executable: Executable) -> list[Placement]:
    """Live ranges for code that was not compiled here, read off its listing.

    A register is live from a write to the last read before the next write, and around a loop.
    A value is named after the opcode that wrote it, or after its part of the payload.
    """
    code = executable.code
    target = executable.target
    size = target.grf_bytes
    payload = _payload_names(executable.interface, target) if executable.interface else {}
    labels = label_positions(code)
    held: dict[int, list[Placement]] = defaultdict(list)  # by register, in order
    for position, instruction in enumerate(instructions_of(code)):
        for name, _, addresses in accesses(instruction, target):
            for number, is_whole in _coverage(addresses, target):
                start = number * size
                values = held[number]
                if name == "dst" and (not values or (is_whole and not instruction.predicate)):
                    mnemonic = instruction.opcode.mnemonic
                    values.append(Placement(mnemonic, start, size, position, position))
                elif values:
                    values[-1] = replace(values[-1], last=position)
                else:
                    content = payload.get(number, "in")
                    values.append(Placement(content, start, size, 0, position, True))
        for label in (instruction.jip, instruction.uip):
            if isinstance(label, Label) and labels.get(label, position) < position:
                _extend_around_loop(held.values(), labels[label], position)
    return _merged([value for values in held.values() for value in values])


def _extend_around_loop(registers: Iterable[list[Placement]], top: int, bottom: int) -> None:
    """A register that a loop reads before it writes it is still live at the loop's branch."""
    for values in registers:
        count = bisect_left(values, top, key=lambda value: -1 if value.is_payload else value.first)
        if count and values[count - 1].last >= top:
            values[-1] = replace(values[-1], last=bottom)


def first_writes(instructions: Sequence[Instruction], target: Target) -> dict[int, int]:
    """By the address of each byte, the first position in the listing that writes it."""
    positions: dict[int, int] = {}
    seen: set[frozenset[int]] = set()
    for position, instruction in enumerate(instructions):
        for name, _, addresses in accesses(instruction, target):
            if name == "dst" and addresses not in seen:
                seen.add(addresses)
                positions |= dict.fromkeys((a for a in addresses if a not in positions), position)
    return positions


@lru_cache(maxsize=4096)
def _coverage(addresses: frozenset[int], target: Target) -> list[tuple[int, bool]]:
    """Each register that is touched, and whether all of it is."""
    counts = Counter(address // target.grf_bytes for address in addresses)
    return [(r, n == target.grf_bytes) for r, n in counts.items() if r < target.grf_count]


def _merged(placements: list[Placement]) -> list[Placement]:
    """Neighbouring registers that are written and last read together hold one value."""
    merged: list[Placement] = []
    for each in sorted(placements, key=lambda p: (p.first, p.last, p.address)):
        last = merged[-1] if merged and not each.is_payload else None
        if last and each == replace(last, address=last.address + last.size, size=each.size):
            merged[-1] = replace(last, size=last.size + each.size)
        else:
            merged.append(each)
    return merged


def _payload_names(interface: KernelInterface, target: Target) -> dict[int, str]:
    names = {0: "header"}
    for dimension, axis in enumerate("xyz"[: target.local_id_count(interface)]):
        start = target.local_id_register(interface.simd, dimension)
        stop = target.local_id_register(interface.simd, dimension + 1)
        names |= dict.fromkeys(range(start, stop), f"lid.{axis}")
    for field in interface.payload:
        names[target.cross_thread_address(interface, field.offset) // target.grf_bytes] = "args"
    return names
