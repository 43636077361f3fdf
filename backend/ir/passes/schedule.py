"""Passes that reorder the instructions within a block, to save registers, flags and time.

A thread runs its instructions in order, and stalls at the first that reads a reply which has not
come. So `schedule`, a list scheduler, starts loads as early as they may, and lets other work go
ahead of what waits for them. All else keeps the order of the source.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Set

from backend.base.provenance import Origin
from backend.ir.analysis.dependences import Dependences
from backend.ir.analysis.pressure import Pressure
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import COMPARISONS, IMAGE_READS, Opcode
from backend.ir.types import Family
from backend.ir.values import Register, Value
from backend.isa.targets import Target

_NUMBER_WORDS = {2: "two", 4: "four", 8: "eight"}

_UPDATE_NOTE = "it waits for the last read of the value that it replaces, so both share a register"

_LOADS = IMAGE_READS | {Opcode.LOAD}
_REACH = 200  # instructions that one may overtake
# Selection may fold the others into their readers, which then need the sources instead.
_NEVER_FOLDED = _LOADS | {Opcode.ADD, Opcode.SHL}

_EARLY_LOAD = "it moved up, so that the reply has more time to come"
_EARLY_ADDRESS = "it moved up, since a load needs it"
_FILLER = "it moved up, to run while a reply is on its way"


def relieve_pressure(function: Function) -> Function:
    """Reorders a block that needs too many registers.

    Needs SSA with uniforms. Afterwards no block has a higher peak than before. Vector code comes
    one operation at a time; finishing one component before the next holds far fewer values.
    """
    pressure = Pressure(function, function.uniforms)
    bodies = []
    notes = dict[Origin, str]()
    for block, end in zip(function.blocks, pressure.ends, strict=True):
        body = block.body
        if body and pressure.room(end - len(body), end) < 0:
            graph = Dependences(body)
            dying = {r for r in graph.reader_counts if pressure.last_reads[r] < end}
            order = _frugal_order(graph, pressure, dying)
            saved = _peak(body, pressure, dying) - _peak(order, pressure, dying)
            if saved > 0:
                note = f"its block was reordered, and needs about {saved} bytes of registers fewer"
                moved = (i for i, old in zip(order, body, strict=True) if i is not old)
                notes |= {i.origin: note for i in moved}
                body = order
        bodies.append([*block.phis, *body, block.terminator])
    return function.with_bodies(bodies).noting("relieve_pressure", notes) if notes else function


def _peak(order: list[Instruction], pressure: Pressure, dying: Set[Register]) -> int:
    """The most bytes in use, beyond those in use when the block starts."""
    unread = Counter(r for i in order for r in set(i.registers_read()))
    used = 0
    peak = 0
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


def compare_late(function: Function) -> Function:
    """Compares just before the sel that reads the result, where flags would run out.

    Needs SSA with uniforms. Afterwards such a comparison stands just before its SEL, if its sources
    have room. `a > b ? x : y` of vectors arrives as all the comparisons, then all the choices.
    """
    flags = function.target.flag_subregisters
    crowded = dict(pair for block in function.blocks for pair in _crowded(block, flags).items())
    if not crowded:
        return function
    pressure = Pressure(function, function.uniforms)
    users = function.users()

    def has_room(i: Instruction, choice: Instruction) -> bool:
        first = pressure.positions[i]
        end = pressure.positions[choice]
        longer = ((pressure.last_reads[r], end, pressure.size(r)) for r in i.registers_read())
        return pressure.reserve((first, end, -pressure.size(i.dst)), *longer)

    before = {
        choice: i for i, choice in crowded.items() if len(users[i.dst]) == 1 and has_room(i, choice)
    }
    moved = set(before.values())
    function = function.with_bodies(
        [each for i in block.instructions if i not in moved for each in (before.get(i), i) if each]
        for block in function.blocks
    )
    count = _NUMBER_WORDS.get(flags, flags)
    note = f"it moved down to the sel that reads it, since there are only {count} flags"
    return function.noting("compare_late", {i.origin: note for i in moved}, moves=True)


def _crowded(block: Block, flags: int) -> dict[Instruction, Instruction]:
    """Each comparison that waits along with too many others, and the SEL that it waits for."""
    choices = {i.sources[0]: i for i in block.instructions if i.opcode is Opcode.SEL}
    if len(choices) <= flags:
        return {}
    waiting: dict[Value, Instruction] = {}
    crowded: dict[Instruction, Instruction] = {}
    for i in block.instructions:
        if i.opcode is Opcode.SEL:
            waiting.pop(i.sources[0], None)
        elif i.opcode in COMPARISONS and i.dst in choices:
            waiting[i.dst] = i
            if len(waiting) > flags:
                newly = waiting.values() if len(waiting) == flags + 1 else (i,)
                crowded |= {each: choices[each.dst] for each in newly}
    return crowded


def update_last(function: Function) -> Function:
    """Updates a loop's variable after its last read, which saves a copy.

    Needs ordered SSA. Afterwards the old and the new value can share a register.
    """
    bodies = [list(block.instructions) for block in function.blocks]
    notes = dict[Origin, str]()
    for block in function.blocks:
        body = bodies[block.label]
        for update, phi in _loop_updates(function, block.label).items():
            position = body.index(update)
            last = max(map(body.index, _readers_of(phi.dst, body)), default=0)
            between = body[position + 1 : last + 1]
            is_free = not any(update.dst in i.sources for i in between) and last < len(body) - 1
            if between and is_free and not (update.access or update.image):
                body.insert(last, body.pop(position))
                notes[update.origin] = _UPDATE_NOTE
    return function.with_bodies(bodies).noting("update_last", notes) if notes else function


def _loop_updates(function: Function, label: int) -> dict[Instruction, Instruction]:
    """Maps each instruction of a latch that makes a phi's next value to that phi."""
    block = function.blocks[label]
    headers = [function.blocks[target] for target in block.successors if target <= label]
    phis = {phi.incoming[label]: phi for each in headers for phi in each.phis}
    updates = (i for i in block.instructions if len(i.dsts) == 1 and i.opcode is not Opcode.PHI)
    return {i: phis[i.dst] for i in updates if i.dst in phis} if phis else {}


