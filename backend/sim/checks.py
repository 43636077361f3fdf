"""The memory that the checks for races and undefined values keep beside a run's own."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from backend.abi.launch import BufferFlag
from backend.abi.overlaps import end_of, overlapping, start_of
from backend.base.errors import Error
from backend.sim.machine import Machine
from backend.sim.observer import Observer
from backend.sim.observer_layout import CELL
from backend.sim.predecode.program import Observed

MAX_SHADOW_BYTES = 256 << 20  # of a group's registers and memory, and of uninitialized buffers
MAX_CELL_BYTES = 4 << 30  # for the races on one buffer
MAX_WATCHED_INPUT = 32 << 20  # bytes of a `const` buffer; only a cast could write to it
_WIDEST_CELL = 2  # log2 of its bytes
_SLACK = 1 << 10  # the core reads whole vectors


def shadowed_regions(machine: Machine) -> list[int]:
    """Those that can hold undefined values. Their shadows come after the threads', in order."""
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
            undefined[observer.regions["shadow"][index] :][: memory.data.size] = 0xFF
        if array.padding != frozenset():
            size = max(array.element_size, 1)
            unused = [array.padding is None or byte in array.padding for byte in range(size)]
            observer.set_for_region(index, "padding", np.array(unused, np.uint8))
            observer.regions["element_size"][index] = size
    observer.set(undefined=undefined, origins=np.zeros(end + _SLACK, np.uint32))
    observer.set(checks_memory=True)
    machine.program.observed = Observed.STEPS


def enforce_access_modes(observer: Observer) -> None:
    for index, memory in enumerate(observer.machine.memories):
        observer.regions["forbids_reads"][index] = BufferFlag.WRITE_ONLY in memory.array.flags
        observer.regions["forbids_writes"][index] = BufferFlag.READ_ONLY in memory.array.flags
    observer.set(checks_memory=True)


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

    def narrow(self) -> None:
        """For the access at which the core has paused."""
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
            if count * CELL.itemsize > MAX_CELL_BYTES:
                raise MemoryError
            stretch.cells = np.zeros(count, CELL)
        except MemoryError:
            stretch.cells = None
            for index in stretch.starts:
                name = self._observer.machine.memories[index].array.name
                self.notes.append(f"{name} is too large to be checked for data races")
                regions["cells"][index] = 0
            return
        for index, start in stretch.starts.items():
            regions["cells"][index] = start_of(stretch.cells) + (start >> shift) * CELL.itemsize
            regions["cell_shift"][index] = shift
