"""Where each lane of the next message goes."""

from gbetui.model.spans import Spans, paragraph
from gbetui.views.inspectors.lane_table import LaneTable
from gbetui.views.inspectors.state.lanes import access_rows, heading, lane_count
from gbetui.views.inspectors.state.payloads import block_access
from gbetui.views.inspectors.state.scene import Scene


def address_lines(scene: Scene, width: int, has_every_band: bool = False) -> list[Spans]:
    instruction = scene.instruction
    effect = scene.effect
    if instruction and effect and (words := block_access(instruction, effect)):
        return paragraph(words, width, "string")
    if not (rows := access_rows(scene)):
        return []
    items = scene.thread.work_items
    rows.insert(0, heading(scene, items, scene.channel))
    table = LaneTable(rows, lane_count(items), scene.channel, width)
    bands = table.bands if has_every_band else [table.own_band]
    return [line for band in bands for line in table.lines(band)]
