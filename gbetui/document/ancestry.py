"""Queries on the provenance that the compiler recorded."""

from collections.abc import Container, Iterator

from backend.base.provenance import Origin


def nearest_among(origin: Origin, wanted: Container[Origin]) -> Iterator[Origin]:
    """The origin, or else its nearest wanted ancestors. Any number of passes may lie between."""
    waiting = [origin]
    seen = {origin}
    while waiting:
        current = waiting.pop()
        if current in wanted:
            yield current
        else:
            waiting += [parent for parent in current.parents if parent not in seen]
            seen.update(current.parents)
