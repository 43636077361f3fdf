"""The inspectors that follow the cursor."""

from gbetui.model.sheet import Inspector
from gbetui.views.inspectors.bits import bits_sheet
from gbetui.views.inspectors.findings import findings_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_map import register_sheet
from gbetui.views.inspectors.trail import trail_sheet
from gbetui.views.inspectors.why import graph_sheet, why_sheet

SHEETS = {
    Inspector.TRAIL: trail_sheet,
    Inspector.REGIONS: regions_sheet,
    Inspector.REGISTERS: register_sheet,
    Inspector.BITS: bits_sheet,
    Inspector.FINDINGS: findings_sheet,
    Inspector.WHY: why_sheet,
    Inspector.GRAPH: graph_sheet,
}
