"""Which values are in the register file at each instruction."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from backend.isa.instruction import Instruction
from backend.isa.operands import Immediate
from backend.isa.regions import base_address
from backend.ra.placement import Placement
from gbetui.document.homes import registers_of
from gbetui.document.operands import accesses

_BUCKET = 32  # instructions; a look-up reads one bucket, however long the code is


class Occupancy:
    """`pressure` counts, for each instruction, the registers that hold some live value."""

    def __init__(self, placements: Sequence[Placement], length: int) -> None:
        self._buckets: dict[int, list[Placement]] = defaultdict(list)
        changes = [0] * (length + 1)
        taken_until: dict[int, int] = {}
        for placement in sorted(placements, key=lambda each: each.first):
            for bucket in range(placement.first // _BUCKET, placement.last // _BUCKET + 1):
                self._buckets[bucket].append(placement)
            for number in registers_of(placement):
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
        for name, _, addresses in accesses(instruction):
            operand = operands[name]
            assert not isinstance(operand, Immediate)
            start = min(addresses, default=base_address(operand))  # a send's length may be in a0
            there = [each for each in live if each.address <= start < each.address + each.size]
            if there:
                values[name] = there[-1 if name == "dst" else 0]
        return values
