"""The parts of a kernel that can be copied."""

from collections.abc import Iterable

from backend.isa.instruction import Label
from backend.isa.printer import format_instruction
from gbetui.document.stages import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import GenListing


def excerpts(explorer: Explorer) -> dict[str, str]:
    """By their labels. Rows are whole, however narrow their pane is."""
    stage = explorer.stage
    if stage not in explorer.listings:
        return {}
    trail = (
        f"// {each.title}\n{_text(explorer, each, rows)}\n"
        for each in explorer.listings
        if (rows := explorer.rows_at_cursor(each))
    )
    everything = range(len(explorer.listings[stage]))
    return {
        "This row": _text(explorer, stage, explorer.rows_at_cursor(stage)),
        "This row in every stage": "".join(trail),
        f"The {stage.title} stage": _text(explorer, stage, everything) + "\n",
    }


def _text(explorer: Explorer, stage: Stage, rows: Iterable[int]) -> str:
    """Gen code goes without its offsets, so that it can be pasted into assembly."""
    listing = explorer.listings[stage]
    if stage is Stage.BINARY or not isinstance(listing, GenListing):
        return "\n".join(map(listing.text, rows))
    items = (listing.items[row] for row in rows)
    return "\n".join(f"{i.name}:" if isinstance(i, Label) else format_instruction(i) for i in items)
