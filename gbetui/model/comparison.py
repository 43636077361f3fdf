"""Two builds, their instructions gathered under the source lines that they came from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from backend.base.errors import Error
from backend.isa.instruction import Instruction
from backend.isa.operands import Immediate, Operand, Register, RegisterFile
from backend.sim.control import RunControl
from gbetui.document.model import Document
from gbetui.document.resources import resources_of
from gbetui.document.revisions import line_after, paired_lines, split_lines
from gbetui.model.builds import Build, BuildSpecs, build_of, open_spec
from gbetui.model.lexers import lines_inside_comments
from gbetui.model.listings import GenListing, SourceLine

SIDES = "AB"
SOURCE = 2  # the third pane; those of the builds are their sides, 0 and 1
PANES = (SOURCE, 0, 1)  # in the order of the screen


class Match(Enum):
    """What the other build has for an instruction, among those of the same source line."""

    SAME = "the same, but for its registers"
    ALTERED = "the same opcode in another form"
    NONE = "nothing"


@dataclass(eq=False)
class Group:
    """One source line. With no place on either side, it holds the instructions that have none."""

    places: tuple[SourceLine | None, SourceLine | None]
    text: str
    old_text: str | None = None  # side A's, if it differs
    starts_in_comment: bool = False
    rows: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))  # of each listing
    extras: Sequence[Counter[str]] = field(default_factory=lambda: (Counter(), Counter()))
    altered: int = 0

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.rows[0]), len(self.rows[1])

    @property
    def differs(self) -> bool:
        return bool(self.altered or any(self.extras))

    @property
    def place(self) -> SourceLine | None:
        return self.places[1] or self.places[0]


def mnemonic_of(instruction: Instruction) -> str:
    suffix = f".{instruction.function.mnemonic}" if instruction.function else ""
    return instruction.opcode.mnemonic + suffix


class BuildComparison:
    """Pairs the instructions of each source line. It is slow to make."""

    def __init__(self, first: Build, second: Build) -> None:
        self.builds = first, second
        self.listings = _listing(first), _listing(second)
        self.groups = [*_source_groups(first, second)]
        self.group_of: tuple[dict[int, int], dict[int, int]] = {}, {}  # by a listing's row
        self.matches: tuple[dict[int, Match], dict[int, Match]] = {}, {}
        self._gather()
        for group in self.groups:
            self._match(group)
        self._share_tints()
        self.totals = len(first.unit.instructions), len(second.unit.instructions)
        self.measures = _measures(first), _measures(second)
        self.opcodes = tuple(Counter(map(mnemonic_of, b.unit.instructions)) for b in self.builds)
        self.refused = next((side for side, each in enumerate(self.builds) if each.error), None)
        self.is_identical = _content(first) == _content(second)

    def _gather(self) -> None:
        rest = Group((None, None), "no source line" if self.groups else "the files share no source")
        for side, listing in enumerate(self.listings):
            numbers = {g.places[side]: n for n, g in enumerate(self.groups) if g.places[side]}
            for row in listing.row_of:
                number = numbers.get(listing.lines[row], len(self.groups))
                self.group_of[side][row] = number
                (self.groups[number] if number < len(self.groups) else rest).rows[side].append(row)
        if any(rest.counts):
            self.groups.append(rest)

    def _match(self, group: Group) -> None:
        """Order does not count, so a scheduler's moves are no difference."""
        left = [
            {row: listing.instructions[listing.position_of[row]] for row in rows}
            for listing, rows in zip(self.listings, group.rows, strict=True)
        ]
        rounds: Sequence[tuple[Match, Callable[[Instruction], Hashable]]]
        rounds = (Match.SAME, _form), (Match.ALTERED, mnemonic_of)
        for match, key_of in rounds:
            waiting = defaultdict(list)
            for row in reversed(left[1]):
                waiting[key_of(left[1][row])].append(row)
            for row, instruction in [*left[0].items()]:
                if partners := waiting[key_of(instruction)]:
                    partner = partners.pop()
                    self.matches[0][row] = match
                    self.matches[1][partner] = match
                    if match is Match.ALTERED:
                        group.altered += 1
                    del left[0][row], left[1][partner]
        for side, unmatched in enumerate(left):
            self.matches[side].update(dict.fromkeys(unmatched, Match.NONE))
            group.extras[side].update(map(mnemonic_of, unmatched.values()))

    def _share_tints(self) -> None:
        with_code = [group for group in self.groups if group.place and any(group.counts)]
        self.tints = {group: number for number, group in enumerate(with_code)}
        highest = max((at[1] for g in self.groups for at in g.places if at), default=0)
        self.line_digits = len(str(highest)) if highest else 0
        for side, listing in enumerate(self.listings):
            listing.line_digits = self.line_digits
            listing.tints = {at: n for g, n in self.tints.items() if (at := g.places[side])}


