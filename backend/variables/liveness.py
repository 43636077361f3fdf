"""What the registers still hold at an instruction, before and after allocation."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from backend.ir.analysis.divergence import divergence_of
from backend.ir.analysis.flow import predecessors
from backend.ir.instruction import Instruction
from backend.ir.values import Constant, Register, Value
from backend.isa.instruction import Code
from backend.isa.operands import VirtualRegister
from backend.ra.intervals import LiveInterval, cover_loops, find_intervals, innermost_loops
from backend.ra.placement import Placement
from backend.select.dag import Point
from backend.select.selection import Selection


class LiveValues:
    """Whether a value of the SSA form still lies in its register.

    Leaving SSA lets several values take turns in one register. A value is there at some point if,
    on every way to that point, it was the last to be written.
    """

    def __init__(self, selection: Selection) -> None:
        self._function = selection.function
        self._written = selection.written
        self._names = self._function.merged_names
        self._predecessors = predecessors(self._function)
        self._waiting_since = divergence_of(self._function).waiting_since
        self._kept = {i.origin for i in self._function.instructions()}
        self._known: dict[tuple[Value, int], bool] = {}
        # By register and block. A copy that merging removed has the next instruction's position.
        self._writes: dict[Register, dict[int, list[tuple[int, Instruction]]]] = {}
        assert self._function.before_merging is not None
        for block in self._function.before_merging.blocks:
            position = 0
            for i in block.instructions:
                for dst in i.dsts:
                    by_block = self._writes.setdefault(self._names[dst], {})
                    by_block.setdefault(block.label, []).append((position, i))
                if not self._was_removed(i):
                    position += 1

    def _was_removed(self, i: Instruction) -> bool:
        return i.origin not in self._kept

    def holder(self, value: Register, point: Point) -> Register | None:
        """The register with the value, just before that point."""
        register = self._names.get(value)
        if register is None or register in self._function.inputs:
            return register
        found = self._look_back(register, value, *point)
        if not isinstance(found, bool):
            key = found, point[0]
            if key not in self._known:
                self._known[key] = self._is_there_on_entry(register, *key)
            found = self._known[key]
        return register if found else None

    def _look_back(self, register: Register, value: Value, block: int, end: int) -> Value | bool:
        """The verdict, or else the value that must be there when the block starts."""
        for position, i in reversed(self._writes.get(register, {}).get(block, ())):
            if self._was_removed(i):
                value = i.sources[0] if position <= end and value is i.dst else value
                if isinstance(value, Constant):  # which an earlier copy had put there
                    return True
            elif position < end:
                return value in i.dsts and (block, position) in self._written
        return value

    def _is_there_on_entry(self, register: Register, value: Value, block: int) -> bool:
        pending = [(value, block)]
        seen = {(value, block)}
        while pending:
            value, block = pending.pop()
            if block == 0 or self._changes_while_lanes_wait(register, block):
                return False
            for source in self._predecessors[block]:
                end = len(self._function.blocks[source].instructions)
                found = self._look_back(register, value, source, end)
                if found is False:
                    return False
                if found is not True and (found, source) not in seen:
                    seen.add((found, source))
                    pending.append((found, source))
        return True

    def _changes_while_lanes_wait(self, register: Register, block: int) -> bool:
        """All lanes share a uniform register, so those that still run can change it."""
        if register not in self._function.uniforms:
            return False
        writers = list(self._writes[register])
        since = bisect_left(writers, self._waiting_since.get(block, block))
        return any(
            not self._was_removed(i)
            for label in writers[since : bisect_left(writers, block)]
            for _, i in self._writes[register][label]
        )


class LiveAddresses:
    """Whether a virtual register still has its bytes, in the register file or in scratch."""

    def __init__(self, code: Code, placements: Sequence[Placement]) -> None:
        self._loops = innermost_loops(code)
        self._placements = {each.register: each for each in placements}
        self._by_dword: dict[int, list[Placement]] = {}
        for placement in placements:
            for dword in _dwords(placement):
                self._by_dword.setdefault(dword, []).append(placement)

    def address(self, register: VirtualRegister, position: int) -> int | None:
        """After its last use, a register keeps its contents until another takes its place."""
        own = self._placements.get(register)
        if own is None or position < own.first:
            return None
        if position <= own.last:
            return own.address
        needed = LiveInterval(register, own.first, position)
        cover_loops(needed, self._loops)
        loop = self._loops[position]
        end = needed.last if loop and loop.first > own.first else position - 1
        others = (other for dword in _dwords(own) for other in self._by_dword[dword])
        is_taken = any(o is not own and o.first <= end and o.last >= needed.first for o in others)
        return None if is_taken else own.address


def scratch_placements(selected: Code, slots: Mapping[VirtualRegister, int]) -> list[Placement]:
    """Those of the spilled registers. Their positions count the selected instructions."""
    placements = []
    for interval in find_intervals(selected) if slots else ():
        if (register := interval.register) in slots:
            place = register.name, slots[register], register.size
            placements.append(Placement(*place, interval.first, interval.last, register=register))
    return placements


def _dwords(placement: Placement) -> range:
    return range(placement.address // 4, -(-(placement.address + placement.size) // 4))
