"""Choose the branch instructions that end each block.

A branch that parks no lane is a `jmpi`. Where lanes part, `if`, `else`, `while` and `break` are
used if the graph nests that way, and `goto` and `join` if it does not.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from backend.ir.analysis.divergence import divergence_of
from backend.ir.analysis.flow import predecessors
from backend.ir.function import Function
from backend.isa.instruction import Label
from backend.isa.opcodes import Opcode

MAX_NESTING = 32  # deeper code uses goto, which keeps the search short


@dataclass(frozen=True, slots=True)
class Jump:
    opcode: Opcode
    block: int  # whose branch it stands for
    jip: Label | None  # None for the `nop` at which an `else` lands
    uip: Label | None = None
    taken_to: int | None = None  # it is predicated on the branch going to this block
    branch_control: bool = False  # the `.b` of `goto.b` and `else.b`
    reason: str = ""  # why a goto, and no structured branch


Item = Jump | Label


class BranchPlan(NamedTuple):
    before: dict[int, list[Item]]  # by block
    after: dict[int, list[Item]]


def _start(block: int) -> Label:
    return Label(f"L{block}")


def _loop_start(block: int) -> Label:
    return Label(f"LOOP{block}")


class _OpenLoop(NamedTuple):
    target: int
    label: Label  # of the `while`
    latch: int


class _Region(NamedTuple):
    """The blocks from `first` up to `end`, which lanes enter at the top and leave together."""

    first: int
    end: int
    follow: int  # the block that they go on to
    closing: Label  # of the `else`, `endif` or `while` that ends the region
    loop: _OpenLoop | None
    depth: int


class _Unstructured(Exception):
    """Its text says what does not nest."""


def plan_control_flow(function: Function) -> BranchPlan:
    return _Planner(function).plan()


class _Planner:
    def __init__(self, function: Function) -> None:
        self._successors = [block.successors for block in function.blocks]
        self._predecessors = predecessors(function)
        self._takes_scalar_jumps = function.target.takes_scalar_jumps
        self._can_skip_endif = function.target.can_skip_endif
        divergence = divergence_of(function)
        self._parking = divergence.parking_edges
        self._latches = {loop.header: loop.latch for loop in divergence.divergent_loops}
        self._items: list[tuple[int, Item]] = []  # each follows the block that it is paired with

    def plan(self) -> BranchPlan:
        count = len(self._successors)
        block = 0
        while block < count:
            known = len(self._items)
            try:
                block = self._construct(block, _Region(0, count, count, Label(""), None, 0))
            except _Unstructured as obstacle:
                del self._items[known:]
                self._gotos(block, f"if, else and while do not fit: {obstacle}")
                block += 1
        return self._with_joins()

    def _add(self, block: int, *items: Item) -> None:
        self._items += [(block, item) for item in items]

    def _exits(self, block: int) -> list[tuple[int, int | None]]:
        """Each target with the predicate of its jump. The last takes all lanes that are left."""
        targets = sorted(self._successors[block], key=lambda target: (target == block + 1, -target))
        return [(target, None if target == targets[-1] else target) for target in targets]

    def _gotos(self, block: int, reason: str) -> None:
        successors = self._successors[block]
        if min(successors) <= block and (block, block + 1) in self._parking:
            header = min(successors)
            jump = Jump(Opcode.GOTO, block, _start(block + 1), _loop_start(header), header, True)
            self._add(block, replace(jump, reason=reason))
            return
        for target, taken_to in self._exits(block):
            if target != block + 1 and (block, target) in self._parking:
                label = _start(target)  # the JIP is set once all joins are known
                self._add(block, Jump(Opcode.GOTO, block, label, label, taken_to, reason=reason))
            elif target != block + 1:
                self._jmpi(block, target, taken_to)

    def _jmpi(self, block: int, target: int, taken_to: int | None) -> None:
        if target > block:
            self._add(block, Jump(Opcode.JMPI, block, _start(target), taken_to=taken_to))
            return
        jump = Jump(Opcode.JMPI, block, _loop_start(target), taken_to=taken_to)
        if not self._takes_scalar_jumps:  # every fork then parks, so only this jump is left
            jump = replace(jump, opcode=Opcode.WHILE, reason="all lanes go round again")
        self._add(block, jump)

    def _sequence(self, region: _Region, entered_from: int, header: int | None = None) -> None:
        if region.depth > MAX_NESTING:
            raise _Unstructured(f"they would nest more than {MAX_NESTING} deep")
        block = region.first
        while block < region.end:
            if block != header:
                self._require_entered_within(block, entered_from, region.end)
            block = self._construct(block, region, is_open_loop=block == header)

    def _require_entered_within(self, block: int, first: int, end: int) -> None:
        if not all(first <= source < end for source in self._predecessors[block]):
            raise _Unstructured(f"block ${block} is also entered from outside")

    def _construct(self, block: int, region: _Region, is_open_loop: bool = False) -> int:
        """Plan the statement that starts at this block, and return the block after it."""
        if block in self._latches and not is_open_loop:
            return self._loop(block, region)
        if region.loop and block == region.loop.latch:
            return block + 1
        exits = self._exits(block)
        if region.loop and region.loop.target in self._successors[block]:
            leaving = region.loop.target
            staying = set(self._successors[block])
            staying.remove(leaving)
            jump = Jump(Opcode.BREAK, block, region.closing, region.loop.label)
            self._add(block, replace(jump, taken_to=leaving if staying else None))
            exits = [(target, None) for target in staying]
        if len(exits) == 2 and exits[0][0] <= block and (block, block + 1) in self._parking:
            raise _Unstructured("this ends a loop that did not become a while")
        for target, taken_to in exits:
            position = self._position(target, region)
            if position == block + 1 and taken_to is None:
                break
            if (block, target) in self._parking:
                if taken_to is None or self._position(exits[1][0], region) != block + 1:
                    raise _Unstructured(f"no lane goes straight on from block ${block}")
                return self._conditional(block, target, region)
            if target == region.follow:
                self._add(block, Jump(Opcode.JMPI, block, region.closing, taken_to=taken_to))
            else:
                self._jmpi(block, target, taken_to)
        return block + 1

    def _position(self, target: int, region: _Region) -> int:
        """Within a region, going on to what follows it means going to its end."""
        if target == region.follow:
            return region.end
        if not region.first <= target < region.end:
            raise _Unstructured(f"a jump to block ${target} would leave the construct")
        return target

    def _conditional(self, block: int, skipped_to: int, region: _Region) -> int:
        middle = self._position(skipped_to, region)
        breaks = region.loop.target if region.loop else None
        beyond = [t for t in self._successors[middle - 1] if t > skipped_to and t != breaks]
        merge = max(beyond, default=skipped_to)
        end = self._position(merge, region)
        else_, otherwise, endif = (Label(f"{name}{block}") for name in ("ELSE", "ARM", "ENDIF"))
        arm = _Region(block + 1, end, merge, endif, region.loop, region.depth + 1)
        (entered,) = set(self._successors[block]) - {skipped_to}
        has_else = middle < end
        self._add(block, Jump(Opcode.IF, block, otherwise if has_else else endif, endif, entered))
        if has_else:
            self._sequence(arm._replace(end=middle, closing=else_), block)
            # A plain `else` that is left with no lane can jump past its `endif`.
            landing = Label(f"LANDING{block}")
            jump = Jump(Opcode.ELSE, block, endif, endif)
            if self._can_skip_endif:
                jump = replace(jump, jip=landing, branch_control=True)
            self._add(middle - 1, else_, jump, otherwise)
            self._sequence(arm._replace(first=middle), block)
            if self._can_skip_endif:
                self._add(end - 1, landing, Jump(Opcode.NOP, block, None))
        else:
            self._sequence(arm, block)
        # With no lane left, the thread goes on to the next place where some may wait.
        onwards = region.closing if region.depth else Label(f"AFTER{block}")
        self._add(end - 1, endif, Jump(Opcode.ENDIF, block, onwards))
        if not region.depth:
            self._add(end - 1, onwards)
        return end

    def _loop(self, header: int, region: _Region) -> int:
        latch = self._latches[header]
        exit = region.follow if latch + 1 == region.end else latch + 1
        if latch >= region.end or not {header, exit}.issuperset(self._successors[latch]):
            raise _Unstructured(f"the loop at block ${header} does not end where its lanes go on")
        closing = Label(f"WHILE{header}")
        loop = _OpenLoop(exit, closing, latch)
        body = _Region(header, latch + 1, -1, closing, loop, region.depth + 1)
        self._sequence(body, header, header)
        again = header if exit in self._successors[latch] else None
        self._add(latch, closing, Jump(Opcode.WHILE, latch, _loop_start(header), taken_to=again))
        return latch + 1

    def _with_joins(self) -> BranchPlan:
        gotos = [item for _, item in self._items if isinstance(item, Jump)]
        awaited = {g.jip for g in gotos if g.opcode is Opcode.GOTO}
        blocks = range(len(self._successors))
        joins = [block for block in blocks if _start(block) in awaited]

        def next_join(block: int) -> Label:
            later = bisect_right(joins, block)
            return _start(joins[later]) if later < len(joins) else _loop_start(block)

        labels: dict[int, list[Item]] = {b: [_start(b), _loop_start(b)] for b in blocks}
        plan = BranchPlan(labels, defaultdict(list))
        for block in joins:
            join = Jump(Opcode.JOIN, self._predecessors[block][0], next_join(block))
            plan.before[block].insert(1, join)
        for block, item in self._items:
            if isinstance(item, Jump) and item.opcode is Opcode.GOTO:
                item = replace(item, jip=next_join(block))
            plan.after[block].append(item)
        return plan
