"""A prober that shows the state of the run, and takes the user's choices of how to see it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from backend.sim.control import RunControl
from gbetui.app.debugger import Command
from gbetui.app.prober import Prober
from gbetui.model.sheet import (
    DEBUGGER_INSPECTORS,
    DisplayOptions,
    Inspector,
    Sheet,
    Viewport,
    remark,
)
from gbetui.run.request import Request
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from gbetui.app.probe import Probe
    from gbetui.debug.sights import Place
    from gbetui.model.debug_state import ValueHistory

_TYPES = {
    "": "as used: the type of the value that lives there, or of the buffer",
    "hex": "dwords in hexadecimal",
    "f": "float",
    "d": "int",
    "ud": "uint",
    "w": "short",
    "uw": "ushort",
    "b": "char",
    "ub": "uchar",
    "q": "long",
    "uq": "ulong",
    "hf": "half",
    "df": "double",
}


class Watcher(Prober):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.look = DisplayOptions()

    def close_debugger(self) -> None:
        super().close_debugger()
        self.look = DisplayOptions()

    def inspected(self) -> object:
        if self.scene is None:
            return super().inspected()
        return super().inspected(), self.scene, self.look

    def sheet(self, inspector: Inspector, room: Viewport) -> Sheet:
        if self.scene and self.explorer:
            from gbetui.views.inspectors.debugger import state_sheet

            look = self.look._replace(has_colour=not self.app.no_color)
            if sheet := state_sheet(inspector, self.scene, self.explorer, look, room):
                return sheet
        elif inspector in DEBUGGER_INSPECTORS:
            return remark(
                "The debugger is starting." if self.debugger else "d starts the debugger."
            )
        return super().sheet(inspector, room)

    def action_inspect(self, name: str) -> None:
        if Inspector[name] in DEBUGGER_INSPECTORS and self.debugger is None:
            self.action_debug()
        super().action_inspect(name)

    def _choose(self, look: DisplayOptions) -> None:
        self.look = look
        self.draw()

    def action_choose_type(self) -> None:
        def choose(suffix: str | None) -> None:
            if suffix is not None:
                if not {Inspector.VALUES, Inspector.MEMORY} & {*self.board.inspectors}:
                    self.action_inspect(Inspector.VALUES.name)
                self._choose(self.look._replace(suffix=suffix))

        choices = [Choice(suffix, suffix or "auto", about) for suffix, about in _TYPES.items()]
        self.app.push_screen(Picker("Show bytes as", choices, self.look.suffix), choose)

    def action_look_at(self, name: str) -> None:
        """A value of the history, or a memory."""
        if Inspector.HISTORY in self.board.inspectors:
            self._choose(self.look._replace(value=name))
        else:
            self._choose(self.look._replace(memory=name))

    def action_look_further(self) -> None:
        scene = self.scene
        look = self.look
        if scene is None or not {Inspector.HISTORY, Inspector.MEMORY} & {*self.board.inspectors}:
            self.action_inspect(Inspector.MEMORY.name)
            return
        from gbetui.views.inspectors.memory import memory_names, shown_memory

        names = memory_names(scene)
        current = shown_memory(scene, look.memory)
        if Inspector.HISTORY in self.board.inspectors:
            names = [*look.history.names] if look.history else []
            current = look.value
        if names:
            index = names.index(current) if current in names else 0
            self.action_look_at(names[(index + 1) % len(names)])

    # A history

    def action_history(self, name: str = "") -> None:
        def record(probe: Probe, control: RunControl) -> ValueHistory:
            from gbetui.app.recording import record

            return record(probe, positions, where, control)

        def show(history: ValueHistory) -> None:
            self.look = self.look._replace(history=history, value=name or self.look.value)
            self.window.inspector = Inspector.HISTORY
            self.window.zooms_stage = False

        if (positions := self.positions_at_cursor()) and self.explorer:
            where = self.explorer.cursor_in_words()
            self.command(Command(record, show, moves=False))

    def action_visit(self, moment: int) -> None:
        def visit(probe: Probe, control: RunControl) -> None:
            session = probe.session
            item = session.work_item if session.work_item in items else items[0]
            session.go_to(moment, control=control)
            session.follow(item or (), control=control)

        items = self.look.history.work_items if self.look.history else ()
        probe = self.debugger and self.debugger.probe
        if probe and probe.is_edited:
            self.notice = "Your edits have changed the run since; 0 drops them."
            self.draw()
        elif items:
            self.command(Command(visit))

    # A click on a value

    def action_select_register(self, address: int, suffix: str) -> None:
        if self.scene:
            from gbetui.model.debug_state import register_choice

            self._select(*register_choice(self.scene, address, suffix))

    def action_select_memory(self, name: str, offset: int, size: int, suffix: str) -> None:
        if self.scene:
            from gbetui.model.debug_state import memory_choice

            self._select(*memory_choice(self.scene, name, offset, size, suffix))

    def _select(self, name: str, place: Place, value: str) -> None:
        self.selection = name, place
        keys = "& who wrote it   * watch it   _ edit it"
        self.action_spell_out(f"{name}{value and ' = '}{value}   {keys}")

    def action_spell_out(self, text: str) -> None:
        self.notice = text
        self.draw_bottom_bar()
