"""Walks a kernel, knowing at each instruction which earlier ones may be unfinished.

As in Intel's compiler, a jump that is taken empties the pipes, so they need one pass in the order
of the code. Tokens outlast jumps: those follow every edge of the flow graph, to a fixed point.
"""

import heapq
from collections.abc import Container, Iterator

from backend.isa.instruction import Code, instructions_of
from backend.isa.scoreboard.flow import Stretch, always_jumps, flow_graph, rank
from backend.isa.scoreboard.unfinished import Hazard, InOrder, OutOfOrder
from backend.isa.scoreboard.usage import RegisterUsage, usages_of
from backend.isa.targets import Target


class Scoreboard:
    """What may be unfinished just before one instruction."""

    def __init__(self, in_order: InOrder, out_of_order: OutOfOrder) -> None:
        self.in_order = in_order
        self.out_of_order = out_of_order

    def copy(self) -> "Scoreboard":
        return Scoreboard(self.in_order.copy(), self.out_of_order.copy())

    def run(self, position: int, usage: RegisterUsage) -> list[Hazard]:
        """Moves past the instruction, as if it also had the waits that it lacks."""
        if usage.distance:
            self.in_order.wait(usage.distance_pipe, usage.distance)
        hazards = self.in_order.hazards(usage)
        for hazard in hazards:
            assert hazard.pipe
            self.in_order.wait(hazard.pipe, hazard.distance)
        self.in_order.start(position, usage)
        return hazards + _run_out_of_order(self.out_of_order, position, usage)


def _run_out_of_order(state: OutOfOrder, position: int, usage: RegisterUsage) -> list[Hazard]:
    state.wait(usage.awaits_sources, usage.awaits_results)
    hazards = state.hazards(usage)
    state.mend(hazards)
    state.start(position, usage)
    return hazards


class Walk:
    """One kernel, after allocation, for a target that has a scoreboard."""

    def __init__(self, code: Code, target: Target) -> None:
        self.target = target
        self.instructions = instructions_of(code)
        self._graph = flow_graph(code)
        self.usages = usages_of(self.instructions, self._graph, target)
        self._on_entry = _fixed_point(self._graph, self.usages)

    def steps(self, wanted: Container[int]) -> Iterator[tuple[int, Scoreboard]]:
        """Each of those positions, with a copy of the state before it."""
        for position, board in self._boards():
            if position in wanted:
                yield position, board.copy()
            board.run(position, self.usages[position])

    def hazards(self) -> Iterator[tuple[int, Hazard]]:
        """Each with the position of the instruction that lacks a wait."""
        for position, board in self._boards():
            for hazard in board.run(position, self.usages[position]):
                yield position, hazard

    def _boards(self) -> Iterator[tuple[int, Scoreboard]]:
        in_order = InOrder(self.target)
        for start, block in self._graph.items():
            if start < 0 or not block.positions:
                continue  # these only carry tokens from block to block
            if start and always_jumps(self.instructions[start - 1]):
                in_order.clear()
            board = Scoreboard(in_order, self._on_entry[start].copy())
            for position in block.positions:
                yield position, board


def _fixed_point(
    graph: dict[int, Stretch], usages: dict[int, RegisterUsage]
) -> dict[int, OutOfOrder]:
    """What may be unfinished on entry to each block."""
    on_entry = {start: OutOfOrder(usages) for start in graph}
    # Sweeps in the order of the code. What a backward edge changes waits for the next sweep.
    work = sorted((0, rank(start), start) for start in graph)
    queued = set(graph)
    while work:
        sweep, place, start = heapq.heappop(work)
        queued.remove(start)
        block = graph[start]
        if not (block.lane_successors or block.thread_successors):
            continue
        state = on_entry[start].copy()
        for position in block.positions:
            _run_out_of_order(state, position, usages[position])
        for successors in (block.lane_successors, block.thread_successors):
            for successor in successors:
                changed = on_entry[successor].merge(state, successors is block.thread_successors)
                if changed and successor not in queued:
                    queued.add(successor)
                    next_place = rank(successor)
                    heapq.heappush(work, (sweep + (next_place <= place), next_place, successor))
    return on_entry
