"""A profile, as lines for people."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Location
from backend.isa.printer import format_instruction
from gbetui.base.text import printable_line
from gbetui.document.model import Document, Unit
from gbetui.run.profile.data import Costs, Profile

_GAP = "  "
_PIPE_WIDTH = 160  # of the table, where no terminal gives one
_WANTED_TEXT = 24  # characters of the source
_LEAST_TEXT = 8  # even if they overflow
_DISPENSABLE = ("bytes", "barriers", "messages")


class _Column(NamedTuple):
    upper: str  # the two lines of its heading
    lower: str
    value: Callable[[Costs], float]
    format: str = ","


_COLUMNS = (
    _Column("estimated", "cycles", lambda each: each.estimated_cycles),
    _Column("", "instructions", lambda each: each.instructions),
    _Column("idle", "lanes", lambda each: each.idle_share, ".0%"),
    _Column("", "messages", lambda each: each.messages),
    _Column("", "bytes", lambda each: each.bytes),
    _Column("cache", "lines", lambda each: each.cache_lines),
    _Column("fewest", "lines", lambda each: each.fewest_cache_lines),
    _Column("bank", "conflicts", lambda each: each.bank_conflicts),
    _Column("atomic", "conflicts", lambda each: each.atomic_conflicts),
    _Column("spills", "and fills", lambda each: each.scratch_messages),
    _Column("", "barriers", lambda each: each.barriers),
)


class _Row(NamedTuple):
    label: str
    costs: Costs
    text: str = ""


def profile_lines(
    document: Document, unit: Unit, profile: Profile, by_instruction: bool
) -> Iterator[str]:
    """Code with no source lines is always shown by instruction."""
    if by_instruction or not any(profile.lines):
        yield from _table("offset", [*_instruction_rows(unit, profile)], profile.totals)
    else:
        yield from _table("line", [*_source_rows(document, profile)], profile.totals)
    yield ""
    occupancy = profile.occupancy
    threads = f"{occupancy.threads} of {occupancy.max_threads} threads on a subslice"
    yield f"occupancy: {threads}. {occupancy.reason}"
    if estimate := profile.estimate:
        time = f"{estimate.microseconds:,.1f} µs"
        yield f"estimated, not measured: {estimate.cycles:,} cycles, or {time} on {estimate.device}"
        yield f"estimated bound: {estimate.bound}. {estimate.reason}"
    yield from (f"note: {note}" for note in profile.notes)
    yield from (f"advice: {each.message}" for each in profile.advice)


def _source_rows(document: Document, profile: Profile) -> Iterator[_Row]:
    sources = {file: text.split("\n") for file, text in document.sources.items()}
    has_several_files = len({line.file for line in profile.lines if line}) > 1

    def text_of(line: Location) -> str:
        texts = sources.get(line.file, [])
        return texts[line.line - 1] if line.line <= len(texts) else ""

    for line, costs in profile.lines.items():
        if not costs.instructions:
            continue
        if line is None:
            yield _Row("none", costs, "(code that has no line)")
        else:
            file = f"{PurePath(line.file).name}:" if has_several_files else ""
            yield _Row(f"{file}{line.line}", costs, text_of(line))


def _instruction_rows(unit: Unit, profile: Profile) -> Iterator[_Row]:
    rows = zip(unit.words, unit.instructions, profile.instructions, strict=True)
    for word, instruction, costs in rows:
        if costs.instructions:
            yield _Row(f"{word.offset:04x}", costs, format_instruction(instruction))


def _table(heading: str, rows: Sequence[_Row], totals: Costs) -> Iterator[str]:
    """It leaves out a column whose total is zero, and the least telling if room is short."""
    rows = [*rows, _Row("total", totals)]
    columns = {heading: ["", heading, *(printable_line(row.label) for row in rows)]}
    for column in _COLUMNS:
        if column.value(totals):
            values = (column.value(row.costs) for row in rows)
            cells = (format(value, column.format) if value else "" for value in values)
            columns[f"{column.upper} {column.lower}".strip()] = [column.upper, column.lower, *cells]
    widths = {name: max(map(len, cells)) for name, cells in columns.items()}

    def room() -> int:
        screen = shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns
        return screen - sum(widths[name] + len(_GAP) for name in columns)

    for name in _DISPENSABLE:
        if room() < _WANTED_TEXT:
            columns.pop(name, None)
    longest = max(room(), _LEAST_TEXT)
    texts = ["", "", *(printable_line(" ".join(row.text.split())) for row in rows)]
    for index, text in enumerate(texts):
        numbers = (cells[index].rjust(widths[name]) for name, cells in columns.items())
        shown = text if len(text) <= longest else text[: longest - 3] + "..."
        yield _GAP.join([*numbers, shown]).rstrip()
