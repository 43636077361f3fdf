"""The costs of the last run: bars in the margins, three inspectors, and jumps to hot rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from textual.actions import SkipAction

from backend.base.errors import Error
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.run import RunController
from gbetui.document.settings import Stage
from gbetui.model.keys import keys_for
from gbetui.model.sheet import PROFILE_INSPECTORS, Inspector, Sheet, Viewport, remark

if TYPE_CHECKING:
    from gbetui.model.cost_map import Baseline, CostMap
    from gbetui.model.explorer import Explorer
    from gbetui.run.profile.data import Profile


class _ProfiledRun(NamedTuple):
    """Without the buffers, which can be large."""

    explorer: Explorer
    profile: Profile
    launch: tuple[str, str]  # what was given, and what was inferred


class ProfileController(Controller):
    def __init__(self, context: Context, run: RunController, debug: DebugController) -> None:
        super().__init__(context)
        self._run = run
        self._debug = debug
        self._last: _ProfiledRun | None = None  # that finished. It outlasts a new build
        self._baseline: Baseline | None = None
        self._builds_since = 0
        self._awaits_hottest = False
        self._visited: tuple[Stage, range] | None = None  # the last hot row
        self._advice = -1  # the number of the last one that was visited
        self._shows_whole_timeline = False
        self.workspace.on_open.append(self._follow_build)

    def reset(self) -> None:
        self._awaits_hottest = False

    @property
    def _costs(self) -> CostMap | None:
        return self.workspace.margins.costs if self.workspace.explorer else None

    def _follow_build(self, explorer: Explorer) -> None:
        """While a profile is on screen, each new build runs at once."""
        self._builds_since += 1
        if self._last and not explorer.continues(self._last.explorer):
            self._last = None
            self._baseline = None
        if not self.layout.shows_profile:
            return
        if self._last and not self.obstacle():
            self._run.start()
        else:
            self.layout.inspector = None

    def show_result(self) -> None:
        from gbetui.model.cost_map import CostMap

        run = self.simulation.run
        profile = run.profile if run else None
        if run and profile and profile.estimate:
            launch = str(run.launch.given), str(run.launch.inferred)
            self._remember(_ProfiledRun(self.explorer, profile, launch))
        costs = CostMap(self.explorer, profile, self._baseline) if profile else None
        self.workspace.margins.set_costs(costs)
        self._visited = None
        self._advice = -1
        if self._awaits_hottest and costs and self.layout.shows_profile:
            self._go_to_hot_row(costs, 1)
        self._awaits_hottest = False

    def _remember(self, new: _ProfiledRun) -> None:
        """Running the same thing again keeps the baseline."""
        from gbetui.model.cost_map import Baseline

        old = self._last
        if old and (self._builds_since or old.launch != new.launch):
            self._baseline = Baseline(
                old.profile, old.explorer.document.sources, self._what_changed(old, new)
            )
        self._last = new
        self._builds_since = 0

    def _what_changed(self, old: _ProfiledRun, new: _ProfiledRun) -> str:
        if not self._builds_since:
            return "the last launch"
        is_saved = old.explorer.document.settings == new.explorer.document.settings
        words = "the last save" if is_saved else "the last build"
        words = words if self._builds_since == 1 else "the last run"
        return words if old.launch == new.launch else f"{words}, which had another launch"

    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet | None:
        if inspector not in PROFILE_INSPECTORS:
            return None
        if self.simulation.is_running or isinstance(self.simulation.outcome, Error):
            return self.simulation.sheet(viewport, is_whole=False)
        costs = self._costs
        run = self.simulation.run
        if costs is None or run is None:
            return remark(f"{keys_for('profile')} runs the kernel, and shows what it costs.")
        from gbetui.views.inspectors.access import access_sheet
        from gbetui.views.inspectors.profile import profile_sheet
        from gbetui.views.inspectors.timeline import timeline_sheet

        if inspector is Inspector.ACCESS:
            return access_sheet(costs, viewport)
        if inspector is Inspector.TIMELINE:
            return timeline_sheet(costs, viewport, self._shows_whole_timeline)
        return profile_sheet(costs, viewport, run)

    def _reveal(self) -> None:
        self.layout.zooms_inspector = False
        self.workspace.margins.shows_counts = True
        if not self.layout.shows_profile:
            self._visited = None
            self.layout.reveal(Inspector.PROFILE)

    def action_search_again(self, direction: int) -> None:
        """After a run, and with no search, the keys for the next match go by the hot rows."""
        is_stepping = self._debug.is_open and not self.layout.shows_profile
        if self._costs is None or self.workspace.pattern or is_stepping:
            raise SkipAction
        self._reveal()
        self._go_to_hot_row(self._costs, direction)

    def action_profile(self) -> str | None:
        self.workspace.pattern = None
        if self._costs and self.simulation.run:
            self._visited = None
            self._reveal()
            self._go_to_hot_row(self._costs, 1)
            return None
        if self._debug.is_open:
            return f"A profile needs a whole run; {keys_for('debug')} leaves the debugger."
        if obstacle := self.obstacle():
            return obstacle
        if not self.simulation.is_running:
            self._run.start()
        self._reveal()
        self._awaits_hottest = True
        return None

    def _go_to_hot_row(self, costs: CostMap, direction: int) -> None:
        """The hottest; or from the one that was visited last, its neighbour in the ranking."""
        stage = costs.ranked_stage
        ranking = [*costs.ranking(stage)]
        if not ranking:
            return
        rank = 0
        if costs.cursor == self._visited and stage is costs.explorer.stage:
            rank = (ranking.index(self._visited[1]) + direction) % len(ranking)
        self.explorer.move_to(stage, ranking[rank].start)
        self._visited = costs.cursor
        self.explorer.prefer(self.workspace.margins.costliest_rows())

    def action_next_advice(self) -> str | None:
        if self._costs is None:
            return f"Advice needs a run, which {keys_for('profile')} starts."
        if not (advice := self._costs.profile.advice):
            return "The counts support no advice."
        self._reveal()
        self.action_advice((self._advice + 1) % len(advice))
        return advice[self._advice].message

    def action_advice(self, number: int) -> None:
        """To its instruction. From Source, the cursor stays there, on the instruction's line."""
        if self._costs and number < len(self._costs.profile.advice):
            self._advice = number
            self.action_costly_instruction(self._costs.profile.advice[number].instruction)

    def action_costly_instruction(self, position: int) -> None:
        explorer = self.explorer
        was_in_source = explorer.stage is Stage.SOURCE
        self.layout.zooms_inspector = False
        costs = self._costs
        if costs and was_in_source and (rows := costs.rows_of(position, Stage.SOURCE)):
            explorer.prefer({Stage.REGS: costs.rows_of(position, Stage.REGS)})
            explorer.move_to(Stage.SOURCE, rows[0])
        else:
            explorer.go_to_instruction(position)

    def action_zoom_timeline(self) -> None:
        is_shown = Inspector.TIMELINE in self.board.inspectors
        self._shows_whole_timeline = not (is_shown and self._shows_whole_timeline)
        if not is_shown:
            self.layout.reveal(Inspector.TIMELINE)
