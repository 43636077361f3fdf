"""A runner that bisects its kernel's passes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from gbetui.app.runner import Runner
from gbetui.app.viewer import on_explorer

if TYPE_CHECKING:
    from backend.diagnose.verdict import Cited
    from gbetui.model.bisection import Bisection
    from gbetui.model.explorer import Explorer


class Bisector(Runner):
    bisection: Bisection | None = None  # the last one of the kernel that is shown

    def forget(self) -> None:
        self.bisection = None
        super().forget()

    @on_explorer
    def action_bisect(self, explorer: Explorer) -> str | None:
        if (obstacle := self.obstacle()) or explorer.unit is None:
            return obstacle
        if not explorer.is_compiled:
            return "Only a kernel that is compiled here has passes to bisect."
        from gbetui.app.screens.bisect import BisectScreen

        keep = partial(setattr, self, "bisection")
        request = self.simulation.request
        screen = BisectScreen(explorer.document, explorer.unit, request, keep, self._go_to_cited)
        self.app.push_screen(screen)
        return None

    @on_explorer
    def _go_to_cited(self, explorer: Explorer, bisection: Bisection, cited: Cited) -> str:
        from gbetui.model.bisection import row_of

        if explorer.unit is not bisection.unit:
            return "The kernel has changed since it was bisected."
        if (place := row_of(explorer, bisection.unit.build, cited)) is None:
            return "No stage shows that instruction any more."
        self.window.hidden.discard(place[0])
        self.window.zooms_inspector = False
        explorer.unfold_to(*place)
        return bisection.reminder(cited)
