"""The instructions that may be unfinished at one point of the code, and what they endanger."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from backend.isa.instruction import Pipe
from backend.isa.scoreboard.pipes import DEPTHS, MATRIX_UNIT, pipes_of
from backend.isa.scoreboard.usage import RegisterUsage, accumulator_bytes
from backend.isa.targets import Target

_CROWD = 64  # past this many at a join, the latest instructions stand for those like them


class Conflict(Enum):
    """Why one instruction must wait for an earlier one."""

    READ_AFTER_WRITE = auto()
    WRITE_AFTER_WRITE = auto()
    WRITE_AFTER_READ = auto()
    CONTROL_REGISTER = auto()


class Hazard(NamedTuple):
    conflict: Conflict
    earlier: int  # its position
    touched: int  # the bytes that the two share
    # The wait that mends it: a distance in a pipe, or else a token
    pipe: Pipe | None = None
    distance: int = 0
    token: int | None = None  # None too if the earlier instruction holds none


def conflict_between(
    earlier: RegisterUsage, later: RegisterUsage, target: Target
) -> tuple[Conflict, int] | None:
    """What goes wrong if `later` starts while `earlier` is unfinished, and in which bytes."""
    in_one_pipe = earlier.pipe is not None and earlier.pipe is later.pipe
    if shared := earlier.writes & later.reads:
        if in_one_pipe:  # which tracks its accumulators itself
            shared &= ~accumulator_bytes(target)
        if shared:
            return Conflict.READ_AFTER_WRITE, shared
    if not in_one_pipe:
        if shared := earlier.writes & later.writes:
            return Conflict.WRITE_AFTER_WRITE, shared
        in_one_unit = earlier.unit is not None and earlier.unit == later.unit
        if not in_one_unit and (shared := earlier.reads & later.writes):
            return Conflict.WRITE_AFTER_READ, shared
    names_control = earlier.control_register or later.control_register
    if names_control and earlier.pipe and (later.pipe or later.unit):
        return Conflict.CONTROL_REGISTER, 0
    return None


def _results_and_latest_first(hazard: Hazard) -> tuple[bool, int]:
    return hazard.conflict is Conflict.WRITE_AFTER_READ, -hazard.earlier


class InOrder:
    """Each pipe's latest instructions, newest first, and how many may be unfinished."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.latest: dict[Pipe, deque[tuple[int, RegisterUsage]]] = {
            pipe: deque(maxlen=DEPTHS[pipe]) for pipe in pipes_of(target)
        }
        self.counts = dict.fromkeys(self.latest, 0)

    def copy(self) -> "InOrder":
        twin = InOrder(self._target)
        twin.latest = {pipe: latest.copy() for pipe, latest in self.latest.items()}
        twin.counts = self.counts.copy()
        return twin

    def clear(self) -> None:
        for pipe, latest in self.latest.items():
            latest.clear()
            self.counts[pipe] = 0

    def named_by(self, pipe: Pipe) -> list[Pipe]:
        return [each for each in self.latest if pipe is Pipe.ALL or pipe is each]

    def wait(self, pipe: Pipe, distance: int) -> None:
        for each in self.named_by(pipe):
            self.counts[each] = min(self.counts[each], distance - 1)

    def unfinished(self, pipe: Pipe) -> Iterator[tuple[int, tuple[int, RegisterUsage]]]:
        """Each with its distance."""
        return zip(range(1, self.counts[pipe] + 1), self.latest[pipe], strict=False)

    def hazards(self, usage: RegisterUsage) -> list[Hazard]:
        """The nearest in each pipe. To wait for that is to wait for the others."""
        found = []
        for pipe, count in self.counts.items():
            if not count:
                continue
            for distance, (position, earlier) in self.unfinished(pipe):
                if conflict := conflict_between(earlier, usage, self._target):
                    kind, shared = conflict
                    if kind is Conflict.CONTROL_REGISTER or usage.control_register:
                        return [Hazard(kind, position, shared, Pipe.ALL, 1)]
                    found.append(Hazard(kind, position, shared, pipe, distance))
                    break
        return found

    def start(self, position: int, usage: RegisterUsage) -> None:
        if pipe := usage.pipe:
            self.latest[pipe].appendleft((position, usage))
            self.counts[pipe] = min(self.counts[pipe] + 1, DEPTHS[pipe])


