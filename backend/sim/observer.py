"""Python's half of the observer: its tables of the code, and the memory that its checks keep."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import array_of
from backend.abi.interface import ATOMIC_UNDER_LOCK, Residence
from backend.abi.launch import BufferFlag, KernelLaunch
from backend.abi.overlaps import end_of, overlapping, start_of
from backend.base.errors import Error
from backend.base.marks import FIRST_PROBE, Mark, Order, Purpose, Scope, order_mark
from backend.isa.instruction import Instruction
from backend.isa.messages import (
    LOCAL_MEMORY_INDEX,
    Descriptors,
    Kind,
    Layout,
    Message,
    SharedFunction,
)
from backend.isa.opcodes import Opcode
from backend.isa.operands import Source
from backend.sim import observer_layout as layout
from backend.sim.cache import CorePart, load
from backend.sim.dispatch import Dispatch
from backend.sim.layout import CHANNELS, Event
from backend.sim.machine import Machine
from backend.sim.observer_layout import NEVER, NO_SHADOW, Propagation, Trait
from backend.sim.predecode.program import Observed, waits_for_barrier
from backend.sim.routines import FLAG, ROUTINES, Routine

_PROPAGATIONS = {
    operation: propagation
    for propagation, operations in {
        Propagation.SAME: "move zero_extend truncate xor",
        Propagation.SIGN: "sign_extend",
        Propagation.UPWARD: "add sub",
        Propagation.PRODUCT: "mul",
        Propagation.AND: "and",
        Propagation.OR: "or",
        Propagation.LEFT: "shl",
        Propagation.RIGHT: "shr",
        Propagation.SIGNED_RIGHT: "asr",
        Propagation.EQUALITY: "eq ne",
        Propagation.MERGE: "merge",
        Propagation.SELECT: "select",
        Propagation.FLAG: "move_flag",
    }.items()
    for operation in operations.split()
}
MAX_SHADOW_BYTES = 256 << 20  # of a group's registers and memory, and of uninitialized buffers
MAX_CELL_BYTES = 4 << 30  # for the races on one buffer
MAX_WATCHED_INPUT = 32 << 20  # bytes of a `const` buffer; only a cast could write to it
MAX_PHASES = layout.ACCESS_PHASE.read(-1)
_WIDEST_CELL = 2  # log2 of its bytes
_STRONGEST = order_mark(Purpose.ORDERED, Order.ACQUIRES | Order.RELEASES, Scope.DEVICE)
_SLACK = 1 << 10  # the core reads whole vectors


def _routine_row(routine: Routine) -> tuple[int, int, int, int]:
    is_wide = max(routine.source.size, routine.result.size) > 8
    propagation = _PROPAGATIONS.get(routine.operation, Propagation.ALL)
    result_size = 0 if routine.result is FLAG else routine.result.size
    sizes = routine.source.size, result_size
    return Propagation.ALL if is_wide else propagation, routine.source_count, *sizes


_ROUTINE_TABLE = np.array([*map(_routine_row, ROUTINES)], layout.ROUTINE)


class Observer:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._record = np.zeros(1, layout.OBSERVER)
        self.fields: Any = self._record[0]
        self._arrays: dict[object, NDArray[Any]] = {}
        dispatch = machine.dispatch
        self.simd = dispatch.range.simd if dispatch.range else dispatch.threads[0].mask.bit_length()
        self.instructions = self._instruction_table()
        self.regions = np.zeros(len(machine.memories), layout.WATCHED_REGION)
        self.regions["shadow"] = NO_SHADOW
        self.set(instructions=self.instructions, routines=_ROUTINE_TABLE, regions=self.regions)
        # Items are numbered by channel, and an edited mask may be wider than bare code.
        self.set(simd=self.simd if dispatch.range else CHANNELS, until=NEVER)
        self.set(simd_shift=int(self.fields["simd"]).bit_length() - 1)
        self.fields["pending_since"] = NEVER
        self._describe_variables()
        has_probes = self.instructions["purpose"].max() >= FIRST_PROBE
        self.set(checks_memory=bool(dispatch.tagged or has_probes))
        machine.fields["observer"] = self._record.ctypes.data
        self._code = load(CorePart.OBSERVER)
        machine.fields["observe"] = self._code.address
        machine.program.observed = Observed.INSTRUCTIONS

    def set(self, **fields: int | NDArray[Any]) -> None:
        for name, value in fields.items():
            self.fields[name] = self._kept(name, value) if isinstance(value, np.ndarray) else value

    def set_for_region(self, index: int, name: str, array: NDArray[Any]) -> None:
        self.regions[name][index] = self._kept((index, name), array)

    def array(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def _kept(self, key: object, array: NDArray[Any]) -> int:
        self._arrays[key] = array
        return array.ctypes.data

    def undo(self, pages: NDArray[np.void]) -> None:
        """Copies saved pages back into memory."""
        self.set(undo=pages.ctypes.data, undo_count=len(pages))
        self._code.run(self.machine.address, Event.UNDO, 0)

    def _instruction_table(self) -> NDArray[np.void]:
        lines: dict[tuple[str, int], int] = {}
        rows = []
        for instruction in self.machine.program.instructions:
            location = instruction.origin.location
            line = 0
            if location and location.line:
                line = lines.setdefault((location.file, location.line), len(lines) + 1)
            traits = _traits(instruction, self.machine.dispatch)
            traits |= self._sub_group_traits(instruction)
            rows.append((line, traits, *_mark_of(instruction)))
        return np.append(np.array(rows, layout.INSTRUCTION), np.zeros(1, layout.INSTRUCTION))

    def _sub_group_traits(self, instruction: Instruction) -> int:
        """A block with less than a byte for each lane is a uniform value, as is `read_block`'s."""
        dispatch = self.machine.dispatch
        message = instruction.message
        if message is None:
            return 0
        traits = 0
        is_block = message.kind.layout in (Layout.BLOCK, Layout.TRANSPOSED)
        is_uniform = instruction.origin.rule == "read_block"
        if message.kind.layout is Layout.MEDIA or _mark_of(instruction).purpose is Purpose.BLOCK:
            traits |= Trait.IS_COLLECTIVE
        if is_block and message.element_size >= self.simd and not is_uniform:
            traits |= Trait.MAY_BE_COLLECTIVE
        if dispatch.orders_lanes:
            is_write = message.kind.writes and not message.operation
            traits |= Trait.FOLLOWS_LANES if is_write else Trait.IS_COLLECTIVE
        return traits

    def _describe_variables(self) -> None:
        machine = self.machine
        tagged = self.machine.dispatch.tagged
        table = np.zeros(max(tagged, default=0) + 1, layout.VARIABLE)
        for tag, each in tagged.items():
            stride = machine.dispatch.private_stride if each.storage is Residence.PRIVATE else 0
            if isinstance(each.storage, Residence):
                is_local = each.storage is Residence.LOCAL
                region = machine.local_region if is_local else machine.private_region
            else:
                region = machine.memories.index(each.storage)
            if region >= 0:
                table[tag] = region, each.array.offset, each.array.size, stride
        self.set(variables=table, variable_count=len(table) if tagged else 0)
        machine.fields["has_local_tags"] = bool(tagged)


