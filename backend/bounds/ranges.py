"""Range analysis with a launch's own sizes and arguments. It proves most accesses safe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from backend.abi.interface import PayloadKind
from backend.abi.launch import KernelLaunch
from backend.bounds import intervals
from backend.bounds.facts import BranchFact, Facts, Increment, Limit
from backend.bounds.intervals import Interval, added, joined, multiplied, read_as, whole
from backend.ir.analysis.flow import Loop
from backend.ir.function import Input, ThreadInput
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Constant, Register, Value
from backend.sim.dispatch import range_fields

_LEAST_ROUND = 2  # instructions: a loop's jump back, and what moves an address or the loop on
_MAX_CHAIN = 100  # the instructions that are followed from a phi to its next value


def input_range(input: Input, family: Family, launch: KernelLaunch) -> Interval:
    position = input.position
    match input.kind:
        case ThreadInput.LOCAL_ID:
            return Interval(0, launch.local_size[position] - 1)
        case ThreadInput.GROUP_ID:
            return Interval(0, launch.group_count[position] - 1)
        case PayloadKind.VALUE if input.parameter is not None:
            argument = launch.arguments[input.parameter]
            assert isinstance(argument, bytes)
            data = argument[position : position + family.size]
            number = int.from_bytes(data, "little", signed=True)
            return Interval(number, number)
        case PayloadKind.BUFFER_ADDRESS | PayloadKind.BUFFER_OFFSET:
            return whole(family)
    if most := range_fields(launch, launch.local_size).get(input.kind):
        least = range_fields(launch, launch.last_size)[input.kind]
        return Interval(least[position], most[position])
    return whole(family)


def slice_of(facts: Facts, values: Iterable[Value]) -> list[Instruction]:
    """The instructions that the intervals of these values depend on, in order."""
    needed: set[Register] = set()
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Constant) or value in needed:
            continue
        needed.add(value)
        pending += (fact.other for fact in facts.about.get(value, ()))
        writer = facts.writer(value)
        is_phi = writer is not None and writer.opcode is Opcode.PHI
        if writer and (is_phi or intervals.is_followed(writer)):
            pending += (source for source in writer.sources if source.family is not Family.BOOL)
        if is_phi and (loop := facts.loops.get(facts.block_of[value])):
            for counter, _, limit in _counters(facts, loop):
                pending += (counter.dst, limit.fact.other)
    return [i for i in facts.function.instructions() if not needed.isdisjoint(i.dsts)]


def _counters(facts: Facts, loop: Loop) -> Iterator[tuple[Instruction, Increment, Limit]]:
    for phi in facts.function.blocks[loop.header].phis:
        if increment := facts.increment_of(phi, loop):
            for limit in facts.limits_of(phi, loop):
                yield phi, increment, limit


class Ranges:
    """Every interval is true at all times, and each call of `narrow` may make some tighter."""

    def __init__(
        self,
        facts: Facts,
        code: Sequence[Instruction],
        inputs: Mapping[Register, Interval],
        step_limit: int,
    ) -> None:
        self._facts = facts
        self._code = code
        self.known = dict(inputs)
        self._round_limit = step_limit // _LEAST_ROUND + 1
        self._rounds: dict[Loop, int] = {}

    def narrow(self) -> None:
        self._rounds = {}
        for i in self._code:
            block = self._facts.block_of[i.dst]
            if i.opcode is Opcode.PHI:
                self.known[i.dst] = self._phi(i, block)
            elif intervals.is_followed(i):
                sources = [self.at(source, block) for source in i.sources]
                self.known[i.dst] = intervals.result_of(i, sources)
            else:
                target = self._facts.function.target
                for dst in i.dsts:
                    self.known.setdefault(dst, intervals.unfollowed_result(i, dst.family, target))

    def anywhere(self, value: Value) -> Interval:
        if isinstance(value, Constant):
            return Interval(value.signed, value.signed)
        return self.known.get(value) or whole(value.family)

    def at(self, value: Value, block: int, successor: int | None = None) -> Interval:
        """The value's interval in the block, or on its edge to that successor."""
        interval = self.anywhere(value)
        if isinstance(value, Register):
            for fact in self._facts.about.get(value, ()):
                if self._facts.holds(fact, block, successor):
                    interval = self._given(fact, value, interval)
        return interval

    def _given(self, fact: BranchFact, value: Register, interval: Interval) -> Interval:
        low, high = read_as(interval, value.family, fact.is_signed)
        if value is not fact.subject:  # a change of width must have left the number as it was
            narrower = min(value.family, fact.subject.family)
            if low < 0 or high > whole(narrower).high:
                return interval
        other = read_as(self.anywhere(fact.other), fact.other.family, fact.is_signed)
        if fact.relation in (Opcode.LT, Opcode.LE, Opcode.EQ):
            high = min(high, other.high - 1 if fact.relation is Opcode.LT else other.high)
        if fact.relation in (Opcode.GT, Opcode.GE, Opcode.EQ):
            low = max(low, other.low + 1 if fact.relation is Opcode.GT else other.low)
        if fact.relation is Opcode.NE and other.low == other.high:
            low = low + 1 if low == other.low else low
            high = high - 1 if high == other.low else high
        is_tighter = 0 <= high - low < interval.width
        return Interval(low, high) if is_tighter else interval

    def _on_entry(self, phi: Instruction, block: int) -> Interval:
        pairs = zip(phi.labels, phi.sources, strict=True)
        forward = [self.at(source, label, block) for label, source in pairs if label < block]
        return joined(forward, phi.dst.family) if forward else whole(phi.dst.family)

    def _phi(self, phi: Instruction, block: int) -> Interval:
        family = phi.dst.family
        start = self._on_entry(phi, block)
        loop = self._facts.loops.get(block)
        if loop is None:
            return start
        carried = self.at(phi.sources[phi.labels.index(loop.latch)], loop.latch, block)
        candidates = [joined([start, carried], family)]
        if self._facts.is_reducible:
            candidates += self._by_induction(phi, loop, start, carried)
        return min(candidates, key=lambda each: each.width)

    def _by_induction(
        self, phi: Instruction, loop: Loop, start: Interval, carried: Interval
    ) -> Iterator[Interval]:
        family = phi.dst.family
        update = self._facts.update_of(phi, loop)
        if update and update.sources[:1] == (phi.dst,) and start.low >= 0:
            if self._shrinks(update):
                yield Interval(0, start.high)
            if update.opcode in (Opcode.SHL, Opcode.MUL) and intervals.is_followed(update):
                guess = Interval(0, max(start.high, read_as(carried, family).high))
                grown = intervals.result_of(update, [guess, self.anywhere(update.sources[1])])
                if grown.lies_in(Interval(0, whole(family).high)):
                    yield guess
        if increment := self._facts.increment_of(phi, loop):
            for limit in self._facts.limits_of(phi, loop):
                if counted := self._counted(phi, loop, increment, limit):
                    yield counted
        if drift := self._drift(phi, loop):
            yield added(start, drift)

    def _drift(self, phi: Instruction, loop: Loop) -> Interval | None:
        """How far the phi can get from its first value, if the loop only adds to it."""
        rounds = self._most_rounds(loop)
        following = phi.sources[phi.labels.index(loop.latch)]
        distances: dict[Value, Interval | None] = {phi.dst: Interval(0, 0)}
        each_round = self._distance(following, loop, distances)
        return multiplied(each_round, Interval(0, rounds - 1)) if each_round else None

    def _distance(
        self, value: Value, loop: Loop, known: dict[Value, Interval | None]
    ) -> Interval | None:
        """How far a value can be from a phi of the loop, within one round."""
        i = self._facts.writer(value)
        if value in known or i is None or len(known) > _MAX_CHAIN or i.type.is_float:
            return known.get(value)
        known[value] = None
        block = self._facts.block_of[i.dst]
        if block not in loop or (block == loop.header and i.opcode is Opcode.PHI):
            return None
        if i.opcode in (Opcode.ADD, Opcode.SUB):
            orders = (i.sources, i.sources[::-1]) if i.opcode is Opcode.ADD else (i.sources,)
            for moved, amount in orders:
                if before := self._distance(moved, loop, known):
                    increment = Increment(amount, i.opcode is Opcode.SUB)
                    known[value] = added(before, self._amount(increment))
                    break
        elif i.opcode in (Opcode.PHI, Opcode.MOV, Opcode.SEL):
            known[value] = self._distance_of_choice(i, loop, known)
        return known[value]

    def _distance_of_choice(
        self, i: Instruction, loop: Loop, known: dict[Value, Interval | None]
    ) -> Interval | None:
        block = self._facts.block_of[i.dst]
        choices = i.sources[1:] if i.opcode is Opcode.SEL else i.sources
        drift: Interval | None = Interval(0, 0)
        if i.opcode is Opcode.PHI and (inner := self._facts.loops.get(block)):
            choices = tuple(s for s, label in zip(choices, i.labels, strict=True) if label < block)
            drift = self._drift(i, inner)
        distances = [each for s in choices if (each := self._distance(s, loop, known))]
        if drift is None or len(distances) < len(choices):
            return None
        return added(joined(distances, i.dst.family), drift)

    def _shrinks(self, update: Instruction) -> bool:
        if update.opcode is Opcode.DIV and update.type.is_integer:
            return read_as(self.anywhere(update.sources[1]), update.type.family).low > 0
        return update.opcode in (Opcode.SHR, Opcode.ASR)

    def _amount(self, increment: Increment) -> Interval:
        amount = read_as(self.anywhere(increment.amount), increment.amount.family)
        return amount.negated() if increment.is_subtracted else amount

    def _most_rounds(self, loop: Loop) -> int:
        if loop not in self._rounds:
            counts = [self._round_limit]
            for phi, increment, limit in _counters(self._facts, loop):
                if counted := self._counted(phi, loop, increment, limit):
                    least = min(map(abs, self._amount(increment)))
                    counts.append(counted.width // least + 1)
            self._rounds[loop] = min(counts)
        return self._rounds[loop]

    def _counted(
        self, phi: Instruction, loop: Loop, increment: Increment, limit: Limit
    ) -> Interval | None:
        """The values of a counter that meets its limit before it can wrap."""
        fact = limit.fact
        family = phi.dst.family
        start = read_as(self._on_entry(phi, loop.header), family, fact.is_signed)
        bound = read_as(self.at(fact.other, loop.header), family, fact.is_signed)
        amount = self._amount(increment)
        lead = amount if limit.lead is None else Interval(limit.lead, limit.lead)
        numbers = whole(family, fact.is_signed)
        relations = Opcode.LT, Opcode.LE
        counts_down = amount.high < 0
        if counts_down:  # its negation counts up
            start, bound, amount, lead, numbers = map(
                Interval.negated, (start, bound, amount, lead, numbers)
            )
            relations = Opcode.GT, Opcode.GE
        if amount.low <= 0:
            return None
        block_of = self._facts.block_of
        varies = isinstance(fact.other, Register) and block_of.get(fact.other, -1) in loop
        awaits_bound = fact.relation is Opcode.NE and not varies
        is_met = awaits_bound and _meets(added(start, lead), amount, bound)
        if not (is_met or fact.relation in relations):
            return None
        last = bound.high - 1 if fact.relation is relations[0] else bound.high
        if is_met:
            last -= amount.low
        if limit.lead is not None:
            last += amount.high - lead.low
        counted = Interval(start.low, max(start.high, last))
        if not (counted.lies_in(numbers) and added(counted, lead).lies_in(numbers)):
            return None
        return counted.negated() if counts_down else counted


def _meets(first: Interval, amount: Interval, bound: Interval) -> bool:
    """Whether increments of that amount from `first` are sure to land on the bound."""
    if amount.low != amount.high or first.high > bound.low:
        return False
    are_known = first.low == first.high and bound.low == bound.high
    return amount.low == 1 or (are_known and (bound.low - first.low) % amount.low == 0)
