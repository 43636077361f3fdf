"""The screen that shows an explorer: drawing it, moving its cursor and arranging its panes."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.screen import Screen

from gbetui.app.bars import key_hints, top_line
from gbetui.app.board import Board
from gbetui.app.window import Window
from gbetui.document.stages import Stage
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans, text_of
from gbetui.views.bar import Bar
from gbetui.views.prompt import Prompt
from gbetui.views.stage_pane import StagePane

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.model.margins import Margins


def on_explorer(action: Callable[..., str | None]) -> Callable[..., None]:
    """For an action that takes the explorer, and may return a notice. The screen follows it."""

    @wraps(action, assigned=("__name__", "__doc__"))
    def act(self: Viewer, *arguments: Any) -> None:
        if explorer := self.explorer:
            stage = explorer.stage
            y = self.board.cursor_y()
            self.notice = action(self, explorer, *arguments) or ""
            self.draw(None if explorer.stage is stage else y)

    return act


class Viewer(Screen[None]):
    margins: Margins  # it comes and goes with the explorer

    def __init__(self) -> None:
        super().__init__()
        self.explorer: Explorer | None = None
        self.window = Window()
        self.board = Board()
        self.notice = ""  # shown until the next action
        self.pattern: re.Pattern[str] | None = None
        self.top_bar = Bar("top")
        self.bottom_bar = Bar("bottom")
        self.status_bar = Bar("status")
        self.status_bar.display = False

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield self.status_bar
        yield self.board
        yield self.bottom_bar

    def on_resize(self) -> None:
        self.draw()

    def draw(self, cursor_y: int | None = None) -> None:
        self.draw_bottom_bar()
        explorer = self.explorer
        board = self.board
        status = self.status()
        self.status_bar.display = status is not None
        self.status_bar.show(*status or ([], []))
        if explorer:
            board.lay_out(explorer, self.window)
            board.set_margins(explorer, self.margins)
            board.point(explorer, self.window, self.pattern, cursor_y)
            board.inspect(self.sheet, self.inspected(), self.window.tabs)
            self.top_bar.show(*top_line(explorer, self.window, board.shown, self.size.width))

    def draw_bottom_bar(self) -> None:
        activity = self.activity()
        right = [Span(f" {activity} ", "warning")] if activity else []
        hints = key_hints(self.explorer, self.window, self.size.width - len(text_of(right)))
        self.bottom_bar.show(
            [Span(f" {self.notice}", "warning bold")] if self.notice else hints, right
        )

    def activity(self) -> str:
        """What goes on in the background."""
        return ""

    def status(self) -> tuple[Spans, Spans] | None:
        """The two ends of a second line at the top."""
        return None

    def inspected(self) -> object:
        """When this changes, the inspectors scroll back."""
        return self.explorer and (self.explorer, self.explorer.stage, self.explorer.row)

    def sheet(self, inspector: Inspector, room: Viewport) -> Sheet:
        from gbetui.views.inspectors.cursor import SHEETS

        assert self.explorer
        return SHEETS[inspector](self.explorer, room)

    def on_stage_pane_row_clicked(self, click: StagePane.RowClicked) -> None:
        if self.explorer:
            self.explorer.move_to(click.stage, click.row)
            if click.is_double:
                self.explorer.toggle_folds()
            self.notice = ""
            self.draw()

    # The cursor

    @on_explorer
    def action_move(self, explorer: Explorer, rows: int) -> None:
        self._move(explorer, rows)

    @on_explorer
    def action_page(self, explorer: Explorer, pages: int) -> None:
        pane = self.board.panels[0] if self._scrolls_inspector else self.board.panes[explorer.stage]
        rows = pages * pane.body_height
        if not self._scrolls_inspector:
            pane.scroll_to_line(pane.top + rows)
        self._move(explorer, rows)

    @on_explorer
    def action_edge(self, explorer: Explorer, direction: int) -> None:
        self._move(explorer, direction << 40)

    @property
    def _scrolls_inspector(self) -> bool:
        return self.window.zooms_inspector or not self.board.shown

    def _move(self, explorer: Explorer, rows: int) -> None:
        if self._scrolls_inspector:
            self.board.panels[0].scroll_to_line(self.board.panels[0].top + rows)
        else:
            explorer.move_by(rows)

    @on_explorer
    def action_same_line(self, explorer: Explorer, step: int) -> str | None:
        return None if explorer.next_of_line(step) else "No other row comes from this line."

    @on_explorer
    def action_place(self, explorer: Explorer, stage: int, row: int) -> None:
        explorer.move_to(Stage(stage), row)

    @on_explorer
    def action_instruction(self, explorer: Explorer, position: int) -> None:
        explorer.go_to_instruction(position)

    @on_explorer
    def action_peak(self, explorer: Explorer) -> str:
        occupancy = explorer.occupancy
        if Stage.REGS not in explorer.listings:
            return "No registers were allocated."
        explorer.go_to_instruction(occupancy.peak_position)
        return f"The peak: {occupancy.peak} registers hold live values."

    @on_explorer
    def action_next_finding(self, explorer: Explorer, step: int) -> str | None:
        return None if explorer.next_finding(step) else "There is no finding to go to."

    @on_explorer
    def action_finding(self, explorer: Explorer, number: int) -> None:
        if place := explorer.place_of(explorer.findings[number]):
            explorer.unfold_to(*place)

    def action_search(self) -> None:
        def search(text: str | None) -> None:
            if text is not None:
                flags = re.IGNORECASE if text == text.lower() else re.NOFLAG
                self.pattern = re.compile(re.escape(text), flags) if text else None
                self.action_search_again(1)

        self.app.push_screen(Prompt("Find", "in this stage, then in the others"), search)

    @on_explorer
    def action_search_again(self, explorer: Explorer, step: int) -> str | None:
        if self.pattern is None:
            return "/ starts a search."
        return None if explorer.search(self.pattern, step) else "No stage has a match."

    # The stages

    @on_explorer
    def action_stage(self, explorer: Explorer, number: int) -> str | None:
        stage = Stage(number)
        kind = explorer.document.kind
        if stage not in kind.stages:
            return f"This file is {kind.description}, which has no {stage.title} stage."
        if stage not in explorer.listings:
            return f"The {stage.title} stage was not reached."
        self.window.hidden.discard(stage)
        self.window.zooms_inspector = False
        explorer.go_to_stage(stage)
        return None

    @on_explorer
    def action_neighbour(self, explorer: Explorer, step: int) -> None:
        self._go_to_neighbour(explorer, step)

    @on_explorer
    def action_slide(self, explorer: Explorer, step: int) -> None:
        self.window.start += step
        self._go_to_neighbour(explorer, step)

    def _go_to_neighbour(self, explorer: Explorer, step: int) -> bool:
        stages = self.window.unhidden([*explorer.listings], explorer.stage)[::step]
        ahead = [stage for stage in stages if (stage.value - explorer.stage.value) * step > 0]
        if ahead:
            explorer.go_to_stage(ahead[0])
        return bool(ahead)

    @on_explorer
    def action_sidestep(self, explorer: Explorer, steps: int) -> None:
        board = self.board
        panel = board.panels[0] if self._scrolls_inspector else board.panes[explorer.stage]
        panel.sidestep(steps)

    @on_explorer
    def action_fold(self, explorer: Explorer) -> str | None:
        return None if explorer.toggle_folds() else "No library code is at the cursor."

    @on_explorer
    def action_zoom(self, explorer: Explorer) -> None:
        self.window.zooms_stage = not self.window.zooms_stage
        self.window.zooms_inspector = False

    @on_explorer
    def action_pin(self, explorer: Explorer) -> None:
        self.window.pinned ^= {explorer.stage}

    @on_explorer
    def action_hide(self, explorer: Explorer) -> str:
        stage = explorer.stage
        if not (self._go_to_neighbour(explorer, 1) or self._go_to_neighbour(explorer, -1)):
            return "The last stage stays."
        self.window.hidden.add(stage)
        self.window.pinned.discard(stage)
        return f"{stage.title} is hidden; {stage.value} brings it back."

    @on_explorer
    def action_show_all(self, explorer: Explorer) -> None:
        self.window.hidden.clear()
        self.window.pinned.clear()

    # The inspectors

    @on_explorer
    def action_inspect(self, explorer: Explorer, name: str) -> None:
        """Choosing an inspector twice lets the inspectors follow the stage again."""
        window = self.window
        chosen = Inspector[name]
        is_repeat = window.inspector is chosen and not window.zooms_stage
        window.inspector = None if is_repeat else chosen
        window.zooms_stage = False

    def action_next_inspector(self) -> None:
        if self.board.inspectors:
            order = [*dict.fromkeys([*self.window.tabs, self.board.inspectors[0]])]
            self.action_inspect(order[order.index(self.board.inspectors[0]) + 1 - len(order)].name)

    @on_explorer
    def action_zoom_inspector(self, explorer: Explorer) -> None:
        window = self.window
        window.zooms_inspector = not window.zooms_inspector
        window.zooms_stage = False

    def action_scroll_inspector(self, direction: int) -> None:
        for panel in self.board.panels:
            panel.scroll_to_line(panel.top + direction * max(panel.body_height // 2, 1))
