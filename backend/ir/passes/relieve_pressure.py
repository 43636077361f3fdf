"""Reorder a block that needs too many registers, so that each value is made when it is needed.

Vector code comes one operation at a time, for all components. Finishing one component before the
next holds far fewer values at once.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Set

from backend.base.optional import optional
from backend.base.provenance import Origin
from backend.ir.analysis.dependences import Dependences
from backend.ir.analysis.pressure import Pressure
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.values import Register


@optional("reorders a block that needs too many registers")
def relieve_pressure(function: Function) -> Function:
    pressure = Pressure(function, function.uniforms)
    bodies = []
    notes = dict[Origin, str]()
    for block, end in zip(function.blocks, pressure.ends, strict=True):
        phis = block.phis
        body = list(block.instructions[len(phis) : -1])
        if body and pressure.room(end - len(body), end) < 0:
            graph = Dependences(body)
            dying = {r for r in graph.reader_counts if pressure.last_reads[r] < end}
            order = _frugal_order(graph, pressure, dying)
            saved = _peak(body, pressure, dying) - _peak(order, pressure, dying)
            if saved > 0:
                note = f"its block was reordered, and needs about {saved} bytes of registers fewer"
                notes |= {
                    i.origin: note for i, old in zip(order, body, strict=True) if i is not old
                }
                body = order
        bodies.append([*phis, *body, block.terminator])
    return function.with_bodies(bodies).noting("relieve_pressure", notes) if notes else function


def _peak(order: list[Instruction], pressure: Pressure, dying: Set[Register]) -> int:
    """In bytes, beyond those in use when the block starts."""
    unread = Counter(r for i in order for r in set(i.registers_read()))
    used = peak = 0
    for i in order:
        used += sum(map(pressure.size, i.dsts))
        peak = max(peak, used)
        for register in dying & set(i.registers_read()):
            unread[register] -= 1
            used -= 0 if unread[register] else pressure.size(register)
    return peak


def _frugal_order(
    graph: Dependences, pressure: Pressure, dying: Set[Register]
) -> list[Instruction]:
    """On demand, except that whatever frees as much as it takes runs as soon as it can."""
    body = graph.body
    unread = Counter(graph.reader_counts)
    missing = [len(each) for each in graph.earlier]
    order: dict[int, Instruction] = {}

    def is_gain(i: Instruction) -> bool:
        freed = (r for r in dying & set(i.registers_read()) if unread[r] == 1)
        return sum(map(pressure.size, freed)) >= sum(map(pressure.size, i.dsts))

    for demanded in _on_demand(graph):
        pending = [demanded]
        while pending:
            number = heapq.heappop(pending)
            if number not in order and (number == demanded or is_gain(body[number])):
                order[number] = body[number]
                unread.subtract(set(body[number].registers_read()))
                for later in graph.later[number]:
                    missing[later] -= 1
                    if not missing[later]:
                        heapq.heappush(pending, later)
    return list(order.values())


def _on_demand(graph: Dependences) -> Iterator[int]:
    """Each instruction just before the first that needs it."""
    seen: set[int] = set()
    ends = [n for n, i in enumerate(graph.body) if i.has_effect or not graph.later[n]]
    # A store waits for all the loads before it, so asking for it would fetch them at once.
    for wanted in [*(writer for end in ends for writer in sorted(graph.writers[end])), *ends]:
        path = [(wanted, False)]
        while path:
            number, is_ready = path.pop()
            if is_ready:
                yield number
            elif number not in seen:
                seen.add(number)
                path.append((number, True))
                path += [(each, False) for each in sorted(graph.earlier[number], reverse=True)]
