"""The rows that inlined library code takes."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.base.location import Location
from backend.base.provenance import Origin

FOLDED_FROM = 4  # rows; a shorter call is only labelled


class Call(NamedTuple):
    """It is the same in every stage."""

    builtin: str
    location: Location | None


def call_of(origin: Origin | None) -> Call | None:
    return Call(origin.builtin, origin.location) if origin and origin.builtin else None


def long_calls(origins: Sequence[Origin | None]) -> dict[range, Call]:
    """Each run of one call's rows, with the labels between them."""
    runs: list[tuple[range, Call | None]] = []
    for row, origin in enumerate(origins):
        if origin is None:
            continue
        call = call_of(origin)
        start = runs.pop()[0].start if runs and runs[-1][1] == call else row
        runs.append((range(start, row + 1), call))
    return {rows: call for rows, call in runs if call and len(rows) >= FOLDED_FROM}