def _readers_of(value: Value, body: list[Instruction]) -> list[Instruction]:
    """A sum reads the factors of a product that it may be fused with."""
    values = {value}
    readers = []
    for i in body:
        if i.opcode is not Opcode.PHI and not values.isdisjoint(i.sources):
            readers.append(i)
            if i.opcode is Opcode.MUL and i.fusable:
                values.add(i.dst)
    return readers


def latency(i: Instruction, target: Target) -> int:
    """How many instructions later its result can be read with no stall."""
    table = target.latencies
    if i.opcode in IMAGE_READS:
        return table.instructions_in(table.sampler)
    if i.access is None or not i.dsts:
        return 1
    is_local = i.access.space is Space.LOCAL
    return table.instructions_in(table.local_memory if is_local else table.cache)


def schedule(function: Function) -> Function:
    """Starts loads early, and fills the wait for them with other work.

    Needs SSA with uniforms. Afterwards each block has the same instructions, and what `update_last`
    ordered is still in order. Nothing moves unless the registers have room.
    """
    pressure: Pressure | None = None
    bodies = []
    notes = dict[Origin, str]()
    for block in function.blocks:
        body = block.body
        if len(body) > 2 and any(i.opcode in _LOADS for i in body):
            pressure = pressure or Pressure(function, function.uniforms)
            graph = Dependences(body)
            for update, phi in _loop_updates(function, block.label).items():
                graph.keep_after(update, _readers_of(phi.dst, body))
            body = _Schedule(graph, pressure, notes, function.target).run()
        bodies.append([*block.phis, *body, block.terminator])
    return function.with_bodies(bodies).noting("schedule", notes, moves=True) if notes else function


class _Schedule:
    """Instructions go by their number in the old order."""

    def __init__(
        self, graph: Dependences, pressure: Pressure, notes: dict[Origin, str], target: Target
    ) -> None:
        self._target = target
        self._graph = graph
        self._body = graph.body
        self._pressure = pressure
        self._notes = notes
        self._base = pressure.positions[graph.body[0]]
        self._is_urgent = [i.opcode in _LOADS for i in self._body]
        for number in reversed(range(len(self._body))):
            for writer in graph.writers[number]:
                self._is_urgent[writer] |= self._is_urgent[number]
        self._is_done = [False] * len(self._body)
        self._first = 0  # of those that are not done
        self._time = 0
        self._ready_at = [0] * len(self._body)
        self._waiting: list[tuple[int, int]] = []  # only for a reply, by the time when it comes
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
                    arrival = self._time - 1 + latency(order[-1], self._target)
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
            # Flags are few, so a bool moves only for the sake of a load.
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
        urgent_note = _EARLY_LOAD if i.opcode in _LOADS else _EARLY_ADDRESS
        self._notes[i.origin] = urgent_note if self._is_urgent[number] else _FILLER
        return True
