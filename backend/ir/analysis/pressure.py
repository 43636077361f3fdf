"""An estimate of the bytes of registers in use at each instruction, for functions in SSA form.

Passes that make values live longer ask here first, so that they do not cause a spill. It counts as
the allocator does: from a value's write to its last read, and through each loop that this enters.
"""

import itertools
from collections.abc import Iterator, Mapping, Set

from backend.ir.analysis.flow import innermost_loops, loops_left
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register


def _last_of(register: Register, merged: Mapping[Register, Register]) -> Register:
    while register in merged:
        register = merged[register]
    return register


class Pressure:
    """Positions count the function's instructions."""

    def __init__(self, function: Function, uniforms: Set[Register]) -> None:
        self._uniforms = uniforms
        self._grf_bytes = function.target.grf_bytes
        # The rest of the file is left for the payload, for selection's temporaries, and for gaps.
        self._budget = function.target.grf_file_bytes * 3 // 4
        self._lanes = function.required_simd or max(function.target.compiled_widths)
        self.slot_size = 4 * self._lanes  # of one component of a message
        self.positions = {i: position for position, i in enumerate(function.instructions())}
        self.ends = [self.positions[block.terminator] for block in function.blocks]
        self.last_reads: dict[Register, int] = {}
        self._find_last_reads(function)

        changes = [0] * (len(self.positions) + 1)
        for first, last, size in self._spans(function):
            changes[first] += size
            changes[last + 1] -= size
        self.profile = list(itertools.accumulate(changes))

    def _spans(self, function: Function) -> Iterator[tuple[int, int, int]]:
        """A phi and the sources that will share its register count once, with no gaps."""
        yield from ((0, self.last_reads.get(r, 0), self.size(r)) for r in function.inputs)
        spans = {
            i.dst: (position, self.last_read(i), self.result_size(i))
            for i, position in self.positions.items()
            if i.dsts
        }
        merged: dict[Register, Register] = {}  # each with the phi that it shares a register with
        for block in function.blocks:
            phis = block.phis
            results = {phi.dst for phi in phis}
            for phi in phis:
                own = _last_of(phi.dst, merged)
                first, last, size = spans[own]
                ends = [self.ends[label] for label in phi.labels]
                first = min(first, *ends)
                last = max(last, *ends)
                for source in self._yielding_sources(phi):
                    other = _last_of(source, merged)
                    is_free = other in spans and other is not own and other not in results
                    if is_free and spans[other][2] == size:
                        start, stop, _ = spans.pop(other)
                        first = min(first, start)
                        last = max(last, stop)
                        merged[other] = own
                spans[own] = first, last, size
        yield from spans.values()

    def _yielding_sources(self, phi: Instruction) -> Iterator[Register]:
        """The sources that a loop carries round, or that nothing reads after the phi."""
        for label, source in phi.incoming.items():
            if isinstance(source, Register):
                end = self.ends[label]
                if end > self.positions[phi] or self.last_reads[source] <= end:
                    yield source

    def _find_last_reads(self, function: Function) -> None:
        loops = innermost_loops(function)
        defined_in = function.defining_blocks()
        for block in function.blocks:
            for i in block.instructions:
                for index, source in enumerate(i.sources):
                    if isinstance(source, Register):
                        label = block.label
                        position = self.positions[i]
                        if i.opcode is Opcode.PHI:
                            label = i.labels[index]
                            position = self.ends[i.labels[index]]
                        if entered := loops_left(loops[label], defined_in.get(source, 0)):
                            position = self.ends[entered[-1].latch]
                        if position > self.last_reads.get(source, -1):
                            self.last_reads[source] = position

    def size(self, register: Register) -> int:
        if register in self._uniforms:
            return max(register.family.size, 4)
        return max(register.family, Family.WORD) // 8 * self._lanes

    def result_size(self, i: Instruction) -> int:
        if i.access is None or i.access.is_block or i.access.is_sub_group:
            return sum(map(self.size, i.dsts))
        # A reply has whole registers for each component, with a dword for each lane.
        return sum(self._grf_bytes if dst in self._uniforms else self.slot_size for dst in i.dsts)

    def last_read(self, i: Instruction) -> int:
        """The last read of any of its results, which share their registers."""
        return max(self.last_reads.get(dst, self.positions[i]) for dst in i.dsts)

    def room(self, first: int, end: int) -> int:
        return self._budget - max(self.profile[first:end], default=0)

    def take(self, first: int, end: int, size: int) -> None:
        self.profile[first:end] = [used + size for used in self.profile[first:end]]

    def reserve(self, *stretches: tuple[int, int, int]) -> bool:
        """Take each size from its first position up to its end, if there is room for all."""
        for stretch in stretches:
            self.take(*stretch)
        if all(self.room(first, end) >= 0 for first, end, _ in stretches):
            return True
        for first, end, size in stretches:
            self.take(first, end, -size)
        return False
