"""The start screen: where to begin, and the files that were open last."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from textual.actions import SkipAction

from gbetui.app.controllers.base import Context, Controller
from gbetui.app.dispatcher import Hint
from gbetui.model.preferences import Preferences
from gbetui.views.start import StartEntry, StartPage

_TASKS = (
    StartEntry("Learn", "Short lessons on lanes, regions, sends and more", "lessons"),
    StartEntry("Open file", "OpenCL C, LLVM IR, GBE IR, Gen assembly or a binary", "open_path"),
    StartEntry("Samples", "Small kernels to look into, run and debug", "pick_sample"),
    StartEntry("Playground", "Type Gen assembly, and see its regions at once", "playground"),
)
_HINTS = (Hint("move(1)", "move", "↑↓"), Hint("fold", "choose"))


class StartController(Controller):
    def __init__(
        self, context: Context, preferences: Preferences, is_opening: Callable[[], bool]
    ) -> None:
        super().__init__(context)
        self.page = StartPage()
        self.page.display = False
        self._preferences = preferences
        self._is_opening = is_opening
        self._entries: list[StartEntry] = []
        self._cursor = 0

    @property
    def is_shown(self) -> bool:
        return self.workspace.explorer is None and not self._is_opening()

    def draw(self) -> None:
        self.page.display = self.is_shown
        self.board.display = not self.is_shown
        if self.is_shown:
            recent = [*map(_entry_of, self._preferences.recent_files)]
            self._entries = [*_TASKS, *recent]
            self._cursor = max(min(self._cursor, len(self._entries) - 1), 0)
            self.page.show(_TASKS, recent, self._cursor)

    def hints(self) -> list[Hint]:
        return [*_HINTS] if self.is_shown else []

    def action_move(self, rows: int) -> None:
        if not self.is_shown:
            raise SkipAction
        self._cursor += rows

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * len(self._entries))

    action_page = action_edge

    async def action_fold(self) -> None:
        """The enter key."""
        if not (self.is_shown and self._entries):
            raise SkipAction
        await self.screen.app.run_action(self._entries[self._cursor].call, self.screen)


def _entry_of(file: str) -> StartEntry:
    path = Path(file)
    folder = path.parent
    with suppress(ValueError, RuntimeError):  # it lies elsewhere, or there is no home
        folder = "~" / folder.relative_to(Path.home())
    return StartEntry(path.name, str(folder), f"open_file({file!r})")
