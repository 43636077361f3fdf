"""The control-flow graph: predecessors, dominators, loops and liveness."""

from collections.abc import Container
from dataclasses import dataclass, field

from backend.ir.function import Function
from backend.ir.values import Register


def predecessors(function: Function) -> list[list[int]]:
    sources: list[list[int]] = [[] for _ in function.blocks]
    for block in function.blocks:
        for successor in block.successors:
            sources[successor].append(block.label)
    return sources


class Dominance:
    """Answers whether every path from the entry to one block passes another."""

    def __init__(self, graph: Function | list[list[int]]) -> None:
        """A list gives each block's predecessors, with the blocks in reverse postorder."""
        parents = _immediate_dominators(graph if isinstance(graph, list) else predecessors(graph))
        self.parents = parents
        # Number the dominator tree in preorder; then a subtree is a range of numbers.
        self._sizes = [1] * len(parents)
        for block in reversed(range(1, len(parents))):
            self._sizes[parents[block]] += self._sizes[block]
        self._numbers = [0] * len(parents)
        next_child = [1] * len(parents)
        for block in range(1, len(parents)):
            self._numbers[block] = next_child[parents[block]]
            next_child[parents[block]] += self._sizes[block]
            next_child[block] = self._numbers[block] + 1

    def dominates(self, first: int, second: int) -> bool:
        return 0 <= self._numbers[second] - self._numbers[first] < self._sizes[first]


def _immediate_dominators(sources: list[list[int]]) -> list[int]:
    """Cooper, Harvey and Kennedy's iteration. A block's dominators all come before it."""
    parents = [min(blocks, default=0) for blocks in sources]
    changed = True
    while changed:
        changed = False
        for block, blocks in enumerate(sources):
            # From the last to the first, so that many exits to one block climb the tree once.
            common = max(blocks, default=0)
            for other in (*reversed(blocks), parents[block]):
                while common != other:
                    common, later = sorted((common, other))
                    other = parents[later]
            changed |= common != parents[block]
            parents[block] = common
    return parents


@dataclass(frozen=True, slots=True)
class Loop:
    """The blocks from `header` to `latch`. The latch alone jumps back."""

    header: int
    latch: int
    parent: "Loop | None" = field(compare=False)

    def __contains__(self, block: int) -> bool:
        return self.header <= block <= self.latch


def innermost_loops(function: Function) -> list[Loop | None]:
    """For each block, the smallest loop that holds it."""
    latches = {s: b.label for b in function.blocks for s in b.successors if s <= b.label}
    loops: list[Loop | None] = []
    current: Loop | None = None
    for block in range(len(function.blocks)):
        while current and block not in current:
            current = current.parent
        if block in latches:
            current = Loop(block, latches[block], current)
        loops.append(current)
    return loops


def loops_left(start: Loop | None, target: int) -> list[Loop]:
    """The loops, from `start` outwards, that do not hold the block `target`."""
    left = []
    while start and target not in start:
        left.append(start)
        start = start.parent
    return left


def entered_loops(function: Function) -> dict[Loop, int]:
    """The loops that have one way in, inner ones first, each with the block that it comes from.

    That block lies in no other loop than those around this one.
    """
    loops = innermost_loops(function)
    sources = predecessors(function)
    found = {}
    for loop in sorted(filter(None, set(loops)), key=lambda loop: loop.latch):
        ways_in = [
            (source, label)
            for label in range(loop.header, loop.latch + 1)
            for source in sources[label]
            if source not in loop
        ]
        (before, entry), *others = ways_in
        if not others and entry == loop.header and loops[before] is loop.parent:
            found[loop] = before
    return found


def live_on_entry(function: Function, of_interest: Container[Register]) -> list[set[Register]]:
    """The registers that a lane may still read, for each block of a function without phis."""
    written: list[set[Register]] = []
    pending: list[tuple[Register, int]] = []
    for block in function.blocks:
        written.append(set())
        for instruction in block.instructions:
            for register in instruction.registers_read():
                if register in of_interest and register not in written[-1]:
                    pending.append((register, block.label))
            written[-1].update(instruction.dsts)

    sources = predecessors(function)
    live: list[set[Register]] = [set() for _ in function.blocks]
    while pending:
        register, label = pending.pop()
        if register not in live[label]:
            live[label].add(register)
            pending += [(register, s) for s in sources[label] if register not in written[s]]
    return live
