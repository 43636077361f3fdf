"""Who waits for whom under a software scoreboard, in words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from backend.base.errors import Finding
from backend.isa.instruction import Pipe, TokenUse
from backend.isa.printer import format_annotation
from backend.isa.rules.analysis import mnemonic_of
from backend.isa.scoreboard.pipes import pipe_of, unit_of
from backend.isa.scoreboard.unfinished import Conflict
from backend.isa.scoreboard.waits import Wait, waits_of
from gbetui.document.model import Unit
from gbetui.model.wait_arrows import Partner, Tie

NO_PARTNER = {  # by whether a later one was wanted
    False: "This row waits for no instruction.",
    True: "No instruction waits for this row.",
}

# What the earlier instruction does to the shared bytes, and what the later one does.
_VERBS = {
    Conflict.READ_AFTER_WRITE: ("writes", "reads"),
    Conflict.WRITE_AFTER_WRITE: ("writes", "overwrites"),
    Conflict.WRITE_AFTER_READ: ("reads", "overwrites"),
}


class WaitIndex:
    """Of one kernel, in both directions. Making it walks all the code."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._waits = waits_of(unit.executable.code, unit.target)
        self._waiters: dict[int, list[tuple[int, Wait]]] = defaultdict(list)
        for position, waits in self._waits.items():
            for wait in waits:
                self._waiters[wait.earlier].append((position, wait))
        self._hazards: dict[int, list[tuple[int, Finding]]] = defaultdict(list)
        for finding in unit.findings:
            if finding.instruction is not None and finding.other_instruction is not None:
                self._hazards[finding.instruction].append((finding.other_instruction, finding))
                if finding.other_instruction != finding.instruction:
                    self._hazards[finding.other_instruction].append((finding.instruction, finding))

    def partners(self, position: int) -> list[Partner]:
        """Hazards, then what it waits for, then what waits for it."""
        return [*self.hazards(position), *self.awaited(position), *self.waiters(position)]

    def hazards(self, position: int) -> Iterator[Partner]:
        """Its own findings come first. A message speaks from the instruction that it is on."""
        found = self._hazards.get(position, ())
        for other, finding in sorted(found, key=lambda pair: pair[1].instruction != position):
            there = "" if finding.instruction == position else f"at {self.place(other)}, "
            yield Partner(Tie.HAZARD, other, "", there + finding.message)

    def awaited(self, position: int) -> Iterator[Partner]:
        for wait in self._waits.get(position, ()):
            verb = "waits until" if wait.is_named else "also means that"
            when = ", from an earlier round or call," if wait.earlier >= position else ""
            text = f"{verb} {self._name(wait.earlier)}{when} has {_done(wait)}"
            user = self._this(position) if wait.user == position else self._name(wait.user)
            text += _reason(wait, "it", user)
            yield Partner(Tie.AWAITED, wait.earlier, wait.annotation, text, bool(wait.conflict))

    def waiters(self, position: int) -> Iterator[Partner]:
        for later, wait in self._waiters.get(position, ()):
            this = self._this(position)
            when = ", in a later round or call," if later <= position else ""
            text = f"{self._name(later)}{when} waits until {this} has {_done(wait)}"
            text += _reason(wait, this, self._name(wait.user))
            yield Partner(Tie.WAITER, later, wait.annotation, text, bool(wait.conflict))

    def first_partner(self, position: int, is_later: bool) -> Partner | None:
        """Where a jump goes: to the other instruction of a hazard, or else by a needed wait."""
        tied = self.waiters(position) if is_later else self.awaited(position)
        partners = [each for each in (*self.hazards(position), *tied) if each.position != position]
        return min(partners, key=lambda each: not each.is_needed, default=None)

    def idle_parts(self, position: int) -> list[str]:
        """The parts of its annotation that only wait, and name no unfinished instruction."""
        annotation = self._unit.instructions[position].annotation
        if annotation is None:
            return []
        parts = [replace(annotation, token=None)] if annotation.distance else []
        if annotation.token is not None and annotation.token_use is not TokenUse.TAKE:
            parts.append(replace(annotation, distance=0, pipe=None))
        used = {wait.annotation for wait in self._waits.get(position, ())}
        return [text for text in map(format_annotation, parts) if text not in used]

    def where_it_runs(self, position: int) -> str:
        instruction = self._unit.instructions[position]
        target = self._unit.target
        if unit := unit_of(instruction, target):
            annotation = instruction.annotation
            takes = annotation and annotation.token_use is TokenUse.TAKE
            token = annotation.token if annotation and takes else None
            holds = "takes no token" if token is None else f"holds the token ${token}"
            return f"It goes to {unit}, finishes out of order, and {holds}."
        pipe = pipe_of(instruction, target)
        if pipe is None:
            return "It runs in no pipe, so distances do not count it."
        name = "only" if pipe is Pipe.ALL else pipe.name.lower()
        return f"It runs in order, in the {name} pipe."

    def place(self, position: int) -> str:
        """A line of OpenCL C has many instructions, so only a line of assembly can name one."""
        origin = self._unit.instructions[position].origin
        if origin.rule == "assembly" and origin.location:
            return f"line {origin.location.line}"
        return f"{self._unit.words[position].offset:04x}"

    def _name(self, position: int) -> str:
        return f"the {mnemonic_of(self._unit.instructions[position])} at {self.place(position)}"

    def _this(self, position: int) -> str:
        return f"this {mnemonic_of(self._unit.instructions[position])}"


def _done(wait: Wait) -> str:
    """A wait for a later message to the same unit frees only an earlier one's sources."""
    is_by_order = wait.annotation.startswith("$") and not wait.is_named
    frees_sources = is_by_order and wait.conflict is Conflict.WRITE_AFTER_READ
    return "read its sources" if frees_sources or wait.annotation.endswith(".src") else "finished"


def _reason(wait: Wait, earlier: str, user: str) -> str:
    if wait.conflict is None and wait.annotation.removeprefix("$").isdecimal():
        return ", and then takes its token"
    if wait.conflict is None:
        return f"; the checker sees no conflict with {user}"
    if wait.conflict is Conflict.CONTROL_REGISTER:
        return f": {earlier} or {user} names cr0 or sr0"
    does, later_does = _VERBS[wait.conflict]
    return f": {earlier} {does} {wait.registers}, which {user} {later_does}"
