"""The run that the app's debugger steps through. All of this is done in jobs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Timer

from backend.abi.triples import Array
from backend.base.errors import Error
from backend.sim.cache import warm_up
from backend.sim.control import RunControl
from backend.sim.observer_layout import NEVER
from gbetui.debug.records import (
    PRIVATE_MEMORY,
    Breakpoint,
    MemoryView,
    Place,
    VariableView,
    Watchpoint,
)
from gbetui.debug.session import Session
from gbetui.document.model import Unit
from gbetui.document.settings import Stage
from gbetui.model.breakpoints import Point
from gbetui.model.debug_state import DebugState, ValueHistory, Visit, own_memory_name
from gbetui.model.listings import GenListing
from gbetui.model.values import UNSET, is_unset, named_apart, variable_texts
from gbetui.run.buffers import format_number
from gbetui.run.checking import launch_for
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.search import MAX_REPEATED_INSTRUCTIONS
from gbetui.run.spec import LaunchSpec

MAX_VISITS = 500
_OPERANDS = ("src0", "src1", "src2", "dst after")
_FIRST_COUNT_SECONDS = 0.5
_MAX_COPIED_BYTES = 1 << 18  # of a memory whose changes are marked


class Debuggee:
    """It starts as `run` did; without one, from the first guess for the spec."""

    def __init__(self, code: GenListing, spec: LaunchSpec, run: Result | None) -> None:
        self.code = code
        self._spec = spec
        self.run = run
        self.session = self.new_session()
        self.session.stops_at_findings = True
        if run and code.words:  # its checks may have found more than a session's do
            self.session.expect(run.findings)
        self.is_edited = False
        self.points: dict[Point, Breakpoint | Watchpoint | Error] = {}
        self._values: dict[str, list[str]] = {}
        self._contents: dict[str, Array] = {}

    def new_session(self) -> Session:
        unit = self.code.unit
        launch = (self.run.launch if self.run else resolve(unit, self._spec)).copy()
        stage = "binary" if self.code.words else "select"
        if launch.kernel and unit.interface and unit.interface.tags_pointers:
            launch = replace(launch, kernel=launch_for(unit, launch.kernel))
        return Session(KernelCode(unit, stage=stage), launch)

    def places_to_stop(self, stage: Stage, positions: Sequence[int]) -> Sequence[int]:
        """Of the positions of a row in that stage."""
        return self.session.places_to_stop(positions) if stage is Stage.SOURCE else positions

    def add(self, point: Point, positions: Sequence[int]) -> None:
        if point.place is None:
            self.points[point] = self.session.watch(point.text)
            return
        if not positions:
            raise Error("no instruction comes from there in this build")
        stops = self.places_to_stop(point.place[0], positions)
        self.points[point] = self.session.break_at(stops, None, point.work_item, point.condition)

    def inherit(self, point: Point, positions: Sequence[int]) -> None:
        """One that does not suit this code is kept, since it may suit the next."""
        try:
            self.add(point, positions)
        except Error as error:
            self.points[point] = error

    def remove(self, point: Point) -> None:
        own = self.points.pop(point, None)
        if isinstance(own, Breakpoint | Watchpoint):
            self.session.remove(own)

    def restart(self, control: RunControl) -> None:
        self.session.restart(control=control)
        self.is_edited = False

    def go_to_last_write(self, place: str | Place, control: RunControl) -> None:
        """The last of the whole run."""
        if isinstance(place, str):
            self.session.place(place)  # a mistake is named before the run is waited for
        self.session.go_to(NEVER, control=control)
        if not control.stop_requested:
            self.session.who_wrote(place, control=control)

    def history(self, positions: Sequence[int], where: str, control: RunControl) -> ValueHistory:
        """The followed thread's values at each visit. A second session records them."""
        session = self.new_session()
        channels = self.code.unit.target.channel_count
        followed = self.session.thread
        session.follow(self.session.work_item, control=control)
        visits = [_visit(session, channels)] if session.position in positions else []
        while len(visits) < MAX_VISITS and not control.stop_requested:
            session.run_to(positions, control=control)
            thread = session.thread
            if thread.work_items != followed.work_items or thread.position not in positions:
                break
            if visits and visits[-1].moment == session.moment:
                break  # the step limit, or an instruction that cannot run
            visits.append(_visit(session, channels))
        notes = {
            f"the first {len(visits)} times": len(visits) == MAX_VISITS or control.stop_requested,
            "without your edits": self.is_edited,
        }
        note = ", ".join(words for words, applies in notes.items() if applies)
        return ValueHistory(where, followed.work_items, visits, _names(visits), note)

    def state(self) -> DebugState:
        session = self.session
        thread = session.thread
        memories = self._memories()
        is_alive = thread.position is not None
        variables = named_apart(session.variables()) if is_alive else []
        buffers = self.run.buffers if self.run else []
        is_bare = not self.code.unit.interface
        state = DebugState(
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
            images={each.name: each.image for each in buffers if each.image},
            register_types={each.name: each.after.dtype for each in buffers if is_bare},
            output=session.output,
            findings=session.findings,
            points={**self.points},
            first_contents={each.name: each.before for each in buffers},
            old_values=self._values,
            old_contents=self._contents,
        )
        self._values = _texts(variables)
        self._contents = {
            name: memory.data.copy()
            for name, memory in memories.items()
            if memory.data.nbytes <= _MAX_COPIED_BYTES
        }
        return state

    def _memories(self) -> dict[str, MemoryView]:
        """The private memory is the whole group's, so one work-item's is offered as well."""
        memories = {**self.session.memories}
        own = self.session.private_memory()
        if own is not None and own.size and PRIVATE_MEMORY in memories:
            name = own_memory_name(self.session.work_item)
            memories[name] = MemoryView(name, "private", own)
        return memories


