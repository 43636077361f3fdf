"""The part of a session that only looks. `Points` adds breakpoints, and `Session` the moves."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.launch import Launch
from backend.base.errors import Error
from backend.base.location import Location
from backend.isa.instruction import instructions_of
from backend.isa.operands import VirtualRegister
from backend.isa.targets import GRF_BYTES
from backend.sim import naming
from backend.sim.cache import warm_up
from backend.sim.control import DEFAULT_STEP_LIMIT
from backend.sim.dispatch import Dispatch
from backend.sim.layout import ThreadState
from backend.sim.machine import Machine
from backend.sim.printf import read_printout
from backend.sim.reports import RunFinding, findings_of
from backend.sim.run import dispatch_of
from backend.sim.stepping.timeline import Timeline
from gbetui.debug.effects import effect_of, flags_in
from gbetui.debug.labels import payload_labels
from gbetui.debug.places import Places, Typed
from gbetui.debug.sights import Effect, Label, Memory, Place, Thread, Variable, WorkItem
from gbetui.document.model import Unit
from gbetui.run.code import KernelCode

if TYPE_CHECKING:
    from backend.variables.table import VariableTable
    from backend.variables.variable import SourceVariable


class View:
    def __init__(
        self,
        unit: Unit,
        launch: Launch | None,
        registers: bytes | None = None,
        *,
        stage: str = "binary",
        step_limit: int | None = None,
    ) -> None:
        self._unit = unit
        self._code = KernelCode(unit, stage=stage).executable
        self.stage = stage
        selected = unit.build.selected if stage == "select" else None
        self.instructions = instructions_of(selected.code) if selected else unit.instructions
        limit = step_limit or DEFAULT_STEP_LIMIT
        self._dispatch = dispatch_of(self._code, launch, registers, limit)
        warm_up(observed=True)
        self._machine = Machine(self._code.code, self._dispatch, limit)
        self._timeline = Timeline(self._machine)
        arguments = (
            dict(zip(unit.build.parameters, launch.arguments, strict=True)) if launch else {}
        )
        self._places = Places(self._machine, self.instructions, arguments)
        self._simd = self._timeline.observer.simd
        self._group = self._index = self.channel = 0
        self._earlier = self._group, self._register_files().copy()
        self._variables_at = lru_cache(maxsize=256)(self._find_variables)

    @property
    def moment(self) -> int:
        """The place in the run: it grows by one with each instruction of any thread."""
        return self._machine.moment

    @property
    def executed(self) -> int:
        """Instructions so far, over all threads."""
        return self._machine.executed

    @property
    def is_finished(self) -> bool:
        return self._machine.progress == 1

    @property
    def work_item(self) -> WorkItem:
        return naming.work_item_of(self._dispatch, self._group, self._index, self.channel)

    @property
    def position(self) -> int | None:
        """Of the followed thread's next instruction; None once it has ended."""
        return self._position_of(self._index)

    @property
    def location(self) -> Location | None:
        position = self.position
        return None if position is None else self.instructions[position].origin.location

    @property
    def line(self) -> int | None:
        location = self.location
        return location.line or None if location else None

    @property
    def thread(self) -> Thread:
        return self._thread(self._index)

    @property
    def threads(self) -> list[Thread]:
        return [*map(self._thread, range(len(self._dispatch.threads)))]

    @property
    def memories(self) -> dict[str, Memory]:
        """A private variable is the followed work-item's, and scratch memory its thread's."""
        return self._places.memories(self._index, self.channel)

    @property
    def output(self) -> str:
        return read_printout(self._dispatch, self._code.segments).text

    @property
    def findings(self) -> list[RunFinding]:
        """Those so far, of the checks that are always on."""
        return findings_of(self._machine)

    @cached_property
    def labels(self) -> list[Label]:
        """What the payload held at the start; before allocation, also each virtual register."""
        interface = self._code.interface
        labels = [*payload_labels(interface)] if interface else []
        payload_end = len(self._dispatch.threads[0].payload)
        labels += [
            Label(name, place.offset, place.size, dtype.name)
            for name, (place, dtype, _) in self._places.virtual.items()
            if place.offset >= payload_end
        ]
        return sorted(labels, key=lambda label: label.address)

    @property
    def addresses(self) -> dict[VirtualRegister, int]:
        """Before allocation, where each virtual register lies in the register file."""
        return self._places.addresses

    def effect(self) -> Effect:
        """What the followed thread's next instruction reads and writes. Nothing moves."""
        if self.position is None:
            return Effect(0, (), None, (), "")
        return effect_of(
            self._timeline, self._index, self._mask_of(self._index), self._places.flags
        )

    def place(self, text: str) -> Place:
        return self._places.parse(text).place

    def read(self, place: str | Place) -> NDArray[Any]:
        """A copy, in the place's type. A `Place` gives bytes."""
        typed = self._typed(place)
        return self._bytes(typed.place).copy().view(typed.dtype)

    def private_memory(self, work_item: int | WorkItem | None = None) -> NDArray[np.uint8] | None:
        """A copy of one work-item's. None unless the code was compiled here and has some."""
        group, thread, channel = self._locate(self.work_item if work_item is None else work_item)
        if group != self._group:
            raise Error("that work-item is in another work-group")
        return self._private_bytes(thread, channel).copy() if self._has_private_frames else None

    def variables(self) -> list[Variable]:
        """Those in scope, for code that was compiled here. Channels that do not run are masked."""
        position = self.position
        return [
            Variable(each.name, each.type_name, self._shown(each), each.note, each.function)
            for each in (() if position is None else self._variables_at(position))
        ]

    def positions_of_line(self, line: int, file: str | None = None) -> list[int]:
        """`file` is a header's name; without it, the line is one of the file that was opened."""
        wanted = file or self._unit.path, line
        locations = (each.origin.location for each in self.instructions)
        return [n for n, at in enumerate(locations) if at and (at.file, at.line) == wanted]

    def _typed(self, place: str | Place) -> Typed:
        if isinstance(place, Place):
            return Typed(place, np.dtype(np.uint8))
        return self._places.parse(str(place))

    def _bytes(self, place: Place) -> NDArray[np.uint8]:
        return self._places.bytes_of(place, self._index, self.channel)

    def _register_files(self) -> NDArray[np.uint8]:
        layout = self._machine.program.layout
        return self._machine.states[:, layout.registers :][:, : layout.register_bytes]

    def _position_of(self, index: int) -> int | None:
        record = self._machine.thread_record(index)
        position = int(record["instruction"])
        has_ended = record["state"] == ThreadState.ENDED or position >= len(self.instructions)
        return None if has_ended else position

    def _mask_of(self, index: int) -> int:
        position = self._position_of(index)
        if position is None:
            return 0
        record = self._machine.thread_record(index)
        parked = self._machine.parked(index)
        return int(record["mask"]) | int(parked[position]) & int(record["call_mask"])

    def _thread(self, index: int) -> Thread:
        machine = self._machine
        record = machine.thread_record(index)
        parked = machine.parked(index)
        state = {ThreadState.WAITING: "at a barrier", ThreadState.ENDED: "ended"}.get(
            record["state"], "running" if index == machine.fields["thread"] else "ready"
        )
        position = self._position_of(index)
        registers = self._register_files()[index].copy()
        group, earlier = self._earlier
        changed = registers != (earlier[index] if group == self._group else registers)
        return Thread(
            group=self._group,
            index=index,
            state=state,
            position=position,
            executed=int(record["executed"]),
            work_items=_work_items(self._dispatch, self._group, index, self._simd),
            mask=self._mask_of(index),
            parked={int(n): int(parked[n]) for n in np.flatnonzero(parked) if n != position},
            flags=flags_in(machine.states[index], self._places.flags),
            registers=registers.reshape(-1, GRF_BYTES),
            changed=changed.reshape(-1, GRF_BYTES),
        )

    def _locate(self, work_item: int | Sequence[int]) -> tuple[int, int, int]:
        """Its group, thread and channel."""
        ids = tuple(work_item) if isinstance(work_item, tuple | list) else (work_item,)
        grid = self._dispatch.range
        sizes = np.multiply(grid.groups, grid.local_size).tolist() if grid else [self._simd]
        starts = grid.offset if grid else (0,)
        dimensions = grid.dimensions if grid else 1
        ranges = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        is_known = len(ids) == dimensions and all(
            isinstance(id, Integral) and int(id) in each
            for id, each in zip(ids, ranges, strict=False)
        )
        if not is_known:
            spans = ", ".join(f"{each[0]} to {each[-1]}" for each in ranges[:dimensions])
            raise Error(f"there is no work-item {work_item!r:.60}: the ids run from {spans}")
        if grid is None:
            return 0, 0, int(ids[0])
        group = item = 0
        for axis in range(dimensions):
            group_id, local_id = divmod(int(ids[axis]) - starts[axis], grid.local_size[axis])
            group += group_id * math.prod(grid.groups[:axis])
            item += local_id * math.prod(grid.local_size[:axis])
        return group, *divmod(item, grid.simd)

    @property
    def _has_private_frames(self) -> bool:
        return self._unit.build.selected is not None and self._machine.private_region >= 0

    def _private_bytes(self, thread: int, channel: int) -> NDArray[np.uint8]:
        size = self._dispatch.private_stride
        data = self._machine.memories[self._machine.private_region].data
        return data[(thread * self._simd + channel) * size :][:size]

    @cached_property
    def _variable_table(self) -> "VariableTable | None":
        build = self._unit.build
        if not (build.translation and build.selection):
            return None
        from backend.variables.table import VariableTable

        return VariableTable(build, is_allocated=self.stage == "binary")

    def _find_variables(self, position: int) -> list["SourceVariable"]:
        return self._variable_table.at(position) if self._variable_table else []

    def _values_of(self, variable: "SourceVariable", thread: int) -> NDArray[Any] | None:
        file: bytes = self._register_files()[thread].tobytes()

        def registers(register: VirtualRegister | None) -> bytes:
            start = self._places.addresses[register] if register else 0
            return file[start : start + register.size] if register else file

        return variable.values(
            self._simd, registers, lambda n: self._private_bytes(thread, n).tobytes()
        )

    def _shown(self, variable: "SourceVariable") -> NDArray[Any] | None:
        values = self._values_of(variable, self._index)
        if values is None:
            return None
        hidden = np.zeros(values.shape, bool)
        mask = self._mask_of(self._index)
        hidden[[n for n in range(self._simd) if not mask >> n & 1]] = True
        return np.ma.MaskedArray(values, hidden)


def _work_items(
    dispatch: Dispatch, group: int, thread: int, simd: int
) -> tuple[WorkItem | None, ...]:
    mask = dispatch.threads[thread].mask
    return tuple(
        naming.work_item_of(dispatch, group, thread, channel) if mask >> channel & 1 else None
        for channel in range(simd)
    )
