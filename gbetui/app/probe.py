"""A stepping session as the app uses it. All of this runs on a worker."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Timer

from backend.base.errors import Error
from backend.base.findings import Finding
from backend.sim.cache import warm_up
from backend.sim.control import RunControl
from gbetui.debug.session import Session
from gbetui.debug.sights import PRIVATE_MEMORY, Breakpoint, Memory, Watchpoint
from gbetui.model.debug_state import DebugState, own_memory_name
from gbetui.model.listings import GenListing
from gbetui.model.margins import Point
from gbetui.run.checking import launch_for
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.options import RunOptions
from gbetui.run.request import Request
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.values import Array

_TRIAL_SECONDS = 0.5
_MAX_COPIED_BYTES = 1 << 18  # of a memory whose changes are marked


class Probe:
    """It starts as `run` did; without one, as a run of the request would."""

    def __init__(self, code: GenListing, request: Request, run: Result | None) -> None:
        self.code = code
        self._request = request
        self.run = run or _trial(code, request)
        self.session = self.new_session()
        self.is_edited = False
        self.points: dict[Point, Breakpoint | Watchpoint] = {}
        self._values: dict[str, Array] = {}
        self._contents: dict[str, Array] = {}

    def new_session(self) -> Session:
        unit = self.code.unit
        launch = (self.run.launch if self.run else resolve(unit, self._request)).copy()
        kernel = launch.kernel
        stage = "binary" if self.code.words else "select"
        if kernel and unit.interface and unit.interface.tags_pointers:
            kernel = launch_for(unit, kernel)
        return Session(unit, kernel, launch.registers, stage=stage, step_limit=launch.step_limit)

    def add(self, point: Point, positions: Sequence[int]) -> None:
        if point.place is None:
            self.points[point] = self.session.watch(point.text)
        else:
            self.points[point] = self.session.break_at(
                positions, work_item=point.work_item, condition=point.condition
            )

    def remove(self, point: Point) -> None:
        if point in self.points:
            self.session.remove(self.points.pop(point))

    def restart(self, control: RunControl) -> None:
        self.session.restart(control=control)
        self.is_edited = False

    def go_to_finding(self, finding: Finding, control: RunControl) -> None:
        if self.is_edited:
            self.restart(control)
        self.session.go_to_finding(finding, control=control)

    def run_to_end(self, control: RunControl) -> None:
        while self.session.resume(control=control).point and not control.stop_requested:
            pass

    def scene(self) -> DebugState:
        session = self.session
        thread = session.thread
        memories = self._memories()
        is_alive = thread.position is not None
        variables = session.variables() if is_alive else []
        buffers = self.run.buffers if self.run else []
        is_bare = not self.code.unit.interface
        scene = DebugState(
            code=self.code,
            moment=session.moment,
            executed=session.executed,
            stop=session.stop,
            thread=thread,
            threads=session.threads,
            channel=session.channel,
            effect=session.effect() if is_alive else None,
            variables=variables,
            labels=session.labels,
            memories=memories,
            row_lengths={each.name: each.row_length for each in buffers},
            register_types={each.name: each.after.dtype for each in buffers if is_bare},
            output=session.output,
            findings=session.findings,
            points=[*self.points],
            old_values=self._values,
            old_contents=self._contents,
        )
        self._values = {each.name: each.values for each in variables if each.values is not None}
        self._contents = {
            name: memory.data.copy()
            for name, memory in memories.items()
            if memory.data.nbytes <= _MAX_COPIED_BYTES
        }
        return scene

    def _memories(self) -> dict[str, Memory]:
        """The private memory is the whole group's, so one work-item's is offered as well."""
        memories = {**self.session.memories}
        own = self.session.private_memory()
        if own is not None and own.size and PRIVATE_MEMORY in memories:
            name = own_memory_name(self.session.work_item)
            memories[name] = Memory(name, "private", own)
        return memories


def _trial(code: GenListing, request: Request) -> Result | None:
    """Inference corrects its guesses by running. A long or failing run is not waited for."""
    control = RunControl()
    launch = resolve(code.unit, request)
    warm_up(observed=True)
    timer = Timer(_TRIAL_SECONDS, control.stop)
    timer.daemon = True
    timer.start()
    with suppress(Error):
        return execute(KernelCode(code.unit), launch, RunOptions(control=control))
    return None
