"""Finds the row that shows an instruction which a verdict cites."""

from backend.diagnose.verdict import Cited
from gbetui.document.ancestry import nearest_among
from gbetui.explorer.explorer import Explorer
from gbetui.explorer.listings import source_line
from gbetui.stages import Stage

_STAGES = {
    "select_instructions": Stage.SELECT,
    "legalize_regions": Stage.SELECT,
    "allocate_registers": Stage.REGS,
    "compact": Stage.REGS,
    "encode": Stage.BINARY,
}


def row_of(explorer: Explorer, pass_name: str, cited: Cited) -> tuple[Stage, int] | None:
    """The instruction itself, or what later passes made of it, or else its source line."""
    stage = _STAGES.get(pass_name, Stage.GBE)
    origin = cited.origin.parents[0] if stage is Stage.BINARY else cited.origin
    origins = explorer.listings[stage].origins if stage in explorer.listings else ()
    if origin in origins:
        return stage, origins.index(origin)
    for row, each in enumerate(origins):
        if each and any(nearest_among(each, (origin,))):
            return stage, row
    source, line = explorer.listings.get(Stage.SOURCE), source_line(origin.location)
    return (
        (Stage.SOURCE, source.lines.index(line))
        if source and line and line in source.lines
        else None
    )
