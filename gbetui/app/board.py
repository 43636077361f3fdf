"""The stages side by side, over the inspectors."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container

from gbetui.document.settings import Stage
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans
from gbetui.model.workspace import TALL, PaneLayout, Workspace
from gbetui.views.panel import InspectorPanel, inspector_tabs
from gbetui.views.stage_pane import StagePane

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.margins import Margins

_PANE_COLUMNS = 60
_STACKED_PANE_ROWS = 10  # a share of the whole height, inspectors included
_INSPECTOR_COLUMNS = 78
_WEIGHTS = {Stage.SOURCE: 12, Stage.LLVM: 14, Stage.GBE: 12, Stage.SELECT: 13}
_GEN_WEIGHT = 16  # with gutters, offsets or bytes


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
        self._stage_area = Container(*self.panes.values(), id="stages")
        self._inspector_area = Container(*self.panels, id="inspectors")
        self._stage_area.display = False
        self._inspector_area.display = False

    def compose(self) -> ComposeResult:
        yield self._stage_area
        yield self._inspector_area

    def show(self, workspace: Workspace, reserved_rows: int) -> None:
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
        self._explorer = explorer
        self._findings = explorer.findings
        self._lay_out(explorer, workspace.layout, reserved_rows)
        self._set_margins(explorer, workspace.margins)
        self._point(explorer, workspace.layout, workspace.pattern, cursor_y)

    def _lay_out(self, explorer: Explorer, layout: PaneLayout, reserved_rows: int) -> None:
        width = self.screen.size.width
        height = self.screen.size.height - 2 - reserved_rows
        columns = width // _PANE_COLUMNS
        capacity = columns if columns > 1 else min(max(height // _STACKED_PANE_ROWS, 1), 3)
        slots = min(max(width // _INSPECTOR_COLUMNS, 1), len(self.panels))
        self.inspectors = layout.inspectors(explorer.inspected_stage, bool(explorer.error), slots)
        rows = min(max(height * 3 // 8, 10), 18, height // 2)
        if self.inspectors[0] in TALL:
            rows = height * 2 // 3
            capacity = capacity if columns > 1 else 1
            rows = min(rows, max(height // 2, 20))
        self.shown = layout.stages([*explorer.listings], explorer.stage, capacity)

        has_stages = bool(self.shown) and not layout.zooms_inspector
        self._stage_area.display = has_stages
        self._inspector_area.display = not (has_stages and layout.zooms_stage)
        self._inspector_area.styles.height = rows if has_stages else "1fr"
        self._stage_area.set_class(columns <= 1, "stacked")
        for stage, pane in self.panes.items():
            pane.display = stage in self.shown
            pane.styles.width = f"{_WEIGHTS.get(stage, _GEN_WEIGHT)}fr" if columns > 1 else "100%"
        for number, panel in enumerate(self.panels):
            panel.display = number < len(self.inspectors)

    def _set_margins(self, explorer: Explorer, margins: Margins) -> None:
        """While the cursor is at the program counter, every pane keeps the counter in view."""
        here = explorer.rows_at_cursor(explorer.stage) if explorer.listings else []
        is_at_counter = any(row in here for row in margins.counter.get(explorer.stage, ()))
        for stage, pane in self.panes.items():
            pane.counter = margins.counter.get(stage, ()) if is_at_counter else ()
            pane.set_margin(partial(margins.spans, stage), margins.width)

    def _point(
        self, explorer: Explorer, layout: PaneLayout, pattern: re.Pattern[str] | None, y: int | None
    ) -> None:
        """With a `y`, the cursor goes there. Linked rows line up with it where they must move."""
        stage = explorer.stage
        align = y is not None
        for each in sorted(self.panes, key=lambda other: other is not stage):
            pane = self.panes[each]
            is_current = each is stage
            pane.pattern = pattern
            is_pinned = each in layout.pinned and not layout.is_debugging
            pane.heading = _pane_heading(each, is_current, is_pinned)
            if each is Stage.REGS and each in self.shown:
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


def _pane_heading(stage: Stage, is_current: bool, is_pinned: bool) -> Spans:
    role = "selected" if is_current else "accent bold"
    action = f"stage({stage.value})"
    title = [Span(f" {stage.value} {stage.title} ", role, action)]
    return [*title, Span(" pinned ", "warning")] if is_pinned else title
