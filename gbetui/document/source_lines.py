"""Giving the instructions of Intel's code their source lines."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePath

from backend.base.errors import Error, Location
from backend.base.provenance import Origin
from backend.base.reading import decode_text, read_bytes
from backend.encode.containers.elf import read_elf
from backend.encode.containers.zebin import TEXT_PREFIX
from backend.encode.decoder import split, without_padding
from backend.isa.instruction import Label
from gbetui.document.line_tables import LineTable, Naming, line_tables
from gbetui.document.model import Document, Unit

# A binary may come from anyone, and must not bring just any file to the screen or into a page.
_SOURCE_SUFFIXES = (".cl", ".clh", ".clcpp", ".ocl", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc")
_UNNAMED = ("1", "<stdin>")  # what Intel's compiler calls a source whose name it was not given
_COPYING_SECONDS = 2  # between two files of one checkout

Locations = Sequence[Location | None]  # one for each instruction


def with_lent_lines(
    units: Mapping[str, Unit], lenders: Sequence[bytes], name_of: Naming
) -> dict[str, Unit]:
    """From other builds of the kernels. Of several for one kernel, the most alike counts."""
    offers: dict[str, list[Locations]] = defaultdict(list)
    for lender in lenders:
        file = read_elf(lender, Location("ocloc's output"))
        for name, table in line_tables(lender, name_of).items():
            if name in units and (text := file.find(TEXT_PREFIX + name)):
                theirs = split(without_padding(text.data))
                ours = [word.data for word in units[name].words]
                offers[name].append(carried_over(theirs, _locations(theirs, table), ours))
    return {
        name: _located(units[name], max(each, key=lambda lines: sum(map(bool, lines))))
        for name, each in offers.items()
    }


def _locations(words: Sequence[bytes], table: LineTable) -> Locations:
    offsets = [*accumulate(map(len, words), initial=0)][:-1]
    rows = (bisect_right(table, offset, key=lambda row: row[0]) for offset in offsets)
    return [table[row - 1][1] if row else None for row in rows]


def carried_over(theirs: Sequence[bytes], locations: Locations, ours: Sequence[bytes]) -> Locations:
    """An instruction whose bytes the other build lacks gets no line."""
    if theirs == ours:
        return locations
    carried: list[Location | None] = [None] * len(ours)
    for start, own_start, count in SequenceMatcher(None, theirs, ours).get_matching_blocks():
        carried[own_start : own_start + count] = locations[start : start + count]
    return carried


def _located(unit: Unit, locations: Locations) -> Unit:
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
        _located(unit, _locations([word.data for word in unit.words], tables[unit.name]))
        if unit.name in tables
        else unit
        for unit in units
    ]


def _is_newer(path: str, than: str) -> bool:
    with suppress(OSError):
        return os.path.getmtime(path) > os.path.getmtime(than) + _COPYING_SECONDS
    return False