def _content(build: Build) -> list[bytes | Instruction]:
    """Each instruction's bytes, if it has any."""
    pairs = zip(build.unit.words, build.unit.instructions, strict=True)
    return [word.data or instruction for word, instruction in pairs]


def _listing(build: Build) -> GenListing:
    listing = GenListing(build.unit, build.unit.executable.code, build.unit.findings)
    listing.fold_all_but(set(listing.calls.values()))
    return listing


def _source_groups(first: Build, second: Build) -> Iterator[Group]:
    """The two files belong together, and then the includes of one name.

    Files of different kinds share no lines, so each whole kernel is one group.
    """
    a = first.document
    b = second.document
    if a.source_kind is not b.source_kind or bool(a.sources) != bool(b.sources):
        return
    mains = [next(iter(d.sources), d.path) if d.path not in d.sources else d.path for d in (a, b)]
    includes = dict.fromkeys(n for each in (a, b) for n in each.sources if n not in mains)
    for old_name, new_name in [mains, *((name, name) for name in includes)]:
        old_text = a.sources.get(old_name)
        new_text = b.sources.get(new_name)
        old = split_lines(old_text) if old_text else []
        new = split_lines(new_text) if new_text else []
        if new_name in includes:
            yield Group((None, None), f"── {new_name} ──")
        in_comments = [lines_inside_comments(text or "") for text in (old_text, new_text)]
        for before, after in paired_lines(old, new):
            was = old[before - 1] if before else None
            now = new[after - 1] if after else None
            yield Group(
                ((old_name, before) if before else None, (new_name, after) if after else None),
                (was or "") if now is None else now,
                was if was and now is not None and was.strip() != now.strip() else None,
                after in in_comments[1] if after else before in in_comments[0],
            )


def _form(instruction: Instruction) -> Hashable:
    """All but what allocation and layout decide."""
    return (
        mnemonic_of(instruction),
        instruction.exec_size,
        instruction.no_mask,
        instruction.predicate,
        instruction.condition,
        instruction.saturate,
        instruction.descriptors,
        *(_operand_form(operand) for _, operand in instruction.operands()),
    )


def _operand_form(operand: Operand) -> Hashable:
    register = None if isinstance(operand, Immediate) else operand.register
    if isinstance(operand, Immediate) or not isinstance(register, Register):
        return operand
    if register.file is not RegisterFile.GRF:
        return operand
    return replace(operand, register=Register(RegisterFile.GRF), subregister=0)


def _measures(build: Build) -> dict[str, int]:
    unit = build.unit
    used = resources_of(unit)
    return {
        "instructions": used.instructions,
        "SIMD width": used.simd,
        "bytes of code": used.code_bytes,
        "messages": sum(bool(each.descriptors) for each in unit.instructions),
        "registers touched": used.registers,
        "bytes spilled": used.spilled_bytes,
        "bytes reserved": used.reserved_bytes,
        "rule findings": len(unit.findings),
    }


