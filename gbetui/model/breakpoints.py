"""The user's breakpoints and watchpoints, and how they carry over to a new build."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import Listing, Place, SourceLine

_WORK_ITEM = re.compile(r"@\s*([^\s]*)\s*(?:if\b|and\b|&&)?")
_NUMBERS = re.compile(r"[\d.]+")


class Point(NamedTuple):
    """A breakpoint has a place, and its text is a condition. A watchpoint's is what it watches."""

    text: str
    place: Place | None = None
    where: str = ""

    @property
    def work_item(self) -> tuple[int, ...] | None:
        found = _WORK_ITEM.match(self.text)
        return parse_work_item(found[1]) if found else None

    @property
    def condition(self) -> str:
        found = _WORK_ITEM.match(self.text)
        return self.text[found.end() if found else 0 :].strip()

    @property
    def sign(self) -> str:
        return "◆" if self.place is None else "◐" if self.text else "●"

    @property
    def description(self) -> str:
        if self.place is None:
            return f"watchpoint on writes to {self.text}"
        return f"breakpoint at {self.where}" + (f", if {self.text}" if self.text else "")


def parse_work_item(text: str) -> tuple[int, ...]:
    words = text.strip("() ").replace(",", " ").split()
    if not 1 <= len(words) <= 3 or not all(re.fullmatch("[0-9]{1,10}", word) for word in words):
        raise ValueError("a work-item is its global id, such as 7 or 3,2")
    return tuple(map(int, words))


def breakpoint_at(explorer: Explorer, place: Place, text: str = "") -> Point:
    return Point(text, place, explorer.row_in_words(*place))


def carried_over(points: Iterable[Point], old: Explorer, new: Explorer) -> list[Point]:
    """Each follows its line through the edits. One whose line was deleted goes with it."""
    carried = []
    for point in points:
        if point.place is None:
            carried.append(point)
        elif place := _new_place(point.place, old, new):
            carried.append(breakpoint_at(new, place, point.text))
    return [*dict.fromkeys(carried)]


def _new_place(place: Place, old: Explorer, new: Explorer) -> Place | None:
    """In a later stage, it is the row of that line that is most like the old one."""
    stage, row = place
    before = old.listings[stage]
    after = new.listings.get(stage)
    line = before.lines[row]
    if after is None:
        return None
    if line is None:
        moved = _new_index(_shapes(before), _shapes(after), row)
        return None if moved is None else (stage, moved)
    new_line = _new_line(line, old, new)
    old_rows = [n for n, each in enumerate(before.lines) if each == line]
    rows = [n for n, each in enumerate(after.lines) if new_line and each == new_line]
    if not rows:  # the line has no code in this stage now, but may have again
        source = new.listings.get(Stage.SOURCE)
        has_line = source is not None and new_line is not None and new_line in source.lines
        return (Stage.SOURCE, source.lines.index(new_line)) if source and has_line else None
    rank = old_rows.index(row)
    moved = _new_index(_shapes(before, old_rows), _shapes(after, rows), rank)
    return stage, rows[min(rank, len(rows) - 1) if moved is None else moved]


def _new_line(line: SourceLine, old: Explorer, new: Explorer) -> SourceLine | None:
    file, number = line
    before, after = (each.document.sources.get(file, "").split("\n") for each in (old, new))
    if before == after:
        return line
    moved = _new_index([*map(str.strip, before)], [*map(str.strip, after)], number - 1)
    return None if moved is None else (file, moved + 1)


def _shapes(listing: Listing, rows: Sequence[int] | None = None) -> list[str]:
    """The rows without their numbers, which change with the width and the allocation."""
    return [_NUMBERS.sub("", listing.code_text(row)) for row in rows or range(len(listing))]


def _new_index(before: Sequence[str], after: Sequence[str], index: int) -> int | None:
    """Where a line is after an edit: the same text, or else the likeliest of what replaced it."""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if not start <= index < end:
            continue
        if kind == "equal":
            return new_start + index - start
        text = before[index]
        if before.count(text) == after.count(text) == 1:  # it has only moved
            return after.index(text)
        if end - start == new_end - new_start:
            return new_start + index - start
        if kind == "delete":
            return None
        new = _likeliest(text, after, range(new_start, new_end))
        return new if _likeliest(after[new], before, range(start, end)) == index else None
    return None


def _likeliest(text: str, lines: Sequence[str], among: range) -> int:
    return max(among, key=lambda index: SequenceMatcher(None, text, lines[index]).ratio())
