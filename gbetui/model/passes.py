"""A kernel after every pass, LLVM's and ours, and what each pass changed."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.base.provenance import Line, Origin, nearest_among
from backend.build import Snapshot
from backend.frontend.llvm_passes import llvm_passes
from backend.frontend.optimise import with_less_unrolling
from backend.frontend.options import parse_options
from backend.ir.printer import format_function
from backend.isa.executable import Executable
from backend.isa.instruction import Label
from backend.isa.printer import format_instruction
from gbetui.document.model import Document, FileKind, Unit

MAX_LLVM_LINES = 3000  # clang prints the whole kernel after each of some hundred passes

ADDED = "+"
REMOVED = "-"
KEPT = " "


class Change(NamedTuple):
    sign: str
    line: Line


@dataclass(eq=False)
class PassResult:
    name: str
    language: str  # llvm, gbe or gen
    lines: Sequence[Line]
    before: "PassResult | None"

    @property
    def starts_language(self) -> bool:
        return self.before is None or self.before.language != self.language

    @cached_property
    def changes(self) -> list[Change]:
        """All lines, and those that the pass removed. A new language is compared with nothing."""
        if self.before is None or self.starts_language or self.before.lines is self.lines:
            return [Change(KEPT, line) for line in self.lines]
        return [*_differences(self.before.lines, self.lines, by_origin=self.language != "llvm")]

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many lines were added, and how many removed."""
        signs = [change.sign for change in self.changes]
        return signs.count(ADDED), signs.count(REMOVED)

    def first_work(self, kernel: Location | None) -> int:
        """The first row from the kernel's body. What sets it up has the line of its name."""
        for row, (_, line) in enumerate(self.changes):
            place = line.origin.location if line.origin else None
            if kernel and place and place.line and place.line != kernel.line:
                return row
        return 0

    @property
    def has_effect(self) -> bool:
        return self.starts_language or any(self.counts)


class Passes(NamedTuple):
    results: list[PassResult]
    note: str = ""  # why LLVM's are missing


def passes_of(document: Document, unit: Unit) -> Passes:
    """This runs clang again, so it is slow."""
    require_compiled(document)
    results: list[PassResult] = []

    def add(name: str, language: str, lines: Sequence[Line]) -> None:
        results.append(PassResult(name, language, lines, results[-1] if results else None))

    note = ""
    build = unit.build
    if document.kind is FileKind.OPENCL and len(build.llvm) > MAX_LLVM_LINES:
        note = f"LLVM's passes are left out for a kernel of more than {MAX_LLVM_LINES:,} lines."
    elif document.kind is FileKind.OPENCL:
        text = document.sources[document.path]
        options = replace(parse_options(document.settings.options), target=unit.target)
        options = with_less_unrolling(options) if build.keeps_loops else options
        for name, lines in llvm_passes(text, document.path, options, unit.name):
            add(name, "llvm", lines)
    if build.llvm:
        add("inline_calls" if results else "llvm", "llvm", _body(build.llvm))
    for snapshot in build.passes:
        is_gen = isinstance(snapshot.code, Executable)
        add(snapshot.name, "gen" if is_gen else "gbe", _lines_of(snapshot))
    return Passes(results, note)


def require_compiled(document: Document) -> None:
    if document.is_by_ocloc:
        message = "ocloc keeps its passes and reasons to itself; leave out --compiler ocloc"
        raise Error(message, Location(document.path))
    if not document.is_compiled:
        message = f"this file is {document.kind.description}, which was not compiled here"
        raise Error(message, Location(document.path))


def _body(listing: Sequence[Line]) -> list[Line]:
    texts = [line.text for line in listing]
    header = next(n for n, text in enumerate(texts) if text.startswith("define "))
    return [*listing[header + 1 : texts.index("}")]]


def _lines_of(snapshot: Snapshot) -> list[Line]:
    if isinstance(snapshot.code, Executable):
        return [
            Line(f"{item.name}:")
            if isinstance(item, Label)
            else Line(f"  {format_instruction(item)}", item.origin)
            for item in snapshot.code.code
        ]
    # Of the declarations, only the list of uniform registers says more than the instructions.
    lines = format_function(snapshot.code)
    return [each for each in lines if not each.text.startswith(".") or ".uniform " in each.text]


def _differences(old: Sequence[Line], new: Sequence[Line], by_origin: bool) -> Iterator[Change]:
    """Our passes keep an instruction's identity, so its two forms can stand together."""

    def keys(lines: Sequence[Line]) -> list[Hashable]:
        return [(by_origin and line.origin) or line.text for line in lines]

    matcher = SequenceMatcher(None, keys(old), keys(new), autojunk=False)
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        removed = old[old_start:old_stop]
        added = new[new_start:new_stop]
        if tag != "equal":
            yield from (Change(REMOVED, line) for line in removed)
            yield from (Change(ADDED, line) for line in added)
            continue
        for was, now in zip(removed, added, strict=True):
            if was.text == now.text:
                yield Change(KEPT, now)
            else:
                yield from (Change(REMOVED, was), Change(ADDED, now))


class Lineage:
    """Some instructions, with all that they came from and became.

    LLVM's passes record no such links, so there it is whatever has the same line and column.
    """

    def __init__(self, chosen: Iterable[Origin], llvm: Iterable[Line]) -> None:
        chosen = set(chosen)
        spots = {each.location for each in chosen if each.rule == "llvm" and each.location}
        translated = {line.origin for line in llvm if line.origin}
        self._chosen = chosen
        if chosen.isdisjoint(translated):
            self._chosen |= {each for each in translated if each.location in spots}
        self._ancestors = set(self._chosen)
        pending = [*self._chosen]
        while pending:
            parents = set(pending.pop().parents) - self._ancestors
            self._ancestors |= parents
            pending += parents
        self._spots = {each.location for each in self._ancestors if each.rule == "llvm"} - {None}

    def __contains__(self, line: Line) -> bool:
        origin = line.origin
        if origin is None:
            return False
        if origin in self._ancestors or (origin.rule == "llvm" and origin.location in self._spots):
            return True
        return any(nearest_among(origin, self._chosen))

    def changes_in(self, result: PassResult) -> list[Change]:
        new = (each for each in result.changes if result.starts_language or each.sign != KEPT)
        return [change for change in new if change.line in self]