def settled_run(unit: Unit, spec: LaunchSpec, control: RunControl) -> Result | None:
    """A run with the launch that `execute` settles on, if need be unfinished. None if it fails."""
    code = KernelCode(unit)
    launch = resolve(unit, spec)
    warm_up(observed=True)
    with suppress(Error):
        run = _run_unless_long(code, replace(launch, inference=None), control)
        is_final = launch.inference is None or run.instructions > MAX_REPEATED_INSTRUCTIONS
        return run if is_final else execute(code, launch, RunOptions(control=control))
    return None


def _run_unless_long(code: KernelCode, launch: Launch, control: RunControl) -> Result:
    """A guess that runs too long to be repeated stands, so the end need not be waited for.

    The timer only says when to count the instructions. The count alone decides.
    """
    seconds = _FIRST_COUNT_SECONDS
    while True:
        attempt = RunControl()
        timer = Timer(seconds, attempt.stop)
        timer.daemon = True
        timer.start()
        run = execute(code, launch, RunOptions(control=attempt))
        timer.cancel()
        is_long = run.instructions > MAX_REPEATED_INSTRUCTIONS
        if is_long or control.stop_requested or not attempt.stop_requested:
            return run
        seconds *= 2


def _visit(session: Session, channels: int) -> Visit:
    thread = session.thread
    values = _texts(named_apart(session.variables()))
    return Visit(session.moment, thread.mask, values | _operand_values(session, channels))


def _texts(variables: Sequence[VariableView]) -> dict[str, list[str]]:
    return {name: texts for each in variables for name, texts in variable_texts(each)}


def _operand_values(session: Session, channels: int) -> dict[str, list[str]]:
    """By lane. An instruction of one lane gives its value for them all."""
    assert session.position is not None
    instruction = session.instructions[session.position]
    effect = session.effect()
    values = {}
    for operand in effect.operands if effect and not instruction.descriptors else ():
        is_result = operand.name == "dst"
        own = operand.after if is_result else operand.before
        if own is not None and len(own):
            texts = [UNSET if is_unset(each) else format_number(each) for each in own]
            lanes = texts * channels if len(own) == 1 else [""] * instruction.channel_offset + texts
            values["dst after" if is_result else operand.name] = lanes
    return values


def _names(visits: Sequence[Visit]) -> list[str]:
    seen: dict[str, set[tuple[str, ...]]] = {}
    for visit in visits:
        for name, texts in visit.values.items():
            seen.setdefault(name, set()).add(tuple(texts))
    return sorted(seen, key=lambda name: (name in _OPERANDS, len(seen[name]) < 2))
