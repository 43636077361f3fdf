"""The listings of one kernel, and the one cursor that links them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from backend.base.errors import Error, Finding, Location
from backend.isa.instruction import Instruction, Label
from backend.isa.printer import format_instruction
from backend.isa.rules import check_code
from backend.ra.placement import Placement
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import Stage
from gbetui.model import lexers
from gbetui.model.listings import (
    BinaryListing,
    GenListing,
    InlinedCall,
    Links,
    Listing,
    Place,
    RegisterListing,
    SourceLine,
    SourceListing,
    TextListing,
    file_letters,
    source_line,
)
from gbetui.model.occupancy import Occupancy, apparent_placements, first_writes, with_request
from gbetui.model.reasons import Reasons
from gbetui.model.rows import LiveRange
from gbetui.model.value_names import ValueNames
from gbetui.model.wait_arrows import WaitArrows
from gbetui.model.waits import WaitIndex

# Longer listings are indexed at once, in the worker, since a later look would stall the screen.
_MOST_ROWS_ON_DEMAND = 1000


class Focus(NamedTuple):
    """The Gen instruction at the cursor. Of several linked ones, the first with a finding."""

    instruction: Instruction
    position: int
    findings: Sequence[Finding]
    among: int  # how many are linked


class Explorer:
    """A kernel's listings and a cursor in them. It is slow to make, and then quick to use."""

    def __init__(self, document: Document, unit: Unit | None, error: Error | None = None) -> None:
        self.document = document
        self.unit = unit
        # A file that failed to open has no unit, and its error may be an unknown target.
        self.target = unit.target if unit else document.target
        self.error = error or document.error or (unit.build.error if unit else None)
        self.is_compiled = document.is_compiled
        self.is_assembly = document.kind is FileKind.ASSEMBLY  # its source is its Gen code
        self.names = ValueNames(unit.build) if unit and self.is_compiled else None
        self.occupancy = self._occupancy()
        self.listings = dict(self._listings())
        self._links = Links(self.listings)
        has_waits = self.target.has_scoreboard and Stage.REGS in self.listings
        self.waits = WaitIndex(unit) if unit and has_waits else None
        if any(len(listing) > _MOST_ROWS_ON_DEMAND for listing in self.listings.values()):
            _ = self.first_writes, self._searched_texts
        self._share_tints()
        self.findings: list[Finding] = []
        self.set_run_findings(())

        self.stage = Stage.SOURCE
        self.row = 0
        self.linked: dict[Stage, list[int]] = {}
        self._last_rows: dict[Stage, int] = {}
        self._opened: set[InlinedCall] = set()
        self.unfold_to(*self._starting_place())

    @cached_property
    def first_writes(self) -> dict[int, int]:
        return first_writes(self.unit.instructions, self.unit.target) if self.unit else {}

    @cached_property
    def reasons(self) -> Reasons:
        assert self.unit
        return Reasons(self.unit.build)

    @cached_property
    def _searched_texts(self) -> dict[Stage, list[str]]:
        return {
            stage: [f"{each.text(row)}\n{each.full_note(row)}" for row in range(len(each))]
            for stage, each in self.listings.items()
        }

    def _occupancy(self) -> Occupancy:
        if (unit := self.unit) is None:
            return Occupancy((), 0, self.target)
        placements: Sequence[Placement] = unit.build.placements
        if not self.is_compiled and unit.build.allocated:
            placements = apparent_placements(unit.build.allocated)
        elif unit.build.allocated and self.target.loads_own_payload:
            placements = with_request(placements, unit.build.allocated)
        return Occupancy(placements, len(unit.instructions), self.target)

    def _listings(self) -> Iterator[tuple[Stage, Listing]]:
        document = self.document
        unit = self.unit
        if document.sources:
            by_file = {file: lexers.BY_KIND[document.kind_of(file)] for file in document.sources}
            yield Stage.SOURCE, SourceListing(document.sources, by_file, self.error)
        if unit is None:
            return
        build = unit.build
        if build.llvm:
            yield Stage.LLVM, TextListing(build.llvm, lexers.LLVM, {})
        if build.gbe:
            yield Stage.GBE, TextListing(build.gbe, lexers.GBE, build.access_notes)
        if build.selected:
            findings = check_code(build.selected.code, unit.target)
            yield Stage.SELECT, GenListing(unit, build.selected.code, findings)
        if build.allocated and unit.instructions:
            yield Stage.REGS, RegisterListing(unit, self.occupancy)
            yield Stage.BINARY, BinaryListing(unit)

    def _share_tints(self) -> None:
        """Lines that became code take the tints in turn, so that neighbours differ."""
        later = [listing for stage, listing in self.listings.items() if stage is not Stage.SOURCE]
        lines = sorted({line for listing in later for line in listing.lines if line})
        tints = {line: index for index, line in enumerate(lines)}
        highest = max((n[1] for each in self.listings.values() for n in each.lines if n), default=0)
        letters = file_letters([*self.document.sources])
        for listing in self.listings.values():
            listing.tints = tints
            listing.file_letters = letters
            listing.line_digits = len(str(highest)) + bool(letters) if highest else 0

    def _starting_place(self) -> Place:
        if self.error and (place := self._source_place(self.error)):
            return place
        if self.findings and (place := self.place_of(self.findings[0])):
            return place
        source = self.listings.get(Stage.SOURCE)
        if (self.is_assembly or source is None) and (code := self.code(Stage.REGS)):
            return Stage.REGS, code.row_of[0]
        start = self.unit.build.location if self.unit else None
        last = next(reversed(self.listings), Stage.SOURCE)
        rows = [row for row, line in enumerate(source.lines if source else ()) if line]
        if source and start:
            # The kernel's own line has only its prologue, and a helper's lines lie above it.
            rows.sort(key=lambda row: not _is_after(source.lines[row], start))
        with_code = (row for row in rows if self._links.linked((Stage.SOURCE, row))[last])
        return Stage.SOURCE, next(with_code, 0)

    def _source_place(self, problem: Error | Finding) -> Place | None:
        source = self.listings.get(Stage.SOURCE)
        line = source_line(problem.location)
        if isinstance(source, SourceListing) and line and line in source.row_of:
            return Stage.SOURCE, source.row_of[line]
        return None

    def code(self, stage: Stage) -> GenListing | None:
        listing = self.listings.get(stage)
        return listing if isinstance(listing, GenListing) else None

    def set_run_findings(self, findings: Sequence[Finding]) -> None:
        self.findings = [*(self.unit.findings if self.unit else ()), *findings]
        for stage in (Stage.REGS, Stage.BINARY):
            if code := self.code(stage):
                code.set_findings(self.findings)
        if source := self.listings.get(Stage.SOURCE):
            problems: list[Error | Finding] = [*self.findings, *filter(None, [self.error])]
            source.mark_faulty({place[1] for place in map(self._source_place, problems) if place})

    def place_of(self, finding: Finding) -> Place | None:
        code = self.code(Stage.REGS)
        if code is None or finding.instruction is None:
            return self._source_place(finding)
        return Stage.REGS, code.row_of[finding.instruction]

    @property
    def inspected_stage(self) -> Stage:
        """A line of assembly is an instruction, and is inspected as one."""
        return Stage.REGS if self.stage is Stage.SOURCE and self.is_assembly else self.stage

    def rows_at_cursor(self, stage: Stage) -> list[int]:
        if stage is self.stage and stage in self.listings:
            return [*self.listings[stage].fold_at(self.row)]
        return self.linked[stage]

    def links_of(self, stage: Stage, rows: range) -> dict[Stage, list[int]]:
        return self._links.linked(*((stage, row) for row in rows))

    def row_in_words(self, stage: Stage, row: int) -> str:
        line = self.listings[stage].lines[row]
        words = [] if stage is Stage.SOURCE else [f"{stage.title} row {row + 1}"]
        return ", ".join([*words, f"line {line[1]}"] if line else words)

    def cursor_in_words(self) -> str:
        return self.row_in_words(self.stage, self.row)

    def pointer_origins(self) -> list[str]:
        """Where the accesses at the cursor may point."""
        listing = self.listings.get(Stage.GBE)
        if listing is None or self.unit is None:
            return []
        notes = self.unit.build.access_notes
        origins = (listing.origins[row] for row in self.rows_at_cursor(Stage.GBE))
        return [*dict.fromkeys(notes[origin] for origin in origins if origin and origin in notes)]

    def value_name(self, placement: Placement) -> str:
        return self.names.of(placement) if self.names else placement.name

    def value_names(self, focus: Focus) -> dict[str, str]:
        """The value that each operand holds, if the compiler recorded it."""
        if self.names is None:
            return {}
        if names := self.names.of_operands(focus.instruction, self.target):
            return names
        values = self.occupancy.operand_values(focus.instruction, focus.position)
        return {name: self.value_name(value) for name, value in values.items()}

    def live_ranges(self) -> list[LiveRange]:
        """In rows of the Regs stage, for the operands of the instruction at the cursor."""
        focus = self.focus(Stage.REGS)
        code = self.code(Stage.REGS)
        if focus is None or code is None:
            return []
        values = self.occupancy.operand_values(focus.instruction, focus.position)
        return [LiveRange(n, code.row_of[v.first], code.row_of[v.last]) for n, v in values.items()]

    def wait_arrows(self, stage: Stage) -> WaitArrows:
        """In rows of that stage, for the instruction at the cursor."""
        code = self.code(stage)
        focus = self.focus(stage) if code and code.has_waits else None
        if code is None or focus is None or self.waits is None:
            return WaitArrows()
        partners = self.waits.partners(focus.position)
        return WaitArrows(focus.position, partners, code.row_of.__getitem__)

    def focus(self, stage: Stage) -> Focus | None:
        code = self.code(stage)
        rows = self.rows_at_cursor(stage)
        positions = code.positions_in(rows) if code else []
        if code is None or not positions:
            return None
        last = code.position_of.get(self._last_rows.get(stage, -1))
        usual = last if last is not None and last in positions else positions[0]
        position = next(filter(code.findings.__contains__, positions), usual)
        found = code.findings.get(position, ())
        return Focus(code.instructions[position], position, found, len(positions))

    def move_to(self, stage: Stage, row: int) -> None:
        """Inside a fold, the cursor stands for all of it."""
        listing = self.listings.get(stage)
        row = max(min(row, len(listing or ()) - 1), 0)
        rows = listing.fold_at(row) if listing else range(1)
        self.stage = stage
        self.row = rows.start
        self._last_rows[stage] = self.row
        self.linked = self.links_of(stage, rows)

    def move_by(self, distance: int) -> None:
        """A fold counts as one row."""
        listing = self.listings.get(self.stage)
        row = self.row
        if listing is None or abs(distance) >= len(listing):
            row += distance
        else:
            for _ in range(abs(distance)):
                rows = listing.fold_at(row)
                row = rows.stop if distance > 0 else rows.start - 1
        self.move_to(self.stage, row)

    def unfold_to(self, stage: Stage, row: int) -> None:
        """Move to that very row, even if it is in a fold."""
        listing = self.listings.get(stage)
        if listing and (call := listing.calls.get(listing.fold_at(row))):
            self._open_calls(self._opened | {call})
        self.move_to(stage, row)

    def toggle_folds(self) -> bool:
        """Fold or unfold, in every stage, the calls at the cursor. False if there are none."""
        stages = [stage for stage, listing in self.listings.items() if listing.calls]
        calls = set()
        for stage in [self.stage] if self.stage in stages else stages:
            here = self.rows_at_cursor(stage)
            for rows, call in self.listings[stage].calls.items():
                if bisect_left(here, rows.start) < bisect_left(here, rows.stop):
                    calls.add(call)
        self._open_calls(self._opened - calls if calls <= self._opened else self._opened | calls)
        self.move_to(self.stage, self.row)
        return bool(calls)

    def _open_calls(self, calls: set[InlinedCall]) -> None:
        self._opened = calls
        for listing in self.listings.values():
            listing.fold_all_but(calls)

    def go_to_stage(self, stage: Stage) -> None:
        """To a linked row: the one that the cursor last left, if that is among them."""
        rows = self.rows_at_cursor(stage)
        last = self._last_rows.get(stage, 0)
        if not rows:
            rows = self._nearest_links(stage)
        self.move_to(stage, last if last in rows or not rows else rows[0])

    def prefer(self, rows: Mapping[Stage, Sequence[int]]) -> None:
        """As if the cursor had last left each stage at the first of these rows."""
        self._last_rows |= {stage: found[0] for stage, found in rows.items() if found}

    def go_to_instruction(self, position: int) -> None:
        if code := self.code(Stage.REGS):
            self.unfold_to(Stage.REGS, code.row_of[position])

    def _nearest_links(self, stage: Stage) -> list[int]:
        """From a label or a blank line, the way across starts at the next row that has one."""
        length = len(self.listings[self.stage])
        for row in range(self.row + 1, min(self.row + 4, length)):
            if rows := self._links.linked((self.stage, row))[stage]:
                return rows
        return []

    def continues(self, other: "Explorer") -> bool:
        """Whether this is another build of the same kernel, or of a file that had an error."""
        names = {each.unit.name for each in (self, other) if each.unit}
        return self.document.path == other.document.path and len(names) < 2

    def take_place_from(self, other: "Explorer") -> None:
        """After a new build, return to the same stage and the same source line."""
        listing = self.listings.get(other.stage)
        old = other.listings.get(other.stage)
        if listing is None or not old or self.error:
            return
        self._open_calls(other._opened)
        line = old.lines[other.row]
        rows = [row for row, each in enumerate(listing.lines) if line and each == line]
        rank = old.lines[: other.row].count(line)
        self.move_to(other.stage, rows[min(rank, len(rows) - 1)] if rows else other.row)

    def next_of_line(self, direction: int) -> bool:
        """Move to the next row of this stage that comes from the same source line."""
        if self.stage not in self.listings:
            return False
        lines = self.listings[self.stage].lines
        line = lines[self.row]
        here = self.listings[self.stage].fold_at(self.row)
        around = self._rows_around(self.stage, direction)
        found = next((r for r in around if line and lines[r] == line and r not in here), self.row)
        moved = found != self.row
        self.move_to(self.stage, found)
        return moved

    def next_finding(self, direction: int) -> bool:
        code = self.code(Stage.REGS)
        if code is None or not code.faulty:
            place = self._source_place(self.error) if self.error else None
        else:
            here = self.rows_at_cursor(Stage.REGS) or [-1]
            rows = sorted(code.faulty)[::direction]
            ahead = [row for row in rows if (row - here[0]) * direction > 0]
            place = Stage.REGS, (ahead or rows)[0]
        if place:
            self.unfold_to(*place)
        return place is not None

    def search(self, pattern: re.Pattern[str], direction: int) -> bool:
        """In the cursor's stage, wrapping around; if it has no match, in the stages after it."""
        stages = [*self.listings]
        start = stages.index(self.stage) if stages else 0
        for stage in stages[start:] + stages[:start]:
            for row in self._rows_around(stage, direction):
                if pattern.search(self._searched_texts[stage][row]):
                    self.unfold_to(stage, row)
                    return True
        return False

    def _rows_around(self, stage: Stage, direction: int) -> Iterator[int]:
        """Every row once, starting next to the cursor."""
        length = len(self.listings[stage])
        start = self.row if stage is self.stage else -1 if direction > 0 else 0
        return ((start + direction * n) % length for n in range(1, length + 1))


