"""What each lane of an instruction reads and writes, the first time that a thread gets there."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from backend.base.errors import Error
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Immediate
from backend.isa.printer import format_flag
from backend.sim.control import RunControl
from gbetui.debugging.sights import Effect, Memory, Operand, Thread
from gbetui.document.model import Unit
from gbetui.inspectors.footprints import footprint
from gbetui.inspectors.state.numbers import read_as, suffix_of
from gbetui.launch.request import Request
from gbetui.launch.run import format_number
from gbetui.spans import Span, Spans, fill, paragraph, spread

_STEP_LIMIT = 2_000_000  # an endless loop is a normal thing to type
_LABEL_COLUMNS = 7
_FLAG_BITS = 16
_OFF = "off"


class LaneRow(NamedTuple):
    label: str
    colour: str
    cells: Sequence[str]
    is_result: bool = False  # so a lane that does not run has none


class Lanes(NamedTuple):
    effect: Effect
    enabled: Sequence[bool]
    rows: Sequence[LaneRow]
    work_items: str  # that the lanes stand for; empty for bare code
    is_undefined: bool


def lanes_at(unit: Unit, request: Request, position: int, control: RunControl) -> Lanes:
    """Raises Error with the reason if there are no values."""
    from gbetui.debugging.session import Session
    from gbetui.launch.trials import first_launch

    for instruction, word in zip(unit.instructions, unit.words, strict=True):
        if not word.data:
            raise Error("it has no encoding, so nothing can run", instruction.origin.location)
    session = Session(unit, *first_launch(unit, request), step_limit=_STEP_LIMIT)
    if session.position != position:
        session.break_at(position)
        stop = session.resume(control=control)
        if stop.reason == "finished":
            raise Error("no thread gets to this instruction")
        if stop.reason == "step limit":
            raise Error(f"no thread gets here in its group's first {_STEP_LIMIT:,} instructions")
        if stop.reason != "breakpoint":
            raise Error(stop.message, session.location)
    instruction, effect, thread = unit.instructions[position], session.effect(), session.thread
    assert effect
    if (stop := session.step(control=control)).reason == "error" and session.position == position:
        raise Error(stop.message, session.location)
    channels = range(instruction.channel_offset, instruction.channel_offset + instruction.exec_size)
    if instruction.opcode.form is Form.SEND:
        rows = [*_message_rows(instruction, effect, channels, session.memories)]
    else:
        rows = [*_operand_rows(instruction, effect), *_flag_rows(instruction, effect)]
    enabled = [bool(effect.enabled >> channel & 1) for channel in channels]
    if not rows:
        rows = [LaneRow("runs", "label", ["yes"] * len(channels), is_result=True)]
    work_items = _work_items(thread) if unit.interface else ""
    return Lanes(effect, enabled, rows, work_items, bool(unit.findings))


def _work_items(thread: Thread) -> str:
    ids = [",".join(map(str, each)) for each in thread.work_items if each is not None]
    return f"work-items {ids[0]} to {ids[-1]}"


def _operand_rows(instruction: Instruction, effect: Effect) -> Iterator[LaneRow]:
    if instruction.opcode.form is Form.BRANCH:
        return
    for operand in sorted(effect.operands, key=lambda each: each.name == "dst"):
        is_result = operand.name == "dst"
        if (values := operand.after if is_result else operand.before) is not None:
            yield LaneRow(operand.name, operand.name, [*map(format_number, values)], is_result)


def _flag_rows(instruction: Instruction, effect: Effect) -> Iterator[LaneRow]:
    name, after = format_flag(instruction.flag), effect.flags_after
    if not (instruction.condition and after and name in after):
        return
    register, half = name.split(".")
    bits = after[f"{register}.0"] | after.get(f"{register}.1", 0) << _FLAG_BITS
    bits >>= _FLAG_BITS * int(half) + instruction.channel_offset
    if instruction.opcode not in (Opcode.SEL, Opcode.CSEL):  # whose condition sets no flag
        cells = [str(bits >> lane & 1) for lane in range(instruction.exec_size)]
        yield LaneRow(name, "type", cells, is_result=True)


def _message_rows(
    instruction: Instruction, effect: Effect, channels: range, memories: Mapping[str, Memory]
) -> Iterator[LaneRow]:
    """Where each lane goes, and the data, in the type of its buffer."""
    places = {access.channel: access for access in effect.accesses}
    if not places:
        return
    texts = [places[each].text if each in places else "" for each in channels]
    yield LaneRow(effect.direction, "label", texts, is_result=True)
    memory = memories.get(effect.accesses[0].memory or "")
    for operand in sorted(effect.operands, key=lambda each: each.name == "dst"):
        values = [*_message_data(instruction, operand, memory)]
        for start in range(0, len(values), len(channels)):
            cells = values[start : start + len(channels)]
            yield LaneRow(operand.name, operand.name, cells, operand.name == "dst")


def _message_data(
    instruction: Instruction, operand: Operand, memory: Memory | None
) -> Iterator[str]:
    given = dict(instruction.operands())[operand.name]
    data = operand.after if operand.name == "dst" else operand.before
    if isinstance(given, Immediate) or data is None:
        return
    elements, raw = footprint(instruction, operand.name, given), read_as(data, "ub")
    for element in elements:
        start = element.offset - elements[0].offset
        piece = raw[start : start + element.size]
        if element.content == "data" and len(piece) == element.size:
            suffix = "ud" if element.size == 4 else "uq"
            if memory and memory.data.itemsize == element.size:
                suffix = suffix_of(memory.data.dtype)
            yield format_number(read_as(piece, suffix)[0])


def lanes_title(lanes: Lanes | None, width: int) -> Spans:
    label = [Span("Lane values", "accent bold"), Span("  simulated", "warning")]
    if lanes and lanes.is_undefined:
        label.append(Span(", undefined: the code breaks a rule", "error"))
    whose = (lanes.work_items if lanes else "") or "ctrl+a sets the registers"
    return spread(label, [Span(whose, "muted", "arguments")], width)


def lane_lines(lanes: Lanes, width: int) -> list[Spans]:
    """A column for each lane. Those that do not fit go on below."""
    count = len(lanes.enabled)
    cell = max(len(text) for row in lanes.rows for text in (*row.cells, _OFF)) + 1
    fitting = max((width - _LABEL_COLUMNS) // cell, 1)
    across = min(1 << fitting.bit_length() - 1, count)
    cell = max(cell, min((width - _LABEL_COLUMNS) // across, max(cell + 1, 8)))
    lines: list[Spans] = []
    for first in range(0, count, across):
        shown = range(first, min(first + across, count))
        numbers = "".join(str(lane).rjust(cell - 1) + " " for lane in shown)
        lines.append([Span(" lane".ljust(_LABEL_COLUMNS) + numbers, "muted")])
        for row in lanes.rows:
            label = Span(f" {row.label}".ljust(_LABEL_COLUMNS), f"{row.colour} bold")
            lines.append([label, *(_cell(row, n, lanes.enabled[n], cell) for n in shown)])
    return lines


def _cell(row: LaneRow, lane: int, is_enabled: bool, columns: int) -> Span:
    text = row.cells[lane] if lane < len(row.cells) else ""
    role = f"{row.colour} {fill(row.colour, 30 if lane % 2 else 18)}" + " bold" * row.is_result
    if not is_enabled:
        text, role = _OFF if row.is_result else text, "muted"
    return Span(f"{text} ".rjust(columns), role)


def absence_lines(reason: Error, width: int) -> list[Spans]:
    place = f"line {reason.line}: " if reason.line else ""
    if reason.location and not reason.location.file.endswith(".asm"):
        place = f"{reason.location}: "
    return paragraph(f"No values: {place}{reason.message}", width, "muted")