def _mark_of(instruction: Instruction) -> Mark:
    """A spill has the origin of the instruction that needed it, but not its meaning."""
    message = instruction.message
    is_spill = message is not None and message.is_for_scratch
    return (not is_spill and instruction.origin.mark) or Mark(Purpose.NONE)


def _fenced_memory(descriptors: Descriptors, message: Message, dispatch: Dispatch) -> int:
    """The check for races counts images as global memory."""
    if descriptors.unit == SharedFunction.TGM.title:  # that of images
        return Trait.FENCES_GLOBAL if dispatch.image_state.images else 0
    if dispatch.target.orders_local_memory:
        return Trait.FENCES_GLOBAL | Trait.FENCES_LOCAL
    return Trait.FENCES_LOCAL if message.surface == LOCAL_MEMORY_INDEX else Trait.FENCES_GLOBAL


def _traits(instruction: Instruction, dispatch: Dispatch) -> int:
    target = dispatch.target
    opcode = instruction.opcode
    sources = instruction.sources
    purpose = _mark_of(instruction).purpose
    if waits_for_barrier(instruction):
        return Trait.WAITS
    if instruction.descriptors and (message := instruction.message):
        if purpose is Purpose.SYNC:
            return 0
        if message.kind is Kind.FENCE:
            return _fenced_memory(instruction.descriptors, message, dispatch) | Trait.ORDERS_LANES
        if message.kind is Kind.BARRIER:
            return Trait.FENCES_LOCAL if target.orders_local_memory else 0
        is_atomic = message.is_atomic_load or instruction.origin.builtin == ATOMIC_UNDER_LOCK
        return Trait.IS_ATOMIC if is_atomic or purpose is Purpose.GROUP_FUNCTION else 0
    is_twice = len(sources) == 2 and sources[0] == sources[1] and isinstance(sources[0], Source)
    cancels = opcode in (Opcode.CMP, Opcode.XOR) and is_twice and not sources[0].type.is_float
    return Trait.IGNORES_SOURCES if cancels or purpose is Purpose.DEFINES else 0


