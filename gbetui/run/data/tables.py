"""CSV and plain text as rows of cells: the separator, the header, and the columns that are meant.

Where a file can be read in two ways, a `TableError` says where and why.
"""

import csv
import re
from typing import NamedTuple

_COMMENT = re.compile(r"(?:^|\s)#(?![A-Z/0]+[!?]|N/A).*")  # #DIV/0! is a spreadsheet's cell
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t ])"?', re.IGNORECASE)
_BRACKET = re.compile(r"[][{}]")
_BRACKETS = re.compile(r"^[\[{ ]+|[\]} ]+(?=,?$)")
_NUMBER_LIKE = re.compile(r"\W*(\d|nan$|inf(inity)?$)|.*\.\d", re.IGNORECASE)
_MISSING = re.compile(r"#.*|n/?a|null|none|\W+", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_ONE_NUMBER = re.compile(
    r"[-+]?(\d+(,\d+)?(e[-+]?\d+)?"  # 12,5
    r"|[1-9]\d{0,2}(\.\d{3})+,\d+"  # 1.234,5
    r"|([1-9]\d{0,2},\d{3}|\d{1,3})\.\d+)",  # 1,234.5
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2},0\d\d(?!\d)")
_INDEX_NAMES = ("index", "idx", "id", "i", "no", "row", "unnamed: 0")


class TableError(ValueError):
    def __init__(self, problem: str, line: int = 0, column: int = 0) -> None:
        super().__init__(problem)
        self.line = line
        self.column = column


class TableRow(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    rows: list[TableRow]
    names: list[str]  # of the columns; empty if there is no header
    separator: str
    columns: list[int]  # those that hold data, counted from 0

    def select(self, column: str) -> "Table":
        """One column, by its name or by its number from 1."""
        table = self._named(column)
        if table is None and column.isdecimal() and int(column) - 1 in self.columns:
            table = self._replace(columns=[int(column) - 1])
        if table is None:
            known = (self.names[n] if self.names else str(n + 1) for n in self.columns)
            raise TableError(f"it has no column {column!r}, only {', '.join(known):.200}")
        return table

    def for_parameter(self, name: str, components: int) -> "Table":
        """The column of that name, a vector's x, y, z and w, or else all that hold numbers."""
        wanted = [name] if components == 1 else [*"xyzw"[:components]]
        found = [table.columns[0] for each in wanted if (table := self._named(each))]
        if len(found) == components:
            return self._replace(columns=found)
        table = self._without_labels()
        table._refuse_row_numbers()
        count = len(table.columns)
        if components == 3 and len(table.rows) > 1 and count not in (1, 3) and count % 4:
            raise TableError(f"it has {count} columns, and the vectors have 3", table.rows[0].line)
        return table

    def _named(self, name: str) -> "Table | None":
        found = [n for n, each in enumerate(self.names) if each == name]
        found = found or [n for n, each in enumerate(self.names) if each.lower() == name.lower()]
        if len(found) > 1:
            raise TableError(f"{len(found)} columns are named {name!r}; choose one by its number")
        return self._replace(columns=found) if found else None

    def _without_labels(self) -> "Table":
        """A column that has a name and only words is no data."""
        if not self.names:
            return self
        columns = [n for n in self.columns if not all(_is_label(r.cells[n]) for r in self.rows)]
        return self._replace(columns=columns or self.columns)

    def _refuse_row_numbers(self) -> None:
        first = self.columns[0]
        is_index = bool(self.names) and self.names[first].lower() in _INDEX_NAMES
        if is_index and len(self.columns) > 1 and _counts_rows(self.rows, first):
            raise TableError(
                f"the column {self.names[first]!r} may be data or row numbers; "
                "choose a column with FILE:COLUMN, or remove the header to read them all",
                self.rows[0].line,
                first + 1,
            )


def read_table(text: str, may_be_decimal: bool, may_wrap: bool) -> Table:
    """`may_be_decimal`: a line such as `1,5` could be one number as well as two.

    `may_wrap`: rows do not matter, so the last line of plain text may be short.
    """
    lines = _content_lines(text)
    stated = _SEPARATOR_LINE.fullmatch(lines[0][1]) if lines else None
    if stated:
        del lines[0]
    separator = stated[1] if stated else _separator([line for _, line in lines])
    headings, rows = _split(lines, separator)
    if separator == "," and not stated and _is_one_column(headings, rows, lines, may_be_decimal):
        separator = "\t"
        headings, rows = _split(lines, separator)
    width = max(len(row.cells) for row in rows)
    for row in rows:
        if not row.cells:
            raise TableError("a value is missing", row.line)
    names = _names(headings, width, separator)
    _refuse_doubtful_rows(rows, names)
    rows = _evened(rows, width, may_wrap and separator == " " and not names)
    columns = [n for n in range(len(rows[0].cells)) if any(row.cells[n] for row in rows)]
    if len(names) > 1 and not names[0] and _counts_rows(rows, 0):  # the index of pandas or R
        del columns[0]
    for column, name in enumerate(names):
        if name and column not in columns:
            raise TableError(f"the column {name!r} is empty", rows[0].line, column + 1)
    return Table(rows, names, separator, columns)


def _content_lines(text: str) -> list[tuple[int, str]]:
    """With their numbers, and without comments or the brackets of a printed list."""
    lines = []
    for number, line in enumerate(text.replace("\u2212", "-").split("\n"), 1):
        content = _COMMENT.sub("", line) if "#" in line else line
        content = _BRACKETS.sub("", content) if _BRACKET.search(content) else content
        is_empty_cell = content == '""'  # as a missing value of a single column is written
        if content.strip(' \t,;"\x1a') or is_empty_cell:
            lines.append((number, content))
    return lines


def _separator(lines: list[str]) -> str:
    """The last line decides, since a title may hold any mark. A space stands for any blanks."""
    last = lines[-1] if lines else ""
    if ",\t" in last:
        return ","
    for mark in ";\t,":
        if mark in last.lstrip():
            return mark
    has_commas = any("," in line and _NUMBER_LIKE.match(line) for line in lines)
    return "," if has_commas else " "


def _split(lines: list[tuple[int, str]], separator: str) -> tuple[list[TableRow], list[TableRow]]:
    """The titles and headers, then the data."""
    rows = [TableRow(number, _cells(line, separator, number)) for number, line in lines]
    start = next((n for n, row in enumerate(rows) if not _is_heading(row, n)), None)
    if start is None:
        raise TableError("it holds no numbers")
    return rows[:start], rows[start:]


def _cells(line: str, separator: str, number: int) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip(" ")
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as problem:
        raise TableError(str(problem), number) from None
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        del cells[-1]
    return cells


def _is_heading(row: TableRow, position: int) -> bool:
    """A first row with a damaged or missing value is no header: all data would shift."""
    if position == 0 and len(row.cells) > 1 and row.cells == ["", *_count(len(row.cells) - 1)]:
        return True  # pandas numbers the columns that have no names
    cells = [cell for cell in row.cells if cell]
    is_missing = all(map(_MISSING.fullmatch, cells))
    return not (is_missing or any(map(_NUMBER_LIKE.match, cells)))


def _is_one_column(
    headings: list[TableRow],
    rows: list[TableRow],
    lines: list[tuple[int, str]],
    may_be_decimal: bool,
) -> bool:
    """Whether the commas are inside numbers, as some spreadsheets save a single column."""
    texts = [line.strip() for _, line in lines[len(headings) :]]
    header = headings[-1].cells if headings else []
    split = next((row for row in rows if len(row.cells) > 1), None)
    if split is None or len(header) > 1:
        return False
    are_numbers = all(map(_ONE_NUMBER.fullmatch, texts))
    if are_numbers and header and " " not in header[0]:  # a name, and not a title
        return True
    doubtful = split if are_numbers and may_be_decimal else None
    for row, text in zip(rows, texts, strict=True):
        if doubtful is None and '"' not in text and _THOUSANDS.search(text):
            doubtful = row
    if doubtful:
        raise TableError(
            f"the comma in {','.join(doubtful.cells)[:40]!r} may part columns or belong to a "
            "number; begin the file with the line sep=, for columns, or sep=; for one number",
            doubtful.line,
        )
    return False


def _names(headings: list[TableRow], width: int, separator: str) -> list[str]:
    """The fullest heading that is as wide as the data. The others are titles or units."""
    wide = [each.cells for each in headings if len(each.cells) >= width]
    if separator == " " or width == 1:  # then a title falls apart into words
        wide = [cells for cells in wide if len(cells) == width]
    elif headings and not wide and (count := len(headings[-1].cells)) > 1:
        problem = f"the header has {count} columns, and the data has {width}"
        raise TableError(problem, headings[-1].line)
    return max(wide, key=lambda cells: sum(map(bool, cells)), default=[])


def _is_label(cell: str) -> bool:
    is_value = _NUMBER_LIKE.match(cell) or _MISSING.fullmatch(cell)
    return not is_value and cell.lower() not in ("true", "false")


def _refuse_doubtful_rows(rows: list[TableRow], names: list[str]) -> None:
    first = rows[0]
    is_counting = not names and len(first.cells) > 1 and first.cells == _count(len(first.cells))
    if is_counting and rows[1:] and all("." in cell for row in rows[1:] for cell in row.cells):
        problem = "this row may be data or column numbers; write 0.0, or put # before a header"
        raise TableError(problem, first.line)
    if len(rows) > 1 and any(map(_TOTAL.fullmatch, rows[-1].cells)):
        raise TableError("this row sums up the others; put # before it", rows[-1].line)


def _evened(rows: list[TableRow], width: int, may_wrap: bool) -> list[TableRow]:
    """Rows of one width. A list that is wrapped over lines becomes one number a row."""
    lengths = [len(row.cells) for row in rows]
    if min(lengths) == width:
        return rows
    if may_wrap and min(lengths[:-1]) == width:
        return [TableRow(row.line, [cell]) for row in rows for cell in row.cells]
    return [TableRow(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]


def _counts_rows(rows: list[TableRow], column: int) -> bool:
    cells = [row.cells[column] for row in rows]
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _count(length: int) -> list[str]:
    return [*map(str, range(length))]
