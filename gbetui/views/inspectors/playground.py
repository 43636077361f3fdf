"""What the playground shows around its text."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.base.errors import Error, Finding
from backend.base.wording import counted
from backend.isa.substitutes import INSTEAD
from backend.isa.targets import Target
from gbetui.model.keys import PLAYGROUND_KEYS
from gbetui.model.lexers import GEN, highlight
from gbetui.model.playground.fields import EditableField, illegal_values
from gbetui.model.playground.lanes import LaneTrace, ValueRow
from gbetui.model.playground.reading import Reading
from gbetui.model.sheet import Inspector, LazyPage, Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, fill, paragraph, spread, text_of, width_of
from gbetui.views.inspectors.bits import bits_sheet
from gbetui.views.inspectors.findings import finding_lines, findings_sheet
from gbetui.views.inspectors.lanes import LaneRow, LaneTable
from gbetui.views.inspectors.masks import mask_lines
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.stride_grid import ILLEGAL
from gbetui.views.inspectors.waits import waits_sheet

_keys = PLAYGROUND_KEYS.keys_for

_MAX_LISTED_VALUES = 14
_NEARBY_VALUES = 3  # on each side, of a field that has more
_ROWS_FOR_VALUES = 5
_PRIMER = (
    ("add (8) r2.0<1>:d r4.0<8;8,1>:d 1:d", ""),
    ("(8)", "the execution size: eight lanes"),
    ("r2.0<1>:d", "the destination: register 2 from element 0, stride 1, as dwords"),
    ("r4.0<8;8,1>:d", "a source, with <vertical stride; width, horizontal stride>"),
    ("1:d", "an immediate, for every lane"),
    ("r4:d", "short for a packed operand"),
)


class PlaygroundState(NamedTuple):
    reading: Reading  # of the latest text that had no error
    error: Error | None  # in the newest text
    position: int | None  # of the instruction at the caret
    lanes: LaneTrace | Error | None  # None while they are being worked out
    activity: str  # what the simulator is busy with
    other_findings: Sequence[Finding] = ()  # of the lines that parse in spite of the error


def verdict(reading: Reading) -> Span:
    if reading.error:
        return Span(" ✗ error ", "error bold reverse", "next_finding")
    if reading.unit and (count := len(reading.unit.findings)):
        return Span(f" ! {counted(count, 'finding')} ", "error bold reverse", "next_finding")
    return Span(" ✓ no findings " if reading.unit else "", "good")


def error_line(error: Error) -> Spans:
    place = f"line {error.line}: " if error.line else ""
    return [Span(" ✗ ", "error bold"), Span(place + error.message, "error", "next_finding")]


def field_line(text: str, field: EditableField, target: Target, width: int) -> Spans:
    """The field's name, the values to choose from with the illegal ones marked, and its meaning."""
    value = text[field.start : field.end]
    values = field.values
    more = Span(" … ", "muted")
    first = 0
    last = len(values)
    if len(values) > _MAX_LISTED_VALUES:
        middle = values.index(value) if value in values else 0
        first = max(middle - _NEARBY_VALUES, 0)
        last = middle + _NEARBY_VALUES + 1
    name = Span(f" {field.operand} {field.name} ".replace("  ", " "), f"{field.operand} bold")
    illegal = illegal_values(text, field, values[first:last], target)
    choices = [_choice(each, each == value, each in illegal) for each in values[first:last]]
    line = [name, more, *choices] if first else [name, *choices]
    if last < len(values):
        line.append(more)
    for note in (f"({ILLEGAL} = illegal)" * bool(illegal), field.meaning):
        if note and width_of(line) + len(note) + 2 <= width:
            line.append(Span(f"  {note}", "comment"))
    return line


def _choice(value: str, is_chosen: bool, is_illegal: bool) -> Span:
    text = value + ILLEGAL * is_illegal
    if is_chosen:
        return Span(f"[{text}]", "error bold reverse" if is_illegal else "selected")
    return Span(f" {text} ", "error" if is_illegal else "good bold", f"set_field({value!r})")


def unsimulated_sheet(reading: Reading, position: int, area: Viewport) -> Sheet:
    """Regions, for an instruction with a finding in a text that has a syntax error elsewhere."""
    assert reading.explorer
    reading.explorer.go_to_instruction(position)
    page = regions_sheet(reading.explorer, area, is_editable=True).page
    return Sheet(page, [_fix_hint()] if reading.moved_results(position) else [])


