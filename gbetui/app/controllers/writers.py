"""Who wrote this value? From a list of values, or a click on one, to its writer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.document.settings import Stage
from gbetui.model.keys import keys_for
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from gbetui.debug.records import Place
    from gbetui.model.debuggee import Debuggee
    from gbetui.model.written import WrittenValue

_TITLE = "Go back to who wrote"
_HINT = "a variable, an element or a register: sum, out[3], p[3].mass, r12, r12.3:f"
_CLICKED = "the value that you clicked"
_ANOTHER = Choice("[", "Another…", "type a variable, an element or a register")


class WritersController(Controller):
    def __init__(self, context: Context, debug: DebugController) -> None:
        super().__init__(context)
        self._debug = debug
        self._selection: tuple[str, Place] | None = None  # the value last clicked, and its name
        debug.on_close.append(self.reset)

    def reset(self) -> None:
        self._selection = None

    @property
    def selected_name(self) -> str:
        return self._selection[0] if self._selection else ""

    async def action_who_wrote(self) -> None:
        from gbetui.model.written import WrittenValue, offers_at

        await self.jobs.finished("debug")  # the list is of the values after the keys before
        state = self._debug.state
        if state is None:
            return
        rows = self.workspace.margins.counter.get(Stage.SOURCE)
        line = self.explorer.listings[Stage.SOURCE].text(rows[0]) if rows else ""
        clicked = [WrittenValue(self.selected_name, _CLICKED)] if self._selection else []
        self._choose([*clicked, *offers_at(state, line)], self._from_here)

    async def action_debug_writer(self) -> str | None:
        """Outside the debugger, from the result of a run."""
        if self._debug.is_open:
            await self.action_who_wrote()
            return None
        await self.jobs.finished("run")
        return self.action_debug_element()

    def action_debug_element(self, name: str = "") -> str | None:
        from gbetui.model.written import WrittenValue, offers_after

        run = self.simulation.run
        if run is None:
            return f"{keys_for('run')} runs the kernel. Then you can go back to who wrote a result."
        clicked = [WrittenValue(name, _CLICKED)] if name else []
        self._choose([*clicked, *offers_after(run, self.unit.build.parameters)], self._from_end)
        return None

    def _choose(self, offers: Iterable[WrittenValue], task_for: Callable[[str], DebugTask]) -> None:
        def chosen(name: str) -> None:
            if name.endswith("["):
                start = "" if name == _ANOTHER.value else name
                self._debug.ask_for_task(_TITLE, _HINT, start, task_for)
            else:
                self._debug.submit(task_for(name))

        choices: dict[str, Choice] = {}
        for name, about in offers:
            choices.setdefault(name, Choice(name, name + "…]" * name.endswith("["), about))
        self.ask(Picker(_TITLE, [*choices.values(), _ANOTHER]), chosen)

    def _from_here(self, name: str) -> DebugTask:
        def work(debuggee: Debuggee, control: RunControl) -> None:
            try:
                debuggee.session.who_wrote(name, control=control)
            except Error:  # a few memories, such as printf's buffer, have no name to parse
                if selection is None or name != selection[0]:
                    raise
                debuggee.session.who_wrote(selection[1], control=control)

        selection = self._selection
        return DebugTask(work, lambda _: self.reset())

    def _from_end(self, name: str) -> DebugTask:
        return DebugTask(
            lambda debuggee, control: debuggee.go_to_last_write(name, control), is_of_run=True
        )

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
        self._selection = name, place
        calls = {"who_wrote": "who wrote it", "watch": "watch it", "edit": "edit it"}
        keys = "   ".join(f"{keys_for(call)}: {words}" for call, words in calls.items())
        self.tell(f"{name} = {value}   {keys}" if value else f"{name}   {keys}")

    def action_spell_out(self, text: str) -> str:
        return text
