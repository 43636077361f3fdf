"""Breakpoints and watchpoints as the user set them. They outlast a session."""

import re
from typing import NamedTuple

from gbetui.document.stages import Stage

_WORK_ITEM = re.compile(r"@\s*([^\s]*)\s*(?:if\b|and\b|&&)?")


class Point(NamedTuple):
    """A breakpoint has a place, and its text is a condition. A watchpoint's is what it watches."""

    text: str
    place: tuple[Stage, int] | None = None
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
    def description(self) -> str:
        if self.place is None:
            return f"◆ a write to {self.text}"
        return f"◐ {self.where}, if {self.text}" if self.text else f"● {self.where}"


def parse_work_item(text: str) -> tuple[int, ...]:
    words = text.strip("() ").replace(",", " ").split()
    if not 1 <= len(words) <= 3 or not all(re.fullmatch("[0-9]{1,10}", word) for word in words):
        raise ValueError("a work-item is its global id, such as 7 or 3,2")
    return tuple(map(int, words))
