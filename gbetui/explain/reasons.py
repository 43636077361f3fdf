"""Why an instruction is there. Every sentence here was recorded by the pass that decided."""

from collections.abc import Iterator
from typing import NamedTuple

from backend.base.provenance import Origin
from backend.build import KernelBuild


class Fact(NamedTuple):
    """The topics are pass, pattern, covers, declined, because, shape and points to."""

    topic: str
    name: str = ""  # of a pass or a pattern
    text: str = ""


class Reasons:
    def __init__(self, build: KernelBuild) -> None:
        self._ir = {origin: text.strip() for text, origin in build.gbe if origin}
        self._access_notes = build.access_notes
        function = build.selection.function if build.selection else None
        self._shapes = function.shape_reasons if function else {}
        self._notes = function.notes if function else ()
        self._copies = function.copy_reasons if function else {}

    def of(self, origin: Origin) -> list[Fact]:
        """Of a Gen instruction or one of GBE IR: the latest decision first."""
        facts: list[Fact] = []
        also_covered: tuple[Origin, ...] = ()
        while origin not in self._ir:
            is_pattern = not origin.parents or origin.parents[0] in self._ir
            facts += _made(origin, "pattern" if is_pattern else "pass")
            if is_pattern:
                facts += [Fact("covers", text=self._ir[each]) for each in origin.parents]
                facts += [Fact("declined", *refusal) for refusal in origin.declined]
                also_covered = origin.parents[1:]
            if not origin.parents:
                return facts
            origin = origin.parents[0]
        facts += self._of_ir(origin, is_asked=not facts)
        for each in also_covered:  # it has no code of its own on which to give its reason
            if each.reason and Fact("because", text=each.reason) not in facts:
                facts += _made(each, "pass")
        return facts

    def _of_ir(self, origin: Origin, is_asked: bool) -> Iterator[Fact]:
        yield from self._notes_on(origin)
        if is_asked or origin.reason or origin in self._copies:
            yield from _made(origin, "pass")
        if origin in self._copies:
            yield Fact("because", text=self._copies[origin])
        yield from self._earlier_decisions(origin)
        phi = origin.parents[0] if origin.rule == "phi_copy" else origin
        if phi in self._shapes:
            yield Fact("shape", text=self._shapes[phi])
        if origin in self._access_notes:
            yield Fact("points to", text=self._access_notes[origin])

    def _earlier_decisions(self, origin: Origin) -> Iterator[Fact]:
        """On the instructions that this one was made from."""
        while origin.parents:
            origin = origin.parents[0]
            yield from self._notes_on(origin)
            if origin.reason:
                yield from _made(origin, "pass")

    def _notes_on(self, origin: Origin) -> Iterator[Fact]:
        for name, notes in reversed(self._notes):
            if notes.get(origin):
                yield from (Fact("pass", name), Fact("because", text=notes[origin]))


def _made(origin: Origin, topic: str) -> Iterator[Fact]:
    yield Fact(topic, origin.rule, f"in the builtin {origin.builtin}" if origin.builtin else "")
    if origin.reason:
        yield Fact("because", text=origin.reason)


def fact_text(fact: Fact) -> str:
    return f"{fact.topic:<10}{': '.join(filter(None, (fact.name, fact.text)))}"
