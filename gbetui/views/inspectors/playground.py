"""What the playground shows around its text."""

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.app.simulation import Simulation
from gbetui.model.lexers import GEN, highlight
from gbetui.model.playground.knobs import Knob
from gbetui.model.playground.lanes import LaneTrace, absence_lines, lane_lines, lanes_title
from gbetui.model.playground.reading import Reading, Readings
from gbetui.model.sheet import Inspector, Sheet, Viewport, remark
from gbetui.model.spans import Page, Span, Spans, paragraph, text_of
from gbetui.views.inspectors.bits import bits_sheet
from gbetui.views.inspectors.findings import findings_sheet
from gbetui.views.inspectors.regions import regions_sheet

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


def verdict(reading: Reading) -> Span:
    if reading.error:
        return Span(" ✗ error ", "error bold reverse", "next_finding")
    if reading.unit and (count := len(reading.unit.findings)):
        return Span(f" ! {counted(count, 'finding')} ", "error bold reverse", "next_finding")
    return Span(" ✓ no findings " if reading.unit else "", "good")


def error_line(error: Error) -> Spans:
    place = f"line {error.line}: " if error.line else ""
    return [Span(" ✗ ", "error bold"), Span(place + error.message, "error", "next_finding")]


def knob_line(knob: Knob, value: str, width: int) -> Spans:
    """The field's name, the values to choose from, and what it means."""
    values = knob.values
    more = Span(" … ", "muted")
    first = 0
    last = len(values)
    if len(values) > _MAX_LISTED_VALUES:
        middle = values.index(value) if value in values else 0
        first = max(middle - _NEARBY_VALUES, 0)
        last = middle + _NEARBY_VALUES + 1
    name = Span(f" {knob.operand} {knob.name} ".replace("  ", " "), f"{knob.operand} bold")
    choices = [
        Span(f"[{each}]", "selected")
        if each == value
        else Span(f" {each} ", "", f"set_field({each!r})")
        for each in values[first:last]
    ]
    line = [name, *[more] * (first > 0), *choices, *[more] * (last < len(values))]
    fits = len(text_of(line)) + len(knob.meaning) + 2 <= width
    return [*line, Span(f"  {knob.meaning}", "comment")] if fits else line


def sheet_of(
    inspector: Inspector,
    readings: Readings,
    position: int | None,
    simulation: Simulation,
    room: Viewport,
) -> Sheet:
    explorer = readings.good.explorer
    error = readings.latest.error
    if inspector is Inspector.RUN:
        return _run_sheet(simulation, room)
    if inspector is Inspector.FINDINGS and error:
        return Sheet(paragraph(text_of(error_line(error)).strip(), room.width, "error"))
    if explorer and position is not None:
        explorer.go_to_instruction(position)
    if explorer and inspector is Inspector.FINDINGS:
        caption = [Span("ctrl+n next", "muted", "next_finding")] * bool(explorer.findings)
        return findings_sheet(explorer, room)._replace(caption=caption)
    if explorer is None or position is None:
        is_regions = inspector is Inspector.REGIONS
        return _primer(room) if is_regions else remark("No instruction is at the caret.")
    if inspector is Inspector.BITS:
        sheet = bits_sheet(explorer, room)
    elif inspector is Inspector.LANES:
        sheet = Sheet(_value_lines(readings, simulation, room.width))
    else:
        values = _value_lines(readings, simulation, room.width)
        height = room.height - min(len(values), _ROWS_FOR_VALUES)
        page = regions_sheet(explorer, room._replace(height=height)).page
        lines = [page[index] for index in range(len(page))]
        gap: list[Spans] = [[]] if len(lines) + len(values) < room.height else []
        is_fixable = readings.good.legal_form(position) is not None
        caption = [Span("ctrl+f fixes it", "good bold", "fix")] * is_fixable
        sheet = Sheet([*lines, *gap, *values], caption)
    return sheet._replace(caption=[Span("as last read", "warning")]) if error else sheet


def _value_lines(readings: Readings, simulation: Simulation, width: int) -> list[Spans]:
    lanes = readings.lanes
    if isinstance(lanes, LaneTrace):
        return [lanes_title(lanes, width), *lane_lines(lanes, width)]
    waiting = [[Span(simulation.activity() or "…", "muted")]]
    return [lanes_title(None, width), *(absence_lines(lanes, width) if lanes else waiting)]


def _primer(room: Viewport) -> Sheet:
    (example, _), *parts = _PRIMER
    lines = [[Span("No instruction is at the caret. One looks like this:", "muted")], []]
    lines += [[Span("  "), *highlight(GEN, example)], []]
    for code, meaning in parts:
        lead = [Span("  "), *highlight(GEN, code.ljust(15))]
        lines += paragraph(meaning, room.width, "muted", lead, hanging=True)
    return Sheet(lines)


def _run_sheet(simulation: Simulation, room: Viewport) -> Sheet:
    if simulation.outcome is None and not simulation.is_running:
        return remark("ctrl+r runs the code in the simulator; ctrl+a sets what it starts with.")
    sheet = simulation.sheet(room, is_whole=True)
    return sheet._replace(page=_WithoutDebugger(sheet.page))


class _WithoutDebugger:
    """A run's page offers the debugger, which only the main screen has."""

    def __init__(self, page: Page) -> None:
        self._page = page

    def __len__(self) -> int:
        return len(self._page)

    def __getitem__(self, index: int) -> Spans:
        return [span for span in self._page[index] if not span.action.startswith("next_finding")]
