"""Going to a finding, and stopping at each on the way through a run."""

from collections.abc import Iterable, Sequence

from backend.base.errors import Error, Finding
from backend.sim.control import BARRIER_DIVERGENCE, RunControl
from backend.sim.layout import Status
from backend.sim.machine import Machine
from backend.sim.reports import RunFinding, findings_of
from backend.sim.stepping.timeline import Hit, Trap
from gbetui.debug.following import Follower
from gbetui.debug.paused import PausedRun
from gbetui.debug.records import Stop


class FindingStops:
    """A fault stops a run once: before the instruction of its first occurrence."""

    def __init__(self, run: PausedRun, follower: Follower) -> None:
        self._run = run
        self._follower = follower
        self._timeline = run.timeline
        self._expected: list[RunFinding] = []  # from a whole run, which may have had more checks
        self._reported = 0  # the moment of the last stop at a finding, until the run leaves it

    def expect(self, findings: Iterable[Finding]) -> None:
        own = (each for each in findings if isinstance(each, RunFinding))
        self._expected = [each for each in own if self._has_moment(each)]

    def after_move(self) -> None:
        if self._run.machine.moment != self._reported:
            self._reported = 0

    def next_stop(self, traps: Sequence[Trap], control: RunControl | None) -> Hit | Stop | None:
        """Runs to the next hit of a trap, or to the next finding if that comes first."""
        machine = self._run.machine
        first = machine.moment + bool(self._reported)
        control = control or RunControl()
        due = [each.moment or 0 for each in self._known() if (each.moment or 0) >= first]
        watch = _UntilFinding(control, machine, first, min(due, default=None))
        hit = self._timeline.next_hit(traps, watch)
        last = machine.moment
        found = [each for each in self._known() if first <= (each.moment or 0) <= last]
        # At a trap, an instruction's own finding comes second: it has not run yet.
        found = [each for each in found if not (hit and each.moment == hit.moment)]
        if not found or control.stop_requested:
            return hit
        return self._stop_at(found, min(each.moment or 0 for each in found), control)

    def previous_stop(self, traps: Sequence[Trap], control: RunControl | None) -> Hit | Stop | None:
        now = self._run.machine.moment
        found = [each for each in self._known() if (each.moment or 0) < now]
        latest = max((each.moment or 0 for each in found), default=0)
        hit = self._timeline.previous_hit(traps, control) if traps else None
        is_stopped = bool(traps) and self._timeline.status is Status.RUNNING
        if is_stopped or not found or (hit and hit.moment > latest):
            return hit
        return self._stop_at(found, latest, control)

    def go_to(self, finding: Finding, control: RunControl | None) -> Stop:
        if not isinstance(finding, RunFinding) or finding.work_item is None:
            raise Error("that finding does not belong to a moment of a run")
        follower = self._follower
        group, thread, channel = self._run.locate(finding.work_item)
        if self._has_moment(finding):
            stop = self._stop_at([finding], finding.moment or 0, control)
            position = follower.position
            here = None if position is None else self._run.instructions[position].origin.location
            # A barrier's finding names the barrier, while its moment may be another instruction's.
            is_there = here == finding.location or finding.rule == BARRIER_DIVERGENCE
            if stop.finding is None or (follower.group == group and is_there):
                return stop
        # The optimised code may not have the fault, or even its line.
        where = self._run.seek_line(finding.location, group, thread, channel, control)
        if where is None:
            return follower.end()
        follower.follow(group, thread, channel)
        source = "the unoptimised build" if finding.is_unoptimised else "another build or launch"
        return Stop("finding", f"{finding.message}. Only {source} shows it; {where}", None, finding)

    def _has_moment(self, finding: RunFinding) -> bool:
        """In this build's run."""
        interface = self._run.code.executable.interface
        is_strict = bool(interface and interface.tags_pointers)
        return finding.moment is not None and finding.is_unoptimised == is_strict

    def _known(self) -> list[RunFinding]:
        """After an edit, the run is no longer the one that the expected findings came from."""
        edited = min((edit.moment for edit in self._timeline.edits), default=None)
        expected = [f for f in self._expected if edited is None or (f.moment or 0) < edited]
        covered = {(each.rule, each.moment) for each in expected}
        own = (each for each in findings_of(self._run.machine) if each.moment is not None)
        return [*expected, *(each for each in own if (each.rule, each.moment) not in covered)]

    def _stop_at(self, known: list[RunFinding], moment: int, control: RunControl | None) -> Stop:
        follower = self._follower
        findings = [each for each in known if each.moment == moment]
        self._timeline.seek(moment, control)
        follower.follow_running()
        if interruption := follower.interruption():
            return interruption
        group, thread, channel = self._run.locate(findings[0].work_item or ())
        if follower.group == group and self._run.position_of(thread) is not None:
            follower.follow(group, thread, channel)
        self._reported = moment
        message = "; ".join(each.message for each in findings)
        return Stop("finding", message, None, findings[0], tuple(findings))


class _UntilFinding(RunControl):
    """Ends a move soon after it has passed a finding. The move then goes back to that."""

    def __init__(self, user: RunControl, machine: Machine, first: int, due: int | None) -> None:
        super().__init__()
        self._user = user
        self._machine = machine
        self._first = first  # of the moments that count
        self._due = due  # the moment of the next finding that is known already
        self._fault_count = len(machine.faults)

    @property
    def stop_requested(self) -> bool:
        machine = self._machine
        if self._user.stop_requested or (self._due is not None and machine.moment > self._due):
            return True
        if len(machine.faults) == self._fault_count:
            return False
        if any((each.moment or 0) >= self._first for each in findings_of(machine)):
            return True
        self._fault_count = len(machine.faults)  # they belong to an earlier finding
        return False

    def report(self, share: float) -> None:
        self._user.report(share)