def sheet_of(inspector: Inspector, state: PlaygroundState, area: Viewport) -> Sheet:
    """For every inspector but Run."""
    explorer = state.reading.explorer
    error = state.error
    position = state.position
    if inspector is Inspector.FINDINGS and error:
        lines = paragraph(text_of(error_line(error)).strip(), area.width, "error")
        for finding in state.other_findings:
            lines += [[Span(f"line {finding.line}", "muted")], *finding_lines(finding, area.width)]
        return Sheet(lines)
    if inspector is Inspector.REGIONS and error and _needs_a_sheet(error, area.width):
        return _error_sheet(error, area.width)
    if explorer and position is not None:
        explorer.go_to_instruction(position)
    if explorer and inspector is Inspector.FINDINGS:
        caption = [Span(f"{_keys('next_finding')} next", "muted", "next_finding")]
        caption = caption if explorer.findings else []
        return findings_sheet(explorer, area)._replace(caption=caption)
    if explorer is None or position is None:
        is_regions = inspector is Inspector.REGIONS
        return _primer(area) if is_regions else remark("No instruction is at the caret.")
    if inspector is Inspector.BITS:
        sheet = bits_sheet(explorer, area)
    elif inspector is Inspector.WAITS:
        sheet = waits_sheet(explorer, area)
    elif inspector is Inspector.LANES:
        sheet = Sheet(_value_lines(state, area.width))
    else:
        values = _value_lines(state, area.width)
        rows_below = min(len(values), _ROWS_FOR_VALUES)
        page = regions_sheet(explorer, area, is_editable=True, rows_below=rows_below).page
        lines = [page[index] for index in range(len(page))]
        gap: list[Spans] = [[]] if len(lines) + len(values) < area.height else []
        is_fixable = state.reading.legal_form(position) is not None
        caption = [_fix_hint()] if is_fixable else []
        sheet = Sheet([*lines, *gap, *values], caption)
    return sheet._replace(caption=[Span("as last read", "warning")]) if error else sheet


def _needs_a_sheet(error: Error, width: int) -> bool:
    """Most errors pass as one types, and the line under the text is enough for them."""
    return INSTEAD in error.message or width_of(error_line(error)) > width


def _error_sheet(error: Error, width: int) -> Sheet:
    message, _, instead = text_of(error_line(error)).strip().partition(INSTEAD)
    lines = paragraph(message, width, "error")
    if instead:
        lines.append([Span("  write: ", "good bold"), *highlight(GEN, instead)])
    return Sheet(lines, [_fix_hint()] if instead else [])


def _fix_hint() -> Span:
    return Span(f"{_keys('fix')} fixes it", "good bold", "fix")


def _value_lines(state: PlaygroundState, width: int) -> list[Spans]:
    lanes = state.lanes
    if isinstance(lanes, LaneTrace):
        return [_lanes_title(lanes, width), *_lane_lines(lanes, width)]
    waiting = [[Span(state.activity or "…", "muted")]]
    return [_lanes_title(None, width), *(_reason_lines(lanes, width) if lanes else waiting)]


def _lanes_title(lanes: LaneTrace | None, width: int) -> Spans:
    label = [Span("Lane values", "accent bold"), Span("  simulated", "warning")]
    if lanes and lanes.is_undefined:
        label.append(Span(", undefined: the code breaks a rule", "error"))
    whose = (lanes.work_items if lanes else "") or "ctrl+g a sets the registers"
    return spread(label, [Span(whose, "muted", "arguments")], width)


def _lane_lines(lanes: LaneTrace, width: int) -> list[Spans]:
    """The lanes that do not fit go on below."""
    if lanes.block:
        return paragraph(lanes.block, width, "string", [Span(" ")])
    if masks := mask_lines(lanes.instruction, lanes.effect, len(lanes.enabled), width):
        return masks
    numbers = [Span(str(lane), "muted") for lane in range(len(lanes.enabled))]
    rows = [LaneRow(Span(" lane", "muted"), numbers)]
    for row in lanes.rows:
        cells = [_cell(row, lane, is_enabled) for lane, is_enabled in enumerate(lanes.enabled)]
        rows.append(LaneRow(Span(f" {row.label}", f"{row.colour} bold"), cells))
    table = LaneTable(rows, len(numbers), None, width, rounds=False)
    return [line for band in table.bands for line in table.lines(band)]


def _cell(row: ValueRow, lane: int, is_enabled: bool) -> Span:
    text = row.cells[lane] if lane < len(row.cells) else ""
    if not is_enabled:
        return Span("off" if row.is_result else text, "muted")
    tint = fill(row.colour, 30 if lane % 2 else 18)
    return Span(text, f"{row.colour} {tint} bold" if row.is_result else f"{row.colour} {tint}")


def _reason_lines(reason: Error, width: int) -> list[Spans]:
    place = f"line {reason.line}: " if reason.line else ""
    if reason.location and not reason.location.file.endswith(".asm"):
        place = f"{reason.location}: "
    return paragraph(f"No values: {place}{reason.message}", width, "muted")


def _primer(area: Viewport) -> Sheet:
    (example, _), *parts = _PRIMER
    lines = [[Span("No instruction is at the caret. One looks like this:", "muted")], []]
    lines += [[Span("  "), *highlight(GEN, example)], []]
    for code, meaning in parts:
        lead = [Span("  "), *highlight(GEN, code.ljust(15))]
        lines += paragraph(meaning, area.width, "muted", lead, hanging=True)
    return Sheet(lines)


def playground_run_sheet(sheet: Sheet | None) -> Sheet:
    """The main screen's Run sheet, without its links to the debugger. None before any run."""
    if sheet is None:
        return remark("ctrl+r runs the code in the simulator; ctrl+g a sets its inputs.")

    def line(index: int) -> Spans:
        return [span for span in sheet.page[index] if not span.action.startswith("next_finding")]

    return sheet._replace(page=LazyPage(len(sheet.page), line))
