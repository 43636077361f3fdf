"""Whether a virtual register still has its bytes, in allocated code."""

from collections.abc import Sequence

from backend.isa.instruction import Code
from backend.isa.operands import VirtualRegister
from backend.ra.intervals import Interval, cover_loops, innermost_loops
from backend.ra.placement import Placement


class Addresses:
    def __init__(self, code: Code, placements: Sequence[Placement]) -> None:
        self._loops = innermost_loops(code)
        self._placements = {each.register: each for each in placements}
        self._by_dword: dict[int, list[Placement]] = {}
        for placement in placements:
            for dword in _dwords(placement):
                self._by_dword.setdefault(dword, []).append(placement)

    def is_spilled(self, register: VirtualRegister) -> bool:
        return register not in self._placements and register.fixed_address is None

    def address(self, register: VirtualRegister, position: int) -> int | None:
        """After its last use, a register keeps its contents until another takes its place."""
        own = self._placements.get(register)
        if own is None or position < own.first:
            return None
        if position <= own.last:
            return own.address
        needed = Interval(register, own.first, position)
        cover_loops(needed, self._loops)
        loop = self._loops[position]
        end = needed.last if loop and loop.first > own.first else position - 1
        others = (other for dword in _dwords(own) for other in self._by_dword[dword])
        is_taken = any(o is not own and o.first <= end and o.last >= needed.first for o in others)
        return None if is_taken else own.address


def _dwords(placement: Placement) -> range:
    return range(placement.address // 4, -(-(placement.address + placement.size) // 4))
