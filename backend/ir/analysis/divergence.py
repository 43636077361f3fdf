"""Where lanes wait for each other.

A thread runs its blocks in order. When lanes disagree at a branch, those bound for the later block
are *parked* there, and they wake when the thread arrives. So the thread may never jump past a
block where lanes wait: such a jump parks its lanes too.

A target without `jmpi` runs two threads in step, and drags each through the blocks that the other
needs. There the lanes of one may wait for those of the other at any branch.
"""

import heapq

from backend.ir.analysis.flow import Loop, innermost_loops, loops_left
from backend.ir.function import Function


class Divergence:
    def __init__(
        self, function: Function, divergent_branches: set[int], within_thread: bool = False
    ) -> None:
        """`within_thread` leaves out the waits for another thread's lanes."""
        self.loops = innermost_loops(function)
        self.divergent_branches = divergent_branches  # by the label of their block
        self.parking_edges: set[tuple[int, int]] = set()
        # Lanes may wait at the key while any block runs from the value up to it.
        self.waiting_since: dict[int, int] = {}
        self.divergent_loops: set[Loop] = set()  # some lanes leave these before others

        parting = divergent_branches
        if not (function.target.takes_scalar_jumps or within_thread):
            parting = {block.label for block in function.blocks if len(set(block.successors)) > 1}
        for label in parting:
            self._park(label, max(function.blocks[label].successors))
        while self._park_jumps_past_waiting_lanes(function):
            pass

    def lanes_may_wait(self, at: int, during: int) -> bool:
        return self.waiting_since.get(at, at) <= during < at

    def _park(self, source: int, target: int) -> None:
        self.parking_edges.add((source, target))
        left = loops_left(self.loops[source], target)
        self.divergent_loops.update(left)
        since = left[-1].header if left else source + 1
        self.waiting_since[target] = min(since, self.waiting_since.get(target, since))

    def _park_jumps_past_waiting_lanes(self, function: Function) -> bool:
        known = len(self.parking_edges)
        starts: dict[int, list[int]] = {}
        for target, since in self.waiting_since.items():
            starts.setdefault(since, []).append(target)
        waiting: list[int] = []  # a heap, with the nearest block first
        for block in function.blocks:
            for target in starts.get(block.label, ()):
                heapq.heappush(waiting, target)
            while waiting and waiting[0] <= block.label:
                heapq.heappop(waiting)
            for target in block.successors:
                if waiting and waiting[0] < target:
                    self._park(block.label, target)
                    heapq.heappush(waiting, target)
        return len(self.parking_edges) > known


def divergence_of(function: Function, within_thread: bool = False) -> Divergence:
    """For a function whose uniform registers are known."""
    branches = {
        block.label
        for block in function.blocks
        if not function.uniforms.issuperset(block.terminator.registers_read())
    }
    return Divergence(function, branches, within_thread)
