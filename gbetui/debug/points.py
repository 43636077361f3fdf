"""Breakpoints and watchpoints: each becomes a trap in the timeline."""

import numpy as np

from backend.sim.layout import ALL_CHANNELS
from backend.sim.observer_layout import ANY, TrapKind
from backend.sim.stepping.timeline import Hit, Trap
from gbetui.debug.conditions import BreakCondition
from gbetui.debug.following import Follower
from gbetui.debug.paused import PausedRun, Positions
from gbetui.debug.records import Breakpoint, Place, Stop, Watchpoint, WorkItem


class Points:
    def __init__(self, run: PausedRun, follower: Follower) -> None:
        self._run = run
        self._follower = follower
        self._conditions: dict[Trap, BreakCondition] = {}
        self.traps: dict[Breakpoint | Watchpoint, Trap] = {}

    def add_breakpoint(
        self,
        positions: Positions | None,
        line: int | None,
        work_item: int | WorkItem | None,
        text: str,
    ) -> Breakpoint:
        run = self._run
        chosen = run.chosen_positions(positions, line)
        members = run.joined_members(chosen)
        stops = tuple(np.flatnonzero(members & ~np.roll(members, 1)).tolist())
        group = ANY
        thread = ANY
        channels = ALL_CHANNELS
        item = None
        if work_item is not None:
            group, thread, channel = run.locate(work_item)
            channels = 1 << channel
            item = tuple(np.ravel(work_item).tolist())
        condition = BreakCondition(run, text, stops) if text.strip() else None

        def passing(active: int) -> int:
            assert condition
            return condition.test(run.running_thread, active)[0]

        test = passing if condition else None
        trap = Trap(TrapKind.POSITIONS, group, thread, channels, members=members, test=test)
        point = Breakpoint(chosen, line, item, text.strip(), stops)
        self.traps[point] = trap
        if condition:
            self._conditions[trap] = condition
        return point

    def add_watchpoint(self, place: str | Place) -> Watchpoint:
        places = self._run.places
        follower = self._follower
        point = Watchpoint(places.name_of(place), places.parse(place).place)
        self.traps[point] = self._run.write_trap(point.place, follower.thread, follower.channel)
        return point

    def stop_at(self, hit: Hit) -> Stop | None:
        """Follows the work-item that has met a point. None if the trap is no point's."""
        point = next((point for point, trap in self.traps.items() if trap is hit.trap), None)
        if point is None:
            return None
        self._follower.follow_thread(hit.thread, hit.channels)
        who = self._follower.who
        if isinstance(point, Watchpoint):
            return Stop("watchpoint", f"{who} is about to write {point.name}", point)
        because = ""
        if condition := self._conditions.get(hit.trap):
            _, problem = condition.test(hit.thread, 1 << self._follower.channel)
            because = (
                f", whose condition has no answer: {problem}"
                if problem
                else f", with {point.condition}"
            )
        return Stop("breakpoint", f"{who} is at a breakpoint{because}", point)
