"""The region picture: for each operand, the bytes that each lane touches."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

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
from backend.isa.targets import GRF_BYTES
from gbetui.base.text import describe_numbers
from gbetui.document.stages import Stage
from gbetui.model.explorer import Explorer, Focus
from gbetui.model.footprints import Element, footprint
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport
from gbetui.model.spans import Span, Spans, fill, paragraph, shortened, spread
from gbetui.views.inspectors.findings import explanation

_BYTE_COLUMNS = 2
_PICTURE_COLUMNS = GRF_BYTES * _BYTE_COLUMNS
_NAME_COLUMNS = 6
_RULER_STEP = 4
_MAX_SPELLED = 12


def regions_sheet(explorer: Explorer, room: Viewport) -> Sheet:
    is_virtual = explorer.stage is Stage.SELECT or Stage.REGS not in explorer.listings
    focus = explorer.focus(Stage.SELECT if is_virtual else Stage.REGS)
    if focus is None:
        return NO_INSTRUCTION
    instruction = focus.instruction
    values = {} if is_virtual else explorer.value_names(focus)
    picture = _picture(focus, values, room.width)
    faults = explanation(focus.findings, room.width)
    meaning = paragraph(_meaning(explorer, instruction), room.width, "muted")
    heading = instruction_spans(instruction, focus.findings)
    if focus.among > 1:
        heading = spread(heading, [Span(f"1 of {focus.among} linked", "muted")], room.width)

    # Where room is short, what the listing already shows gives way, and a fault comes first.
    spare = room.height - len(picture) - len(faults)
    if spare < 0:
        return Sheet([*faults, *picture])
    is_in_listing = explorer.stage in (Stage.SELECT, Stage.REGS, Stage.BINARY)
    head = [] if is_in_listing and spare <= len(meaning) else [heading]
    return Sheet([*head, *picture, *faults, *(meaning if spare >= len(head + meaning) else ())])


def byte_ruler(label: str, indent: int, byte_columns: int) -> Span:
    ticks = (f"{n:<{_RULER_STEP * byte_columns}}" for n in range(0, GRF_BYTES, _RULER_STEP))
    return Span(f"{label:<{indent}}{''.join(ticks)}".rstrip(), "muted")


def _meaning(explorer: Explorer, instruction: Instruction) -> str:
    assert explorer.unit
    subject = instruction.function or instruction.opcode
    text = f"{subject.mnemonic}: {explorer.unit.describe_send(instruction) or subject.summary}"
    if first := instruction.channel_offset:
        text += f"; lane 0 is channel {first}"
    return text + "; (W) ignores the execution mask" * instruction.no_mask


def _picture(focus: Focus, values: dict[str, str], width: int) -> list[Spans]:
    rows = [
        (name, label, cells, note)
        for name, operand in focus.instruction.operands()
        for label, cells, note in _operand_rows(focus, name, operand, values.get(name, ""))
    ]
    if not rows:
        return []
    most = max(width - _PICTURE_COLUMNS - _NAME_COLUMNS - 1, 4)
    label_width = min(max(4, *(len(label) for _, label, _, _ in rows)), most)
    lines = [[byte_ruler(" byte", _NAME_COLUMNS + label_width + 1, _BYTE_COLUMNS)]]
    faulty = {finding.operand for finding in focus.findings}
    for name, own_rows in groupby(rows, key=lambda row: row[0]):
        mark = Span("!", "error bold reverse") if name in faulty else Span(" ")
        lead = [mark, Span(name.ljust(_NAME_COLUMNS - 1), f"{name} bold")]
        for _, label, cells, note in own_rows:
            place = Span(shortened(label, label_width).ljust(label_width + 1), "register")
            room = width - _NAME_COLUMNS - len(place.text) - _PICTURE_COLUMNS - 1
            tail = [Span(f" {shortened(note, room)}", "muted")] if room > 8 else []
            lines.append([*lead, place, *cells, *tail])
            lead = [Span(" " * _NAME_COLUMNS)]
    return lines


def _operand_rows(
    focus: Focus, name: str, operand: Operand, value: str
) -> Iterator[tuple[str, Spans, str]]:
    """For each register that the operand touches: its name, its bytes and a note."""
    instruction = focus.instruction
    elements = [] if isinstance(operand, Immediate) else footprint(instruction, name, operand)
    if words := _in_words(instruction, name, operand, elements):
        yield words[0], [Span(words[1], name)], ""
        return
    assert not isinstance(operand, Immediate)
    base = base_address(operand)
    own = [finding for finding in focus.findings if finding.operand == name]
    at_fault = {address - base for finding in own for address in finding.bytes_at_fault}
    note = ", ".join(filter(None, [value, _shape(elements)]))
    for row, in_row in groupby(elements, key=lambda element: element.offset // GRF_BYTES):
        here = [*in_row]
        cells = _cells(here, row * GRF_BYTES, name, at_fault)
        yield _row_name(operand, row), cells, here[0].content or note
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


def _row_name(operand: Destination | Source, row: int) -> str:
    register = operand.register
    if isinstance(register, Indirect):
        return f"[a0.{register.address}]{register.offset + row * GRF_BYTES:+}"
    if isinstance(register, VirtualRegister):
        return format_register(register) + (f"+{row}" if row else "")
    return format_register(Register(register.file, register.number + row))


def _shape(elements: Sequence[Element]) -> str:
    if len(elements) == 1:
        return "one element"
    steps = {b.offset - a.offset for a, b in pairwise(elements)}
    if len(steps) > 1 or any(len(element.lanes) > 1 for element in elements):
        return counted(len(elements), "element")
    step = steps.pop()
    return "packed" if step == elements[0].size else f"stride {step // elements[0].size}"


def _cells(elements: Sequence[Element], start: int, name: str, at_fault: Collection[int]) -> Spans:
    cells = []
    at = start
    for element in elements:
        cells.append(_gap(element.offset - at))
        at = element.offset + element.size
        is_faulty = any(byte in at_fault for byte in range(element.offset, at))
        shade = 30 if element.lanes and element.lanes[0] % 2 else 18
        role = "error bold reverse" if is_faulty else f"{name} {fill(name, shade)}"
        cells.append(Span(_cell_text(element), role))
    cells.append(_gap(start + GRF_BYTES - at))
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
    """The lanes, in the longest form that fits. A single byte has no room for brackets."""
    lanes = element.lanes
    columns = element.size * _BYTE_COLUMNS
    forms = (describe_numbers(lanes) or element.content, f"{len(lanes)}x", "**")
    inner = columns - 2 if element.size > 1 else columns
    text = next(form for form in forms if len(form) <= inner).ljust(inner)
    return f"[{text}]" if element.size > 1 else text
