"""The inspectors by name, and what each of them returns."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
    WAITS = "Waits"
    WHY = "Why"
    GRAPH = "Graph"
    RUN = "Run"
    PROFILE = "Profile"
    ACCESS = "Access"
    TIMELINE = "Timeline"
    GPU = "GPU"
    PICTURE = "Picture"
    LANES = "Lanes"
    HISTORY = "History"
    VALUES = "Values"
    MEMORY = "Memory"
    STOPS = "Stops"


PROFILE_INSPECTORS = (Inspector.PROFILE, Inspector.ACCESS, Inspector.TIMELINE)
DEBUGGER_INSPECTORS = (
    Inspector.LANES,
    Inspector.HISTORY,
    Inspector.VALUES,
    Inspector.MEMORY,
    Inspector.STOPS,
)


class DisplayOptions(NamedTuple):
    """How the user chose to see the state of a run. An empty field is chosen automatically."""

    suffix: str = ""  # the type to read bytes as
    memory: str = ""
    history: "ValueHistory | None" = None
    value: str = ""  # of the history
    has_colour: bool = True


class Viewport(NamedTuple):
    """The columns and lines that fit without scrolling."""

    width: int
    height: int


class Sheet(NamedTuple):
    """What an inspector shows."""

    page: Page
    caption: Sequence[Span] = ()  # for the title
    top: int = 0  # the line to scroll to
    fixed: int = 0  # so many of the first lines do not scroll


@dataclass(frozen=True)
class LazyPage:
    """Makes a line only when it comes into view."""

    length: int
    line: Callable[[int], Spans]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Spans:
        if index >= self.length:
            raise IndexError(index)
        return self.line(index)


def joined(pages: Sequence[Page]) -> Page:
    starts = [*accumulate(map(len, pages), initial=0)]

    def line(index: int) -> Spans:
        part = bisect_right(starts, index) - 1
        return pages[part][index - starts[part]]

    return LazyPage(starts[-1], line)


def remark(text: str) -> Sheet:
    return Sheet([[Span(text, "muted")]])


NO_INSTRUCTION = remark("No Gen instruction belongs to this row.")
