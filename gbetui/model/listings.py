"""The rows of each stage, and the links between them. A row is formatted when first shown."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby, repeat
from string import ascii_lowercase
from typing import NamedTuple

from pygments.lexer import Lexer

from backend.base.errors import Error, Finding, Location
from backend.base.provenance import Line, Origin, nearest_among
from backend.base.reading import encode_text
from backend.base.wording import counted
from backend.encode.fields import BitField
from backend.isa.describe import brief_send
from backend.isa.instruction import (
    Code,
    Instruction,
    Label,
    Option,
    instructions_of,
    label_positions,
)
from backend.isa.operands import Flag
from backend.isa.printer import format_instruction, operand_spans
from gbetui.document.dumps import hex_bytes
from gbetui.document.folders import folders_of, without_folders
from gbetui.document.model import CodeWord, Unit
from gbetui.document.settings import Stage
from gbetui.model.jumps import Jumps, RowJump
from gbetui.model.lexers import GEN, OPENCL, highlight, lines_inside_comments
from gbetui.model.occupancy import Occupancy
from gbetui.model.rows import Row, TextWidths
from gbetui.model.spans import Span, Spans, marked

SourceLine = tuple[str, int]
Place = tuple[Stage, int]  # a row of a stage
BitRun = tuple[BitField, str]  # a piece of a field, and its digits
TAB_COLUMNS = 4
_BARS = "▏▎▍▌▋▊▉"
_CROWDED_SHARE = 7 / 8  # of the register file
_FOLDED_FROM = 4  # rows; a shorter call is only labelled
_BITS_A_LINE = 64
_MEASURED_ROWS = 100  # of a listing, spread over it


def source_line(location: Location | None) -> SourceLine | None:
    return (location.file, location.line) if location and location.line else None


def file_letters(paths: Sequence[str]) -> dict[str, str]:
    """Of several files, the first gets a blank, so that the numbers line up."""
    letters = chain(" ", ascii_lowercase, repeat("+"))
    return dict(zip(paths, letters, strict=False)) if len(paths) > 1 else {}


class InlinedCall(NamedTuple):
    """A call of a builtin. It compares equal in every stage."""

    builtin: str
    location: Location | None


def call_of(origin: Origin | None) -> InlinedCall | None:
    return InlinedCall(origin.builtin, origin.location) if origin and origin.builtin else None


def long_calls(origins: Sequence[Origin | None]) -> dict[range, InlinedCall]:
    """Each run of one call's rows, with the labels between them."""
    runs: list[tuple[range, InlinedCall | None]] = []
    for row, origin in enumerate(origins):
        if origin is None:
            continue
        call = call_of(origin)
        start = runs.pop()[0].start if runs and runs[-1][1] == call else row
        runs.append((range(start, row + 1), call))
    return {rows: call for rows, call in runs if call and len(rows) >= _FOLDED_FROM}


