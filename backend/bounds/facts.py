"""What a kernel's branches say about its integers, on each edge and in each loop."""

from collections.abc import Iterator
from typing import NamedTuple

from backend.ir.analysis.flow import Dominance, Loop, innermost_loops, loops_left, predecessors
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, MIRRORED, Opcode
from backend.ir.passes.identities import resizes
from backend.ir.types import Family
from backend.ir.values import FALSE, TRUE, Constant, Register, Value

_OPPOSITES = {
    Opcode.EQ: Opcode.NE,
    Opcode.NE: Opcode.EQ,
    Opcode.LT: Opcode.GE,
    Opcode.GE: Opcode.LT,
    Opcode.GT: Opcode.LE,
    Opcode.LE: Opcode.GT,
}
_MAX_DEPTH = 8  # of && and ||


class BranchFact(NamedTuple):
    """`subject relation other` holds on the edge from `source` to `target`."""

    subject: Register
    relation: Opcode
    other: Value
    is_signed: bool
    source: int
    target: int


class Increment(NamedTuple):
    """What each round adds to a phi, or subtracts."""

    amount: Value
    is_subtracted: bool


class Limit(NamedTuple):
    """A loop goes on only while the fact holds. Its subject is the counter plus `lead`."""

    fact: BranchFact
    lead: int | None  # None for the counter's next value


class Facts:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.definitions = function.definitions()
        self.block_of = function.defining_blocks()
        self.predecessors = predecessors(function)
        self.dominance = Dominance(function)
        self._innermost = innermost_loops(function)
        self.loops = {loop.header: loop for loop in self._innermost if loop}
        self.is_reducible = all(
            self.dominance.dominates(loop.header, loop.latch) for loop in self.loops.values()
        )
        # A fact is also listed under what its subject is an extension or a truncation of.
        self.about: dict[Register, list[BranchFact]] = {}
        self._by_source: dict[int, list[BranchFact]] = {}
        for block in function.blocks:
            branch = block.terminator
            if not branch.sources:
                continue
            for target, holds in zip(branch.labels, (True, False), strict=False):
                for comparison in self._implied(branch.sources[0], holds):
                    self._add(BranchFact(*comparison, block.label, target))

    def _add(self, fact: BranchFact) -> None:
        self._by_source.setdefault(fact.source, []).append(fact)
        self.about.setdefault(fact.subject, []).append(fact)
        writer = self.definitions.get(fact.subject)
        if writer and resizes(writer) and isinstance(source := writer.sources[0], Register):
            self.about.setdefault(source, []).append(fact)

    def _implied(
        self, condition: Value, holds: bool, depth: int = 0
    ) -> Iterator[tuple[Register, Opcode, Value, bool]]:
        i = self.writer(condition)
        if i is None or depth == _MAX_DEPTH:
            return
        if i.opcode in COMPARISONS and i.type.is_integer:
            relation = i.opcode if holds else _OPPOSITES[i.opcode]
            left, right = i.sources
            is_signed = i.type.is_signed or relation in (Opcode.EQ, Opcode.NE)
            if isinstance(left, Register):
                yield left, relation, right, is_signed
            if isinstance(right, Register):
                yield right, MIRRORED[relation], left, is_signed
        elif i.opcode is Opcode.XOR and i.sources[1] == TRUE:
            yield from self._implied(i.sources[0], not holds, depth + 1)
        else:
            for part in _equal_parts(i, holds):
                yield from self._implied(part, holds, depth + 1)

    def writer(self, value: Value) -> Instruction | None:
        return self.definitions.get(value) if isinstance(value, Register) else None

    def depth(self, block: int) -> int:
        """The number of loops around it."""
        return len(loops_left(self._innermost[block], target=-1))

    def holds(self, fact: BranchFact, block: int, successor: int | None = None) -> bool:
        """Whether the fact holds in the block, or on its edge to that successor."""
        if fact.source == block and fact.target == successor:
            return True
        sources = self.predecessors[fact.target]
        is_only_way = all(s == fact.source or s >= fact.target for s in sources)
        is_only_way &= fact.source < fact.target and (self.is_reducible or len(sources) == 1)
        return is_only_way and self.dominance.dominates(fact.target, block)

    def update_of(self, phi: Instruction, loop: Loop) -> Instruction | None:
        """What makes the phi's value for the next round."""
        writer = self.writer(phi.sources[phi.labels.index(loop.latch)])
        while writer and writer.opcode is Opcode.MOV:
            writer = self.writer(writer.sources[0])
        return writer

    def increment_of(self, phi: Instruction, loop: Loop) -> Increment | None:
        update = self.update_of(phi, loop)
        if update is None or update.type.is_float:
            return None
        if update.opcode in (Opcode.ADD, Opcode.SUB) and update.sources[0] is phi.dst:
            return Increment(update.sources[1], update.opcode is Opcode.SUB)
        if update.opcode is Opcode.ADD and update.sources[1] is phi.dst:
            return Increment(update.sources[0], False)
        return None

    def limits_of(self, phi: Instruction, loop: Loop) -> Iterator[Limit]:
        """The loop's exit conditions that test this phi, which must have an increment."""
        update = self.update_of(phi, loop)
        for label in range(loop.header, loop.latch + 1):
            exits = [s for s in self.function.blocks[label].successors if s not in loop]
            if not exits or not self.dominance.dominates(label, loop.latch):
                continue
            for fact in (each for each in self._by_source.get(label, ()) if each.target in loop):
                writer = self.writer(fact.subject)
                if writer is phi:
                    yield Limit(fact, 0)
                elif writer is update:
                    yield Limit(fact, None)
                elif writer and writer.opcode is Opcode.ADD and writer.sources[0] is phi.dst:
                    lead = writer.sources[1]
                    if isinstance(lead, Constant):
                        yield Limit(fact, lead.signed)


def _equal_parts(i: Instruction, holds: bool) -> tuple[Value, ...]:
    """The conditions that must be as true, or as false, as the result."""
    if i.dst.family is not Family.BOOL:
        return ()
    if i.opcode is (Opcode.AND if holds else Opcode.OR) or i.opcode is Opcode.MOV:
        return i.sources
    if i.opcode is Opcode.SEL and holds and i.sources[2] == FALSE:
        return i.sources[:2]
    if i.opcode is Opcode.SEL and not holds and i.sources[1] == TRUE:
        return i.sources[::2]
    return ()
