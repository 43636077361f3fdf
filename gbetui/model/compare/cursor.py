"""The one cursor of a comparison: a row of the source, or of either build."""

from collections.abc import Sequence

from gbetui.document.revisions import line_after
from gbetui.model.compare.comparison import Comparison, Group, Match

SOURCE = 2  # the third pane; those of the builds are their sides, 0 and 1
PANES = (SOURCE, 0, 1)  # in the order of the screen


class Cursor:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        groups = comparison.groups
        starts = [n for n, group in enumerate(groups) if any(group.extras) and group.place]
        starts += [n for n, group in enumerate(groups) if group.differs]
        starts += [n for n, group in enumerate(groups) if any(group.counts)]
        self.pane = SOURCE
        self.row = starts[0]

    @property
    def number(self) -> int | None:
        """Of the cursor's group. A label belongs to none."""
        return (
            self.row if self.pane == SOURCE else self.comparison.group_of[self.pane].get(self.row)
        )

    @property
    def group(self) -> Group | None:
        return None if self.number is None else self.comparison.groups[self.number]

    def rows_in(self, pane: int) -> Sequence[int]:
        if self.number is None or self.group is None:
            return ()
        return [self.number] if pane == SOURCE else self.group.rows[pane]

    def move_to(self, pane: int, row: int) -> None:
        rows = self.comparison.groups if pane == SOURCE else self.comparison.listings[pane]
        self.pane = pane
        self.row = max(min(row, len(rows) - 1), 0)

    def go_to_pane(self, pane: int) -> None:
        """To the first of this line's rows that the other build lacks, or else to its first."""
        if pane == self.pane:
            return
        if self.number is None:
            self.move_to(self.pane, self.row + 1)
        rows = self.rows_in(pane)
        start = self.number or 0
        if pane != SOURCE:
            extra = [row for row in rows if self.comparison.matches[pane][row] is Match.NONE]
            groups = self.comparison.groups
            nearby = (group.rows[pane] for group in [*groups[start:], *groups[::-1]])
            rows = extra or next(filter(None, nearby))
        self.move_to(pane, rows[0] if rows else 0)

    def next_difference(self, step: int) -> bool:
        if self.pane == SOURCE:
            rows = [n for n, group in enumerate(self.comparison.groups) if group.differs]
        else:
            matches = self.comparison.matches[self.pane]
            rows = sorted(row for row, match in matches.items() if match is not Match.SAME)
        return self._advance(rows, step)

    def next_of_line(self, step: int) -> bool:
        rows = self.rows_in(self.pane)
        return len(rows) > 1 and self._advance(rows, step)

    def _advance(self, rows: Sequence[int], step: int) -> bool:
        """It wraps around."""
        ahead = [row for row in rows[::step] if (row - self.row) * step > 0]
        if rows:
            self.row = (ahead or rows[::step])[0]
        return bool(rows)

    def take_place_from(self, old: "Cursor") -> None:
        """The same source line, wherever an edit has moved it."""
        group = old.group
        side = 1 if group and group.places[1] else 0
        place = group.places[side] if group else None
        before, now = (each.comparison.builds[side].document for each in (old, self))
        if place and place[0] in now.sources:
            file, line = place
            place = file, line_after(line, before.sources[file], now.sources[file])
        places = [each.places[side] for each in self.comparison.groups]
        if place is None or place not in places:
            self.move_to(old.pane, old.row)
            return
        self.move_to(SOURCE, places.index(place))
        self.go_to_pane(old.pane)
        if rows := self.rows_in(old.pane):
            self.row = rows[min(old.rows_in(old.pane).index(old.row), len(rows) - 1)]
