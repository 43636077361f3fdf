"""What every controller is given."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from textual.actions import SkipAction

from gbetui.app.board import Board
from gbetui.app.dispatcher import CommandScreen
from gbetui.app.runs import Simulation
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.workspace import PaneLayout, Workspace

if TYPE_CHECKING:
    from gbetui.document.model import Unit
    from gbetui.model.explorer import Explorer


class Context(NamedTuple):
    screen: CommandScreen
    workspace: Workspace
    board: Board
    simulation: Simulation


class Controller:
    """Its commands are its `action_` methods, and its inspectors are those that `sheet` draws."""

    def __init__(self, context: Context) -> None:
        self.screen = context.screen
        self.jobs = context.screen.jobs
        self.ask = context.screen.ask
        self.tell = context.screen.tell
        self.workspace = context.workspace
        self.board = context.board
        self.simulation = context.simulation
        self.workspace.on_close.append(self.reset)

    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet | None:
        """None leaves the inspector to a later controller."""
        return None

    def reset(self) -> None:
        """Drop all that belongs to the kernel on screen, which is about to be replaced."""

    @property
    def explorer(self) -> Explorer:
        """Until a file is open, a command that asks for this does nothing."""
        if self.workspace.explorer is None:
            raise SkipAction
        return self.workspace.explorer

    @property
    def unit(self) -> Unit:
        """For use where there is no `obstacle`."""
        assert self.explorer.unit
        return self.explorer.unit

    @property
    def layout(self) -> PaneLayout:
        return self.workspace.layout

    def obstacle(self) -> str | None:
        """Why nothing can run now."""
        is_whole = self.explorer.unit and not self.explorer.error
        if self.jobs.is_running("open"):
            return "The kernel is still being compiled."
        if self.workspace.shows_checked_build:
            return "This is the build for checks; d returns to the usual code."
        return None if is_whole else "There is no code to run."
