"""The grid of destination type against stride."""

from gbetui.model.legality import Fit, StrideGrid
from gbetui.model.spans import Span, Spans, fill

ILLEGAL = "✗"
_LOOKS = {
    Fit.LEGAL: ("✓", f"good bold {fill('good', 18)}"),
    Fit.IF_MOVED: ("○", "warning"),
    Fit.IF_SPLIT: ("½", "warning"),
    Fit.ILLEGAL: (ILLEGAL, "muted"),
}
_CONDITIONS = {Fit.IF_MOVED: "legal elsewhere", Fit.IF_SPLIT: "with half the lanes"}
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
            fit = grid.fits[type, stride]
            sign, role = _LOOKS[fit]
            action = f"set_destination({type.suffix!r}, {stride})" if is_editable else ""
            if (type, stride) == grid.current:
                line.append(
                    Span(f"[{sign}]", f"{'good' if fit is Fit.LEGAL else 'error'} bold reverse")
                )
            else:
                line.append(Span(f" {sign} ", role, action))
        lines.append(line)
    return [*lines, *([Span(text, "comment")] for text in _legend(grid))]


def _legend(grid: StrideGrid) -> list[str]:
    used = [fit for fit in _CONDITIONS if fit in grid.fits.values()]
    conditions = ", ".join(f"{_LOOKS[fit][0]} {_CONDITIONS[fit]}" for fit in used)
    aside = "other faults aside" if grid.has_other_faults else "[ ] as written"
    return [f"✓ legal, {ILLEGAL} illegal, {aside}", *filter(None, [conditions])]