class Listing(ABC):
    """`lines` holds each row's source line. The explorer shares one `tints` among all stages."""

    def __init__(self, origins: Sequence[Origin | None]) -> None:
        self.origins = origins
        self.lines = [source_line(origin.location if origin else None) for origin in origins]
        self.line_digits = 0
        self.offset_digits = 0
        self.has_gauge = False
        self.has_waits = False
        self.jumps = Jumps()
        self.texts_to_wrap: Sequence[str] = ()
        self.tints: Mapping[SourceLine, int] = {}
        self.file_letters: Mapping[str, str] = {}
        self.faulty: set[int] = set()
        self.calls = long_calls(origins)
        self.folds: Sequence[range] = [*self.calls]
        self._rows: dict[int, Row] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> Row:
        if index not in self._rows:
            line = self.lines[index]
            number = line[1] if line else 0
            tint = self.tints.get(line) if line else None
            rows = self.fold_at(index)
            call = call_of(self.origins[index])
            if call and len(rows) > 1:
                count = counted(sum(bool(self.origins[row]) for row in rows), "instruction")
                spans = [Span(f"▸ {call.builtin}", "label bold"), Span(f"  {count}", "muted")]
                note = "enter unfolds"
            else:
                spans = self.spans(index)
                note = self.full_note(index)
            is_faulty = not self.faulty.isdisjoint(rows)
            gauge = self.gauge(rows)
            offset = self.offset(index)
            letter = self.file_letters.get(line[0], "") if line else ""
            self._rows[index] = Row(spans, number, tint, note, is_faulty, gauge, offset, letter)
        return self._rows[index]

    @cached_property
    def widths(self) -> TextWidths:
        """They depend on no cursor, so the panes stay still while it moves."""
        rows = range(0, len(self), len(self) // _MEASURED_ROWS + 1)
        lengths = {row: len(self.code_text(row)) for row in rows}
        code = sorted(lengths[row] for row in rows if self.lines[row] in self.tints)
        code = code or sorted(lengths.values()) or [0]
        notes = ((row, self.note(row)) for row in rows)
        longest = max((lengths[row] + len(note) + 2 * bool(note) for row, note in notes), default=0)
        return TextWidths(code[(len(code) - 1) * 3 // 4], code[len(code) * 19 // 20], longest)

    def fold_at(self, row: int) -> range:
        """The rows that show as one with this one."""
        before = bisect_right(self.folds, row, key=lambda fold: fold.start)
        is_folded = before and row in self.folds[before - 1]
        return self.folds[before - 1] if is_folded else range(row, row + 1)

    def fold_all_but(self, opened: Container[InlinedCall]) -> None:
        self.folds = [rows for rows, call in self.calls.items() if call not in opened]
        self._rows.clear()

    def mark_faulty(self, rows: set[int]) -> None:
        self.faulty = rows
        self._rows.clear()

    def note(self, index: int) -> str:
        return ""

    def full_note(self, index: int) -> str:
        call = call_of(self.origins[index])
        return self.note(index) or (f"in {call.builtin}" if call else "")

    def gauge(self, rows: range) -> Spans:
        return []

    def offset(self, index: int) -> str:
        return ""

    def text(self, index: int) -> str:
        """Without highlighting, which is slow, and so fit for searching."""
        offset = self.offset(index)
        return f"{offset} {self.code_text(index)}" if offset else self.code_text(index)

    @abstractmethod
    def code_text(self, index: int) -> str:
        """The text of `spans`."""

    @abstractmethod
    def spans(self, index: int) -> Spans: ...


class _SourceRow(NamedTuple):
    text: str
    line: SourceLine | None = None
    role: str = ""  # of a row that is not in the file
    starts_in_comment: bool = False
    error_columns: tuple[int, int] | None = None


class SourceListing(Listing):
    """Each source and its includes. An error gets a row of its own, under its line."""

    def __init__(
        self, sources: Mapping[str, str], lexers: Mapping[str, Lexer], error: Error | None
    ) -> None:
        super().__init__(())
        self._lexers = lexers
        self._source: list[_SourceRow] = []
        self._folders = folders_of(sources)
        for path, text in sources.items():
            if self._source:
                title = f"── {without_folders(path, self._folders)} ──"
                self._source += [_SourceRow(""), _SourceRow(title, role="accent bold")]
            self._add_file(path, text, error)
        self.lines = [row.line for row in self._source]
        self.origins = [None] * len(self.lines)
        if OPENCL in lexers.values():
            self.texts_to_wrap = [row.text for row in self._source]
        self.row_of = {line: row for row, line in enumerate(self.lines) if line}

    def _add_file(self, path: str, text: str, error: Error | None) -> None:
        in_comments = lines_inside_comments(text)
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            shown = line.expandtabs(TAB_COLUMNS)
            row = _SourceRow(shown, (path, number), "", number in in_comments)
            if error and error.location and source_line(error.location) == (path, number):
                row = row._replace(error_columns=_word_at(line, error.location.column))
                indent = " " * (len(shown) - len(shown.lstrip()))
                message = without_folders(error.message, self._folders)
                self._source += [row, _SourceRow(f"{indent}└ {message}", role="error bold")]
            else:
                self._source.append(row)

    def code_text(self, index: int) -> str:
        return self._source[index].text

    def spans(self, index: int) -> Spans:
        text, line, role, starts_in_comment, error_columns = self._source[index]
        if line is None:
            return [Span(text, role)] if text else []
        spans = highlight(self._lexers[line[0]], text, starts_in_comment)
        return marked(spans, *error_columns, "fault") if error_columns else spans


def _word_at(line: str, column: int) -> tuple[int, int] | None:
    """clang counts a column in bytes, from 1."""
    before = encode_text(line)[: max(column - 1, 0)].decode(errors="surrogateescape")
    word = re.match(r"\w+|.", line[len(before) :])
    start = len(before.expandtabs(TAB_COLUMNS))
    return (start, start + len(word[0])) if word and column else None


class TextListing(Listing):
    def __init__(self, lines: Sequence[Line], lexer: Lexer, notes: Mapping[Origin, str]) -> None:
        super().__init__([line.origin for line in lines])
        self._text = lines
        self._lexer = lexer
        self._notes = notes

    def note(self, index: int) -> str:
        origin = self.origins[index]
        return f"→ {self._notes[origin]}" if origin and origin in self._notes else ""

    def code_text(self, index: int) -> str:
        return self._text[index].text

    def spans(self, index: int) -> Spans:
        return highlight(self._lexer, self.text(index))


class GenListing(Listing):
    """A position counts instructions; a row also counts labels."""

    def __init__(
        self,
        unit: Unit,
        code: Code,
        findings: Sequence[Finding],
        words: Sequence[CodeWord] = (),
    ) -> None:
        self.unit = unit
        self.items = code
        self.words = words
        super().__init__([None if isinstance(item, Label) else item.origin for item in self.items])
        self.instructions = instructions_of(self.items)
        self.row_of = [row for row, origin in enumerate(self.origins) if origin]
        self.position_of = {row: position for position, row in enumerate(self.row_of)}
        self.flags = {each.flag for each in self.instructions if isinstance(each.flag, Flag)}
        self.findings: dict[int, list[Finding]] = {}
        self.set_findings(findings)
        self.offset_digits = len(self.offset(self.row_of[-1])) if words else 0
        self.has_waits = bool(words) and unit.target.has_scoreboard
        self._all_jumps = [*self._find_jumps()]
        self._lay_out_jumps()

    def _label_rows(self) -> Mapping[Label, int]:
        return {item: row for row, item in enumerate(self.items) if isinstance(item, Label)}

    def _find_jumps(self) -> Iterator[RowJump]:
        """A jump to the very next instruction would only be clutter."""
        rows = self._label_rows()
        for position, instruction in enumerate(self.instructions):
            if instruction.jip is None:
                continue
            for target in {instruction.jip, instruction.uip}:
                row = rows.get(target) if isinstance(target, Label) else None
                if row is not None and bisect_left(self.row_of, row) != position + 1:
                    yield RowJump(self.row_of[position], row)

    def _lay_out_jumps(self) -> None:
        shown = (each for each in self._all_jumps if each.target not in self.fold_at(each.source))
        self.jumps = Jumps(shown)

    def fold_all_but(self, opened: Container[InlinedCall]) -> None:
        super().fold_all_but(opened)
        self._lay_out_jumps()

    @cached_property
    def positions_by_line(self) -> Mapping[SourceLine | None, Sequence[int]]:
        positions: dict[SourceLine | None, list[int]] = {}
        for position, row in enumerate(self.row_of):
            positions.setdefault(self.lines[row], []).append(position)
        return positions

    def positions_in(self, rows: Iterable[int]) -> list[int]:
        return [self.position_of[row] for row in rows if row in self.position_of]

    def set_findings(self, findings: Sequence[Finding]) -> None:
        self.findings = {}
        for finding in findings:
            if finding.instruction is not None:
                self.findings.setdefault(finding.instruction, []).append(finding)
        self.mark_faulty({self.row_of[position] for position in self.findings})

    def code_text(self, index: int) -> str:
        item = self.items[index]
        return f"{item.name}:" if isinstance(item, Label) else format_instruction(uncompacted(item))

    def note(self, index: int) -> str:
        item = self.items[index]
        if isinstance(item, Label):
            return ""
        origins = self.unit.access_note(item)
        return f"→ {origins}" if origins else brief_send(item, self.unit.interface) or ""

    def spans(self, index: int) -> Spans:
        if index not in self.position_of:
            return [Span(self.text(index), "label")]
        position = self.position_of[index]
        found = self.findings.get(position, ())
        return instruction_spans(self.instructions[position], found)

    def offset(self, index: int) -> str:
        has_offset = self.words and index in self.position_of
        return f"{self.words[self.position_of[index]].offset:04x}" if has_offset else ""


class RegisterListing(GenListing):
    """The allocated code, with the registers in use beside each instruction."""

    def __init__(self, unit: Unit, occupancy: Occupancy) -> None:
        assert unit.build.allocated
        super().__init__(unit, unit.build.allocated.code, unit.findings, unit.words)
        self._occupancy = occupancy
        self.has_gauge = True

    def gauge(self, rows: range) -> Spans:
        peak = self._occupancy.peak
        positions = self.positions_in(rows)
        if not positions:
            return []
        position = max(positions, key=self._occupancy.pressure.__getitem__)
        count = self._occupancy.pressure[position]
        share = count / self.unit.target.grf_count
        colour = "calm" if share <= 1 / 2 else "warning" if share <= _CROWDED_SHARE else "error"
        bar = _BARS[max(count * len(_BARS) - 1, 0) // max(peak, 1)]
        if position == self._occupancy.peak_position:
            return [Span(f"{count}▲", "warning bold")]
        return [Span(str(count), "muted"), Span(bar, colour)]


class BinaryListing(GenListing):
    """Bytes beside what they decode to."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit, unit.instructions, unit.findings, unit.words)
        self._decoded = unit.disassembly

    def _label_rows(self) -> Mapping[Label, int]:
        assert self.unit.build.allocated
        positions = label_positions(self.unit.build.allocated.code)
        return {label: row for label, row in positions.items() if row < len(self)}

    def note(self, index: int) -> str:
        return ""

    def code_text(self, index: int) -> str:
        word = self.words[index]
        decoded = self._decoded[index]
        if decoded is None:
            return f"no encoding: {word.problem}"
        return f"{hex_bytes(word)} {format_instruction(uncompacted(decoded))}"

    def spans(self, index: int) -> Spans:
        word = self.words[index]
        decoded = self._decoded[index]
        if decoded is None:
            return [Span(f"no encoding: {word.problem}", "error")]
        meaning = instruction_spans(decoded, self.findings.get(index, ()))
        return [Span(f"{hex_bytes(word)} "), *meaning]


def uncompacted(instruction: Instruction) -> Instruction:
    """Columns are scarce, and the offsets and bytes already show what is compacted."""
    if Option.COMPACTED not in instruction.options:
        return instruction
    return replace(instruction, options=instruction.options - {Option.COMPACTED})


def instruction_spans(instruction: Instruction, findings: Sequence[Finding] = ()) -> Spans:
    """Highlighted, with each operand at fault marked."""
    spans = highlight(GEN, format_instruction(uncompacted(instruction)))
    places = operand_spans(instruction)
    for name in places.keys() & {finding.operand for finding in findings}:
        spans = marked(spans, *places[name], "fault")
    return spans


def colour_of(field: BitField) -> str:
    return field.operand or ("label" if field.is_used else "rule")


def bit_rows(data: bytes, fields: Sequence[BitField]) -> Iterator[tuple[range, list[BitRun]]]:
    """Each row's bit numbers, the highest first, and its digits cut where a field ends."""
    value = int.from_bytes(data, "little")
    owners = {
        b: field for field in fields for high, low in field.runs for b in range(low, high + 1)
    }
    for lowest in range(0, 8 * len(data), _BITS_A_LINE):
        bits = range(lowest, lowest + _BITS_A_LINE)[::-1]
        runs = groupby(bits, key=owners.__getitem__)
        yield bits, [(field, "".join(str(value >> bit & 1) for bit in run)) for field, run in runs]


class Links:
    """Which rows come from which, by the provenance that the compiler recorded."""

    def __init__(self, listings: Mapping[Stage, Listing]) -> None:
        self._earlier: dict[Place, list[Place]] = defaultdict(list)
        self._later: dict[Place, list[Place]] = defaultdict(list)
        source = listings.get(Stage.SOURCE)
        source_rows = source.row_of if isinstance(source, SourceListing) else {}
        shown: dict[Origin, list[Place]] = {}  # in the latest stage so far that shows the origin
        previous: Listing | None = None
        for stage, listing in listings.items():
            here = defaultdict(list)
            for row, (origin, line) in enumerate(zip(listing.origins, listing.lines, strict=True)):
                if origin is None:
                    continue
                here[origin].append((stage, row))
                if stage is Stage.BINARY and isinstance(previous, GenListing):
                    self._join((Stage.REGS, previous.row_of[row]), (stage, row))
                    continue
                for ancestor in nearest_among(origin, shown):
                    for place in shown[ancestor]:
                        self._join(place, (stage, row))
                if line and line in source_rows:
                    self._join((Stage.SOURCE, source_rows[line]), (stage, row))
            shown |= here
            previous = listing

    def _join(self, earlier: Place, later: Place) -> None:
        self._earlier[later].append(earlier)
        self._later[earlier].append(later)

    def linked(self, *places: Place) -> dict[Stage, list[int]]:
        """In each other stage, the rows that the places came from or became, in order."""
        rows: dict[Stage, list[int]] = {stage: [] for stage in Stage}
        for edges in (self._earlier, self._later):
            for stage, row in _reachable(places, edges):
                rows[stage].append(row)
        return {stage: sorted(found) for stage, found in rows.items()}


def _reachable(starts: Iterable[Place], edges: Mapping[Place, list[Place]]) -> set[Place]:
    waiting = [*starts]
    seen = set()
    while waiting:
        for place in edges.get(waiting.pop(), ()):
            if place not in seen:
                seen.add(place)
                waiting.append(place)
    return seen
