"""The region picture: for each operand, the bytes that each lane touches."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from backend.base.wording import counted
from backend.isa.instruction import Instruction
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Operand,
    Register,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.printer import format_operand, format_register
from backend.isa.regions import base_address
from backend.isa.targets import Target
from gbetui.base.text import describe_numbers
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer, Focus
from gbetui.model.footprints import Element, footprint
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport
from gbetui.model.spans import Span, Spans, fill, paragraph, shortened, spread
from gbetui.views.inspectors.findings import explanation

_BYTE_COLUMNS = 2
_LEAST_LINE_BYTES = 32  # what 80 columns have space for
_NAME_COLUMNS = 6
_TICK_BYTES = 4
_MAX_SPELLED = 12
_USUAL_LEAD_COLUMNS = 14  # for the names of an operand and of its register


class ByteScale(NamedTuple):
    """How a register's bytes lie on the screen. One that is too wide takes several lines."""

    register_bytes: int
    line_bytes: int
    byte_columns: int

    @property
    def columns(self) -> int:
        return self.line_bytes * self.byte_columns

    def ruler(self, label: str, indent: int) -> Span:
        tick_columns = _TICK_BYTES * self.byte_columns
        ticks = (f"{n:<{tick_columns}}" for n in range(0, self.line_bytes, _TICK_BYTES))
        return Span(f"{label:<{indent}}{''.join(ticks)}".rstrip(), "muted")

    def label_suffix(self, offset: int) -> str:
        """Such as "@32", for a line that starts inside a register."""
        byte = offset % self.register_bytes
        return f"@{byte}" if byte else ""


