"""Numbers from text: one, or a table's, whether written 1,234.5 or 1.234,5.

Each function raises ValueError rather than change a value.
"""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.triples import Array
from gbetui.run.data.tables import Table, TableError

_BLANKS = " \u00a0\u202f'"  # between thousands, in either notation
_MARK = re.compile(f"[.,{_BLANKS}]")
Number = int | float


class NotANumberError(ValueError):
    pass


def parse_number(word: str, dtype: Dtype) -> Number:
    """As C or Python writes it. The type decides only whether a fraction is allowed."""
    is_infinity = "inf" in word.lower()
    digits = word if is_infinity else word.removesuffix("f")
    try:
        number = float(digits)
    except ValueError:
        try:
            return int(word, 0)
        except ValueError:
            raise NotANumberError(f"{word[:40]!r} is not a number") from None
    if math.isinf(number) and not is_infinity:
        raise ValueError(f"{word[:40]} does not fit in {dtype}")
    if dtype.kind == "f":
        return number
    if not number.is_integer() or (exact := Decimal(digits)) != int(exact):
        raise ValueError(f"{word[:40]} is not a whole number")
    return int(exact)  # a float has too few digits for a long


def fitting(number: Number, dtype: Dtype) -> Number:
    """The number, if the type can hold it. Floats may be rounded."""
    low, high = _limits(dtype)
    if not (low <= number <= high or (dtype.kind == "f" and _rounds_into(number, dtype))):
        raise ValueError(f"{number} does not fit in {dtype}")
    return number


@cache
def _limits(dtype: Dtype) -> tuple[Number, Number]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _rounds_into(number: Number, dtype: Dtype) -> bool:
    try:
        with np.errstate(over="ignore"):
            return not math.isfinite(number) or bool(np.isfinite(dtype.type(number)))
    except OverflowError:
        return False


class _Cell(NamedTuple):
    text: str
    line: int
    column: int

    def error(self, problem: str) -> TableError:
        return TableError(problem, self.line, self.column)


class _Notation:
    def __init__(self, decimal: str, thousands: str) -> None:
        whole = rf"\d*|[1-9]\d{{0,2}}([{thousands}{_BLANKS}]\d{{3}})+"
        self._pattern = re.compile(rf"[-+]?({whole})([{decimal}]\d*)?([eE][-+]?\d+)?f?")
        self._table = str.maketrans(decimal, ".", thousands + _BLANKS)

    def reads(self, text: str) -> bool:
        return self._pattern.fullmatch(text) is not None

    def plain(self, text: str) -> str:
        return text.translate(self._table) if self.reads(text) else text


_POINT = _Notation(decimal=".", thousands=",")
_COMMA = _Notation(decimal=",", thousands=".")


def array_from(table: Table, dtype: Dtype) -> Array:
    """It has two axes if the table has several rows and several columns."""
    notation = _notation(table, dtype)
    numbers = np.empty(len(table.rows) * len(table.columns), dtype)
    for index, cell in enumerate(_cells(table)):
        if not cell.text:
            raise cell.error("a value is missing")
        try:
            text = notation.plain(cell.text) if notation else cell.text
            numbers[index] = fitting(parse_number(text, dtype), dtype)
        except NotANumberError as problem:
            raise cell.error(f"{problem}{_advice(table, cell)}") from None
        except ValueError as problem:
            raise cell.error(str(problem)) from None
    is_matrix = len(table.rows) > 1 and len(table.columns) > 1
    return numbers.reshape(len(table.rows), -1) if is_matrix else numbers


def _cells(table: Table) -> Iterator[_Cell]:
    for row in table.rows:
        for column in table.columns:
            yield _Cell(row.cells[column], row.line, column + 1)


def _advice(table: Table, cell: _Cell) -> str:
    if cell.line != table.rows[0].line:
        return ""
    choice = ", or choose a column with FILE:COLUMN" if len(table.columns) > 1 else ""
    return f"; put # before a line that is no data{choice}"


def _notation(table: Table, dtype: Dtype) -> _Notation | None:
    """None where Python reads the numbers as they are."""
    marks = {mark for row in table.rows for mark in _MARK.findall("".join(row.cells))}
    has_semicolons = table.separator == ";"  # the usual sign of a decimal comma
    if marks <= {"."} and not (marks and has_semicolons):
        return None
    marked = [cell for cell in _cells(table) if "." in cell.text or "," in cell.text]
    point = next((cell for cell in marked if _reads_only(_POINT, _COMMA, cell)), None)
    comma = next((cell for cell in marked if _reads_only(_COMMA, _POINT, cell)), None)
    if point and comma:
        raise comma.error(
            f"{comma.text!r} has a decimal comma, but {point.text!r} on line {point.line} "
            "has a decimal point"
        )
    either = [cell for cell in marked if _POINT.reads(cell.text)]
    if comma or point or not either:
        return _COMMA if comma else _POINT
    # Each mark stands before three digits, so it may also part thousands.
    has_points = any("." in cell.text for cell in either)
    has_commas = any("," in cell.text for cell in either)
    is_all_marked = len(either) == len(table.rows) * len(table.columns)
    if not has_commas and (not has_semicolons or (is_all_marked and dtype.kind == "f")):
        return _POINT
    if not has_points and has_semicolons and dtype.kind == "f":
        return _COMMA
    raise either[0].error(
        f"{either[0].text!r} may have a decimal mark or a thousands mark; save the file with "
        "decimal points, no thousands marks, and commas between the columns"
    )


def _reads_only(notation: _Notation, other: _Notation, cell: _Cell) -> bool:
    return notation.reads(cell.text) and not other.reads(cell.text)
