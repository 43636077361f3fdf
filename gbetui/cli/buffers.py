"""Buffers as lines for people, and as records for JSON."""

import math
from collections.abc import Iterator

from gbetui.cli.records import Record
from gbetui.run.run import Buffer, format_number
from gbetui.run.values import Array

_SHOWN_ELEMENTS = 8
_MAX_JSON_ELEMENTS = 1 << 16


def buffer_lines(buffer: Buffer) -> Iterator[str]:
    """A few elements, from near the first that changed."""
    size = buffer.after.size
    if not size:
        return
    length = size if buffer.after.nbytes <= 32 else _SHOWN_ELEMENTS
    start = buffer.first_change // length * length
    places = range(start, min(start + length, size))
    rows = {"before": [format_number(buffer.before.flat[n]) for n in places]}
    if buffer.change_count:
        rows["after"] = [format_number(buffer.after.flat[n]) for n in places]
    width = max((len(text) for row in rows.values() for text in row), default=0)
    for label, row in rows.items():
        more = "  ..." if places.stop < size else ""
        numbers = "  ".join(text.rjust(width) for text in row)
        yield f"  {label if buffer.change_count else '':<6} [{start}]  {numbers}{more}"


def buffer_record(buffer: Buffer) -> Record:
    return {
        "dtype": buffer.after.dtype.name,
        "size": buffer.after.size,
        "changed": buffer.change_count,
        "before": _json_numbers(buffer.before),
        "after": _json_numbers(buffer.after),
    }


def _json_numbers(array: Array) -> list[object] | None:
    if array.size > _MAX_JSON_ELEMENTS or array.dtype.kind not in "iufb":
        return None
    return [*map(json_number, array.reshape(-1).tolist())]


def json_number(number: float) -> object:
    """JSON has no NaN and no infinity, so these become strings."""
    return number if math.isfinite(number) else str(number)