def shadowed_regions(machine: Machine) -> list[int]:
    """The regions that can hold undefined values. Their shadows follow the threads', in order."""
    first_fresh = int(machine.fields["first_fresh_region"])
    return [
        index
        for index, memory in enumerate(machine.memories)
        if index >= first_fresh or BufferFlag.UNINITIALIZED in memory.array.flags
    ]


def track_undefined(observer: Observer) -> None:
    machine = observer.machine
    end = machine.states.size
    for index in shadowed_regions(machine):
        observer.regions["shadow"][index] = end
        end += machine.memories[index].data.size
    if end > MAX_SHADOW_BYTES:
        limit = f"the limit for the check `uninitialized` is {MAX_SHADOW_BYTES >> 20} MiB"
        raise Error(f"a work-group has {end >> 20} MiB of registers and unset memory; {limit}")
    undefined = np.zeros(end + _SLACK, np.uint8)
    for index, memory in enumerate(machine.memories):
        array = memory.array
        if BufferFlag.UNINITIALIZED in array.flags:
            shadow = undefined[observer.regions["shadow"][index] :][: memory.data.size]
            shadow[slice(None) if memory.unset is None else memory.unset] = 0xFF
        if array.padding != frozenset():
            size = max(array.element_size, 1)
            unused = [array.padding is None or byte in array.padding for byte in range(size)]
            observer.set_for_region(index, "padding", np.array(unused, np.uint8))
            observer.regions["element_size"][index] = size
    observer.set(undefined=undefined, origins=np.zeros(end + _SLACK, np.uint32))
    observer.set(checks_memory=True)
    machine.program.observed = Observed.MICRO_OPS


def still_unset(observer: Observer, launch: KernelLaunch) -> dict[int, NDArray[np.bool_]]:
    """After a run under `track_undefined`: `launch.unset` as the run has left it."""
    memories = observer.machine.memories
    regions = {(start_of(each.data), each.data.size): n for n, each in enumerate(memories)}
    found = {}
    for parameter in launch.unset:
        array = array_of(launch.arguments[parameter])
        assert array is not None
        shadow = observer.regions["shadow"][regions[start_of(array), array.nbytes]]
        if shadow != NO_SHADOW:
            found[parameter] = observer.array("undefined")[shadow:][: array.nbytes] != 0
    return found


def enforce_access_modes(observer: Observer) -> None:
    for index, memory in enumerate(observer.machine.memories):
        observer.regions["forbids_reads"][index] = BufferFlag.WRITE_ONLY in memory.array.flags
        observer.regions["forbids_writes"][index] = BufferFlag.READ_ONLY in memory.array.flags
    observer.set(checks_memory=True)


def follow_orders(observer: Observer, is_marked: bool) -> None:
    """Lets the check for races know of releases and acquires, if the code can have any.

    Without marks, each fence counts as both. So does a local atomic where it needs no fence.
    """
    machine = observer.machine
    rows = observer.instructions[:-1]
    messages = [each.message for each in machine.program.instructions]
    atomics = np.array([bool(each and each.operation) for each in messages], bool)
    if not is_marked:
        ordered = rows["traits"] & Trait.ORDERS_LANES != 0
        if machine.dispatch.target.orders_local_memory:
            is_local = [bool(each and each.surface == LOCAL_MEMORY_INDEX) for each in messages]
            ordered |= atomics & np.array(is_local, bool)
        rows["purpose"][ordered], rows["extent"][ordered] = _STRONGEST
    has_order = np.isin(rows["purpose"], [Purpose.ORDERED, Purpose.FENCE])
    if atomics.any() and (rows["extent"][has_order] & Order.RELEASES).any():
        observer.set(
            releases=np.zeros(layout.RELEASES, layout.RELEASE),
            atomics=np.zeros(layout.ATOMIC_SLOTS, layout.ATOMIC),
            knowledge=np.zeros(2 * layout.MAX_ITEMS, layout.KNOWLEDGE),
            infers_orders=not is_marked,
        )
        observer.fields["next_release"] = layout.LOCAL_RELEASES, 1


