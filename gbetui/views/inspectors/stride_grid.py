"""The grid of destination type against stride."""

from gbetui.model.legality import StrideGrid
from gbetui.model.spans import Span, Spans, fill

LEGAL = "✓"
ILLEGAL = "✗"
_CELL_COLUMNS = 3
_LEAD_COLUMNS = 9


def grid_width(type_count: int) -> int:
    return _LEAD_COLUMNS + _CELL_COLUMNS * type_count + 1


def grid_lines(grid: StrideGrid, is_editable: bool) -> list[Spans]:
    """The instruction's own cell is in brackets. In an editor, a click takes a cell."""
    own_type, own_stride = grid.current
    heading = [Span("dst type".ljust(_LEAD_COLUMNS), "dst bold")]
    for type in grid.types:
        role = "type bold underline" if type is own_type else "type"
        heading += [Span(" "), Span(type.suffix.ljust(_CELL_COLUMNS - 1), role)]
    lines = [heading]
    for stride in grid.strides:
        line = [
            Span(
                f"stride {stride}".ljust(_LEAD_COLUMNS), "bold" if stride == own_stride else "muted"
            )
        ]
        for type in grid.types:
            is_legal = (type, stride) in grid.legal
            sign = LEGAL if is_legal else ILLEGAL
            action = f"set_destination({type.suffix!r}, {stride})" if is_editable else ""
            if (type, stride) == grid.current:
                line.append(Span(f"[{sign}]", f"{'good' if is_legal else 'error'} bold reverse"))
            else:
                role = f"good bold {fill('good', 18)}" if is_legal else "muted"
                line.append(Span(f" {sign} ", role, action))
        lines.append(line)
    aside = ", other faults aside" if grid.has_other_faults else ", [ ] as written"
    return [*lines, [Span(f"{LEGAL} legal, {ILLEGAL} illegal{aside}", "comment")]]
