"""A run that stands between two instructions, and what can be read from it."""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import (
    IMAGE_FIELDS,
    SAMPLER_FIELDS,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.base.errors import Error, Location
from backend.isa.instruction import instructions_of, label_positions
from backend.isa.opcodes import Form
from backend.isa.targets import Target
from backend.sim import naming
from backend.sim.cache import warm_up
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from backend.sim.dispatch import Thread
from backend.sim.layout import ThreadState
from backend.sim.machine import Machine
from backend.sim.observer_layout import ANY, TrapKind
from backend.sim.run import dispatch_of
from backend.sim.stepping.timeline import Timeline, Trap
from gbetui.debug.effects import flags_in
from gbetui.debug.places import Bytes, Places
from gbetui.debug.records import Place, RegisterLabel, ThreadView, VariableView
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch

if TYPE_CHECKING:
    from backend.variables.formulas import RegisterBytes
    from backend.variables.storage import ValueStorage
    from backend.variables.table import VariableTable
    from backend.variables.variable import SourceVariable

_OF_PARAMETER = {
    **{
        kind: kind.name.lower().replace("_", " ") + " of {}"
        for kind in (*IMAGE_FIELDS, *SAMPLER_FIELDS)
    },
    PayloadKind.BINDLESS_SURFACE: "surface of {}",
    PayloadKind.VALUE: "{}",
    PayloadKind.BUFFER_ADDRESS: "address of {}",
    PayloadKind.BUFFER_OFFSET: "offset of {}",
    PayloadKind.LOCAL_OFFSET: "local offset of {}",
}
_WITHOUT_LINE = "here the work-item runs nothing from that line, so this is its start"

Positions = int | Iterable[int]


class PausedRun:
    """Threads are those of the machine's present work-group, by their indexes."""

    def __init__(self, code: KernelCode, launch: Launch) -> None:
        step_limit = launch.step_limit or DEFAULT_STEP_LIMIT
        unit = code.unit
        self.code = code
        selected = unit.build.selected if code.stage == "select" else None
        self.instructions = instructions_of(selected.code) if selected else unit.instructions
        self.dispatch = dispatch_of(code.executable, launch.kernel, launch.registers, step_limit)
        warm_up(observed=True)
        self.machine = Machine(code.executable.code, self.dispatch, step_limit)
        self.timeline = Timeline(self.machine)
        self.simd = self.timeline.observer.simd
        values = launch.kernel.arguments if launch.kernel else ()
        arguments = dict(zip(unit.build.parameters, values, strict=False))
        self.places = Places(self.machine, unit.target, self.instructions, arguments)
        self.variables_at = lru_cache(maxsize=256)(self._find_variables)

    @property
    def running_thread(self) -> int:
        """The one whose turn it is."""
        return int(self.machine.fields["thread"])

    def register_files(self) -> Bytes:
        layout = self.machine.program.layout
        return self.machine.states[:, layout.registers :][:, : layout.register_bytes]

    def position_of(self, index: int) -> int | None:
        record = self.machine.thread_record(index)
        position = int(record["instruction"])
        has_ended = record["state"] == ThreadState.ENDED or position >= len(self.instructions)
        return None if has_ended else position

    def mask_of(self, index: int) -> int:
        position = self.position_of(index)
        if position is None:
            return 0
        record = self.machine.thread_record(index)
        parked = self.machine.parked(index)
        return int(record["mask"]) | int(parked[position]) & int(record["call_mask"])

    def thread(self, group: int, index: int, earlier: Bytes | None) -> ThreadView:
        """`earlier` holds the group's register files before the last move."""
        machine = self.machine
        record = machine.thread_record(index)
        parked = machine.parked(index)
        state = {ThreadState.WAITING: "at a barrier", ThreadState.ENDED: "ended"}.get(
            record["state"], "running" if index == self.running_thread else "ready"
        )
        position = self.position_of(index)
        registers = self.register_files()[index].copy()
        changed = registers != (registers if earlier is None else earlier[index])
        present = self.threads[index].mask
        work_items = tuple(
            naming.work_item_of(self.dispatch, group, index, n) if present >> n & 1 else None
            for n in range(self.simd)
        )
        row = self.code.unit.target.grf_bytes
        return ThreadView(
            group=group,
            index=index,
            state=state,
            position=position,
            executed=int(record["executed"]),
            work_items=work_items,
            mask=self.mask_of(index),
            parked={int(n): int(parked[n]) for n in np.flatnonzero(parked) if n != position},
            flags=flags_in(machine.states[index], self.places.flags),
            registers=registers.reshape(-1, row),
            changed=changed.reshape(-1, row),
        )

    @property
    def threads(self) -> Sequence[Thread]:
        """Those of the machine's group."""
        return self.dispatch.threads_of(self.machine.group)

    def locate(self, work_item: int | Sequence[int]) -> tuple[int, int, int]:
        """Its group, thread and channel."""
        ids = tuple(work_item) if isinstance(work_item, tuple | list) else (work_item,)
        grid = self.dispatch.range
        sizes = grid.global_size if grid else [self.simd]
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
        group = 0
        local_id = [0, 0, 0]
        for axis in range(dimensions):
            group_id, local_id[axis] = divmod(int(ids[axis]) - starts[axis], grid.local_size[axis])
            group += group_id * math.prod(grid.groups[:axis])
        return group, *grid.within(group).channel_of(local_id)

    def positions_of_line(self, line: int, file: str | None = None) -> list[int]:
        wanted = file or self.code.unit.path, line
        locations = (each.origin.location for each in self.instructions)
        return [n for n, at in enumerate(locations) if at and (at.file, at.line) == wanted]

    def places_to_stop(self, positions: Sequence[int]) -> list[int]:
        return self.storage.places_to_stop(positions) if self.storage else [*positions]

    def chosen_positions(self, positions: Positions | None, line: int | None) -> tuple[int, ...]:
        """Those positions, or the places to stop of that line."""
        if (positions is None) == (line is None):
            raise Error("give either positions or a line")
        if line is not None:
            positions = self.places_to_stop(self.positions_of_line(line))
            if not positions:
                raise Error(f"no instruction comes from line {line}")
        chosen = [*positions] if isinstance(positions, Iterable) else [positions]
        return tuple(sorted({*map(self.checked_position, chosen or [None])}))

    def members(self, positions: Sequence[int]) -> NDArray[np.bool_]:
        """For each position, whether it is one of these."""
        members = np.zeros(len(self.instructions) + 1, bool)
        members[[*positions]] = True
        return members

    def joined_members(self, positions: Sequence[int]) -> NDArray[np.bool_]:
        """Scheduling scatters a line. Its parts in one straight run stop a thread only once."""
        members = self.members(positions)
        labelled = set(label_positions(self.code.executable.code).values())
        places = (each.origin.location for each in self.instructions)
        lines = [(place.file, place.line) if place and place.line else None for place in places]
        for first, second in pairwise(positions):
            is_split = lines[first] and lines[first] == lines[second]
            branches = (each.opcode.form is Form.BRANCH for each in self.instructions[first:second])
            if is_split and not any(branches) and labelled.isdisjoint(range(first + 1, second + 1)):
                members[first:second] = True
        return members

    def write_trap(self, place: Place, thread: int, channel: int) -> Trap:
        start = self.places.bytes_of(place, thread, channel).ctypes.data
        group = ANY if self.places.is_global(place) else self.machine.group
        return Trap(TrapKind.WRITE, group, span=range(start, start + place.size))

    def seek_line(
        self, at: Location | None, group: int, thread: int, channel: int, control: RunControl | None
    ) -> str | None:
        """Goes to a work-item's first visit to a line, or else to its start, and says which."""
        goals = {Trap(TrapKind.COUNT, group, thread): _WITHOUT_LINE}
        if at and (positions := self.positions_of_line(at.line, at.file)):
            members = self.members(positions)
            visit = Trap(TrapKind.POSITIONS, group, thread, 1 << channel, members=members)
            goals = {visit: "this is the work-item's first visit to that line", **goals}
        for goal, message in goals.items():
            self.timeline.back_to_before_group(group)
            end = Trap(TrapKind.END, group, thread)
            hit = self.timeline.next_hit([goal, end], control, from_now=True)
            if hit is None:
                break
            if hit.trap is goal:
                return message
        return None

    def checked_position(self, position: Any) -> int:
        last = len(self.instructions) - 1
        if not (isinstance(position, Integral) and 0 <= int(position) <= last):
            raise Error(f"a position is from 0 to {last}, not {position!r:.40}")
        return int(position)

    def labels(self) -> list[RegisterLabel]:
        interface = self.code.executable.interface
        labels = [*_payload_labels(interface, self.code.unit.target)] if interface else []
        first = self.dispatch.threads[0]
        payload_end = len(first.loaded or first.payload)
        labels += [
            RegisterLabel(name, place.offset, place.size, dtype.name)
            for name, (place, dtype, _) in self.places.virtual.items()
            if place.offset >= payload_end
        ]
        return sorted(labels, key=lambda label: label.address)

    def private_memory(self, thread: int, channel: int) -> Bytes | None:
        if self.code.unit.build.selected is None or self.machine.private_region < 0:
            return None
        return self._private_bytes(thread, channel).copy()

    def _private_bytes(self, thread: int, channel: int) -> Bytes:
        size = self.dispatch.private_stride
        data = self.machine.memories[self.machine.private_region].data
        return data[(thread * self.simd + channel) * size :][:size]

    @cached_property
    def storage(self) -> "ValueStorage | None":
        """None unless the code was compiled here, from OpenCL C or LLVM IR."""
        build = self.code.unit.build
        if not (build.translation and build.selection):
            return None
        from backend.variables.storage import ValueStorage

        return ValueStorage(build, is_allocated=self.code.stage == "binary")

    @cached_property
    def _variable_table(self) -> "VariableTable | None":
        if self.storage is None:
            return None
        from backend.variables.table import VariableTable

        return VariableTable(self.code.unit.build, self.storage)

    def _find_variables(self, position: int) -> list["SourceVariable"]:
        return self._variable_table.at(position) if self._variable_table else []

    def _payload(self, thread: int) -> bytes:
        """The registers that the thread started with, or that its prologue loads."""
        payload = bytearray(self.threads[thread].loaded or self.threads[thread].payload)
        if grid := self.dispatch.range:
            group_ids = np.unravel_index(self.machine.group, grid.groups, order="F")
            for dword, number in zip(self.dispatch.target.group_id_dwords, group_ids, strict=True):
                struct.pack_into("<I", payload, 4 * dword, number)
        return bytes(payload)

    def values_of(self, variable: "SourceVariable", thread: int) -> NDArray[Any] | None:
        from backend.variables.formulas import Area

        @cache
        def area_bytes(area: Area) -> bytes:
            if area is Area.PAYLOAD:
                return self._payload(thread)
            scratch = self.machine.memories[self.machine.first_scratch_region + thread].data
            return bytes(scratch if area is Area.SCRATCH else self.register_files()[thread])

        def storage_bytes(storage: "RegisterBytes") -> bytes:
            data = area_bytes(storage.area)
            start = self.places.addresses[storage.register] if storage.register else 0
            return data[start : start + storage.register.size] if storage.register else data

        return variable.values(
            self.simd, storage_bytes, lambda n: self._private_bytes(thread, n).tobytes()
        )

    def variables(self, thread: int) -> list[VariableView]:
        position = self.position_of(thread)
        mask = self.mask_of(thread)
        idle = [channel for channel in range(self.simd) if not mask >> channel & 1]
        variables = []
        for each in () if position is None else self.variables_at(position):
            values = self.values_of(each, thread)
            if values is not None:
                hidden = np.zeros(values.shape, bool)
                hidden[idle] = True
                values = np.ma.MaskedArray(values, hidden)
            details = each.note, each.function, each.shape
            variables.append(VariableView(each.name, each.type_name, values, *details))
        return variables


def _payload_labels(interface: KernelInterface, target: Target) -> Iterator[RegisterLabel]:
    for axis, dword in zip("xyz", target.group_id_dwords, strict=True):
        yield RegisterLabel(f"group id {axis}", 4 * dword, 4)
    barrier = "thread count" if target.loads_own_payload else "barrier id"
    slot = "scratch surface" if target.has_scratch_surface else "thread slot"
    yield RegisterLabel(barrier, 4 * target.barrier_id_dword, 4)
    yield RegisterLabel(slot, 4 * target.thread_slot_dword, 4)
    for dimension, axis in enumerate("xyz"[: target.local_id_count(interface)]):
        address = target.local_id_register(interface.simd, dimension) * target.grf_bytes
        yield RegisterLabel(f"local id {axis}", address, 2 * interface.simd, "uint16")
    for field in interface.payload:
        name, dtype = _described(interface, field)
        address = target.cross_thread_address(interface, field.offset)
        yield RegisterLabel(name, address, field.size, dtype)


def _described(interface: KernelInterface, field: PayloadField) -> tuple[str, str]:
    is_address = field.size == 8 and field.kind.name.endswith(("ADDRESS", "BASE", "BUFFER"))
    dtype = "uint64" if is_address else "uint8" if field.size % 4 else "uint32"
    if field.kind not in _OF_PARAMETER or field.parameter is None:
        return field.kind.name.lower().replace("_", " "), dtype
    parameter = interface.parameters[field.parameter]
    name = _OF_PARAMETER[field.kind].format(parameter.name)
    if field.kind is PayloadKind.VALUE:
        part = f"+{field.source_offset}" if field.source_offset else ""
        return name + part, parameter.dtype or dtype
    return name, dtype
