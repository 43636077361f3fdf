"""The inspectors by name, and what each of them returns."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from gbetui.spans import Page, Span


class Inspector(Enum):
    TRAIL = "Trail"
    REGIONS = "Regions"
    REGISTERS = "Registers"
    BITS = "Bits"
    FINDINGS = "Findings"
    RUN = "Run"


class Room(NamedTuple):
    """What fits without scrolling."""

    width: int
    height: int


class Sheet(NamedTuple):
    page: Page
    caption: Sequence[Span] = ()  # for the title
    top: int = 0  # the line to scroll to


def remark(text: str) -> Sheet:
    return Sheet([[Span(text, "muted")]])


NO_INSTRUCTION = remark("No Gen instruction belongs to this row.")
