"""The lines of the region picture: for each operand, the bytes that each lane touches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from backend.base.errors import Finding
from backend.base.wording import counted
from backend.isa.describe import describe_implicit_accumulator
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.printer import format_operand, format_register
from backend.isa.regions import base_address, lane_offsets
from backend.isa.targets import Target
from gbetui.model.footprints import Element, footprint
from gbetui.model.legality import legal_layout
from gbetui.model.spans import Span, Spans, padded, paragraph, shortened, text_of
from gbetui.views.inspectors.byte_rows import ByteLine, region_in_words, region_rows, scale_for

_NAME_COLUMNS = 6
_LEAST_LABEL_COLUMNS = 4
_USUAL_LEAD_COLUMNS = 14  # for the names of an operand and of its register
_MESSAGE_NOTE_COLUMNS = 12
_LEAST_NOTE_COLUMNS = 9
_LEGAL = "legal"
_IMPLICIT = "also"
_TITLE_STYLES = {_LEGAL: "good", _IMPLICIT: "muted"}


class Brackets(IntEnum):
    """How badly a source needs the brackets of its rows, when lines are scarce."""

    PLAIN = 0  # it is packed
    TELLING = 1
    NONE = 2


class _PictureRow(NamedTuple):
    label: str
    cells: Spans
    note: str = ""
    title: str = ""  # on an operand's first row, and on that of its legal layout
    brackets: Brackets = Brackets.NONE  # of which this row is a part
    region: str = ""  # stands before the first of them


class OperandPicture:
    """`values` names what each operand holds."""

    def __init__(
        self,
        instruction: Instruction,
        findings: Sequence[Finding],
        values: Mapping[str, str],
        target: Target,
        width: int,
    ) -> None:
        self._instruction = instruction
        self._target = target
        self._width = width
        self._values = values
        self._findings = findings
        self._faulty = {finding.operand for finding in findings}
        self._ill_formed = {each.operand for each in findings if each.other_instruction is None}
        names = [name for name, _ in instruction.operands()]
        suggestion = next((each.suggestion for each in findings if each.suggestion), "")
        self._legal = {
            name: legal_layout(instruction, name, suggestion, target)
            for name in names
            if name in self._faulty and instruction.opcode.form in (Form.BASIC, Form.TERNARY)
        }
        self._elements = {name: _elements(instruction, name, target) for name in names}
        drawn = [each for elements in self._elements.values() for each in elements]
        for name, parts in self._legal.items():
            drawn += (each for part in parts for each in _elements(part, name, target))
        has_labels = any(each.label for each in drawn)
        columns = width - _USUAL_LEAD_COLUMNS - (_MESSAGE_NOTE_COLUMNS if has_labels else 0)
        self._scale = scale_for(drawn, target, columns)
        self._has_bytes = bool(drawn)
        self._rows = {name: [*self._operand_rows(name)] for name in names}
        if use := describe_implicit_accumulator(instruction.opcode):
            self._rows[_IMPLICIT] = [_PictureRow("acc0", [Span(use, "muted")], title=_IMPLICIT)]
        labels = [len(row.label) for rows in self._rows.values() for row in rows]
        most = max(width - self._scale.columns - _NAME_COLUMNS - 1, _LEAST_LABEL_COLUMNS)
        self._label_columns = min(max([_LEAST_LABEL_COLUMNS, *labels]), most)
        self._lead_columns = _NAME_COLUMNS + self._label_columns + 1
        room = width - self._lead_columns - self._scale.columns - 1
        self._note_columns = room if room >= _LEAST_NOTE_COLUMNS else 0
        notes = (self._named_notes(name)[-1] for name in values)
        self._has_room_for_values = all(len(note) <= self._note_columns for note in notes)

    @property
    def faulty(self) -> list[str]:
        return [name for name in self._rows if name in self._faulty]

    @property
    def sound(self) -> list[str]:
        return [name for name in self._rows if name not in self._faulty]

    def ruler(self) -> list[Spans]:
        return [[self._scale.ruler(" byte", self._lead_columns)]] if self._has_bytes else []

    def lines(self, brackets: Brackets, names: Collection[str] | None = None) -> list[Spans]:
        """With the brackets that are needed at least that badly."""
        return [
            line
            for name, need, line in self._all_lines
            if need >= brackets and (names is None or name in names)
        ]

    @cached_property
    def _all_lines(self) -> list[tuple[str, Brackets, Spans]]:
        named = ((name, row) for name, rows in self._rows.items() for row in rows)
        return [(name, row.brackets, self._line(name, row)) for name, row in named]

    def value_lines(self) -> list[Spans]:
        """The names of the values, if they have no room beside the bytes."""
        if self._has_room_for_values:
            return []
        text = "; ".join(f"{name} is {value}" for name, value in self._values.items())
        return paragraph(text, self._width, "muted", [Span(" ")])

    def _line(self, name: str, row: _PictureRow) -> Spans:
        is_legal = row.title == _LEGAL
        is_marked = row.title == name and name in self._faulty
        line = [
            Span("!", "error bold reverse") if is_marked else Span("" if is_legal else " "),
            Span(
                row.title.ljust(_NAME_COLUMNS - (not is_legal)),
                f"{_TITLE_STYLES.get(row.title, name)} bold",
            ),
            Span(
                shortened(row.label, self._label_columns).ljust(self._label_columns + 1), "register"
            ),
        ]
        if row.region:
            line = [Span(row.region.rjust(self._lead_columns - 1) + " ", "muted")]
        line += row.cells
        is_named = row.title == name and name in self._values and self._has_room_for_values
        notes = self._named_notes(name) if is_named else [row.note]
        label = row.note if self._instruction.descriptors else ""  # worth showing even in part
        note = next((each for each in notes if len(each) <= self._note_columns), label)
        if note and self._note_columns:
            line = padded(line, self._lead_columns + self._scale.columns)
            line.append(Span(f" {shortened(note, self._note_columns)}", "muted"))
        return line

    def _named_notes(self, name: str) -> list[str]:
        """The longest first. A message's label is never left out."""
        value = self._values[name]
        note = self._rows[name][0].note
        if note and self._instruction.descriptors:
            return [f"{note}: {value}"]
        return [f"{value}, {note}", value] if note else [value]

    def _operand_rows(self, name: str) -> Iterator[_PictureRow]:
        instruction = self._instruction
        elements = self._elements[name]
        if words := _in_words(instruction, name, elements):
            yield _PictureRow(words[0], [Span(words[1], name)], title=name)
            return
        own = [finding for finding in self._findings if finding.operand == name]
        base = base_address(_register_operand(instruction, name), self._target)
        at_fault = {address - base for finding in own for address in finding.bytes_at_fault}
        first, *rest = self._byte_rows(instruction, name, elements, name, at_fault)
        yield first._replace(title=name, note=first.note or _shape(elements))
        yield from rest
        yield from self._legal_rows(name)

    def _legal_rows(self, name: str) -> Iterator[_PictureRow]:
        parts = self._legal.get(name, [])
        places = [place for part in parts for place in self._places(part, name)]
        if len(parts) > 1 and places == self._places(self._instruction, name):
            words = f"the same bytes, in {len(parts)} instructions of {parts[0].exec_size} lanes"
            yield _PictureRow("", [Span(words, "good")], title=_LEGAL)
            return
        first_lane = 0
        for part in parts:
            elements = [
                each._replace(lanes=tuple(lane + first_lane for lane in each.lanes))
                for each in _elements(part, name, self._target)
            ]
            if _in_words(part, name, elements):
                return
            first, *rest = self._byte_rows(part, name, elements, "good", ())
            is_split = part.exec_size != self._instruction.exec_size
            note = f"({part.exec_size}) " * is_split + format_operand(part, name)
            yield first._replace(title=_LEGAL, note=note)
            yield from rest
            first_lane += part.exec_size

    def _places(self, instruction: Instruction, name: str) -> list[int]:
        operand = _register_operand(instruction, name)
        base = base_address(operand, self._target)
        return [base + offset for offset in lane_offsets(operand, instruction.exec_size)]

    def _byte_rows(
        self,
        instruction: Instruction,
        name: str,
        elements: Sequence[Element],
        colour: str,
        at_fault: Collection[int],
    ) -> list[_PictureRow]:
        operand = _register_operand(instruction, name)
        region = _bracketed_region(instruction, operand)
        is_plain = region and region.is_packed and name not in self._ill_formed
        need = Brackets.PLAIN if is_plain else Brackets.TELLING
        region_lines = []
        if region and region.width > 1:
            offsets = lane_offsets(operand, instruction.exec_size)
            region_lines = [*region_rows(region, offsets, operand.type.size)]
        size = self._scale.line_bytes
        pieces = (  # only an element without lanes is wider than a line
            element._replace(offset=element.offset + start, size=min(element.size - start, size))
            for element in elements
            for start in range(0, element.size, size)
        )
        rows: list[_PictureRow] = []
        for start, on_line in groupby(pieces, key=lambda piece: piece.offset // size * size):
            line = ByteLine(start, [*on_line], self._scale, colour)
            cells, *more = line.cells(at_fault)
            labels = dict.fromkeys(each.label for each in line.elements if each.label)
            rows.append(_PictureRow(self._row_name(operand, start), cells, ", ".join(labels)))
            rows += (_PictureRow("", each) for each in more)
            rows += (_PictureRow("", each, brackets=need) for each in line.brackets(region_lines))
        return self._with_region(rows, region, instruction.exec_size, need) if region else rows

    def _with_region(
        self, rows: list[_PictureRow], region: Region, lanes: int, need: Brackets
    ) -> list[_PictureRow]:
        """Adds the region as it is written, and in words if the brackets had no room for them."""
        said = "".join(text_of(row.cells) for row in rows if row.brackets is need)
        if "W=" not in said or ("V=" not in said and lanes > region.width):
            words = paragraph(region_in_words(region), self._scale.columns, "muted")
            rows += (_PictureRow("", each, brackets=need) for each in words)
        first = next(n for n, row in enumerate(rows) if row.brackets is need)
        text = f"<{region.vstride};{region.width},{region.hstride}>"
        rows[first] = rows[first]._replace(region=text)
        return rows

    def _row_name(self, operand: Destination | Source, offset: int) -> str:
        register = operand.register
        if isinstance(register, Indirect):
            return f"[a0.{register.address}]{register.offset + offset:+}"
        later = offset // self._scale.register_bytes
        if isinstance(register, VirtualRegister):
            name = format_register(register) + (f"+{later}" if later else "")
        else:
            name = format_register(Register(register.file, register.number + later))
        return name + self._scale.label_suffix(offset)


def _register_operand(instruction: Instruction, name: str) -> Destination | Source:
    operand = dict(instruction.operands())[name]
    assert not isinstance(operand, Immediate)
    return operand


def _elements(instruction: Instruction, name: str, target: Target) -> list[Element]:
    operand = dict(instruction.operands())[name]
    if isinstance(operand, Immediate) or operand.register == Register(RegisterFile.NULL):
        return []
    return footprint(instruction, name, operand, target)


def _bracketed_region(instruction: Instruction, operand: Destination | Source) -> Region | None:
    """Only a region that is written as <V;W,H>, and that gives lanes different elements."""
    has_rows = instruction.opcode.form is Form.BASIC
    if not has_rows or instruction.align16 or instruction.is_macro or instruction.exec_size == 1:
        return None
    if isinstance(operand, Destination) or operand.region.is_scalar or not operand.region.width:
        return None
    return operand.region


def _in_words(
    instruction: Instruction, name: str, elements: Sequence[Element]
) -> tuple[str, str] | None:
    """For an operand that has no bytes to draw."""
    operand = dict(instruction.operands())[name]
    text = format_operand(instruction, name)
    if isinstance(operand, Immediate):
        use = "packs one element for each lane" if operand.type.is_vector else "for every lane"
        return "imm", text if instruction.opcode.form is Form.BARE else f"{text} {use}"
    register = operand.register
    if isinstance(register, Register) and register.file is RegisterFile.NULL:
        nothing = "no reply" if instruction.descriptors else "the result is discarded"
        return "null", nothing if name == "dst" else "nothing is read"
    if isinstance(operand, Source) and operand.region.vstride is None:
        lanes = counted(operand.region.width, "lane")
        return "a0", f"{text}: each row of {lanes} has its own address in a0"
    if not elements:
        descriptors = instruction.descriptors
        is_unknown = descriptors and name not in descriptors.lengths
        extent = "and on, as far as the descriptor in a0 says" if is_unknown else "is not touched"
        return format_register(register), extent
    return None


def _shape(elements: Sequence[Element]) -> str:
    if not elements[0].lanes:
        return ""
    if len(elements) == 1:
        return "one for all lanes" if len(elements[0].lanes) > 1 else "one element"
    strides = {b.offset - a.offset for a, b in pairwise(elements)}
    if len(strides) > 1 or any(len(element.lanes) > 1 for element in elements):
        return counted(len(elements), "element")
    stride = strides.pop()
    return "packed" if stride == elements[0].size else f"stride {stride // elements[0].size}"
