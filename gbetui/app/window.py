"""Which stages and inspectors are on screen."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gbetui.document.stages import Stage
from gbetui.model.sheet import Inspector

_FOLLOWERS = {
    Stage.SELECT: (Inspector.REGIONS, Inspector.TRAIL),
    Stage.REGS: (Inspector.REGIONS, Inspector.REGISTERS),
    Stage.BINARY: (Inspector.BITS, Inspector.REGIONS),
}
_TABS = (
    Inspector.TRAIL,
    Inspector.REGIONS,
    Inspector.REGISTERS,
    Inspector.BITS,
    Inspector.FINDINGS,
    Inspector.RUN,
    Inspector.GPU,
)
_DEBUGGER_TABS = (
    Inspector.LANES,
    Inspector.REGIONS,
    Inspector.HISTORY,
    Inspector.VALUES,
    Inspector.MEMORY,
    Inspector.STOPS,
)
_WIDE = (Inspector.RUN, Inspector.GPU, Inspector.PICTURE)  # each has the whole row
TALL = (
    *_WIDE,
    Inspector.WHY,
    Inspector.GRAPH,
    Inspector.HISTORY,
    Inspector.VALUES,
    Inspector.MEMORY,
)


@dataclass
class Window:
    pinned: set[Stage] = field(default_factory=set)
    hidden: set[Stage] = field(default_factory=set)
    start: int = 0  # among the stages that are neither
    zooms_stage: bool = False
    zooms_inspector: bool = False
    inspector: Inspector | None = None  # the user's choice; without one it follows the stage
    is_debugging: bool = False
    reserved_rows: int = 0  # of the screen, for a lesson

    @property
    def tabs(self) -> Sequence[Inspector]:
        usual = _DEBUGGER_TABS if self.is_debugging else _TABS
        return usual if self.inspector in (None, *usual) else (*usual, self.inspector or usual[0])

    def frame(self, running: Stage) -> None:
        """For the debugger: the source, the code that runs, and then the stage before it."""
        self.pinned = {Stage.SOURCE, running}
        self.start = running.value - Stage.GBE.value

    def stages(self, available: Sequence[Stage], current: Stage, capacity: int) -> list[Stage]:
        """The pinned stages, and neighbours around the current one in the room that is left."""
        if self.zooms_stage or not available:
            return [current] if available else []
        pinned = [stage for stage in available if stage in self.pinned]
        pinned.sort(key=lambda stage: stage is not current)
        pinned = pinned[: capacity - (current not in pinned)]
        sliding = [s for s in self.unhidden(available, current) if s not in pinned]
        room = capacity - len(pinned)
        if current in sliding:
            position = sliding.index(current)
            self.start = min(max(self.start, position + 1 - room), position)
        self.start = max(min(self.start, len(sliding) - room), 0)
        shown = {*pinned, *sliding[self.start : self.start + room]}
        return [stage for stage in available if stage in shown]

    def unhidden(self, available: Sequence[Stage], current: Stage) -> list[Stage]:
        return [stage for stage in available if stage not in self.hidden or stage is current]

    def inspectors(self, stage: Stage, has_error: bool, capacity: int) -> list[Inspector]:
        usual = _FOLLOWERS.get(stage, (Inspector.TRAIL, Inspector.REGIONS))
        if self.is_debugging:
            usual = Inspector.LANES, Inspector.REGIONS
            usual = usual[::-1] if capacity == 1 and stage in _FOLLOWERS else usual
        first = self.inspector or (Inspector.FINDINGS if has_error else usual[0])
        is_alone = self.zooms_inspector or first in _WIDE or (has_error and stage is Stage.SOURCE)
        return [*dict.fromkeys([first, *usual])][: 1 if is_alone else capacity]