@dataclass(slots=True)
class OutOfOrder:
    """The sends and the like that are unfinished on some path to here, by position."""

    usages: Mapping[int, RegisterUsage]
    # Each with the tokens for which any wait will do: its own, and some of later instructions.
    reading: dict[int, int] = field(default_factory=dict)
    writing: dict[int, int] = field(default_factory=dict)
    for_these_lanes: set[int] = field(default_factory=set)  # the others ran in another arm

    def copy(self) -> "OutOfOrder":
        """Of bounded size, however many paths meet here."""
        twin = OutOfOrder(
            self.usages, self.reading.copy(), self.writing.copy(), self.for_these_lanes.copy()
        )
        if len(self.reading) + len(self.writing) > _CROWD:
            twin.reading = self._without_repeats(self.reading, lambda usage: usage.reads)
            twin.writing = self._without_repeats(self.writing, lambda usage: usage.writes)
            twin.for_these_lanes.intersection_update(twin.writing)
        return twin

    def _without_repeats(
        self, pending: dict[int, int], touched: Callable[[RegisterUsage], int]
    ) -> dict[int, int]:
        """Drops each whose bytes later ones cover, if the same waits end them all."""
        covered: dict[Hashable, int] = {}
        kept = {}
        for position in sorted(pending, reverse=True):
            usage = self.usages[position]
            lanes = (usage.is_masked, position in self.for_these_lanes)
            kind = (usage.unit, usage.holds, pending[position], lanes)
            if kind not in covered or touched(usage) & ~covered[kind]:
                covered[kind] = covered.get(kind, 0) | touched(usage)
                kept[position] = pending[position]
        return kept

    def merge(self, other: "OutOfOrder", with_other_lanes: bool) -> bool:
        """Adds what is unfinished on one more path, and says whether that was news."""
        changed = False
        for ours, theirs in ((self.reading, other.reading), (self.writing, other.writing)):
            for position, tokens in theirs.items():
                known = ours.get(position)
                if known is None or known & ~tokens:
                    ours[position] = tokens if known is None else known & tokens
                    changed = True
        if not (with_other_lanes or other.for_these_lanes <= self.for_these_lanes):
            self.for_these_lanes |= other.for_these_lanes
            changed = True
        return changed

    def wait(self, for_sources: int, for_results: int) -> None:
        if for_sources:
            self.reading = {at: by for at, by in self.reading.items() if not by & for_sources}
        if for_results:
            self.writing = {at: by for at, by in self.writing.items() if not by & for_results}
            self.for_these_lanes.intersection_update(self.writing)

    def hazards(self, usage: RegisterUsage) -> list[Hazard]:
        """One for each token, since one wait mends them all."""
        by_token: dict[tuple[int | None, int | None], Hazard] = {}
        for hazard in sorted(self._all_hazards(usage), key=_results_and_latest_first):
            without_token = hazard.earlier if hazard.token is None else None
            by_token.setdefault((hazard.token, without_token), hazard)
        return list(by_token.values())

    def _all_hazards(self, usage: RegisterUsage) -> Iterator[Hazard]:
        for position, tokens in self.writing.items():
            earlier = self.usages[position]
            shared = earlier.writes & usage.reads
            if shared and not self._is_for_other_lanes(position, usage):
                yield self._hazard(Conflict.READ_AFTER_WRITE, position, shared, tokens)
            elif shared := earlier.writes & usage.writes:
                yield self._hazard(Conflict.WRITE_AFTER_WRITE, position, shared, tokens)
        if usage.writes:
            for position, tokens in self.reading.items():
                earlier = self.usages[position]
                # A unit reads in order, so before it writes anything for a later instruction.
                if (shared := earlier.reads & usage.writes) and earlier.unit != usage.unit:
                    yield self._hazard(Conflict.WRITE_AFTER_READ, position, shared, tokens)

    def _is_for_other_lanes(self, position: int, usage: RegisterUsage) -> bool:
        both_masked = usage.is_masked and self.usages[position].is_masked
        return both_masked and position not in self.for_these_lanes

    def _hazard(self, conflict: Conflict, position: int, shared: int, tokens: int) -> Hazard:
        tokens = self.usages[position].holds or tokens
        return Hazard(conflict, position, shared, token=tokens.bit_length() - 1 if tokens else None)

    def mend(self, hazards: Iterable[Hazard]) -> None:
        """Goes on as if the missing waits were there, so that each is reported once."""
        for hazard in hazards:
            token = 0 if hazard.token is None else 1 << hazard.token
            self.reading.pop(hazard.earlier, None)
            if hazard.conflict is Conflict.WRITE_AFTER_READ:
                self.wait(token, 0)
            else:
                self.writing.pop(hazard.earlier, None)
                self.for_these_lanes.discard(hazard.earlier)
                self.wait(token, token)

    def start(self, position: int, usage: RegisterUsage) -> None:
        if usage.unit is None:
            return
        # Every unit reads its sources in order, and the matrix unit also finishes in order.
        in_order = [self.reading, self.writing] if usage.unit == MATRIX_UNIT else [self.reading]
        for pending in in_order:
            for earlier in pending:
                if self.usages[earlier].unit == usage.unit:
                    pending[earlier] |= usage.holds
        self.reading[position] = usage.holds
        self.writing[position] = usage.holds
        self.for_these_lanes.add(position)
