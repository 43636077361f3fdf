"""The whole register file at the cursor: which value is where, and its live range."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from backend.base.wording import counted
from backend.isa.targets import Target
from backend.ra.placement import Placement
from gbetui.document.registers import describe_placement, registers_of
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, clickable, fill, paragraph, shortened
from gbetui.model.value_names import ValueNames

_PER_ROW = 16
_LABEL_COLUMNS = 5
_NAME_COLUMNS = 25
_PLACE_COLUMNS = 17
_SPAN_COLUMNS = 10
_GUESSED = "Estimated from the listing, ignoring branches. A value is named after its opcode."


def register_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    focus = explorer.focus(Stage.REGS)
    unit = explorer.unit
    occupancy = explorer.occupancy
    if unit is None or Stage.REGS not in explorer.listings:
        return remark("The compiler stopped before it allocated registers.")
    notes = [line for note in unit.build.notes for line in paragraph(note, area.width, "warning")]
    if focus is None:
        return Sheet([*notes, NO_INSTRUCTION.page[0]])
    position = focus.position
    values = occupancy.operand_values(focus.instruction, position)
    operands = {placement: name for name, placement in values.items()}
    live = occupancy.live_at(position)
    if explorer.names:
        notes[:0] = _owner_lines(explorer.names, live, explorer.target, area.width)
    ruler, *grid = _grid(explorer, live, operands, area.width)
    fits_ruler = area.height > len(notes) + len(grid)
    lines = [*notes, ruler, *grid] if fits_ruler else [*notes, *grid]
    live.sort(key=lambda each: (operands.get(each, "z"), each.address))
    lines += [
        _live_range(explorer, each, operands.get(each), position, area.width) for each in live
    ]
    if not explorer.is_compiled:
        lines += paragraph(_GUESSED, area.width, "comment")
    caption = [
        Span(f"{occupancy.pressure[position]} of {explorer.target.grf_count} in use, ", "muted"),
        Span(f"peak {occupancy.peak}", "accent", "peak"),
    ]
    return Sheet(lines, caption)


def _owner_lines(
    names: ValueNames, live: Sequence[Placement], target: Target, width: int
) -> Iterator[Spans]:
    """Which variables take the registers, and which found no room."""
    owners = names.bytes_by_owner(live)
    shares = [f"{_registers(size, target)} for {owner}" for owner, size in owners]
    yield _listed_line("Registers: ", shares, "accent", width)
    if spilled := names.spilled():
        yield _listed_line("Spilled to scratch: ", spilled, "warning", width)


def _registers(size: int, target: Target) -> str:
    if size < target.grf_bytes:
        return counted(size, "byte")
    return str(round(size / target.grf_bytes))


def _listed_line(title: str, items: Sequence[str], colour: str, width: int) -> Spans:
    """As many of the items as fit."""
    text = ""
    for count in range(1, len(items) + 1):
        rest = f", and {len(items) - count} more" if count < len(items) else ""
        longer = ", ".join(items[:count]) + rest
        if text and len(title + longer) > width:
            break
        text = longer
    return [Span(title, f"{colour} bold"), Span(text)]


def _grid(
    explorer: Explorer, live: Sequence[Placement], operands: Mapping[Placement, str], width: int
) -> Iterator[Spans]:
    by_register: dict[int, list[Placement]] = defaultdict(list)
    for placement in live:
        for number in registers_of(placement, explorer.target):
            # A result replaces the source whose bytes it takes over.
            others = [each for each in by_register[number] if not _overlap(each, placement)]
            by_register[number] = [*others, placement]
    columns = max(min((width - _LABEL_COLUMNS) // _PER_ROW, 8), 3)
    ticks = "".join(f"+{number}".ljust(columns) for number in range(_PER_ROW))
    yield [Span(" " * _LABEL_COLUMNS + ticks, "muted")]
    for first in range(0, explorer.target.grf_count, _PER_ROW):
        line = [Span(f"r{first}".ljust(_LABEL_COLUMNS), "muted")]
        for here, run in groupby(range(first, first + _PER_ROW), key=by_register.__getitem__):
            count = len([*run])
            if here:
                line += [_cell(explorer, here, operands, count * columns - 1), Span(" ")]
            else:
                line.append(Span("·".ljust(columns) * count, "rule"))
        yield line


def _overlap(one: Placement, other: Placement) -> bool:
    return one.address < other.address + other.size and other.address < one.address + one.size


def _cell(
    explorer: Explorer, here: Sequence[Placement], operands: Mapping[Placement, str], width: int
) -> Span:
    used = sorted((operands[each], each.address) for each in here if each in operands)
    if used:
        role = f"{used[0][0]} bold reverse"
    else:
        role = fill("muted" if all(each.is_payload for each in here) else "type", 28)
    forms = explorer.names.short_forms(here[0]) if explorer.names else [here[0].name]
    forms = forms if len(here) == 1 else [f"({len(here)})"]
    name = next((each for each in forms if len(each) <= width), forms[-1])
    is_wide = len(here) == 1 and here[0].size > explorer.target.grf_bytes
    text = shortened(name, width).ljust(width, "─" if is_wide else " ")
    return Span(text, role, f"instruction({here[-1].first})")


def _live_range(
    explorer: Explorer, value: Placement, operand: str | None, position: int, width: int
) -> Spans:
    """The bar stands for the whole kernel."""
    assert explorer.unit
    words = explorer.unit.words
    columns = max(width - _NAME_COLUMNS - _PLACE_COLUMNS - _SPAN_COLUMNS, 4)
    first = value.first * columns // len(words)
    at = position * columns // len(words)
    last = value.last * columns // len(words)
    colour = operand or ("muted" if value.is_payload else "type")
    name = f"{operand or '':<5}{shortened(explorer.value_name(value), _NAME_COLUMNS - 6)}"
    line = [
        Span(name.ljust(_NAME_COLUMNS), f"{operand} bold" if operand else ""),
        Span(describe_placement(value, explorer.target).ljust(_PLACE_COLUMNS), "register"),
        Span(f"{words[value.first].offset:04x}-{words[value.last].offset:04x} ", "muted"),
        Span("·" * first, "rule"),
        Span("━" * (at - first) + "╋" + "━" * (last - at), colour),
        Span("·" * (columns - last - 1), "rule"),
    ]
    return clickable(line, f"instruction({value.first})")
