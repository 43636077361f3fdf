"""A register's bytes as a line of cells, with the brackets of a region's rows under it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from backend.isa.operands import Region
from backend.isa.targets import Target
from gbetui.base.text import describe_numbers, describe_span
from gbetui.model.footprints import Element
from gbetui.model.spans import Span, Spans, fill, paragraph

BYTE_COLUMNS = 2
_LEAST_LINE_BYTES = 32  # what 80 columns have space for
_TICK_BYTES = 4
_BRACKETED_COLUMNS = 4  # a narrower cell holds only its lane
_MAX_STACKED_LANES = 4
_EVEN_SHADE = 18
_ODD_SHADE = 30
_MAX_BRACKET_LINES = 2


class ByteScale(NamedTuple):
    """How a register's bytes lie on the screen. One that is too wide takes several lines."""

    register_bytes: int
    line_bytes: int
    byte_columns: int

    @property
    def columns(self) -> int:
        return self.line_bytes * self.byte_columns

    def ruler(self, label: str, indent: int) -> Span:
        tick_columns = _TICK_BYTES * self.byte_columns
        ticks = (f"{n:<{tick_columns}}" for n in range(0, self.line_bytes, _TICK_BYTES))
        return Span(f"{label:<{indent}}{''.join(ticks)}".rstrip(), "muted")

    def label_suffix(self, offset: int) -> str:
        """Such as "@32", for a line that starts inside a register."""
        byte = offset % self.register_bytes
        return f"@{byte}" if byte else ""


