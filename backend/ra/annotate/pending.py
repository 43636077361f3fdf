"""The instructions that may be unfinished at one point of the code.

With fused EUs, an instruction none of whose lanes runs may be skipped, and its annotation with
it. So a wait counts only for the lanes of the instruction that carries it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from backend.isa.instruction import Pipe
from backend.ra.annotate.causes import Cause, Dependence
from backend.ra.annotate.resources import CONTROL, FLAGS, INDIRECT_READ, LOCAL_REPLIES, Effects

EVERY_LANE = -1  # of an instruction that cannot be skipped

# An instruction has finished once this many more have entered its pipe.
_DEPTHS = {Pipe.ALL: 10, Pipe.FLOAT: 10, Pipe.INTEGER: 10, Pipe.LONG: 14, Pipe.MATH: 18}


class Pending(NamedTuple):
    """One instruction in a pipe; or else the reads, or the writes, of one that holds a token."""

    effects: Effects
    reads: int
    writes: int
    number: int  # its token, or its pipe's count when it started
    lanes: int  # it ran only if one of these did
    waited: int = 0  # the lanes that have waited for it


class Need(NamedTuple):
    """A wait that an instruction lacks: by distance in a pipe, or else by the cause's token."""

    cause: Cause
    pipe: Pipe | None = None
    distance: int = 0


class Board:
    def __init__(self) -> None:
        self._pipes: dict[Pipe, list[Pending]] = {}  # oldest first
        self._counts: dict[Pipe, int] = {}
        self._tokens: list[Pending] = []

    def copy(self) -> "Board":
        twin = Board()
        twin._pipes = {pipe: entries.copy() for pipe, entries in self._pipes.items()}
        twin._counts = self._counts.copy()
        twin._tokens = self._tokens.copy()
        return twin

    @property
    def busy_tokens(self) -> set[int]:
        return {each.number for each in self._tokens}

    def needs(self, later: Effects, lanes: int) -> Iterator[Need]:
        """In each pipe only the nearest, since that finishes last."""
        written = later.reads | later.writes & ~LOCAL_REPLIES | later.awaits
        for pipe, entries in self._pipes.items():
            if pipe is later.pipe:
                after_writes = later.awaits
                after_reads = 0
            else:  # the hardware holds back a read of a flag by itself
                after_writes = written & ~(FLAGS & ~later.writes)
                after_reads = later.writes
            for each in reversed(entries):
                conflicts = each.writes & after_writes or each.reads & after_reads
                if conflicts and lanes & ~each.waited:
                    cause = _cause(each, later, after_writes, None)
                    yield Need(cause, pipe, self._counts[pipe] - each.number)
                    break
        for each in self._tokens:
            if (each.writes & written or each.reads & later.writes) and lanes & ~each.waited:
                yield Need(_cause(each, later, written, each.number))

    def wait_for_distance(self, named: Pipe, distance: int, lanes: int) -> None:
        for pipe, entries in self._pipes.items():
            if entries and (named is Pipe.ALL or named is pipe):
                last = self._counts[pipe] - distance
                kept = [
                    each if each.number > last else _waited(each, lanes)
                    for each in entries
                    if each.number > last or each.lanes & ~(each.waited | lanes)
                ]
                self._pipes[pipe] = kept

    def wait_for_token(self, token: int, for_result: bool, lanes: int) -> None:
        kept = []
        for each in self._tokens:
            if each.number != token or (each.writes and not for_result):
                kept.append(each)
            elif each.lanes & ~(each.waited | lanes):
                kept.append(_waited(each, lanes))
        self._tokens = kept

    def start_in_pipe(self, effects: Effects, pipe: Pipe, lanes: int) -> None:
        count = self._counts.get(pipe, 0)
        self._counts[pipe] = count + 1
        entries = self._pipes.setdefault(pipe, [])
        while entries and entries[0].number <= count - _DEPTHS[pipe]:
            del entries[0]
        entries.append(Pending(effects, effects.reads, effects.writes, count, lanes))

    def start_with_token(self, effects: Effects, token: int, lanes: int) -> None:
        if effects.writes:
            self._tokens.append(Pending(effects, 0, effects.writes, token, lanes))
        self._tokens.append(Pending(effects, effects.reads, 0, token, lanes))

    def merge(self, other: "Board") -> bool:
        """Adds what is unfinished on one more path into a block, and says whether that was news.

        The block's own counts start at 0, and it may run with other lanes.
        """
        changed = _add_news(self._tokens, other._tokens, 0)
        for pipe, theirs in other._pipes.items():
            ours = self._pipes.setdefault(pipe, [])
            self._counts[pipe] = 0
            if _add_news(ours, theirs, other._counts[pipe]):
                ours.sort(key=lambda each: each.number)
                changed = True
        return changed


def _waited(entry: Pending, lanes: int) -> Pending:
    return Pending(*entry[:-1], entry.waited | lanes)


def _add_news(ours: list[Pending], theirs: list[Pending], shift: int) -> bool:
    """Leaves out what the same wait already covers, which bounds a board's size."""
    known: dict[int, tuple[int, int]] = {}
    for each in ours:
        reads, writes = known.get(each.number, (0, 0))
        known[each.number] = (reads | each.reads, writes | each.writes)
    count = len(ours)
    for each in theirs:
        number = each.number - shift
        reads, writes = known.get(number, (0, 0))
        if each.reads & ~reads or each.writes & ~writes:
            known[number] = (reads | each.reads, writes | each.writes)
            ours.append(Pending(each.effects, each.reads, each.writes, number, EVERY_LANE))
    return len(ours) > count


def _cause(earlier: Pending, later: Effects, after_writes: int, token: int | None) -> Cause:
    written = earlier.writes & after_writes
    if written & CONTROL:
        dependence = Dependence.AFTER_CONTROL
        shared = 0
    elif shared := written & later.reads:
        dependence = Dependence.READ_AFTER_WRITE
    elif shared := written & later.writes & ~INDIRECT_READ:
        dependence = Dependence.WRITE_AFTER_WRITE
    elif written & INDIRECT_READ:
        dependence = Dependence.AFTER_INDIRECT
    elif written:
        dependence = Dependence.FENCE_AFTER_LOAD
    else:
        dependence = Dependence.WRITE_AFTER_READ
        shared = earlier.reads & later.writes
    origins = (later.instruction.origin, earlier.effects.instruction.origin)
    return Cause(dependence, *origins, shared, token)