class CompareCursor:
    """On a row of the source, or of either build."""

    def __init__(self, comparison: BuildComparison) -> None:
        self.comparison = comparison
        groups = comparison.groups
        starts = [n for n, group in enumerate(groups) if any(group.extras) and group.place]
        starts += [n for n, group in enumerate(groups) if group.differs]
        starts += [n for n, group in enumerate(groups) if any(group.counts)]
        self.pane = SOURCE
        self.row = starts[0]

    @property
    def number(self) -> int | None:
        """The index of the cursor's group. A label belongs to none."""
        is_source = self.pane == SOURCE
        return self.row if is_source else self.comparison.group_of[self.pane].get(self.row)

    @property
    def group(self) -> Group | None:
        return None if self.number is None else self.comparison.groups[self.number]

    def rows_in(self, pane: int) -> Sequence[int]:
        if self.number is None or self.group is None:
            return ()
        return [self.number] if pane == SOURCE else self.group.rows[pane]

    def has_rows(self, pane: int) -> bool:
        return pane == SOURCE or not self.comparison.builds[pane].error

    def move_to(self, pane: int, row: int) -> None:
        if not self.has_rows(pane):
            pane = SOURCE
        rows = self.comparison.groups if pane == SOURCE else self.comparison.listings[pane]
        self.pane = pane
        self.row = max(min(row, len(rows) - 1), 0)

    def go_to_pane(self, pane: int) -> None:
        """To the first of this line's rows that the other build lacks, or else to its first."""
        if pane == self.pane or not self.has_rows(pane):
            return
        if self.number is None:
            self.move_to(self.pane, self.row + 1)
        rows = self.rows_in(pane)
        start = self.number or 0
        if pane != SOURCE:
            extra = [row for row in rows if self.comparison.matches[pane][row] is Match.NONE]
            groups = self.comparison.groups
            nearby = (group.rows[pane] for group in [*groups[start:], *groups[::-1]])
            rows = extra or next(filter(None, nearby))
        self.move_to(pane, rows[0] if rows else 0)

    def next_difference(self, direction: int) -> bool:
        if self.pane == SOURCE:
            rows = [n for n, group in enumerate(self.comparison.groups) if group.differs]
        else:
            matches = self.comparison.matches[self.pane]
            rows = sorted(row for row, match in matches.items() if match is not Match.SAME)
        return self._advance(rows, direction)

    def next_of_line(self, direction: int) -> bool:
        rows = self.rows_in(self.pane)
        return len(rows) > 1 and self._advance(rows, direction)

    def _advance(self, rows: Sequence[int], direction: int) -> bool:
        """It wraps around."""
        ahead = [row for row in rows[::direction] if (row - self.row) * direction > 0]
        if rows:
            self.row = (ahead or rows[::direction])[0]
        return bool(rows)

    def take_place_from(self, old: "CompareCursor") -> None:
        """The same source line, wherever an edit has moved it."""
        group = old.group
        side = 1 if group and group.places[1] else 0
        place = group.places[side] if group else None
        before = old.comparison.builds[side].document
        now = self.comparison.builds[side].document
        if place and place[0] in now.sources and place[0] in before.sources:
            file, line = place
            place = file, line_after(line, before.sources[file], now.sources[file])
        places = [each.places[side] for each in self.comparison.groups]
        if place is None or place not in places:
            self.move_to(old.pane, old.row)
            return
        self.move_to(SOURCE, places.index(place))
        self.go_to_pane(old.pane)
        if self.pane == old.pane and (rows := self.rows_in(old.pane)):
            self.row = rows[min(old.rows_in(old.pane).index(old.row), len(rows) - 1)]


class CompareResult(NamedTuple):
    documents: Sequence[Document]  # as they were read, even with errors
    comparison: BuildComparison | None
    error: Error | None = None
    side: int = 0  # that the error belongs to


def compare(
    specs: BuildSpecs, kernel: str | None, control: RunControl, known: Document | None = None
) -> CompareResult:
    """Builds both sides, which is slow. A side's failure is returned, not raised.

    Of two compilers, the one that takes the kernel is worth seeing alone. Then there is both a
    comparison, with an empty side, and an error.
    """
    first = open_spec(specs[0], known, control)
    documents = first, open_spec(specs[1], None if specs[0].frozen else first, control)
    kernel = kernel or next((name for each in documents for name in each.units), None)
    builds = [build_of(specs[n], specs[1 - n], documents[n], kernel) for n in (0, 1)]
    failed = [side for side, build in enumerate(builds) if build.error]
    side = min(failed, default=0)
    has_two_compilers = specs[0].settings.compiler != specs[1].settings.compiler
    if failed and (len(failed) > 1 or not has_two_compilers):
        return CompareResult(documents, None, builds[side].error, side)
    return CompareResult(documents, BuildComparison(*builds), builds[side].error, side)
