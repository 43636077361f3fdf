"""The inspectors that follow the cursor."""

from gbetui.explain.sheets import graph_sheet, why_sheet
from gbetui.inspectors.bits import bits_sheet
from gbetui.inspectors.findings import findings_sheet
from gbetui.inspectors.regions import regions_sheet
from gbetui.inspectors.register_map import register_sheet
from gbetui.inspectors.sheet import Inspector
from gbetui.inspectors.trail import trail_sheet

SHEETS = {
    Inspector.TRAIL: trail_sheet,
    Inspector.REGIONS: regions_sheet,
    Inspector.REGISTERS: register_sheet,
    Inspector.BITS: bits_sheet,
    Inspector.FINDINGS: findings_sheet,
    Inspector.WHY: why_sheet,
    Inspector.GRAPH: graph_sheet,
}