def byte_scale(target: Target, columns: int, max_byte_columns: int = _BYTE_COLUMNS) -> ByteScale:
    line_bytes = target.grf_bytes
    while line_bytes > _LEAST_LINE_BYTES and line_bytes * _BYTE_COLUMNS > columns:
        line_bytes //= 2
    byte_columns = max(min(columns // line_bytes, max_byte_columns), _BYTE_COLUMNS)
    return ByteScale(target.grf_bytes, line_bytes, byte_columns)


def regions_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    is_virtual = explorer.stage is Stage.SELECT or Stage.REGS not in explorer.listings
    focus = explorer.focus(Stage.SELECT if is_virtual else Stage.REGS)
    if focus is None:
        return NO_INSTRUCTION
    instruction = focus.instruction
    values = {} if is_virtual else explorer.value_names(focus)
    picture = _picture(focus, values, explorer.target, area.width)
    faults = explanation(focus.findings, area.width)
    meaning = paragraph(_meaning(explorer, instruction), area.width, "muted")
    heading = instruction_spans(instruction, focus.findings)
    if focus.among > 1:
        heading = spread(heading, [Span(f"1 of {focus.among} linked", "muted")], area.width)

    # If the lines do not fit, drop what the listing already shows, and put a fault first.
    spare = area.height - len(picture) - len(faults)
    if spare < 0:
        return Sheet([*faults, *picture])
    is_in_listing = explorer.stage in (Stage.SELECT, Stage.REGS, Stage.BINARY)
    head = [] if is_in_listing and spare <= len(meaning) else [heading]
    return Sheet([*head, *picture, *faults, *(meaning if spare >= len(head + meaning) else ())])


def _meaning(explorer: Explorer, instruction: Instruction) -> str:
    assert explorer.unit
    operation = instruction.function or instruction.opcode
    text = f"{operation.mnemonic}: {explorer.unit.describe_send(instruction) or operation.summary}"
    if first := instruction.channel_offset:
        text += f"; lane 0 is channel {first}"
    return f"{text}; (W) ignores the execution mask" if instruction.no_mask else text


def _picture(focus: Focus, values: dict[str, str], target: Target, width: int) -> list[Spans]:
    scale = byte_scale(target, width - _USUAL_LEAD_COLUMNS)
    rows = [
        (name, label, cells, note)
        for name, _ in focus.instruction.operands()
        for label, cells, note in _operand_rows(focus, name, values.get(name, ""), target, scale)
    ]
    if not rows:
        return []
    most = max(width - scale.columns - _NAME_COLUMNS - 1, 4)
    label_width = min(max(4, *(len(label) for _, label, _, _ in rows)), most)
    lines = [[scale.ruler(" byte", _NAME_COLUMNS + label_width + 1)]]
    faulty = {finding.operand for finding in focus.findings}
    for name, own_rows in groupby(rows, key=lambda row: row[0]):
        mark = Span("!", "error bold reverse") if name in faulty else Span(" ")
        lead = [mark, Span(name.ljust(_NAME_COLUMNS - 1), f"{name} bold")]
        for _, label, cells, note in own_rows:
            place = Span(shortened(label, label_width).ljust(label_width + 1), "register")
            free = width - _NAME_COLUMNS - len(place.text) - scale.columns - 1
            tail = [Span(f" {shortened(note, free)}", "muted")] if free > 8 else []
            lines.append([*lead, place, *cells, *tail])
            lead = [Span(" " * _NAME_COLUMNS)]
    return lines


def _operand_rows(
    focus: Focus, name: str, value: str, target: Target, scale: ByteScale
) -> Iterator[tuple[str, Spans, str]]:
    """For each line of bytes that the operand touches: its label, its cells and a note."""
    instruction = focus.instruction
    operand = dict(instruction.operands())[name]
    elements = []
    if not isinstance(operand, Immediate):
        elements = footprint(instruction, name, operand, target)
    if words := _in_words(instruction, name, operand, elements):
        yield words[0], [Span(words[1], name)], ""
        return
    assert not isinstance(operand, Immediate)
    base = base_address(operand, target)
    own = [finding for finding in focus.findings if finding.operand == name]
    at_fault = {address - base for finding in own for address in finding.bytes_at_fault}
    note = ", ".join(filter(None, [value, _shape(elements)]))
    size = scale.line_bytes
    pieces = (  # only a header or a register of unknown content is wider than a line
        element._replace(offset=element.offset + start, size=min(element.size, size))
        for element in elements
        for start in range(0, element.size, size)
    )
    for start, on_line in groupby(pieces, key=lambda piece: piece.offset // size * size):
        here = [*on_line]
        cells = _cells(here, range(start, start + size), name, at_fault)
        yield _row_name(operand, start, scale), cells, here[0].content or note
        note = ""


def _in_words(
    instruction: Instruction, name: str, operand: Operand, elements: Sequence[Element]
) -> tuple[str, str] | None:
    """For an operand that has no bytes to draw."""
    text = format_operand(instruction, name)
    if isinstance(operand, Immediate):
        use = "packs one element for each lane" if operand.type.is_vector else "for every lane"
        return "imm", f"{text} {use}"
    register = operand.register
    if isinstance(register, Register) and register.file is RegisterFile.NULL:
        return "null", "the result is discarded" if name == "dst" else "nothing is read"
    if isinstance(operand, Source) and operand.region.vstride is None:
        lanes = counted(operand.region.width, "lane")
        return "a0", f"{text}: each row of {lanes} has its own address in a0"
    if not elements:
        descriptors = instruction.descriptors
        is_unknown = descriptors and name not in descriptors.lengths
        extent = "and on, as far as the descriptor in a0 says" if is_unknown else "is not touched"
        return format_register(register), extent
    return None


def _row_name(operand: Destination | Source, offset: int, scale: ByteScale) -> str:
    register = operand.register
    if isinstance(register, Indirect):
        return f"[a0.{register.address}]{register.offset + offset:+}"
    later = offset // scale.register_bytes
    if isinstance(register, VirtualRegister):
        name = format_register(register) + (f"+{later}" if later else "")
    else:
        name = format_register(Register(register.file, register.number + later))
    return name + scale.label_suffix(offset)


def _shape(elements: Sequence[Element]) -> str:
    if len(elements) == 1:
        return "one element"
    strides = {b.offset - a.offset for a, b in pairwise(elements)}
    if len(strides) > 1 or any(len(element.lanes) > 1 for element in elements):
        return counted(len(elements), "element")
    stride = strides.pop()
    return "packed" if stride == elements[0].size else f"stride {stride // elements[0].size}"


def _cells(elements: Sequence[Element], line: range, name: str, at_fault: Collection[int]) -> Spans:
    cells = []
    at = line.start
    for element in elements:
        cells.append(_gap(element.offset - at))
        at = element.offset + element.size
        is_faulty = any(byte in at_fault for byte in range(element.offset, at))
        shade = 30 if element.lanes and element.lanes[0] % 2 else 18
        role = "error bold reverse" if is_faulty else f"{name} {fill(name, shade)}"
        cells.append(Span(_cell_text(element), role))
    cells.append(_gap(line.stop - at))
    lanes = describe_numbers(elements[0].lanes)
    if len(elements) == 1 and lanes not in cells[1].text and len(lanes) <= _MAX_SPELLED:
        _spell_out(cells, f"lanes {lanes}", name)
    return cells


def _spell_out(cells: Spans, words: str, role: str) -> None:
    """Beside a lone element that is too narrow for its lanes, in the wider gap."""
    before, _, after = cells
    if len(after.text) >= len(before.text):
        label = f"← {words} "
        cells[2:] = [Span(label, role), after._replace(text=after.text[len(label) :])]
    else:
        label = f" {words} →"
        cells[:1] = [before._replace(text=before.text[: -len(label)]), Span(label, role)]


def _gap(size: int) -> Span:
    return Span("·".ljust(_BYTE_COLUMNS) * size, "rule")


def _cell_text(element: Element) -> str:
    """The lanes, in the longest form that fits. A single byte has no space for brackets."""
    lanes = element.lanes
    columns = element.size * _BYTE_COLUMNS
    forms = (describe_numbers(lanes) or element.content, f"{len(lanes)}x", "**")
    inner = columns - 2 if element.size > 1 else columns
    text = next(form for form in forms if len(form) <= inner).ljust(inner)
    return f"[{text}]" if element.size > 1 else text
