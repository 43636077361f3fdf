"""A stepper that asks questions of the run: points, edits and writers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.debugger import Command
from gbetui.app.stepper import Stepper
from gbetui.document.stages import Stage
from gbetui.model.margins import Point
from gbetui.run.request import Request
from gbetui.views.prompt import Prompt

if TYPE_CHECKING:
    from gbetui.app.probe import Probe
    from gbetui.debug.sights import Place
    from gbetui.run.result import Result

_PLACE_HINT = "an element or register bytes: out[3], r12, r12.3:f"
_CONDITION_HINT = "a value, a work-item or both: n == 5, src0 > 3, out[3] != 0, @7, @7 n < 2"
_EDIT_HINT = "r12:f = 1,2,3   r12.4:d = 7   f0.0 = 0xFF   mask = 0x0F   out[3] = 1"


class Prober(Stepper):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.selection: tuple[str, Place] | None = None  # the value last clicked, and its name
        self._anchor: range | None = None  # the first end of a range that is being marked

    def close_debugger(self) -> None:
        super().close_debugger()
        self.selection = self._anchor = None

    def ask(
        self, title: str, hint: str, text: str, make: Callable[[str], Command], problem: str = ""
    ) -> None:
        """Only the session can judge the text. If it objects, the prompt returns and says why."""

        def perform(answer: str | None) -> None:
            def again(error: Error) -> None:
                self.ask(title, hint, answer or "", make, error.message)

            if answer and answer.strip():
                self.command(make(answer.strip())._replace(otherwise=again))

        self.app.push_screen(Prompt(title, hint, text, make, problem), perform)

    # Breakpoints and watchpoints

    def _point_at_cursor(self) -> Point | None:
        """A breakpoint that shows on the cursor's row, wherever it was set."""
        assert self.explorer
        stage = self.explorer.stage
        rows = self.explorer.listings[stage].fold_at(self.explorer.row)
        for point in self.points:
            if point.place and self.margins.sign_rows(point.place).get(stage) in rows:
                return point
        return None

    def _new_breakpoint(self) -> Point:
        assert self.explorer
        return Point("", (self.explorer.stage, self.explorer.row), self.explorer.cursor_in_words())

    def _changing(self, old: Point | None, new: Point | None) -> Command:
        positions = self.positions_of(new) if new else ()

        def work(probe: Probe, control: RunControl) -> list[Point]:
            if new and new not in probe.points:
                probe.add(new, positions)
            if old and old != new:
                probe.remove(old)
            return [*probe.points]

        def show(points: list[Point]) -> None:
            self.points = points
            self.show_points()
            self.notice = f"Set: {new.description}" if new else "Removed."

        return Command(work, show, moves=False)

    def action_breakpoint(self) -> None:
        if self.positions_at_cursor():
            old = self._point_at_cursor()
            self.command(self._changing(old, None if old else self._new_breakpoint()))

    def action_condition(self) -> None:
        def make(text: str) -> Command:
            point = new._replace(text=text)
            point.work_item  # noqa: B018 (it raises for a malformed one)
            return self._changing(old, point)

        if self.positions_at_cursor():
            old = self._point_at_cursor()
            new = old or self._new_breakpoint()
            self.stay()
            self.ask("Break here if", _CONDITION_HINT, new.text, make)

    def action_watch(self) -> None:
        def make(text: str) -> Command:
            point = Point(text)
            return (
                self._changing(point, None) if point in self.points else self._changing(None, point)
            )

        self.ask("Stop at a write to", _PLACE_HINT, self._selected_name, make)

    def action_remove_point(self, number: int) -> None:
        if self.scene:
            self.command(self._changing(self.scene.points[number], None))

    def action_remove_points(self) -> None:
        for point in [*self.points]:
            self.command(self._changing(point, None))

    def stay(self) -> None:
        """Show the debugger, and leave the cursor where it is."""
        self.command(Command(lambda probe, control: None, moves=False))

    # Edits, and running a range

    def action_edit(self) -> None:
        def make(text: str) -> Command:
            name, _, value = (part.strip() for part in text.partition("="))
            if not name or not value:
                raise ValueError("write NAME = VALUE, such as r12:f = 1,2,3")

            def write(probe: Probe, control: RunControl) -> None:
                probe.session.write(name, value)
                probe.is_edited = True

            return Command(write, moves=False)

        self.ask("Set", _EDIT_HINT, self._selected_name and f"{self._selected_name} = ", make)

    def action_mark(self) -> None:
        """The first press marks a row, the second reaches from there to here, the third clears."""
        margins = self.margins
        if margins.marked and self._anchor is None:
            margins.marked = range(0)
            notice = "The mark is cleared."
        elif positions := self.positions_at_cursor():
            here = range(min(positions), max(positions) + 1)
            anchor = self._anchor
            other = anchor or here
            self._anchor = None if anchor else here
            margins.marked = range(min(here.start, other.start), max(here.stop, other.stop))
            notice = "E runs the marked range; " + ("m clears it." if anchor else "m extends it.")
        else:
            return
        self.command(Command(lambda *_: notice, self.notify_of, moves=False))

    def notify_of(self, notice: str) -> None:
        self.notice = notice

    def action_run_marked(self) -> None:
        def run(probe: Probe, control: RunControl) -> None:
            probe.is_edited = True
            probe.session.run_range(min(positions), max(positions), control=control)

        if positions := self.margins.marked or self.positions_at_cursor():
            self._anchor = None
            self.command(Command(run))

    # Who wrote this?

    @property
    def _selected_name(self) -> str:
        return self.selection[0] if self.selection else ""

    def action_who_wrote(self) -> None:
        def make(text: str) -> Command:
            place = self.selection[1] if self.selection and text == self._selected_name else text
            return Command(lambda probe, control: probe.session.who_wrote(place, control=control))

        self.ask("Who wrote", _PLACE_HINT, self._selected_name, make)

    def debug_writer(self, run: Result, buffer_name: str, byte_offset: int, size: int) -> None:
        """Open the debugger at the last write of those bytes in that run."""

        def find(probe: Probe, control: RunControl) -> None:
            from gbetui.debug.sights import Place

            probe.run_to_end(control)
            if not control.stop_requested:
                probe.session.who_wrote(Place(buffer_name, byte_offset, size), control=control)

        self.open_debugger(Stage.REGS, run)
        self.command(Command(find))
