"""Expressions for the IR's values in all their bits, at some instruction of the Gen code.

A value that the code computes is read from its register, or from a copy in a slot if the register
may be taken by then. Any other is computed again from its sources.
A loop's phi that the code lacks gets a slot too, which holds its distance from its first value.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from backend.bounds.expressions import Expressions, Unavailable, computed, is_scaling, size_of
from backend.bounds.facts import Facts
from backend.bounds.intervals import Interval, joined
from backend.bounds.places import Copy, GenMap
from backend.bounds.ranges import Ranges
from backend.ir.analysis.flow import Loop
from backend.ir.function import replacements_of
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Constant, Register, Value
from backend.isa.bounds import REGISTER, SLOT, Assignment, BoundsChecks, Check

MAX_PARTS = 100  # of the expressions that the simulator computes in one go

When = Literal["before", "if_taken", "after"]  # the fields of `BoundsChecks` that hold assignments


class PassHistory(NamedTuple):
    """What the passes made of the kernel's values."""

    definitions: Mapping[Register, Instruction]  # each as it first was
    stand_ins: Sequence[Mapping[Register, Value]]
    halves: Mapping[Register, tuple[Value, ...]]
    jumps_back: Mapping[Loop, int]  # the positions


class Timed(NamedTuple):
    when: When
    position: int
    assignment: Assignment


class Recomputer:
    def __init__(self, facts: Facts, history: PassHistory, gen: GenMap, ranges: Ranges) -> None:
        self.facts = facts
        self.history = history
        self.gen = gen
        self.ranges = ranges
        self.expressions = Expressions()
        self.assignments: list[Timed] = []
        self.slots: dict[Register | Instruction, int] = {}  # by copied value, or by phi
        self._unfinished: list[Instruction] = []  # phis with a slot that no loop updates yet

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If a value turns out to be unavailable, nothing is left of what was added for it."""
        assignments = len(self.assignments)
        slots = len(self.slots)
        try:
            yield
            while self._unfinished:
                self._update_in_loop(self._unfinished.pop())
        except (Unavailable, RecursionError):
            del self.assignments[assignments:]
            self.slots = dict(list(self.slots.items())[:slots])
            self._unfinished.clear()
            raise Unavailable from None

    def assemble(self, checks: Sequence[Check]) -> BoundsChecks:
        timed: dict[str, dict[int, list[Assignment]]] = {}
        for when, position, assignment in self.assignments:
            timed.setdefault(when, {}).setdefault(position, []).append(assignment)
        return BoundsChecks(self.expressions.items, checks, len(self.slots), **timed)

    def require_short(self, expressions: Sequence[int]) -> None:
        if len(self.expressions.parts(expressions)) + len(expressions) > MAX_PARTS:
            raise Unavailable

    def copies(self, value: Register, position: int) -> list[Copy]:
        """Where the code has the value, if it is made before the position."""
        copies = self.gen.copies_of(value) if value.family is not Family.BOOL else []
        return copies if copies and copies[-1].ready_at <= position else []

    def copied(self, value: Register, position: int) -> int | None:
        """The code's own value, in its register or a slot."""
        if not (copies := self.copies(value, position)):
            return None
        if len(copies) == 1 and self.gen.is_intact(copies[0], value.family.size, position):
            return self._read(copies[0], value.family)
        if value not in self.slots:
            self.slots[value] = len(self.slots)
            for copy in copies:
                assignment = Assignment(self.slots[value], self._read(copy, value.family))
                when: When = "after" if copy.is_after else "before"
                self.assignments.append(Timed(when, copy.position, assignment))
        return self.expressions.make(SLOT, size_of(value.family), self.slots[value])

    def _read(self, copy: Copy, family: Family) -> int:
        e = self.expressions
        read = e.make(REGISTER, size_of(family), copy.address, copy.pitch)
        if family < Family.DWORD and copy.pitch != family.size:
            return e.binary("and", read, e.constant(family.mask, 4))
        return read

    def distance(self, phi: Instruction) -> int:
        """The slot with how far a loop's phi has moved since the lane entered the loop."""
        if phi not in self.slots:
            self.slots[phi] = len(self.slots)
            self._unfinished.append(phi)
        return self.expressions.make(SLOT, size_of(phi.dst.family), self.slots[phi])

    def _update_in_loop(self, phi: Instruction) -> None:
        e = self.expressions
        own = self.facts.loops[self.facts.block_of[phi.dst]]
        slot = self.slots[phi]
        zero = Assignment(slot, e.constant(0, size_of(phi.dst.family)))
        self.assignments.append(Timed("before", self.gen.start, zero))
        reader = ValueReader(self, self._jump_back(own))
        following = reader.value(phi.sources[phi.labels.index(own.latch)])
        distance = e.binary("sub", following, reader.entered(phi))
        self._at_end_of_round(own, Assignment(slot, distance))
        outer = own.parent
        while outer:
            self._at_end_of_round(outer, zero)
            outer = outer.parent

    def _at_end_of_round(self, loop: Loop, assignment: Assignment) -> None:
        position = self._jump_back(loop)
        self.assignments.append(Timed("if_taken", position, assignment))
        together = (each for each in self.assignments if each[:2] == ("if_taken", position))
        self.require_short([each.assignment.expression for each in together])

    def _jump_back(self, loop: Loop) -> int:
        if loop not in self.history.jumps_back:
            raise Unavailable
        return self.history.jumps_back[loop]


