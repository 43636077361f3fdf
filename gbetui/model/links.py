"""Which rows come from which, by the provenance that the compiler recorded."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from backend.base.provenance import Origin
from gbetui.document.ancestry import nearest_among
from gbetui.document.stages import Stage
from gbetui.model.listings import GenListing, Listing, SourceListing

Place = tuple[Stage, int]


class Links:
    def __init__(self, listings: Mapping[Stage, Listing]) -> None:
        self._earlier: dict[Place, list[Place]] = defaultdict(list)
        self._later: dict[Place, list[Place]] = defaultdict(list)
        source = listings.get(Stage.SOURCE)
        source_rows = source.row_of if isinstance(source, SourceListing) else {}
        shown: dict[Origin, list[Place]] = {}  # in the latest stage so far that shows the origin
        previous: Listing | None = None
        for stage, listing in listings.items():
            here = defaultdict(list)
            for row, (origin, line) in enumerate(zip(listing.origins, listing.lines, strict=True)):
                if origin is None:
                    continue
                here[origin].append((stage, row))
                if stage is Stage.BINARY and isinstance(previous, GenListing):
                    self._join((Stage.REGS, previous.row_of[row]), (stage, row))
                    continue
                for ancestor in nearest_among(origin, shown):
                    for place in shown[ancestor]:
                        self._join(place, (stage, row))
                if line and line in source_rows:
                    self._join((Stage.SOURCE, source_rows[line]), (stage, row))
            shown |= here
            previous = listing

    def _join(self, earlier: Place, later: Place) -> None:
        self._earlier[later].append(earlier)
        self._later[earlier].append(later)

    def linked(self, *places: Place) -> dict[Stage, list[int]]:
        """In each other stage, the rows that the places came from or became, in order."""
        rows: dict[Stage, list[int]] = {stage: [] for stage in Stage}
        for edges in (self._earlier, self._later):
            for stage, row in _reachable(places, edges):
                rows[stage].append(row)
        return {stage: sorted(found) for stage, found in rows.items()}


def _reachable(starts: Iterable[Place], edges: Mapping[Place, list[Place]]) -> set[Place]:
    waiting = [*starts]
    seen = set()
    while waiting:
        for place in edges.get(waiting.pop(), ()):
            if place not in seen:
                seen.add(place)
                waiting.append(place)
    return seen