def _is_after(line: SourceLine | None, start: Location) -> bool:
    return line is not None and line[0] == start.file and line[1] > start.line


def excerpts(explorer: Explorer) -> dict[str, str]:
    """The parts that can be copied, by their labels. Rows are whole, even in a narrow pane."""
    stage = explorer.stage
    if stage not in explorer.listings:
        return {}
    trail = (
        f"// {each.title}\n{_copied_text(explorer, each, rows)}\n"
        for each in explorer.listings
        if (rows := explorer.rows_at_cursor(each))
    )
    everything = range(len(explorer.listings[stage]))
    return {
        "This row": _copied_text(explorer, stage, explorer.rows_at_cursor(stage)),
        "This row in every stage": "".join(trail),
        f"The {stage.title} stage": _copied_text(explorer, stage, everything) + "\n",
    }


def _copied_text(explorer: Explorer, stage: Stage, rows: Iterable[int]) -> str:
    """Gen code goes without its offsets, so that it can be pasted into assembly."""
    listing = explorer.listings[stage]
    if stage is Stage.BINARY or not isinstance(listing, GenListing):
        return "\n".join(map(listing.text, rows))
    items = (listing.items[row] for row in rows)
    return "\n".join(f"{i.name}:" if isinstance(i, Label) else format_instruction(i) for i in items)
