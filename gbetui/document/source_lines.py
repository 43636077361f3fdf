"""Giving the instructions of Intel's code their source lines."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path, PurePath

from backend.base.errors import Error, Location
from backend.base.provenance import Origin
from backend.base.reading import decode_text, read_bytes
from backend.isa.instruction import Label
from gbetui.document.line_tables import LineTable, line_tables
from gbetui.document.model import Document, Unit

# A binary may come from anyone, and must not bring just any file to the screen or into a page.
_SOURCE_SUFFIXES = (".cl", ".clh", ".clcpp", ".ocl", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc")
_UNNAMED = ("1", "<stdin>")  # what Intel's compiler calls a source whose name it was not given
_COPYING_SECONDS = 2  # between two files of one checkout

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


class SourceFinder:
    """Reads the files that debug information names."""

    def __init__(self, binary: str) -> None:
        self.sources: dict[str, str] = {}
        self.missing: list[str] = []
        self._folder = os.path.dirname(binary)

    def find(self, path: str) -> str | None:
        """Its name among `sources`. If it has moved, it is looked for around the binary."""
        if PurePath(path).suffix.lower() not in _SOURCE_SUFFIXES:
            return None
        parts = PurePath(os.path.normpath(path)).parts
        tails = (os.path.join(self._folder, *parts[n:]) for n in range(1, len(parts)))
        for place in (path, *tails):
            if os.path.isfile(place) and (text := _text_of(place)) is not None:
                name = _short_name(place)
                self.sources[name] = text
                return name
        return None

    def name_of(self, path: str) -> str | None:
        """Lines are worth showing even without their text."""
        if name := self.find(path):
            return name
        self.missing.append(path)
        return None if PurePath(path).name in _UNNAMED else path


def _text_of(path: str) -> str | None:
    with suppress(Error):
        return decode_text(read_bytes(Path(path)))
    return None


def _short_name(path: str) -> str:
    absolute = Path(os.path.abspath(path))
    return str(
        absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute
    )


def with_own_lines(document: Document, units: list[Unit], binary: bytes) -> list[Unit]:
    """From the binary's debug information. The document gets the sources, and notes on them."""
    finder = SourceFinder(document.path)
    try:
        tables = line_tables(binary, finder.name_of)
    except Error as error:
        document.add_note(error.message)
        return units
    # The kernels' own files come before their headers.
    starts = (next((at.file for _, at in rows if at), None) for rows in tables.values())
    own = {file: finder.sources[file] for file in starts if file in finder.sources}
    document.sources = own | finder.sources
    for path in finder.missing:
        if PurePath(path).name in _UNNAMED:
            document.add_note("its lines do not name their file; build it with -g -s FILE")
        else:
            document.add_note(f"its source {path} was not found; put it beside the binary")
    for name in filter(partial(_is_newer, than=document.path), finder.sources):
        document.add_note(f"{name} was saved after this binary, so their lines may not match")
    return [
        located(unit, locations_in(unit, tables[unit.name])) if unit.name in tables else unit
        for unit in units
    ]


def _is_newer(path: str, than: str) -> bool:
    with suppress(OSError):
        return os.path.getmtime(path) > os.path.getmtime(than) + _COPYING_SECONDS
    return False