def byte_scale(target: Target, columns: int, max_byte_columns: int = BYTE_COLUMNS) -> ByteScale:
    line_bytes = target.grf_bytes
    while line_bytes > _LEAST_LINE_BYTES and line_bytes * BYTE_COLUMNS > columns:
        line_bytes //= 2
    byte_columns = max(min(columns // line_bytes, max_byte_columns), BYTE_COLUMNS)
    return ByteScale(target.grf_bytes, line_bytes, byte_columns)


def scale_for(elements: Sequence[Element], target: Target, columns: int) -> ByteScale:
    """Dwords can do with a column for each byte, which keeps a wide register on one line.

    Bytes get a third column if there is room, so that lanes of two digits stand apart.
    """
    size = target.grf_bytes
    are_wide = all(each.size >= _BRACKETED_COLUMNS for each in elements)
    if are_wide and columns < size * BYTE_COLUMNS:
        return ByteScale(size, size if size <= columns else _LEAST_LINE_BYTES, 1)
    has_long_lanes = any(each.size == 1 and max(each.lanes, default=0) > 9 for each in elements)
    return byte_scale(target, columns, BYTE_COLUMNS + has_long_lanes)


class ByteLine(NamedTuple):
    """The part of an operand that lies on one line, from byte `start` of its register."""

    start: int
    elements: Sequence[Element]
    scale: ByteScale
    colour: str

    def cells(self, at_fault: Collection[int]) -> list[Spans]:
        """Lanes that share an element stand in its cell, or else under or beside it."""
        elements = self.elements
        shares = [
            describe_numbers(each.lanes) or each.content[: self._room(each)] for each in elements
        ]
        if all(len(text) <= self._room(each) for text, each in zip(shares, elements, strict=True)):
            return [self._line(shares, at_fault)]
        firsts = [self._first_lane(each) for each in elements]
        if len(elements) == 1:
            return self._pointed_at(self._line(firsts, at_fault), f"lanes {shares[0]}")
        if max(len(each.lanes) for each in elements) > _MAX_STACKED_LANES:
            words = f"↑ lanes {' | '.join(shares)}"
            return [
                self._line(firsts, at_fault),
                *paragraph(words, self.scale.columns, self.colour),
            ]
        layers = zip_longest(*(map(str, each.lanes) for each in elements), fillvalue="")
        return [self._line(texts, at_fault, has_dots=not n) for n, texts in enumerate(layers)]

    def _room(self, element: Element) -> int:
        columns = element.size * self.scale.byte_columns
        return columns - 2 if columns >= _BRACKETED_COLUMNS else columns

    def _first_lane(self, element: Element) -> str:
        first = str(element.lanes[0])
        return (f"{first}…" if len(element.lanes) > 1 else first)[: self._room(element)]

    def _line(
        self, texts: Sequence[str], at_fault: Collection[int], has_dots: bool = True
    ) -> Spans:
        """Gaps and cells take turns, with a gap at each end."""
        byte = ("·" if has_dots else "").ljust(self.scale.byte_columns)
        line = []
        at = self.start
        for element, text in zip(self.elements, texts, strict=True):
            line.append(Span(byte * (element.offset - at), "rule"))
            at = element.offset + element.size
            columns = element.size * self.scale.byte_columns
            room = self._room(element)
            shade = _ODD_SHADE if element.lanes and element.lanes[0] % 2 else _EVEN_SHADE
            is_faulty = any(each in at_fault for each in range(element.offset, at))
            role = (
                "error bold reverse" if is_faulty else f"{self.colour} {fill(self.colour, shade)}"
            )
            cell = f"[{text:<{room}}]" if room < columns else text.ljust(room)
            if shade == _ODD_SHADE and len(text) == columns:  # it touches its neighbours
                role += " underline"
            line.append(Span(cell, role) if text else Span(" " * columns))
        return [*line, Span(byte * (self.start + self.scale.line_bytes - at), "rule")]

    def _pointed_at(self, line: Spans, words: str) -> list[Spans]:
        """The words go in the wider gap beside a lone element."""
        before, cell, after = line
        label = f"← {words} "
        if len(label) > max(len(before.text), len(after.text)):
            return [line, *paragraph(f"↑ {words}", self.scale.columns, self.colour)]
        if len(after.text) >= len(before.text):
            rest = after._replace(text=after.text[len(label) :])
            return [[before, cell, Span(label, self.colour), rest]]
        rest = before._replace(text=before.text[: -len(label)])
        return [[rest, Span(f" {words} →", self.colour), cell, after]]

    def brackets(self, rows: Sequence["RegionRow"]) -> list[Spans]:
        """Rows that overlap take further lines, up to a limit."""
        end = self.start + self.scale.line_bytes
        lines: list[str] = []
        for row in rows:
            first = max(row.bytes.start, self.start)
            stop = min(row.bytes.stop, end)
            if first >= stop:
                continue
            column = (first - self.start) * self.scale.byte_columns
            ends = "╰" if first == row.bytes.start else "─", "╯" if stop == row.bytes.stop else "─"
            inner = max((stop - first) * self.scale.byte_columns - 2, 0)
            label = next((each for each in row.labels if len(each) <= inner), "")
            free = next((n for n, text in enumerate(lines) if len(text) <= column), len(lines))
            if free == len(lines):
                lines.append("")
            lines[free] = lines[free].ljust(column) + label.center(inner, "─").join(ends)
        if len(lines) > _MAX_BRACKET_LINES:
            lines[_MAX_BRACKET_LINES:] = ["and more rows, which overlap these"]
        return [[Span(text, self.colour)] for text in lines]


class RegionRow(NamedTuple):
    bytes: range
    labels: Sequence[str]  # the longest first


def region_rows(region: Region, offsets: Sequence[int], size: int) -> Iterator[RegionRow]:
    """The first row's label gives W and H, and the second's V. With V = 0, all rows are one."""
    width = region.width
    count = -(-len(offsets) // width)
    sizes = f"W={width} H={region.hstride}"
    spelled = f"W={width} lanes, H={region.hstride} apart"
    for number in range(count if region.vstride else 1):
        own = offsets[number * width : (number + 1) * width]
        name = f"row {number}"
        labels = [f" {name} ", name, str(number)]
        if not region.vstride and count > 1:
            name = f"rows {describe_span(range(count))}"
            labels = [f" {name}: V=0, {spelled} ", f" {name}: V=0 {sizes} ", f" {name} ", name]
        elif number == 0:
            labels[:0] = [f" {name}: {spelled} ", f" {name}: {sizes} ", f" {sizes} "]
        elif number == 1:
            step = f"V={region.vstride}"
            labels[:0] = [f" {name}: starts {step} after row 0 ", f" {name}: {step} ", f" {step} "]
        yield RegionRow(range(min(own), max(own) + size), labels)


def region_in_words(region: Region) -> str:
    if region.width == 1:
        return f"W=1: each lane is a row, V={region.vstride} after the one before"
    lanes = f"W={region.width} lanes, H={region.hstride} apart"
    return f"a row is {lanes}; each starts V={region.vstride} after the last"
