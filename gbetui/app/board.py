"""The stages side by side, over the inspectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container

from gbetui.document.settings import Stage
from gbetui.model.arrangement import SIDE_BY_SIDE, code_panes, shared_columns
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans, width_of
from gbetui.model.workspace import TALL, PaneLayout, Workspace
from gbetui.views.panel import InspectorPanel, inspector_tabs
from gbetui.views.stage_pane import StagePane

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.margins import Margins

_INSPECTOR_COLUMNS = 78
_LEAST_INSPECTOR_ROWS = 8
_WANTED_INSPECTOR_ROWS = 11
_ROWS_FOR_TWO_INSPECTORS = 30  # so that the region picture keeps its grid
_ROWS_FOR_A_FINDING = 17  # its picture, its message and the grid of strides
_TIMELINE_ROWS = 16
_BAR_ROWS = 2
_SOURCE_STRIP_ROWS = 2  # of a stacked pane without the cursor: its title, and a line
_CODE_STRIP_ROWS = 5
_LESSON_SOURCE_ROWS = 5  # a learner has not seen the kernel before
_LEAST_LESSON_INSPECTOR_ROWS = 7
_STATUS_COLUMNS = 12  # the tabs leave them free
_SUBJECTS = {
    Stage.LLVM: "LLVM IR, after its optimiser",
    Stage.GBE: "GBE IR, one lane's scalar code",
    Stage.SELECT: "Gen code, on virtual registers",
    Stage.REGS: "Gen code, registers allocated",
    Stage.BINARY: "bytes, and what they decode to",
}


class Board(Container):
    def __init__(self) -> None:
        super().__init__()
        self.panes = {stage: StagePane(stage) for stage in Stage}
        self.panels = InspectorPanel("first"), InspectorPanel("second")
        self.shown: list[Stage] = []
        self.inspectors: list[Inspector] = []
        self.current_stage: Stage | None = None  # as last drawn
        self._explorer: Explorer | None = None
        self._findings: object = None
        self._is_lesson = False
        self._stage_area = Container(*self.panes.values(), id="stages")
        self._inspector_area = Container(*self.panels, id="inspectors")
        self._stage_area.display = False
        self._inspector_area.display = False

    def compose(self) -> ComposeResult:
        yield self._stage_area
        yield self._inspector_area

    def show(
        self, workspace: Workspace, reserved_rows: int, caption: Spans, is_lesson: bool
    ) -> None:
        """In another stage or build, the cursor stays at its height on the screen."""
        explorer = workspace.explorer
        assert explorer
        cursor_y = None
        if explorer is not self._explorer or explorer.stage is not self.current_stage:
            heights = (pane.cursor_y for pane in self.panes.values())
            cursor_y = next((y for y in heights if y is not None), None)
        if explorer.findings is not self._findings:  # each build and each run has its own list
            for stage, pane in self.panes.items():
                pane.load(explorer.listings.get(stage))
        self.current_stage = explorer.stage
        self._is_lesson = is_lesson
        self._explorer = explorer
        self._findings = explorer.findings
        workspace.margins.shows_cost_shares = workspace.layout.shows_profile
        self._set_margins(explorer, workspace.margins)
        widths = self._lay_out(explorer, workspace.layout, reserved_rows)
        self._entitle(explorer, workspace.layout, widths, caption)
        self._point(explorer, workspace.pattern, cursor_y)

    def _lay_out(
        self, explorer: Explorer, layout: PaneLayout, reserved_rows: int
    ) -> Mapping[Stage, int]:
        """Gives the width of each pane."""
        width = self.screen.size.width
        height = self.screen.size.height - _BAR_ROWS - reserved_rows
        is_stacked = width < SIDE_BY_SIDE
        stages = [*explorer.listings]
        lacks_source = Stage.SOURCE not in layout.unhidden(stages, explorer.stage)
        self.shown = layout.stages(stages, explorer.stage, code_panes(width, lacks_source))
        is_wide = width >= 2 * _INSPECTOR_COLUMNS
        self.inspectors = layout.inspectors(explorer.inspected_stage, bool(explorer.error), is_wide)

        is_wanted = bool(layout.inspector or layout.is_debugging or explorer.findings)
        rows = height if layout.zooms_stage else height - self._inspector_rows(height, is_wanted)
        widths = dict.fromkeys(self.shown, width)
        if len(self.shown) > 1 and not is_stacked:
            widths = self._share_columns(width, (explorer.stage, layout.chosen, Stage.SOURCE))
        for stage, pane in self.panes.items():
            pane.display = stage in widths
            if stage in widths:
                pane.styles.width = widths[stage]
                pane.size_ahead(widths[stage], rows - _SOURCE_STRIP_ROWS * is_stacked)

        has_stages = bool(self.shown) and not layout.zooms_inspector
        self._stage_area.display = has_stages
        self._stage_area.set_class(is_stacked, "stacked")
        self._inspector_area.display = not (has_stages and layout.zooms_stage)
        if has_stages:
            may_shrink = not layout.zooms_stage
            wanted = self._wanted_rows(explorer, height, is_stacked, may_shrink)
            height -= self._share_rows(explorer.stage, rows, wanted, is_stacked, may_shrink)
        may_stack = height >= _ROWS_FOR_TWO_INSPECTORS and not layout.inspector
        self._place_inspectors(is_wide, may_stack and not explorer.findings)
        return widths

    def _share_columns(self, width: int, first: Sequence[Stage]) -> dict[Stage, int]:
        """Those in `first` are served before the others. The first of them has the cursor."""
        order = [*dict.fromkeys(stage for stage in (*first, *self.shown) if stage in self.shown)]
        needs = [self.panes[stage].need(is_focused=stage is first[0]) for stage in order]
        return dict(zip(order, shared_columns(width, needs), strict=True))

    def _place_inspectors(self, is_wide: bool, may_stack: bool) -> None:
        """A second one stands beside the first, or under it if the listings left room."""
        is_stacked = may_stack and not is_wide
        self.inspectors = self.inspectors[: len(self.panels) if is_wide or is_stacked else 1]
        self._inspector_area.set_class(is_stacked and len(self.inspectors) > 1, "stacked")
        for number, panel in enumerate(self.panels):
            panel.display = number < len(self.inspectors)

    def _inspector_rows(self, height: int, is_wanted: bool) -> int:
        """The least that they get. On a low screen, that depends on whether they are wanted."""
        if self.inspectors[0] is Inspector.TIMELINE:
            return min(height * 2 // 3, _TIMELINE_ROWS)
        if self.inspectors[0] in TALL:
            return min(height * 2 // 3, max(height // 2, 20))
        least = _WANTED_INSPECTOR_ROWS if is_wanted else _LEAST_INSPECTOR_ROWS
        rows = min(max(height * 3 // 8, least), 18, height // 2)
        if self._is_lesson and self.screen.size.width < SIDE_BY_SIDE:
            spare = height - _LESSON_SOURCE_ROWS - _CODE_STRIP_ROWS
            return min(rows, max(spare, _LEAST_LESSON_INSPECTOR_ROWS))
        return rows

    def _wanted_rows(
        self, explorer: Explorer, height: int, is_stacked: bool, may_shrink: bool
    ) -> dict[Stage, int]:
        """Where a finding's picture would lack rows, short listings keep none to spare."""
        wanted = {stage: self.panes[stage].wanted_height for stage in self.shown}
        taken = sum(wanted.values()) if is_stacked else max(wanted.values())
        if not (may_shrink and explorer.findings) or height - taken >= _ROWS_FOR_A_FINDING:
            return wanted
        return {
            stage: self.panes[stage].least_height + (stage is explorer.stage) for stage in wanted
        }

    def _share_rows(
        self,
        current: Stage,
        rows: int,
        wanted: Mapping[Stage, int],
        is_stacked: bool,
        may_shrink: bool,
    ) -> int:
        """Gives the rows that the stages take. Short listings leave theirs to the inspectors."""
        if is_stacked and len(wanted) > 1:
            (other,) = wanted.keys() - {current}
            strip = _SOURCE_STRIP_ROWS if other is Stage.SOURCE else _CODE_STRIP_ROWS
            strip = max(min(strip, rows // 3), _SOURCE_STRIP_ROWS)
            strip = max(strip, rows // 5, rows - wanted[current])
            if self._is_lesson and other is Stage.SOURCE:
                strip = max(strip, min(_LESSON_SOURCE_ROWS, rows - _CODE_STRIP_ROWS))
            heights = {other: min(strip, wanted[other], rows // 2)}
            heights[current] = min(rows - heights[other], wanted[current])
            rows = sum(heights.values())
        else:
            rows = min(rows, max(wanted.values())) if may_shrink else rows
            heights = dict.fromkeys(wanted, rows)
        self._stage_area.styles.height = max(rows, 0)
        for stage, height in heights.items():
            self.panes[stage].styles.height = max(height, 0)
        return rows

    def _entitle(
        self, explorer: Explorer, layout: PaneLayout, widths: Mapping[Stage, int], caption: Spans
    ) -> None:
        """Each stage has one tab: in its own pane, or else in the next, or else in the last."""
        document = explorer.document
        tabs: dict[Stage, list[Stage]] = {stage: [] for stage in self.shown}
        for stage in document.stages if self.shown else ():
            later = (each for each in self.shown if each.value >= stage.value)
            tabs[next(later, self.shown[-1])].append(stage)
        for stage, stages in tabs.items():
            pane = self.panes[stage]
            pane.subject = _SUBJECTS.get(stage, document.source_kind.description)
            pane.caption = caption if stage is self.shown[0] else []
            for is_brief in (False, True):
                pane.heading = [_tab(explorer, layout, each, stage, is_brief) for each in stages]
                if width_of(pane.heading) + _STATUS_COLUMNS <= widths[stage]:
                    break

    def _set_margins(self, explorer: Explorer, margins: Margins) -> None:
        """While the cursor is at the program counter, every pane keeps the counter in view."""
        here = explorer.rows_at_cursor(explorer.stage) if explorer.listings else []
        is_at_counter = any(row in here for row in margins.counter.get(explorer.stage, ()))
        costliest = margins.costliest_rows() if margins.is_profiled else {}
        standing_out = margins.counter if is_at_counter else costliest
        for stage, pane in self.panes.items():
            pane.counter = standing_out.get(stage, ())
            pane.is_profiled = margins.is_profiled
            pane.set_margin(partial(margins.spans, stage), margins.header(stage))

    def _point(self, explorer: Explorer, pattern: re.Pattern[str] | None, y: int | None) -> None:
        """With a `y`, the cursor goes there. Linked rows line up with it where they must move."""
        stage = explorer.stage
        align = y is not None
        for each in sorted(self.panes, key=lambda other: other is not stage):
            pane = self.panes[each]
            if each not in self.shown:
                pane.cursor = None
                continue
            is_current = each is stage
            pane.pattern = pattern
            pane.wait_arrows = explorer.wait_arrows(each)
            if each is Stage.REGS:
                pane.live_ranges = explorer.live_ranges()
            wanted = pane.body_height // 3 if y is None else y
            if is_current and each in explorer.listings:
                pane.point(explorer.row, (), wanted, align)
                y = wanted if pane.cursor_y is None else pane.cursor_y
            else:
                pane.point(None, explorer.linked[each], wanted, align=False)

    def inspect(
        self,
        make: Callable[[Inspector, Viewport], Sheet],
        content: object,
        tabs: Sequence[Inspector],
    ) -> None:
        for panel, inspector in zip(self.panels, self.inspectors, strict=False):
            others = tabs if panel is self.panels[0] else ()
            heading = inspector_tabs(dict.fromkeys([*others, inspector]), inspector)
            panel.present(heading, partial(make, inspector), (inspector, content))


def _tab(explorer: Explorer, layout: PaneLayout, stage: Stage, own: Stage, is_brief: bool) -> Span:
    """In the title of the pane that shows `own`."""
    action = f"stage({stage.value})"
    name = f"{stage.value} {stage.title}"
    if stage is own:
        name += ", pinned" if stage in layout.pinned else ""
        return Span(f"[{name}]", "selected" if stage is explorer.stage else "accent bold", action)
    is_missing = stage in layout.hidden or stage not in explorer.listings
    role = "muted strike" if is_missing else "muted"
    return Span(f" {stage.value if is_brief else name} ", role, action)
