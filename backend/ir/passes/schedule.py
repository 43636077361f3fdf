"""List scheduling within each block, to hide the time that messages take.

A thread runs its instructions in order, and stalls at the first that reads a reply which has not
come. So loads start as early as they may, and other work goes ahead of what waits for them. Nothing
moves unless the registers have room, and all else keeps the order of the source.
"""

import heapq

from backend.base.optional import optional
from backend.base.provenance import Origin
from backend.ir.analysis.dependences import Dependences
from backend.ir.analysis.pressure import Pressure
from backend.ir.function import Function
from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.passes.update_last import loop_updates, readers_of
from backend.ir.types import Family

# Instructions that could run while a reply is on its way. These are rough guesses for a cache hit.
_LOCAL_LATENCY = 15
_MEMORY_LATENCY = 50
_REACH = 200  # instructions that one may overtake
# Selection may fold the others into their readers, which then need the sources instead.
_NEVER_FOLDED = (Opcode.LOAD, Opcode.ADD, Opcode.SHL)

_EARLY_LOAD = "it moved up, so that the reply has more time to come"
_EARLY_ADDRESS = "it moved up, since a load needs it"
_FILLER = "it moved up, to run while a reply is on its way"


def latency(i: Instruction) -> int:
    """How many instructions later its result can be read with no stall."""
    if i.access is None or not i.dsts:
        return 1
    return _LOCAL_LATENCY if i.access.space is Space.LOCAL else _MEMORY_LATENCY


@optional("starts loads early, and fills the wait for them with other work")
def schedule(function: Function) -> Function:
    pressure: Pressure | None = None
    bodies = []
    notes = dict[Origin, str]()
    for block in function.blocks:
        phis = block.phis
        body = list(block.instructions[len(phis) : -1])
        if len(body) > 2 and any(i.opcode is Opcode.LOAD for i in body):
            pressure = pressure or Pressure(function, function.uniforms)
            graph = Dependences(body)
            for update, phi in loop_updates(function, block.label).items():
                graph.keep_after(update, readers_of(phi.dst, body))
            body = _Schedule(graph, pressure, notes).run()
        bodies.append([*phis, *body, block.terminator])
    return function.with_bodies(bodies).noting("schedule", notes, moves=True) if notes else function


class _Schedule:
    """Instructions go by their number in the old order."""

    def __init__(self, graph: Dependences, pressure: Pressure, notes: dict[Origin, str]) -> None:
        self._graph = graph
        self._body = graph.body
        self._pressure = pressure
        self._notes = notes
        self._base = pressure.positions[graph.body[0]]
        self._is_urgent = [i.opcode is Opcode.LOAD for i in self._body]
        for number in reversed(range(len(self._body))):
            for writer in graph.writers[number] if self._is_urgent[number] else ():
                self._is_urgent[writer] = True
        self._is_done = [False] * len(self._body)
        self._first = 0  # of those that are not done
        self._time = 0
        self._ready_at = [0] * len(self._body)
        self._waiting: list[tuple[int, int]] = []  # for a reply alone, by the time when it comes
        self._ready: tuple[list[int], list[int]] = [], []  # the ordinary, and the urgent

    def run(self) -> list[Instruction]:
        graph = self._graph
        order = []
        missing = [len(each) for each in graph.earlier]
        self._waiting = [(0, number) for number, count in enumerate(missing) if not count]
        while self._first < len(self._body):
            chosen = self._choose()
            order.append(self._body[chosen])
            self._is_done[chosen] = True
            self._time = max(self._time, self._ready_at[chosen]) + 1
            for later in graph.later[chosen]:
                if chosen in graph.writers[later]:
                    arrival = self._time - 1 + latency(order[-1])
                    self._ready_at[later] = max(self._ready_at[later], arrival)
                missing[later] -= 1
                if not missing[later]:
                    heapq.heappush(self._waiting, (self._ready_at[later], later))
            while self._first < len(self._body) and self._is_done[self._first]:
                self._first += 1
        return order

    def _choose(self) -> int:
        while self._waiting and self._waiting[0][0] <= self._time:
            _, number = heapq.heappop(self._waiting)
            # There are only four flags, so a bool moves only for the sake of a load.
            is_bool = any(dst.family is Family.BOOL for dst in self._body[number].dsts)
            if self._is_urgent[number] or not is_bool:
                heapq.heappush(self._ready[self._is_urgent[number]], number)
        is_stalled = self._ready_at[self._first] > self._time
        for candidates in self._ready[::-1] if is_stalled else self._ready[1:]:
            while candidates and self._is_done[candidates[0]]:
                heapq.heappop(candidates)
            if candidates and self._may_overtake(candidates[0]):
                return heapq.heappop(candidates)
        return self._first

    def _may_overtake(self, number: int) -> bool:
        if number == self._first:
            return True
        i = self._body[number]
        pressure = self._pressure
        stretch = self._base + self._first, self._base + number, pressure.result_size(i)
        if number - self._first > _REACH or not pressure.reserve(stretch):
            return False
        # A source that only this instruction reads, such as an address, is free that much earlier.
        for source in set(i.registers_read()) if i.opcode in _NEVER_FOLDED else ():
            is_last = pressure.last_reads[source] == stretch[1]
            if is_last and self._graph.reader_counts[source] == 1 and self._graph.is_whole(source):
                pressure.take(*stretch[:2], -pressure.size(source))
        urgent_note = _EARLY_LOAD if i.opcode is Opcode.LOAD else _EARLY_ADDRESS
        self._notes[i.origin] = urgent_note if self._is_urgent[number] else _FILLER
        return True
