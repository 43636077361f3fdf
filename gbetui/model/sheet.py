"""The inspectors by name, and what each of them returns."""

from bisect import bisect_right
from collections.abc import Sequence
from enum import Enum
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from gbetui.model.spans import Page, Span, Spans

if TYPE_CHECKING:
    from gbetui.model.debug_state import ValueHistory


class Inspector(Enum):
    TRAIL = "Trail"
    REGIONS = "Regions"
    REGISTERS = "Registers"
    BITS = "Bits"
    FINDINGS = "Findings"
    WHY = "Why"
    GRAPH = "Graph"
    RUN = "Run"
    GPU = "GPU"
    PICTURE = "Picture"
    LANES = "Lanes"
    HISTORY = "History"
    VALUES = "Values"
    MEMORY = "Memory"
    STOPS = "Stops"


DEBUGGER_INSPECTORS = (
    Inspector.LANES,
    Inspector.HISTORY,
    Inspector.VALUES,
    Inspector.MEMORY,
    Inspector.STOPS,
)


class DisplayOptions(NamedTuple):
    """How the user chose to see the state of a run. What is empty chooses itself."""

    suffix: str = ""  # the type to read bytes as
    memory: str = ""
    history: "ValueHistory | None" = None
    value: str = ""  # of the history
    has_colour: bool = True


class Viewport(NamedTuple):
    """What fits without scrolling."""

    width: int
    height: int


class Sheet(NamedTuple):
    page: Page
    caption: Sequence[Span] = ()  # for the title
    top: int = 0  # the line to scroll to
    fixed: int = 0  # so many of the first lines do not scroll


class Joined:
    """Pages, one after the other."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages
        self._starts = [*accumulate(map(len, pages), initial=0)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Spans:
        part = bisect_right(self._starts, index) - 1
        return self._pages[part][index - self._starts[part]]


def remark(text: str) -> Sheet:
    return Sheet([[Span(text, "muted")]])


NO_INSTRUCTION = remark("No Gen instruction belongs to this row.")
