"""Going from the main screen to any mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.lesson import LessonController
from gbetui.app.top_line import Mode

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_CALLS = {
    Mode.DEBUG: "debug",
    Mode.PASSES: "passes",
    Mode.COMPARE: "compare",
    Mode.PLAYGROUND: "playground",
    Mode.LEARN: "lessons",
}
_WITHOUT_A_FILE = (Mode.PLAYGROUND, Mode.LEARN)


class ModesController(Controller):
    def __init__(
        self,
        context: Context,
        debug: DebugController,
        lesson: LessonController,
        is_opening: Callable[[], bool],
    ) -> None:
        super().__init__(context)
        self._debug = debug
        self._lesson = lesson
        self._is_opening = is_opening
        self._awaited: Mode | None = None  # chosen before the first file was compiled
        self.workspace.on_open.append(self._enter_awaited)

    @property
    def current(self) -> Mode | None:
        if self._debug.is_open:
            return Mode.DEBUG
        if self._lesson.progress:
            return Mode.LEARN
        return Mode.INSPECT if self.workspace.explorer or self._is_opening() else None

    async def action_enter_mode(self, name: str) -> str | None:
        mode = Mode[name]
        if self.workspace.explorer is None:
            if self._is_opening():
                self._awaited = mode
                return None
            if mode not in _WITHOUT_A_FILE:
                return f"{mode.value} needs a kernel. Open a file or a sample first."
        if mode in (Mode.INSPECT, Mode.LEARN):
            self._debug.close()
        if mode is Mode.INSPECT:
            self._lesson.action_leave_lesson()
        if mode is not self.current:
            await self.screen.app.run_action(_CALLS[mode], self.screen)
        return None

    def _enter_awaited(self, _: Explorer) -> None:
        if self._awaited:
            call = f"enter_mode({self._awaited.name!r})"
            self.screen.call_later(self.screen.app.run_action, call, self.screen)
        self._awaited = None
