"""Going back to the instruction that last wrote a place or a source variable."""

from backend.base.errors import Error
from backend.ir.values import Register
from backend.sim.control import RunControl
from backend.sim.layout import Status
from backend.sim.observer_layout import TrapKind
from backend.variables.notes import POINTS_TO_START
from backend.variables.variable import SourceVariable, storages_of
from gbetui.debug.edits import last_edit
from gbetui.debug.following import Follower
from gbetui.debug.paused import PausedRun
from gbetui.debug.records import PRIVATE_MEMORY, Place, Stop
from gbetui.debug.scope import Scope, element_number, split

_MAX_COPIES = 64  # that are followed back to the instruction which computed the value


class Writers:
    def __init__(self, run: PausedRun, follower: Follower) -> None:
        self._run = run
        self._follower = follower
        self._timeline = run.timeline

    def go_back(self, place: str | Place, control: RunControl | None) -> Stop:
        """A source variable hides a register of its name. A pointer's name means its buffer."""
        position = self._follower.position
        name = self._run.places.name_of(place)
        if isinstance(place, str) and position is not None and ":" not in name:
            scope = Scope(self._run, self._follower.thread, position)
            found = None if self._run.places.is_global_name(name) else scope.variable(*split(name))
            if found and not found[0].note.startswith(POINTS_TO_START):
                number = element_number(*found) if found[1] else None
                return self._to_variable(name, found[0], number, control)
        return self._to_place(name, self._run.places.parse(place).place, control)

    def _to_place(self, name: str, place: Place, control: RunControl | None) -> Stop:
        follower = self._follower
        timeline = self._timeline
        trap = self._run.write_trap(place, follower.thread, follower.channel)
        origin = self._run.machine.moment
        edited = last_edit(self._run, trap)
        hit = timeline.previous_hit([trap], control, first_group=max(trap.group, 0))
        if hit and hit.moment >= (edited or 0):
            follower.follow_thread(hit.thread, hit.channels)
            return Stop("writer", f"{follower.who} writes {name} here")
        if timeline.status is not Status.RUNNING:
            timeline.seek(origin if edited is None else edited, control)
        if edited is not None:
            return follower.interruption() or Stop("writer", f"{name} was edited here")
        message = f"no instruction has written {name} yet"
        return follower.interruption() or Stop("no writer", message)

    def _to_variable(
        self, name: str, variable: SourceVariable, number: int | None, control: RunControl | None
    ) -> Stop:
        follower = self._follower
        if not variable.dtype:
            raise Error(f"{name} has no value to go back from: it is {variable.note}")
        if not self._run.mask_of(follower.thread) >> follower.channel & 1:
            raise Error(f"{follower.who} does not run this instruction, so it has no {name} here")
        if variable.private_offset is not None:
            return self._to_place(name, self._private_place(variable, number), control)
        elements = variable.elements if number is None else variable.elements[number : number + 1]
        holders = {each.holder for each in storages_of(elements) if each.holder}
        if not holders:
            return Stop("no writer", f"no instruction writes {name}: here it is a constant")
        if not self._to_holders(holders, control):
            message = f"no instruction writes {name}: it follows from what the thread starts with"
            return follower.interruption() or Stop("no writer", message)
        if all(each.is_stored for each in elements):
            return Stop("writer", f"{follower.who} writes {name} here")
        is_uniform = self._run.instructions[follower.position or 0].exec_size == 1
        message = f"no register held {name} itself: it was computed from other values"
        message += ". The next instruction writes the newest of those"
        return Stop("writer", message + (", once for all lanes" if is_uniform else ""))

    def _private_place(self, variable: SourceVariable, number: int | None) -> Place:
        size = int(variable.dtype[1:])
        item = self._follower.thread * self._run.simd + self._follower.channel
        start = item * self._run.dispatch.private_stride + (variable.private_offset or 0)
        if number is None:
            return Place(PRIVATE_MEMORY, start, size * (variable.length or 1))
        return Place(PRIVATE_MEMORY, start + number * size, size)

    def _to_holders(self, holders: set[Register], control: RunControl | None) -> bool:
        """Whether it has gone back to a write. A copy leads on to the writer of its source."""
        storage = self._run.storage
        assert storage
        has_moved = False
        for _ in range(_MAX_COPIES):
            positions = [position for each in holders for position in storage.writers(each)]
            if not (positions and self._to_last_of(positions, control)):
                break
            has_moved = True
            source = storage.copied_at(self._follower.position or 0)
            holders = {source} if source else set()
        return has_moved and self._timeline.status is not Status.RUNNING

    def _to_last_of(self, positions: list[int], control: RunControl | None) -> bool:
        follower = self._follower
        origin = self._run.machine.moment
        lane = 1 << follower.channel
        # A trap fires only where a thread enters its set, so neighbours need traps of their own.
        sets = ([n for n in positions if n % 2 == parity] for parity in (0, 1))
        traps = [
            follower.trap(TrapKind.POSITIONS, channels=lane, members=self._run.members(each))
            for each in sets
            if each
        ]
        if self._timeline.previous_hit(traps, control, first_group=follower.group):
            return True
        if self._timeline.status is not Status.RUNNING:
            self._timeline.seek(origin, control)
        return False
