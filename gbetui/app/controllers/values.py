"""The debugger's inspectors, and the user's choices of how they show values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.actions import SkipAction

from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.model.keys import keys_for
from gbetui.model.sheet import (
    DEBUGGER_INSPECTORS,
    DisplayOptions,
    Inspector,
    Sheet,
    Viewport,
    remark,
)
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from gbetui.model.debug_state import ValueHistory
    from gbetui.model.debuggee import Debuggee

_TYPES = {
    "": "the type of the value that lives there, or of the buffer",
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


class ValuesController(Controller):
    def __init__(self, context: Context, debug: DebugController) -> None:
        super().__init__(context)
        self.options = DisplayOptions()
        self._debug = debug
        debug.on_close.append(self.reset)

    def reset(self) -> None:
        self.options = DisplayOptions()

    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet | None:
        if state := self._debug.state:
            from gbetui.views.inspectors.debugger import state_sheet

            options = self.options._replace(has_colour=not self.screen.app.no_color)
            return state_sheet(inspector, state, self.explorer, options, viewport)
        if inspector not in DEBUGGER_INSPECTORS:
            return None
        if self._debug.is_open:
            return remark("The debugger is starting.")
        return remark(f"{keys_for('debug')} starts the debugger.")

    def action_inspect(self, name: str) -> None:
        """One of the debugger's inspectors starts it."""
        if Inspector[name] not in DEBUGGER_INSPECTORS or self._debug.is_open:
            raise SkipAction
        self._debug.submit(DebugTask())
        self.layout.toggle(Inspector[name])

    def _reveal_unless_shown(self, inspector: Inspector, other: Inspector) -> bool:
        """Whether neither was on screen."""
        if {inspector, other} & {*self.board.inspectors}:
            return False
        if not self._debug.is_open:
            self._debug.submit(DebugTask())
        self.layout.reveal(inspector)
        return True

    def action_choose_type(self) -> None:
        def choose(suffix: str) -> None:
            self._reveal_unless_shown(Inspector.VALUES, Inspector.MEMORY)
            self.options = self.options._replace(suffix=suffix)

        choices = [Choice(suffix, suffix or "auto", about) for suffix, about in _TYPES.items()]
        self.ask(Picker("Show bytes as", choices, self.options.suffix), choose)

    def action_look_at(self, name: str) -> None:
        """A value of the history, or a memory."""
        if Inspector.HISTORY in self.board.inspectors:
            self.options = self.options._replace(value=name)
        else:
            self.options = self.options._replace(memory=name)

    def action_look_further(self) -> None:
        state = self._debug.state
        options = self.options
        if self._reveal_unless_shown(Inspector.MEMORY, Inspector.HISTORY) or state is None:
            return
        from gbetui.views.inspectors.memory import memory_names, shown_memory

        names = memory_names(state)
        current = shown_memory(state, options.memory)
        if Inspector.HISTORY in self.board.inspectors:
            names = [*options.history.names] if options.history else []
            current = options.value
        if names:
            index = names.index(current) if current in names else 0
            self.action_look_at(names[(index + 1) % len(names)])

    # A history

    def action_history(self, name: str = "") -> None:
        def record(debuggee: Debuggee, control: RunControl) -> ValueHistory:
            return debuggee.history(debuggee.places_to_stop(stage, positions), where, control)

        def show(history: ValueHistory) -> None:
            self.options = self.options._replace(history=history, value=name or self.options.value)
            self.layout.reveal(Inspector.HISTORY)

        if positions := self._debug.positions_at_cursor():
            stage = self.explorer.stage
            where = self.explorer.cursor_in_words()
            self._debug.submit(DebugTask(record, show, moves=False))

    def action_visit(self, moment: int) -> None:
        def visit(debuggee: Debuggee, control: RunControl) -> None:
            session = debuggee.session
            item = session.work_item if session.work_item in items else items[0]
            session.go_to(moment, control=control)
            session.follow(item or (), control=control)

        items = self.options.history.work_items if self.options.history else ()
        debuggee = self._debug.debuggee
        if debuggee and debuggee.is_edited:
            self.tell(f"Your edits have changed the run since; {keys_for('restart')} drops them.")
        elif items:
            self._debug.submit(DebugTask(visit))
