"""The debugger's breakpoints, watchpoints and edits, and finding who wrote a value."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.views.prompt import Prompt

if TYPE_CHECKING:
    from gbetui.debug.records import Place
    from gbetui.model.debuggee import Debuggee
    from gbetui.model.margins import Point

_PLACE_HINT = "an element or register bytes: out[3], r12, r12.3:f"
_CONDITION_HINT = "a value, a work-item or both: n == 5, src0 > 3, out[3] != 0, @7, @7 n < 2"
_EDIT_HINT = "r12:f = 1,2,3   r12.4:d = 7   f0.0 = 0xFF   mask = 0x0F   out[3] = 1"


class BreakpointsController(Controller):
    def __init__(self, context: Context, debug: DebugController) -> None:
        super().__init__(context)
        self.selection: tuple[str, Place] | None = None  # the value last clicked, and its name
        self._debug = debug
        self._anchor: range | None = None  # the first end of a range that is being marked
        debug.on_close.append(self.reset)

    def reset(self) -> None:
        self.selection = None
        self._anchor = None

    def _ask_for_task(
        self, title: str, hint: str, text: str, make: Callable[[str], DebugTask], problem: str = ""
    ) -> None:
        """Only the session can judge the text. If it objects, the prompt returns and says why."""

        def submit(answer: str) -> None:
            def again(error: Error) -> None:
                self._ask_for_task(title, hint, answer, make, error.message)

            if answer.strip():
                self._debug.submit(make(answer.strip())._replace(otherwise=again))

        self.ask(Prompt(title, hint, text, make, problem), submit)

    # Breakpoints and watchpoints

    def _point_at_cursor(self) -> Point | None:
        """A breakpoint that shows on the cursor's row, wherever it was set."""
        stage = self.explorer.stage
        rows = self.explorer.listings[stage].fold_at(self.explorer.row)
        for point in self.workspace.points:
            if point.place and self.workspace.margins.sign_rows(point.place).get(stage) in rows:
                return point
        return None

    def _new_breakpoint(self) -> Point:
        from gbetui.model.margins import Point

        return Point("", (self.explorer.stage, self.explorer.row), self.explorer.cursor_in_words())

    def _changing(self, old: Point | None, new: Point | None) -> DebugTask:
        positions = self._debug.positions_of(new) if new else ()

        def work(debuggee: Debuggee, control: RunControl) -> list[Point]:
            if new and new not in debuggee.points:
                debuggee.add(new, positions)
            if old and old != new:
                debuggee.remove(old)
            return [*debuggee.points]

        def show(points: list[Point]) -> None:
            self.workspace.points = points
            self._debug.show_points()
            self.tell(f"Set: {new.description}" if new else "Removed.")

        return DebugTask(work, show, moves=False)

    def action_breakpoint(self) -> None:
        if self._debug.positions_at_cursor():
            old = self._point_at_cursor()
            self._debug.submit(self._changing(old, None if old else self._new_breakpoint()))

    def action_condition(self) -> None:
        def make(text: str) -> DebugTask:
            point = new._replace(text=text)
            point.work_item  # noqa: B018 (it raises for a malformed one)
            return self._changing(old, point)

        if self._debug.positions_at_cursor():
            old = self._point_at_cursor()
            new = old or self._new_breakpoint()
            self._debug.submit(DebugTask(moves=False))
            self._ask_for_task("Break here if", _CONDITION_HINT, new.text, make)

    def action_watch(self) -> None:
        from gbetui.model.margins import Point

        def make(text: str) -> DebugTask:
            point = Point(text)
            is_set = point in self.workspace.points
            return self._changing(point, None) if is_set else self._changing(None, point)

        self._ask_for_task("Stop at a write to", _PLACE_HINT, self._selected_name, make)

    def action_remove_point(self, number: int) -> None:
        if self._debug.state:
            self._debug.submit(self._changing(self._debug.state.points[number], None))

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

        start = f"{self._selected_name} = " if self.selection else ""
        self._ask_for_task("Set", _EDIT_HINT, start, make)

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
            notice = "E runs the marked range; " + ("m clears it." if anchor else "m extends it.")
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

    # Who wrote this?

    @property
    def _selected_name(self) -> str:
        return self.selection[0] if self.selection else ""

    def action_who_wrote(self) -> None:
        def make(text: str) -> DebugTask:
            place = self.selection[1] if self.selection and text == self._selected_name else text
            return DebugTask(lambda each, control: each.session.who_wrote(place, control=control))

        self._ask_for_task("Who wrote", _PLACE_HINT, self._selected_name, make)

    # A click on a value

    def action_select_register(self, address: int, suffix: str) -> None:
        if self._debug.state:
            from gbetui.model.debug_state import register_choice

            self._select(*register_choice(self._debug.state, address, suffix))

    def action_select_memory(self, name: str, offset: int, size: int, suffix: str) -> None:
        if self._debug.state:
            from gbetui.model.debug_state import memory_choice

            self._select(*memory_choice(self._debug.state, name, offset, size, suffix))

    def _select(self, name: str, place: Place, value: str) -> None:
        self.selection = name, place
        keys = "& who wrote it   * watch it   _ edit it"
        self.tell(f"{name} = {value}   {keys}" if value else f"{name}   {keys}")

    def action_spell_out(self, text: str) -> str:
        return text