@dataclass(slots=True)
class _Stretch:
    """The memory of some regions that overlap. They share its cells."""

    starts: dict[int, int]  # of each region, within the stretch
    size: int
    cells: NDArray[np.void] | None = None


class RaceCells:
    """A cell covers a dword until something narrower reaches its buffer."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._stretches: dict[int, _Stretch] = {}  # by region
        self.notes: list[str] = []
        observer.set(checks_memory=True)
        shared = self._shared_regions()
        for group in overlapping(shared.values()):
            first = start_of(group[0])
            starts = {
                index: start_of(data) - first
                for index, data in shared.items()
                if any(data is each for each in group)
            }
            if any(map(self._may_change, starts)):
                stretch = _Stretch(starts, max(map(end_of, group)) - first)
                self._stretches |= dict.fromkeys(starts, stretch)
                alignment = int(np.gcd.reduce([1 << _WIDEST_CELL, *starts.values()]))
                self._provide(stretch, alignment.bit_length() - 1)

    def _shared_regions(self) -> dict[int, NDArray[np.uint8]]:
        machine = self._observer.machine
        return {
            index: memory.data
            for index, memory in enumerate(machine.memories)
            if index == machine.local_region or index < machine.fields["first_fresh_region"]
            if memory is not machine.dispatch.printf_buffer and memory.data.size
        }

    def _may_change(self, index: int) -> bool:
        machine = self._observer.machine
        memory = machine.memories[index]
        uses = [each.array for each in machine.dispatch.buffers.values() if each.memory is memory]
        is_input = bool(uses) and all(array.is_read_only for array in uses)
        is_large_input = is_input and memory.data.size > MAX_WATCHED_INPUT
        return memory.data.flags.writeable and not is_large_input

    def require_phases_to_fit(self) -> None:
        """A phase that overflowed its bits would hide races, or make some up."""
        if self._observer.fields["phase"] > MAX_PHASES:
            limit = f"{MAX_PHASES:,} work-groups, barriers and fences"
            raise Error(f"the check for data races takes at most {limit}; make the launch smaller")

    def narrow(self) -> None:
        """Splits the cells of a buffer so that they fit the access at which the core has paused."""
        observer = self._observer
        index = int(observer.machine.fields["detail"])
        shift = int(observer.fields["wanted_shift"])
        stretch = self._stretches[index]
        old = stretch.cells
        assert old is not None
        self._provide(stretch, shift)
        if stretch.cells is None:
            return
        parts = stretch.cells.reshape(len(old), -1)
        used = np.flatnonzero(old["writer"] | old["reader"])
        bits = 8 << shift
        for part in range(parts.shape[1]):
            parts[used, part] = old[used]
            parts["value"][used, part] = old["value"][used] >> part * bits & (1 << bits) - 1

    def _provide(self, stretch: _Stretch, shift: int) -> None:
        regions = self._observer.regions
        count = -(-stretch.size >> _WIDEST_CELL) << _WIDEST_CELL - shift
        try:
            if count * layout.CELL.itemsize > MAX_CELL_BYTES:
                raise MemoryError
            stretch.cells = np.zeros(count, layout.CELL)
        except MemoryError:
            stretch.cells = None
            for index in stretch.starts:
                name = self._observer.machine.memories[index].array.name
                self.notes.append(f"{name} is too large to be checked for data races")
                regions["cells"][index] = 0
            return
        for index, start in stretch.starts.items():
            offset = (start >> shift) * layout.CELL.itemsize
            regions["cells"][index] = start_of(stretch.cells) + offset
            regions["cell_shift"][index] = shift
