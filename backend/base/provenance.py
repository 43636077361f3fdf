"""Where each instruction came from, recorded when it is made."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.base.errors import Location
from backend.base.marks import Mark


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """An instruction's identity. It outlives changes of operands, such as allocation.

    Origins compare and hash by identity, so they serve as ids.
    """

    rule: str  # the pass or pattern that made the instruction
    parents: tuple[Origin, ...] = field(default=(), repr=False)
    location: Location | None = None
    builtin: str = ""  # the library function that the instruction is part of
    reason: str = ""  # why it is needed, where the rule's name does not say
    declined: tuple[Refusal, ...] = ()  # the patterns that were tried first
    mark: Mark | None = None  # only in a build for checks
    nearby: Location | None = None  # for an LLVM statement that has no location

    @property
    def nearest_location(self) -> Location | None:
        """Its own, or else one near the statement that it came from."""
        origin = self
        while not (origin.location or origin.nearby) and origin.parents:
            origin = origin.parents[0]
        return origin.location or origin.nearby

    @property
    def at_line(self) -> str:
        """To end a phrase with: " at line 7", or nothing."""
        return f" at line {self.location.line}" if self.location else ""


class Refusal(NamedTuple):
    pattern: str
    reason: str


def derive(
    rule: str, *parents: Origin, reason: str = "", declined: tuple[Refusal, ...] = ()
) -> Origin:
    """The origin of what `rule` made from `parents`; the first with a location lends it."""
    location = next((parent.location for parent in parents if parent.location), None)
    if not parents:
        return Origin(rule, reason=reason, declined=declined)
    first = parents[0]
    return Origin(rule, parents, location, first.builtin, reason, declined, first.mark)


class Line(NamedTuple):
    """One line of a printed stage. Labels, declarations and blank lines have no origin."""

    text: str
    origin: Origin | None = None


def nearest_among(origin: Origin, wanted: Container[Origin]) -> Iterator[Origin]:
    """The origin, or else its nearest wanted ancestors. Any number of passes may lie between."""
    waiting = [origin]
    seen = {origin}
    while waiting:
        current = waiting.pop()
        if current in wanted:
            yield current
        else:
            waiting += [parent for parent in current.parents if parent not in seen]
            seen.update(current.parents)