class ValueReader:
    """Gives values as they are just before one instruction."""

    def __init__(self, recomputer: Recomputer, position: int) -> None:
        self._recomputer = recomputer
        self._position = position
        self._facts = recomputer.facts
        self._e = recomputer.expressions
        self._values: dict[Register, int | None] = {}
        self.intervals: dict[int, Interval] = {}  # of the expressions that it has given
        self._reached: dict[tuple[int, int], int] = {}

    def value(self, value: Value) -> int:
        """Bytes, words and bools are dwords with zeros on top."""
        if isinstance(value, Constant):
            return self._e.constant(value.bits, size_of(value.family))
        if value not in self._values:
            self._values[value] = None  # so that no value is made of itself
            self._values[value] = next(self._ways(value), None)
        found = self._values[value]
        if found is None:
            raise Unavailable
        interval = self._recomputer.ranges.anywhere(value)
        earlier = self.intervals.get(found, interval)
        self.intervals[found] = joined([earlier, interval], value.family)
        return found

    def _ways(self, value: Register) -> Iterator[int]:
        """The expressions that could give the value, the cheapest first."""
        low, high = self._recomputer.ranges.anywhere(value)
        if low == high:
            yield self.value(Constant(low & value.family.mask, value.family))
        equals = replacements_of(value, self._recomputer.history.stand_ins)
        if isinstance(equals[-1], Constant):
            yield self.value(equals[-1])
        registers = [each for each in reversed(equals) if isinstance(each, Register)]
        known = self._recomputer.history.definitions
        writers = [(known[each], each) for each in registers if each in known]
        yield from self._recomputed([pair for pair in writers if is_scaling(pair[0])])
        for register in registers:
            if (slot := self._recomputer.copied(register, self._position)) is not None:
                yield slot
        split = self._recomputer.history.halves
        halves = next((split[each] for each in registers if each in split), ())
        if halves and all(map(self._is_held, halves)):
            yield self._joined(halves)
        yield from self._recomputed([pair for pair in writers if not is_scaling(pair[0])])
        if halves:
            with suppress(Unavailable):
                yield self._joined(halves)

    def _is_held(self, value: Value) -> bool:
        last = replacements_of(value, self._recomputer.history.stand_ins)[-1]
        return isinstance(last, Constant) or bool(self._recomputer.copies(last, self._position))

    def _joined(self, halves: Sequence[Value]) -> int:
        """With `or`, so that the whole is one term of a sum and keeps its interval."""
        e = self._e
        low, high = (e.extended(self.value(half), is_signed=False) for half in halves)
        if e.known(high) == 0:
            return low
        return e.binary("or", low, e.binary("shl", high, e.constant(Family.DWORD, 8)))

    def _recomputed(self, writers: Sequence[tuple[Instruction, Register]]) -> Iterator[int]:
        for writer, dst in writers:
            try:
                if writer.opcode is Opcode.PHI:
                    yield self._phi(writer)
                else:
                    keeps_denormals = self._facts.function.keeps_denormals
                    yield computed(self._e, writer, dst, self.value, keeps_denormals)
            except Unavailable:
                continue

    def _phi(self, phi: Instruction) -> int:
        facts = self._facts
        if facts.definitions.get(phi.dst) is not phi or not facts.is_reducible:
            raise Unavailable  # its labels are those of a later pass
        entered = self.entered(phi)
        if facts.block_of[phi.dst] not in facts.loops:
            return entered
        return self._e.binary("add", entered, self._recomputer.distance(phi))

    def entered(self, phi: Instruction) -> int:
        """The phi's source for the edge by which the lane came, other than a jump back."""
        block = self._facts.block_of[phi.dst]
        fork = self._facts.dominance.parents[block]
        forward = [pair for pair in zip(phi.labels, phi.sources, strict=True) if pair[0] < block]
        *others, (_, last) = sorted(forward, key=lambda pair: pair[0])
        result = self.value(last)
        for label, source in others:
            if source != last:
                result = self._e.select(self._took(fork, label, block), self.value(source), result)
        return result

    def _took(self, fork: int, source: int, target: int) -> int:
        """Whether the lane took that edge since it last ran `fork`, in a loop's last round."""
        e = self._e
        reached = self._reaches(fork, source)
        branch = self._facts.function.blocks[source].terminator
        if not branch.sources or min(branch.labels) <= source:
            return reached
        condition = self.value(branch.sources[0])
        if target != branch.labels[0]:
            condition = e.binary("xor", condition, e.constant(1, 4))
        return e.select(reached, condition, e.constant(0, 4))

    def _reaches(self, fork: int, block: int) -> int:
        e = self._e
        facts = self._facts
        if block == fork:
            return e.constant(1, 4)
        parent = facts.dominance.parents[block]
        between = facts.function.blocks[parent:block]
        if all(max(each.successors) <= block for each in between):  # no way leads past it
            return self._reaches(fork, parent)
        if (fork, block) not in self._reached:
            edges = [self._took(fork, s, block) for s in facts.predecessors[block] if s < block]
            result = edges.pop()
            for edge in edges:
                result = e.binary("or", result, edge)
            self._reached[fork, block] = result
        return self._reached[fork, block]
