"""What the main screen shows. The first frame imports this, so the compiler is imported late."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from backend.sim.control import RunControl
from gbetui.base.failures import as_error
from gbetui.document.settings import Settings, Stage
from gbetui.model.sheet import PROFILE_INSPECTORS, Inspector

if TYPE_CHECKING:
    from gbetui.document.model import Document
    from gbetui.model.bisection import Bisection
    from gbetui.model.breakpoints import Point
    from gbetui.model.explorer import Explorer
    from gbetui.model.margins import Margins

_FOLLOWERS = {
    Stage.SELECT: (Inspector.REGIONS, Inspector.TRAIL),
    Stage.REGS: (Inspector.REGIONS, Inspector.REGISTERS),
    Stage.BINARY: (Inspector.BITS, Inspector.REGIONS),
}
_TABS = (
    Inspector.REGIONS,
    Inspector.WHY,
    Inspector.REGISTERS,
    Inspector.BITS,
    Inspector.TRAIL,
    Inspector.FINDINGS,
    Inspector.RUN,
    Inspector.PROFILE,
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
# Each of these has the whole row.
_WIDE = (Inspector.RUN, Inspector.GPU, Inspector.PICTURE, Inspector.TIMELINE)
TALL = (
    *_WIDE,
    Inspector.WHY,
    Inspector.GRAPH,
    Inspector.HISTORY,
    Inspector.VALUES,
    Inspector.MEMORY,
)


@dataclass
class PaneLayout:
    """Which stages and inspectors are on screen."""

    pinned: set[Stage] = field(default_factory=set)
    hidden: set[Stage] = field(default_factory=set)
    chosen: Stage = Stage.REGS  # the one that shows beside Source
    zooms_stage: bool = False
    zooms_inspector: bool = False
    inspector: Inspector | None = None  # the user's choice; without one it follows the stage
    is_debugging: bool = False
    has_waits: bool = False  # the target has a software scoreboard

    @property
    def shows_profile(self) -> bool:
        return self.inspector in PROFILE_INSPECTORS

    @property
    def tabs(self) -> Sequence[Inspector]:
        usual: Sequence[Inspector] = _DEBUGGER_TABS if self.is_debugging else _TABS
        if self.has_waits and not self.is_debugging:
            usual = (*usual[:2], Inspector.WAITS, *usual[2:])
        if self.shows_profile:
            at = usual.index(Inspector.PROFILE) if Inspector.PROFILE in usual else len(usual)
            usual = (*usual[:at], *PROFILE_INSPECTORS, *usual[at + 1 :])
        return usual if self.inspector in (None, *usual) else (*usual, self.inspector or usual[0])

    def reveal(self, inspector: Inspector) -> None:
        self.inspector = inspector
        self.zooms_stage = False

    def toggle(self, inspector: Inspector) -> None:
        """Choosing an inspector twice lets the inspectors follow the stage again."""
        is_repeat = self.inspector is inspector and not self.zooms_stage
        self.inspector = None if is_repeat else inspector
        self.zooms_stage = False

    def unzoom(self) -> None:
        self.zooms_stage = False
        self.zooms_inspector = False

    def stages(self, available: Sequence[Stage], current: Stage, capacity: int) -> list[Stage]:
        """Source and `capacity` more: the chosen stage, the pinned ones, and those before it."""
        if self.zooms_stage or not available:
            return [current] if available else []
        shown = self._around_chosen(available, current, capacity)
        if current not in shown:
            self.chosen = current
            shown = self._around_chosen(available, current, capacity)
        return shown

    def _around_chosen(self, available: Sequence[Stage], current: Stage, room: int) -> list[Stage]:
        def rank(stage: Stage) -> tuple[bool, bool, bool, int]:
            distance = stage.value - self.chosen.value
            return distance != 0, stage not in self.pinned, distance > 0, abs(distance)

        unhidden = self.unhidden(available, current)
        code = sorted((stage for stage in unhidden if stage is not Stage.SOURCE), key=rank)
        return [stage for stage in unhidden if stage not in code[room:]]

    def unhidden(self, available: Sequence[Stage], current: Stage) -> list[Stage]:
        return [stage for stage in available if stage not in self.hidden or stage is current]

    def inspectors(self, stage: Stage, has_error: bool, is_wide: bool) -> list[Inspector]:
        """The second shows if there is room. From Source, they look at the stage beside it."""
        is_in_source = stage is Stage.SOURCE
        if is_in_source and not self.is_debugging:
            stage = self.chosen
        usual = _FOLLOWERS.get(stage, (Inspector.TRAIL, Inspector.REGIONS))
        if self.has_waits and stage is Stage.REGS:
            usual = Inspector.REGIONS, Inspector.WAITS
        if self.is_debugging:
            usual = Inspector.LANES, Inspector.REGIONS
            usual = usual[::-1] if stage in _FOLLOWERS and not is_wide else usual
        if self.shows_profile:
            usual = Inspector.PROFILE, Inspector.ACCESS
        first = self.inspector or (Inspector.FINDINGS if has_error else usual[0])
        is_alone = self.zooms_inspector or first in _WIDE or (has_error and is_in_source)
        return [*dict.fromkeys([first, *usual])][: 1 if is_alone else 2]


@dataclass(frozen=True)
class OpenRequest:
    """What to show. `data` or `document` spare reading or compiling the file again."""

    path: str
    settings: Settings
    kernel: str | None = None
    is_kernel_required: bool = False  # if the file lacks it, that is an error
    data: bytes | None = None
    document: Document | None = None
    is_compiler_given: bool = False  # so that it wins over a launch file's, even if it is ours

    def explore(self, control: RunControl | None = None) -> Explorer:
        """It is slow, and never raises: the explorer holds the error."""
        from gbetui.document.model import Document
        from gbetui.document.opening import open_data, open_file
        from gbetui.model.explorer import Explorer

        document = self.document
        try:
            if document is None and self.data:
                document = open_data(self.path, self.data, self.settings, control)
            document = document or open_file(self.path, self.settings, control)
            if self.kernel and self.is_kernel_required and not document.error:
                return Explorer(document, document.unit(self.kernel))
            first = next(iter(document.units.values()), None)
            return Explorer(document, document.units.get(self.kernel or "", first))
        except Exception as failure:
            return Explorer(document or Document(self.path, self.settings), None, as_error(failure))


class Workspace:
    """One kernel with its cursor, margins and breakpoints, and the layout of the panes."""

    margins: Margins  # it comes with the explorer

    def __init__(self) -> None:
        self.explorer: Explorer | None = None
        self.points: list[Point] = []  # breakpoints and watchpoints
        self.layout = PaneLayout()
        self.pattern: re.Pattern[str] | None = None  # of the search
        self.bisection: Bisection | None = None  # the last one of this kernel
        self.on_close: list[Callable[[], object]] = []  # before a kernel is replaced
        self.on_open: list[Callable[[Explorer], object]] = []  # and after
        self._set_aside: tuple[Explorer, Margins, list[Point]] | None = None

    def open(self, explorer: Explorer) -> None:
        """In a new build of the same kernel, the cursor keeps its place."""
        for listener in self.on_close:
            listener()
        if self.explorer and explorer.continues(self.explorer):
            explorer.take_place_from(self.explorer)
        self._show(explorer)
        self.bisection = None
        if explorer.error or self.layout.inspector in (Inspector.RUN, Inspector.GPU):
            self.layout.inspector = None
            self.layout.zooms_stage = False
        for opened in self.on_open:
            opened(explorer)

    def _show(self, explorer: Explorer) -> None:
        from gbetui.model.margins import Margins

        self.explorer = explorer
        self.layout.has_waits = explorer.target.has_scoreboard
        self.margins = Margins(explorer)
        self.points = []

    @property
    def shows_checked_build(self) -> bool:
        return self._set_aside is not None

    @property
    def usual_explorer(self) -> Explorer | None:
        return self._set_aside[0] if self._set_aside else self.explorer

    def show_checked_build(self, explorer: Explorer) -> None:
        """A fault that the optimiser hides is debugged in the build for checks."""
        assert self.explorer
        self._set_aside = self.explorer, self.margins, self.points
        self._show(explorer)

    def show_usual_build(self) -> None:
        if self._set_aside:
            self.explorer, self.margins, self.points = self._set_aside
            self._set_aside = None
