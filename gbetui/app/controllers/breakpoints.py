"""The debugger's breakpoints, watchpoints and edits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backend.base.wording import counted
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.app.controllers.writers import WritersController
from gbetui.model.keys import keys_for

if TYPE_CHECKING:
    from gbetui.model.breakpoints import Point
    from gbetui.model.debuggee import Debuggee
    from gbetui.model.explorer import Explorer

_PLACE_HINT = "an element or a register: out[3], p[3].mass, r12, r12.3:f"
_CONDITION_HINT = (
    "as in C: n == 5, x[i] > 3 && !done, src0 < 0. For work-item 7 alone: @7, @7 n < 2"
)
_EDIT_HINT = "r12:f = 1,2,3   r12.4:d = 7   f0.0 = 0xFF   mask = 0x0F   out[3] = 1"


class BreakpointsController(Controller):
    def __init__(
        self, context: Context, debug: DebugController, writers: WritersController
    ) -> None:
        super().__init__(context)
        self._debug = debug
        self._writers = writers
        self._anchor: range | None = None  # the first end of a range that is being marked
        self._last_build: tuple[Explorer, list[Point]] | None = None  # that had code
        debug.on_close.append(self._drop_anchor)
        self.workspace.on_open.append(self._carry_over)

    def _drop_anchor(self) -> None:
        self._anchor = None

    # From one build to the next

    def reset(self) -> None:
        explorer = self.workspace.explorer
        if explorer and explorer.unit and not explorer.error:
            self._last_build = (explorer, self.workspace.points) if self.workspace.points else None

    def _carry_over(self, explorer: Explorer) -> None:
        """Through builds that fail, the points wait for one that does not."""
        if self._last_build is None:
            return
        from gbetui.model.breakpoints import carried_over

        old, points = self._last_build
        if not explorer.continues(old):
            self._last_build = None
        elif explorer.unit and not explorer.error:
            self.workspace.points = carried_over(points, old, explorer)
            if lost := len(points) - len(self.workspace.points):
                self.tell(f"Removed {counted(lost, 'breakpoint')} whose line is gone.")

    # Breakpoints and watchpoints

    def _point_at_cursor(self) -> Point | None:
        """A breakpoint that shows on the cursor's row, or was set there."""
        stage = self.explorer.stage
        rows = self.explorer.listings[stage].fold_at(self.explorer.row)
        if found := self.workspace.margins.breakpoint_in(stage, rows):
            return found[0]
        return next((p for p in self.workspace.points if p.place == (stage, rows.start)), None)

    def _new_breakpoint(self) -> Point:
        from gbetui.model.breakpoints import breakpoint_at

        return breakpoint_at(self.explorer, (self.explorer.stage, self.explorer.row))

    def _changing(self, old: Point | None, new: Point | None) -> DebugTask:
        positions = self._debug.positions_of(new) if new else ()

        def work(debuggee: Debuggee, control: RunControl) -> None:
            if new and new not in debuggee.points:
                debuggee.add(new, positions)
            if old and old != new:
                debuggee.remove(old)

        changed = new or old
        assert changed
        notice = f"{'Set a' if new else 'Removed the'} {changed.description}."
        return DebugTask(work, lambda _: self.tell(notice), moves=False)

    def action_breakpoint(self) -> None:
        if old := self._point_at_cursor():
            self._debug.submit(self._changing(old, None))
        elif self._debug.positions_at_cursor():
            self._debug.submit(self._changing(None, self._new_breakpoint()))

    def action_condition(self) -> None:
        def make(text: str) -> DebugTask:
            point = new._replace(text=text)
            point.work_item  # noqa: B018 (it raises for a malformed one)
            return self._changing(old, point)

        if self._debug.positions_at_cursor():
            old = self._point_at_cursor()
            new = old or self._new_breakpoint()
            self._debug.submit(DebugTask(moves=False))
            self._debug.ask_for_task("Break here if", _CONDITION_HINT, new.text, make)

    def action_watch(self) -> None:
        from gbetui.model.breakpoints import Point

        def make(text: str) -> DebugTask:
            point = Point(text)
            is_set = point in self.workspace.points
            return self._changing(point, None) if is_set else self._changing(None, point)

        self._debug.ask_for_task(
            "Stop at a write to", _PLACE_HINT, self._writers.selected_name, make
        )

    def action_remove_point(self, number: int) -> None:
        if self._debug.state:
            self._debug.submit(self._changing([*self._debug.state.points][number], None))

    def action_remove_points(self) -> None:
        for point in [*self.workspace.points]:
            self._debug.submit(self._changing(point, None))

    # Edits, and running a range

    def action_edit(self) -> None:
        def make(text: str) -> DebugTask:
            name, _, value = (part.strip() for part in text.partition("="))
            if not name or not value:
                raise ValueError("write NAME = VALUE, such as r12:f = 1,2,3")

            def write(debuggee: Debuggee, control: RunControl) -> None:
                debuggee.session.write(name, value)
                debuggee.is_edited = True

            return DebugTask(write, moves=False)

        name = self._writers.selected_name
        start = f"{name} = " if name else ""
        self._debug.ask_for_task("Set", _EDIT_HINT, start, make)

    def action_mark(self) -> None:
        """The first press marks a row, the second reaches from there to here, the third clears."""
        if self.workspace.explorer is None:
            return
        margins = self.workspace.margins
        if margins.marked and self._anchor is None:
            margins.marked = range(0)
            notice = "The mark is cleared."
        elif positions := self._debug.positions_at_cursor():
            here = range(min(positions), max(positions) + 1)
            anchor = self._anchor
            other = anchor or here
            self._anchor = None if anchor else here
            margins.marked = range(min(here.start, other.start), max(here.stop, other.stop))
            again = f"{keys_for('mark')} {'clears' if anchor else 'extends'} it"
            notice = f"{keys_for('run_marked')} runs the marked range; {again}."
        else:
            return
        self._debug.submit(DebugTask(lambda *_: notice, self.tell, moves=False))

    def action_run_marked(self) -> None:
        def run(debuggee: Debuggee, control: RunControl) -> None:
            debuggee.is_edited = True
            debuggee.session.run_range(min(positions), max(positions), control=control)

        marked = self.workspace.margins.marked if self._debug.is_open else None
        if positions := marked or self._debug.positions_at_cursor():
            self._anchor = None
            self._debug.submit(DebugTask(run))
