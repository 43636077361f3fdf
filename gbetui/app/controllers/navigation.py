"""Moving the cursor, and arranging the stages and inspectors."""

import re
import threading

from backend.base.errors import Error
from gbetui.app.controllers.base import Controller
from gbetui.document.settings import Stage
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.views.panel import Panel
from gbetui.views.prompt import Prompt

_PAST_ANY_END = 1 << 40  # rows
_LONGEST_PAINT_SECONDS = 1.0


class NavigationController(Controller):
    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet:
        from gbetui.views.inspectors.cursor import SHEETS

        self._find_names()
        return SHEETS[inspector](self.explorer, viewport)

    def _find_names(self) -> None:
        """The names of variables take another run of clang, so they follow the first picture."""
        from gbetui.model.value_names import SourceNames, source_names

        names = self.explorer.names
        if names is None or names.in_source is not None or self.jobs.is_running("names"):
            return

        def take(found: SourceNames | Error) -> None:
            names.in_source = {} if isinstance(found, Error) else found

        def find(_: object) -> SourceNames:
            painted.wait(_LONGEST_PAINT_SECONDS)  # or it would take the interpreter from painting
            return source_names(build)

        build = self.unit.build
        painted = threading.Event()
        self.screen.call_after_refresh(painted.set)
        self.jobs.start("names", find, take, is_awaited=False)

    # The cursor

    def action_move(self, rows: int) -> None:
        if self._scrolls_inspector:
            self._panel.scroll_lines(rows)
        else:
            self.explorer.move_by(rows)

    def action_page(self, pages: int) -> None:
        rows = pages * self._panel.body_height
        if not self._scrolls_inspector:
            self._panel.scroll_lines(rows)
        self.action_move(rows)

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * _PAST_ANY_END)

    @property
    def _panel(self) -> Panel:
        """The one that the keys scroll."""
        board = self.board
        return board.panels[0] if self._scrolls_inspector else board.panes[self.explorer.stage]

    @property
    def _scrolls_inspector(self) -> bool:
        return self.layout.zooms_inspector or not self.board.shown

    def action_same_line(self, direction: int) -> str | None:
        is_found = self.explorer.next_of_line(direction)
        return None if is_found else "No other row comes from this line."

    def action_place(self, stage: int, row: int) -> None:
        self.explorer.move_to(Stage(stage), row)

    def action_instruction(self, position: int) -> None:
        self.explorer.go_to_instruction(position)

    def action_awaited(self) -> str | None:
        return self._go_to_partner(is_later=False)

    def action_waiter(self) -> str | None:
        return self._go_to_partner(is_later=True)

    def _go_to_partner(self, is_later: bool) -> str | None:
        from gbetui.model.waits import NO_PARTNER

        waits = self.explorer.waits
        focus = self.explorer.focus(Stage.REGS)
        partner = waits.first_partner(focus.position, is_later) if waits and focus else None
        if partner is None:
            return NO_PARTNER[is_later]
        self.explorer.go_to_instruction(partner.position)
        return None

    def action_peak(self) -> str:
        occupancy = self.explorer.occupancy
        if Stage.REGS not in self.explorer.listings:
            return "No registers were allocated."
        self.explorer.go_to_instruction(occupancy.peak_position)
        return f"The peak: {occupancy.peak} registers hold live values."

    def action_next_finding(self, direction: int) -> str | None:
        return None if self.explorer.next_finding(direction) else "There is no finding to go to."

    def action_search(self) -> None:
        def search(text: str) -> str | None:
            flags = re.IGNORECASE if text == text.lower() else re.NOFLAG
            self.workspace.pattern = re.compile(re.escape(text), flags) if text else None
            return self.action_search_again(1)

        self.ask(Prompt("Find", "in this stage, then in the others"), search)

    def action_search_again(self, direction: int) -> str | None:
        if self.workspace.pattern is None:
            return "/ starts a search."
        is_found = self.explorer.search(self.workspace.pattern, direction)
        return None if is_found else "No stage has a match."

    def action_reference(self, pointed: tuple[str, int] | None = None) -> None:
        """`pointed` is a line of the screen, and the column in it that was clicked."""
        from gbetui.app.screens.reference import Reference
        from gbetui.model.reference.rows import phrases_at_cursor

        def move(rows: int) -> None:
            self.action_move(rows)
            self.screen.draw()

        reference = Reference(lambda: phrases_at_cursor(self.explorer), move, self.explorer.target)
        if pointed:
            reference.point_at(*pointed)
        self.screen.app.push_screen(reference)

    def action_back(self) -> None:
        """The escape key."""
        layout = self.layout
        if self.workspace.explorer is None or self.jobs.interrupt():
            return
        if layout.zooms_stage or layout.zooms_inspector:
            layout.unzoom()
        else:
            layout.inspector = None
            self.workspace.pattern = None

    # The stages

    def action_stage(self, number: int) -> str | None:
        stage = Stage(number)
        document = self.explorer.document
        if stage not in document.stages:
            subject = "This" if document.is_by_ocloc else "This file"
            return f"{subject} is {document.description}, which has no {stage.title} stage."
        if stage not in self.explorer.listings:
            return f"The {stage.title} stage was not reached."
        self.layout.hidden.discard(stage)
        self.layout.zooms_inspector = False
        if stage is not Stage.SOURCE:
            self.layout.chosen = stage
        self.explorer.go_to_stage(stage)
        return None

    def action_neighbour(self, direction: int) -> None:
        self._go_to_neighbour(direction)

    def _go_to_neighbour(self, direction: int) -> bool:
        """The next pane on screen, or past the last of them the next stage."""
        here = self.explorer.stage
        unhidden = self.layout.unhidden([*self.explorer.listings], here)
        stages = [*self.board.shown[::direction], *unhidden[::direction]]
        ahead = [stage for stage in stages if (stage.value - here.value) * direction > 0]
        if ahead:
            self.explorer.go_to_stage(ahead[0])
        return bool(ahead)

    def action_sidestep(self, steps: int) -> None:
        self._panel.sidestep(steps)

    def action_fold(self) -> str | None:
        return None if self.explorer.toggle_folds() else "No library code is at the cursor."

    def action_zoom(self) -> None:
        self.layout.zooms_stage = not self.layout.zooms_stage
        self.layout.zooms_inspector = False

    def action_pin(self) -> None:
        self.layout.pinned ^= {self.explorer.stage}

    def action_hide(self) -> str:
        stage = self.explorer.stage
        if not (self._go_to_neighbour(1) or self._go_to_neighbour(-1)):
            return "The last stage stays."
        self.layout.hidden.add(stage)
        self.layout.pinned.discard(stage)
        return f"{stage.title} is hidden; {stage.value} brings it back."

    def action_show_all(self) -> None:
        self.layout.hidden.clear()
        self.layout.pinned.clear()

    # The inspectors

    def action_inspect(self, name: str) -> None:
        self.layout.toggle(Inspector[name])

    def action_next_inspector(self) -> None:
        if self.board.inspectors:
            order = [*dict.fromkeys([*self.layout.tabs, self.board.inspectors[0]])]
            self.action_inspect(order[order.index(self.board.inspectors[0]) + 1 - len(order)].name)

    def action_zoom_inspector(self) -> None:
        self.layout.zooms_inspector = not self.layout.zooms_inspector
        self.layout.zooms_stage = False

    def action_scroll_inspector(self, direction: int) -> None:
        for panel in self.board.panels:
            panel.scroll_lines(direction * max(panel.body_height // 2, 1))
