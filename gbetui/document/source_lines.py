"""Giving the instructions of Intel's code their source lines."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from backend.base.errors import Location
from backend.base.provenance import Origin
from backend.isa.instruction import Label
from gbetui.document.line_tables import LineTable
from gbetui.document.model import Unit

Locations = Sequence[Location | None]  # one for each instruction


def locations_in(unit: Unit, table: LineTable) -> Locations:
    rows = (bisect_right(table, word.offset, key=lambda row: row[0]) for word in unit.words)
    return [table[row - 1][1] if row else None for row in rows]


def carried_over(twin: Unit, locations: Locations, unit: Unit) -> Locations:
    """From another build of the kernel. An instruction that the twin lacks gets no line."""
    theirs = [word.data for word in twin.words]
    ours = [word.data for word in unit.words]
    if theirs == ours:
        return locations
    carried: list[Location | None] = [None] * len(ours)
    for start, own_start, count in SequenceMatcher(None, theirs, ours).get_matching_blocks():
        carried[own_start : own_start + count] = locations[start : start + count]
    return carried


def located(unit: Unit, locations: Locations) -> Unit:
    remaining = iter(locations)
    code = tuple(
        item
        if isinstance(item, Label)
        else replace(item, origin=Origin("ocloc", location=next(remaining)))
        for item in unit.executable.code
    )
    allocated = replace(unit.executable, code=code)
    start = next(filter(None, locations), None)  # the prologue has the kernel's own line
    return replace(unit, build=replace(unit.build, allocated=allocated, location=start))
